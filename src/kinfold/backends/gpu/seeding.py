"""Each row's cost against a growing set of centers, on the card."""

import math
from typing import TYPE_CHECKING

import torch

from kinfold.arrays import Array
from kinfold.backends.gpu.card import to_card, to_host
from kinfold.backends.gpu.drawing import draw_by_mass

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
        return to_host(draw_by_mass(rows.weighted(masses), to_card(uniforms, rows.card)))

    def add_best(self, candidates: Array) -> int:
        rows = self._rows
        costs = self._costs.new_empty(len(candidates), rows.n)
        for span, table in rows.cost_tables(rows.storage.take(to_card(candidates, rows.card)).double()):
            torch.minimum(table.T, self._costs[span], out=costs[:, span])
        totals = to_host(rows.weighted(costs).sum(1))
        best = int(totals.argmin())
        self._total = totals[best]
        if not math.isfinite(self._total):
            raise rows.not_finite()
        self._costs.copy_(costs[best])
        return int(candidates[best])
