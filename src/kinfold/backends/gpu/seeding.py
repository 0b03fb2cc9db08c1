"""Each row's cost against a growing set of centers, on the card."""

import math
from typing import TYPE_CHECKING

import torch

from kinfold.arrays import Array
from kinfold.backends.gpu.card import to_card, to_host
from kinfold.backends.gpu.drawing import draw_by_mass, running_mass

if TYPE_CHECKING:
    from kinfold.backends.gpu.rows import GpuRows


class GpuSeeding:
    def __init__(self, rows: "GpuRows") -> None:
        self._rows, self._total = rows, math.inf
        self._costs = torch.full((rows.n,), math.inf, dtype=torch.float64, device=rows.card)

    def draw(self, power: float, uniforms: Array) -> Array:
        rows, masses = self._rows, self._costs
        if self._total == 0:
            masses = torch.ones_like(masses)
        elif power != 1:
            masses = masses.where(rows.weighted(masses) > 0, 0.0)
            masses = ((masses / masses.max()) ** power).where(masses > 0, 0.0)
        return to_host(draw_by_mass(running_mass(rows.weighted(masses)), to_card(uniforms, rows.card)))

    def add_best(self, candidates: Array) -> int:
        rows, weights, best = self._rows, self._rows.storage.weights, 0
        points = rows.storage.take(to_card(candidates, rows.card)).double()
        if len(candidates) > 1:
            totals = points.new_zeros(len(points))
            for span, table in rows.cost_tables(points):
                table.clamp_(max=self._costs[span, None])
                totals += (table if weights is None else table.mul_(weights[span, None])).sum(0)
            best = int(totals.argmin())
        labels = torch.full((rows.n,), best, dtype=torch.int32, device=rows.card)
        self._costs = torch.minimum(self._costs, rows.squared_gaps(points, labels))
        self._total = float(rows.weighted(self._costs).sum())
        if not math.isfinite(self._total):
            raise rows.not_finite()
        return int(candidates[best])
