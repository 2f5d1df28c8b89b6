"""Dates in the spellings that people, spreadsheets and databases use."""

import datetime
import re
from functools import lru_cache
from typing import Any, Literal

import pandas as pd

from evenscan.errors import InputError
from evenscan.sheets.values import NO_QUANTITY, is_any_of, spellings, spread

DateOrder = Literal["dmy", "mdy"]

# Exports stand in for an unknown date with 1900-01-01 or 9999-12-31.
EARLIEST, LATEST = pd.Timestamp("1900-01-02"), pd.Timestamp("2500-01-01")
SERIAL_ZERO = datetime.datetime(1899, 12, 30)
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

_ISO = r"\d{4}-\d\d-\d\d([T ]\d\d:[\d:.]+(Z|[-+]\d\d(:?\d\d)?)?)?|(19|2\d)\d{6}"
_TIME = re.compile(
    r"(?:[t:]|,? +)(\d\d?)(:\d\d(?::\d\d(?:\.\d+)?)?) *([ap]m)? *"
    r"(?:utc|gmt)?(z|[-+]\d\d(?::?\d\d)?)?$"
)
_DAY, _MONTH = r"(?:1[3-9]|2\d|3[01])", r"(?:0?[1-9]|1[0-2])"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_EITHER_ORDER = re.compile(rf"(\d\d?)([-/.]) ?(\d\d?)\2 ?{_YEAR}(?!\d)")
_PLAIN = [
    re.compile(form)
    for form in (
        r"(?P<year>\d{4})[-/. ](?P<month>\d\d?|[a-z]{3,9})[-/. ](?P<day>\d\d?)",
        r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)(?:\.0|t?\d{6}(?:\.\d+)?)?",
        rf"(?P<day>\d\d?)(?:st|nd|rd|th)?[-/. ]*(?P<month>[a-z]{{3,9}})[-/., ]*{_YEAR}",
        rf"(?P<month>[a-z]{{3,9}})[-/. ]*(?P<day>\d\d?)(?:st|nd|rd|th)?[-/, ]+{_YEAR}",
    )
]


def dates(
    values: pd.Series,
    order: DateOrder | None = None,
    *,
    setting: str = "the date order",
    usual: DateOrder | None = None,
    lenient: bool = False,
) -> pd.Series:
    """Read a column of dates. Times with an offset are moved to UTC.

    Whether 01/02/2024 has the day first is settled by the column's other dates, then by `order`,
    then by the `usual` order of its format; failing those, the error names `setting`.
    An unreadable date is an error too or, if `lenient`, null while most others are readable.
    """
    codes, texts = spellings(values)
    written = texts[~is_any_of(texts, NO_QUANTITY)]
    iso = written.str.fullmatch(_ISO)
    others = written[~iso].str.lower()
    order = _settle_order(others, order, usual, f"The column '{values.name}'", setting)
    respelled = written.mask(~iso, others.map(lambda text: _as_iso(text, order)))
    read = pd.to_datetime(respelled, format="ISO8601", errors="coerce", utc=True)
    read = read.dt.tz_localize(None).astype("datetime64[us]")
    if (unread := read.isna()).sum() > (len(read) // 2 + 1 if lenient else 0):
        shape = re.sub(r"\d", "9", written[unread].iloc[0][:30])  # a real date may identify someone
        raise InputError(
            f"The column '{values.name}' should hold dates, but has {unread.sum()} that cannot be "
            f"read, in forms such as '{shape}'. Write them as year-month-day, like 2024-01-31."
        )
    return spread(read.where(read.between(EARLIEST, LATEST)).reindex(texts.index), codes, values)


def days(values: pd.Series, order: DateOrder | None = None, **options: Any) -> pd.Series:
    """Read a column like `dates`, but as the calendar days written, whatever the time or zone."""
    codes, texts = spellings(values)
    bare = texts.str.replace(r"(?i)(\d)(?:[t:]|,? +)\d\d?:\d\d.*", r"\1", regex=True)
    read = dates(pd.Series(bare, name=values.name), order, **options)
    return spread(read.dt.normalize(), codes, values)


def proven_orders(values: pd.Series) -> set[DateOrder]:
    """Return the orders that the dates with a day above 12 prove."""
    starts = pd.Series(values.dropna().str.slice(0, 8).unique())
    forms: dict[DateOrder, str] = {"dmy": f"{_DAY}[-/.] ?{_MONTH}", "mdy": f"{_MONTH}[-/.] ?{_DAY}"}
    return {order for order, form in forms.items() if starts.str.match(f"{form}[-/.]").any()}


def _settle_order(
    texts: pd.Series, order: DateOrder | None, usual: DateOrder | None, column: str, setting: str
) -> DateOrder:
    if len(proven := proven_orders(texts)) == 1:
        return proven.pop()
    found = [match for text in texts if (match := _EITHER_ORDER.match(text))]
    pairs = {(int(match[1]), int(match[3])) for match in found}
    if order := order or (usual if all(match[2] == "/" for match in found) else None):
        return order
    if proven or any(first != second and max(first, second) <= 12 for first, second in pairs):
        problem = (
            "has both day-first and month-first dates"
            if proven
            else "has dates like 01/02/2024, which may have the day or the month first"
        )
        raise InputError(
            f"{column} {problem}. Set {setting} to dmy or mdy, or write them as year-month-day."
        )
    return "mdy"


@lru_cache(1 << 16)
def _as_iso(text: str, order: DateOrder) -> str | None:
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):  # a spreadsheet's count of days
        seconds = round(float(text.replace(",", ".")) * 86_400)
        return (SERIAL_ZERO + datetime.timedelta(seconds=seconds)).isoformat()
    clock = ""
    if time := _TIME.search(text):
        hour = int(time[1]) % 12 + 12 * (time[3] == "pm") if time[3] else int(time[1])
        text, clock = text[: time.start()], f"T{hour:02}{time[2]}{(time[4] or '').upper()}"
    text = re.sub(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ", "", text)
    if match := _EITHER_ORDER.fullmatch(text):
        day, month = match.group(1, 3) if order == "dmy" else match.group(3, 1)
    elif match := next(filter(None, (form.fullmatch(text) for form in _PLAIN)), None):
        day, month = match.group("day", "month")
    else:
        return None
    if month[:3] in MONTHS:
        month = str(MONTHS.index(month[:3]) + 1)
    year = int(match["year"])
    if len(match["year"]) == 2:  # records are of the past
        year += 2000 if year <= datetime.date.today().year % 100 else 1900
    return f"{year:04}-{month:0>2}-{day:0>2}{clock}"
