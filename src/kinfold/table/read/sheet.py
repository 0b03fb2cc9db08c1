"""The cells of one sheet, through fastexcel."""

from datetime import datetime
from typing import Literal

import polars as pl
from fastexcel import ExcelReader, read_excel

from kinfold.errors import InputError
from kinfold.table.parse.cells import as_text
from kinfold.table.parse.numbers import AMBIGUOUS
from kinfold.table.read.grid import Piece, data_rows
from kinfold.table.read.names import check_width

_BARE_NUMBER = r"^-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?(?:e[-+]?[0-9]+)?$"
_STAMP = r"^[0-9]{4}-[0-9]{2}-[0-9]{2} [0-9:.]{8,}$"
_DAY_ZEROS = (
    (datetime(1899, 12, 31), "1899-12-3", "^(?:1899-12-3|1900-0[12])"),
    (datetime(1904, 1, 1), "1904-01-01", "^1904-0[12]"),  # workbooks that began on an old Mac
)
_COVER_ROWS = 20


def parse_sheet(data: bytes, name: str, wanted: str | None) -> Piece:
    book = read_excel(data)
    if not book.sheet_names:
        raise InputError(f"{name} has no sheets, so it may be damaged. Save it again.")
    sheet = _named_sheet(book, name, wanted) if wanted is not None else _main_sheet(book)
    grid = _grid(book, sheet, name)
    if grid.is_empty():
        return Piece(grid)
    others = ", ".join(repr(each) for each in book.sheet_names if each != sheet)
    notes = [f"Read sheet {sheet!r}. Choose another with --sheet: {others}."] if others and not wanted else []
    (piece,) = data_rows(iter([grid]), name, None, notes)
    return Piece(
        pl.DataFrame({column.name: _typed(column.alias("cell")) for column in piece.frame}), piece.notes
    )


def _named_sheet(book: ExcelReader, name: str, wanted: str) -> str:
    sheets = book.sheet_names
    alike = [sheet for sheet in sheets if sheet.strip().casefold() == wanted.strip().casefold()]
    if not alike:
        raise InputError(
            f"{name} has no sheet {wanted!r}. Give --sheet one of {', '.join(map(repr, sheets))}."
        )
    return wanted if wanted in alike else alike[0]


def _main_sheet(book: ExcelReader) -> str:
    """The first visible sheet that is more than a cover page, or else the fullest."""
    sizes = {}
    for name in book.sheet_names:
        if len(book.sheet_names) == 1:
            return name
        sheet = book.load_sheet(name, header_row=None, dtypes="string", n_rows=_COVER_ROWS + 1)
        if sheet.visible == "visible":
            if sheet.height > _COVER_ROWS and sheet.width > 1:
                return name
            sizes[name] = sheet.height * sheet.width
    return max(sizes, key=lambda name: sizes[name], default=book.sheet_names[0])


def _grid(book: ExcelReader, sheet: str, name: str) -> pl.DataFrame:
    """Cells as text. Inferred types would blank a late word among numbers, and text alone rounds numbers."""

    def load(dtype: Literal["string", "float", "boolean"], columns: list[str] | None = None) -> pl.DataFrame:
        loaded = book.load_sheet(sheet, header_row=None, skip_rows=0, use_columns=columns, dtypes=dtype)
        return loaded.to_polars() if loaded.width else pl.DataFrame()

    texts = load("string")
    # A stray cell brings many empty columns. By name, since fastexcel's indices count from column A.
    filled = [cells.name for cells in texts if cells.count()]
    check_width(len(filled), name)
    if not filled:
        return pl.DataFrame()
    texts, floats = texts[:, filled], load("float", filled)
    # Only a true number can be read as a boolean, which tells it from the ambiguous text 1.234.
    has_ambiguous = texts.select(pl.any_horizontal(pl.all().str.contains(AMBIGUOUS)).any()).item()
    truths = load("boolean", filled) if has_ambiguous else floats
    columns = {}
    for index, (text, number, truth) in enumerate(zip(texts, floats, truths, strict=True)):
        is_rounded = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
        exact = as_text(number).zip_with(is_rounded, text)
        is_plain = (truth.is_not_null() & exact.str.contains(AMBIGUOUS)).fill_null(False)
        columns[str(index)] = (exact + "0").zip_with(is_plain, exact)  # 1.2340 has only one reading
    return pl.DataFrame(columns)


def _typed(cells: pl.Series) -> pl.Series:
    """Give a column of nothing but numbers, or nothing but dates, its type back."""
    if not cells.count():
        return cells
    if cells.str.contains(_BARE_NUMBER).all() and not cells.str.contains(AMBIGUOUS).any():
        whole = cells.cast(pl.Int64, strict=False)
        return whole if whole.count() == cells.count() else cells.cast(pl.Float64)
    if cells.str.contains(_STAMP).all():
        stamps = cells.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
        # A workbook keeps a time of day, or a duration such as 36:00, as a date counted from its day zero.
        for zero, first_day, first_months in _DAY_ZEROS:
            if cells.str.starts_with(first_day).all():
                return stamps.dt.time()
            if cells.str.contains(first_months).all() and cells.n_unique() > 2:
                return stamps - zero
        return stamps.dt.date() if cells.str.ends_with(" 00:00:00").all() else stamps
    return cells
