"""Evaluating a table of predictions from any model."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from evenscan import sheets
from evenscan.columns import listed, require_columns
from evenscan.errors import InputError
from evenscan.evaluation.arrays import Floats
from evenscan.evaluation.assessment import Plan, assess
from evenscan.evaluation.bootstrap import REPLICATES
from evenscan.evaluation.classes import read_classes
from evenscan.evaluation.predictions import Predictions
from evenscan.evaluation.result import Evaluation
from evenscan.evaluation.roles import find_split, read_roles, require_held_out
from evenscan.evaluation.scores import Scale, is_model_output, read_logits
from evenscan.evaluation.subgroups import usual_subgroups
from evenscan.evaluation.units import LEVELS

FILE_COLUMN = re.compile(r"(sample|series|file|image)(id|uid|name|path)?|path")
MODEL_COLUMN = re.compile(r"(model|member|epoch|checkpoint|seed|experiment)(id|name)?")
MOST_FOLDS = 200
FEWEST_REPLICATES = 100


def evaluate(
    table: pd.DataFrame,
    *,
    label: str,
    reference: object,
    score: str | Mapping[str, str],
    patient: str,
    session: str | None = None,
    sample: str | None = None,
    fold: str | None = None,
    split: str | None = None,
    categorical: Sequence[str] = (),
    continuous: Sequence[str] = (),
    subgroups: Sequence[str] | None = None,
    scale: Scale = "auto",
    replicates: int = REPLICATES,
    seed: int = 0,
) -> Evaluation:
    """Measure how well a score tells the classes apart among patients with the same covariates.

    Parameters
    ----------
    table
        One row per scored file. Its other columns are screened as unlisted confounders.
    label, reference
        The column of true classes, and the class that the others are compared with.
    score
        The column that rises with the odds of any other class, or each class's own column, which
        gives every pair too.
    patient, session, sample
        Columns of identifiers. Without `session` there are no figures by session.
    fold
        The column that tells which model of a cross-validation scored the row.
    split
        A column of train, validation or test. Thresholds come from the validation rows, and
        figures from the test rows. By default it is the column that holds those words. If there
        is none, every row is a test row.
    categorical, continuous
        The covariates to adjust for. This cannot remove a confounder that is not among them.
    subgroups
        Columns whose values get figures of their own; by default those with usual names.
    scale
        Whether the scores are probabilities or logits; by default probabilities if they can be.

    Returns
    -------
    Evaluation
        Prints as a summary; `.metrics` is the table that `evenscan evaluate` writes.
    """
    categorical, continuous = listed(categorical), listed(continuous)
    scores = list(score.values()) if isinstance(score, Mapping) else [score]
    keys = {"patient": patient, "session": session, "sample": sample, "fold": fold}
    named = [label, *scores, *keys.values(), split]
    require_columns(table, [*named, *categorical, *continuous, *listed(subgroups)])
    plain = table.loc[:, [_is_plain(cells) for _, cells in table.items()]]
    notes = []
    if split is None and (split := find_split(plain.drop(columns=named, errors="ignore"))):
        notes.append(f"The column '{split}' was taken as the split, so only its test rows count.")
    others = [name for name in plain.columns.unique() if name not in (*named, split)]
    subgroups = usual_subgroups(others) if subgroups is None else listed(subgroups)
    require_columns(table, subgroups)
    if taken := {label, patient} & {*categorical, *continuous}:
        raise InputError(
            f"'{min(taken)}' is the label or the patient, so adjusting for it would leave nobody "
            "to compare. Take it off the covariates."
        )
    if replicates < FEWEST_REPLICATES:
        raise InputError(f"An interval needs at least {FEWEST_REPLICATES} replicates.")

    table = table.reset_index(drop=True)
    role = pd.Series("test", table.index) if split is None else read_roles(table[split])
    if sideless := role.isna().sum():
        notes.append(f"{sideless:,} of {len(table):,} rows are on no side and are left out.")
        table, role = table[role.notna()].reset_index(drop=True), role.dropna(ignore_index=True)
    rows = identify(table, **keys).assign(tested=role == "test", member=1, draws=1)
    require_held_out(rows)

    labels, classes, columns = read_classes(table[label], reference, score)
    # Unscored validation rows leave the threshold at even odds, as its figure then says.
    validates = bool(table.loc[role == "validation", scores].notna().any(axis=None))
    scored = rows["tested"] | ((role == "validation") & validates)
    if unlabelled := (scored & labels.isna()).sum():
        words = sheets.categories(table[label][scored & labels.isna()]).dropna().unique()
        but = f" but {' or '.join(map(repr, words))}," if len(words) else ""
        notes.append(f"{unlabelled:,} of {len(table):,} rows have no label{but} and are left out.")
    used = scored & labels.notna()
    rows = rows[used].assign(label=pd.Index(classes).get_indexer(pd.Index(labels[used])))
    if not rows["tested"].any():
        raise InputError("The table has no labelled test rows, so there is nothing to evaluate.")
    notes += _refuse_repeats(rows, table.loc[used, plain.columns.unique()], sample)
    logits, scale = read_logits(table[used], columns, classes, scale)
    notes.insert(0, f"Scores were read as {scale}.")
    if len(columns) == 1:
        notes += _remarks_on_one_score(rows, logits[:, 1], classes, scale)
    unlisted = [name for name in others if name not in (*categorical, *continuous)]
    if outputs := [str(name) for name in unlisted if is_model_output(name, classes)]:
        notes.append(f"Taken for a model's output, and not screened: {', '.join(outputs)}.")
    plan = Plan(
        categorical,
        continuous,
        subgroups,
        screened=[name for name in unlisted if str(name) not in outputs],
        levels=[level for level in LEVELS if level != "session" or session is not None],
        pairs=isinstance(score, Mapping),
        members=False,
        leaky=False,
        replicates=replicates,
        seed=seed,
        scale=f"scores were read as {scale}",
    )
    result = assess(Predictions(rows, logits, classes, "logits"), table, plan, notes)
    if result.figure("raw_auroc")["high"] < 0.5:
        result.notes.append(
            f"Scores are higher for {classes[0]} than for the others. Is the reference right?"
        )
    return result


def _is_plain(column: pd.Series) -> bool:
    """Tell a column of numbers, dates or text from one of embeddings or other objects."""
    cells = column.dropna().head(100) if column.dtype.kind in "OS" and column.dtype != "str" else ()
    return all(pd.api.types.is_scalar(cell) and not isinstance(cell, bytes) for cell in cells)


def identify(
    table: pd.DataFrame,
    *,
    patient: str | None,
    session: str | None = None,
    sample: str | None = None,
    fold: str | None = None,
) -> pd.DataFrame:
    """Return each row's identifiers. A file without a session is a session of its own."""
    rows = pd.DataFrame({"source": np.arange(len(table))}, index=table.index)
    for key, column in {"patient": patient, "sample": sample, "fold": fold}.items():
        if column is None:
            rows[key] = rows["source"] if key == "sample" else 0
            continue
        rows[key] = sheets.identifiers(table[column])
        if lacking := rows[key].isna().sum():
            raise InputError(
                f"The column '{column}' is empty in {lacking:,} of {len(table):,} rows, so their "
                f"{key} is unknown. Fill in or remove those rows."
            )
    if (folds := rows["fold"].nunique()) > MOST_FOLDS:
        raise InputError(
            f"The column '{fold}' has {folds:,} folds, and the limit is {MOST_FOLDS}. To pool the "
            "scores of a leave-one-out study, name no fold column."
        )
    codes = np.full(len(table), -1)
    if session is not None:
        codes = pd.factorize(sheets.identifiers(table[session]), sort=True)[0]
    own = len(table) + pd.factorize(rows["sample"], sort=True)[0]
    return rows.assign(identity=rows["patient"], session=np.where(codes < 0, own, codes))


def _refuse_repeats(rows: pd.DataFrame, table: pd.DataFrame, sample: str | None) -> list[str]:
    """Refuse repeated samples. Return a note on rows that look repeated, but may not be."""
    table = table.loc[:, ~table.columns.duplicated()]
    files = [name for name in table if FILE_COLUMN.fullmatch(sheets.fold(name))]
    repeats = (table.duplicated() if sample is None else rows.duplicated(["fold", "sample"])).sum()
    if repeats and (sample is not None or files):
        raise InputError(
            f"{repeats:,} rows repeat the sample of an earlier row, so it would count twice. "
            "Keep one row per file, with the mean score if several models scored it."
        )
    if repeats:
        return [
            f"{repeats:,} rows equal an earlier row. With no sample column, each counts as a file."
        ]
    for name in table if sample is None else ():
        if MODEL_COLUMN.fullmatch(sheets.fold(name)):
            tested = rows.assign(model=table[name])[rows["tested"]]
            if (tested.groupby("patient")["model"].nunique() > 1).all():
                raise InputError(
                    f"Every test patient has scores under several values of '{name}', and their "
                    "mean would be no model's result. Evaluate one at a time, or name the sample "
                    "column if the rows are different files."
                )
    return []


def _remarks_on_one_score(
    rows: pd.DataFrame, logits: Floats, classes: Sequence[str], scale: Scale
) -> Iterator[str]:
    if len(classes) > 2:
        patients = rows[rows["tested"]].groupby("label")["patient"].nunique()
        counts = [f"{classes[n]} ({patients.get(n, 0):,})" for n in range(1, len(classes))]
        yield f"These all count as cases, with their test patients: {', '.join(counts)}."
    if scale == "logits" and logits.min() >= 0:
        yield (
            "No score is negative, so they may not be logits. The AUROC by file holds on any "
            "scale, but calibration and even odds do not. Divide percentages by 100."
        )
