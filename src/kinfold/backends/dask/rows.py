"""Rows in a Dask array or frame."""

import operator
from functools import cached_property, partial
from typing import Any

import numpy as np

from kinfold.arrays import Array
from kinfold.backends.cpu.prepare import checked_centers, frozen
from kinfold.backends.cpu.rows import CpuRows, draw_rows
from kinfold.backends.dask import tasks
from kinfold.backends.dask.assignment import DaskAssignment
from kinfold.backends.dask.holding import checked, hold
from kinfold.backends.dask.inputs import row_blocks, weight_blocks
from kinfold.backends.dask.partitions import Partitions
from kinfold.backends.kinds import NO_LAZY_SILHOUETTE
from kinfold.backends.protocol import Metric, Nearest, Seeding
from kinfold.backends.threads import one_thread
from kinfold.errors import InputError


def _measure(block: Any, method: str, centers: Array, metric: Metric, dtype: Any, empty: Array) -> Array:
    """What the in-memory rows' method of this name gives for one block."""
    block = checked(block, centers.shape[1])
    if not len(block):
        return empty
    with one_thread():
        found = getattr(CpuRows.of(block.astype(dtype, copy=False), None, metric), method)(centers)
    return np.column_stack(found) if isinstance(found, Nearest) else found


def _earliest(count: int, first: tuple[Array, Array], second: tuple[Array, Array]) -> tuple[Array, Array]:
    times, indices = (np.concatenate(pair) for pair in zip(first, second, strict=True))
    order = times.argsort(kind="stable")[:count]
    return times[order], indices[order]


class DaskRows:
    """Labels and distances are lazy and follow the source. Anything else first persists the partitions."""

    remote, bulk = True, False

    def __init__(self, source: Any, weights: Any, metric: Metric) -> None:
        self._source, self._weights, self.metric = source, weights, metric
        self.d: int = source.shape[1]
        self.dtype: np.dtype[Any] = np.dtype(np.float32 if source.dtype == np.float32 else np.float64)
        self.density = float(self.d)

    @classmethod
    def of(cls, data: Any, header: Any, weights: Any, metric: Metric) -> "DaskRows":
        source = row_blocks(data, header)
        return cls(source, None if weights is None else weight_blocks(weights, source), metric)

    @cached_property
    def partitions(self) -> Partitions:
        return hold(self._source, self._weights, self.dtype, self.metric)

    @cached_property
    def n(self) -> int:
        return int(self.partitions.edges[-1])

    def variance(self) -> float:
        # The origin is a median of sorts, so the subtraction loses few digits.
        origin = self.partitions.origin
        moments: Array = self.partitions.fold(tasks.moments, operator.add, 8 * self.d, origin) / self.n
        return max(float(moments[-1] - np.square(moments[:-1]).sum()), 0.0) / self.d

    def _pick(self, indices: Array) -> tuple[Array, Array]:
        parts = self.partitions
        homes = parts.edges.searchsorted(indices, side="right") - 1
        picked, order = parts.spread(tasks.pick, homes, indices - parts.edges[homes])
        blocks, weights = zip((np.empty((0, self.d), self.dtype), np.empty(0)), *picked, strict=True)
        rearranged = order if (np.diff(order) < 0).any() else slice(None)
        return np.concatenate(blocks)[rearranged], np.concatenate(weights)[rearranged]

    def take(self, indices: Array) -> Array:
        return self._pick(indices)[0].astype(np.float64)

    def weights_at(self, indices: Array) -> Array:
        return self._pick(indices)[1] if self.partitions.weighted else np.ones(len(indices))

    def draw(self, count: int, rng: np.random.Generator, replace: bool = True) -> Array:
        parts = self.partitions
        if not parts.weighted:
            return draw_rows(self.n, None, count, rng, replace)
        if not replace:
            seed = int(rng.integers(2**62))
            return parts.fold(tasks.race, partial(_earliest, count), 16 * count, count, seed)[1]
        running = np.r_[0, parts.masses.cumsum()]
        marks = rng.random(count) * running[-1]
        homes = running.searchsorted(marks, side="right") - 1
        found, order = parts.spread(tasks.find_by_weight, homes, marks - running[homes])
        return np.concatenate(found)[order]

    def subset(self, indices: Array, weights: Array | None = None) -> CpuRows:
        block, own = self._pick(indices)
        if weights is None and self.partitions.weighted:
            weights = own
        return CpuRows(frozen(block), weights, self.metric)

    def start(self, k: int, once: bool = False) -> DaskAssignment:
        return DaskAssignment(self, k, once)

    def start_seeding(self) -> Seeding:
        raise InputError("Seeding on Dask would take a pass for each center. Seed on a sample of the rows.")

    def _lazily(self, method: str, centers: Array, empty: Array) -> Any:
        centers = checked_centers(centers, self.d).copy()
        measure = partial(
            _measure, method=method, centers=centers, metric=self.metric, dtype=self.dtype, empty=empty
        )
        chunks, dropped = (self._source.chunks[0], *empty.shape[1:]), [1] if empty.ndim == 1 else []
        return self._source.map_blocks(measure, chunks=chunks, drop_axis=dropped, meta=empty, token=method)

    def nearest(self, centers: Array) -> Any:
        return self._lazily("nearest", centers, np.empty(0, np.int32))

    def two_nearest(self, centers: Array) -> Nearest:
        found = self._lazily("two_nearest", centers, np.empty((0, 4)))
        return Nearest(found[:, 0].astype(np.int32), found[:, 1], found[:, 2].astype(np.int32), found[:, 3])

    def distances(self, centers: Array) -> Any:
        return self._lazily("distances", centers, np.empty((0, len(centers)), self.dtype))

    def silhouette_means(self, labels: Array) -> tuple[Array, Array]:
        raise InputError(NO_LAZY_SILHOUETTE)
