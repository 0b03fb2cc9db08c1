"""Each row's cost against a growing set of centers."""

import math
from typing import TYPE_CHECKING

import numpy as np

from kinfold.arrays import Array
from kinfold.backends.cpu import costs as kernels
from kinfold.backends.cpu.storage import Centers
from kinfold.backends.threads import run_team

if TYPE_CHECKING:
    from kinfold.backends.cpu.rows import CpuRows


class CpuSeeding:
    def __init__(self, rows: "CpuRows") -> None:
        self._rows = rows
        self._costs = np.full(rows.n, np.inf)
        self._takers = np.empty(rows.n, np.uint32)
        self._totals = np.zeros(kernels.chunks(rows.n))
        self._lanes = rows.lanes(rows.panel_dtype)

    def draw(self, power: float, uniforms: Array) -> Array:
        rows, mass, running = self._rows, self._costs, self._totals.cumsum()
        if running[-1] == 0 or power != 1:
            mass = self._raised(power) if running[-1] else np.ones(rows.n)
            weighted = mass if rows.weights is None else mass * rows.weights
            running = np.add.reduceat(weighted, np.arange(0, rows.n, kernels.CHUNK)).cumsum()
        drawn = np.zeros(len(uniforms), np.intp)
        kernels.draw_by_cost(rows.store, mass, running, uniforms, drawn)
        return drawn

    def _raised(self, power: float) -> Array:
        weights = self._rows.weights
        costs = self._costs if weights is None else np.where(weights > 0, self._costs, 0.0)
        return np.where(costs > 0, (costs / costs.max()) ** power, 0.0)

    def add_best(self, candidates: Array) -> int:
        rows, best = self._rows, 0
        candidates = candidates[: self._lanes]
        centers = rows.centers(rows.take(candidates), rows.panel_dtype)
        if len(candidates) == 1:
            self._takers.fill(1)
        else:
            best = int(self._gains(centers)[: len(candidates)].argmax())
        arguments = rows.store, centers, best, self._takers, self._costs, self._totals
        run_team(lambda gate: kernels.add_center(gate, *arguments), rows.n * (2 + rows.density / 16))
        if not math.isfinite(self._totals.sum()):
            raise rows.not_finite()
        return int(candidates[best])

    def _gains(self, centers: Centers) -> Array:
        rows, gains = self._rows, np.empty((len(self._totals), self._lanes))
        arguments = rows.store, centers, self._costs, gains, self._takers
        run_team(lambda gate: kernels.try_candidates(gate, *arguments), rows.n * (6 + rows.density))
        return gains.sum(0)
