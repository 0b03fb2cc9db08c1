"""How many rows a table has and what they look like, in a moment however large its files are."""

import gzip
import io
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self

import polars as pl

from kinfold.table.parts.files import PartFile
from kinfold.table.read import read_table
from kinfold.table.read.sources import GZIP, PARQUET, WORKBOOKS
from kinfold.table.source import ReadOptions, Table

_PLACES, _ROWS_EACH, _BYTES_EACH = 8, 500, 2**17
_CELL_BYTES = 16  # of a text cell, beside its letters
_INLINE_LETTERS = 12  # so few lie within those bytes
_BEST_PACKING = 1_000  # of gzip


def bytes_in_memory(frame: pl.DataFrame) -> float:
    """About what Polars holds for these rows."""
    total = 0.0
    for column in frame:
        if column.dtype != pl.String:
            total += column.estimated_size()
            continue
        lengths = column.alias("cell").str.len_bytes().cast(pl.Int64)
        total += _CELL_BYTES * len(column) + int(lengths.filter(lengths > _INLINE_LETTERS).sum())
    return total


@dataclass(frozen=True)
class Glance:
    """At the files of one format. Only a workbook says nothing of its size until it is read."""

    path: Path  # the largest file
    magic: bytes
    size: int  # of them all: rows of Parquet, or else bytes

    @classmethod
    def at(cls, files: Sequence[PartFile]) -> Self | None:
        sizes = {file.path: file.path.stat().st_size for file in files if file.path.is_file()}
        if not sizes or (magic := _magic(largest := max(sizes, key=sizes.__getitem__))) in WORKBOOKS:
            return None
        if magic == PARQUET:
            return cls(largest, magic, sum(_height(path) for path in sizes if _magic(path) == magic))
        return cls(largest, magic, sum(sizes.values()))

    def most_cells(self) -> float:
        """A bound that reads no row."""
        if self.magic == PARQUET:
            with self.path.open("rb") as file:
                return self.size * len(pl.read_parquet_schema(file))
        return self.size / 4 * (_BEST_PACKING if self.magic.startswith(GZIP) else 1)

    def rows(self, options: ReadOptions) -> tuple[Table, float]:
        """A few thousand rows from all along the largest file, and the number of rows in the table."""
        if self.magic == PARQUET:
            return read_table(_spread_rows(self.path)), self.size
        with self.path.open("rb") as file, tempfile.TemporaryDirectory() as folder:
            text, used = _packed_head(file) if self.magic.startswith(GZIP) else _spread_lines(file)
            (probe := Path(folder, "probe")).write_bytes(text)
            table = read_table(probe, options)
        return table, table.frame.height * self.size / used


def _magic(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def _height(path: Path) -> int:
    with path.open("rb") as file:
        return int(pl.scan_parquet(file).select(pl.len()).collect().item())


def _spread_rows(path: Path) -> pl.DataFrame:
    """By its path, Polars maps the file, and need not load a whole row group for a few of its rows."""
    scan, height = pl.scan_parquet(path, glob=False, hive_partitioning=False), _height(path)
    starts = range(0, height, max(_ROWS_EACH, height // _PLACES))
    return pl.concat([scan.head(0).collect(), *(scan.slice(at, _ROWS_EACH).collect() for at in starts)])


def _whole_lines(head: bytes) -> bytes:
    """Up to the last line end that lies outside quotes."""
    lines = head.splitlines(keepends=True)[:-1]
    quotes = sum(line.count(b'"') for line in lines)
    kept = len(lines)
    while quotes % 2 and kept > len(lines) // 2:
        kept -= 1
        quotes -= lines[kept].count(b'"')
    text = b"".join(lines[:kept])
    return head[: len(text) + len(text) % 2] if b"\x00" in head else text  # UTF-16 comes in pairs


def _packed_head(file: IO[bytes]) -> tuple[bytes, float]:
    """The first lines of a gzip, and the packed bytes that hold them."""
    head = gzip.GzipFile(fileobj=file).read(4 * _PLACES * _BYTES_EACH)
    text = _whole_lines(head)
    return text, file.tell() * len(text) / max(len(head), 1)


def _spread_lines(file: IO[bytes]) -> tuple[bytes, float]:
    """Where a line may not be a row, only the first lines are sure to begin one."""
    size, blocks = file.seek(0, io.SEEK_END), []
    for start in range(0, size, max(_BYTES_EACH, size // _PLACES)):
        file.seek(start)
        blocks += file.read(_BYTES_EACH).splitlines(keepends=True)[start > 0 : -1]
    if len(blocks) < _ROWS_EACH or any(line.count(b'"') % 2 or b"\x00" in line for line in blocks):
        file.seek(0)
        blocks = [_whole_lines(file.read(4 * _PLACES * _BYTES_EACH))]
    return (text := b"".join(blocks)), len(text)
