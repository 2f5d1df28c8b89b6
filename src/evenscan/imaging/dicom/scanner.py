"""Locating fields in DICOM headers, without building a dataset or decoding a value.

A walk through a header is decided by its tags and lengths alone. The files of a series, and the
frames of an enhanced file, mostly share those, so each walk is kept as a `_Layout`. One comparison
shows whether a layout fits new bytes, and if so the fields are where they were before.
"""

import os
import struct
import zlib
from dataclasses import dataclass
from io import BytesIO
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydicom import uid
from pydicom.valuerep import EXPLICIT_VR_LENGTH_32

from evenscan.imaging.dicom.fields import Fields, Form, by_tag
from evenscan.imaging.problems import MOST_BYTES, MOST_FRAMES, Problem

# The sequences whose fields count as the frame's own.
GROUPS = by_tag("""
    SharedFunctionalGroupsSequence FrameContentSequence PlanePositionSequence
    PlaneOrientationSequence PixelMeasuresSequence PixelValueTransformationSequence
    MRImageFrameTypeSequence MREchoSequence MRDiffusionSequence MRModifierSequence
    MRImagingModifierSequence MRTimingAndRelatedParametersSequence MRFOVGeometrySequence
    ContrastBolusUsageSequence SiemensSharedSequence
    UnassignedSharedConvertedAttributesSequence UnassignedPerFrameConvertedAttributesSequence
""")
UNDEFINED = 0xFFFFFFFF  # as a length; as a tag or an offset it is one that is never reached
FLOAT_PIXELS = (0x7FE00008, 0x7FE00009)
_PIXELS = (*FLOAT_PIXELS, 0x7FE00010)
_PAST_META, _PER_FRAME = 0x00030000, 0x52009230
_ITEM, _ITEM_END, _SEQUENCE_END = 0xFFFEE000, 0xFFFEE00D, 0xFFFEE0DD
_LONG_VRS = {vr.encode() for vr in EXPLICIT_VR_LENGTH_32}
_SEQUENCES = (b"SQ", b"UN")
_GROUP_8 = (b"\x08\0", b"\0\x08")  # how a dataset starts, in either byte order
_KEPT_LAYOUTS = 24


class NotDicom(Problem):
    def __init__(self) -> None:
        super().__init__("damaged", "the file is not DICOM")


class Stop(NamedTuple):
    """The element before which a walk ended."""

    tag: int
    start: int  # of its value
    length: int


class Header(NamedTuple):
    fields: Fields
    frames: list[Fields]  # what each frame of an enhanced file adds to `fields`
    stop: Stop | None  # the pixel data, if the scan went that far and found any
    syntax: str
    little: bool
    inflate_from: int | None  # where a deflated file's stream starts
    size: int


class _Buffer:
    """The start of a file, read only as far as it is needed."""

    def __init__(self, file: BinaryIO, size: int, guess: int) -> None:
        self.file, self.size, self.data = file, size, bytearray(file.read(guess))

    def reach(self, end: int) -> bytearray:
        """Extend `data` to `end` at least, and return it."""
        if len(self.data) < end <= self.size:
            if end > MOST_BYTES:
                raise Problem("too large", f"the header exceeds {MOST_BYTES:,} bytes")
            self.data += self.file.read(end - len(self.data) + min(len(self.data), 2**22))
        if end > len(self.data):
            raise Problem("damaged", "the file ends inside its header")
        return self.data

    def sample(self, offsets: NDArray[np.intp], start: int) -> bytes:
        """Return the eight bytes at each of the `offsets` from `start`."""
        words = np.ndarray((len(self.data) - start - 7,), np.uint64, self.data, start, (1,))
        return words[offsets].tobytes()


@dataclass
class _Layout:
    """What one walk saw. Offsets count from its start."""

    marks: NDArray[np.intp]  # where it read a tag and a length
    seen: bytes  # the eight bytes at each mark
    extent: int
    end: int
    stop: Stop | None
    names: list[str]
    forms: list[Form]
    values: struct.Struct


class _Walk:
    """One pass over elements, as in PS3.5 section 7, with pydicom's tolerance of a wrong VR."""

    def __init__(self, buffer: _Buffer, wanted: dict[int, tuple[str, str]], little: bool) -> None:
        self.buffer, self.wanted, self.little = buffer, wanted, little
        order = "<" if little else ">"
        self.explicit_head = struct.Struct(order + "HH2sH").unpack_from
        self.implicit_head = struct.Struct(order + "HHI").unpack_from
        self.marks: list[int] = []
        self.spans: dict[str, tuple[int, int, Form]] = {}
        self.stop: Stop | None = None

    def dataset(self, at: int, end: int, implicit: bool, keep: bool, until: int = UNDEFINED) -> int:
        """Walk the elements from `at`, noting the wanted ones if `keep`; return where they end."""
        data, first, nested = self.buffer.data, at, until == UNDEFINED
        while at < end:
            if at + 8 > len(data):
                self.buffer.reach(at + 8)
            self.marks.append(at)
            group, element, vr, length = self.explicit_head(data, at)
            tag, start = group << 16 | element, at + 8
            if tag == _ITEM_END:
                return start
            if not tag and at > first:
                raise Problem("damaged", "part of the header is filled with zeros")
            if nested and at == first and not (vr.isalpha() and vr.isupper()):
                implicit = True
            if implicit or not b"AA" <= vr <= b"ZZ":
                vr, length = b"UN", self.implicit_head(data, at)[2]
            elif vr in _LONG_VRS:
                self.buffer.reach(start := at + 12)
                self.marks.append(at + 4)
                length = self.implicit_head(data, at + 4)[2]
            if tag >= until:
                self.stop = Stop(tag, start, length)
                return at
            at = start + length
            # At the top level, a private tag may be another vendor's.
            enter = keep and tag in GROUPS and vr in _SEQUENCES and (nested or not group % 2)
            if length == UNDEFINED:
                at = self.sequence(start, UNDEFINED, implicit, enter)
            elif enter:
                self.sequence(start, at, implicit, enter)
            if keep and length and tag in self.wanted:
                name, default = self.wanted[tag]
                form = default if vr == b"UN" else vr.decode("latin-1"), implicit, self.little
                self.spans[name] = (start, at, form)
        return at

    def sequence(self, at: int, end: int, implicit: bool, keep: bool) -> int:
        while at < end:
            at, ended = self.item(at, implicit, keep)
            if ended:
                break
        return at

    def item(self, at: int, implicit: bool, keep: bool) -> tuple[int, bool]:
        """Walk one item; return where it ends, and whether it was the sequence's delimiter."""
        self.marks.append(at)
        group, element, length = self.implicit_head(self.buffer.reach(at + 8), at)
        tag, start = group << 16 | element, at + 8
        if tag == _SEQUENCE_END:
            return start, True
        if tag != _ITEM:
            raise Problem("damaged", "a sequence in the header is malformed")
        if length == UNDEFINED:
            return self.dataset(start, UNDEFINED, implicit, keep), False
        if keep and self.dataset(start, start + length, implicit, keep) != start + length:
            raise Problem("damaged", "an item in the header has the wrong length")
        return start + length, False

    def layout(self, start: int, end: int) -> _Layout:
        self.buffer.reach(extent := max(end, max(self.marks, default=start) + 8))
        marks = np.array(self.marks, np.intp) - start
        seen = self.buffer.sample(marks, start)
        spans = sorted(self.spans.items(), key=lambda named: named[1][0])
        pattern, at = "", start
        for _, (first, last, _) in spans:
            if first < at:
                raise Problem("damaged", "elements of the header overlap")
            pattern, at = f"{pattern}{first - at}x{last - first}s", last
        stop = self.stop and self.stop._replace(start=self.stop.start - start)
        names, forms = [name for name, _ in spans], [span[2] for _, span in spans]
        values = struct.Struct(pattern)
        return _Layout(marks, seen, extent - start, end - start, stop, names, forms, values)


class Scanner:
    """Finds the `wanted` fields of one file after another.

    It reads up to the pixel data, or with `to_pixels=False` no further than the last wanted field.
    """

    def __init__(self, wanted: dict[int, tuple[str, str]], to_pixels: bool = True) -> None:
        self._wanted = wanted | by_tag("TransferSyntaxUID")
        self._until = _PER_FRAME if to_pixels else max(wanted) + 1
        self._layouts: dict[tuple[int | None, bool, bool], list[_Layout]] = {}
        self._guess = 8192  # how much to read at once

    def scan(self, file: BinaryIO) -> Header:
        buffer = _Buffer(file, os.fstat(file.fileno()).st_size, self._guess)
        fields = Fields()
        at = 132 if buffer.data[128:132] == b"DICM" else 4 if buffer.data[:4] == b"DICM" else 0
        if buffer.data[at : at + 2] == b"\2\0":
            at, _ = self._locate(buffer, at, fields, False, True, _PAST_META)
        elif not at and buffer.data[:2] not in _GROUP_8:
            raise NotDicom
        syntax, inflate_from = fields.text("TransferSyntaxUID") or "", None
        if syntax == uid.DeflatedExplicitVRLittleEndian:
            inflated, inflate_from = inflate(file, at), at
            buffer, at = _Buffer(BytesIO(inflated), len(inflated), len(inflated)), 0
        first = buffer.reach(at + 8)[at : at + 6]
        if not syntax and first[:2] not in _GROUP_8:
            raise Problem("damaged", "the header does not say how it is encoded")
        little = syntax != uid.ExplicitVRBigEndian if syntax else first[0] != 0
        implicit = not (first[4:].isalpha() and first[4:].isupper())

        frames: list[Fields] = []
        at, stop = self._locate(buffer, at, fields, implicit, little, self._until)
        if self._until == _PER_FRAME:
            if stop and stop.tag == _PER_FRAME:
                at = self._frames(buffer, stop, frames, implicit, little)
            if stop and stop.tag not in _PIXELS and at < buffer.size:
                at, stop = self._locate(buffer, at, fields, implicit, little, min(_PIXELS))
            if stop and stop.tag not in _PIXELS:
                stop = None
        self._guess = min(at + 1024, 2**20)
        return Header(fields, frames, stop, syntax, little, inflate_from, buffer.size)

    def _frames(
        self, buffer: _Buffer, sequence: Stop, frames: list[Fields], implicit: bool, little: bool
    ) -> int:
        at, delimiter = sequence.start, struct.pack("<HH" if little else ">HH", 0xFFFE, 0xE0DD)
        while at < sequence.start + sequence.length:
            if buffer.reach(at + 8).startswith(delimiter, at):
                return at + 8
            if len(frames) == MOST_FRAMES:
                raise Problem("too large", f"the file has over {MOST_FRAMES:,} frames")
            frames.append(Fields())
            at, _ = self._locate(buffer, at, frames[-1], implicit, little, None)
        return at

    def _locate(
        self,
        buffer: _Buffer,
        at: int,
        into: Fields,
        implicit: bool,
        little: bool,
        until: int | None,
    ) -> tuple[int, Stop | None]:
        """Collect the fields from `at` up to the tag `until`, or one item's if that is None."""
        layouts = self._layouts.setdefault((until, implicit, little), [])
        room = len(buffer.data) - at
        for rank, layout in enumerate(layouts):
            if layout.extent <= room and buffer.sample(layout.marks, at) == layout.seen:
                layouts.insert(0, layouts.pop(rank))
                break
        else:
            walk = _Walk(buffer, self._wanted, little)
            if until is None:
                end, _ = walk.item(at, implicit, keep=True)
            else:
                end = walk.dataset(at, buffer.size, implicit, keep=True, until=until)
            layout = walk.layout(at, end)
            if until is None or layout.stop:  # or else the file's size ended it, not its tags
                layouts[:] = [layout, *layouts[: _KEPT_LAYOUTS - 1]]
        elements = zip(layout.forms, layout.values.unpack_from(buffer.data, at), strict=True)
        into.update(zip(layout.names, elements, strict=True))
        stop = layout.stop
        return at + layout.end, stop and Stop(stop.tag, at + stop.start, stop.length)


def inflate(file: BinaryIO, start: int) -> bytes:
    """Return the dataset of a file in the deflated transfer syntax."""
    file.seek(start)
    inflated = zlib.decompressobj(-zlib.MAX_WBITS).decompress(file.read(MOST_BYTES), MOST_BYTES)
    if len(inflated) == MOST_BYTES:
        raise Problem("too large", f"the deflated file exceeds {MOST_BYTES:,} bytes")
    return inflated
