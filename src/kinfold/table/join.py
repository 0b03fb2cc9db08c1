"""Another table's columns added by a key, keeping every row and its order."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from kinfold.errors import InputError
from kinfold.table.parse.cells import MARKERS, as_text, by_distinct, shown, tidy
from kinfold.table.parse.readings import canonical_codes
from kinfold.table.read.names import find_column, unique_names
from kinfold.table.source import Table


@dataclass(frozen=True)
class Join:
    """A join as first made, so that new files get the same column names."""

    on: str
    columns: tuple[tuple[str, str], ...]  # each column's name in the other table, and in the result

    def apply(self, table: Table, other: Table) -> Table:
        """A row without a partner gets blanks; of several partners it gets the first."""
        keys = keys_of(table, find_column(table, self.on, "--on"))
        other_keys = keys_of(other, find_column(other, self.on, "--on"))
        partners = _partners(keys, other_keys)
        sources = {name: find_column(other, source, "The model's join") for source, name in self.columns}
        # A joined name means the joined column, so one that the new table happens to share steps aside.
        own, _ = unique_names([*sources, *table.frame.columns])
        renamed = dict(zip(own[len(sources) :], table.frame.columns, strict=True))
        columns = {name: table.cells(source) for name, source in renamed.items()}
        columns |= {name: other.cells(source).gather(partners) for name, source in sources.items()}
        clues = {name: table.clues[source] for name, source in renamed.items()}
        clues |= {name: other.clues[source] for name, source in sources.items()}
        notes = (
            *table.notes,
            *(f"{other.name}: {note}" for note in other.notes),
            *self._unmatched(keys, partners, other),
            *self._repeated(other_keys, partners, other),
        )
        return Table(pl.DataFrame(columns), table.name, notes, clues)

    def _unmatched(self, keys: pl.Series, partners: pl.Series, other: Table) -> list[str]:
        lost = keys.filter(partners.is_null())
        if lost.is_empty():
            return []
        return [
            f"{len(lost):,} of {len(keys):,} rows ({shown(lost) or 'the key is blank'}) have no matching "
            f"{self.on!r} in {other.name}. They were kept, with blanks in the joined columns."
        ]

    def _repeated(self, other_keys: pl.Series, partners: pl.Series, other: Table) -> list[str]:
        repeated = other_keys.filter(other_keys.is_duplicated()).drop_nulls()
        if repeated.is_empty():
            return []
        affected = other_keys.gather(partners).is_in(repeated.implode()).sum()
        return [
            f"In {other.name}, {self.on!r} is repeated for {repeated.n_unique():,} of its keys "
            f"({shown(repeated)}). Their first rows were used, for {affected:,} of {len(partners):,} rows."
        ]

    def to_data(self) -> dict[str, Any]:
        return {"on": self.on, "columns": [list(pair) for pair in self.columns]}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "Join":
        return cls(str(data["on"]), tuple((str(source), str(name)) for source, name in data["columns"]))


def fit_join(table: Table, other: Table, on: str) -> tuple[Join, Table]:
    """Add the other table's columns. One whose name is taken gets a suffix."""
    key, other_key = find_column(table, on, "--on"), find_column(other, on, "--on")
    keys, other_keys = keys_of(table, key), keys_of(other, other_key)
    if not _partners(keys, other_keys).count():
        raise InputError(
            f"No {on!r} in {table.name} ({shown(keys)}) is found in {other.name} ({shown(other_keys)}). "
            "Give --on a column that identifies the same things in both."
        )
    sources = [name for name in other.frame.columns if name != other_key]
    names, _ = unique_names([*table.frame.columns, *sources])
    join = Join(key, tuple(zip(sources, names[table.frame.width :], strict=True)))
    return join, join.apply(table, other)


def keys_of(table: Table, column: str) -> pl.Series:
    """Keys as trimmed text, with 7.0 as 7, and null where missing."""

    def clean(distinct: pl.Series) -> pl.Series:
        return tidy(as_text(distinct), MARKERS - {"na"}).str.replace(r"^(-?[0-9]+)[.,]0{1,2}$", "${1}")

    cells = table.cells(column)
    return by_distinct(cells if cells.dtype.is_numeric() else as_text(cells), clean)


def _partners(keys: pl.Series, other_keys: pl.Series) -> pl.Series:
    """The other table's row for each key. Case and leading zeros matter only if they tell keys apart."""
    rows = pl.DataFrame({"key": other_keys}).with_row_index("row").drop_nulls()
    rows = rows.unique("key", keep="first", maintain_order=True)
    exact = keys.replace_strict(rows["key"], rows["row"], default=None, return_dtype=pl.UInt32)
    if exact.null_count() == keys.null_count():
        return exact
    rows = rows.with_columns(key=_folded(rows["key"])).unique("key", keep="none")
    loose = by_distinct(keys, _folded)
    return exact.fill_null(
        loose.replace_strict(rows["key"], rows["row"], default=None, return_dtype=pl.UInt32)
    )


def _folded(keys: pl.Series) -> pl.Series:
    return canonical_codes(keys.str.normalize("NFKC")).str.to_lowercase()
