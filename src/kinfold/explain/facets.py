"""The sides of a column that can set a cluster apart: its values, its levels, its words, its calendar."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import polars as pl

from kinfold.arrays import Array
from kinfold.explain.result import Aspect
from kinfold.table.features.categories import fold
from kinfold.table.features.words import words_of
from kinfold.table.scales import steps_of

MAX_LEVELS = 300
_MIN_WORD_ROWS = 3  # a rarer word describes a row, not a cluster
_TEXT_CHARACTERS = 1_000
_FILLER = (
    "an and are as at be but by for from had has have he her his in is it its my no not of on or our she "
    "so that the their they this to was we were with you your"
)
_MONTHS = "January February March April May June July August September October November December"


@dataclass(frozen=True, eq=False)
class Numbers:
    column: str
    is_date: bool
    values: Array  # (m,), float64, NaN where blank


@dataclass(frozen=True, eq=False)
class Levels:
    """Row `rows[i]` has level `codes[i]`. A row has one category, but any number of words."""

    column: str
    aspect: Aspect
    levels: tuple[str, ...]
    rows: Array
    codes: Array
    known: Array  # (m,), the rows of which shares are taken
    ordered: bool = False

    def indicator(self, level: int) -> Array:
        """Return (m,) values: 1 where a row has the level, 0 where it has not, NaN where it is blank."""
        values = np.where(self.known, 0.0, np.nan)
        values[self.rows[self.codes == level]] = 1.0
        return values


Facet: TypeAlias = Numbers | Levels


@dataclass(frozen=True, eq=False)
class Source:
    """One parsed column of the whole table."""

    name: str
    kind: str
    cells: pl.Series  # under a plain name: Polars would read a header such as ^a.*$ as a pattern
    labels: Mapping[str, str]  # what to call coded values
    fewest: int = 1  # the rows that a level needs to be named

    @property
    def has_levels(self) -> bool:
        return self.kind in ("category", "identifier") or (self.kind == "number" and bool(self.labels))

    def facets(self, rows: Array) -> Iterator[Facet]:
        """Yield the facets of these rows, the main one first."""
        cells = self.cells.gather(rows)
        if self.kind == "text":
            yield _words(self.name, cells)
        elif self.has_levels:
            yield from _in_order(_categories(self.name, self.texts(cells), self.fewest))
        else:
            yield Numbers(self.name, self.kind == "date", as_floats(cells))
        if self.kind == "date":
            yield from _calendar(self.name, cells)
        if cells.null_count():
            blank = np.flatnonzero(cells.is_null().to_numpy())
            yield Levels(
                self.name, "blank", ("blank",), blank, np.zeros_like(blank), np.ones(len(rows), bool)
            )

    def texts(self, cells: pl.Series) -> pl.Series:
        """Return some of the cells as text, with the user's labels in place of codes."""
        texts = cells.cast(pl.String)
        if cells.dtype.is_float():
            texts = texts.str.strip_suffix(".0")
        return texts.replace(dict(self.labels)) if self.labels else texts


def as_floats(cells: pl.Series) -> Array:
    """Return numbers as they are and dates as seconds since 1970, with NaN for a blank."""
    if cells.dtype.is_temporal():
        cells = cells.dt.epoch("ms") / 1000
    return cells.cast(pl.Float64).to_numpy()


def _categories(column: str, texts: pl.Series, fewest: int) -> Levels:
    # Where nearly every row has its own level, naming one would point at a row.
    fewest = max(fewest, 2 if texts.n_unique() > max(20, len(texts) // 2) else 1)
    levels, rows, codes = _commonest(texts, fewest)
    return Levels(column, "category", levels, rows, codes, texts.is_not_null().to_numpy())


def _in_order(found: Levels) -> Iterator[Levels]:
    """Sort levels that have an order, and add the stretches from each one up and down."""
    steps = steps_of(fold(pl.Series(found.levels, dtype=pl.String)).to_list())
    if steps is None:
        yield found
        return
    places = np.array(steps, dtype=float)  # NaN, which sorts last, for "don't know"
    order = np.argsort(places, kind="stable")
    levels = tuple(found.levels[level] for level in order)
    yield replace(found, levels=levels, codes=np.argsort(order)[found.codes], ordered=True)
    inner, own = np.arange(1, int(np.nanmax(places))), places[found.codes, None]
    names = [
        f"{found.levels[steps.index(int(step))]} or {way}" for way in ("above", "below") for step in inner
    ]
    rows, codes = np.nonzero(np.hstack([own >= inner, own <= inner]))
    yield Levels(found.column, "range", tuple(names), found.rows[rows], codes, found.known)


def _words(column: str, cells: pl.Series) -> Levels:
    word = pl.col("word")
    pairs = words_of(cells.fill_null("").str.head(_TEXT_CHARACTERS)).unique(maintain_order=True)
    pairs = pairs.filter(word.str.len_chars() > 1, ~word.is_in(_FILLER.split()))
    levels, places, codes = _commonest(pairs["word"], _MIN_WORD_ROWS)
    # An empty note is a note without the word, so every row counts.
    return Levels(column, "word", levels, pairs["text"].to_numpy()[places], codes, np.ones(len(cells), bool))


def _commonest(texts: pl.Series, fewest: int) -> tuple[tuple[str, ...], Array, Array]:
    """Return the most frequent texts, the positions that hold one, and which one each holds."""
    counts = texts.alias("level").drop_nulls().value_counts().filter(pl.col("count") >= fewest)
    levels = counts.sort(["count", "level"], descending=[True, False])["level"].head(MAX_LEVELS).to_list()
    levels.sort(key=lambda level: (len(level) if level.isdecimal() else math.inf, level))  # 9 before 10
    codes = texts.cast(pl.Enum(levels), strict=False).to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
    places = np.flatnonzero(codes >= 0)
    return tuple(levels), places, codes[places]


def _calendar(column: str, cells: pl.Series) -> Iterator[Levels]:
    known = cells.is_not_null().to_numpy()
    rows, dates = np.flatnonzero(known), cells.drop_nulls().cast(pl.Datetime("ms"))
    parts: list[tuple[Aspect, tuple[str, ...], pl.Series]] = [
        ("day", ("weekday", "weekend"), dates.dt.weekday() >= 6),
        ("month", tuple(_MONTHS.split()), dates.dt.month() - 1),
        ("hour", ("night", "morning", "afternoon", "evening"), dates.dt.hour() // 6),
    ]
    for aspect, levels, codes in parts:
        if codes.n_unique() > 1:
            yield Levels(column, aspect, levels, rows, codes.cast(pl.Int32).to_numpy(), known)
