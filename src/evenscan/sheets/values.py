"""What cells mean: numbers, categories and identifiers. Each distinct spelling is read once."""

import re
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from evenscan.errors import InputError

MISSING = frozenset({
    "", ".", "na", "n/a", "n.a.", "nan", "nat", "null", "<na>", "\\n", "#n/a", "#div/0!",
    "#value!", "#ref!", "#name?", "#num!", "#null!",
})  # fmt: skip
# These can name a class, as in "amyloid: -", but no quantity or date.
NO_QUANTITY = MISSING | {"-", "--", "–", "—", "?", "none", "unknown", "missing"}

_EXPONENT = r"(?:[eE][-+]?\d+)?"
POINT_NUMBER = rf"[-+]?(?:\d+\.?\d*|\.\d+|\d{{1,3}}(?:,\d{{3}})+(?:\.\d*)?){_EXPONENT}"
COMMA_NUMBER = rf"[-+]?(?:\d+(?:,\d+)?|,\d+|\d{{1,3}}(?:\.\d{{3}})+(?:,\d+)?){_EXPONENT}"
# A whole number with thousands marks. One point is not enough: 101.002 may be a site and a patient.
GROUPED = r"[1-9]\d{0,2}((,\d{3})+|(\.\d{3}){2,}|( \d{3}){2,})"
_ONE_GROUP = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"  # a thousand and something, or three decimals


def spellings(values: pd.Series) -> tuple[np.ndarray[Any, Any], pd.Series]:
    """Return each cell's index into the distinct texts (-1 for a null), and those texts."""
    codes, distinct = pd.factorize(values)
    texts = pd.Series(distinct).astype("str")
    if not texts.str.isascii().all():
        texts = texts.str.normalize("NFKC")
    return codes, texts.str.strip()


def spread(read: pd.Series, codes: np.ndarray[Any, Any], like: pd.Series) -> pd.Series:
    """Undo `spellings`: give each cell of `like` what its spelling was read as."""
    return pd.Series(read.array.take(codes, allow_fill=True), index=like.index, name=like.name)


def is_any_of(texts: pd.Series, words: frozenset[str]) -> np.ndarray[Any, Any]:
    """Tell which texts are one of `words` in any case, without the fixed cost of `isin`."""
    found = pc.is_in(pc.utf8_lower(pa.array(texts, pa.large_string())), pa.array(words))
    return np.asarray(found)


def numbers(values: pd.Series) -> pd.Series:
    """Read a column as floats, with decimal commas, thousands marks or one unit throughout."""
    if pd.api.types.is_numeric_dtype(values):
        return values.astype("float64")
    if values.dtype == "str" and not _may_group_with_points(values.dropna().head(1000)):
        with suppress(pa.ArrowInvalid):  # the usual case, at Arrow's speed
            plain = pa.array(values).cast(pa.float64()).to_numpy(zero_copy_only=False)
            if not np.isinf(plain).any():
                return pd.Series(plain, index=values.index, name=values.name)
    codes, texts = spellings(values)
    written = texts[~is_any_of(texts, NO_QUANTITY)]
    bare = _without_decoration(written)
    point, comma = bare.str.fullmatch(POINT_NUMBER), bare.str.fullmatch(COMMA_NUMBER)
    if not (readable := point | comma).all():
        raise InputError(
            f"The column '{values.name}' should hold numbers, but has text such as "
            f"'{written[~readable].iloc[0][:30]}'. Correct or empty those cells."
        )
    by_point, by_comma = (point & ~comma).any(), (comma & ~point).any()
    unsure = bare[point & comma & bare.str.contains(r"[.,]")]
    unsettled = by_point == by_comma and len(unsure)
    if unsettled and (by_comma or unsure.str.contains(",").any() or _may_group_with_points(bare)):
        raise InputError(
            f"In the column '{values.name}', '{unsure.iloc[0]}' may have a thousands mark or "
            "three decimals. Save it with no thousands marks and one decimal point per number."
        )
    commas = comma & (~point | bool(by_comma))
    bare = bare.str.replace(",", "").mask(commas, _swap_marks(bare))
    return spread(bare.astype("float64").reindex(texts.index), codes, values)


def _may_group_with_points(texts: pd.Series) -> bool:
    """Spot 2.300 beside 500: a writer of three fixed decimals would have put 500.000."""
    if not texts.str.fullmatch(r"-?\d{3}").any():
        return False
    pointed = texts[texts.str.contains(".", regex=False)]
    return bool(pointed.str.endswith("0").any() and pointed.str.fullmatch(_ONE_GROUP).all())


def _without_decoration(texts: pd.Series) -> pd.Series:
    texts = texts.str.replace("^[−–]", "-", regex=True)
    texts = texts.str.replace(r"^\(([\d.,]+)\)$", r"-\1", regex=True)
    texts = texts.str.replace(r"^([\d.,]+)-$", r"-\1", regex=True)
    for _ in range(2):  # neighbouring groups overlap
        texts = texts.str.replace(r"(\d)[ '’](\d{3})\b", r"\1\2", regex=True)
    unit = (
        re.search(r"^[$€£¥] ?|(?<=\d) ?(%|[^\W\d_][^\d.,]*)$", texts.iloc[0])
        if len(texts)
        else None
    )
    if unit and texts.str.contains(unit[0], regex=False).all():
        return texts.str.removeprefix(unit[0]).str.removesuffix(unit[0])
    return texts


def _swap_marks(texts: pd.Series) -> pd.Series:
    return texts.str.replace(".", "").str.replace(",", ".")


def with_decimal_points(frame: pd.DataFrame) -> pd.DataFrame:
    """Respell a table that was saved with decimal commas, so that 1,234 is no longer in doubt."""
    head = frame.head(1000)
    marked, proofs = [], 0
    for name in frame:
        cells = head[name].dropna()
        if not cells.str.contains(r"^[-+]?[\d.]*[.,]\d").any():
            continue
        cells = cells[~is_any_of(cells, NO_QUANTITY)]
        point, comma = (cells.str.fullmatch(form).all() for form in (POINT_NUMBER, COMMA_NUMBER))
        if point and not comma:
            return frame
        if comma:
            marked.append(name)
            proofs += bool(not point and cells.str.contains(",").any())
    for name in marked if proofs else ():
        cells = frame[name]
        frame[name] = cells.mask(cells.str.fullmatch(COMMA_NUMBER), _swap_marks(cells))
    return frame


def identifiers(values: pd.Series) -> pd.Series:
    """Read identifiers as text. Zeros and case are kept, but 12.0 is 12 and 1,234 is 1234."""
    codes, texts = spellings(values)
    if texts.str.fullmatch(r"\d([.,]\d+)?E\+\d\d").any():
        raise InputError(
            f"The column '{values.name}' has identifiers in the form 1.23E+11, which a spreadsheet "
            "has rounded, so that several may now look alike. Export it again, as text."
        )
    texts = texts.str.replace(r"^(\d+)\.0$", r"\1", regex=True)
    if (grouped := texts.str.fullmatch(GROUPED)).any():
        texts = texts.mask(grouped, texts.str.replace(r"\D", "", regex=True))
    return spread(texts.mask(is_any_of(texts, MISSING)), codes, values)


def categories(values: pd.Series) -> pd.Series:
    """Read a column as text in which each category has one spelling, its commonest.

    Spellings that differ in case, spacing or a final full stop are one category, and so are
    1 and 1.0, or 0,5 and 0.5. Markers such as n/a become null.
    """
    codes, texts = spellings(values)
    texts = texts.str.replace(r"\s+", " ", regex=True).mask(is_any_of(texts, MISSING))
    decimal = texts.str.fullmatch(r"[-+]?(0|[1-9]\d*)([.,]\d+([eE][-+]\d\d?)?|[eE][-+]\d\d?)")
    if decimal.any():
        short = texts[decimal].map(lambda text: f"{Decimal(text.replace(',', '.')).normalize():f}")
        # Versions and visit numbers can tell 1.1 from 1.10.
        apart = short.duplicated(keep=False) & texts[decimal].str.fullmatch(r"[1-9]\d*\.[1-9]\d*")
        texts = texts.mask(decimal & ~apart.reindex(texts.index, fill_value=False), short)
    keys = texts.str.lower().str.removesuffix(".")
    if keys.dropna().duplicated().any():
        counts = pd.Series(np.bincount(codes[codes >= 0], minlength=len(texts)))
        ranked = pd.DataFrame({"text": texts, "rarity": -counts.groupby(texts).transform("sum")})
        texts = ranked.sort_values(["rarity", "text"])["text"].groupby(keys).transform("first")
    return spread(texts.sort_index().astype("str"), codes, values)


def typed(values: pd.Series) -> pd.Series:
    """Return a column as numbers if it holds nothing else and no digit would be lost."""
    if values.dtype != "str":
        return values
    written = values.notna().to_numpy() & ~is_any_of(values, NO_QUANTITY)
    code = values.str.contains(r"^0\d|^\d{16}|[A-DF-Za-df-z]|\d[eE]\d*$").to_numpy()
    if not written.any() or code[written].any():
        return values
    try:
        return numbers(values)
    except InputError:
        return values
