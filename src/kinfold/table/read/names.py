"""Column names: made unique and non-empty, and found however they are spelt."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from kinfold.errors import InputError
from kinfold.limits import MAX_COLUMNS, MAX_PADDING_CELLS
from kinfold.table.parse.cells import PADDING
from kinfold.table.source import Table

_CELLS_PER_GIVEN = 16


def check_width(width: int, name: str) -> None:
    if width > MAX_COLUMNS:
        raise InputError(
            f"There are {width:,} columns in {name}, and the limit is {MAX_COLUMNS:,}. "
            "Keep fewer, or check that each item is a row and not a column."
        )


def is_mostly_padding(cells: int, given: int) -> bool:
    """Whether a rectangle of cells is out of all proportion to the number that the file gives."""
    return cells > MAX_PADDING_CELLS + _CELLS_PER_GIVEN * given


def tidy_header(header: str | None) -> str:
    """A header on one line, without padding."""
    return " ".join(unicodedata.normalize("NFC", header or "").strip(PADDING).split())


def unique_names(headers: Sequence[str]) -> tuple[list[str], list[str]]:
    """Names, and notes on the changes: a missing one becomes column_3, and a second `price` price_2."""
    taken, seen = set(headers), set()
    names, changes = [], []
    copies: Counter[str] = Counter()
    for position, header in enumerate(headers, 1):
        name = header
        if not header or header in seen:
            stem = header or f"column_{position}"
            name = stem
            while name in taken:
                copies[stem] += 1
                name = f"{stem}_{copies[stem] + 1}"
            taken.add(name)
            changes.append(f"column {position} is {name!r}")
        seen.add(header)
        names.append(name)
    if not changes or not any(headers):
        return names, []
    more = f", and {len(changes) - 5:,} more" if len(changes) > 5 else ""
    return names, [f"Missing or repeated column names were replaced: {', '.join(changes[:5])}{more}."]


def match_column(table: Table, wanted: str) -> str | None:
    """The column of that name, or the only one that differs from it just in case, spaces or punctuation."""
    if wanted in table.frame.columns:
        return wanted
    alike = [name for name in table.frame.columns if _folded(name) == _folded(wanted)]
    return alike[0] if len(alike) == 1 else None


def find_column(table: Table, wanted: str, asker: str) -> str:
    if (name := match_column(table, wanted)) is None:
        listed = ", ".join(map(repr, table.frame.columns[:20])) + (", …" if table.frame.width > 20 else "")
        raise InputError(
            f"{asker} needs a column {wanted!r}, which {table.name} lacks. Its columns are {listed}."
        )
    return name


def _folded(name: str) -> str:
    return re.sub(r"[\s_.-]+", "", unicodedata.normalize("NFKC", name).casefold())
