"""Seeded samples that keep small clusters, with weights that make them stand for the whole table."""

from dataclasses import dataclass

import numpy as np

from kinfold import kmeans
from kinfold.arrays import Array
from kinfold.backends import Rows

PILOT_ROWS = 1_000
PILOT_CENTERS = 8
REMOTE_SHARE = 1 / 32  # of a sample, set aside for the rows farthest from the rest


@dataclass(frozen=True, eq=False)
class Sample:
    """Some rows of a table."""

    indices: Array  # ascending
    weights: Array | None  # how much of the table each row stands for; None when that is one row each
    estimated: bool  # False when no row that has weight was left out


def sample_by_group(
    labels: Array, size: int, rng: np.random.Generator, weights: Array | None = None
) -> Sample:
    """Draw about `size` rows, a quarter of them shared equally among the groups, so that none is missed."""
    mass = np.ones(len(labels)) if weights is None else weights
    if np.count_nonzero(mass) <= size:
        return _every_row(len(labels), weights)
    group = labels - labels.min()
    totals = np.bincount(group, mass)
    quota = size * (0.75 * totals / totals.sum() + 0.25 / np.count_nonzero(totals))
    chance = (
        mass * np.divide(np.maximum(quota, 2), totals, out=np.zeros(len(totals)), where=totals > 0)[group]
    )
    order = np.argsort(group.astype(np.min_scalar_type(len(totals))), kind="stable")  # a radix sort
    indices = np.sort(order[systematic(np.minimum(chance[order], 1), rng)])
    drawn = mass[indices] / np.minimum(chance[indices], 1)
    # Each group keeps exactly its own weight.
    drawn *= totals[group[indices]] / np.bincount(group[indices], drawn)[group[indices]]
    return Sample(indices, drawn, estimated=True)


def sample_table(rows: Rows, weights: Array | None, size: int, rng: np.random.Generator) -> Sample:
    """Draw about `size` rows before any clusters are known, always with the most remote ones.

    A small group that chance would miss can only matter if it lies far from everything else.
    """
    mass = np.ones(rows.n) if weights is None else weights
    if np.count_nonzero(mass) <= size:
        return _every_row(rows.n, weights)
    share = mass / mass.sum()
    pilot = rows.subset(np.unique(systematic(share * PILOT_ROWS, rng)))
    centers = kmeans.quick_fit(pilot, min(PILOT_CENTERS, pilot.n), rng).centers
    nearest = rows.two_nearest(centers)
    # A pilot center may have landed on a remote group. Its rows are as remote as the next center is far.
    lonely = np.bincount(nearest.labels, share, len(centers)) < 3 / PILOT_ROWS
    distance = np.where(lonely[nearest.labels], nearest.runner_up_distance, nearest.distance) * (mass > 0)
    remote = int(size * REMOTE_SHARE)
    chance = np.minimum(share * (size - remote), 1)
    chance[np.argpartition(distance, -remote)[-remote:]] = 1
    chance[mass == 0] = 0
    indices = systematic(chance, rng)
    drawn = mass[indices] / chance[indices]
    return Sample(indices, drawn * (mass.sum() / drawn.sum()), estimated=True)


def systematic(expected: Array, rng: np.random.Generator) -> Array:
    """Return ascending positions, each repeated its expected number of times, rounded up or down."""
    ends = np.cumsum(expected)
    return np.searchsorted(ends, np.arange(rng.random(), ends[-1]), side="right")


def row_keys(matrix: Array) -> Array:
    """One opaque value for each row, equal exactly when the rows are."""
    packed = np.ascontiguousarray(matrix + 0.0)  # adding zero turns -0.0 into 0.0
    return packed.view(np.dtype((np.void, packed.strides[0] if len(packed) > 1 else packed.nbytes))).ravel()


def _every_row(n: int, weights: Array | None) -> Sample:
    if weights is None:
        return Sample(np.arange(n), None, estimated=False)
    indices = np.flatnonzero(weights)
    return Sample(indices, weights[indices], estimated=False)
