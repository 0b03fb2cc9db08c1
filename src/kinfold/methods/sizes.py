"""k-means and its relatives with bounded cluster sizes: Lloyd's iteration around an exact assignment."""

from dataclasses import dataclass, replace

import numpy as np

from kinfold.arrays import Array
from kinfold.backends import Metric, as_rows
from kinfold.methods.assigner import Assigner
from kinfold.methods.centers import PricedCenters, as_costs, cluster_centers
from kinfold.methods.clustering import Clustering, SizeLimits, sample_rows
from kinfold.methods.transport import central_prices, cheapest_assignment

_STARTS = 8
_FINALISTS = 3
_SEARCH_ROWS, _SEARCH_ROWS_EACH = 3_000, 150
_GROWTH = 6  # of the sample, from one stage to the next
_MOST_ITERATIONS = 300
_ROUGH, _FINE = 1e-3, 2e-5  # an iteration that gains less than this share of the cost is the last


@dataclass(frozen=True, eq=False)
class _Solution:
    centers: Array
    prices: Array
    labels: Array  # the cheapest within the limits, for these very centers
    cost: float


@dataclass(frozen=True, eq=False)
class _Problem:
    matrix: Array
    metric: Metric
    limits: SizeLimits

    def sample(self, size: int, rng: np.random.Generator) -> "_Problem":
        if 2 * size > len(self.matrix):
            return self
        limits = self.limits.scaled(size / len(self.matrix))
        return _Problem(sample_rows(self.matrix, size, rng), self.metric, limits)

    def costs(self, centers: Array) -> Array:
        return as_costs(as_rows(self.matrix, metric=self.metric).distances(centers), self.metric)

    def assign(self, centers: Array, prices: Array) -> _Solution:
        costs, (low, high) = self.costs(centers), self.limits.bounds(len(self.matrix))
        labels, prices = cheapest_assignment(costs, low, high, prices)
        return _Solution(centers, prices, labels, float(costs[np.arange(len(costs)), labels].sum()))

    def descend(self, centers: Array, prices: Array, tolerance: float) -> _Solution:
        solution = self.assign(centers, prices)
        for _ in range(_MOST_ITERATIONS):
            centers = cluster_centers(self.matrix, solution.labels, len(centers), self.metric)
            last, solution = solution, self.assign(centers, solution.prices)
            if last.cost - solution.cost <= tolerance * last.cost:
                break
        return solution

    def rule(self, solution: _Solution) -> PricedCenters:
        prices = central_prices(self.costs(solution.centers), solution.labels)
        return PricedCenters(solution.centers, self.metric, prices)


def limit_sizes(free: Clustering, matrix: Array, limits: SizeLimits, rng: np.random.Generator) -> Clustering:
    """Return the best clusters found within the limits, given the best found without them."""
    (low, high), counts = limits.bounds(len(matrix)), np.bincount(free.labels)
    if low <= counts.min() and counts.max() <= high:
        note = f"Every cluster already held {limits}, so the limits cost nothing. They do not bind new rows."
        return replace(free, notes=(*free.notes, note), sizes=limits, size_loss=0.0)
    limits.check(len(matrix), free.k)
    problem = _Problem(matrix, free.assigner.metric, limits)
    solution = _search(problem, free.assigner.centers, rng)
    loss = max(solution.cost / free.cost - 1, 0.0) if free.cost > 0 else None
    limited = replace(free, assigner=problem.rule(solution), labels=solution.labels).largest_first()
    split = int(np.count_nonzero(limited.assigner.labels(matrix) != limited.labels))
    notes = (*free.notes, *_notes(limits, loss, split))
    return replace(
        limited, cost=solution.cost, notes=notes, sizes=limits, size_loss=loss, reproduces=not split
    )


def limited_rule(free: Assigner, matrix: Array, limits: SizeLimits) -> PricedCenters:
    """Bring one refit within the limits, with no search for a better start."""
    problem = _Problem(matrix, free.metric, limits)
    return problem.rule(problem.descend(free.centers, np.zeros(free.k), _ROUGH))


def _search(problem: _Problem, free_centers: Array, rng: np.random.Generator) -> _Solution:
    """Try many starts on a sample, then carry the best few through ever larger ones."""
    k = len(free_centers)
    stage = problem.sample(max(_SEARCH_ROWS, _SEARCH_ROWS_EACH * k), rng)
    # Limits pull centers to where the rows are many, and so does a start from rows drawn evenly.
    starts = [free_centers, *(sample_rows(stage.matrix, k, rng) for _ in range(_STARTS - 1))]
    rough = sorted((stage.descend(start, np.zeros(k), _ROUGH) for start in starts), key=lambda s: s.cost)
    finalists = rough[:_FINALISTS]
    while True:
        finalists = [stage.descend(entry.centers, entry.prices, _FINE) for entry in finalists]
        finalists.sort(key=lambda solution: solution.cost)
        if stage is problem:
            return finalists[0]
        finalists = finalists[: max(1, len(finalists) - 1)]
        stage = problem.sample(_GROWTH * len(stage.matrix), rng)


def _notes(limits: SizeLimits, loss: float | None, split: int) -> list[str]:
    price = "is no longer zero" if loss is None else f"is {loss:.1%} above the best without limits"
    notes = [
        f"Every cluster holds {limits}; the cost of the fit {price}. "
        "New rows are assigned by the same boundaries, and the limits do not bind them."
    ]
    if split:
        notes.append(
            f"The size limits split equal or equally placed rows between clusters, so assigning the training "
            f"rows again gives {split:,} of them another cluster than the fit did."
        )
    return notes
