"""A table as it was saved, and the options that say how to read it."""

import codecs
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from kinfold.errors import InputError
from kinfold.table.parse.clues import Clues, clues_of
from kinfold.table.parse.formats import Kind, Parsed


@dataclass(frozen=True)
class ReadOptions:
    """What the user knows about a file. Whatever is left unset is worked out from the file."""

    sheet: str | None = None
    encoding: str | None = None
    decimal: str | None = None  # "." or ","
    date_order: str | None = None  # "dmy", "mdy" or "ymd"
    missing: tuple[str, ...] = ()  # further values that mean "missing"

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal is {self.decimal!r}. Give '.' or ','.")
        if self.date_order not in (None, "dmy", "mdy", "ymd"):
            raise InputError(f"--date-order is {self.date_order!r}. Give dmy, mdy or ymd.")
        if self.encoding is not None:
            try:
                codecs.lookup(self.encoding)
                "".encode(self.encoding)  # refuses codecs that are not for text, such as base64
            except (LookupError, ValueError):
                raise InputError(
                    f"--encoding {self.encoding!r} is not known. Give a name such as utf-8 or cp1252."
                ) from None


@dataclass(frozen=True, eq=False)
class Table:
    """Data rows in input order, with cells as saved and unique, non-empty column names.

    A name may be `*` or `^a.*$`, which Polars takes for a selector even in Series methods. So reach a
    column through `cells`, or by position, and never through `pl.col`, `select` or `drop`.
    """

    frame: pl.DataFrame
    name: str = "the table"  # for messages
    notes: tuple[str, ...] = ()  # what was set aside or renamed, as sentences
    # By column, for rows that are a batch of a file or come from several files.
    origins: Mapping[str, Clues] = field(default_factory=dict)
    # These rows are a part of a table that was found readable, so a run of bad cells here is no alarm.
    vetted: bool = False

    def cells(self, column: str) -> pl.Series:
        """One column, under a name that is safe in any Polars call."""
        return self.frame.get_column(column).alias("cell")

    @cached_property
    def detected(self) -> dict[tuple[str, ReadOptions, Kind | None], Parsed]:
        """What `detect_column` has found so far. A comparison asks again for each scaling."""
        return {}

    @cached_property
    def clues(self) -> Mapping[str, Clues]:
        """By column, what its file says about decimal marks and the order of dates."""
        frame = self.frame
        return {**clues_of(frame.columns, lambda: [frame], separator=None), **self.origins}
