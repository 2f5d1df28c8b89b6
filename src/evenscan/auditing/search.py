"""Which scans are worth comparing voxel by voxel: each one's nearest fingerprint, if it is near."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float32]
Indices = NDArray[np.intp]

PRIOR_SPREAD = 0.02  # of a coefficient among real heads; it counts as one more scan
LEADING = 30  # principal components, whose distance alone rules out nearly every pair
TILE = (256, 2048)  # the pairs of one step, which fit in a processor's cache
EXACT_UP_TO = 50_000  # points; beyond, comparing all pairs would cost more than the trees
TREES, CELL = 24, 256


def unit_of(fingerprints: Points) -> Points:
    """Return the divisors under which two of these scans are at a mean squared distance of 1.

    The prior keeps a table of two copies from looking as varied as any other.
    """
    count, length = fingerprints.shape
    variance = fingerprints.var(axis=0, dtype=np.float64) + PRIOR_SPREAD**2 / count
    unit: Points = np.sqrt(2 * length * variance).astype(np.float32)
    return unit


def reach_for(count: int) -> float:
    """Return the squared distance within which one of `count` scans may be a copy of another.

    Ordinary re-exports lie within 0.01. The more scans, the closer strangers come, so the allowance
    for rougher copies falls: it is 0.3 among 100 scans, 0.15 among 1,000 and 0.03 among 200,000.
    """
    return float(0.15 * (1000 / count) ** 0.3)


def nearest_pairs(points: Points, groups: Indices, reach: float) -> Indices:
    """Pair each point with the nearest of another group, if its squared distance is in `reach`.

    It returns no more pairs than points, however many look alike.
    """
    points = points - points.mean(axis=0)
    points = points @ np.linalg.eigh(points.T @ points).eigenvectors[:, ::-1]
    rough_left, rough_right = _factors(points[:, :LEADING])
    distance = np.full(len(points), reach, np.float32)
    partner = np.full(len(points), -1)

    def offer(seekers: Indices, offered: Indices, tile: Points) -> None:
        closer = np.flatnonzero(tile.min(axis=1) < distance[seekers])
        best = tile[closer].argmin(axis=1)
        distance[seekers[closer]], partner[seekers[closer]] = tile[closer, best], offered[best]

    for cell in _cells(points):
        down, across = rough_left[cell], rough_right[cell]
        for top in range(0, len(cell), TILE[0]):
            for first in range(top, len(cell), TILE[1]):
                bound = down[top : top + TILE[0]] @ across[first : first + TILE[1]].T
                if first == top:
                    np.fill_diagonal(bound, np.inf)  # each point is near itself
                if (near := bound.min(axis=1) < reach).any():
                    rows = cell[top + np.flatnonzero(near)]
                    columns = cell[first + np.flatnonzero(bound[near].min(axis=0) < reach)]
                    tile = _factors(points[rows])[0] @ _factors(points[columns])[1].T
                    np.putmask(tile, groups[rows, None] == groups[columns], np.inf)
                    offer(rows, columns, tile)
                    offer(columns, rows, tile.T)
    found = np.flatnonzero(partner >= 0)
    return np.unique(np.sort(np.column_stack([found, partner[found]]), axis=1), axis=0)


def _cells(points: Points) -> Iterator[Indices]:
    """Yield the sets within which all pairs are compared: everything, or the leaves of trees.

    A tree halves the points along random directions. A cut parts two near points with a chance of
    their angle over π, which is 7% at the edge of the reach. So among half a million, a tree keeps
    such a pair together 45% of the time, and all the trees miss it less than once in a million.
    """
    if len(points) <= EXACT_UP_TO:
        yield np.arange(len(points))
        return
    random = np.random.default_rng(0)
    depth = int(np.ceil(np.log2(len(points) / CELL)))
    # A few points come twice, so that all the cells of a level are rows of one array.
    padded = np.arange(len(points) + -len(points) % 2**depth) % len(points)
    for _ in range(TREES):
        cells = padded[None]
        for along in random.standard_normal((depth, points.shape[1]), np.float32) @ points.T:
            order = along[cells].argpartition(cells.shape[1] // 2, axis=1)
            cells = np.take_along_axis(cells, order, axis=1).reshape(2 * len(cells), -1)
        yield from cells


def _factors(points: Points) -> tuple[Points, Points]:
    """Return two matrices whose rows' products are squared distances: |a|² + |b|² − 2ab."""
    squares = np.einsum("ij,ij->i", points, points)[:, None]
    ones = np.ones_like(squares)
    return np.hstack([-2 * points, squares, ones]), np.hstack([points, ones, squares])
