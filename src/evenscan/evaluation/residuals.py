"""What a cross-fitted model of the score still fails to explain."""

import numpy as np

from evenscan.evaluation.arrays import Floats, Ints
from evenscan.evaluation.units import PARTS, file_count


class Residuals:
    """The errors of a model without each part of the patients.

    `values` has a row for each model and a column for each of the files in `rows`. Every patient
    weighs the same. Each column of `groups` has a mean of its own, which no model is credited with.
    """

    def __init__(self, errors: Floats, rows: Ints, part: Ints, identity: Ints, groups: Floats):
        self.rows, self.part, self.identity, self.groups = rows, part, identity, groups
        self.weights = 1 / file_count(identity)
        self.training = (part != np.arange(PARTS)[:, None]) * self.weights
        self._group_sizes = (self.training @ groups).clip(1e-9)
        self.values = self._centred(errors)

    def subtract(self, fitted: Floats) -> None:
        self.values = self._centred(self.values - fitted)

    def held_out(self) -> Floats:
        """Return each file's error under the model that never saw its patient."""
        return self.values[self.part, np.arange(len(self.part))]

    def error(self) -> float:
        return float(np.average(self.held_out() ** 2, weights=self.weights))

    def gain(self, predicted: Floats) -> float:
        """Return by how much `predicted` would lower the sum of squared held-out errors."""
        return float(self.weights * predicted @ (2 * self.held_out() - predicted))

    def cell_means(self, cells: Ints, count: int, prior: float) -> Floats:
        """Return each model's mean training error in each cell, shrunk by `prior` patients."""
        index = (cells + count * np.arange(PARTS)[:, None]).ravel()
        sums, sizes = (
            np.bincount(index, amounts.ravel(), count * PARTS).reshape(-1, count)
            for amounts in (self.values * self.training, self.training)
        )
        return sums / (sizes + prior)

    def _centred(self, errors: Floats) -> Floats:
        means = (errors * self.training) @ self.groups / self._group_sizes
        return np.asarray(errors - means @ self.groups.T)
