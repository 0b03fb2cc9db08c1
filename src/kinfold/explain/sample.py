"""The rows that an explanation looks at: all of a small table, a reweighted part of a large one."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kinfold.arrays import Array


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows in the study's seeded random order, so that the order of the input changes nothing."""

    rows: Array  # (m,), positions in the input
    groups: Array  # (m,), from 0 to g - 1
    weights: Array  # (m,), positive: how much of the table each row stands for
    totals: Array  # (g,), the weight of each group in the whole table

    @classmethod
    def of(cls, rows: Array, groups: Array, weights: Array, n_groups: int) -> Self:
        return cls(rows, groups, weights, np.bincount(groups, weights, n_groups))

    def __len__(self) -> int:
        return len(self.rows)

    def sum_by_group(self, values: Array) -> Array:
        """Return the weighted sum of (m,) values in each group."""
        return np.bincount(self.groups, self.weights * values, len(self.totals))

    def thinned(self, limit: int, evenness: float = 0.5) -> tuple[Self, Array]:
        """Return about `limit` of the rows, and their positions in this sample.

        `evenness` is the part of the limit that is shared equally among the groups, which keeps small groups
        whole. A row's chance grows with its weight, so no heavy row is lost, and each group keeps its total.
        """
        if len(self) <= limit:
            return self, np.arange(len(self))
        n_groups = len(self.totals)
        quota = limit * ((1 - evenness) * self.totals / self.totals.sum() + evenness / n_groups)
        sizes = np.bincount(self.groups, minlength=n_groups)
        rate = np.where(sizes <= quota, np.inf, ratio(quota, self.totals))
        chance = np.minimum(1, rate[self.groups] * self.weights)
        # The rows are already shuffled, so a row's place is its random draw.
        wanted = np.arange(len(self)) < chance * len(self)
        lost = np.bincount(self.groups[wanted], minlength=n_groups) == 0
        kept = np.flatnonzero(wanted | lost[self.groups])
        groups, weights = self.groups[kept], self.weights[kept] / chance[kept]
        weights *= ratio(self.totals, np.bincount(groups, weights, n_groups))[groups]
        return type(self)(self.rows[kept], groups, weights, self.totals), kept


def ratio(top: Array, bottom: Array | float, otherwise: float = 0.0) -> Array:
    """Divide, giving `otherwise` where the bottom is not positive."""
    out = np.full(np.broadcast_shapes(np.shape(top), np.shape(bottom)), otherwise)
    np.divide(top, bottom, out=out, where=np.asarray(bottom) > 0)
    return out
