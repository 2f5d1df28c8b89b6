"""Whose scan a NIfTI file is, and of what, as far as its path says.

Only a convention such as BIDS tells who is who. Any other file gets a provisional name, which
labelling replaces with the patient whom the user's table or records give.
"""

import re

import pandas as pd

from evenscan.imaging.covariates import Row, as_date
from evenscan.imaging.folders import NIFTI
from evenscan.tables import PROVISIONAL


def _word(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z0-9])(?:{pattern})(?![a-z0-9])", re.IGNORECASE)


SUBJECT = re.compile(  # but sub-NYU is not the whole of sub-NYU_01 or sub-NYU_P01
    r"(?<![a-zA-Z0-9])sub-(?![a-zA-Z]+_[a-zA-Z]+\d\d)[a-zA-Z0-9+]+(?=/|$|_[a-zA-Z])"
)
_CONVENTIONS = (
    re.compile(r"((?<!\d)|(?<=[cp][0-3]))\d{3}_S_\d{4,5}(?!\d)"),  # ADNI, also after SPM's c1
    SUBJECT,
    re.compile(r"(OAS[1-4]_?\d{4}|IXI\d{3})(?!\d)"),
)
_SESSION = re.compile(r"(?<![a-zA-Z0-9])ses-[a-zA-Z0-9+]+")
_DAY = _word(r"(?:19|20)\d\d(-?)(?:0[1-9]|1[0-2])\1[0-3]\d(?:_?\d{6}|(?:_\d\d){3}(?:\.\d+)?)?")
_VISIT = _word(
    r"(ses|session|visit|time_?point|wave|month|year|week|day)[-_ ]?\d+|baseline|follow[-_]?up\d*"
    r"|(?<=\d_)mr\d|(?<=mr_)d\d{4}"  # OASIS
)
_CONTRAST = _word(
    r"([23]d_?)?(t[12](w|star|ce|c|gd|n|f)?|flair|mp-?2?rage|f?spgr)|pdw|bold|dwi|dti|adc|swi|mra"
    r"|(?<=\d[-_])pd$|tof|asl|(rs-?)?fmri|rest|localizer|scout|field_?map"
)
_PLANE = _word(r"ax(ial)?|tra|sag(ittal)?|cor(onal)?")
# The last word of such a file's name, and the name of a folder of them.
_NOT_MR = {
    "not MR": ("pet|ct|spect", "pet|spect"),  # CT/ may hold the controls
    "not an image": ("svs|mrsi|mrsref|unloc|norf", "spectroscopy"),
    "mask or segmentation": (
        "(deface|lesion)?mask|(d|prob|a)?seg|segmentation|labels?|roi|lesions?|wmparc|ribbon",
        "masks?|labels(t[rs])?|segmentations?",
    ),
}


def identify(path: str) -> Row:
    """Return the patient, session and any date of a file, from its path within the archive."""
    path = NIFTI.sub("", path)
    subject = next(filter(None, (convention.search(path) for convention in _CONVENTIONS)), None)
    rest = path.replace(subject[0], "0") if subject else path  # its number is no date
    day = as_date(found[0]) if (found := _DAY.search(rest)) else None
    if subject:
        named = _SESSION.search(rest) or (None if day else _VISIT.search(rest))
        patient, visit = subject[0], named[0] if named else day
        session = f"{patient}_{visit}" if visit else patient
    else:
        session = _without(path, _CONTRAST, _PLANE) or path
        patient = _without(session, _DAY, _VISIT) or session
    return {
        "patient_id": patient,
        "session_id": session,
        "scan_date": day and day.isoformat(),
        "flags": None if subject else PROVISIONAL,
    }


def doubt_namesakes(series: pd.DataFrame) -> None:
    """Make a BIDS subject provisional if several datasets have it, since each numbers its own."""
    named = series["patient_id"].str.startswith("sub-")
    if not named.any():
        return
    rows = series[named & series["source"].str.contains(f"(?i){NIFTI.pattern}")]
    above = rows["source"].str.replace(r"(?s)[^/]*sub-.*", "", regex=True)
    dataset = above.map({path: _without(path, _CONTRAST, _DAY, _VISIT) for path in set(above)})
    rows = rows[dataset.groupby(rows["patient_id"]).transform("nunique") > 1]
    prefix = dataset[rows.index].astype("str") + "/"
    for column in ("patient_id", "session_id"):
        series.loc[rows.index, column] = (prefix + rows[column]).str.lstrip("/")
    series.loc[rows.index, "flags"] = (rows["flags"] + ",").fillna("") + PROVISIONAL


def contrast_in(path: str) -> str | None:
    """Return the words for a kind of image, such as FLAIR, in the last name that has any."""
    names = reversed(NIFTI.sub("", path).split("/"))
    words = (" ".join(found[0] for found in _CONTRAST.finditer(name)) for name in names)
    return next(filter(None, words), None)


def why_not_mr(path: str) -> str | None:
    """Say why a file is no MR image, if it is not. Lesion masks would give the label away."""
    *folders, name = NIFTI.sub("", path).split("/")
    for why, (last_word, folder) in _NOT_MR.items():
        if re.search(rf"(?i)(^|[-_.+ ])({last_word})$", name) or any(
            re.fullmatch(f"(?i){folder}", above) for above in folders
        ):
            return why
    return None


def _without(path: str, *words: re.Pattern[str]) -> str:
    """Shorten a path by `words`, and by a file's name that only repeats its folder's."""
    for word in words:
        path = word.sub("", path)
    parts = (re.sub(r"([-_. ])[-_. ]+", r"\1", part).strip("-_. ") for part in path.split("/"))
    names = list(filter(None, parts))
    return "/".join(names[:-1] if names[-1:] == names[-2:-1] else names)
