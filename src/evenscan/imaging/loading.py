"""Loading a single image, whatever its format."""

import warnings
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from threading import Lock

import numpy as np

from evenscan.errors import InputError
from evenscan.imaging.dicom.scanner import Scanner
from evenscan.imaging.folders import NIFTI
from evenscan.imaging.indexing import WANTED, why_skipped
from evenscan.imaging.nifti import other_half, read_nifti
from evenscan.imaging.problems import Problem, as_problem, require_size
from evenscan.imaging.resizing import Floats
from evenscan.imaging.series import stacks_in

# NumPy parses a file's header with `ast`, which is not safe from several threads in Python 3.11.
_PARSING = Lock()


def load_volume(path: Path) -> Floats:
    """Return the RAS+ volume in a NIfTI, .npy or DICOM file, or in a folder of one DICOM series.

    It has its native size and values. Of several echoes or time points it is the first. A file
    without an orientation, such as .npy, is taken as it is; a 2D array is a volume of one slice.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            return _load_array(path) if path.suffix == ".npy" else _load_scan(path)
    except OSError as error:
        cause = error.strerror or str(as_problem(error))
    except Exception as error:
        cause = str(as_problem(error))
    raise InputError(f"The image {path} cannot be used ({cause}).")


def _load_array(path: Path) -> Floats:
    with _PARSING:
        array = np.atleast_3d(np.load(path, mmap_mode="r").squeeze())
    array = array[..., 0] if array.ndim == 4 else array
    if array.ndim != 3:
        raise Problem("unsupported", f"the array has {array.ndim} axes")
    require_size(*array.shape)
    volume = np.array(array, np.float32)
    if not np.isfinite(volume).all():
        raise Problem("non-finite", "some voxels are NaN or infinite")
    return volume


def _load_scan(path: Path) -> Floats:
    files = _series_in(path) if path.is_dir() else [str(path)]
    if NIFTI.search(files[0]) or other_half(files[0]):
        return read_nifti(Path(files[0]), oriented=False).volume().voxels
    problems = []
    for _, build in stacks_in(files):
        try:
            return build().volume().voxels
        except Problem as problem:
            problems.append(problem)
    raise problems[0]


def _series_in(folder: Path) -> list[str]:
    scanner, series = Scanner(WANTED, to_pixels=False), defaultdict(list)
    for path in sorted(filter(Path.is_file, folder.rglob("*"))):
        if NIFTI.search(path.name):
            series[str(path)].append(str(path))
            continue
        with suppress(Problem), path.open("rb") as file:
            if not why_skipped(fields := scanner.scan(file).fields):
                series[str(fields.text("SeriesInstanceUID"))].append(str(path))
    if len(series) != 1:
        raise Problem("unsupported", f"the folder holds {len(series)} MR series, not one")
    return series.popitem()[1]
