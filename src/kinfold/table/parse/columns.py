"""A column's format found and its cells parsed; or a new file's cells parsed by a stored format."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from kinfold.errors import InputError
from kinfold.table.parse import dates, numbers, sentinels
from kinfold.table.parse.cells import VALUE_MARKERS, as_text, blank_where, lowered, na_is_a_value, shown, tidy
from kinfold.table.parse.formats import Format, Kind, Parsed
from kinfold.table.parse.readings import Column, Reading, read_dates, read_numbers, read_text
from kinfold.table.source import ReadOptions, Table

_SAMPLE = 500
_DATE_NAME = re.compile(
    r"(?i:(?<![a-z])(?:date|datum|fecha|datetime|(?:time)?stamp|dt|dob)(?![a-z])|_at$|^day$)|[a-z]Date\b"
)
_EXACT_BELOW = 2.0**53


def detect_column(table: Table, name: str, options: ReadOptions, kind: Kind | None = None) -> Parsed:
    """Settle a column's format, as `kind` if given, and parse it.

    Nothing is raised, so that a column nobody uses cannot stop a run: see `Parsed.problem`.
    """
    if (name, options, kind) not in table.detected:
        table.detected[name, options, kind] = _detect(table, name, options, kind)
    return table.detected[name, options, kind]


def _detect(table: Table, name: str, options: ReadOptions, kind: Kind | None) -> Parsed:
    column = _column(table, name, options, None)
    reading = _read_as(kind, column) if kind else _best_reading(column)
    reading = replace(reading, format=replace(reading.format, missing=column.missing))
    if reading.format.kind != "text":
        reading = _without_sentinels(name, _checked(name, reading))
    if len(reading.failed):
        reading = replace(reading, format=replace(reading.format, untidy=True))
        if reading.values.count() == 0:
            reading = replace(reading, problem=_unreadable(name, reading, "Correct them, or its --type."))
    return _parsed(name, reading)


def parse_column(table: Table, name: str, stored: Format, options: ReadOptions) -> Parsed:
    """Parse a new table's column into the stored kind, however it is typed or written."""
    column = _column(table, name, options, stored)
    if stored.kind == "text":
        return _parsed(name, read_text(column, keeps_na=stored.keeps_na, coded=stored.coded))
    reading = _checked(name, _read_as(stored.kind, column))
    if reading.problem:
        raise InputError(reading.problem)
    if not table.vetted and len(reading.failed) > max(reading.values.count(), 20 * stored.untidy):
        raise InputError(_unreadable(name, reading, "Correct them, or name them with --missing."))
    known = list(stored.sentinels)
    if stored.span:
        low, high = stored.span
        outside = reading.values.filter(~reading.values.is_between(low, high))
        known += [each for each in outside.unique() if sentinels.is_unmistakable(each, low, high)]
    return _parsed(name, replace(_blanked(name, reading, known), format=stored))


def _column(table: Table, name: str, options: ReadOptions, stored: Format | None) -> Column:
    missing = tuple(dict.fromkeys(map(str, (*(stored.missing if stored else ()), *options.missing))))
    cells = table.cells(name)
    if not (cells.dtype.is_numeric() or cells.dtype.is_temporal() or cells.dtype == pl.Boolean):
        cells = as_text(cells)
    return Column(name, cells, table.clues[name], missing, options.decimal, options.date_order, stored)


def _read_as(kind: Kind, column: Column) -> Reading:
    if kind == "text":
        return _as_words(column, coded=_is_mostly(_sample(column).str.contains(numbers.NUMBER)))
    return read_numbers(column) if kind == "number" else read_dates(column)


def _as_words(column: Column, *, coded: bool = False) -> Reading:
    keeps_na = column.cells.dtype == pl.String and na_is_a_value(column.cells)
    return read_text(column, keeps_na=keeps_na, coded=coded)


def _sample(column: Column) -> pl.Series:
    """Some of the cells that are not missing."""
    markers = VALUE_MARKERS | lowered(column.missing)
    cells = column.cells
    if len(cells) > _SAMPLE:
        sample = tidy(as_text(cells.sample(_SAMPLE, with_replacement=True, seed=0)), markers).drop_nulls()
        if len(sample) > _SAMPLE // 4:
            return sample
    return tidy(as_text(cells), markers).drop_nulls()


def _is_mostly(flags: pl.Series, share: float = 0.5) -> bool:
    return flags.sum() > share * len(flags)


def _best_reading(column: Column) -> Reading:
    """A sample only rules out what is hopeless, so the order of the rows cannot sway the choice."""
    dtype = column.cells.dtype
    if dtype in (pl.Date, pl.Datetime):
        return read_dates(column)
    if dtype == pl.Boolean:
        return _as_words(column)
    # A first few bare numbers spare a wide table the cost of a sample for each column.
    is_bare = dtype != pl.String or column.cells.head(5).cast(pl.Float64, strict=False).count() == 5
    if (is_bare or _could_be_numbers(column, _sample(column))) and _holds(reading := read_numbers(column)):
        return _numbers_or_their_meaning(column, reading)
    sample = _sample(column)
    could_be_dates = _is_mostly(sample.str.contains(r"\d\d"), 0.25) and _is_mostly(
        dates.to_dates(sample, "dmy").fill_null(dates.to_dates(sample, "mdy")).is_not_null(), 0.25
    )
    if could_be_dates and (_holds(reading := read_dates(column)) or reading.problem):
        return reading
    return _as_words(column)


def _could_be_numbers(column: Column, sample: pl.Series) -> bool:
    if _is_mostly(sample.cast(pl.Float64, strict=False).is_not_null(), 0.1):
        return True
    if not _is_mostly(sample.str.contains(r"^\D{0,8}\d"), 0.25):
        return False
    return _is_mostly(read_numbers(replace(column, cells=sample, decimal=".")).values.is_not_null(), 0.25)


def _holds(reading: Reading) -> bool:
    """Whether the cells that failed are slips or remarks, and not a sign that the column holds labels."""
    failed, good = reading.failed, reading.values.count()
    if len(failed) <= 1:
        return good > len(failed)
    few_values = reading.values.drop_nulls().n_unique() <= 10
    if few_values and failed.n_unique() < len(failed) and len(failed) > 0.02 * good:
        return False  # 1, 2, 3, 4+
    if failed.str.contains(r"^(?:[A-Za-z]+[-_]?[0-9]+|[0-9]+[A-Za-z])[A-Za-z]*$").sum() > max(
        2, 0.005 * good
    ):
        return False  # 536365, C536379
    remarks = failed.n_unique() <= 5 and len(failed) < good and not few_values
    return remarks or len(failed) <= 0.15 * good


def _numbers_or_their_meaning(column: Column, reading: Reading) -> Reading:
    """Bare numbers may be dates, or codes too long for a float to tell apart."""
    values = reading.values.drop_nulls()
    if reading.format.unit:
        return reading
    low, high = values.to_numpy().min(), values.to_numpy().max()
    if high > _EXACT_BELOW and not column.cells.dtype.is_float():
        digits = as_text(column.cells).drop_nulls()
        if _is_mostly(digits.str.contains('^(?:=")?[0-9]{16,}"?$')):
            return _as_words(column, coded=True)
    named = _DATE_NAME.search(column.name) is not None
    if (named or 19_000_101 <= low <= high <= 20_991_231) and dates.from_numbers(values).is_not_null().all():
        return read_dates(column)
    return reading


def _checked(name: str, reading: Reading) -> Reading:
    if reading.format.kind != "number" or not (infinite := reading.values.is_infinite()).any():
        return reading
    row = infinite.arg_true()[0]
    problem = (
        f"Column {name!r} holds an infinity ({reading.values[row]}, first in data row {row + 1}), which has "
        f"no distance to anything. Correct it, give --missing={reading.values[row]}, or --ignore the column."
    )
    return replace(reading, values=blank_where(reading.values, infinite), problem=problem)


def _comparable(reading: Reading) -> pl.Series:
    return reading.values.dt.epoch("s") if reading.format.kind == "date" else reading.values


def _without_sentinels(name: str, reading: Reading) -> Reading:
    values = _comparable(reading)
    is_date = reading.format.kind == "date"
    present = values.drop_nulls()
    found = sentinels.among_dates(present) if is_date else sentinels.among_numbers(present.to_numpy())
    doubts = []
    for value in found.doubtful:
        cells = reading.values.filter(values == value)
        doubts.append(
            f"Column {name!r}: {as_text(cells)[0]} ({_cells(len(cells))}) stands apart from the other values "
            f"and was kept. If it means 'missing', give --missing={as_text(cells)[0]}"
        )
    reading = _blanked(name, replace(reading, warnings=(*reading.warnings, *doubts)), list(found.sure))
    kept = () if is_date else reading.values.drop_nulls().to_numpy()
    span = (float(np.min(kept)), float(np.max(kept))) if len(kept) else ()
    return replace(reading, format=replace(reading.format, sentinels=found.sure, span=span))


def _blanked(name: str, reading: Reading, known: list[float]) -> Reading:
    if not known or not (mask := _comparable(reading).cast(pl.Float64).is_in(list(map(float, known)))).any():
        return reading
    cells = reading.values.filter(mask)
    warning = (
        f"Column {name!r}: {shown(cells)} ({_cells(len(cells))}) lies far outside the other values "
        "and was read as missing."
    )
    return replace(reading, values=blank_where(reading.values, mask), warnings=(*reading.warnings, warning))


def _cells(count: int) -> str:
    return f"{count:,} cell" + "s" * (count != 1)


def _unreadable(name: str, reading: Reading, remedy: str) -> str:
    kind, failed = reading.format.kind, reading.failed
    return f"Column {name!r} should hold {kind}s, but holds {shown(failed)} ({_cells(len(failed))}). {remedy}"


def _parsed(name: str, reading: Reading) -> Parsed:
    unparsed, warnings = len(reading.failed), reading.warnings
    if unparsed:
        warnings += (
            f"Column {name!r}: {_cells(unparsed)} could not be read as a {reading.format.kind} and counted "
            f"as missing: {shown(reading.failed)}.",
        )
    values = reading.values.alias("cell")
    return Parsed(reading.format, values, values.null_count() - unparsed, unparsed, warnings, reading.problem)
