"""The part of a score that covariates explain, whatever shortcut the model took through them."""

from dataclasses import dataclass

import numpy as np

from evenscan.evaluation import grids, trees
from evenscan.evaluation.arrays import Floats, Ints, product, ridge_by_part
from evenscan.evaluation.covariates import dummies, filled, is_categorical, without_outliers
from evenscan.evaluation.residuals import Residuals
from evenscan.evaluation.terms import FILE_COUNT, SESSION_COUNT
from evenscan.evaluation.units import PARTS, Files, file_count

MOST_TRAINING_FILES = 20_000
MOST_PRODUCTS = 6
PRIOR_PATIENTS = 3  # the ridge penalty weighs as much as this many patients
ALL_FILES = "file count under any label"


@dataclass(frozen=True)
class Explained:
    score: Floats  # of each file
    pattern: list[str]  # the covariates whose grid explains most, if any grid does


def explained_score(files: Files, score: Floats, part: Ints, seed: int) -> Explained:
    """Predict each file's score from its covariates, cross-fitted over each `part`.

    A ridge regression takes the covariates and their telling products, grids take patterns in what
    it leaves, and boosted trees take the rest. All give each class in each fold its own mean, so
    that neither the disease nor a fold's offset is credited to the covariates.
    """
    keys = {SESSION_COUNT: files.session, FILE_COUNT: files.patient, ALL_FILES: files.identity}
    covariates = {**files.covariates, **{n: np.log(file_count(key)) for n, key in keys.items()}}
    answers = trees.answers_of(covariates.values())
    if answers.shape[1] == 1:
        return Explained(np.zeros(len(files)), [])
    rng = np.random.default_rng(seed)
    some = rng.permutation(len(files))[:MOST_TRAINING_FILES]
    target = filled(score.clip(*np.quantile(score, [0.001, 0.999])))[some]
    groups = dummies((2 * files.fold + files.case)[some])
    penalty = PRIOR_PATIENTS * len(some) / len(np.unique(files.identity[some]))

    columns = np.hstack(
        [
            dummies(v) if is_categorical(v) else without_outliers(v)[:, None]
            for v in covariates.values()
        ],
        dtype=np.float32,
    )
    columns -= columns[some].mean(axis=0)
    columns /= columns[some].std(axis=0).clip(0.1)  # a rare level stays small, and so is shrunk
    pairs = _telling_pairs(columns[some], groups, target, penalty)
    columns = np.column_stack([columns, *(columns[:, a] * columns[:, b] for a, b in pairs)])
    design = np.hstack([groups, columns[some]])
    penalties = _penalties(design, groups, penalty)
    slopes = ridge_by_part(design, target, part[some] == np.arange(PARTS)[:, None], penalties)
    linear = product(columns, slopes.T[groups.shape[1] :])[np.arange(len(files)), part]

    errors = target - product(design, slopes.T).T
    rest = Residuals(errors, some, part[some], files.identity[some], groups)
    cells, grid = grids.boost(grids.axes_of(covariates, files.identity), part, rest, rng)
    forest = trees.predict(trees.boost(answers[some], rest), answers, part)
    return Explained(linear + cells + forest, list(dict.fromkeys(axis.name for axis in grid)))


def _telling_pairs(
    columns: Floats, groups: Floats, target: Floats, penalty: float
) -> list[tuple[int, int]]:
    """Choose, one at a time, the products of two columns that predict `target` beyond chance.

    Trees are slow to find a product whose factors say nothing alone, and on a few hundred
    patients with many covariates they never do.
    """
    design, pairs = np.hstack([groups, columns], dtype=float), []
    for _ in range(MOST_PRODUCTS):
        moments = design.T @ design + np.diag(_penalties(design, groups, penalty))
        residual = target - design @ np.linalg.solve(moments, target @ design)
        scaled = columns * residual[:, None].astype(np.float32)
        evidence = (scaled.T @ columns) ** 2 / ((scaled**2).T @ columns**2 + 1e-6)  # z², robust
        first, second = divmod(int(evidence.argmax()), len(evidence))
        if evidence.max() < 2 * np.log(evidence.size) or (first, second) in pairs:
            break
        pairs.append((first, second))
        design = np.column_stack([design, columns[:, first] * columns[:, second]])
    return pairs


def _penalties(design: Floats, groups: Floats, penalty: float) -> Floats:
    return np.where(np.arange(design.shape[1]) < groups.shape[1], 1e-6, penalty)
