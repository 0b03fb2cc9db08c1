"""One column read as numbers, as dates or as text, before sentinels are looked for."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from kinfold.table.parse import dates, numbers
from kinfold.table.parse.cells import (
    MARKERS,
    VALUE_MARKERS,
    as_text,
    blank_where,
    by_distinct,
    lowered,
    shown,
    tidy,
)
from kinfold.table.parse.clues import DECIMAL_SIGNS, Clues
from kinfold.table.parse.formats import Format
from kinfold.table.parse.marks import NOTED, unmarked
from kinfold.table.parse.settle import Settled, settle_decimal, settle_order

# What word processors and web pages put in place of typed characters.
_TYPOGRAPHY = dict(zip("\xa0\u202f‘’“”–—", "  ''\"\"--", strict=True))
_NO_CELLS = pl.Series("cell", [], pl.String)


@dataclass(frozen=True, eq=False)
class Column:
    """Cells, and everything that bears on how to read them."""

    name: str
    cells: pl.Series
    clues: Clues
    missing: tuple[str, ...]
    decimal: str | None  # given by the user
    date_order: str | None  # likewise
    stored: Format | None = None


@dataclass(frozen=True, eq=False)
class Reading:
    format: Format
    values: pl.Series
    failed: pl.Series  # the cells that are neither a value nor missing
    warnings: tuple[str, ...] = ()
    problem: str | None = None


def _warnings(settled: Settled) -> tuple[str, ...]:
    return (settled.warning,) if settled.warning else ()


def read_numbers(column: Column) -> Reading:
    cells = column.cells
    if cells.dtype in (pl.Time, pl.Duration):
        hours = cells.cast(pl.Duration("us")).dt.total_microseconds() / 3.6e9
        reading = Reading(Format("number", unit=numbers.HOURS), hours, _NO_CELLS)
    elif cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
        reading = Reading(Format("number"), cells.cast(pl.Float64), _NO_CELLS)
    else:
        reading = _written_numbers(column, as_text(cells))
    values = reading.values.fill_nan(None)
    if column.missing:
        # --missing -999 also means -999.0 and -999,00, and -999.9 matches its own float32.
        given = pl.Series(column.missing)
        written = numbers.to_numbers(given, reading.format.decimal or ".")
        markers = written.fill_null(given.cast(pl.Float64, strict=False)).drop_nulls()
        markers = markers.cast(pl.Float32) if cells.dtype == pl.Float32 else markers
        values = blank_where(values, values.is_in(markers.cast(pl.Float64).to_list()))
    reading = replace(reading, values=values)
    return _in_fractions(column, reading) if "%" in (reading.format.unit, _unit_of(column)) else reading


def _unit_of(column: Column) -> str:
    return column.stored.unit if column.stored else ""


def _in_fractions(column: Column, reading: Reading) -> Reading:
    """Among percentages, 0.85 is a fraction already, but 85 has only lost its sign."""
    has_sign = as_text(column.cells).str.contains("[%％]").fill_null(False)
    sizes = reading.values.abs()
    known = [*sizes.filter(has_sign).drop_nulls().top_k(1), *(column.stored.span if column.stored else ())]
    largest = max(map(abs, known), default=np.inf)
    # Beyond this, a number is more likely a code such as -999.
    is_bare = (~has_sign & (sizes > 0) & (sizes <= 100 * max(1, 2 * largest))).fill_null(False)
    bare = sizes.filter(is_bare).to_numpy()
    if not len(bare) or bare.max() <= 1 or np.median(bare) <= 1.5 * largest:
        return reading
    values = (reading.values / 100).zip_with(is_bare, reading.values)
    warning = f"Column {column.name!r} holds percentages, so numbers with no % were read as percentages too."
    return replace(reading, values=values, warnings=(*reading.warnings, warning))


def _written_numbers(column: Column, cells: pl.Series) -> Reading:
    """Cast the bare numbers, which is fast, and parse only the other cells."""
    values = cells.cast(pl.Float64, strict=False)
    rest, written = pl.Series(dtype=pl.UInt32), _NO_CELLS
    if values.null_count() > cells.null_count():
        rest = (values.is_null() & cells.is_not_null()).arg_true()
        markers = VALUE_MARKERS | lowered(column.missing)
        written = by_distinct(cells.gather(rest), lambda distinct: tidy(distinct, markers))
        rest, written = rest.filter(written.is_not_null()), written.drop_nulls()
    plain, marked = unmarked(written, values, column.stored.unit if column.stored else None)
    example = shown(written.filter(written != plain)) if marked == NOTED else ""
    if marked:
        cells, written = cells.clone().scatter(rest, plain), plain
    settled = _decimal(column, cells, values, written)
    decimal = settled.way or "."
    warnings, failed = _warnings(settled), _NO_CELLS
    unit = _unit_of(column)
    if decimal == ",":
        thousands = (values.is_not_null() & cells.str.contains(numbers.AMBIGUOUS)).arg_true()
        values = values.scatter(thousands, (values.gather(thousands) * 1000).round())
    if len(written):
        unit = unit or numbers.find_unit(written, values.count() + len(written), column.name)
        unit = (unit or marked) if marked in ("", NOTED) else marked
        parsed = by_distinct(written, lambda each: numbers.to_numbers(each, decimal, unit))
        values, failed = values.scatter(rest, parsed), written.filter(parsed.is_null())
        if unit and len(symbols := numbers.currencies(written)) > 1:
            warnings += (f"Column {column.name!r} mixes {', '.join(symbols[:4])}. Nothing was converted.",)
    if example:
        warnings += (f"Column {column.name!r}: cells such as {example} were read as just their number.",)
    padded = settled.way is None and bool(cells.str.contains('^(?:=")?0[0-9]+"?$').any())
    found = Format("number", settled.way, column.clues.separator, unit, padded)
    return Reading(found, values, failed, warnings, settled.problem)


def _decimal(column: Column, cells: pl.Series, bare: pl.Series, written: pl.Series) -> Settled:
    if column.decimal:
        return Settled(column.decimal)
    if written.is_empty():
        # Bare numbers hold no comma, so one telling cell is as good as a count of them all.
        if cells.head(200).str.contains(DECIMAL_SIGNS["."]).any():
            return Settled(".")
        if not cells.str.contains(".", literal=True).any():
            return Settled(None)
    if bare.count() + len(written) == 0:
        return Settled(None)
    return settle_decimal(cells, column.name, column.clues, column.stored)


def read_dates(column: Column) -> Reading:
    cells = column.cells
    settled, failed = Settled(None), _NO_CELLS
    if cells.dtype == pl.Datetime:
        values = cells.dt.replace_time_zone(None).cast(dates.DATETIME)
    elif cells.dtype == pl.Date:
        values = cells.cast(dates.DATETIME)
    else:
        markers = VALUE_MARKERS | lowered(column.missing)
        text = by_distinct(as_text(cells), lambda distinct: tidy(distinct, markers))
        given = column.date_order
        settled = Settled(given) if given else settle_order(text, column.name, column.clues, column.stored)
        values = dates.to_dates(text, settled.way or "dmy")
        rest = (values.is_null() & text.is_not_null()).arg_true()
        if len(rest):
            counted = text.gather(rest).str.replace(",", ".").cast(pl.Float64, strict=False)
            values = values.scatter(rest, dates.from_numbers(counted))
            failed = text.filter(values.is_null()).drop_nulls()
    if column.missing:
        marked = dates.to_dates(pl.Series("cell", column.missing), settled.way or "dmy").drop_nulls()
        values = blank_where(values, values.is_in(marked.to_list())) if len(marked) else values
    has_time = bool((values.cast(pl.Int64) % 86_400_000_000 != 0).any())
    found = Format("date", date_order=settled.way, has_time=has_time)
    return Reading(found, values, failed, _warnings(settled), settled.problem)


def read_text(column: Column, *, keeps_na: bool, coded: bool) -> Reading:
    markers = (MARKERS - {"na"} if keeps_na else MARKERS) | lowered(column.missing)

    def clean(distinct: pl.Series) -> pl.Series:
        text = tidy(canonical_codes(distinct) if coded else distinct, markers)
        if text.str.len_bytes().equals(text.str.len_chars()):
            return text  # all ASCII
        return text.str.normalize("NFC").str.replace_many(_TYPOGRAPHY)

    values = by_distinct(as_text(column.cells), clean)
    return Reading(Format("text", coded=coded, keeps_na=keeps_na), values, _NO_CELLS)


def canonical_codes(text: pl.Series) -> pl.Series:
    """07, 7.0 and 7,00 as 7, and 2,50 as 2.5: what is left of a code after a trip through a spreadsheet."""
    return (
        text.str.strip_chars()
        .str.replace(r"^(-?)0*([0-9]+)(?:[.,]0{1,2}|\.0{4,})?$", "${1}${2}")
        .str.replace(r"^(-?[0-9]+)[.,]([0-9]?[1-9])0?$", "${1}.${2}")
    )
