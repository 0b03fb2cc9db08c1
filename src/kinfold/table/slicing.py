"""Long columns a slice at a time, so that intermediate copies stay small."""

from collections.abc import Callable

import polars as pl

SLICE_ROWS = 2**16


def slices(length: int, rows: int | None = None) -> list[slice]:
    """At least one slice, so that an empty column keeps its type."""
    rows = rows or SLICE_ROWS
    return [slice(start, start + rows) for start in range(0, max(length, 1), rows)]


def by_slice(cells: pl.Series, convert: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """`convert(cells)`, for a function that takes each cell by itself."""
    return pl.concat([convert(cells[part]) for part in slices(len(cells))], rechunk=False)


def distinct_of(cells: pl.Series) -> pl.Series:
    """The different values, in any order and without null."""
    if len(cells) > SLICE_ROWS and 16 * cells.head(SLICE_ROWS // 4).n_unique() < SLICE_ROWS // 4:
        cells = by_slice(cells, pl.Series.unique)
    return cells.unique().drop_nulls()
