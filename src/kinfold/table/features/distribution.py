"""The values of a number column, sorted and weighted, so that no statistic depends on row order."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kinfold.arrays import Array
from kinfold.table.features.block import total_by

_LARGEST = 1e300  # leaves room for differences; some programs write the largest float for "no data"


@dataclass(frozen=True, eq=False)
class Distribution:
    """A weight of w is indistinguishable here from w copies of the row."""

    values: Array  # ascending, finite
    weights: Array  # positive

    @classmethod
    def of(cls, values: Array, weights: Array | None) -> "Distribution":
        """Summarise values, NaN where blank."""
        known = ~np.isnan(values)
        values = np.clip(values[known], -_LARGEST, _LARGEST)
        if weights is None:
            distinct, counts = np.unique(values, return_counts=True)
            return cls(distinct + 0.0, counts.astype(np.float64))  # + 0.0 settles the sign of zero
        distinct, lines = np.unique(values, return_inverse=True)
        return cls(distinct + 0.0, total_by(lines, weights[known], len(distinct)))

    @cached_property
    def cumulative(self) -> Array:
        return np.cumsum(self.weights)

    @property
    def total(self) -> float:
        return float(self.cumulative[-1])

    def index_at(self, ranks: Array | float) -> Array:
        """The index of the value that holds each rank, counted from 0."""
        return np.asarray(np.searchsorted(self.cumulative[:-1], ranks, side="right"))

    def at(self, rank: float) -> float:
        """The value at a rank, interpolated between whole ranks."""
        below = float(np.floor(rank))
        low, high = self.values[self.index_at(np.array([below, below + 1]))]
        return float(low + (high - low) * (rank - below))

    def quantile(self, share: float) -> float:
        """The quantile that NumPy's default method gives."""
        return self.at(share * (self.total - 1))

    def moments(self) -> tuple[float, float]:
        """The mean and the population standard deviation."""
        size = max(abs(self.values[0]), abs(self.values[-1]))
        unit = float(np.ldexp(1.0, np.frexp(size)[1] - 1))  # exact, and keeps squares within range
        values = self.values / unit
        mean = self._average(values)
        return mean * unit, float(np.sqrt(self._average(np.square(values - mean)))) * unit

    def shape(self) -> tuple[float, float]:
        """The skewness and the kurtosis."""
        mean, deviation = self.moments()
        if deviation == 0:
            return 0.0, 0.0
        scores = (self.values - mean) / deviation
        squares = np.square(scores)
        return self._average(squares * scores), self._average(np.square(squares))

    def mapped(self, values: Array) -> "Distribution":
        """The same weights on values that a never-falling function gave."""
        return replace(self, values=values)

    def mirrored(self) -> "Distribution":
        return Distribution(-self.values[::-1], self.weights[::-1])

    def between(self, low: float, high: float) -> "Distribution":
        inside = slice(np.searchsorted(self.values, low), np.searchsorted(self.values, high, side="right"))
        return Distribution(self.values[inside], self.weights[inside])

    def _average(self, values: Array) -> float:
        return float((values * self.weights).sum()) / self.total
