"""One run's labels, bounds and sums, on the card."""

import math
from typing import TYPE_CHECKING, Any, cast

import torch

from kinfold.arrays import Array
from kinfold.backends.gpu import drawing
from kinfold.backends.gpu.card import to_card, to_host
from kinfold.backends.gpu.passes import Passes
from kinfold.backends.gpu.tiles import CHANGED, INVALID, SLOW, TAKEN
from kinfold.backends.protocol import Pace, Picked, Rows, Step

if TYPE_CHECKING:
    from kinfold.backends.gpu.rows import GpuRows


class GpuAssignment:
    def __init__(self, rows: "GpuRows", k: int) -> None:
        self._k = k
        self._begin(rows)

    def _begin(self, rows: "GpuRows") -> None:
        self._rows = rows
        self._passes = Passes(rows.storage, self._k, rows.metric == "cosine", rows.moments)
        self._labels = self._passes.marks.labels
        self._costs: torch.Tensor | None = None

    def assign(self, centers: Array, ahead: Pace) -> Step:
        passes, self._costs = self._passes, None
        status = passes.run(centers, ahead)
        if status[INVALID.value]:
            raise self._rows.not_finite()
        changed, taken, slow = (int(status[entry.value]) for entry in (CHANGED, TAKEN, SLOW))
        return Step(to_host(passes.centers.points), to_host(passes.aims.weights), changed, taken, bool(slow))

    def hold(self, centers: Array, weights: Array) -> None:
        self._passes.aims.targets.copy_(to_card(centers, self._rows.card))
        self._passes.aims.weights.copy_(to_card(weights, self._rows.card))

    def absorb(self, batch: Rows) -> tuple[Array, float]:
        held, centers = self._passes.aims, self.centroids()
        self._begin(cast("GpuRows", batch))
        self.assign(centers, Pace(0))
        aims = self._passes.aims
        share = (aims.weights / (aims.weights + held.weights)).nan_to_num(0.0)
        aims.targets.copy_(held.targets.lerp(aims.targets, share[:, None]))
        aims.weights.add_(held.weights)
        return to_host(aims.weights), float((aims.targets - held.targets).square().sum())

    def centroids(self) -> Array:
        return to_host(self._passes.aims.targets)

    def _row_costs(self) -> torch.Tensor:
        if self._costs is None:
            self._costs = self._rows.squared_gaps(self._passes.centers.points, self._labels)
            self._costs *= self._rows.cost_unit
        return self._costs

    def cost(self) -> float:
        if not math.isfinite(cost := float(self._rows.weighted(self._row_costs()).sum())):
            raise self._rows.not_finite()
        return cost

    def cluster_costs(self) -> Array:
        return to_host(drawing.totals_by_label(self._rows.weighted(self._row_costs()), self._labels, self._k))

    def farthest(self, count: int) -> Picked:
        rows, costs = self._rows, self._row_costs()
        if rows.storage.weights is not None:
            costs = costs.where(rows.storage.weights > 0, -1.0)
        threshold = costs.topk(min(count, rows.n)).values[-1].clamp(min=0.0)
        far = (costs >= threshold).nonzero()[:, 0]  # topk alone settles ties by chance
        far = far[costs[far].argsort(descending=True, stable=True)[:count]]
        return Picked(rows.fetch(far), to_host(self._labels[far]), rows.weights_at(to_host(far)))

    def draw(self, clusters: Array, uniforms: Array) -> Array:
        rows = self._rows
        wanted = to_card(clusters, rows.card), to_card(uniforms, rows.card)
        return rows.fetch(drawing.draw_in_clusters(rows.weighted(self._row_costs()), self._labels, *wanted))

    def sample(self, per_cost: float, per_cluster: Array, seed: int) -> Rows:
        rows, card = self._rows, self._rows.card
        chances = to_card(per_cluster, card)[self._labels].add_(self._row_costs(), alpha=per_cost)
        chances = rows.weighted(chances).clamp_(max=1.0)
        luck = torch.rand(
            rows.n, dtype=torch.float64, device=card, generator=torch.Generator(card).manual_seed(seed)
        )
        kept = (luck < chances).nonzero()[:, 0]
        own = 1.0 if rows.storage.weights is None else rows.storage.weights[kept]
        return rows.sample(kept, own / chances[kept])

    def labels(self) -> Any:
        return self._rows.hand_over(self._labels)
