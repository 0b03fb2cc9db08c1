"""What a worker does with one partition. Each answer follows from the arguments alone."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from kinfold.arrays import Array
from kinfold.backends.cpu import costs as kernels
from kinfold.backends.cpu.assignment import CpuAssignment
from kinfold.backends.cpu.prepare import frozen
from kinfold.backends.cpu.rows import CpuRows
from kinfold.backends.cpu.state import WEIGHT
from kinfold.backends.dask.cache import CACHE
from kinfold.backends.dask.sums import Sums, add_up
from kinfold.backends.protocol import Metric, Picked
from kinfold.backends.threads import one_thread
from kinfold.errors import InputError

_STRIDE = 0x9E3779B97F4A7C15  # of SplitMix64, from one row to the next


class Place(NamedTuple):
    """Where a partition lies among all rows."""

    number: int
    first: int
    n: int


class Job(NamedTuple):
    """One run, at its current centers."""

    token: str
    centers: Array
    origin: Array
    once: bool


class Totals(NamedTuple):
    sums: Array  # (k, d + 1): of weight * (row - origin), then of the weights
    costs: Array  # (k,), or empty if they were not asked for
    checksum: int  # of the labels

    def plus(self, other: "Totals") -> "Totals":
        return Totals(self.sums + other.sums, self.costs + other.costs, hash((self.checksum, other.checksum)))


class _PartitionRun(CpuAssignment):
    """An assignment that holds its rows only during a task, so that Dask stays free to spill them."""

    sums: Sums

    def attach(self, rows: CpuRows, job: Job) -> None:
        self._rows, fresh = rows, self._screen is None
        if not fresh and np.array_equal(job.centers, self._centers.points):
            return
        self.label(job.centers)
        if fresh:
            self.sums = Sums.empty(job.origin, self._k)
        add_up(rows.store, self._run, self.sums, fresh)  # type: ignore[arg-type]
        self._run.clusters[:, WEIGHT] = self.sums.weights.sum(axis=1)

    def detach(self) -> int:
        """Let go of the rows, and return the bytes still held."""
        del self._rows
        self._costs = None
        held = *self._run, *self._centers, *self.sums, *(self._screen or ())
        return sum(part.nbytes for part in held if isinstance(part, np.ndarray))

    def cluster_costs(self) -> Array:
        """Unlike the parent's, this keeps the bounds: the rows' costs last only as long as the task."""
        if self._cluster_costs is None:
            self._cluster_costs = np.zeros(self._k)
            kernels.total_by_cluster(self._rows.store, self.labels(), self._row_costs(), self._cluster_costs)
        return self._cluster_costs * self._rows.cost_unit


@contextmanager
def _assigned(rows: CpuRows, place: Place, job: Job) -> Iterator[_PartitionRun]:
    run = CACHE.pop(job.token, place.number) or _PartitionRun(rows, len(job.centers), job.once)
    run.attach(rows, job)
    yield run
    CACHE.offer(job.token, place.number, run, run.detach())


def visit(
    task: Callable[..., Any], metric: Metric, shared: tuple[Any, ...], stops: list[Any], *data: Any
) -> list[Any]:
    """task(rows, place, *shared, *own) for each (place, own) in `stops`. `data` is rows, weights, rows..."""
    answers = []
    for (place, own), block, weights in zip(stops, data[::2], data[1::2], strict=True):
        if len(block) != place.n or (weights is not None and len(weights) != place.n):
            raise InputError(
                f"Partition {place.number} no longer has its {place.n} rows. "
                "Its source must give the same rows each time that it is read."
            )
        with one_thread():
            answers.append(task(CpuRows(frozen(block), weights, metric), place, *shared, *own))
    return answers


def totals(rows: CpuRows, place: Place, job: Job, measure: bool) -> Totals:
    with _assigned(rows, place, job) as run:
        costs = run.cluster_costs() if measure else np.empty(0)
        return Totals(run.sums.rounded(rows.d), costs, int(run.sums.checksum[0]))


def moments(rows: CpuRows, place: Place, origin: Array) -> Array:
    """Without weights: the sums of row - origin, then the sum of their squares."""
    plain = CpuRows(rows.store.values, None, "euclidean")
    run = _PartitionRun(plain, 1, once=True)
    run.attach(plain, Job("", origin[None], origin, once=True))
    return np.r_[run.sums.rounded(rows.d)[0, :-1], run.cost()]


def cluster_costs(rows: CpuRows, place: Place, job: Job) -> Array:
    return totals(rows, place, job, measure=True).costs


def farthest(rows: CpuRows, place: Place, job: Job, count: int) -> Picked:
    with _assigned(rows, place, job) as run:
        return run.farthest(count)


def draw_by_cost(rows: CpuRows, place: Place, job: Job, clusters: Array, uniforms: Array) -> Array:
    with _assigned(rows, place, job) as run:
        return run.draw(clusters, uniforms)


def sample(
    rows: CpuRows, place: Place, job: Job, per_cost: float, per_cluster: Array, seed: int
) -> tuple[Array, Array]:
    # The kernel's stream, moved on to this partition's first row, draws what one machine would.
    seed = (seed + place.first * _STRIDE + 2**63) % 2**64 - 2**63
    with _assigned(rows, place, job) as run:
        kept: Any = run.sample(per_cost, per_cluster, seed)
    return pick(kept, place, np.arange(kept.n))


def pick(rows: CpuRows, place: Place, indices: Array) -> tuple[Array, Array]:
    return rows.block(indices), rows.weights_at(indices)


def find_by_weight(rows: CpuRows, place: Place, marks: Array) -> Array:
    """The rows at which the running weight passes these marks."""
    running = rows.weights_at(np.arange(rows.n)).cumsum()
    return place.first + running.searchsorted(np.minimum(marks, np.nextafter(running[-1], 0)), side="right")


def race(rows: CpuRows, place: Place, count: int, seed: int) -> tuple[Array, Array]:
    """The times and indices of the first rows in a race of exponential clocks, each as fast as its weight."""
    clocks = np.random.default_rng([seed, place.number]).standard_exponential(rows.n)
    with np.errstate(divide="ignore"):
        clocks /= rows.weights_at(np.arange(rows.n))
    first = clocks.argpartition(min(count, rows.n) - 1)[:count]
    return clocks[first], place.first + first
