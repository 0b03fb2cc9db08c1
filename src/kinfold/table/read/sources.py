"""The way in: a path or a frame goes to the reader of its format."""

import gzip
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, cast

import polars as pl

from kinfold.errors import InputError, NoRowsError
from kinfold.paths import user_path
from kinfold.table.parse.clues import clues_of
from kinfold.table.read import frames
from kinfold.table.read.delimited import Delimited
from kinfold.table.read.grid import Piece, data_rows
from kinfold.table.read.names import check_width
from kinfold.table.read.text import detect_encoding, guess_note, text_blocks
from kinfold.table.read.workbook import read_sheet
from kinfold.table.source import ReadOptions, Table

PARQUET, GZIP, WORKBOOKS = b"PAR1", b"\x1f\x8b", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # how files begin
_PARQUET_BATCH_CELLS = 2_000_000
# A panic in Polars is no PolarsError, nor even an Exception.
_DAMAGE = (EOFError, zlib.error, gzip.BadGzipFile, pl.exceptions.PolarsError, pl.exceptions.PanicException)
_DEFAULTS = ReadOptions()
_Pieces = Callable[[], Iterator[Piece]]


def read_table(source: object, options: ReadOptions = _DEFAULTS) -> Table:
    """Read a file, or take a pandas, Polars or Arrow table or a NumPy array."""
    batches = list(_batches(source, options, streamed=False))
    if len(batches) == 1:
        return batches[0]
    frame = pl.concat([batch.frame for batch in batches], rechunk=False)
    separator = next(iter(batches[0].clues.values())).separator
    notes = tuple(note for batch in batches for note in batch.notes)
    return Table(frame, batches[0].name, notes, clues_of(frame.columns, lambda: [frame], separator))


def read_batches(source: object, options: ReadOptions = _DEFAULTS) -> Iterator[Table]:
    """The rows of `read_table`, in bounded memory for delimited text and Parquet. No batch is empty."""
    return _batches(source, options, streamed=True)


def _batches(source: object, options: ReadOptions, *, streamed: bool) -> Iterator[Table]:
    name = user_path(source).name if isinstance(source, str | os.PathLike) else "the table"
    with explained(name):
        pieces, separator = _open(source, name, options, streamed=streamed)
        stream = pieces()
        first, following = next(stream), next(stream, None)
        if first.frame.is_empty():
            raise NoRowsError(f"There are no data rows in {name}. Give a table with a row for each item.")

        def read_again() -> Iterator[pl.DataFrame]:
            with explained(name):
                yield from (piece.frame for piece in pieces())

        whole = read_again if following else lambda: [first.frame]
        table = Table(first.frame, name, first.notes, clues_of(first.frame.columns, whole, separator))
        yield table
        while following:
            yield replace(table, frame=following.frame, notes=following.notes)
            following = next(stream, None)


@contextmanager
def explained(name: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        cause = str(error).partition("\n")[0][:200]
        raise InputError(f"Cannot read {name}, which seems damaged ({cause}). Save it again.") from error
    except OSError as error:
        where = f"{error.filename or name!s:.300}"
        raise InputError(f"Cannot read {where}: {error.strerror or error}. Check the path.") from error


def _open(source: object, name: str, options: ReadOptions, *, streamed: bool) -> tuple[_Pieces, str | None]:
    """A way to stream the table, as often as needed, and its separator. The content tells the format."""
    if not isinstance(source, str | os.PathLike):
        _refuse_sheet(name, options)
        return _not_text(lambda: iter([frames.from_memory(source)]), name, options)
    path = user_path(source)
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise InputError(f"{name} is a pipe or a device, which cannot be read twice. Save it to a file.")
    with path.open("rb") as file:
        is_gzip = file.read(2) == GZIP
    opener = cast(Callable[[], IO[bytes]], partial(gzip.open if is_gzip else open, path, "rb"))
    with opener() as file:
        magic = file.read(4)
    if magic in WORKBOOKS:
        return _not_text(lambda: iter([read_sheet(opener, name, options.sheet)]), name, options)
    _refuse_sheet(name, options)
    if magic == PARQUET and is_gzip:
        raise InputError(f"{name} is a Parquet file inside a gzip. Unpack it first.")
    if magic == PARQUET:
        return _not_text(partial(_parquet, path, streamed=streamed), name, options)
    return _text(opener, name, options)


def _not_text(pieces: _Pieces, name: str, options: ReadOptions) -> tuple[_Pieces, None]:
    """--encoding is no error here, since it may be meant for the other table of a join."""

    def noted() -> Iterator[Piece]:
        stream = pieces()
        first = next(stream)
        yield Piece(first.frame, (*first.notes, f"--encoding had no effect on {name}, which is not text."))
        yield from stream

    return noted if options.encoding else pieces, None


def _text(opener: Callable[[], IO[bytes]], name: str, options: ReadOptions) -> tuple[_Pieces, str | None]:
    codec = options.encoding or detect_encoding(opener, name)
    blocks = text_blocks(opener, name, codec)
    head = next(blocks(), "")
    if frames.is_json(head):
        return lambda: iter([frames.from_json("".join(blocks()), name)]), None
    text = Delimited.sniff(head, name, options.decimal)
    is_guess = not (options.encoding or codec.startswith(("ascii", "utf")))
    notes = [guess_note(codec, head)] if is_guess else []
    return lambda: data_rows(text.grids(blocks()), name, text.separator, notes), text.separator


def _refuse_sheet(name: str, options: ReadOptions) -> None:
    if options.sheet is not None:
        raise InputError(f"--sheet {options.sheet!r} was given, but {name} is not a workbook. Leave it out.")


def _parquet(path: Path, *, streamed: bool) -> Iterator[Piece]:
    with path.open("rb") as file:  # Polars would refuse a path that is not UTF-8, and expand ~ again
        scan = pl.scan_parquet(file)
        height, width = scan.select(pl.len()).collect().item(), len(scan.collect_schema())
        check_width(width, path.name)
        step = max(1, _PARQUET_BATCH_CELLS // max(1, width) if streamed else height)
        said: set[str] = set()
        for start in range(0, max(height, 1), step):
            piece = frames.from_polars(scan.slice(start, step).collect())
            yield Piece(piece.frame, tuple(note for note in piece.notes if note not in said))
            said.update(piece.notes)
