"""Holding out test and validation patients."""

from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from evenscan import sheets
from evenscan.columns import require_columns
from evenscan.config.root import explaining
from evenscan.config.studies import Split
from evenscan.errors import InputError
from evenscan.splitting.columns import column_named, is_among
from evenscan.splitting.lottery import draw, tickets

FEWEST_VALIDATION_PATIENTS = 2  # per class, so that a small share still gives an AUROC
_DATE = r"((19|20)\d\d[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\w{1,3}[-/.](19|20)\d\d)(\b|T)"


def split(
    table: pd.DataFrame,
    patient: str,
    label: str | None = None,
    *,
    by: str = "patient",
    test: Any = 0.2,
    validation: float = 0.1,
    folds: int = 1,
    fold: int = 1,
    seed: int = 0,
) -> pd.DataFrame:
    """Return `table` with a column `split`: train, validation or test.

    Parameters
    ----------
    patient, label
        Column names. With a label, whole numbers count patients in each class. A share is drawn
        whatever the label, so that patients keep their side as others arrive.
    by
        "patient", or a column such as a site, scanner or date to hold out. Then `split` is null
        where that column is, and for a test patient's other rows. "sample" splits rows, and leaks.
    test
        A share or a whole number; by a column, a share, a list of its values or a first date.
    validation
        A share of the patients who are not tested, or a whole number.
    folds, fold
        With several folds each patient is tested in exactly one, counted from 1.
    """
    with explaining("split"):
        settings = Split(by=by, test=test, validation=validation, folds=folds)
    if settings.test == "leftover":
        raise InputError("test='leftover' depends on a match, so only the workflow offers it.")
    if not 1 <= fold <= folds:
        raise InputError(f"fold is {fold}, but the folds count from 1 to {folds}.")
    require_columns(table, [])
    if "split" in table:
        raise InputError("The table already has a column 'split'. Rename or drop it first.")
    rows = table.reset_index(drop=True)
    patients = sheets.identifiers(rows[column_named(rows, patient)])
    if nameless := patients.isna().sum():
        raise InputError(f"{nameless} rows have no '{patient}'. Fill it in, or remove them.")
    units = rows.index.to_series() if settings.by == "sample" else patients
    labels = pd.Series("", index=rows.index)
    if label is not None:
        labels = sheets.categories(rows[column_named(rows, label)])
    role = roles(rows, units, labels, settings, int(seed), int(fold))
    if absent := [side for side in ("train", "test") if not (role == side).any()]:
        raise InputError(
            f"Of {units.nunique()} to split, none is left to {absent[0]} on. "
            "Change 'test' or 'validation', or add patients."
        )
    return table.assign(split=role.array)


def roles(
    rows: pd.DataFrame,
    units: pd.Series,
    labels: pd.Series,
    settings: Split,
    seed: int,
    fold: int,
    member: int = 1,
) -> pd.Series:
    """Give each row its role, or null, keeping each of the `units` on one side.

    The test rows depend on the seed and the fold alone.
    """
    if settings.by in ("patient", "sample"):
        tested = _held_at_random(units, labels, settings, seed, fold)
        free = ~tested
    else:
        values = rows[column_named(rows, settings.by)]
        held_in = _folds_by_value(values, settings, seed)
        held = held_in == fold
        # Someone scanned at two held-out sites is tested once, and trains in neither fold.
        tested = held & (held_in.groupby(units).transform("min") == fold)
        free = values.notna() & ~held.groupby(units).transform("any")
    validating = validation_rows(units[free], labels[free], settings, seed, fold, member)
    sides = [tested, validating.reindex(units.index, fill_value=False), free]
    names = np.array(["test", "validation", "train", None])
    return pd.Series(names[np.select(sides, [0, 1, 2], 3)], index=units.index, dtype="str")


def validation_rows(units: pd.Series, labels: pd.Series, settings: Split, *seed: int) -> pd.Series:
    """Mark the rows of one member's validation patients."""
    chosen = draw(units, labels, settings.validation, "validation", *seed)
    if 0 < settings.validation < 1:
        chosen |= draw(units, labels, FEWEST_VALIDATION_PATIENTS, "validation", *seed)
    return chosen


def _held_at_random(
    units: pd.Series, labels: pd.Series, settings: Split, seed: int, fold: int
) -> pd.Series:
    if settings.folds > 1:
        return (tickets(units, "test", seed) * settings.folds).astype(int) == fold - 1
    assert isinstance(settings.test, int | float)
    return draw(units, labels, settings.test, "test", seed)


def _folds_by_value(values: pd.Series, settings: Split, seed: int) -> pd.Series:
    """Return the fold that holds out each row's value, or NaN if none does."""
    by, test, folds = settings.by, settings.test, settings.folds
    spelled = values.dropna().head(1000).astype("str")
    if isinstance(test, date) or (len(spelled) and spelled.str.match(_DATE).all()):
        days = sheets.dates(values)
        if folds > 1:
            return (days.rank(pct=True) * folds).apply(np.ceil)
        if not isinstance(test, date | float):
            raise InputError(f"'{by}' holds dates, so split.test must be a first date or a share.")
        held = days >= (pd.Timestamp(test) if isinstance(test, date) else days.quantile(1 - test))
    elif isinstance(test, tuple):
        for number, value in enumerate(test, start=1):
            if not is_among(values, [value]).any():
                raise InputError(
                    f"Entry {number} of the split's 'test' is no value of '{by}'. "
                    "Spell it as that column does."
                )
        held = is_among(values, test)
    else:
        assert isinstance(test, float)
        named = sheets.categories(values).dropna()
        place = tickets(named, "test", seed).rank(method="dense").reindex(values.index)
        if (count := named.nunique()) < max(2, folds):
            raise InputError(f"'{by}' has {count} values, too few to split by with {folds} folds.")
        if folds > 1:
            return (place - 1) % folds + 1
        held = place <= min(max(1, round(test * count)), count - 1)
    return pd.Series(1.0, index=values.index).where(held)
