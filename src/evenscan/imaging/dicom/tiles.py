"""Siemens mosaics and UIH grids, which lay a volume's slices side by side in one image."""

import warnings
from math import ceil, sqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset

from evenscan.imaging.dicom.fields import Fields
from evenscan.imaging.problems import Problem, require_size

with warnings.catch_warnings(action="ignore"):  # the package calls itself experimental
    from nibabel.nicom import csareader

FIELDS = """
    SiemensMosaicCount SiemensImageHeader SiemensMovedImageHeader UIHGridSequence
    SpacingBetweenSlices SliceThickness
"""

Window = tuple[slice, slice]
Point = tuple[float, ...]


class Tiling(NamedTuple):
    shape: tuple[int, int]  # of one tile
    tiles: list[tuple[Window, Point]]  # each slice's part of the image, and its position
    assumed: bool = False  # whether the order of the slices had to be assumed


def is_tiled(fields: Fields) -> bool:
    return "MOSAIC" in fields.listed("ImageType") or len(_grid(fields)) > 1


def tiling(fields: Fields, shape: tuple[int, int], steps: NDArray[np.float64]) -> Tiling:
    """Cut up an image of `shape`. The rows of `steps` lead down and across it by one pixel."""
    if grid := _grid(fields):
        across = ceil(sqrt(len(grid)))
        return _cut(shape, ceil(len(grid) / across), across, grid)

    private = _csa_header(fields)
    count = int(
        fields.number("SiemensMosaicCount") or (private and csareader.get_n_mosaic(private)) or 0
    )
    spacing = fields.number("SpacingBetweenSlices", "SliceThickness")
    corner = fields.numbers("ImagePositionPatient")
    if not count or not spacing or len(corner) != 3:
        raise Problem("geometry", "the mosaic's header lacks its slice count, spacing or position")
    require_size(count)
    normal: Any = private and csareader.get_slice_normal(private)
    if assumed := normal is None:
        normal = _default_normal(steps)
    across = ceil(sqrt(count))
    # The header's position is that of the whole mosaic, centred on the first slice.
    first = corner + (np.array(shape) * (1 - 1 / across) / 2) @ steps
    offsets = np.outer(np.arange(count) * abs(spacing), normal)
    positions = list(map(tuple, (first + offsets).tolist()))
    return _cut(shape, across, across, positions)._replace(assumed=assumed)


def _grid(fields: Fields) -> list[Point]:
    items = (item for item in fields.listed("UIHGridSequence") if isinstance(item, Dataset))
    return [tuple(map(float, item.ImagePositionPatient)) for item in items]


def _csa_header(fields: Fields) -> dict[str, Any] | None:
    names = ("SiemensImageHeader", "SiemensMovedImageHeader")
    found = [fields[name][1] for name in names if name in fields and len(fields[name][1]) > 16]
    signed = [data for data in found if data.startswith(b"SV10")]  # the oldest have no signature
    return csareader.read((signed or found)[0]) if found else None


def _default_normal(steps: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the way that Siemens numbers slices unless told otherwise: backwards or upwards."""
    normal = np.cross(*steps)
    axis = abs(normal).argmax()
    if axis == 0:
        raise Problem("geometry", "without its CSA header, a sagittal mosaic could be mirrored")
    return np.asarray(normal * np.sign(normal[axis]) / np.linalg.norm(normal))


def _cut(shape: tuple[int, int], down: int, across: int, positions: list[Point]) -> Tiling:
    if shape[0] % down or shape[1] % across:
        raise Problem("geometry", f"the image does not divide into {len(positions)} slices")
    rows, columns = shape[0] // down, shape[1] // across
    windows = (
        np.s_[row : row + rows, column : column + columns]
        for row in range(0, shape[0], rows)
        for column in range(0, shape[1], columns)
    )
    return Tiling((rows, columns), list(zip(windows, positions, strict=False)))
