"""Sorting the frames of a series' files into the groups that can each form a stack."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evenscan.imaging import covariates
from evenscan.imaging.dicom import pixels, tiles
from evenscan.imaging.dicom.fields import Element, Fields, by_tag
from evenscan.imaging.dicom.scanner import Header, Scanner
from evenscan.imaging.problems import Problem, as_problem

# Frames whose bytes agree in all of these belong together without a further look.
_SIGNATURE = """
    PatientID StudyInstanceUID Rows Columns PixelSpacing ImageOrientationPatient
    EchoNumbers EchoTime EffectiveEchoTime ImageType FrameType ComplexImageComponent GEComponent
    PhotometricInterpretation
""".split()  # noqa: SIM905
# What orders the repeats of a position, besides the b-value.
TIMING = """
    TemporalPositionIndex TemporalPositionIdentifier FrameAcquisitionNumber AcquisitionNumber
    FrameAcquisitionDateTime AcquisitionDateTime AcquisitionDate AcquisitionTime TriggerTime
    InversionTimes InversionTime InstanceNumber
""".split()  # noqa: SIM905
_OWN = "SOPInstanceUID ImagePositionPatient RescaleSlope RescaleIntercept"
WANTED = by_tag(
    " ".join([*_SIGNATURE, *TIMING, _OWN, pixels.FIELDS, tiles.FIELDS, covariates.FIELDS])
)
_TOLERANCE = 0.01  # of a direction cosine, and relative to a pixel spacing or echo time
_MOTION = 0.1  # how far prospective motion correction may turn a mosaic's direction cosines


class Frame(NamedTuple):
    """One slice at one time."""

    image: pixels.Image
    number: int  # within its file
    window: tiles.Window | None
    position: tiles.Point
    slope: float
    intercept: float
    b_value: float
    instance: bytes  # the SOP instance UID, which is only ever compared
    timing: tuple[Element | None, ...]  # the fields in TIMING, decoded only for repeats


@dataclass
class Group:
    """Frames of one size, orientation, echo and image type, or else files with one problem."""

    fields: Fields  # of the frame with the least instance UID, whatever the order of the files
    path: str
    label: tuple[str, ...]  # what must be equal
    measures: tuple[float, ...] = ()  # what must be close: echo time, spacings, direction cosines
    tiling: tiles.Tiling | None = None
    problem: Problem | None = None
    frames: list[Frame] = field(default_factory=list)
    flags: set[str] = field(default_factory=set)

    @property
    def steps(self) -> NDArray[np.float64]:
        """One pixel down and one across, in LPS millimetres."""
        _, down, across, *cosines = self.measures
        return np.array([np.multiply(cosines[3:], down), np.multiply(cosines[:3], across)])

    def admits(self, other: "Group") -> bool:
        if self.label != other.label:
            return False
        turn = _MOTION if self.tiling else _TOLERANCE
        limits = [_TOLERANCE * abs(measure) for measure in self.measures[:3]] + [turn] * 6
        pairs = zip(self.measures, other.measures, limits, strict=False)
        return all(abs(ours - theirs) <= limit for ours, theirs, limit in pairs)


def group_frames(paths: Sequence[str]) -> list[Group]:
    """Read the headers of one series, and return its groups in an order that the headers decide."""
    scanner, sorter = Scanner(WANTED), _Sorter()
    damaged = None
    for path in paths:
        header = None
        try:
            with open(path, "rb", buffering=0) as file:  # noqa: PTH123
                header = scanner.scan(file)
            sorter.add(path, header)
        except Exception as error:
            problem = as_problem(error)
            if header and header.stop:
                sorter.refuse(path, header.fields, problem)
            else:  # most likely a slice cut short, whose gap will be interpolated
                damaged = Group(header.fields if header else Fields(), path, (), problem=problem)
    groups = sorted(
        (group for group in sorter.groups if group.frames or group.problem),
        key=lambda group: (bool(group.problem), group.measures[:1], group.label, group.measures),
    )
    for group in groups if damaged else ():
        group.flags.add("damaged_file")
    return groups or ([damaged] if damaged else [])


class _Sorter:
    def __init__(self) -> None:
        self.groups: list[Group] = []
        self._by_signature: dict[tuple[Element | None, ...], Group] = {}

    def add(self, path: str, header: Header) -> None:
        image = pixels.describe(path, header)
        if image.frames > 1 and not header.frames:
            raise Problem("geometry", "the frames of a multi-frame file have no positions")
        if header.frames and len(header.frames) != image.frames:
            raise Problem("damaged", "the header describes another number of frames than it claims")
        for number, own in enumerate(header.frames or [Fields()]):
            fields = Fields(header.fields | own) if own else header.fields
            signature = tuple(map(fields.get, _SIGNATURE))
            if (group := self._by_signature.get(signature)) is None:
                group = self._by_signature[signature] = self._group_for(path, fields, image)
            if _instance(fields) < _instance(group.fields):
                group.fields, group.path = fields, path
            group.frames += _frames(fields, image, number, group.tiling)

    def refuse(self, path: str, fields: Fields, problem: Problem) -> None:
        if not any(group.label == (str(problem),) for group in self.groups):
            self.groups.append(Group(fields, path, (str(problem),), problem=problem))

    def _group_for(self, path: str, fields: Fields, image: pixels.Image) -> Group:
        cosines, spacing = fields.numbers("ImageOrientationPatient"), fields.numbers("PixelSpacing")
        if len(cosines) != 6 or len(spacing) != 2 or min(spacing) <= 0:
            raise Problem("geometry", "the header lacks the orientation or the pixel spacing")
        directions = np.reshape(cosines, (2, 3))
        if abs(directions @ directions.T - np.eye(2)).max() > 0.1:
            raise Problem("geometry", "the orientation is not two unit vectors at right angles")
        named = ("EchoNumbers", "PhotometricInterpretation", "PatientID", "StudyInstanceUID")
        label = covariates.image_type(fields), image.shape, *map(fields.text, named)
        echo = fields.number("EffectiveEchoTime", "EchoTime") or 0
        new = Group(fields, path, tuple(map(str, label)), (echo, *spacing, *cosines))
        for group in self.groups:
            if group.admits(new):
                return group
        if image.padding:
            new.flags.add("padding_zeroed")
        if tiles.is_tiled(fields):
            new.tiling = tiles.tiling(fields, image.shape, new.steps)
            if new.tiling.assumed:
                new.flags.add("slice_order_assumed")
        self.groups.append(new)
        return new


def _instance(fields: Fields) -> bytes:
    return fields["SOPInstanceUID"][1].rstrip(b"\0 ") if "SOPInstanceUID" in fields else b""


def _frames(
    fields: Fields, image: pixels.Image, number: int, tiling: tiles.Tiling | None
) -> Iterator[Frame]:
    slope, intercept = fields.number("RescaleSlope"), fields.number("RescaleIntercept")
    if (slope is None and fields.text("RescaleSlope")) or (
        intercept is None and fields.text("RescaleIntercept")
    ):
        raise Problem("damaged", "the rescale slope or intercept is not a number")
    sign = -1 if fields.text("PhotometricInterpretation") == "MONOCHROME1" else 1
    slope, intercept = sign * (slope or 1), sign * (intercept or 0)
    b_value, timing = covariates.b_value(fields), tuple(map(fields.get, TIMING))
    slices = tiling.tiles if tiling else [(None, fields.numbers("ImagePositionPatient"))]
    for window, position in slices:
        if len(position) != 3:
            raise Problem("geometry", "the header lacks the slice's position")
        yield Frame(
            image, number, window, position, slope, intercept, b_value, _instance(fields), timing
        )
