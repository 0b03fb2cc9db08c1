"""One run over partitions. The client holds only centers and sums; labels and bounds stay on the workers."""

import weakref
from functools import partial
from typing import TYPE_CHECKING, Any, cast
from uuid import uuid4

import numpy as np

from kinfold.arrays import Array
from kinfold.backends.cpu.prepare import frozen
from kinfold.backends.cpu.rows import CpuRows
from kinfold.backends.dask import tasks
from kinfold.backends.dask.cache import forget
from kinfold.backends.dask.tasks import Job, Totals
from kinfold.backends.protocol import Pace, Picked, Rows, Step

if TYPE_CHECKING:
    from kinfold.backends.dask.rows import DaskRows


def _costliest(centers: Array, count: int, first: Picked, second: Picked) -> Picked:
    both = Picked(*(np.concatenate(pair) for pair in zip(first, second, strict=True)))
    costs = np.square(both.points - centers[both.labels]).sum(axis=1)
    order = np.argsort(-costs, kind="stable")[:count]
    return Picked(*(part[order] for part in both))


class DaskAssignment:
    def __init__(self, rows: "DaskRows", k: int, once: bool) -> None:
        self._once, self._push = once, 1.0
        self._sums = np.zeros((k, rows.d + 1))
        self._begin(rows)

    def _begin(self, rows: "DaskRows") -> None:
        self._rows, self._parts = rows, rows.partitions
        self._job = Job(uuid4().hex, np.empty((0, rows.d)), self._parts.origin, self._once)
        self._totals: Totals | None = None
        weakref.finalize(self, self._parts.scheduler.tell_all, forget, self._job.token).atexit = False

    def _pass(self, centers: Array, measure: bool) -> Totals:
        """The totals at these centers. It takes a pass only if the last one does not have them."""
        known = self._totals if np.array_equal(centers, self._job.centers) else None
        if known is None or (measure and not len(known.costs)):
            job = self._job._replace(centers=np.array(centers, np.float64))
            known = self._parts.fold(tasks.totals, Totals.plus, self._sums.nbytes, job, measure)
            self._job, self._totals = job, known
        return known

    def assign(self, centers: Array, ahead: Pace) -> Step:
        # The cost is wanted after the last step, and measuring it now saves reading the rows again.
        before, totals = self._totals, self._pass(centers, measure=ahead.steps == 0)
        self._sums, self._push = totals.sums, ahead.push
        changed = before is None or before.checksum != totals.checksum
        return Step(self._job.centers.copy(), totals.sums[:, -1].copy(), int(changed), 0, False)

    def hold(self, centers: Array, weights: Array) -> None:
        self._job, self._totals = self._job._replace(centers=centers.copy()), None
        self._sums = np.c_[(centers - self._job.origin) * weights[:, None], weights]

    def absorb(self, batch: Rows) -> tuple[Array, float]:
        centers, weights = self.centroids(), self._sums[:, -1]
        if batch is not self._rows:
            self._begin(cast("DaskRows", batch))
        self.hold(centers, weights)
        self._sums += self._pass(centers, measure=True).sums
        return self._sums[:, -1].copy(), float(np.square(self.centroids() - centers).sum())

    def centroids(self) -> Array:
        centers, weights = self._job.centers, self._sums[:, -1:]
        used = weights > 0
        means = self._job.origin + self._sums[:, :-1] / np.where(used, weights, 1.0)
        means += (self._push - 1) * (means - centers)
        if self._rows.metric == "cosine":
            lengths = np.linalg.norm(means, axis=1, keepdims=True)
            used &= lengths > 1e-12
            means /= np.where(used, lengths, 1.0)
        return np.where(used, means.astype(self._rows.dtype), centers)

    def cost(self) -> float:
        return float(self.cluster_costs().sum())

    def cluster_costs(self) -> Array:
        return self._pass(self._job.centers, measure=True).costs.copy()

    def farthest(self, count: int) -> Picked:
        merge = partial(_costliest, self._job.centers, count)
        return self._parts.fold(tasks.farthest, merge, 8 * count * self._rows.d, self._job, count)

    def draw(self, clusters: Array, uniforms: Array) -> Array:
        costs = np.array(self._parts.map(tasks.cluster_costs, self._job))[:, clusters]
        running, each = costs.cumsum(axis=0), np.arange(len(clusters))
        marks = (1 - uniforms) * running[-1]
        homes = (running < marks).sum(axis=0)
        within = (running[homes, each] - marks) / costs[homes, each]
        drawn, order = self._parts.spread(tasks.draw_by_cost, homes, clusters, within, shared=(self._job,))
        return np.concatenate([np.empty((0, self._rows.d)), *drawn])[order]

    def sample(self, per_cost: float, per_cluster: Array, seed: int) -> Rows:
        blocks, weights = zip(
            *self._parts.map(tasks.sample, self._job, per_cost, per_cluster, seed), strict=True
        )
        return CpuRows(frozen(np.concatenate(blocks)), np.concatenate(weights), self._rows.metric)

    def labels(self) -> Any:
        return self._rows.nearest(self._job.centers)
