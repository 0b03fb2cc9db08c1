"""Where the data starts in a grid of cells, and what its columns are called."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import polars as pl

from kinfold.table.parse.cells import PADDING, VALUE_MARKERS
from kinfold.table.parse.numbers import CLOCK, NUMBER
from kinfold.table.read.names import tidy_header

HEAD_ROWS = 200
_MOST_PREAMBLE = 60
BLANK, MARKER, WORD, NUMERIC, DATED = "blank", "marker", "word", "number", "date"
_DATE = (
    r"^(?:[A-Z][a-z]+day,? )?(?:[0-9]{1,4}[-/.年][0-9]{1,2}[-/.月][0-9]{1,4}"
    r"|[0-9]{1,2}[- ][A-Za-z]{3,9}[- ][0-9]{2}|[A-Za-z]{3,9} [0-9]{1,2}, [0-9]{4})"
)
_TITLE = re.compile(r"(?i)(?:table|sheet|figure) \d")
_UNIT = re.compile(
    r"[(\[].*[)\]]|[^\w\s]\w?|.*/.*|(?i:[kcmµ]?[gmls]|years?|days?|units?|usd|eur|gbp|float|int)"
)


def sort_cells(cell: pl.Expr) -> pl.Expr:
    """What each text cell looks like, at a glance."""
    text = cell.str.strip_chars(PADDING).fill_null("")
    tests = {
        BLANK: text == "",
        MARKER: text.str.to_lowercase().is_in(list(VALUE_MARKERS)),
        NUMERIC: text.str.contains(f"{NUMBER}|{CLOCK}|^-?(?i:inf|infinity)$"),
        DATED: text.str.contains(_DATE),
    }
    return pl.coalesce(*(pl.when(test).then(pl.lit(sort)) for sort, test in tests.items()), pl.lit(WORD))


@dataclass(frozen=True)
class Row:
    cells: list[str]  # trimmed
    sorts: list[str]

    @property
    def filled(self) -> int:
        return len(self.sorts) - self.sorts.count(BLANK)


def rows_of(grid: pl.DataFrame) -> list[Row]:
    """A few rows of a grid as Python values."""
    width = grid.width
    cells = pl.Series("cell", [cell for row in grid.rows() for cell in row], pl.String)
    texts = cells.str.strip_chars(PADDING).fill_null("").to_list()
    sorts = cells.to_frame().select(sort_cells(pl.col("cell"))).to_series().to_list()
    return [Row(texts[at : at + width], sorts[at : at + width]) for at in range(0, len(texts), width)]


@dataclass(frozen=True)
class Header:
    names: list[str]  # one for each column of the grid, empty where there is none
    row: int | None  # None when the table has no header
    start: int  # of the data
    valued: dict[int, str]  # the columns of numbers or dates, and which
    usual: frozenset[int]  # the columns that are nearly always filled


def find_header(rows: list[Row]) -> Header:
    """Tell titles, header lines and data apart, mainly by words that stand where numbers or dates belong."""
    present = [index for index, row in enumerate(rows) if row.filled]
    uncommented = [index for index in present if not rows[index].cells[0].startswith("#")]
    sizes = Counter(rows[index].filled for index in uncommented or present)
    typical = max(sizes, key=lambda size: (sizes[size] * size, size))
    least = max(min(2, typical), typical // 2 + 1 if typical < 4 else typical // 2)
    full = [index for index in present if rows[index].filled >= least]
    body = [rows[index] for index in full[min(len(full) // 2, _MOST_PREAMBLE) :]]
    valued = _valued_columns(body)
    if len(full) > 2 and _is_title(rows, full[0], typical, valued):
        full = full[1:]
    sorts = zip(*(rows[index].sorts for index in full[1:] or full), strict=True)
    usual = frozenset(column for column, each in enumerate(sorts) if each.count(BLANK) <= 0.3 * len(each))
    lines = _header_lines(rows, full, valued) if valued else _header_of_words(rows, full)
    if full[0] == 1 and (not lines or not valued) and _heads_all_but_an_index(rows[full[0] - 1], typical):
        lines = [full[0] - 1]
    if not lines:
        start = _first_data_row(rows, present, full[0], valued)
        start += _states_shape(rows[start], len(present) - 1, typical)
        return Header([""] * len(rows[0].cells), None, start, valued, usual)
    # Of equals, the first is the header; but over a single column, the first is a title.
    main = max(lines, key=lambda at: (len(set(rows[at].cells) - {""}), at if typical == 1 else -at))
    if main != lines[0] and _holds_units(rows[main]) and rows[lines[0]].filled >= 0.8 * rows[main].filled:
        main = lines[0]
    above = rows[main - 1] if main and rows[main - 1].filled > 1 else None
    below = rows[main + 1] if main + 1 in lines else None
    return Header(_names(rows[main], above, below), main, lines[-1] + 1, valued, usual)


def _is_title(rows: list[Row], index: int, width: int, valued: dict[int, str]) -> bool:
    """Whether this is a title that its commas have cut into cells: short, wordy and set off."""
    row = rows[index]
    is_short = row.filled < width and row.sorts[: row.filled].count(BLANK) == 0
    return is_short and not rows[index + 1].filled and not _misfits(row, valued)[1]


def _heads_all_but_an_index(row: Row, width: int) -> bool:
    """Whether this is the ",price" that pandas writes over a single column."""
    return width == len(row.sorts) == 2 and row.sorts == [BLANK, WORD]


def _valued_columns(body: list[Row]) -> dict[int, str]:
    valued = {}
    for column, sorts in enumerate(zip(*(row.sorts for row in body), strict=True)):
        counts = Counter(sorts)
        if counts[NUMERIC] + counts[DATED] >= max(1, 2 * counts[WORD]):
            valued[column] = NUMERIC if counts[NUMERIC] >= counts[DATED] else DATED
    return valued


def _misfits(row: Row, valued: dict[int, str]) -> tuple[int, int]:
    """How many of the row's cells in the columns of values are of another sort, and how many fit."""
    sorts = [(row.sorts[column], sort) for column, sort in valued.items()]
    fit = sum(found == sort for found, sort in sorts)
    return sum(found not in (BLANK, MARKER) for found, _ in sorts) - fit, fit


def _header_lines(rows: list[Row], full: list[int], valued: dict[int, str]) -> list[int]:
    """The header, with any second line; none if the first full row is data."""
    early = full[:_MOST_PREAMBLE]
    wordy = [
        index for index in early if _misfits(rows[index], valued)[1] == 0 < _misfits(rows[index], valued)[0]
    ]
    candidates = [index for index in wordy if _follows_preamble(rows, index, early, valued)]
    set_off = [
        index for index in candidates[1:] if not rows[index - 1].filled and not _holds_units(rows[index])
    ]
    if candidates:
        return _with_second_lines(rows, set_off[-1] if set_off else candidates[0], valued)
    first = next((index for index in early if not _is_detail(rows[index])), early[0])
    others = [rows[index] for index in full if index > first]
    return _with_second_lines(rows, first, valued) if _heads_values(rows[first], others, valued) else []


def _is_detail(row: Row) -> bool:
    cells = [cell for cell in row.cells if cell]
    return cells[0].endswith(":") and not cells[-1].endswith(":")


def _follows_preamble(rows: list[Row], index: int, full: list[int], valued: dict[int, str]) -> bool:
    """Whether all above this row is titles and details such as "Exported on, 2024-01-31"."""
    row, before = rows[index], [rows[each] for each in full if each < index]
    fits = [_misfits(each, valued)[1] for each in before]
    if _is_detail(row):
        return False
    if sum(fit >= 2 for fit in fits) > 1 or any(each.cells == row.cells for each in before):
        return False
    if all(each.filled < row.filled or _is_detail(each) for each in before):
        return True
    # Details are as wide as a narrow table, so only a blank line sets them off.
    return row.filled <= 2 and not rows[index - 1].filled and sum(fits) <= 2


def _heads_values(row: Row, others: list[Row], valued: dict[int, str]) -> bool:
    """Whether a row with numbers in it is a header all the same: `country, 2019, 2020`, or `0, 1, 2`."""
    new = [at for at in valued if all(other.cells[at] != row.cells[at] for other in others)]
    if any(row.sorts[column] not in (BLANK, MARKER, valued[column]) for column in new):
        return True
    return (
        bool(new) and _counts_up(row, valued) and not any(_counts_up(other, valued) for other in others[:3])
    )


def _counts_up(row: Row, valued: dict[int, str]) -> bool:
    cells = [row.cells[column] for column in valued if row.cells[column]]
    if len(cells) < 2 or not all(cell.isascii() and cell.isdigit() and len(cell) < 6 for cell in cells):
        return False
    values = [int(cell) for cell in cells]
    steps = {after - before for before, after in pairwise(values)}
    years = all(1900 <= value <= 2100 for value in values) and (min(steps) > 0 or max(steps) < 0)
    return (
        years or (steps == {1} and values[0] == 0) or (len(steps) == 1 and min(steps) > 0 and len(values) > 4)
    )


def _holds_units(row: Row) -> bool:
    return 2 * sum(_UNIT.fullmatch(cell) is not None for cell in row.cells if cell) >= row.filled


def _with_second_lines(rows: list[Row], first: int, valued: dict[int, str]) -> list[int]:
    lines = [first]
    for index in range(first + 1, min(first + 4, len(rows) - 1)):
        row, later = rows[index], rows[index + 1 :]
        misfit, fit = _misfits(row, valued)
        # Dashes underline a header, or stand for "no unit". In other rows too, they mark missing values.
        dashes = {cell for cell in row.cells if re.fullmatch(r"[-=:–]+|\[-\]", cell)}
        is_rule = dashes == set(row.cells) - {""} != set() and not any(
            dashes & set(each.cells) for each in later
        )
        words = [column for column, sort in enumerate(row.sorts) if sort == WORD]
        recurs = any(other.cells[column] == row.cells[column] for other in later for column in words)
        # One word among numbers may be a remark in a data row, unless it is a unit or heads a title.
        distinct = len({row.cells[column] for column in words if column in valued})
        plain = (
            distinct > 1
            or _holds_units(row)
            or rows[first].filled < row.filled
            or len(valued) == len(row.cells)
        )
        repeats = row.cells == rows[first].cells
        if not (is_rule or (misfit and not fit and plain and not recurs and not repeats)):
            break
        lines.append(index)
    return lines


def _header_of_words(rows: list[Row], full: list[int]) -> list[int]:
    """With no numbers to go by, the first full row is a header unless it reads like the rows below."""
    widest = max(rows[index].filled for index in full)
    first = next(index for index in full if rows[index].filled >= 0.8 * widest)
    if any(rows[index].filled > 2 for index in full if index < first):
        first = full[0]
    later = [index for index in full if index > first]
    if widest <= 2 and len(later) > 8 and _is_novel(rows, first, later):
        # A title is as wide as a narrow table. Then a second row, too, is unlike all below it.
        is_set_off = later[0] > first + 1 and all(b == a + 1 for a, b in pairwise(later[:8]))
        if _is_novel(rows, later[0], later[1:]) and (is_set_off or _TITLE.match("".join(rows[first].cells))):
            first, *later = later
    cells = rows[first].cells
    is_prose = widest == 1 and len(" ".join(cells).split()) > 4 and not any("?" in cell for cell in cells)
    return [first] if _is_novel(rows, first, later) and not is_prose else []


def _is_novel(rows: list[Row], index: int, later: list[int]) -> bool:
    """Whether most of a row's cells occur nowhere below, except in a header repeated on each page."""
    row, others = rows[index], [rows[each] for each in later]
    unlike = [other for other in others if other.cells != row.cells]
    is_paged = row.filled > 1 and len(unlike) >= 0.8 * len(others) and unlike[:1] == others[:1]
    others = unlike if is_paged else others
    recurs = sum(
        any(other.cells[at] == cell for other in others) for at, cell in enumerate(row.cells) if cell
    )
    return 2 * recurs < row.filled


def _first_data_row(rows: list[Row], present: list[int], first_full: int, valued: dict[int, str]) -> int:
    """With no header, a short row above the first full one is a title only if it plainly is not data."""
    for index in present:
        row = rows[index]
        is_title = _misfits(row, valued)[0] or not rows[min(index + 1, first_full)].filled
        if index >= first_full or not is_title:
            return index
    return first_full


def _states_shape(row: Row, height: int, width: int) -> bool:
    """Whether a matrix opens with a line that gives its numbers of rows and columns."""
    count = row.cells[0]
    is_pair = row.filled == 2 < width and row.cells[1] == str(width)
    return is_pair and count.isdecimal() and len(count) < 12 and int(count) >= height


def _spread(names: list[str]) -> list[str]:
    """Each name carried over the blanks to its right, as a merged cell spans them."""
    last = ""
    return [last := name or last for name in names]


def _names(row: Row, above: Row | None, below: Row | None) -> list[str]:
    """The row's own names. A neighbouring header line fills gaps, and tells repeats apart."""
    names = [tidy_header(cell) for cell in row.cells]
    counts = Counter(names)
    if below:
        spans = _spread(names)
        seconds = [tidy_header(cell) for cell in below.cells]
        return [
            f"{span} {second}".strip() if second and (not name or counts[name] > 1) else name
            for name, span, second in zip(names, spans, seconds, strict=True)
        ]
    if above:
        firsts = [tidy_header(cell) for cell in above.cells]
        groups = _spread(firsts)
        return [
            (f"{group} {name}".strip() if counts[name] > 1 else name) if name else first
            for name, group, first in zip(names, groups, firsts, strict=True)
        ]
    return names
