"""NIfTI files as stacks, read one plane at a time."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from math import prod
from pathlib import Path
from typing import Any, cast

import nibabel as nib
import numpy as np
from nibabel.arrayproxy import ArrayProxy
from nibabel.openers import ImageOpener

from evenscan.imaging.problems import MOST_FRAMES, Problem
from evenscan.imaging.stack import Plane, Stack

_MILLIMETRES = {1: 1000.0, 3: 0.001}  # per unit, by the header's code for metres and microns
_NO_SIGNAL = range(1002, 1012)  # the intent codes of labels, vectors, matrices and meshes
_OTHER_HALF = {".hdr": ".img", ".img": ".hdr", ".HDR": ".IMG", ".IMG": ".HDR"}
_HALF = re.compile(r"\.(hdr|img|HDR|IMG)(?=(\.gz)?$)")


def other_half(path: str) -> str | None:
    """Return the .img of a .hdr, or the .hdr of an .img, if it is there."""
    other = _HALF.sub(lambda half: _OTHER_HALF[half[0]], path)
    return other if other != path and Path(other).is_file() else None


def read_nifti(path: Path, first: int = 0, oriented: bool = True) -> Stack:
    """Return the stack in a file. `first` is the time point that stands for a 4D one.

    Unless it must be `oriented`, a file that does not tell left from right is read too.
    """
    path.open("rb").close()  # nibabel hides why a file cannot be opened
    if _HALF.search(path.name) and not other_half(str(path)):
        raise Problem("empty", "the .hdr file has no .img file beside it")
    image = nib.load(path)
    if not isinstance(image, nib.AnalyzeImage):  # as every NIfTI image is
        raise Problem("unsupported", "the file holds no voxel grid")
    header, voxels = image.header, cast(ArrayProxy, image.dataobj)
    columns, rows, slices, *others = *image.shape, 1, 1
    if voxels.dtype.names:
        raise Problem("colour", "the image is in colour, so it holds no MR signal")
    if int(header.get("intent_code", 0)) in _NO_SIGNAL:
        raise Problem("unsupported", "the header says that the voxels are labels or vectors")
    if oriented:
        _require_orientation(image)
    if min(others) < 1:
        raise Problem("empty", "the header gives no time points")
    if (times := prod(others)) > MOST_FRAMES:
        raise Problem("too large", f"the header claims {times:,} volumes, over {MOST_FRAMES:,}")
    steps = image.affine[:3, 2::-1] * _MILLIMETRES.get(int(header.get("xyzt_units", 0)) & 7, 1)
    shape = slices, rows, columns
    read = partial(_read, voxels, shape, times)
    return Stack(shape, steps, times, read, first if first < times else 0)


def _require_orientation(image: nib.AnalyzeImage) -> None:
    forms = []
    if isinstance(image, nib.Nifti1Pair):
        forms = [image.header.get_sform(coded=True), image.header.get_qform(coded=True)]
    hands = [np.linalg.det(affine) for affine, code in forms if code]
    if not hands:
        raise Problem("geometry", "the header has no sform or qform, so left and right are unknown")
    if prod(hands) < 0 and len(hands) == 2:
        raise Problem("geometry", "the header's sform and qform disagree on left and right")


def _read(
    voxels: ArrayProxy, shape: tuple[int, int, int], times: int, chosen: Iterable[int]
) -> Iterator[Iterator[Plane]]:
    with ImageOpener(voxels.file_like) as file:
        for time in chosen:
            file.seek(voxels.offset + time * prod(shape) * voxels.dtype.itemsize)
            yield (_plane(file, voxels, place, shape[1:]) for place in range(shape[0]))
            if time == times - 1:
                file.read(1)  # only the end of a gzip stream shows whether it is sound


def _plane(file: Any, voxels: ArrayProxy, place: int, shape: tuple[int, int]) -> Plane:
    size = prod(shape) * voxels.dtype.itemsize
    if len(data := file.read(size)) < size:
        raise Problem("damaged", "the file ends before its voxels do")
    pixels = np.frombuffer(data, voxels.dtype).reshape(shape)
    if pixels.dtype.kind == "c":
        pixels = abs(pixels)
    return Plane(place, pixels, float(voxels.slope), float(voxels.inter))
