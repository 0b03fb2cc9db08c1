"""Read any source as one table, be it a frame, a file or many files."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

import polars as pl

from kinfold.errors import InputError, NoRowsError
from kinfold.table.parse.clues import clues_of
from kinfold.table.parts.files import PartFile, files_of, is_in_parts, name_of
from kinfold.table.parts.schema import common_schema, conformed, pooled_notes
from kinfold.table.read import read_batches, read_table
from kinfold.table.source import ReadOptions, Table


def read_whole(source: object, options: ReadOptions) -> Table:
    if not is_in_parts(source):
        return read_table(source, options)
    path = cast(os.PathLike[str], source)
    parts = []
    for file in files_of(path):
        with _may_be_empty(file):
            parts.append((file, read_table(file.path, options)))
    schema = common_schema([(file, table.frame.schema) for file, table in parts], name_of(path))
    frame = pl.concat([conformed(table.frame, file, schema) for file, table in parts], rechunk=False)
    notes = pooled_notes(((file, table.notes) for file, table in parts), several=True)
    clues = clues_of(frame.columns, lambda: [frame], separator_of(parts[0][1]))
    return Table(frame, name_of(path), notes, clues)


def read_in_batches(source: object, options: ReadOptions) -> Iterator[Table]:
    """The rows of `read_whole`, in bounded memory. No batch is empty."""
    if not is_in_parts(source):
        yield from read_batches(source, options)
        return
    path = cast(os.PathLike[str], source)
    heads = [
        (file, first.frame.schema, separator_of(first))
        for file in files_of(path)
        if (first := next(batches_of(file, options), None))
    ]
    name = name_of(path)
    schema = common_schema([(file, own) for file, own, _ in heads], name)

    def pieces() -> Iterator[tuple[pl.DataFrame, tuple[str, ...]]]:
        for file, *_ in heads:
            for batch in batches_of(file, options):
                yield conformed(batch.frame, file, schema), pooled_notes([(file, batch.notes)], several=True)

    clues = clues_of(list(schema), lambda: (frame for frame, _ in pieces()), heads[0][2])
    for frame, notes in pieces():
        yield Table(frame, name, notes, clues)


def batches_of(file: PartFile, options: ReadOptions) -> Iterator[Table]:
    with _may_be_empty(file):
        yield from read_batches(file.path, options)


@contextmanager
def _may_be_empty(file: PartFile) -> Iterator[None]:
    """A part may have no rows. But even then Parquet has a footer, so a blank file is a write that failed."""
    try:
        yield
    except NoRowsError as error:
        if file.path.suffix.lower() in (".parquet", ".pq") and not file.path.stat().st_size:
            raise InputError(
                f"Cannot read {file.name}, which seems damaged (0 bytes). Save it again."
            ) from error


def separator_of(table: Table) -> str | None:
    return next(iter(table.clues.values())).separator
