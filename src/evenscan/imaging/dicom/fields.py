"""Header fields by name. The scanner finds their bytes, and pydicom decodes them."""

from functools import lru_cache
from math import isfinite
from typing import Any

from pydicom.charset import convert_encodings, default_encoding
from pydicom.datadict import dictionary_VR, keyword_dict
from pydicom.dataelem import RawDataElement
from pydicom.multival import ConstrainedList
from pydicom.tag import BaseTag
from pydicom.values import convert_value, multi_string

Form = tuple[str, bool, bool]  # the VR, whether it is implicit, whether it is little-endian
Element = tuple[Form, bytes]

# Vendors reuse each other's private tags, so each is read only under its own manufacturer.
PRIVATE = {
    "SiemensMosaicCount": (0x0019100A, "US"),
    "SiemensBValue": (0x0019100C, "IS"),
    "SiemensScanningSequence": (0x0021105A, "CS"),
    "SiemensSequenceVariant": (0x0021105B, "CS"),
    "SiemensSharedSequence": (0x002110FE, "SQ"),
    "SiemensImageHeader": (0x00291010, "OB"),
    "SiemensMovedImageHeader": (0x00291110, "OB"),  # where another header took the first block
    "GEComponent": (0x0043102F, "SS"),
    "GEBValue": (0x00431039, "IS"),
    "UIHBValue": (0x00651009, "FD"),
    "UIHGridSequence": (0x00651051, "SQ"),
    "PhilipsBValue": (0x20011003, "FL"),
    "PhilipsFrameSequence": (0x2005140F, "SQ"),
}


def by_tag(names: str) -> dict[int, tuple[str, str]]:
    """Return the name and default VR of each of the space-separated `names`, by its tag."""
    table = {}
    for name in names.split():
        tag, vr = PRIVATE.get(name) or (keyword_dict[name], dictionary_VR(name))
        table[tag] = (name, vr)
    return table


class Fields(dict[str, Element]):
    """The fields of one frame. A field that is absent, empty or undecodable has no values."""

    def listed(self, name: str) -> tuple[Any, ...]:
        return _decode(self[name], self.get("SpecificCharacterSet")) if name in self else ()

    def text(self, *names: str) -> str | None:
        """Return the first of `names` that has values, joined by underscores."""
        for name in names:
            if name in self and (text := _text(self[name], self.get("SpecificCharacterSet"))):
                return text
        return None

    def numbers(self, name: str) -> tuple[float, ...]:
        return _numbers(self[name]) if name in self else ()

    def number(self, *names: str) -> float | None:
        """Return the first value of the first of `names` that has one."""
        for name in names:
            if name in self and (numbers := _numbers(self[name])):
                return numbers[0]
        return None


@lru_cache(maxsize=256)
def _decode(element: Element, character_set: Element | None) -> tuple[Any, ...]:
    (vr, implicit, little), data = element
    try:
        encodings = character_set and convert_encodings(list(_decode(character_set, None)))
        raw = RawDataElement(BaseTag(0), vr, len(data), data, 0, implicit, little)
        value = convert_value(vr, raw, encodings)
    except Exception:  # pydicom has no one type for a malformed value
        return ()
    return _as_tuple(value)


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, list | ConstrainedList) else (value,)


@lru_cache(maxsize=4096)
def _text(element: Element, character_set: Element | None) -> str:
    return "_".join(filter(None, (str(value).strip() for value in _decode(element, character_set))))


@lru_cache(maxsize=4096)
def _numbers(element: Element) -> tuple[float, ...]:
    (vr, _, _), data = element
    try:
        if vr in ("DS", "IS"):  # every slice has its own, so spare pydicom its number classes
            numbers = _as_tuple(multi_string(data.decode(default_encoding), float))
        else:
            numbers = tuple(map(float, _decode(element, None)))
    except (TypeError, ValueError):
        return ()
    return numbers if all(map(isfinite, numbers)) else ()
