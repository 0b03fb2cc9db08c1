"""Refuse a table that will not fit in memory, before it is read."""

import os
import zlib
from collections.abc import Callable
from contextlib import suppress

import polars as pl

from kinfold.errors import InputError
from kinfold.study.memory import ADVICE, available_memory
from kinfold.table.parts.files import files_of, name_of
from kinfold.table.parts.glance import Glance, bytes_in_memory
from kinfold.table.source import ReadOptions, Table

# The estimate errs low, so that no table that fits is refused. Figures are bytes at the peak of a fit.
_PER_ROW = 140  # labels, distances and orders
_PER_FEATURE = 8  # two float32 matrices
_PER_PARSED_CELL = 8
_CAUTION = 0.9
_MOST_PER_CELL = 250  # with this much room for each cell, no closer look is needed
# The glance leaves a bad file to the reader, which says what is wrong with it.
_UNREADABLE = (
    InputError,
    OSError,
    EOFError,
    zlib.error,
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,
)


def check_room(source: object, options: ReadOptions, features_of: Callable[[Table], int] | None) -> None:
    """`features_of` plans some rows' encoding. It is None where the rows need only be held."""
    if not isinstance(source, str | os.PathLike):
        return
    rows = needed = 0.0
    with suppress(*_UNREADABLE):
        glance = Glance.at(files_of(source))
        if glance is None or _MOST_PER_CELL * glance.most_cells() < available_memory():
            return
        some, rows = glance.rows(options)
        needed = _CAUTION * rows * bytes_in_memory(some.frame) / some.frame.height
        if features_of:
            parsed = sum(dtype != pl.Float64 for dtype in some.frame.dtypes)
            needed += _CAUTION * rows * (_PER_ROW + _PER_PARSED_CELL * parsed)
            if needed < available_memory():
                needed += _CAUTION * rows * _PER_FEATURE * features_of(some)
    if needed > (room := available_memory()):
        raise InputError(
            f"{name_of(source)} is too large for memory: its rows, about {float(f'{rows:.2g}'):,.0f}, need "
            f"at least {_amount(needed)}, and {_amount(room)} is free. {ADVICE}"
        )


def _amount(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e10 else f"{size / 1e6:,.0f} MB"
