"""Grids of text cells to data rows under their column names, with notes on all that was set aside."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

import polars as pl

from kinfold.errors import InputError
from kinfold.limits import MAX_CELL_CHARACTERS
from kinfold.table.read.asides import among_data, is_filled, with_footer
from kinfold.table.read.header import HEAD_ROWS, NUMERIC, WORD, Header, Row, find_header, rows_of
from kinfold.table.read.names import unique_names

_HEAD_CELLS = 100_000
_LISTED = 5
_CUT, _JOINED = "left out", "joined to the last column"


@dataclass(frozen=True, eq=False)
class Piece:
    """Some data rows, and notes that no earlier piece gave."""

    frame: pl.DataFrame
    notes: tuple[str, ...] = ()


@dataclass
class _Ledger:
    """The rows set aside so far, counted by kind, with the first few of each."""

    counts: dict[str, int] = field(default_factory=lambda: defaultdict(int))
    listed: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def add(self, kind: str, grid: pl.DataFrame, indices: Sequence[int] | pl.Series, offset: int) -> None:
        self.counts[kind] += len(indices)
        for index in indices[: _LISTED - len(self.listed[kind])]:
            text = " ".join(" ".join(cell for cell in grid.row(index) if cell).split())
            quoted = f" ({text if len(text) <= 50 else text[:50] + '…'!r})" if text else ""
            self.listed[kind].append(f"{offset + index + 1}{quoted}")

    def notes(self) -> Iterator[str]:
        for kind, count in self.counts.items():
            rows = "row" + "s" * (count > 1)
            where = ", ".join(self.listed[kind]) + (", …" if count > _LISTED else "")
            if kind in (_CUT, _JOINED):
                yield f"In {count:,} {rows}, text past the header's end was {kind}: {rows} {where}."
            else:
                yield f"Set aside {count:,} {kind} {rows}: {rows} {where}."


@dataclass(frozen=True)
class _Layout:
    header: Header
    columns: list[int]  # of the grid: those with a name, or with data
    name: str
    separator: str

    @classmethod
    def of(
        cls, grid: pl.DataFrame, header: Header, head: list[Row], name: str, separator: str | None
    ) -> "_Layout":
        names = header.names
        named = [column for column, each in enumerate(names) if each]
        last = max([*named, *header.usual], default=0)
        if separator and last and named == list(range(last)) and _starts_with_row_names(head, header):
            names = ["", *names[:-1]]  # R writes no header over its row names
        if not all(names):
            grid = grid.filter(with_footer(grid, header, among_data(grid, header), whole=False).is_null())

        def has_data(column: int) -> bool:
            count = grid.select(is_filled(pl.nth(column)).sum()).item()
            # Past the header of a text file, a few cells are overflow and not a column.
            return bool(count > (0.2 * grid.height if separator and named and column > last else 0))

        columns = [column for column, each in enumerate(names) if each or has_data(column)]
        return cls(replace(header, names=names), columns or [0], name, separator or "")

    def fitted(self, grid: pl.DataFrame, is_data: pl.Series, ledger: _Ledger, offset: int) -> pl.DataFrame:
        """The table's columns. Text past the last column is joined to it, where that is safe."""
        spare, rows = sorted(set(range(grid.width)) - set(self.columns)), grid[:, self.columns]
        if not spare:
            return rows
        overlong = (grid.select(pl.any_horizontal(is_filled(pl.nth(spare)))).to_series() & is_data).arg_true()
        for index, row in zip(overlong, rows_of(grid[overlong]), strict=True):
            if _is_shifted(row, self.header, [column for column in spare if row.cells[column]]):
                raise InputError(
                    f"Row {offset + index + 1:,} of {self.name} has more cells than the header, so its "
                    f"values may be in the wrong columns: {self.separator.join(row.cells)[:80]!r}. "
                    f"Put quotes around any cell that holds {self.separator!r}, or name the extra column."
                )
        if overlong.is_empty():
            return rows
        if self.columns[-1] in self.header.valued:
            ledger.add(_CUT, grid, overlong, offset)
            return rows
        ledger.add(_JOINED, grid, overlong, offset)
        ends = pl.concat_str(pl.nth(self.columns[-1], *spare), separator=self.separator, ignore_nulls=True)
        return rows.with_columns(
            rows.to_series(-1).scatter(overlong, grid[overlong].select(ends).to_series())
        )


def data_rows(
    grids: Iterator[pl.DataFrame], name: str, separator: str | None, notes: Sequence[str]
) -> Iterator[Piece]:
    """At least one piece, and none empty unless all are. Rows are numbered as in a spreadsheet."""
    grid = next(grids)
    while grid.height < 2 * HEAD_ROWS and (more := next(grids, None)) is not None:
        grid = _stacked(grid, more)
    top = _first_filled(grid)
    if top is None:
        yield Piece(pl.DataFrame())
        return
    head = rows_of(grid[top : top + max(20, min(HEAD_ROWS, _HEAD_CELLS // grid.width))])
    header, ledger = find_header(head), _Ledger()
    for index, row in enumerate(head[: header.start]):
        if row.filled and index != header.row:
            is_title = header.row is None or index < header.row
            ledger.add("title" if is_title else "second header", grid, [index + top], 0)
    grid = grid[top + header.start :]
    layout = _Layout.of(grid, header, head[header.start :], name, separator)
    names, renamed = unique_names([layout.header.names[column] for column in layout.columns])
    if header.row is None:
        renamed.append(f"No header was found, so the columns are called {names[0]} and so on.")
    ready = pl.DataFrame()
    for rows in _bodies(grid, grids, top + header.start, layout, ledger):
        if ready.height:
            yield Piece(ready)
        ready = pl.DataFrame(dict(zip(names, rows, strict=True)))
        check_cells(ready, name)
    yield Piece(ready, (*notes, *ledger.notes(), *renamed))


def _first_filled(grid: pl.DataFrame) -> int | None:
    for part in (grid.head(HEAD_ROWS), grid):
        if len(found := part.select(pl.any_horizontal(is_filled(pl.all()))).to_series().arg_true()):
            return int(found[0])
    return None


def _bodies(
    grid: pl.DataFrame, grids: Iterator[pl.DataFrame], offset: int, layout: _Layout, ledger: _Ledger
) -> Iterator[pl.DataFrame]:
    whole = True
    for following in chain(grids, [None]):
        # The last rows wait for the next grid, since they may turn out to be the footer.
        part = grid if following is None else grid[: max(0, grid.height - HEAD_ROWS)]
        kinds = among_data(part, layout.header)
        if following is None:
            kinds = with_footer(part, layout.header, kinds, whole=whole)
        for kind in kinds.drop_nulls().unique(maintain_order=True):
            ledger.add(kind, part, (kinds == kind).arg_true(), offset)
        if kinds.null_count():
            rows = layout.fitted(part, kinds.is_null(), ledger, offset)
            yield rows.filter(kinds.is_null()) if kinds.count() else rows
        if following is not None:
            offset, grid, whole = offset + part.height, _stacked(grid[part.height :], following), False


def check_cells(frame: pl.DataFrame, name: str) -> None:
    for column in frame:
        cells = column.alias("cell")
        if cells.dtype == pl.String and cells.estimated_size() > MAX_CELL_CHARACTERS:
            large = cells.filter(cells.str.len_bytes() > MAX_CELL_CHARACTERS)
            if (large.str.len_chars() > MAX_CELL_CHARACTERS).any():
                raise InputError(
                    f"Column {column.name[:60]!r} of {name} has a cell of over {MAX_CELL_CHARACTERS:,} "
                    "characters, which is the limit. Shorten it, or remove the column."
                )


def _stacked(upper: pl.DataFrame, lower: pl.DataFrame) -> pl.DataFrame:
    return pl.concat([upper, lower], how="diagonal", rechunk=False)


def _starts_with_row_names(head: list[Row], header: Header) -> bool:
    firsts = [row.cells[0] for row in head if row.filled]
    counted = firsts == [str(number) for number in range(1, len(firsts) + 1)]
    is_id = any(
        word in header.names[0].lower() for word in ("id", "name", "no", "nr", "num", "index", "row", "#")
    )
    return counted and not is_id


def _is_shifted(row: Row, header: Header, extra: list[int]) -> bool:
    """Whether a separator inside a cell may have pushed the later cells one column on."""
    if any(row.sorts[column] == WORD for column in header.valued if column not in extra):
        return True
    last = extra[0] - 1
    if last in header.valued:
        return any(row.sorts[column] != WORD for column in extra)
    return row.sorts[last] == NUMERIC and bool(header.valued)
