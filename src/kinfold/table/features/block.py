"""What a coder makes of a column. A row's features depend on that row's cell alone, to the last bit."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from kinfold.arrays import Array
from kinfold.table.plan import OddCells
from kinfold.table.slicing import SLICE_ROWS, distinct_of, slices

_ROWS_AT_ONCE = 8192


@dataclass(frozen=True, eq=False)
class Block:
    """The features of one column. Repeated values share a line of `table`, so a block stays small."""

    table: Array  # (m, width) float64
    silent: Array  # (n,) bool: the cell says nothing, and was given a neutral value
    lines: Array | None = None  # (n,) each row's line of `table`; None when there is a line for each row
    odd: OddCells | None = None
    unseen: Array | None = None  # (n,) bool

    def write(self, out: Array, gains: Array) -> None:
        """Fill out (n, width), each feature times its gain."""
        largest = float(np.finfo(out.dtype).max) ** 0.4  # so that sums of squares stay finite
        scaled = out if self.lines is None else np.empty(self.table.shape, out.dtype)
        for part in slices(len(self.table), _ROWS_AT_ONCE):
            scaled[part] = np.clip(self.table[part] * gains, -largest, largest)
        if self.lines is not None:
            for part in slices(len(out), _ROWS_AT_ONCE):
                out[part] = scaled.take(self.lines[part], axis=0)


def factorize(values: pl.Series) -> tuple[pl.Series, Array]:
    """Return the sorted distinct strings and each row's index in them; a null gets the index past the end."""
    distinct = distinct_of(values).sort()
    levels, lines = pl.Enum(distinct), np.empty(len(values), dtype=np.uint32)
    # Every cast goes through all the levels, so many of them call for long slices.
    for part in slices(len(values), max(SLICE_ROWS, 8 * len(distinct))):
        lines[part] = values[part].cast(levels).to_physical().cast(pl.UInt32).fill_null(len(distinct))
    return distinct, lines


def total_by(lines: Array, weights: Array | None, size: int) -> Array:
    """The weight of each of `size` lines, the same to the last bit in any row order."""
    if weights is None:
        return np.bincount(lines, minlength=size)[:size].astype(np.float64)
    order = np.argsort(weights)
    return np.bincount(lines[order], weights[order], minlength=size)[:size]
