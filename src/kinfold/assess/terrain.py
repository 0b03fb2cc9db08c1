"""The rows in which gaps are sought: equally weighted, independent of each other, and smoothed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kinfold.arrays import Array
from kinfold.assess.findings import Block
from kinfold.assess.sampling import row_keys, systematic
from kinfold.assess.series import separate_observations
from kinfold.assess.smoothing import View, smooth
from kinfold.assess.threads import find_thread
from kinfold.backends import Metric
from kinfold.backends.cpu.prepare import unit_rows

DIMENSIONS = 24
ROWS = 3_000
ROWS_PER_CLUSTER = 100
MOST_ROWS = 20_000
REDRAWS, REDRAWN_ROWS = 4, 1_000


@dataclass(frozen=True, eq=False)
class Terrain:
    """Smoothed rows, ready for the gaps of many clusterings to be measured."""

    rows: Array  # (n,) positions in the matrix; a heavy row may repeat
    even: Array  # (n,) drawn in proportion to weight; the others were added for being rare
    view: View
    points: Array  # (n, <= DIMENSIONS), the view's leading principal components
    smoothed: Callable[[np.random.Generator], "Terrain"]  # the same rows, with their ties spread anew
    rng: np.random.Generator

    @cached_property
    def redraws(self) -> list["Terrain"]:
        """Other views of few rows, among which a gap can open or close by how the ties were spread."""
        few = self.view.tied and len(self.rows) <= REDRAWN_ROWS
        return [self.smoothed(rng) for rng in self.rng.spawn(REDRAWS * few)]

    @cached_property
    def thread(self) -> tuple[Array, Array]:
        """Some positions among the even rows, and which of them lie on one unbroken, bent thread."""
        return find_thread(self.points[self.even])


def rows_for(k: int) -> int:
    """How many rows show the gaps among k clusters."""
    return int(np.clip(ROWS_PER_CLUSTER * k, ROWS, MOST_ROWS))


def survey(
    matrix: Array,
    weights: Array | None,
    blocks: Sequence[Block],
    metric: Metric,
    rng: np.random.Generator,
    *,
    size: int,
    rare: Array,
) -> Terrain:
    """Draw up to `size` rows, add those at the positions `rare`, and smooth them."""
    even = _independent_rows(matrix, weights, size, rng)
    if (separate := separate_observations(matrix[even], blocks)) < len(even):
        even = even[systematic(np.full(len(even), separate / len(even)), rng)]
    rows = np.concatenate([even, np.setdiff1d(rare, even)])

    def smoothed(rng: np.random.Generator) -> Terrain:
        view, points = _viewed(matrix[rows], blocks, metric, rng)
        return Terrain(rows, np.arange(len(rows)) < len(even), view, points, smoothed, rng)

    return smoothed(rng)


def _viewed(
    matrix: Array, blocks: Sequence[Block], metric: Metric, rng: np.random.Generator
) -> tuple[View, Array]:
    view = smooth(matrix, blocks, rng)
    if metric == "cosine":
        directions = unit_rows(view.points + view.origin)[0]
        view = replace(view, points=directions - directions.mean(axis=0), measured=view.measured[:0])
    points = view.points
    if min(points.shape) > DIMENSIONS:
        points = points @ _leading_axes(points, rng)
    elif points.shape[1] > DIMENSIONS:
        points = points @ np.linalg.qr(points.T)[0]
    return view, np.ascontiguousarray(points)


def _leading_axes(points: Array, rng: np.random.Generator) -> Array:
    """Subspace iteration, whose cost grows with the cells and not with the square of the columns."""
    axes = rng.normal(size=(points.shape[1], DIMENSIONS))
    for _ in range(4):
        axes = np.linalg.qr(points.T @ (points @ axes))[0]
    return axes


def _independent_rows(matrix: Array, weights: Array | None, size: int, rng: np.random.Generator) -> Array:
    """Draw rows in proportion to weight, and no more of them than there are separate observations.

    Equal rows of coarse answers are separate observations, as are their counts in an aggregated table.
    Equal rows of fine measurements are copies, and uneven weights on such rows thin the evidence.
    """
    n = len(matrix)
    mass = np.ones(n) if weights is None else weights
    rows = np.arange(n) if weights is None and n <= size else systematic(mass * (size / mass.sum()), rng)
    _, first, copies = np.unique(row_keys(matrix[np.unique(rows)]), return_index=True, return_counts=True)
    if weights is None and np.median(copies) == 1:
        return rows
    values = np.sort(matrix[np.unique(rows)[first]], axis=0)
    fine = matrix.shape[1] > 1 and (np.diff(values, axis=0) != 0).sum(axis=0).max() > 0.8 * len(first)
    if not fine and np.all(mass == np.round(mass)):
        observations = mass.sum()
    else:
        observations = mass.sum() ** 2 / np.square(mass).sum() / (np.median(copies) if fine else 1)
    # With copies side by side, a systematic draw takes each about equally often.
    rows = rows[np.argsort(row_keys(matrix[rows]), kind="stable")]
    return np.sort(rows[systematic(np.full(len(rows), min(observations / len(rows), 1)), rng)])
