"""The columns that all parts of a table share, and one type for each."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

import polars as pl

from kinfold.errors import InputError, NoRowsError
from kinfold.table.parts.files import PartFile

Schema: TypeAlias = Mapping[str, pl.DataType]

_LISTED = 5
_MOST_NOTES = 10


def common_schema(parts: Sequence[tuple[PartFile, Schema]], name: str) -> Schema:
    """Of the parts that have rows. Their columns may differ in order, and in type where one holds both."""
    if not parts:
        raise NoRowsError(f"There are no data rows in {name}. Give a table with a row for each item.")
    schemas = [{key: pl.String() for key, _ in file.keys} | dict(own) for file, own in parts]
    headers = [frozenset(schema) for schema in schemas]
    usual = headers.index(Counter(headers).most_common(1)[0][0])
    for (file, _), header in zip(parts, headers, strict=True):
        if header != headers[usual]:
            raise InputError(_different(file, header, parts[usual][0], headers[usual]))
    first, _ = parts[usual]
    columns = [*parts[usual][1], *(key for key, _ in first.keys)]
    return {
        column: _common_type(column, [file for file, _ in parts], [schema[column] for schema in schemas])
        for column in columns
    }


def conformed(frame: pl.DataFrame, file: PartFile, schema: Schema) -> pl.DataFrame:
    """A part's rows with the table's columns, in its order and types."""
    cells = {key: pl.repeat(value, frame.height, dtype=pl.String, eager=True) for key, value in file.keys}
    cells |= frame.to_dict()
    return pl.DataFrame({column: cells[column].alias("cell").cast(dtype) for column, dtype in schema.items()})


def pooled_notes(notes: Iterable[tuple[PartFile, Sequence[str]]], several: bool) -> tuple[str, ...]:
    """Each note once, with the files that it is about."""
    files: dict[str, list[str]] = defaultdict(list)
    for file, own in notes:
        for note in own:
            files[note].append(file.name)
    if not several:
        return tuple(files)
    pooled = [
        f"{names[0]}{f' and {len(names) - 1:,} more' * (len(names) > 1)}: {note}"
        for note, names in files.items()
    ]
    more = [f"There are {len(pooled) - _MOST_NOTES:,} more such notes on other parts."]
    return (*pooled[:_MOST_NOTES], *more * (len(pooled) > _MOST_NOTES))


def _different(file: PartFile, own: frozenset[str], other: PartFile, usual: frozenset[str]) -> str:
    def listed(columns: frozenset[str]) -> str:
        return ", ".join(repr(each[:60]) for each in sorted(columns)[:_LISTED]) + ", …" * (
            len(columns) > _LISTED
        )

    differences = [
        f"{verb} {listed(columns)}"
        for verb, columns in (("lacks", usual - own), ("adds", own - usual))
        if columns
    ]
    return (
        f"The parts have different columns: against {other.name}, {file.name} {' and '.join(differences)}. "
        "Give every part the same columns, or a pattern that leaves this one out."
    )


def _common_type(column: str, files: Sequence[PartFile], dtypes: Sequence[pl.DataType]) -> pl.DataType:
    holders = dict(zip(reversed(dtypes), reversed(files), strict=True))  # the first file of each type
    if len(holders) > 1:
        holders.pop(pl.Null(), None)
    if len(holders) == 1:
        return next(iter(holders))
    # Polars would turn a date into a count of days, to fit it among numbers.
    if len({dtype.is_temporal() for dtype in holders}) == 1 or pl.String() in holders:
        try:
            empty = [pl.DataFrame(schema={"cell": dtype}) for dtype in holders]
            return pl.concat(empty, how="vertical_relaxed").schema["cell"]
        except pl.exceptions.PolarsError:
            pass
    found = " and ".join(f"{dtype} in {file.name}" for dtype, file in list(holders.items())[:_LISTED])
    raise InputError(f"The parts have different columns: {column!r} is {found}. Save it as one type.")
