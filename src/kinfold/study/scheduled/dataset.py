"""A table in files, cut into partitions that suit the workers, whatever the sizes of the files."""

import io
import math
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from kinfold.arrays import Array
from kinfold.errors import InputError
from kinfold.study.scheduled.survey import Stretch, survey
from kinfold.study.scheduled.workers import Workers
from kinfold.table.parse.clues import Clues, clues_of
from kinfold.table.parts.files import files_of, name_of
from kinfold.table.parts.schema import Schema, common_schema, conformed, pooled_notes
from kinfold.table.source import ReadOptions, Table

_DATA_ROW = re.compile(r"(?<= in data row )[0-9]+(?=[.)])")
_SAMPLE_ROWS, _FEWEST_SAMPLE_ROWS, _SAMPLE_CELLS, _SAMPLE_BYTES = 500_000, 5_000, 8_000_000, 2**28
_TASK_SHARE, _MOST_TASK_BYTES = 0.25, 2**28  # of a task's room
_WORTH_A_TASK = 50_000  # rows
# Bytes that a task holds for each row, beside copies of its cells: for its labels, and for each feature.
_PER_ROW, _PER_FEATURE, _COPIES = 150, 24, 3


@dataclass(frozen=True)
class Partition:
    number: int
    first: int  # the position of its first row in the table
    stretches: tuple[Stretch, ...]

    @property
    def positions(self) -> range:
        return range(self.first, self.first + sum(each.rows for each in self.stretches))

    def read(self, schema: Schema) -> pl.DataFrame:
        return pl.concat([conformed(each.read(), each.file, schema) for each in self.stretches])


@dataclass(frozen=True, eq=False)
class Reader:
    """Reads a partition as a part of the whole: whatever its cells leave open, the sample settles."""

    name: str
    schema: Schema
    clues: Mapping[str, Clues]
    shape: Callable[[Table], Table]

    def table(self, frame: pl.DataFrame) -> Table:
        return replace(self.shape(Table(frame, self.name, (), self.clues)), vetted=True)

    def read(self, partition: Partition) -> Table:
        return self.table(partition.read(self.schema))


@dataclass(frozen=True, eq=False)
class Sample:
    frame: pl.DataFrame
    positions: Array  # of its rows in the table


@dataclass(frozen=True, eq=False)
class Dataset:
    workers: Workers
    name: str
    schema: Schema
    stretches: Sequence[Stretch]
    row_bytes: float  # in memory, in the file with the longest rows
    notes: tuple[str, ...]
    separator: str | None

    @classmethod
    def open(cls, source: str | os.PathLike[str], options: ReadOptions, workers: Workers) -> Self:
        files, name = files_of(source), name_of(source)
        shared = options, workers.scratch.folder("cells"), workers.room
        found = list(filter(None, workers.map("Reading the files", survey, list(enumerate(files)), *shared)))
        return cls(
            workers=workers,
            name=name,
            schema=common_schema([(each.file, each.schema) for each in found], name),
            stretches=[stretch for each in found for stretch in each.stretches],
            row_bytes=max(each.row_bytes for each in found),
            notes=pooled_notes(((each.file, each.notes) for each in found), several=len(files) > 1),
            separator=found[0].separator,
        )

    @property
    def rows(self) -> int:
        return sum(each.rows for each in self.stretches)

    def partitions(self, features: int) -> list[Partition]:
        """Equal runs of rows, each small enough to be encoded into this many features and labelled."""
        budget = min(_TASK_SHARE * self.workers.room, _MOST_TASK_BYTES)
        most = max(1, budget // (_COPIES * self.row_bytes + _PER_FEATURE * features + _PER_ROW))
        count = max(math.ceil(self.rows / most), min(self.workers.threads, self.rows // _WORTH_A_TASK))
        step = math.ceil(self.rows / count)
        return [Partition(at, at * step, run) for at, run in enumerate(_runs(self.stretches, step))]

    def sample(self, seed: int) -> Sample:
        """One row from each of many equal runs, so every stretch of a sorted table gets its share."""
        size = int(np.clip(_SAMPLE_CELLS // len(self.schema), _FEWEST_SAMPLE_ROWS, _SAMPLE_ROWS))
        while size > _FEWEST_SAMPLE_ROWS and size * self.row_bytes > _SAMPLE_BYTES:  # long texts
            size = max(size // 2, _FEWEST_SAMPLE_ROWS)
        rng = np.random.default_rng([seed, *b"sample"])
        # The runs differ by a row. In a regular pattern, that would favour some rows of a periodic table.
        count = min(size, self.rows)
        lengths = self.rows // count + rng.permutation(np.arange(count) < self.rows % count)
        return self.take(lengths.cumsum() - 1 - rng.integers(lengths))

    def take(self, positions: Array) -> Sample:
        """The rows at these ascending positions."""
        partitions = self.partitions(0)
        shares = np.split(positions, positions.searchsorted([each.first for each in partitions[1:]]))
        wanted = [
            (each, rows - each.first) for each, rows in zip(partitions, shares, strict=True) if len(rows)
        ]
        taken = self.workers.map("Drawing a sample", _take, wanted, self.schema)
        return Sample(pl.concat(map(pl.read_parquet, taken), rechunk=True), positions)

    def table(self, sample: Sample) -> Table:
        frame = sample.frame
        return Table(frame, self.name, self.notes, clues_of(frame.columns, lambda: [frame], self.separator))


@contextmanager
def numbered_as(positions: Array | range) -> Iterator[None]:
    """An error about one of these rows counts it among them. The user needs its number in the table."""
    try:
        yield
    except InputError as error:
        error.args = (_DATA_ROW.sub(lambda row: str(positions[int(row[0]) - 1] + 1), str(error)),)
        raise


def _runs(stretches: Sequence[Stretch], step: int) -> Iterator[tuple[Stretch, ...]]:
    run: list[Stretch] = []
    lacking = step
    for rest in stretches:
        while rest.rows >= lacking:
            yield (*run, replace(rest, rows=lacking))
            rest = replace(rest, start=rest.start + lacking, rows=rest.rows - lacking)
            run, lacking = [], step
        if rest.rows:
            run.append(rest)
            lacking -= rest.rows
    if run:
        yield tuple(run)


def _take(wanted: tuple[Partition, Array], schema: Schema) -> bytes:
    """As bytes, since a few text cells would otherwise keep all of their partition's text alive."""
    partition, rows = wanted
    partition.read(schema)[rows].write_parquet(packed := io.BytesIO(), compression="uncompressed")
    return packed.getvalue()
