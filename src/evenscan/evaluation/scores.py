"""Anybody's score columns, as logits."""

import re
from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
import pandas as pd

from evenscan.errors import InputError
from evenscan.evaluation.arrays import Floats
from evenscan.evaluation.covariates import measurements

Scale = Literal["auto", "probabilities", "logits"]
ROUNDING = 1e-6  # how far arithmetic may have taken a probability outside 0 to 1
SURE = 6.0  # log-odds; see `_log`
OUTPUT_WORD = re.compile(r"(prob(a|ability|abilitie)?|logit|pred(icted|iction)?)s?\d*")


def read_logits(
    table: pd.DataFrame, columns: Mapping[str, str], classes: Sequence[str], scale: Scale
) -> tuple[Floats, Scale]:
    """Return a logit for each of `classes`, and whether the scores were probabilities or logits.

    `columns` gives each class's column. Without one, the reference has the rest of the probability
    or a logit of zero, and any other class is ruled out.
    """
    values = np.column_stack([_finite(table[column]) for column in columns.values()])
    bounded = bool(((values >= -ROUNDING) & (values <= 1 + ROUNDING)).all())
    if scale == "auto":
        scale = "probabilities" if bounded else "logits"
    if scale not in ("probabilities", "logits"):
        raise InputError(f"The scale '{scale}' is unknown. Use auto, probabilities or logits.")
    if scale == "probabilities" and not bounded:
        raise InputError(
            f"The scores run from {values.min():g} to {values.max():g}, so they are not "
            "probabilities. Divide percentages by 100, or have them read as logits."
        )
    logits = np.full((len(table), len(classes)), -np.inf)
    rest = 1 - values.sum(axis=1)
    if scale == "probabilities" and classes[0] not in columns and rest.min(initial=0) < -0.02:
        raise InputError(
            f"The probabilities add up to more than 1, which leaves none for {classes[0]}. "
            "Give its column too."
        )
    logits[:, 0] = _log(rest) if scale == "probabilities" else 0
    for name, column in zip(columns, values.T, strict=True):
        logits[:, classes.index(name)] = _log(column) if scale == "probabilities" else column
    return logits, scale


def is_model_output(name: object, classes: Sequence[str]) -> bool:
    """Spot a column such as prob_AD or p_cn, which would pass for a confounder of any score."""
    words = re.findall(r"[^\W_]+", str(name).lower())
    for_a_class = {word.lower() for word in classes} & set(words) and {"p", "score"} & set(words)
    return bool(for_a_class) or any(map(OUTPUT_WORD.fullmatch, words))


def _finite(column: pd.Series) -> Floats:
    values = measurements(column)
    if unusable := np.isnan(values).sum():
        raise InputError(
            f"The score '{column.name}' is empty or not finite in {unusable:,} of {len(values):,} "
            "rows, and leaving them out could bias the result. Score every row."
        )
    return values


def _log(probabilities: Floats) -> Floats:
    """Take logarithms, with zero just below the smallest so that it keeps its rank in a mean."""
    possible = probabilities > 0
    logs = np.log(np.where(possible, probabilities, 1))
    return np.where(possible, logs, logs.min(initial=-SURE) - 1)
