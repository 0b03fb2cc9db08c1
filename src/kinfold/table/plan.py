"""What the user asks of the encoding, what was decided for each column, and what encoding a table gives."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, get_args

import numpy as np
import polars as pl

from kinfold.arrays import Array
from kinfold.errors import InputError

Kind = Literal["number", "category", "date", "text", "identifier"]
Scale = Literal["auto", "standard", "minmax", "robust", "none"]

KINDS: tuple[Kind, ...] = get_args(Kind)
SCALES: tuple[Scale, ...] = get_args(Scale)
LARGEST_WEIGHT = 1e6


@dataclass(frozen=True)
class PlanOptions:
    """The user's say in how columns become features."""

    use: tuple[str, ...] = ()  # when given, exactly these columns, even ones that look like identifiers
    ignore: tuple[str, ...] = ()
    types: Mapping[str, str] = field(default_factory=dict)  # number, category, date or text
    weights: Mapping[str, float] = field(default_factory=dict)  # multiplies the column's features
    scale: str = "auto"  # one of SCALES
    held_out: tuple[str, ...] = ()  # parsed into Encoded.values, and never seen by the encoding
    set_aside: Mapping[str, str] = field(default_factory=dict)  # left out by no option, each with the reason
    row_weight: str | None = None
    country: str | None = None  # whose weekends and public holidays are days off
    word_vectors: str | Path | None = None
    text_model: str | None = None

    def __post_init__(self) -> None:
        if self.scale not in SCALES:
            raise InputError(f"Unknown --scale {self.scale!r}. Choose one of {', '.join(SCALES)}.")
        for name, kind in self.types.items():
            if kind not in KINDS or kind == "identifier":
                raise InputError(
                    f"Unknown --type {kind!r} for column {name!r}. Choose number, category, date or text."
                )
        for name, weight in self.weights.items():
            if not (math.isfinite(weight) and 0 <= weight <= LARGEST_WEIGHT):
                raise InputError(
                    f"The --weight of column {name!r} is {weight}. Give a number from 0 to 1,000,000."
                )
        if self.word_vectors is not None and self.text_model is not None:
            raise InputError("--word-vectors and --text-model both say how to encode text. Give only one.")

    def insists_on(self, name: str) -> bool:
        """Whether the user singled the column out, which overrules any guess that it is best left out."""
        return name in self.use or name in self.types or name in self.weights


@dataclass(frozen=True)
class ColumnPlan:
    """How one source column is read and used, and why."""

    name: str
    kind: Kind
    used: bool
    reason: str  # why it has this kind, or why it is left out
    treatment: str  # what is done to it; "left out" when unused
    missing: int  # blank cells in the training table
    unparsed: int  # cells that were not blank and did not parse; they are treated as blank
    features: slice  # its columns of the matrix; empty when unused


@dataclass(frozen=True, eq=False)
class OddCells:
    """The cells of one column that lie far outside the training values, judged before any clipping."""

    rows: Array  # ascending row indices
    scores: Array  # signed standard deviations from the training mean, long tails compressed


@dataclass(frozen=True, eq=False)
class Encoded:
    """A table as a matrix, with what the matrix no longer shows. Everything is in input row order."""

    matrix: Array  # (n, d), finite, C order
    # Parsed columns in their own units, null where blank: Float64 for numbers, Datetime for dates, String
    # for the rest. Every column after fitting; the used ones after Encoding.encode.
    values: pl.DataFrame
    weights: Array | None  # (n,) float64 row weights; None unless fitted with a row weight
    blank: Array  # (n,) bool: no used column says anything about the row, so it should stay unassigned
    odd: Mapping[str, OddCells]  # only the columns that have such cells
    unseen: Mapping[str, Array]  # row indices holding a level that training never saw, likewise
    warnings: tuple[str, ...]

    @property
    def has_say(self) -> Array:
        """(n,) bool: the row is not blank and has weight, so a fit learns from it."""
        return ~self.blank if self.weights is None else ~self.blank & (self.weights > 0)

    @property
    def has_odd_cell(self) -> Array:
        """(n,) bool: the row has a value far outside the training values."""
        flags = np.zeros(len(self.matrix), dtype=bool)
        for cells in self.odd.values():
            flags[cells.rows] = True
        return flags
