"""Everything that turns one used column into its features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from kinfold.arrays import Array
from kinfold.table.features.block import Block
from kinfold.table.features.categories import CategoryCoder, Levels, numbers_as_levels
from kinfold.table.features.dates import DateCoder
from kinfold.table.features.numbers import NumberCoder
from kinfold.table.features.ranks import RankCoder
from kinfold.table.features.text import TextCoder, mostly_distinct
from kinfold.table.parse.formats import Format
from kinfold.table.plan import LARGEST_WEIGHT, Kind, OddCells
from kinfold.table.slicing import SLICE_ROWS, slices
from kinfold.table.stored import require

Coder = NumberCoder | CategoryCoder | RankCoder | DateCoder | TextCoder

_KINDS: dict[type, Kind] = {
    NumberCoder: "number",
    CategoryCoder: "category",
    RankCoder: "category",
    DateCoder: "date",
    TextCoder: "text",
}


@dataclass(frozen=True, eq=False)
class Marks:
    """What is left of a block once its features are written."""

    silent: Array
    odd: OddCells | None
    unseen: Array | None


@dataclass(frozen=True, eq=False)
class Recipe:
    name: str
    format: Format
    coder: Coder
    gains: Array  # (width,) the user's weight, shared out among near-duplicates

    def __post_init__(self) -> None:
        require(self.gains.shape == (len(self.coder.labels),), "a column's number of features")
        require(self.gains.min() > 0 and self.gains.max() <= LARGEST_WEIGHT, "a column's weight")
        formats = ("number", "text") if self.kind == "category" else (self.kind,)
        require(self.format.kind in formats, "a column's format")

    @property
    def kind(self) -> Kind:
        return _KINDS[type(self.coder)]

    def apply(self, values: pl.Series) -> tuple[pl.Series, Block]:
        """Return the parsed values as profiles should show them, and their features."""
        if not isinstance(self.coder, CategoryCoder):
            return values, self.coder.encode(values)
        if values.dtype == pl.String and (block := self.coder.encode_familiar(values)):
            return values, block
        found = levels_of(values, None)
        return self.coder.spelt(found), self.coder.encode(found)

    def write(self, values: pl.Series, out: Array) -> tuple[pl.Series, Marks]:
        """Like `apply`, with the features written to `out` (n, width)."""
        if len(values) <= SLICE_ROWS or not self._works_row_by_row(values):
            values, block = self.apply(values)
            block.write(out, self.gains)
            return values, Marks(block.silent, block.odd, block.unseen)
        # These coders make several arrays as long as their input, just when the matrix is held too.
        silent, rows, scores = np.empty(len(values), dtype=bool), [], []
        for part in slices(len(values)):
            marks = self.write(values[part], out[part])[1]
            silent[part] = marks.silent
            if marks.odd is not None:
                rows.append(marks.odd.rows + part.start)
                scores.append(marks.odd.scores)
        odd = OddCells(np.concatenate(rows), np.concatenate(scores)) if rows else None
        return values, Marks(silent, odd, None)

    def _works_row_by_row(self, values: pl.Series) -> bool:
        """Repeated texts are encoded once for the whole column, which saves nothing when most differ."""
        if isinstance(self.coder, TextCoder):
            return mostly_distinct(values)
        return isinstance(self.coder, NumberCoder | DateCoder)


def levels_of(values: pl.Series, weights: Array | None) -> Levels:
    return Levels.of(values if values.dtype == pl.String else numbers_as_levels(values), weights)


def feature_slices(recipes: Sequence[Recipe]) -> list[slice]:
    """Where each recipe's features lie in the matrix."""
    stops = np.cumsum([len(recipe.gains) for recipe in recipes]).tolist()
    return [slice(stop - len(recipe.gains), stop) for recipe, stop in zip(recipes, stops, strict=True)]
