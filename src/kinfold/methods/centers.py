"""Assignment to the nearest center: k-means, k-medians and spherical k-means."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kinfold.arrays import Array
from kinfold.backends import Metric, Nearest, as_rows
from kinfold.backends.cpu.prepare import unit_rows
from kinfold.methods.assigner import Assigner
from kinfold.methods.stored import Data, Stored


def as_costs(distances: Array, metric: Metric) -> Array:
    """Turn distances into the terms that the metric's objective adds up."""
    return np.square(distances, dtype=np.float64) if metric == "euclidean" else distances.astype(np.float64)


def cluster_centers(matrix: Array, labels: Array, k: int, metric: Metric = "euclidean") -> Array:
    """Return the (k, d) centers that suit the labels best. No cluster may be empty."""
    if metric == "manhattan":
        return np.array([np.median(matrix[labels == cluster], axis=0) for cluster in range(k)], np.float64)
    scaled = unit_rows(matrix)[0] if metric == "cosine" else matrix
    sums = np.column_stack([np.bincount(labels, column, k) for column in scaled.T])
    return unit_rows(sums)[0] if metric == "cosine" else sums / np.bincount(labels, minlength=k)[:, None]


@dataclass(frozen=True, eq=False)
class Centers(Assigner):
    """A row goes to its nearest center."""

    kind = "centers"

    def scores(self, block: Array) -> Array:
        return self.distances(block)

    def labels(self, matrix: Array) -> Array:
        labels: Array = as_rows(matrix, metric=self.metric).nearest(self.centers)
        return labels

    def assign(self, matrix: Array) -> Nearest:
        return as_rows(matrix, metric=self.metric).two_nearest(self.centers)

    def renumbered(self, order: Array) -> Self:
        return replace(self, centers=self.centers[order])

    def to_data(self) -> Data:
        return self._data()

    @classmethod
    def from_stored(cls, stored: Stored) -> Self:
        return cls(*cls._read_centers(stored))


@dataclass(frozen=True, eq=False)
class PricedCenters(Assigner):
    """A row goes where its cost plus the cluster's price is least: the boundaries that size limits drew."""

    kind = "priced-centers"

    prices: Array  # (k,), high for a cluster that had to turn rows away

    def scores(self, block: Array) -> Array:
        priced: Array = as_costs(self.distances(block), self.metric) + self.prices
        return priced

    def renumbered(self, order: Array) -> Self:
        return replace(self, centers=self.centers[order], prices=self.prices[order])

    def to_data(self) -> Data:
        return self._data(prices=self.prices)

    @classmethod
    def from_stored(cls, stored: Stored) -> Self:
        centers, metric = cls._read_centers(stored)
        return cls(centers, metric, stored.numbers("prices", (len(centers),)))
