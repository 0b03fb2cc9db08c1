"""Grids of text cells to data rows under their column names, with notes on all that was set aside."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain

import polars as pl

from kinfold.errors import InputError
from kinfold.limits import MAX_CELL_CHARACTERS
from kinfold.table.parse.cells import PADDING
from kinfold.table.read.asides import FOOTER_ROWS, among_data, below_data
from kinfold.table.read.header import HEAD_ROWS, NUMERIC, WORD, Header, Row, find_header, rows_of
from kinfold.table.read.names import unique_names

_HEAD_CELLS = 100_000
_LISTED = 5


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

    def add(self, kind: str, grid: pl.DataFrame, index: int, offset: int) -> None:
        self.counts[kind] += 1
        if len(self.listed[kind]) < _LISTED:
            text = " ".join(" ".join(cell for cell in grid.row(index) if cell).split())
            quoted = f" ({text if len(text) <= 50 else text[:50] + '…'!r})" if text else ""
            self.listed[kind].append(f"{offset + index + 1}{quoted}")

    def notes(self) -> Iterator[str]:
        for kind, count in self.counts.items():
            rows = "row" + "s" * (count > 1)
            where = ", ".join(self.listed[kind]) + (", …" if count > _LISTED else "")
            if kind == "overlong":
                yield f"Kept {count:,} {rows} with more cells than the header: {rows} {where}."
            else:
                yield f"Set aside {count:,} {kind} {rows}: {rows} {where}."


def data_rows(grids: Iterator[pl.DataFrame], name: str, separator: str | None) -> Iterator[Piece]:
    """At least one piece, and none empty unless all are. Rows are numbered as in a spreadsheet."""
    grid = next(grids)
    while grid.height < HEAD_ROWS + FOOTER_ROWS and (more := next(grids, None)) is not None:
        grid = _stacked(grid, more)
    ledger = _Ledger()
    top = grid.select(pl.any_horizontal(_filled(pl.all())).arg_max()).item() or 0
    head = rows_of(grid[top : top + max(20, min(HEAD_ROWS, _HEAD_CELLS // grid.width))])
    if not any(row.filled for row in head):
        yield Piece(pl.DataFrame())
        return
    header = find_header(head)
    for index, row in enumerate(head[: header.start]):
        if row.filled and index != header.row:
            is_title = header.row is None or index < header.row
            ledger.add("title" if is_title else "second header", grid, top + index, 0)
    offset, grid = top + header.start, grid[top + header.start :]
    header, columns = _columns(grid, header, head[header.start :], separator)
    names, notes = unique_names([header.names[column] for column in columns])
    if header.row is None:
        notes.append(f"No header was found, so the columns are called {names[0]} and so on.")
    ready, is_first = None, True
    for following in chain(grids, [None]):
        # The last rows wait for the next grid, since they may turn out to be the footer.
        cut = grid.height if following is None else max(0, grid.height - FOOTER_ROWS)
        if following is not None and following.height < FOOTER_ROWS:
            cut = 0
        asides = among_data(grid[:cut], header)
        if following is None:
            asides |= below_data(grid, header, asides, whole=is_first)
        for index in sorted(asides):
            ledger.add(asides[index], grid, index, offset)
        is_data = ~pl.int_range(cut, eager=True).is_in(list(asides))
        rows = _fitted(grid[:cut], is_data, header, columns, separator or "", ledger, offset, name)
        if rows.height:
            if ready is not None:
                yield Piece(ready)
            ready, is_first = pl.DataFrame(dict(zip(names, rows, strict=True))), False
            check_cells(ready, name)
        if following is not None:
            offset, grid = offset + cut, _stacked(grid[cut:], following)
    yield Piece(pl.DataFrame() if ready is None else ready, (*ledger.notes(), *notes))


def check_cells(frame: pl.DataFrame, name: str) -> None:
    for column in frame:
        cells = column.alias("cell")
        if cells.dtype == pl.String:
            large = cells.filter(cells.str.len_bytes() > MAX_CELL_CHARACTERS)
            if (large.str.len_chars() > MAX_CELL_CHARACTERS).any():
                raise InputError(
                    f"Column {column.name[:60]!r} of {name} has a cell of over {MAX_CELL_CHARACTERS:,} "
                    "characters, which is the limit. Shorten it, or remove the column."
                )


def _filled(cell: pl.Expr) -> pl.Expr:
    return cell.str.strip_chars_start(PADDING).fill_null("") != ""


def _stacked(upper: pl.DataFrame, lower: pl.DataFrame) -> pl.DataFrame:
    return pl.concat([upper, lower], how="diagonal", rechunk=False)


def _columns(
    grid: pl.DataFrame, header: Header, head: list[Row], separator: str | None
) -> tuple[Header, list[int]]:
    """The columns of the grid that belong to the table: those with a name, or with data."""
    names = header.names
    named = [column for column, name in enumerate(names) if name]
    last = max([*named, *header.usual], default=0)
    if separator and named == list(range(last)) and last and _starts_with_row_names(head, header):
        names = ["", *names[:-1]]  # R writes no header over its row names
    notes = among_data(grid[-FOOTER_ROWS:], header)
    footer = below_data(grid[-FOOTER_ROWS:], header, notes, whole=False) if len(named) < grid.width else {}
    body = grid[: grid.height - min(FOOTER_ROWS, grid.height) + min(footer, default=FOOTER_ROWS)]

    def has_data(column: int) -> bool:
        count = body.select(_filled(pl.nth(column)).sum()).item()
        # Past the header of a text file, a few cells are overflow and not a column.
        return bool(count > (0.2 * body.height if separator and named and column > last else 0))

    columns = [column for column, name in enumerate(names) if name or has_data(column)]
    return replace(header, names=names), columns or [0]


def _starts_with_row_names(head: list[Row], header: Header) -> bool:
    firsts = [row.cells[0] for row in head if row.filled]
    counted = firsts == [str(number) for number in range(1, len(firsts) + 1)]
    is_id = any(
        word in header.names[0].lower() for word in ("id", "name", "no", "nr", "num", "index", "row", "#")
    )
    return counted and not is_id


def _fitted(
    grid: pl.DataFrame,
    is_data: pl.Series,
    header: Header,
    columns: list[int],
    separator: str,
    ledger: _Ledger,
    offset: int,
    name: str,
) -> pl.DataFrame:
    """The data rows in the table's columns. Text past the last column is joined to it, if that is safe."""
    spare = sorted(set(range(grid.width)) - set(columns))
    rows = grid[:, columns]
    if spare:
        overlong = (grid.select(pl.any_horizontal(_filled(pl.nth(spare)))).to_series() & is_data).arg_true()
        last = rows.to_series(-1)
        joined = []
        for index, row in zip(overlong, rows_of(grid[overlong]), strict=True):
            extra = [column for column in spare if row.cells[column]]
            if _is_shifted(row, header, extra):
                raise InputError(
                    f"Row {offset + index + 1:,} of {name} has more cells than the header, so its values "
                    f"may be in the wrong columns: {separator.join(row.cells)[:80]!r}. "
                    f"Put quotes around any cell that holds {separator!r}, or name the extra column."
                )
            ledger.add("overlong", grid, index, offset)
            ends = [last[index], *(grid[index, column] for column in extra)]
            joined.append(last[index] if columns[-1] in header.valued else separator.join(filter(None, ends)))
        if joined:
            rows = rows.with_columns(last.scatter(overlong, joined))
    return rows if is_data.all() else rows.filter(is_data)


def _is_shifted(row: Row, header: Header, extra: list[int]) -> bool:
    """Whether a separator inside a cell may have pushed the later cells one column on."""
    if any(row.sorts[column] == WORD for column in header.valued if column not in extra):
        return True
    last = extra[0] - 1
    if last in header.valued:
        return any(row.sorts[column] != WORD for column in extra)
    return row.sorts[last] == NUMERIC and bool(header.valued)
