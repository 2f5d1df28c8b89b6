"""Reading and decoding single frames of DICOM pixel data."""

import struct
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from io import BytesIO
from typing import Any, BinaryIO, NamedTuple

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from pydicom import uid
from pydicom.encaps import generate_frames
from pydicom.pixels.utils import _get_jpg_parameters

from evenscan.imaging.dicom.scanner import FLOAT_PIXELS, UNDEFINED, Header, inflate
from evenscan.imaging.problems import MOST_FRAMES, Problem, require_size

FIELDS = """
    Rows Columns NumberOfFrames SamplesPerPixel PhotometricInterpretation
    BitsAllocated BitsStored HighBit PixelRepresentation PixelPaddingValue
"""
_MOST_SURPLUS = 512  # bytes; any more after the last frame, and the header's size is wrong


class Image(NamedTuple):
    """Where one file's pixels lie, and how they are stored."""

    path: str
    start: int
    length: int
    size: int  # of the file
    shape: tuple[int, int]
    frames: int
    dtype: np.dtype[Any]
    unused_bits: int
    padding: int  # the value that marks pixels outside the image
    syntax: str
    inflate_from: int | None

    @property
    def frame_bytes(self) -> int:
        return self.shape[0] * self.shape[1] * self.dtype.itemsize

    @property
    def cut_short(self) -> bool:
        return self.length != UNDEFINED and self.start + self.length > self.size


def describe(path: str, header: Header) -> Image:
    """Return the image that `header` announces, unless it is one that cannot be converted."""
    fields, stop = header.fields, header.stop
    if stop is None or not stop.length:
        raise Problem("empty", "the file has no pixel data")
    shape = int(fields.number("Rows") or 0), int(fields.number("Columns") or 0)
    require_size(*shape)
    frames = int(fields.number("NumberOfFrames") or len(header.frames) or 1)
    if frames > MOST_FRAMES:
        raise Problem("too large", f"the header claims {frames:,} frames, over {MOST_FRAMES:,}")
    colours = fields.text("PhotometricInterpretation") or "MONOCHROME2"
    if (fields.number("SamplesPerPixel") or 1) != 1 or not colours.startswith("MONOCHROME"):
        raise Problem("colour", "the images are in colour, so they hold no MR signal")
    bits = int(fields.number("BitsAllocated") or 0)
    if bits not in (8, 16, 32, 64):
        raise Problem("unsupported", f"pixels of {bits} bits cannot be read")
    if stop.length == UNDEFINED and header.syntax not in _DECODERS:
        raise Problem("unsupported", "the pixels are compressed in a form that cannot be read")
    kind = "f" if stop.tag in FLOAT_PIXELS else "i" if fields.number("PixelRepresentation") else "u"
    dtype = np.dtype(f"{'<' if header.little else '>'}{kind}{bits // 8}")
    # Old files may keep their bits higher up. That only scales them, so they can stay there.
    used = max(fields.number("BitsStored") or bits, (fields.number("HighBit") or 0) + 1)
    unused = 0 if kind == "f" else max(0, bits - int(used))
    _, marker = fields.get("PixelPaddingValue", (None, b""))  # it has the type of the pixels
    padding = int.from_bytes(marker, "little" if header.little else "big", signed=kind == "i")
    where = path, stop.start, stop.length, header.size
    return Image(*where, shape, frames, dtype, unused, padding, header.syntax, header.inflate_from)


class FrameReader:
    """Reads frames, and keeps the last file open and the last frame decoded."""

    def __init__(self) -> None:
        self._file: BinaryIO = BytesIO()
        self._image: Image | None = None
        self._compressed: list[bytes] = []
        self._last: tuple[int, NDArray[Any]] | None = None

    def close(self) -> None:
        self._file.close()

    def read(self, image: Image, number: int) -> NDArray[Any]:
        if image is not self._image:
            self._open(image)
        if self._last is None or self._last[0] != number:
            self._last = number, _signal(self._stored(image, number), image)
        return self._last[1]

    def _open(self, image: Image) -> None:
        self.close()
        self._image, self._last, self._compressed = image, None, []
        self._file = open(image.path, "rb", buffering=0)  # noqa: PTH123, SIM115
        if image.inflate_from is not None:
            with self._file as deflated:
                self._file = BytesIO(inflate(deflated, image.inflate_from))
        if image.length == UNDEFINED:
            self._file.seek(image.start)
            with suppress(ValueError, struct.error):  # the frames before a cut are still good
                self._compressed.extend(
                    generate_frames(self._file.read(), number_of_frames=image.frames)
                )

    def _stored(self, image: Image, number: int) -> NDArray[Any]:
        if image.length == UNDEFINED:
            decoded = _DECODERS[image.syntax](self._compressed[number], image)
            return decoded.reshape(image.shape).astype(image.dtype, copy=False)
        pixels = np.empty(image.shape, image.dtype)
        self._file.seek(image.start + number * pixels.nbytes)
        expected = image.frames * pixels.nbytes
        if (
            not (number + 1) * pixels.nbytes <= image.length < expected + _MOST_SURPLUS
            or self._file.readinto(pixels) < pixels.nbytes  # type: ignore[attr-defined]
        ):
            raise Problem("damaged", "the pixel data does not have the size that the header gives")
        return pixels


def _signal(pixels: NDArray[Any], image: Image) -> NDArray[Any]:
    """Clear the unused bits or extend the sign through them, and set any padding to zero."""
    if image.unused_bits and image.dtype.kind == "u":
        pixels &= (1 << 8 * image.dtype.itemsize - image.unused_bits) - 1
    elif image.unused_bits:
        pixels <<= image.unused_bits
        pixels >>= image.unused_bits
    if image.padding:
        pixels[pixels == image.padding] = 0
    return pixels


def _whole(stream: bytes) -> bytes:
    """Insist on the end marker, since decoders quietly pad a stream that was cut short."""
    if b"\xff\xd9" not in stream.rstrip(b"\0")[-8:]:
        raise Problem("damaged", "the compressed pixels are cut short")
    return stream


def _require_claim(image: Image, rows: int, columns: int, components: int) -> None:
    """Compare a stream's own size with the header's, since decoders allocate whatever it claims."""
    if (rows, columns, components) != (*image.shape, 1):
        raise Problem("damaged", "the compressed pixels do not have the size that the header gives")


def _jpeg(decode: Callable[..., NDArray[Any]], stream: bytes, image: Image) -> NDArray[Any]:
    if claim := _get_jpg_parameters(stream):
        _require_claim(image, claim["height"], claim["width"], claim["components"])
    return decode(_whole(stream), out=bytearray(image.frame_bytes))


def _jpeg_2000(stream: bytes, image: Image) -> NDArray[Any]:
    size_marker = stream.index(b"\xff\x4f\xff\x51")
    columns, rows, components = struct.unpack_from(">8xII24xH", stream, size_marker)
    _require_claim(image, rows, columns, components)
    return imagecodecs.jpeg2k_decode(_whole(stream), numthreads=1)


def _run_length(stream: bytes, image: Image) -> NDArray[Any]:
    decoded = imagecodecs.dicomrle_decode(stream, image.dtype)
    return np.frombuffer(decoded, image.dtype, image.shape[0] * image.shape[1]).copy()


_DECODERS: dict[str, Callable[[bytes, Image], NDArray[Any]]] = {
    **dict.fromkeys(uid.JPEGTransferSyntaxes, partial(_jpeg, imagecodecs.jpeg8_decode)),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, partial(_jpeg, imagecodecs.jpegls_decode)),
    **dict.fromkeys(uid.JPEG2000TransferSyntaxes, _jpeg_2000),
    uid.RLELossless: _run_length,
}
