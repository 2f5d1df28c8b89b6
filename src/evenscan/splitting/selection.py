"""The samples that an experiment is about, and the covariates that apply to them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from evenscan import sheets, tables
from evenscan.config.sharing import FEWEST_PATIENTS
from evenscan.config.studies import Covariates, Range, Selection
from evenscan.errors import InputError, suggest
from evenscan.splitting.columns import as_named, column_named, is_among
from evenscan.splitting.lottery import draw

DETERMINING = 0.95  # the share of the errors in guessing the target that a covariate must remove


@dataclass(frozen=True)
class Cohort:
    rows: pd.DataFrame  # in the order of sample_id, with the target spelled as in `classes`
    target: str
    classes: list[str]
    left_out: dict[str, int]  # usable samples that are not in `rows`, by reason

    @property
    def labels(self) -> pd.Series:
        return self.rows[self.target]


@dataclass(frozen=True)
class Applicable:
    """The columns that a list of covariates comes to, and why any is missing from them."""

    categorical: list[str]
    continuous: list[str]
    unrecorded: list[str]
    determining: list[str]

    @property
    def names(self) -> list[str]:
        return self.categorical + self.continuous

    @property
    def notes(self) -> list[str]:
        reasons = {
            "Recorded for no sample": self.unrecorded,
            "Part of what the target means": self.determining,
        }
        return [
            f"{reason}, so neither matched nor adjusted for: {', '.join(names)}."
            for reason, names in reasons.items()
            if names
        ]


def select(samples: pd.DataFrame, selection: Selection) -> Cohort:
    """Return the usable samples that pass `include` and belong to one of the classes."""
    rows = samples[samples["left_out"].isna()].sort_values("sample_id", ignore_index=True)
    if rows.empty:
        raise InputError(_why_nothing_is_usable(samples))
    target = column_named(rows, selection.target)
    left_out = {}
    for name, wanted in selection.include.items():
        passing = _passes(rows[column_named(rows, name)], wanted)
        rows, left_out[f"{name} outside 'include'"] = rows[passing], int((~passing).sum())
    if rows[target].isna().all():
        raise InputError(f"No usable sample has a value for the target '{target}'.")
    classes = _classes(rows, target, selection.classes)
    rows = rows.assign(**{target: as_named(rows[target], classes).astype("str")})
    left_out[f"{target} in none of the classes"] = int(rows[target].isna().sum())
    rows = rows.dropna(subset=target)
    if count := selection.patients_per_class:
        drawn = draw(rows["identity"], rows[target], count, "cohort", selection.seed)
        rows, left_out["beyond 'patients_per_class'"] = rows[drawn], int((~drawn).sum())
        _require_patients(rows.groupby(target)["identity"].nunique(), classes, count)
    return Cohort(rows, target, classes, {reason: n for reason, n in left_out.items() if n})


def applicable(cohort: Cohort, covariates: Covariates, listed: Covariates) -> Applicable:
    """Resolve `covariates`, leaving out the target and those that are never recorded.

    A covariate that determines the target goes too, but only if the target is itself `listed` as
    a covariate or read from the headers, as the manufacturer is. A scanner that happens to
    determine the diagnosis is the worst kind of confounder, and must stay.
    """
    rows, target = cohort.rows, cohort.target
    every = [column_named(rows, name) for name in listed.categorical + listed.continuous]
    probing = target in every or target in tables.SERIES.columns
    # A patient's many files would make anything that is their own seem to determine the target.
    patients = rows.drop_duplicates(["identity", target]) if probing else rows
    found = Applicable([], [], [], [])
    for names, kept in (
        (covariates.categorical, found.categorical),
        (covariates.continuous, found.continuous),
    ):
        for name in dict.fromkeys(column_named(rows, name) for name in names):
            if name == target:
                continue
            if rows[name].isna().all():
                found.unrecorded.append(name)
            elif probing and _determines(
                patients[name], patients[target], kept is found.continuous
            ):
                found.determining.append(name)
            else:
                kept.append(name)
    return found


def _determines(values: pd.Series, labels: pd.Series, continuous: bool) -> bool:
    """Goodman and Kruskal's lambda, over levels or over bins of at least five rows."""
    if continuous:
        bins = min(100, len(values) // 5)
        values = sheets.numbers(values).rank(method="min", pct=True).mul(bins).apply(np.floor)
    counts = labels.groupby([values, labels], dropna=False).size()
    errors = len(labels) - counts.groupby(level=0, dropna=False).max().sum()
    return bool(errors <= (1 - DETERMINING) * (len(labels) - labels.value_counts().max()))


def _passes(values: pd.Series, wanted: tuple[str, ...] | Range) -> pd.Series:
    if not isinstance(wanted, Range):
        return is_among(values, wanted)
    low = -np.inf if wanted.min is None else wanted.min
    return sheets.numbers(values).between(low, np.inf if wanted.max is None else wanted.max)


def _classes(rows: pd.DataFrame, target: str, wanted: int | tuple[str, ...]) -> list[str]:
    patients = rows["identity"].groupby(sheets.categories(rows[target])).nunique()
    patients = patients.sort_values(ascending=False, kind="stable")
    # These messages reach the report, which names no value that few patients have.
    common = [str(name) for name in patients.index[patients >= FEWEST_PATIENTS]]
    if len(patients) < 2:
        raise InputError(
            f"Every usable sample has the same '{target}'{f' ({common[0]})' if common else ''}, so "
            "there is one class only and nothing to tell apart. Check the labels and 'target'."
        )
    if isinstance(wanted, int):
        if len(common) < 2:
            raise InputError(
                f"Fewer than two values of '{target}' are held by {FEWEST_PATIENTS} patients."
            )
        return common[:wanted]
    present = set(as_named(patients.index.to_series(), wanted))
    for name in wanted:
        if name not in present:
            raise InputError(
                f"No usable sample has '{name}' as its {target}. Change the study's 'classes'. "
                + suggest(name, [value for value in common if value not in present] or common)
            )
    return list(wanted)


def _require_patients(found: pd.Series, classes: list[str], count: int) -> None:
    if short := [name for name in classes if found.get(name, 0) < count]:
        raise InputError(
            f"There are fewer than {count} usable patients in {', '.join(short)}. "
            "Add scans, or lower 'patients_per_class'."
        )


def _why_nothing_is_usable(samples: pd.DataFrame) -> str:
    reasons = "; ".join(f"{n} {why}" for why, n in samples["left_out"].value_counts().items())
    return (
        f"No sample can be used ({reasons or 'no MR series was found'}). "
        "The columns left_out and problem of samples.parquet give each one's reason."
    )
