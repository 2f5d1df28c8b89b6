"""Converting one series, and remembering its rows beside its arrays."""

import json
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evenscan.config.images import Slices, Volumes
from evenscan.config.revisions import CONVERSION
from evenscan.errors import EvenscanError
from evenscan.imaging import covariates
from evenscan.imaging.covariates import Row
from evenscan.imaging.dicom.frames import group_frames
from evenscan.imaging.dicom.stacking import stack_of
from evenscan.imaging.fingerprint import fingerprint
from evenscan.imaging.folders import NIFTI, unreadable
from evenscan.imaging.indexing import Member
from evenscan.imaging.nifti import read_nifti
from evenscan.imaging.problems import Problem, as_problem
from evenscan.imaging.quality import head_coverage, slice_quality
from evenscan.imaging.slicing import draw_slices
from evenscan.imaging.stack import Stack, to_float16, to_unit_range
from evenscan.storage import digest, replacing, write_text

_PLANES = ("SAG", "COR", "AX")  # by the RAS+ axis that the slices step along


class Task(NamedTuple):
    """One series, and all that is needed to convert it."""

    root: Path
    key: str  # the series instance UID, or the path of a NIfTI file
    members: list[Member]
    first: int  # the time point that stands for a NIfTI file
    settings: Volumes | Slices
    out: Path

    @property
    def is_nifti(self) -> bool:
        return self.key == self.members[0].path and bool(NIFTI.search(self.key))

    def name(self) -> str:
        """Return the start of its files' names, relative to `out`. No DICOM path counts here."""
        stamps = [member.stamp for member in self.members]
        code = digest(self.key, stamps, self.first, self.settings.model_dump(), CONVERSION)
        return f"arrays/{code[:2]}/{code}"


def remembered_rows(out: Path, name: str) -> list[Row] | None:
    """Return the rows of an earlier conversion, if all its arrays are still whole."""
    with suppress(FileNotFoundError, ValueError):
        rows: list[Row] = json.loads((out / f"{name}.json").read_bytes())
        if all(
            (out / row["array"]).stat().st_size == row["bytes"] for row in rows if "array" in row
        ):
            return rows
    return None


def convert_series(task: Task) -> list[Row]:
    """Write the arrays of a series, and return a row for each of its stacks.

    A row's `source` is an index into the task's members, so that it holds after a move.
    """
    # Once glibc has freed a block this large, it reuses smaller ones rather than mapping and
    # zeroing fresh pages for every temporary array.
    np.empty(30 * 2**20, np.uint8)
    name, rows = task.name(), []
    try:
        for number, (row, array) in enumerate(_converted(task), start=1):
            if array is not None:
                row["array"] = f"{name}-{number}.npy"
                row["bytes"] = _save(array, task.out / row["array"])
            rows.append(row)
        write_text(task.out / f"{name}.json", json.dumps(rows))
    except _Denied:  # not remembered, since the permissions may be mended
        return [{"source": 0, "problem": str(Problem("unreadable", "permission is denied"))}]
    except OSError as error:
        raise EvenscanError(
            f"Arrays cannot be written to {task.out} ({error.strerror}). What was converted is "
            "kept, so make room or mend the permissions, and run again."
        ) from error
    return rows


def stacks_in(paths: list[str], first: int = 0) -> Iterator[tuple[Row, Callable[[], Stack]]]:
    """Yield what the headers say of each stack in a series' files, and a way to build it."""
    if len(paths) == 1 and NIFTI.search(paths[0]):
        yield {"source": 0}, partial(read_nifti, Path(paths[0]), first)
        return
    for group in group_frames(paths):
        row = covariates.from_dicom(group.fields)
        row["source"] = paths.index(group.path)
        row["b_value"] = max((frame.b_value for frame in group.frames), default=0) or None
        yield row, partial(stack_of, group)


class _Denied(Exception):
    """A file of the series may not be read."""


def _converted(task: Task) -> Iterator[tuple[Row, NDArray[np.float16] | None]]:
    paths = [f"{task.root}/{member.path}" for member in task.members]
    try:
        with warnings.catch_warnings(action="ignore"):  # pydicom's can quote patient data
            for row, build in stacks_in(paths, task.first):
                array = None
                try:
                    array = _array_of(build(), task.settings, row)
                except Exception as error:
                    row["problem"] = str(as_problem(error))
                yield row, array
    except PermissionError as error:
        raise _Denied from error
    except OSError as error:
        raise unreadable(task.root, error) from error


def _array_of(stack: Stack, settings: Volumes | Slices, row: Row) -> NDArray[np.float16]:
    """Return the array to store, and add to `row` what is measured on the way."""
    spacing = np.linalg.norm(stack.steps, axis=0)
    row |= {
        "plane": _PLANES[stack.ras_axes[0]],
        "time_points": stack.time_points,
        "voxel_size": round(float(spacing.prod()) ** (1 / 3), 4),
        "field_of_view": round(float((spacing * stack.shape).max()), 2),
    }
    if isinstance(settings, Slices):
        array = draw_slices(stack, settings)
        row["stored_slices"] = len(array)
        volume = stack.volume()
        voxels = volume.scaled()
    else:
        volume = stack.volume(settings.shape)
        voxels = volume.scaled()
        array = to_float16(voxels)
    row |= slice_quality(to_unit_range(volume.middle, volume.low, volume.high), spacing[1:])
    row["head_coverage"] = head_coverage(voxels)
    row["fingerprint"] = fingerprint(voxels).tobytes().hex()
    row["flags"] = ",".join(sorted(stack.flags)) or None
    return array


def _save(array: NDArray[Any], path: Path) -> int:
    """Write a .npy file and return its size. `np.save` would not say that the disk is full."""
    with replacing(path) as temporary, temporary.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(array))
        file.write(array.data)
        return file.tell()
