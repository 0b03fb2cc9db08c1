"""The columns that kinfold adds to a table. Their names always mean ours."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import polars as pl

from kinfold.table.source import Table

OUR_COLUMNS = ("cluster", "cluster_name", "distance", "runner_up", "confidence", "outlier")
_SUFFIX = "_input"


def kept_names(columns: Sequence[str], ours: Collection[str] = OUR_COLUMNS) -> list[str]:
    """The input's column names, with a suffix on any that is one of ours."""
    return [_suffixed(name, columns) if name in ours else name for name in columns]


def ours_among(labelled: list[str]) -> list[str]:
    """The columns of a labelled table that are not the user's: OUR_COLUMNS, and those of a recipe."""
    return labelled[labelled.index(OUR_COLUMNS[0]) :]


def added_columns(columns: Collection[str]) -> tuple[str, ...]:
    """OUR_COLUMNS, if the table is itself an output of kinfold."""
    return OUR_COLUMNS if set(OUR_COLUMNS) <= set(columns) else ()


def with_inputs_restored(table: Table) -> Table:
    """In an output of kinfold, `distance` is ours. Let a model find the user's column of that name."""
    columns = table.frame.columns
    ours = [name for name in added_columns(columns) if name + _SUFFIX in columns]
    if not ours:
        return table
    cells = table.frame.to_dict()
    return replace(table, frame=pl.DataFrame(cells | {name: cells[name + _SUFFIX] for name in ours}))


def _suffixed(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += _SUFFIX
    return name
