"""Dense rows that a GPU measures."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from triton import cdiv

from kinfold.arrays import Array
from kinfold.backends.cpu.prepare import checked_centers, fits_float32, not_finite
from kinfold.backends.cpu.rows import CpuRows, draw_rows
from kinfold.backends.gpu import layout, measuring
from kinfold.backends.gpu.assignment import GpuAssignment
from kinfold.backends.gpu.card import launch, to_card, to_host, to_numpy
from kinfold.backends.gpu.drawing import draw_by_mass, running_mass
from kinfold.backends.gpu.intake import take_in
from kinfold.backends.gpu.moments import Moments, measure_moments
from kinfold.backends.gpu.passes import Passes
from kinfold.backends.gpu.seeding import GpuSeeding
from kinfold.backends.gpu.silhouette import silhouette_means
from kinfold.backends.gpu.storage import Storage
from kinfold.backends.gpu.tiles import INVALID
from kinfold.backends.protocol import Metric, Nearest, Pace, Rows
from kinfold.errors import InputError

_HOST_VALUES = 1 << 17  # the host has searched a smaller sample before the card has started on it


class GpuRows:
    remote, bulk = False, True

    def __init__(self, storage: Storage, metric: Metric, hand_over: Callable[[torch.Tensor], Any]) -> None:
        self.storage, self.metric, self.card = storage, metric, storage.card
        self.hand_over = hand_over  # turns a result into the caller's kind of array
        self.n, self.d = map(int, storage.values.shape)
        self.dtype: np.dtype[Any] = np.dtype(f"f{storage.values.itemsize}")
        self.density = float(self.d)
        self.cost_unit = 0.5 if metric == "cosine" else 1.0  # 1 - cos is half the squared gap

    @classmethod
    def of(cls, data: Any, weights: Any, metric: Metric, device: str) -> "GpuRows":
        storage, hand_over = take_in(data, weights, device)
        rows = cls(storage, metric, hand_over)
        return cls(rows._as_directions(), metric, hand_over) if metric == "cosine" else rows

    def _as_directions(self) -> Storage:
        storage, card = self.storage, self.card
        zero = torch.zeros(1, self.d, dtype=torch.float64, device=card)
        squares = self.squared_gaps(zero, torch.zeros(self.n, dtype=torch.int32, device=card))
        if not math.isfinite(squares.max()):
            raise self.not_finite()
        aimed = squares > 0
        factors = squares.rsqrt().clamp(max=torch.finfo(storage.dtype).max).where(aimed, 0.0)
        # A row of zeros is equally far from every center, so it has no say in where they go.
        voting = self.weighted(aimed.double())
        weights = storage.weights if aimed.all() or not voting.any() else voting
        return replace(storage, weights=weights, factors=factors.to(storage.dtype))

    def not_finite(self) -> InputError:
        return not_finite(np.array([block.cells.max().item() for _, block in self.storage.blocks()]))

    @cached_property
    def moments(self) -> Moments:
        if (moments := measure_moments(self.storage)) is None:
            raise self.not_finite()
        return moments

    def variance(self) -> float:
        return self.moments.variance

    def weighted(self, amounts: torch.Tensor) -> torch.Tensor:
        return amounts if self.storage.weights is None else amounts * self.storage.weights

    def fetch(self, indices: torch.Tensor) -> Array:
        return to_host(self.storage.take(indices).double())

    def take(self, indices: Array) -> Array:
        return self.fetch(to_card(indices, self.card))

    def weights_at(self, indices: Array) -> Array:
        weights = self.storage.weights
        return np.ones(len(indices)) if weights is None else to_host(weights[to_card(indices, self.card)])

    @cached_property
    def _running_weight(self) -> torch.Tensor:
        return running_mass(self.storage.weights)

    def draw(self, count: int, rng: np.random.Generator, replace: bool = True) -> Array:
        weights = self.storage.weights
        if weights is not None and replace:
            return to_host(draw_by_mass(self._running_weight, to_card(rng.random(count), self.card)))
        return draw_rows(self.n, None if weights is None else to_host(weights), count, rng, replace)

    def subset(self, indices: Array, weights: Array | None = None) -> CpuRows:
        if weights is None and self.storage.weights is not None:
            weights = self.weights_at(indices)
        matrix = to_host(self.storage.take(to_card(indices, self.card)))
        return CpuRows.of(matrix, weights, self.metric)

    def sample(self, indices: torch.Tensor, weights: torch.Tensor) -> Rows:
        if len(indices) * self.d <= _HOST_VALUES:
            return self.subset(to_host(indices), to_host(weights))
        return GpuRows(self.storage.subset(indices, weights), self.metric, to_numpy)

    def start(self, k: int, once: bool = False) -> GpuAssignment:
        if self.metric == "manhattan":
            raise InputError(
                "k-medians only predicts and transforms on a GPU. Use the device 'cpu' for the rest."
            )
        return GpuAssignment(self, k)

    def start_seeding(self) -> GpuSeeding:
        return GpuSeeding(self)

    def nearest(self, centers: Array) -> Any:
        if self.metric == "manhattan":  # which no matrix product can screen
            return self.hand_over(to_card(self.two_nearest(centers).labels, self.card))
        centers = checked_centers(centers, self.d)
        passes = Passes(self.storage, len(centers), False, None)
        if passes.run(centers, Pace(0))[INVALID.value]:
            raise self.not_finite()
        return self.hand_over(passes.marks.labels)

    def squared_gaps(self, points: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        """From each row to the point of its label."""
        out, tiles = points.new_empty(self.n), layout.streaming(self.d)
        for span, block in self.storage.blocks():
            n = len(block.cells)
            programs = cdiv(n, tiles["ROWS"])
            launch(
                measuring.row_costs, self.card, programs, block, points, labels[span], out[span], n, **tiles
            )
        return out

    def cost_tables(self, points: torch.Tensor) -> Iterator[tuple[slice, torch.Tensor]]:
        """Squared or Manhattan distances to all points, in the points' precision, block by block."""
        columns, k = points.T.contiguous(), len(points)
        (rows, lanes), manhattan = (128, 16) if k <= 16 else (64, 64), self.metric == "manhattan"
        for span, block in self.storage.blocks(k * points.itemsize):
            n = len(block.cells)
            table, programs = points.new_empty(n, k), cdiv(n, rows) * cdiv(k, lanes)
            launch(
                measuring.cost_table,
                self.card,
                programs,
                block,
                columns,
                table,
                n,
                k,
                self.d,
                rows,
                lanes,
                manhattan,
            )
            yield span, table

    @property
    def safe_dtype(self) -> torch.dtype:
        """The rows' own precision where squared gaps are safe in it."""
        return self.storage.dtype if fits_float32(self.storage.frame.scale.item()) else torch.float64

    def _distance_tables(self, centers: Array, dtype: torch.dtype) -> Iterator[tuple[slice, torch.Tensor]]:
        factors = self.storage.factors
        for span, table in self.cost_tables(to_card(checked_centers(centers, self.d), self.card).to(dtype)):
            if not math.isfinite(table.max()):
                raise OverflowError
            if factors is None:
                yield span, table.sqrt_() if self.metric == "euclidean" else table
            else:
                yield span, table.mul_(self.cost_unit).masked_fill_(factors[span, None] == 0, 1.0)

    def _without_overflow(self, measure: Callable[[torch.dtype], Any], *dtypes: torch.dtype) -> Any:
        for dtype in dtypes:
            try:
                return measure(dtype)
            except OverflowError:
                continue
        raise self.not_finite()

    def two_nearest(self, centers: Array) -> Nearest:
        def measure(dtype: torch.dtype) -> Nearest:
            labels, distances = np.full((2, self.n), -1, np.int32), np.full((2, self.n), np.inf)
            for span, table in self._distance_tables(centers, dtype):
                for rank in range(min(2, len(centers))):
                    least, chosen = table.min(1)
                    labels[rank, span], distances[rank, span] = to_host(chosen), to_host(least)
                    table.scatter_(1, chosen[:, None], math.inf)
            return Nearest(labels[0], distances[0], labels[1], distances[1])

        return self._without_overflow(measure, torch.float64)

    def distances(self, centers: Array) -> Any:
        def measure(dtype: torch.dtype) -> Any:
            home = "cpu" if self.hand_over is to_numpy else self.card
            out = torch.empty(self.n, len(centers), dtype=self.storage.dtype, device=home)
            for span, table in self._distance_tables(centers, dtype):
                out[span] = table
            return out.numpy() if self.hand_over is to_numpy else self.hand_over(out)

        return self._without_overflow(measure, self.safe_dtype, torch.float64)

    def silhouette_means(self, labels: Array) -> tuple[Array, Array]:
        measure = partial(silhouette_means, self.storage, labels, self.metric)
        inside, outside = self._without_overflow(measure, self.safe_dtype, torch.float64)
        return inside * self.cost_unit, outside * self.cost_unit
