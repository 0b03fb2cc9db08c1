"""Write labelled rows, batch by batch, so that no cell can run as a formula and no number changes."""

import json
import math
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any, TypeAlias

import polars as pl

from kinfold.errors import InputError
from kinfold.study.our_columns import ours_among
from kinfold.table.parse.columns import detect_column
from kinfold.table.source import ReadOptions, Table

Writer: TypeAlias = Callable[[Iterable[Table], Path, ReadOptions], None]

_FORMULA = r"^(?:[\t\r]|\s*[=+\-@＝＋－＠])"
# A sign before nothing but an amount, or dashes alone: a spreadsheet has nothing here to run.
_AMOUNT = (
    r"^ *(?:-+|[+-](?i:inf)|[+-] *(?:\p{Sc}|[A-Z]{1,3}[$ ])? *"
    r"[.,]?\d[\d.,'’\s]*(?:[eE][+-]?\d+)? *[%\p{Sc}\p{L}]{0,3}) *$"
)
_SHEET_ROWS, _SHEET_CELL_CHARACTERS = 1_048_576, 32_767
_EXACT_DIGITS = 10**15  # longer whole numbers are codes, and a float would round them


def writer_for(path: Path) -> Writer:
    writers = {".csv": _write_csv, ".xlsx": _write_xlsx, ".parquet": _write_parquet}
    if path.suffix.lower() not in writers:
        raise InputError(f"Cannot tell what to write as {path}. End --out in .csv, .xlsx or .parquet.")
    if path.suffix.lower() != ".csv" and re.search("[\ud800-\udfff]", str(path.parent)):
        # These formats spool their batches beside the output, and Polars takes only paths in UTF-8.
        raise InputError(f"The name of {path.parent} is not UTF-8. Choose another --out, or end it in .csv.")
    return writers[path.suffix.lower()]


def write_csv(frames: Iterable[pl.DataFrame], path: Path) -> None:
    with path.open("wb") as file:
        for index, frame in enumerate(frames):
            if index == 0:
                header = _defused(pl.Series(frame.columns)).to_frame().transpose()
                header.write_csv(file, include_header=False)
            _by_position(_defused(_flat(cells)) for cells in _cells(frame)).write_csv(
                file, include_header=False
            )


def _write_csv(batches: Iterable[Table], path: Path, _: ReadOptions) -> None:
    write_csv((batch.frame for batch in batches), path)


def _cells(frame: pl.DataFrame) -> Iterator[pl.Series]:
    return (column.alias("cell") for column in frame.get_columns())


def _by_position(columns: Iterable[pl.Series]) -> pl.DataFrame:
    """Polars reads some names as patterns, so the user's names stay out of it until the last step."""
    return pl.DataFrame({str(index): cells for index, cells in enumerate(columns)})


def _flat(cells: pl.Series) -> pl.Series:
    """The column in a type that a single cell can hold."""
    if cells.dtype.is_nested():
        return pl.Series(
            [None if each is None else json.dumps(each, default=str) for each in cells.to_list()]
        )
    if cells.dtype == pl.Duration:
        return cells.dt.to_string("iso")
    if cells.dtype == pl.Binary:
        return cells.bin.encode("hex")
    return cells.cast(pl.String) if cells.dtype in (pl.Categorical, pl.Enum) else cells


def _defused(cells: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would run."""
    if cells.dtype != pl.String or not (is_suspect := cells.str.contains(_FORMULA)).any():
        return cells
    suspects = is_suspect.arg_true()
    risky = suspects.filter(~cells.gather(suspects).str.contains(_AMOUNT))
    return cells if risky.is_empty() else cells.clone().scatter(risky, "'" + cells.gather(risky))


def _typed(
    batches: Iterable[Table], folder: Path, reading: ReadOptions
) -> tuple[list[str], list[pl.LazyFrame]]:
    """Give a text file's columns of numbers a number type, for formats that have one.

    That takes the last batch to decide, so both readings of each batch wait on disk.
    """
    names: list[str] = []
    scans: list[pl.LazyFrame] = []
    text, fractional = set(), set()
    for batch in batches:
        names, waiting = batch.frame.columns, _by_position(_cells(batch.frame))
        own = names[: -len(ours_among(names))]
        untyped = all(batch.cells(name).dtype == pl.String for name in own)
        for index, name in enumerate(names):
            candidate = untyped and index < len(own) and index not in text
            numbers = _as_numbers(batch, name, reading) if candidate else None
            if numbers is None:
                text.add(index)
                continue
            if (numbers % 1 != 0).any():
                fractional.add(index)
            waiting = waiting.hstack([numbers.alias(f"number {index}")])
        waiting.write_ipc(part := folder / f"part-{len(scans)}.arrow", compression="lz4")
        scans.append(pl.scan_ipc(part, glob=False))
    chosen = [
        pl.col(str(index))
        if index in text
        else pl.col(f"number {index}").cast(pl.Float64 if index in fractional else pl.Int64).alias(str(index))
        for index in range(len(names))
    ]
    return names, [scan.select(chosen) for scan in scans]


def _as_numbers(batch: Table, name: str, reading: ReadOptions) -> pl.Series | None:
    """The column as numbers, if that loses nothing: no unit, leading zero, sentinel, digit or stray word."""
    parsed = detect_column(batch, name, ReadOptions(decimal=reading.decimal))
    if batch.cells(name).null_count() == batch.frame.height:
        return parsed.values.cast(pl.Float64)
    written = parsed.format
    if written.kind != "number" or written.unit or written.padded or written.sentinels:
        return None
    lossy = parsed.problem or parsed.unparsed or (parsed.values.abs() >= _EXACT_DIGITS).any()
    return None if lossy else parsed.values


def _write_parquet(batches: Iterable[Table], path: Path, reading: ReadOptions) -> None:
    names, scans = _typed(batches, path.parent, reading)
    whole = pl.concat(scans, parallel=False)
    with path.open("wb") as file:
        whole.rename({str(index): name for index, name in enumerate(names)}).sink_parquet(file)


def _write_xlsx(batches: Iterable[Table], path: Path, reading: ReadOptions) -> None:
    import xlsxwriter

    names, scans = _typed(_fitting_a_sheet(batches), path.parent, reading)
    settings = {"constant_memory": True, "tmpdir": path.parent, "remove_timezone": True, "use_zip64": True}
    try:
        with xlsxwriter.Workbook(path, settings) as book:
            _fill_sheet(book, names, (row for scan in scans for row in _flat_rows(scan.collect())))
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from error


def _flat_rows(frame: pl.DataFrame) -> Iterator[tuple[Any, ...]]:
    return _by_position(map(_flat, _cells(frame))).iter_rows()


def _fitting_a_sheet(batches: Iterable[Table]) -> Iterator[Table]:
    rows = 1
    for batch in batches:
        if (rows := rows + batch.frame.height) > _SHEET_ROWS:
            raise InputError(f"A sheet holds at most {_SHEET_ROWS:,} rows. End --out in .csv or .parquet.")
        yield batch


def _fill_sheet(book: Any, names: list[str], rows: Iterable[tuple[Any, ...]]) -> None:
    sheet = book.add_worksheet("clusters")
    sheet.freeze_panes(1, 0)
    sheet.set_column(0, len(names) - 1, 16)
    shown = {datetime: "yyyy-mm-dd hh:mm:ss", date: "yyyy-mm-dd", time: "hh:mm:ss"}
    formats = {kind: book.add_format({"num_format": pattern}) for kind, pattern in shown.items()}
    for column, name in enumerate(names):
        _write_text(sheet, 0, column, name)
    for row, cells in enumerate(rows, 1):
        for column, cell in enumerate(cells):
            kind = type(cell)
            if (kind is float and math.isfinite(cell)) or (kind is int and abs(cell) < _EXACT_DIGITS):
                sheet.write_number(row, column, cell)
            elif kind in (bool, Decimal):
                sheet.write(row, column, cell)
            elif kind in formats and getattr(cell, "year", 1900) >= 1900:  # a sheet has no earlier date
                sheet.write_datetime(row, column, cell, formats[kind])
            elif cell is not None:
                _write_text(sheet, row, column, str(cell))


def _write_text(sheet: Any, row: int, column: int, text: str) -> None:
    if len(text) > _SHEET_CELL_CHARACTERS:
        raise InputError(
            f"Row {row:,} has a cell of {len(text):,} characters, and a sheet holds at most "
            f"{_SHEET_CELL_CHARACTERS:,}. End --out in .csv or .parquet."
        )
    if text.startswith("<r>"):  # XlsxWriter would take it for its own markup, and write it unescaped
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text)
