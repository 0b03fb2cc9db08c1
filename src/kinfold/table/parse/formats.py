"""How a column is written, and what came of parsing it."""

from dataclasses import asdict, dataclass
from typing import Any, Literal, TypeAlias

import polars as pl

from kinfold.table.stored import load, require

Kind: TypeAlias = Literal["number", "date", "text"]


@dataclass(frozen=True)
class Format:
    """The decisions made for one column. A model stores them, and they settle what a new file leaves open."""

    kind: Kind
    decimal: str | None = None  # None when no cell showed one
    separator: str | None = None  # of the file; under another separator, `decimal` is not trusted
    unit: str = ""  # "$", "kg", "%" (as fractions), "hours" for clock times, or one of those in marks.py
    padded: bool = False  # whole numbers with leading zeros, as codes have
    date_order: str | None = None  # None when no cell needed one
    has_time: bool = False
    coded: bool = False  # text that is made of numbers, so that 7, 07 and 7.0 are one value
    keeps_na: bool = False  # NA is a value here (Namibia, North America)
    untidy: bool = False  # some cells did not parse, so a few such cells in a new file are no alarm
    missing: tuple[str, ...] = ()  # the user's markers
    sentinels: tuple[float, ...] = ()  # for dates, in seconds since 1970
    span: tuple[float, ...] = ()  # least and greatest number, by which a new file's sentinels are known

    def __post_init__(self) -> None:
        known = self.decimal in (None, ".", ",") and self.date_order in (None, "dmy", "mdy", "ymd")
        require(known and len(self.span) in (0, 2), "a column's format")

    def to_data(self) -> dict[str, Any]:
        return {
            key: list(value) if isinstance(value, tuple) else value for key, value in asdict(self).items()
        }

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "Format":
        stored: Format = load(cls, {"type": cls.__name__, **data}, {}, "a column's format")
        return stored


@dataclass(frozen=True, eq=False)
class Parsed:
    """One column's values. `missing` and `unparsed` together count its nulls."""

    format: Format
    values: pl.Series  # named "cell": Float64 without NaN, naive Datetime("us"), or trimmed String
    missing: int  # blanks, markers and sentinels
    unparsed: int  # cells that hold something else
    warnings: tuple[str, ...] = ()  # sentences that name the column
    problem: str | None = None  # why `values` must not be used: an ambiguous format, or infinities
