"""Lloyd's algorithm, with the repair of empty clusters."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from kinfold.arrays import Array
from kinfold.backends.protocol import Assignment, Pace, Rows, Step
from kinfold.errors import InputError


@dataclass(frozen=True, eq=False)
class Fit:
    """A finished run. Its labels and cost are measured against these very centers."""

    centers: Array  # (k, d) float64
    labels: Array  # (n,), the nearest center of each row
    weights: Array  # (k,), of each cluster
    cost: float  # the weighted sum over rows
    n_iter: int
    converged: bool  # False when the limit on iterations ended the run


class Descent(NamedTuple):
    """Where Lloyd's algorithm stopped; `run` is assigned to `centers`."""

    run: Assignment
    centers: Array
    weights: Array
    n_iter: int
    converged: bool

    def finish(self) -> Fit:
        return Fit(
            self.centers, self.run.labels(), self.weights, self.run.cost(), self.n_iter, self.converged
        )


def check_fittable(rows: Rows) -> None:
    """Refuse, before any pass, what cannot be fitted exactly."""
    if (rows.remote or rows.bulk) and rows.metric == "manhattan":
        raise InputError(
            f"KMedians cannot be fitted on {'Dask' if rows.remote else 'a GPU'}: exact medians do not merge "
            "as sums do. Use k-means, or fit on a sample in memory, on the CPU, and predict on all rows."
        )


def label(rows: Rows, centers: Array) -> Fit:
    """Labels and cost at centers that stay where they are."""
    return descend(rows, centers, Pace(0), rows.start(len(centers), once=True)).finish()


def as_centers(rows: Rows, points: Array) -> Array:
    """Points as this metric's centers, at the precision in which the caller will receive them."""
    points = np.asarray(points, np.float64)
    if rows.metric == "cosine":
        lengths = np.sqrt(np.einsum("ij,ij->i", points, points))[:, None]
        points = points / np.where(lengths > 0, lengths, 1.0)
    return points.astype(rows.dtype, copy=False).astype(np.float64, copy=False)


def _refill(rows: Rows, run: Assignment, step: Step, centers: Array) -> bool:
    """Move each empty cluster's center to a far row. False if every row sits on its center already."""
    empty, weights = np.flatnonzero(step.weights == 0), step.weights.copy()
    far = run.farthest(len(empty))
    # The mean of equal rows differs from them by rounding, which is no reason to split them.
    precision = np.finfo(rows.dtype if rows.metric == "cosine" else np.float64).eps
    rounding = 1e-10 * np.ptp(step.centers, axis=0) + 2 * precision * np.abs(far.points)
    apart = (np.abs(far.points - step.centers[far.labels]) > rounding).any(axis=1)
    for c, point, old, weight in zip(empty, *(part[apart] for part in far), strict=False):
        centers[c] = point
        if rows.metric == "euclidean" and weights[old] > weight * (1 + 1e-9):
            weights[old] -= weight
            centers[old] += (centers[old] - point) * (weight / weights[old])
    return bool(apart.any())


def descend(rows: Rows, centers: Array, pace: Pace, run: Assignment | None = None) -> Descent:
    """Alternate between labels and centers. Passing an earlier run of the same k reuses its bounds."""
    resumed, run = run is not None, run or rows.start(len(centers))
    step = run.assign(centers, pace)
    taken, slow, cost = step.taken, step.slow, np.inf
    still = step.changed == 0 and (taken > 0 or not resumed)
    while True:
        full = step.weights.all()
        if taken >= pace.steps or (full and (still or slow)):
            break
        centers = run.centroids()
        if not full and _refill(rows, run, step, centers):
            centers, slow = as_centers(rows, centers), False
        elif still or slow:
            break
        elif pace.gain and rows.metric == "manhattan":  # where no squared move tells what a step gains
            cost, before = run.cost(), cost
            slow = before - cost <= pace.gain
        else:
            shifts = np.square(centers - step.centers).sum(axis=1)
            slow = shifts.sum() <= pace.shift or (shifts * step.weights).sum() <= pace.gain
        step = run.assign(centers, pace._replace(steps=0 if slow else pace.steps - taken - 1))
        taken, slow, still = taken + 1 + step.taken, slow or step.slow, step.changed == 0
    # As in scikit-learn, the pass that finds nothing to change counts as an iteration.
    n_iter = min(pace.steps, taken + (still and not (slow and pace.shift > 0)))
    return Descent(run, step.centers, step.weights, n_iter, bool(still or slow))


def restart(rows: Rows, starts: Iterable[Array], max_iter: int, tol: float) -> Fit:
    """The best of plain Lloyd from each start; the first, among costs that only rounding tells apart.

    A run ends once the centers' squared moves total `tol` times the columns' mean variance.
    """
    check_fittable(rows)
    pace = Pace(max_iter, tol * rows.variance() if tol else 0.0)
    fits = (descend(rows, as_centers(rows, centers), pace).finish() for centers in starts)
    return reduce(lambda best, fit: fit if fit.cost < best.cost * (1 - 1e-12) else best, fits)


def refine(rows: Rows, centers: Array, max_iter: int = 300, tol: float = 0.0) -> Fit:
    """Plain Lloyd from these centers."""
    return restart(rows, [centers], max_iter, tol)
