"""An xlsx, xls or ods workbook: its size is checked here, and another process parses it."""

import io
import re
import zipfile
from collections.abc import Callable
from functools import partial
from typing import IO

from kinfold.errors import InputError
from kinfold.limits import MAX_PADDING_CELLS, MAX_UNPACKED_WORKBOOK_BYTES
from kinfold.table.read.grid import Piece
from kinfold.table.read.isolation import ParserError, isolated
from kinfold.table.read.names import is_mostly_padding

# The memory that parsing may take: enough for the largest sheet of blanks, and more for each unpacked byte.
_BASE_MEMORY, _MEMORY_PER_BYTE = 96 * MAX_PADDING_CELLS, 32
_BYTES_PER_CELL = 32  # of a sheet's XML, roughly
_SHEET_FILE = re.compile(r"xl/worksheets/[^/]+\.xml")
_DIMENSION = re.compile(rb'<dimension ref="(?:\w+:)?([A-Z]{1,3})(\d{1,9})"')
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^>/]*><[vfi]')


def read_sheet(opener: Callable[[], IO[bytes]], name: str, wanted: str | None) -> Piece:
    data = _content(opener)
    try:
        memory = _BASE_MEMORY + _MEMORY_PER_BYTE * _checked_size(data, name)
        return isolated(partial(_parse, data, name, wanted), memory)
    except (ParserError, zipfile.BadZipFile, NotImplementedError, UnicodeError) as error:
        cause = str(error) or "it needs far more memory than its size explains, as a stray far cell does"
        raise InputError(
            f"Cannot read {name} as a workbook ({cause}). If it is an archive, unpack it; "
            "if it is damaged or has a password, save it again as plain xlsx or CSV."
        ) from error


def _content(opener: Callable[[], IO[bytes]]) -> bytes:
    """The bytes, up to just past the limit. A single `read` of that many would reserve them all."""
    content = io.BytesIO()
    with opener() as file:
        while content.tell() <= MAX_UNPACKED_WORKBOOK_BYTES and (block := file.read(2**20)):
            content.write(block)
    return content.getvalue()


def _checked_size(data: bytes, name: str) -> int:
    size = len(data)
    if data.startswith(b"PK") and size <= MAX_UNPACKED_WORKBOOK_BYTES:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            size = sum(member.file_size for member in archive.infolist())
    if size > MAX_UNPACKED_WORKBOOK_BYTES:
        raise InputError(
            f"{name} unpacks to over {MAX_UNPACKED_WORKBOOK_BYTES:,} bytes, which is the limit. "
            "Save the sheet as CSV or Parquet."
        )
    return size


def _parse(data: bytes, name: str, wanted: str | None) -> Piece:
    from kinfold.table.read.sheet import parse_sheet  # only this process needs fastexcel

    if data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for member in filter(_SHEET_FILE.fullmatch, archive.namelist()):
                _check_extent(archive, member, name)
    return parse_sheet(data, name, wanted)


def _check_extent(archive: zipfile.ZipFile, member: str, name: str) -> None:
    """A sheet is loaded as a full rectangle, so one cell in its far corner would exhaust memory."""
    given = archive.getinfo(member).file_size // _BYTES_PER_CELL
    with archive.open(member) as file:
        declared = _DIMENSION.search(file.read(4096))
    if declared and not is_mostly_padding(_area(*declared.groups()), given):
        return
    # Formatting alone inflates the declared range, so go by the cells that hold something.
    column, row = b"A", 1
    for cell in _FILLED_CELL.finditer(archive.read(member)):
        column, row = (
            max(column, cell[1], key=lambda letters: (len(letters), letters)),
            max(row, int(cell[2])),
        )
    if is_mostly_padding(_area(column, row), given):
        raise InputError(
            f"A sheet of {name} reaches to {column.decode()}{row}, past the limit on blank cells. "
            "Delete any stray cells far from the table, or save the sheet as CSV."
        )


def _area(column: bytes, row: bytes | int) -> int:
    return int(row) * sum((letter - ord("@")) * 26**place for place, letter in enumerate(column[::-1]))
