"""Boosted regression trees, grown for all parts of a cross-fitting at once.

Each step is a product with one matrix of yes-or-no answers. For a few hundred patients that takes
a fraction of the time of importing scikit-learn, which each workflow job would pay.
"""

from collections.abc import Iterable

import numpy as np

from evenscan.evaluation.arrays import Flags, Floats, Ints
from evenscan.evaluation.covariates import Covariate, dummies, is_categorical
from evenscan.evaluation.residuals import Residuals
from evenscan.evaluation.units import PARTS

TREES, DEPTH, RATE = 50, 3, 0.2
PATIENCE = 8  # trees that may follow the best one before growing stops
SMALLEST_LEAF = 5
CUTS = np.arange(1, 24) / 24  # the quantiles at which a measurement can be split

Tree = tuple[list[Ints], Floats]  # questions by depth, and leaves; nodes are numbered across parts


def answers_of(covariates: Iterable[Covariate]) -> Flags:
    """Return a column for each question that a tree may ask, after one that is always true."""
    columns = []
    for values in covariates:
        if is_categorical(values):
            columns.append(dummies(values) > 0)
        elif not (missing := np.isnan(values)).all():
            cuts = np.unique(np.quantile(values[~missing], CUTS, method="lower"))
            columns += [values[:, None] <= cuts, missing[:, None]]
    answers = np.hstack(columns)
    useful = answers.any(axis=0) & ~answers.all(axis=0)
    return np.hstack([np.ones((len(answers), 1), bool), answers.compress(useful, axis=1)])


def predict(trees: Iterable[Tree], answers: Flags, part: Ints) -> Floats:
    """Return for each row the prediction of the trees that were grown without its part."""
    total = np.zeros(len(part))
    row_start, flat = np.arange(len(part)) * answers.shape[1], answers.ravel()
    for questions, leaves in trees:
        node = part
        for question in questions:
            node = 2 * node + flat[row_start + question[node]]
        total += leaves[node]
    return total


def boost(answers: Flags, rest: Residuals) -> list[Tree]:
    """Take trees out of `rest`, and return as many of them as help on held-out patients."""
    training = (rest.training > 0).astype(np.float32)  # parts × files
    matrix, by_question = answers.astype(np.float32), np.ascontiguousarray(answers.T)
    trees: list[Tree] = []
    errors, files = [rest.error()], len(answers)
    while len(trees) < min(TREES, int(np.argmin(errors)) + PATIENCE):
        residual = training * rest.values.astype(np.float32)
        node, questions = np.repeat(np.arange(PARTS)[:, None], files, axis=1), []
        inside = training  # a row of ones and zeros for each node of each part
        for _ in range(DEPTH):
            weighted = inside.reshape(PARTS, -1, files) * residual[:, None]
            sums, sizes = weighted.reshape(inside.shape) @ matrix, inside @ matrix
            questions.append(_best_questions(sums, sizes))
            yes = inside * by_question[questions[-1]]
            inside = np.stack([inside - yes, yes], axis=1).reshape(-1, files)
            node = 2 * node + by_question[questions[-1][node], np.arange(files)]
        sums = np.bincount(node.ravel(), residual.ravel(), len(inside))
        leaves = RATE * sums / (inside.sum(axis=1) + 1)
        trees.append((questions, leaves))
        rest.subtract(leaves[node])
        errors.append(rest.error())
    return trees[: np.argmin(errors)]


def _best_questions(sums: Floats, sizes: Floats) -> Ints:
    """Choose each node's split from the residuals' sum and count among those that answer yes."""
    other_sums, other_sizes = sums[:, :1] - sums, sizes[:, :1] - sizes
    gain = sums**2 / (sizes + 1) + other_sums**2 / (other_sizes + 1)
    gain[np.minimum(sizes, other_sizes) < SMALLEST_LEAF] = 0
    return np.asarray(gain.argmax(axis=1))
