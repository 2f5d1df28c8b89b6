"""What a page may show: no small cell, rare name, age over 89, date, path or identifier."""

import re

import numpy as np
import pandas as pd

from evenscan.config.sharing import FEWEST_PATIENTS as FEWEST_PATIENTS
from evenscan.config.sharing import OLDEST_AGE as OLDEST_AGE
from evenscan.matching.rows import IDENTIFIER_NAME, Codes, Floats, Mask

FEW = f"<{FEWEST_PATIENTS}"
OTHER = "other"

_AGE_NAME = re.compile(r"(?i:(?<![a-z])ages?)(?![a-z])|[a-z]Age(?![a-z])|(?i:patientage)")
_DATE_NAME = re.compile(r"(?i:(?<![a-z])(date|dob|birth))|[a-z]Date")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_PRIVATE_TEXT = re.compile(
    r"\d{4}[-/._]\d\d?[-/._]\d\d?|\d\d?[-/._]\d\d?[-/._]\d{4}|\d\d?[-/]\d\d?[-/]\d\d"  # dates
    rf"|\d[- ]?{_MONTH}[- ,]*\d\d|{_MONTH}\.? \d\d?,? \d{{4}}"
    r"|\d{7}|(\d+\.){5}"  # record numbers, compact dates and UIDs
    r"|^([a-z]:)?[\\/].*[\\/]|\.(dcm|nii|npy)\b",  # paths
    re.IGNORECASE,
)


def count(number: float, patients: float | None = None) -> str:
    """Write a count of patients, or of something else that this many `patients` gave."""
    return FEW if (number if patients is None else patients) < FEWEST_PATIENTS else f"{number:,.0f}"


def patients_in(cells: Codes, patients: Codes, size: int) -> Codes:
    """Count the distinct patients in each of `size` numbered cells."""
    return np.bincount(pd.unique(patients * size + cells) % size, minlength=size)


def hidden(patients: Codes) -> Mask:
    """Tell which parts of a whole may show no figure, given the patients in each.

    A lone small part could be worked out from the rest, so the next smallest goes with it.
    """
    small = patients < FEWEST_PATIENTS
    if np.count_nonzero(patients[small]) == 1 and not small.all():
        small[np.flatnonzero(~small)[patients[~small].argmin()]] = True
    return small


def is_age(column: str) -> bool:
    return bool(_AGE_NAME.search(str(column)))


def public_names(column: str, names: list[str], patients: Codes) -> list[str]:
    """Return the names of a column's categories, with `OTHER` for those that must not be shown."""

    def is_public(name: str) -> bool:
        if is_age(column) and any(
            int(age) > OLDEST_AGE for age in re.findall(r"(?<![\d.])\d+", name)
        ):
            return False
        return not _PRIVATE_TEXT.search(name)

    return [
        name if number >= FEWEST_PATIENTS and is_public(name) else OTHER
        for name, number in zip(names, patients, strict=True)
    ]


def public_quantiles(
    column: str, values: Floats, patients: Codes, steps: int
) -> tuple[Floats, Floats]:
    """Return points of a cumulative distribution, as values and shares, that single nobody out.

    There is a point per `FEWEST_PATIENTS` at most, and that many patients lie on either side.
    A column of dates or identifiers has none.
    """
    known = ~np.isnan(values)
    order = np.argsort(values[known])
    values, patients = values[known][order], patients[known][order]
    firsts, lasts = (
        np.flatnonzero(~pd.Series(patients).duplicated(end)) for end in ("first", "last")
    )
    if len(firsts) < 2 * FEWEST_PATIENTS or _is_private(column, values):
        return np.zeros(0), np.zeros(0)
    shares = np.linspace(0, 1, min(len(firsts) // FEWEST_PATIENTS, steps) + 1)[1:-1]
    points, places = np.quantile(values, shares), shares * (len(values) - 1)
    shown = (places >= firsts[FEWEST_PATIENTS - 1]) & (places <= lasts[-FEWEST_PATIENTS])
    if is_age(column):
        shown &= points <= OLDEST_AGE
    return points[shown], shares[shown]


def _is_private(column: str, ordered: Floats) -> bool:
    compact_dates = ordered[0] >= 1900_01_01 and ordered[-1] <= 2100_01_01
    return bool(
        compact_dates or _DATE_NAME.search(str(column)) or IDENTIFIER_NAME.search(str(column))
    )
