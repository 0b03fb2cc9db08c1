"""Rows in this machine's memory, dense or sparse."""

from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from kinfold.arrays import Array
from kinfold.backends.cpu import exact, pairs
from kinfold.backends.cpu.assignment import CpuAssignment
from kinfold.backends.cpu.medians import SortedColumns
from kinfold.backends.cpu.prepare import (
    TYPICAL_ROWS,
    as_matrix,
    checked_centers,
    checked_weights,
    find_typical_row,
    fits_float32,
    frozen,
    not_finite,
    scale_for,
    sparse_arrays,
    unit_rows,
)
from kinfold.backends.cpu.seeding import CpuSeeding
from kinfold.backends.cpu.storage import Centers, Dense, Sparse, Store
from kinfold.backends.cpu.target import TILE, aligned_zeros, padded
from kinfold.backends.protocol import Metric, Nearest, Pace
from kinfold.backends.threads import run_team
from kinfold.errors import InputError

_ALL = frozen(np.empty(0, np.intp))
_EQUAL = frozen(np.empty(0))
_COPIED_BYTES = 1 << 21  # a smaller subset is copied, to stay in cache; a larger one is read in place


def draw_rows(n: int, weights: Array | None, count: int, rng: np.random.Generator, replace: bool) -> Array:
    """Any draw but one by weight with replacement, which a back end does where its weights are."""
    if weights is None:
        return rng.integers(n, size=count) if replace else rng.choice(n, count, replace=False)
    with np.errstate(divide="ignore"):  # a race of exponential clocks, in which weight 0 comes last
        return (rng.standard_exponential(n) / weights).argsort()[:count]


class CpuRows:
    remote = bulk = False

    def __init__(
        self,
        matrix: Any,
        weights: Array | None,
        metric: Metric,
        picks: Array | None = None,
        parent: Store | None = None,
    ) -> None:
        self._matrix, self._picks = matrix, picks
        self.weights, self.metric, self.dtype = weights, metric, matrix.dtype
        self.n, self.d = matrix.shape[0] if picks is None else len(picks), matrix.shape[1]
        # Cosine rows have length 1 and kernels treat them as Euclidean: 1 - cos is half the squared gap.
        self.cost_unit = 0.5 if metric == "cosine" else 1.0
        shared = (
            _ALL if picks is None else frozen(picks, np.intp),
            _EQUAL if weights is None else frozen(weights, np.float64),
            self.n,
            metric == "manhattan",
        )
        self.store: Store
        if isinstance(matrix, np.ndarray):
            self.store, self.density = Dense(matrix, *shared), float(self.d)
        else:
            values, columns, starts = parent[:3] if isinstance(parent, Sparse) else sparse_arrays(matrix)
            self.store = Sparse(values, columns, starts, *shared)
            self.density = matrix.nnz / matrix.shape[0]
        self._aimless: Array | None = None  # cosine rows of length 0

    @classmethod
    def of(cls, data: Any, weights: Array | None, metric: Metric) -> "CpuRows":
        matrix = as_matrix(data)
        if weights is not None:
            weights = checked_weights(weights, matrix.shape[0])
        if metric != "cosine":
            return cls(matrix, weights, metric)
        matrix, aimless = unit_rows(matrix)
        rows = cls(matrix, weights, metric)
        if aimless.any():
            # Such a row is equally far from every center, so it has no say in where they go.
            voting = np.where(aimless, 0.0, 1.0 if weights is None else weights)
            rows = cls(matrix, voting if voting.any() else weights, metric)
            rows._aimless = aimless
        return rows

    @cached_property
    def frame(self) -> tuple[Array, float]:
        """An origin among the rows and a scale near 1 / their spread. They affect speed, never labels."""
        origin = np.zeros(padded(self.d, TILE))
        if isinstance(self.store, Sparse):
            some = np.sort(np.abs(self.store.values[:: 1 + len(self.store.values) // 64]))
            return origin, scale_for(float(some[len(some) // 2]) if len(some) else 0.0)
        return origin, scale_for(find_typical_row(self.store, np.empty((TYPICAL_ROWS, self.d)), origin))

    @cached_property
    def sorted_columns(self) -> SortedColumns:
        return SortedColumns(self._matrix, self._picks)

    @cached_property
    def panel_dtype(self) -> np.dtype[Any]:
        """The rows' own precision where squared gaps are safe in it, for costs that decide no label."""
        return self.dtype if isinstance(self.store, Dense) and self._fits_float32 else np.dtype(np.float64)

    @property
    def label_dtype(self) -> DTypeLike:
        """The precision of panels that decide labels. Sparse costs come with a bound on their error."""
        return np.float32 if isinstance(self.store, Sparse) and self._fits_float32 else np.float64

    @property
    def _fits_float32(self) -> bool:
        return fits_float32(self.frame[1])

    @staticmethod
    def lanes(dtype: DTypeLike) -> int:
        return TILE * 4 // np.dtype(dtype).itemsize

    def blank_centers(self, k: int, dtype: DTypeLike, panels: bool = True) -> Centers:
        lanes, depth = self.lanes(dtype), self.d + isinstance(self.store, Sparse)
        shape = -(-k // lanes) if panels else 0, depth, lanes
        return Centers(np.zeros((k, self.d)), np.zeros((2, k)), aligned_zeros(shape, dtype))

    def centers(self, points: Array, dtype: DTypeLike) -> Centers:
        centers = self.blank_centers(len(points), dtype)
        centers.points[:] = points
        exact.lay_out_all(self.store, centers)
        return centers

    def not_finite(self) -> InputError:
        return not_finite(self.store.values)

    def block(self, indices: Array) -> Any:
        """These rows as they are stored."""
        indices = indices if self._picks is None else self._picks[indices]
        return self._matrix.take(indices, axis=0) if isinstance(self.store, Dense) else self._matrix[indices]

    def take(self, indices: Array) -> Array:
        block = self.block(indices)
        return np.asarray(block if isinstance(self.store, Dense) else block.toarray(), np.float64)

    def weights_at(self, indices: Array) -> Array:
        return np.ones(len(indices)) if self.weights is None else self.weights[indices]

    @cached_property
    def _running_weight(self) -> Array:
        return self.weights_at(np.arange(self.n)).cumsum()

    def draw(self, count: int, rng: np.random.Generator, replace: bool = True) -> Array:
        if self.weights is None or not replace:
            return draw_rows(self.n, self.weights, count, rng, replace)
        running = self._running_weight
        return running.searchsorted(rng.random(count) * running[-1], side="right")

    def subset(self, indices: Array, weights: Array | None = None) -> "CpuRows":
        if weights is None and self.weights is not None:
            weights = self.weights[indices]
        if isinstance(self.store, Dense) and len(indices) * self.d * self.dtype.itemsize <= _COPIED_BYTES:
            return CpuRows(frozen(self.block(indices)), weights, self.metric)
        picks = indices if self._picks is None else self._picks[indices]
        return CpuRows(self._matrix, weights, self.metric, picks, self.store)

    def variance(self) -> float:
        run = CpuRows(self._matrix, None, "euclidean", self._picks).start(1)
        run.assign(self.frame[0][None, : self.d], Pace(1))
        return run.cost() / (self.n * self.d)

    def start(self, k: int, once: bool = False) -> CpuAssignment:
        return CpuAssignment(self, k, once)

    def start_seeding(self) -> CpuSeeding:
        return CpuSeeding(self)

    def nearest(self, centers: Array) -> Array:
        centers = checked_centers(centers, self.d)
        return self.start(len(centers), once=True).label(centers)

    def two_nearest(self, centers: Array) -> Nearest:
        laid = self.centers(checked_centers(centers, self.d), np.float64)
        labels, costs = np.empty((2, self.n), np.int32), np.empty((2, self.n))
        room = 4 * padded(len(centers), TILE)
        run_team(
            lambda gate: exact.find_two_nearest(gate, self.store, laid, np.empty(room), labels, costs),
            self.n * len(laid.panels) * (40 + self.density),
        )
        if labels[0].min() < 0:
            raise self.not_finite()
        distances = np.sqrt(costs, out=costs) if self.metric == "euclidean" else self._finish(costs.T).T
        return Nearest(labels[0], distances[0], labels[1], distances[1])

    def _finish(self, costs: Array) -> Array:
        """Turn (n, any) kernel costs into 1 - cos, where that is the metric."""
        if self.metric == "cosine":
            costs *= self.cost_unit
            if self._aimless is not None:
                costs[self._aimless] = 1.0
        return costs

    def distances(self, centers: Array) -> Array:
        centers = checked_centers(centers, self.d)
        out = np.empty((self.n, len(centers)), self.dtype)
        if any(self._fill(centers, dtype, out) for dtype in (self.panel_dtype, np.float64)):
            return self._finish(out)
        raise self.not_finite()

    def _fill(self, centers: Array, dtype: DTypeLike, out: Array) -> bool:
        laid, root, overflow = self.centers(centers, dtype), self.metric == "euclidean", np.zeros(1, bool)
        run_team(
            lambda gate: exact.fill_distances(gate, self.store, laid, root, np.empty(TILE), out, overflow),
            self.n * len(laid.panels) * (20 + self.density),
        )
        return not overflow[0]

    def silhouette_means(self, labels: Array) -> tuple[Array, Array]:
        order = labels.argsort(kind="stable")
        ordered = self.subset(order)
        inside, outside = np.empty(self.n), np.empty(self.n)
        for dtype in (self.panel_dtype, np.dtype(np.float64)):
            with suppress(OverflowError):
                inside[order], outside[order] = pairs.silhouette_means(ordered, np.bincount(labels), dtype)
                return inside, outside
        raise self.not_finite()
