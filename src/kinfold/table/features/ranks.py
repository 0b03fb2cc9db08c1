"""Ordered labels to one feature."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from kinfold.arrays import Array
from kinfold.table.features.categories import CategoryCoder, Levels
from kinfold.table.features.distribution import Distribution
from kinfold.table.features.numbers import fit_number
from kinfold.table.scales import MOST_STEPS, steps_of
from kinfold.table.stored import require


@dataclass(frozen=True, eq=False)
class RankCoder(CategoryCoder):
    """A level is scaled as its step 1, 2, 3... would be. A blank, new or unranked one takes the median."""

    scores: tuple[float, ...] = ()  # of each level, and last of the median

    def __post_init__(self) -> None:
        super().__post_init__()
        require(len(self.scores) == len(self.levels) + 1 and max(map(abs, self.scores)) < 1e6, "a rank")

    @property
    def labels(self) -> tuple[str, ...]:
        return ("",)

    def _table(self) -> Array:
        return np.array([*self.scores, self.scores[-1]])[:, None]


def fit_ranks(found: Levels) -> tuple[RankCoder, str] | None:
    """Return the coder and its treatment in words, if the levels have an order."""
    if (steps := steps_of(found.keys.head(MOST_STEPS + 1).to_list())) is None:
        return None
    ranks = pl.Series([*steps, None], dtype=pl.Float64)
    number = fit_number(Distribution.of(ranks[:-1].to_numpy(), found.weights), "auto")[0]
    scores = number.encode(ranks).table[:, 0]
    shares = found.weights / found.weights.sum()
    coder = RankCoder(tuple(found.spellings), shares, np.empty(0, np.uint64), scores=tuple(scores.tolist()))
    lowest, highest = (found.spellings[int(pick(ranks.to_numpy()))] for pick in (np.nanargmin, np.nanargmax))
    return coder, f"ranked from {lowest!r} to {highest!r}, standardised"
