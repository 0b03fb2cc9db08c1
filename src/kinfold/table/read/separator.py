"""Which character separates the cells of a text file, if any does."""

import re
from collections import Counter

import polars as pl

from kinfold.table.parse.numbers import NUMBER

_MARKS = "\t;|,"
_RUN = 4


def find_separator(sample: str, decimal: str | None) -> str | None:
    """A mark, " " for runs of spaces, or None for a single column."""
    lines = [line for line in sample.split("\n") if line.strip()]
    unquoted = [line for line in re.sub(r'"[^"]*"', "_", sample).split("\n") if line.strip()]
    common = [mark for mark in _MARKS if _is_common(mark, unquoted)]
    rivals = [mark for mark in common if not _is_in_cells(mark, unquoted)]
    if "," in rivals and _is_decimal_column(lines, decimal):
        rivals.remove(",")
    if not rivals:
        return " " if (decimal == "," or not common) and _is_spaced(unquoted) else None
    # The true separator is in the header too, so its regular lines start sooner.
    starts = {mark: _regular_from(mark, unquoted) for mark in rivals}
    if len(unquoted) not in starts.values():
        rivals = [mark for mark in rivals if starts[mark] == min(starts.values())]
    if len(rivals) == 1:
        return rivals[0]
    from clevercsv import Detector

    dialect = Detector().detect("\n".join(line[:2000] for line in lines), delimiters=rivals)
    return str(dialect.delimiter if dialect and dialect.delimiter else rivals[0])


def _is_common(mark: str, lines: list[str]) -> bool:
    """Whether most lines have the mark: of all lines, or of those under a long preamble."""
    has = [mark in line for line in lines]
    table = has[has.index(True) :] if any(has) else []
    return 2 * sum(has) > len(has) or (len(table) > 1 and sum(table) >= 0.8 * len(table))


def _regular_from(mark: str, lines: list[str]) -> int:
    """The first of several lines in a row that have the mark equally often, as most lines do."""
    counts = [line.count(mark) for line in lines]
    ((usual, _),) = Counter(filter(None, counts)).most_common(1)
    return next((at for at in range(len(lines) - 1) if set(counts[at : at + _RUN]) == {usual}), len(lines))


def _is_in_cells(mark: str, lines: list[str]) -> bool:
    """Whether the mark belongs to the sentences or lists of a single column."""
    marked = [line for line in lines if mark in line]
    counts = Counter(line.count(mark) for line in marked)
    is_ragged = max(counts.values()) < 0.6 * len(lines[lines.index(marked[0]) :])
    as_in_prose = mark in ",;" and sum(f"{mark} " in line for line in marked) >= 0.9 * len(marked)
    # The first line with the mark would be the header, if it could pass for one.
    cells = marked[0].split(mark)
    is_sentence = len(marked[0].split()) > 2 * len(cells) + 1
    if mark in lines[0]:
        return as_in_prose and is_sentence and is_ragged
    if mark == "\t":
        return False
    is_unlike_header = is_sentence or any(cell.strip().isdigit() for cell in cells)
    if as_in_prose:
        return is_ragged or (is_unlike_header and lines.index(marked[0]) == 1)
    return is_ragged and len(cells) - 1 < max(counts) and not any(char.isdigit() for char in marked[-1])


def _is_decimal_column(lines: list[str], decimal: str | None) -> bool:
    """Whether the commas are inside single numbers. Under no header, 1,5 is two numbers."""
    words = [line for line in lines[:5] if re.search(r"[^\W\d]", line) and not _are_numbers([line])]
    words = words if words == lines[: len(words)] else words[:1]  # the others are data
    if any("," in line for line in words[-1:]) or not _are_numbers(lines[len(words) :], 0.7):
        return False
    return bool(words) or decimal == "," or not all("," in line for line in lines)


def _is_spaced(lines: list[str]) -> bool:
    """Words have spaces too, so spaces separate only in a regular table with two columns of numbers."""
    rows = [line.split() for line in lines]
    regular = [row for row in rows if len(row) == len(rows[-1])]
    if len(regular) < max(2, min(len(rows) - 1, 0.8 * len(rows))) or _are_numbers(lines[1:]):
        return False
    if len(rows[0]) > 1 and set(rows[0]) == {"_"}:
        return True  # a header of quoted names
    columns = list(zip(*regular[1:], strict=True))
    return sum(_are_numbers(list(column), 0.7) for column in columns[:50]) >= 2


def _are_numbers(texts: list[str], share: float = 0.9) -> bool:
    matches = pl.Series(texts, dtype=pl.String).str.strip_chars().str.contains(NUMBER)
    return matches.sum() >= share * len(texts) > 0
