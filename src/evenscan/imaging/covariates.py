"""Header covariates under one name and unit, from DICOM fields or a BIDS sidecar."""

import re
from collections.abc import Mapping, MutableSequence
from contextlib import suppress
from datetime import date
from functools import lru_cache
from math import isfinite, log10
from typing import Any

from evenscan.imaging.dicom.fields import Fields

Row = dict[str, Any]

# Each column's DICOM keywords in order of preference, and its BIDS key.
_TEXTS = {
    "accession_number": ("AccessionNumber", "AccessionNumber"),
    "header_sex": ("PatientSex", "PatientSex"),
    "series_description": ("SeriesDescription", "SeriesDescription"),
    "protocol_name": ("ProtocolName", "ProtocolName"),
    "study_description": ("StudyDescription", "StudyDescription"),
    "image_type": ("ImageType", "ImageType"),
    "body_part": ("BodyPartExamined", "BodyPart BodyPartExamined"),
    "institution": ("InstitutionName", "InstitutionName"),
    "manufacturer": ("Manufacturer", "Manufacturer"),
    "scanner_model": ("ManufacturerModelName", "ManufacturersModelName"),
    "station_name": ("StationName", "StationName"),
    "software_version": ("SoftwareVersions", "SoftwareVersions"),
    "mr_acquisition_type": ("MRAcquisitionType", "MRAcquisitionType"),
    "scanning_sequence": ("ScanningSequence", "ScanningSequence"),
    "sequence_variant": ("SequenceVariant", "SequenceVariant"),
    "contrast_agent": ("ContrastBolusAgent", "ContrastBolusAgent ContrastBolusIngredient"),
}
_NUMBERS = {
    "sar": ("SAR", "SAR"),
    "pixel_bandwidth": ("PixelBandwidth", "PixelBandwidth"),
    "repetition_time": (
        "RepetitionTime",
        "RepetitionTime RepetitionTimePreparation RepetitionTimeExcitation",
    ),
    "echo_time": ("EffectiveEchoTime EchoTime", "EchoTime"),
    "inversion_time": ("InversionTimes InversionTime", "InversionTime"),
    "flip_angle": ("FlipAngle", "FlipAngle"),
    "slice_thickness": ("SliceThickness", "SliceThickness"),
    "imaging_frequency": ("ImagingFrequency TransmitterFrequency", "ImagingFrequency"),
    "field_strength": ("MagneticFieldStrength", "MagneticFieldStrength"),
    "percent_sampling": ("PercentSampling", "PercentSampling"),
    "percent_phase_fov": ("PercentPhaseFieldOfView", "PercentPhaseFOV"),
}
# Enhanced files spell the classic codes out: a code applies if its field has one of these values.
_SPELLED_OUT = {
    "scanning_sequence": {
        "SE": ("EchoPulseSequence", "SPIN BOTH"),
        "GR": ("EchoPulseSequence", "GRADIENT BOTH"),
        "IR": ("InversionRecovery", "YES"),
        "EP": ("EchoPlanarPulseSequence", "YES"),
    },
    "sequence_variant": {
        "SK": ("SegmentedKSpaceTraversal", "PARTIAL FULL"),
        "MTC": ("MagnetizationTransfer", "ON_RESONANCE OFF_RESONANCE"),
        "SS": ("SteadyStatePulseSequence", "FREE_PRECESSION TRANSVERSE LONGITUDINAL"),
        "TRSS": ("SteadyStatePulseSequence", "TIME_REVERSED"),
        "SP": ("Spoiling", "RF GRADIENT RF_AND_GRADIENT"),
        "MP": ("InversionRecovery", "YES"),
        "OSP": ("OversamplingPhase", "2D 3D 2D_3D"),
    },
}
_DATES = ("StudyDate", "SeriesDate", "AcquisitionDate", "AcquisitionDateTime", "ContentDate")
FIELDS = " ".join(
    [
        *(keywords for keywords, _ in (_TEXTS | _NUMBERS).values()),
        *(keyword for codes in _SPELLED_OUT.values() for keyword, _ in codes.values()),
        "SiemensScanningSequence SiemensSequenceVariant PhilipsFrameSequence",
        *_DATES,
        "SpecificCharacterSet PatientID PatientAge PatientBirthDate StudyInstanceUID",
        "SpecificAbsorptionRateSequence ContrastBolusAgentSequence ContrastBolusAgentAdministered",
        "DiffusionBValue SiemensBValue GEBValue PhilipsBValue UIHBValue",
        "FrameType ComplexImageComponent GEComponent",
    ]
)

_MANUFACTURERS = {
    "Siemens": r"siemens",
    "GE": r"^ge(ms|hc)?\b|^ge_|general electric",
    "Philips": r"philips",
    "Canon": r"canon|toshiba",
    "Fujifilm": r"fujifilm",
    "Hitachi": r"hitachi",
    "UIH": r"^uih|united imaging",
    "Hyperfine": r"hyperfine",
    "Bruker": r"bruker",
}
_NO_AGENT = re.compile(r"(?i)n|(no|non|pre)( ?(contrast|gad|gd))?|none|n/?a|nil|0|false|without|-+")
_NAMED_CONTRAST = re.compile(
    r"^(?!.*(?<![a-z])(pre|no|w/?o|without|avant|sans|ohne|senza|sin)[ _.-]*(g[ad]|km|mdc))"
    r".*(\+ ?c(?![a-z])|post[ _-]?(gad|gd|contrast)|"
    r"(?<![a-z])(c\+|(gd|gado?|km|mdc|t1ce?)(?![a-z])))",
    re.IGNORECASE,
)
_YEARS_PER = {"Y": 1, "M": 1 / 12, "W": 7 / 365.25, "D": 1 / 365.25}
_MEGAHERTZ_PER_TESLA = 42.577


def from_dicom(fields: Fields) -> Row:
    row: Row = {column: fields.text(*names.split()) for column, (names, _) in _TEXTS.items()}
    row |= {column: fields.number(*names.split()) for column, (names, _) in _NUMBERS.items()}
    day = next(filter(None, (as_date(fields.text(name)) for name in _DATES)), None)
    patient = fields.text("PatientID")
    row |= {
        "patient_id": patient,
        "session_id": fields.text("StudyInstanceUID") or (patient and f"{patient}_{day}"),
        "scan_date": day and day.isoformat(),
        "header_age": _age(fields, day),
        "image_type": image_type(fields),
    }
    if "EchoPulseSequence" in fields:
        for column, codes in _SPELLED_OUT.items():
            private = _private_codes(fields, _TEXTS[column][0])
            found = [code for code, (name, on) in codes.items() if fields.text(name) in on.split()]
            row[column] = row[column] or private or "_".join(found) or "NONE"
    if row["sar"] is None:
        row["sar"] = _whole_body_rate(fields)
    agents = fields.listed("ContrastBolusAgentSequence")
    if agents and fields.text("ContrastBolusAgentAdministered") != "NO":
        row["contrast_agent"] = "yes"
    return _unified(row)


def from_sidecar(sidecar: Mapping[str, Any]) -> Row:
    def first(keys: str) -> Any:
        return next((sidecar[key] for key in keys.split() if sidecar.get(key) is not None), None)

    row: Row = {column: _as_text(first(keys)) for column, (_, keys) in _TEXTS.items()}
    row |= {column: _as_number(first(keys)) for column, (_, keys) in _NUMBERS.items()}
    for column in ("repetition_time", "echo_time", "inversion_time"):  # BIDS counts seconds
        row[column] = row[column] and round(row[column] * 1000, 6)
    day = as_date(_as_text(first("AcquisitionDateTime AcquisitionDate")))
    row |= {"scan_date": day and day.isoformat(), "header_age": _as_number(first("PatientAge"))}
    return _unified(row)


def image_type(fields: Fields) -> str | None:
    """Return the image type, with the complex component where a vendor keeps that elsewhere."""
    named = fields.text("FrameType", "ImageType")
    component = fields.text("ComplexImageComponent")
    if _vendor(fields) == "GE" and not component:
        component = {1.0: "PHASE", 2.0: "REAL", 3.0: "IMAGINARY"}.get(
            fields.number("GEComponent") or 0
        )
    return named if component in (None, "MAGNITUDE", "MIXED") else f"{named}_{component}"


def b_value(fields: Fields) -> float:
    value = fields.number("DiffusionBValue", f"{_vendor(fields)}BValue") or 0
    return max(0, value) % 1e9  # some GE software adds a billion


def as_date(text: str | None) -> date | None:
    """Read a date that starts with year, month and day, with or without separators."""
    if found := re.match(r"(\d{4})[-.]?(\d\d)[-.]?(\d\d)", text or ""):
        with suppress(ValueError):
            return date(int(found[1]), int(found[2]), int(found[3]))
    return None


@lru_cache(maxsize=256)
def manufacturer(spelling: str | None) -> str | None:
    known = (
        name
        for name, pattern in _MANUFACTURERS.items()
        if re.search(pattern, spelling or "", re.IGNORECASE)
    )
    return next(known, spelling)


def _vendor(fields: Fields) -> str | None:
    return manufacturer(fields.text("Manufacturer"))


def _private_codes(fields: Fields, keyword: str) -> str | None:
    """Return the classic codes that Siemens and Philips keep privately in an enhanced file."""
    if _vendor(fields) == "Philips":
        items = fields.listed("PhilipsFrameSequence")
        return _as_text(items[0].get(keyword)) if items else None
    return fields.text(f"{_vendor(fields)}{keyword}")


def _unified(row: Row) -> Row:
    row["manufacturer"] = manufacturer(row["manufacturer"])
    for column in _SPELLED_OUT:
        row[column] = row[column] and "_".join(sorted(set(row[column].split("_"))))
    agent, name = row["contrast_agent"], row["series_description"] or ""
    given = not _NO_AGENT.fullmatch(agent) if agent else _NAMED_CONTRAST.search(name)
    row["contrast_agent"] = "yes" if given else "no"
    row["inversion_time"] = row["inversion_time"] or None
    # Old GE software gives gauss, and tenths of a hertz.
    if (row["field_strength"] or 0) > 100:
        row["field_strength"] /= 10_000
    if (frequency := row["imaging_frequency"] or 0) > 2000:
        expected = _MEGAHERTZ_PER_TESLA * abs(row["field_strength"] or 1.5)
        row["imaging_frequency"] = frequency / 10 ** round(log10(frequency / expected))
    return row


def _age(fields: Fields, day: date | None) -> float | None:
    if stated := re.fullmatch(r"0*([1-9]\d*) ?([YMWD]?)", fields.text("PatientAge") or ""):
        return int(stated[1]) * _YEARS_PER[stated[2] or "Y"]
    born = as_date(fields.text("PatientBirthDate"))
    if born and day and born < day and born.year > 1900:  # anonymisers write 1900 or earlier
        return (day - born).days / 365.25
    return None


def _whole_body_rate(fields: Fields) -> float | None:
    """Return the kind of specific absorption rate that classic files give, or else the first."""
    rates = {
        str(item.get("SpecificAbsorptionRateDefinition")): item.get("SpecificAbsorptionRateValue")
        for item in fields.listed("SpecificAbsorptionRateSequence")
    }
    return _as_number(rates.get("IEC_WHOLE_BODY", next(iter(rates.values()), None)))


def _as_text(value: object) -> str | None:
    parts = (
        value
        if isinstance(value, MutableSequence)
        else []
        if value is None
        else str(value).split("\\")
    )
    return "_".join(str(part).strip() for part in parts) or None


def _as_number(value: Any) -> float | None:
    with suppress(TypeError, ValueError, OverflowError):
        return float(value) if isfinite(float(value)) else None
    return None
