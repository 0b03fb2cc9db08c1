"""A worker's first look at a file. Afterwards any run of its rows can be read alone.

Parquet allows that as it is. Where a row of text begins depends on every quote above it, so one worker
streams such a file through the usual reader, once, and keeps the cells as Parquet in the scratch folder.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from kinfold.errors import InputError
from kinfold.study.scheduled.scratch import write_parquet
from kinfold.table.parts.files import PartFile
from kinfold.table.parts.glance import bytes_in_memory
from kinfold.table.parts.reading import batches_of, separator_of
from kinfold.table.parts.schema import Schema
from kinfold.table.read.frames import from_polars
from kinfold.table.read.sources import PARQUET, explained
from kinfold.table.source import ReadOptions, Table

_PROBED_ROWS = 1_000
_STAGED_BYTES = 2**24
_STREAMED_CELLS = 2**18
_GROUP_SHARE = 0.4  # of a task's room: the largest row group that is read in place


@dataclass(frozen=True)
class Stretch:
    """Consecutive rows of one Parquet file."""

    file: PartFile  # where the user has them
    path: Path
    start: int
    rows: int

    def read(self) -> pl.DataFrame:
        with explained(self.file.name):
            scan = pl.scan_parquet(self.path, glob=False, hive_partitioning=False)
            frame = scan.slice(self.start, self.rows).collect()
        if frame.height != self.rows:
            raise InputError(f"{self.file.name} changed while it was being read. Run this again.")
        return from_polars(frame).frame


@dataclass(frozen=True)
class Survey:
    """A file that has rows."""

    file: PartFile
    schema: Schema
    stretches: list[Stretch]
    row_bytes: float  # in memory
    notes: tuple[str, ...]
    separator: str | None = None


def survey(numbered: tuple[int, PartFile], options: ReadOptions, folder: Path, room: float) -> Survey | None:
    number, file = numbered
    if not file.path.exists():
        raise InputError(
            f"A worker finds no file {file.path}. Put the table where every worker has it under that path."
        )
    with explained(file.name), file.path.open("rb") as raw:
        in_place = raw.read(4) == PARQUET and options.sheet is None  # the reader refuses --sheet
    if not in_place:
        return _staged(file, batches_of(file, options), folder / str(number))
    with explained(file.name):
        # Polars takes no path that is not Unicode.
        if not str(file.path).isprintable() or _largest_group(file.path, room) > _GROUP_SHARE * room:
            return _staged(file, _streamed(file.path), folder / str(number))
        scan = pl.scan_parquet(file.path, glob=False, hive_partitioning=False)
        rows, head = scan.select(pl.len()).collect().item(), from_polars(scan.head(_PROBED_ROWS).collect())
    if not rows:
        return None
    notes = next(batches_of(file, options)).notes if options.encoding else head.notes  # that it had no effect
    whole = Stretch(file, file.path, 0, rows)
    return Survey(
        file, dict(head.frame.schema), [whole], bytes_in_memory(head.frame) / head.frame.height, notes
    )


def _largest_group(path: Path, room: float) -> int:
    """Polars maps all of a row group to read any of it."""
    if (size := path.stat().st_size) <= _GROUP_SHARE * room:
        return size
    from pyarrow import ArrowException, parquet

    try:
        footer = parquet.read_metadata(path)
    except ArrowException as error:
        raise EOFError(error) from error
    return max((footer.row_group(each).total_byte_size for each in range(footer.num_row_groups)), default=0)


def _streamed(path: Path) -> Iterator[Table]:
    from pyarrow import ArrowException, parquet

    try:
        with path.open("rb") as raw, parquet.ParquetFile(raw, buffer_size=2**16, pre_buffer=False) as file:
            step = max(1, _STREAMED_CELLS // file.metadata.num_columns)
            for index, batch in enumerate(file.iter_batches(step, use_threads=False)):
                piece = from_polars(pl.DataFrame(batch))
                yield Table(piece.frame, notes=() if index else piece.notes)
    except ArrowException as error:
        raise EOFError(error) from error


def _staged(file: PartFile, batches: Iterable[Table], stem: Path) -> Survey | None:
    stretches: list[Stretch] = []
    waiting: list[pl.DataFrame] = []
    notes: list[str] = []
    last, total, flushed = None, 0.0, 0.0

    def flush() -> None:
        frame, path = pl.concat(waiting), Path(f"{stem}-{len(stretches)}.parquet")
        write_parquet(frame, path)
        stretches.append(Stretch(file, path, 0, frame.height))
        waiting.clear()

    for last in batches:
        if total - flushed >= _STAGED_BYTES:
            flush()
            flushed = total
        waiting.append(last.frame)
        notes += last.notes
        total += bytes_in_memory(last.frame)
    if last is None:
        return None
    flush()
    row_bytes = total / sum(each.rows for each in stretches)
    return Survey(file, dict(last.frame.schema), stretches, row_bytes, tuple(notes), separator_of(last))
