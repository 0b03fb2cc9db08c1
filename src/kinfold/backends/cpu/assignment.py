"""One run's labels, bounds and sums, in memory."""

import math
from typing import TYPE_CHECKING, cast

import numpy as np

from kinfold.arrays import Array
from kinfold.backends.cpu import costs as kernels
from kinfold.backends.cpu import layout
from kinfold.backends.cpu.medians import sparse_medians
from kinfold.backends.cpu.state import COUNT, SHIFT, WEIGHT, Run
from kinfold.backends.cpu.stepping import CHANGED, FRESH, INVALID, SLOW, TAKEN, Plan, Screen, run_rounds
from kinfold.backends.cpu.storage import Dense
from kinfold.backends.cpu.target import TILE, aligned_zeros, padded
from kinfold.backends.protocol import Pace, Picked, Rows, Step
from kinfold.backends.threads import run_all, run_team, team_size

if TYPE_CHECKING:
    from kinfold.backends.cpu.rows import CpuRows

_NO_COSTS, _NO_MOVES = np.empty(0), np.empty((0, 2), np.int32)


class CpuAssignment:
    def __init__(self, rows: "CpuRows", k: int, once: bool) -> None:
        n, d, block = rows.n, rows.d, layout.block_rows(rows, k)
        self._rows, self._k, self._once = rows, k, once
        self._run = Run(
            *rows.frame,
            block,
            aligned_zeros((padded(n, TILE),), np.int32),
            np.zeros(padded(k, TILE), np.float32),
            _NO_MOVES,
            np.zeros(-(-n // block), np.int64),
            aligned_zeros((k, padded(d, 16)), np.float64),
            aligned_zeros((k, 16), np.float64),
            np.empty((k, d)),
        )
        self._centers = rows.blank_centers(k, rows.label_dtype, panels=not layout.is_grouped(rows, k))
        self._screen: Screen | None = None
        self._costs: Array | None = None
        self._cluster_costs: Array | None = None

    def label(self, centers: Array) -> Array:
        """One pass that keeps no sums."""
        self._rounds(centers, Pace(-1))
        return self.labels()

    def assign(self, centers: Array, ahead: Pace) -> Step:
        # Medians do not follow from sums, so the kernel cannot step by itself.
        status = self._rounds(centers, Pace(0) if self._rows.metric == "manhattan" else ahead).tolist()
        weights = self._run.clusters[:, WEIGHT].copy()
        return Step(self._centers.points.copy(), weights, status[CHANGED], status[TAKEN], bool(status[SLOW]))

    def hold(self, centers: Array, weights: Array) -> None:
        run, d = self._run, self._rows.d
        run.target[:], run.sums[:, :d] = centers, (centers - run.origin[:d]) * weights[:, None]
        run.clusters[:] = 0
        run.clusters[:, WEIGHT], run.clusters[:, COUNT] = weights, weights > 0

    def absorb(self, batch: Rows) -> tuple[Array, float]:
        self._rows = cast("CpuRows", batch)
        self._rounds(None, Pace(0))
        return self._run.clusters[:, WEIGHT].copy(), float(self._run.clusters[:, SHIFT].sum())

    def _rounds(self, centers: Array | None, pace: Pace) -> Array:
        """Without centers, the rows are a new batch, and the centers are the means so far."""
        rows, run, status, keep = self._rows, self._run, np.zeros(5, np.int64), centers is None
        if not keep:
            run.target[:] = centers
        status[FRESH] = keep or self._screen is None
        self._costs = self._cluster_costs = None
        if self._screen is None:
            self._screen = layout.make_screen(rows, run.target, self._once)
            self._run = run = run._replace(moves=np.empty((rows.n + 1, 2), np.int32))
        screen = self._screen
        work = rows.n * layout.pass_cycles(rows, self._k) + 4 * run.target.size
        work *= min(4, 1 + max(pace.steps, 0) / 4)  # threads that stay for many rounds repay their start
        unit, single = rows.metric == "cosine", rows.dtype == np.float32
        # Each part scans all moves, so only long rows can afford more parts than threads, for balance.
        threads = team_size(work)
        parts = 1 if threads == 1 else min(self._k, threads * (1 + min(7, int(rows.density) // 48)))
        plan = Plan(
            int(pace.steps), float(pace.shift), float(pace.gain), pace.push, unit, single, keep, parts
        )

        def job(gate: Array) -> None:
            scratch = layout.scratch_for(screen, run.block, self._k, rows.d)
            run_rounds(gate, screen, rows.store, run, self._centers, plan, status, scratch)

        run_team(job, work, max(1, pace.steps // 8))
        if status[INVALID]:
            raise rows.not_finite()
        return status

    def centroids(self) -> Array:
        if self._rows.metric != "manhattan":
            return self._run.target.copy()
        rows, labels, centers = self._rows, self.labels(), self._centers.points.copy()
        if isinstance(rows.store, Dense):
            medians, used = rows.sorted_columns.medians(labels, rows.weights, self._k)
            centers[used] = medians[used].astype(rows.dtype)
            return centers
        members = np.split(
            labels.argsort(kind="stable"), np.bincount(labels, minlength=self._k).cumsum()[:-1]
        )

        def move(c: int) -> None:
            if (weights := rows.weights_at(members[c])).any():
                centers[c] = sparse_medians(rows.block(members[c]), weights).astype(rows.dtype)

        if team_size(rows.n * rows.density) > 1:
            run_all(move, range(self._k))
        else:
            for c in range(self._k):
                move(c)
        return centers

    def _measure(self, costs: Array) -> float:
        rows, totals = self._rows, np.empty(kernels.chunks(self._rows.n))
        arguments = rows.store, self._centers, self._run.labels, costs, totals
        run_team(lambda gate: kernels.measure(gate, *arguments), rows.n * (8 + rows.density / 2))
        if not math.isfinite(cost := float(totals.sum())):
            raise rows.not_finite()
        return cost

    def _row_costs(self) -> Array:
        """Squared distances also for the cosine, where they are twice the cost."""
        if self._costs is None:
            self._costs = np.empty(self._rows.n)
            self._measure(self._costs)
        return self._costs

    def cost(self) -> float:
        return self._measure(_NO_COSTS) * self._rows.cost_unit

    def cluster_costs(self) -> Array:
        if self._cluster_costs is None:
            # A search keeps its best run while it tries others, so the rows' costs take the bounds' room.
            self._screen, self._run = None, self._run._replace(moves=_NO_MOVES)
            self._cluster_costs = np.zeros(self._k)
            kernels.total_by_cluster(
                self._rows.store, self._run.labels, self._row_costs(), self._cluster_costs
            )
        return self._cluster_costs * self._rows.cost_unit

    def farthest(self, count: int) -> Picked:
        rows, costs = self._rows, self._row_costs()
        if rows.weights is not None:
            costs = np.where(rows.weights > 0, costs, -1.0)
        count = min(count, rows.n)
        threshold = costs.max() if count == 1 else np.partition(costs, -count)[-count]
        far = np.flatnonzero(costs >= max(threshold, 0.0))
        far = far[np.argsort(-costs[far], kind="stable")[:count]]
        return Picked(rows.take(far), self._run.labels[far], rows.weights_at(far))

    def draw(self, clusters: Array, uniforms: Array) -> Array:
        marks, drawn = np.zeros(self._k), np.zeros(self._k, np.intp)
        marks[clusters] = (1 - uniforms) * self.cluster_costs()[clusters] / self._rows.cost_unit
        kernels.draw_in_clusters(self._rows.store, self._run.labels, self._row_costs(), marks, drawn)
        return self._rows.take(drawn[clusters])

    def sample(self, per_cost: float, per_cluster: Array, seed: int) -> Rows:
        rows = self._rows
        expected = per_cost * self.cluster_costs().sum() + (per_cluster * self._run.clusters[:, WEIGHT]).sum()
        room = min(rows.n, int(expected + 8 * math.sqrt(expected) + 16))
        kept, weights = np.empty(room, np.intp), np.empty(room)
        state = rows.store, self._run.labels, self._row_costs()
        count = kernels.sample_rows(*state, per_cost * rows.cost_unit, per_cluster, seed, kept, weights)
        return rows.subset(kept[:count], weights[:count])

    def labels(self) -> Array:
        return self._run.labels[: self._rows.n]
