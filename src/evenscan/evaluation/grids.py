"""Grids over up to three covariates, whose cell means follow the patterns that trees miss.

A tree asks few questions, and each must help by itself. So it misses an effect of each protocol on
each scanner, of each exact repetition time, or of three covariates that say nothing in pairs.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
import pandas as pd

from evenscan.evaluation.arrays import Floats, Ints
from evenscan.evaluation.covariates import Covariate, Covariates, is_categorical
from evenscan.evaluation.residuals import Residuals
from evenscan.evaluation.units import PARTS, file_count

MOST_SEARCHED_FILES = 5000
SEARCHES, SHORTLIST, MOST_STEPS, RATE = 3, 4, 40, 0.4
PRIOR_PATIENTS = 2  # a cell's mean is shrunk as if it had this many more patients with no effect
EVIDENCE, LEAST_GAIN = 8, 0.3  # to be shortlisted and to take a step, in one patient's variance


@dataclass(frozen=True)
class Fineness:
    """How finely a grid divides its axes, which depends on how many it has."""

    searched: tuple[int, ...]  # bins of a measurement
    fitted: tuple[int, ...]
    levels: int  # of a category; the rarer ones share a cell
    candidates: int  # only so many axes are searched, since their combinations multiply


FINENESS = {
    1: Fineness((8, 48), (8, 24, 64, 200), levels=200, candidates=1000),
    2: Fineness((4, 8), (3, 5, 8, 14, 24), levels=40, candidates=60),
    3: Fineness((2,), (2, 3, 5, 8), levels=14, candidates=24),
}

Cells = tuple[Ints, int]  # each file's cell, and how many cells there are


@dataclass(frozen=True, eq=False)
class Axis:
    name: str
    values: Covariate  # the codes of levels, or ranks from 0 to 1

    def divided(self, rows: Ints | slice, bins: int, levels: int, shift: float = 0) -> Cells:
        if is_categorical(self.values):
            return np.minimum(self.values[rows], levels), min(self.values.max(), levels) + 1
        return np.nan_to_num(self.values[rows] * bins + shift + 1).astype(int), bins + 2


Grid = tuple[Axis, ...]


@dataclass(frozen=True)
class Cut:
    """One way to divide a grid. Shifting the edges from step to step smooths the sum of steps."""

    grid: Grid
    bins: int
    shifts: Floats

    def cells(self, rows: Ints | slice) -> Cells:
        levels = FINENESS[len(self.grid)].levels
        shifted = zip(self.grid, self.shifts, strict=True)
        return _crossed(axis.divided(rows, self.bins, levels, shift) for axis, shift in shifted)


def axes_of(covariates: Covariates, identity: Ints) -> list[Axis]:
    """Return an axis for each covariate, and then two more for each measurement that recurs.

    Its exact value may stand for a protocol, and how common that is for a habit of rounding.
    """
    plain, derived, share = [], [], 1 / file_count(identity)
    for name, values in covariates.items():
        codes = pd.factorize(values, use_na_sentinel=False)[0]
        patients = np.bincount(codes, share).round(6)
        if len(patients) > 1:
            plain.append(Axis(name, values if is_categorical(values) else _ranks(values)))
        if not is_categorical(values) and len(patients) > 8 and patients.max() >= 4:
            commonest_first = np.argsort(np.argsort(-patients, kind="stable"))
            derived += [Axis(name, commonest_first[codes]), Axis(name, _ranks(patients[codes]))]
    return plain + derived


def boost(
    axes: Sequence[Axis], part: Ints, rest: Residuals, rng: np.random.Generator
) -> tuple[Floats, Grid]:
    """Take cell means out of `rest`. Return their sum for every file, and the most telling grid.

    A file's means come from the other parts. With its own patient among them they would follow a
    pattern more closely, but would carry that patient's class into the weights.
    """
    total, gains = np.zeros(len(part)), Counter[Grid]()
    for _ in range(SEARCHES):
        variance = rest.error()
        found = sorted(_search(axes, rest), key=lambda pair: -pair[0])
        grids = list(dict.fromkeys(grid for gain, grid in found if gain > EVIDENCE * variance))
        if not grids:
            break
        for _ in range(MOST_STEPS):
            steps = (_step(cut, rest) for cut in _cuts(grids[:SHORTLIST], rng))
            gain, cut, means = max(steps, key=lambda step: step[0])
            if gain < LEAST_GAIN * variance:
                break
            cells = cut.cells(slice(None))[0]
            rest.subtract(means[:, cells[rest.rows]])
            total += means[part, cells]
            gains[cut.grid] += round(gain / variance)
    return total, max(gains, key=gains.__getitem__, default=())


def _search(axes: Sequence[Axis], rest: Residuals) -> Iterator[tuple[float, Grid]]:
    """Yield every grid with what one step would gain, judged quickly from the held-out errors."""
    few = slice(MOST_SEARCHED_FILES)
    rows, weights = rest.rows[few], 1 / file_count(rest.identity[few])
    errors, parts = rest.held_out()[few] * weights, (rest.part[few], PARTS)
    for size, fineness in FINENESS.items():
        for bins in fineness.searched:
            divided = {
                axis: axis.divided(rows, bins, fineness.levels)
                for axis in axes[: fineness.candidates]
            }
            for grid in combinations(divided, size):
                cells, count = _crossed([parts, *(divided[axis] for axis in grid)])
                sums = np.bincount(cells, errors, count).reshape(PARTS, -1)
                sizes = np.bincount(cells, weights, count).reshape(PARTS, -1)
                others = (sums.sum(axis=0) - sums) / (sizes.sum(axis=0) - sizes + PRIOR_PATIENTS)
                yield RATE * float(np.vdot(others, 2 * sums - RATE * sizes * others)), grid


def _cuts(grids: Iterable[Grid], rng: np.random.Generator) -> Iterator[Cut]:
    for grid in grids:
        if all(is_categorical(axis.values) for axis in grid):
            yield Cut(grid, 0, np.zeros(len(grid)))
        else:
            for bins, shifted in product(FINENESS[len(grid)].fitted, (False, True)):
                yield Cut(grid, bins, shifted * rng.random(len(grid)))


def _step(cut: Cut, rest: Residuals) -> tuple[float, Cut, Floats]:
    cells, count = cut.cells(rest.rows)
    means = RATE * rest.cell_means(cells, count, PRIOR_PATIENTS)
    return rest.gain(means[rest.part, cells]), cut, means


def _crossed(divisions: Iterable[Cells]) -> Cells:
    (cells, count), *others = divisions
    for codes, levels in others:
        cells, count = cells * levels + codes, count * levels
    return cells, count


def _ranks(values: Covariate) -> Floats:
    return (pd.Series(values).rank().to_numpy() - 0.5) / len(values)
