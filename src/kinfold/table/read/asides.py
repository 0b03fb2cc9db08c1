"""Rows among and below the data that are not data: blanks, repeated headers, totals and footnotes.

When in doubt a row is data: a customer may be called Total, and a row may hold only a name.
"""

import re

import polars as pl

from kinfold.table.parse.cells import PADDING
from kinfold.table.parse.numbers import to_numbers
from kinfold.table.read.header import BLANK, DATED, MARKER, NUMERIC, WORD, Header, Row, rows_of

FOOTER_ROWS = 40
_SUMS = (
    "totals?|totale|totaal|totaux|sum|summe|gesamt(?:summe)?|insgesamt|suma|somme"
    "|итого|всего|合计|总计|合計|小计"
)
_SUBTOTAL = "sub-? ?totals?|zwischensumme|sous-total"
_TOTAL = (
    rf"(?i)^\W{{0,4}}(?:(?:grand |overall )?(?:{_SUMS}|{_SUBTOTAL})(?:\W.{{0,40}})?"
    rf"|.{{1,40}} (?:total|{_SUBTOTAL})\W*)$"
)
_BARE_TOTAL = re.compile(rf"(?i)\W*(?:grand |overall )?(?:{_SUMS})\W*")
_STATISTIC = re.compile(
    r"(?i)(?:average|avg|mean|median|min|max|minimum|maximum|count|std|sd|all|overall)\W*"
)
_NOTE = re.compile(
    r"(?i)[*†‡©#¹²³`\x1a]|\(?\d+ (?:rows?|records?)|\(\w\) |\[\d\]"
    r"|(?:sources?|notes?|quelle|stand|fuente|nb)\s*:"
    r"|(?:generated|exported|printed|prepared|created|downloaded|updated|last updated)(?: on| by| at| from|:)"
    r"|(?:copyright|confidential|end of (?:report|file|data)|page \d)\b"
)


def among_data(grid: pl.DataFrame, header: Header) -> dict[int, str]:
    """The rows to set aside wherever they stand, each with what it is."""
    found = {}
    for index, row in _suspects(grid, header):
        if not row.filled:
            found[index] = "blank"
        elif _repeats_header(row, header):
            found[index] = "repeated header"
        elif _has_total_label(row) and _lacks_details(row, header):
            found[index] = "total"
        elif _is_lone_remark(row, header):
            found[index] = "note"
    return found


def _suspects(grid: pl.DataFrame, header: Header) -> list[tuple[int, Row]]:
    """Narrow the grid down with cheap tests on a few columns, so that Python sees few rows."""

    def is_blank(column: int) -> pl.Expr:
        return pl.nth(column).str.strip_chars_start(PADDING).fill_null("") == ""

    everything = range(grid.width)
    leading = sorted(header.usual)[:3] or [0]
    sparse = pl.all_horizontal(is_blank(column) for column in leading[1:] or leading)
    if len(leading) > 1:
        sparse |= pl.nth(leading[0]).str.starts_with("#")
    labelled = pl.any_horizontal(pl.nth(column).str.contains(_TOTAL) for column in leading)
    repeated = pl.nth(leading[-1]) == header.names[leading[-1]] if leading[-1] < len(header.names) else False
    rough = grid.select((sparse | labelled | repeated).fill_null(False).alias("rough")).to_series().arg_true()
    few = grid[rough]
    nearly_empty = pl.sum_horizontal(~is_blank(column) for column in everything) <= 1
    gappy = pl.any_horizontal(is_blank(column) for column in header.usual or everything)
    in_values = [pl.nth(column).str.contains(_TOTAL) for column in leading if column in header.valued]
    fine = nearly_empty | repeated | (labelled & pl.any_horizontal(gappy, *in_values))
    fine |= pl.any_horizontal(pl.nth(column).str.contains(f"(?i){_SUBTOTAL}") for column in leading)
    keep = few.select(fine.fill_null(False).alias("fine")).to_series()
    return list(zip(rough.filter(keep), rows_of(few.filter(keep)), strict=True))


def _repeats_header(row: Row, header: Header) -> bool:
    can_tell = header.row is not None and (row.filled > 1 or bool(header.valued))
    return can_tell and [cell for cell in row.cells if cell] == [name for name in header.names if name]


def _label(row: Row) -> tuple[int, str]:
    return next(((at, cell) for at, cell in enumerate(row.cells) if row.sorts[at] == WORD), (-1, ""))


def _has_total_label(row: Row) -> bool:
    return re.search(_TOTAL, _label(row)[1]) is not None


def _lacks_details(row: Row, header: Header) -> bool:
    """Whether the label stands where a value belongs, or a data row's other text and dates are absent."""
    at, label = _label(row)
    details = [column for column in header.usual if column != at and header.valued.get(column) != NUMERIC]
    if any(row.sorts[column] not in (BLANK, MARKER) for column in details):
        words = {row.cells[column] for column in details if row.sorts[column] not in (BLANK, MARKER)}
        return len(words) == 1 < len(details) and _is_plainly_total(label, *words)
    if at in header.valued or _is_plainly_total(label):
        return True
    id_is_blank = any(row.sorts[column] == BLANK for column in header.usual if column < at)
    return len(details) > 1 or (
        bool(details or id_is_blank) and (_is_bare(label) or label.lower().endswith(" total"))
    )


def _is_bare(label: str) -> bool:
    return _BARE_TOTAL.fullmatch(label) is not None


def _is_plainly_total(*labels: str) -> bool:
    return any(re.match(f"(?i)(?:{_SUBTOTAL}|grand total)", label) for label in labels)


def _is_lone_remark(row: Row, header: Header) -> bool:
    """A comment or a section heading: words alone in a row, where a value belongs or after a #."""
    at, label = _label(row)
    if row.filled != 1 or at < 0 or len(header.usual) < 2:
        return False
    return (at in header.valued and at <= min(header.usual)) or label.startswith(("# ", "```"))


def below_data(grid: pl.DataFrame, header: Header, known: dict[int, str], *, whole: bool) -> dict[int, str]:
    """The totals and notes that end the table. `whole` says that the grid holds all of its rows."""
    start = max(0, grid.height - FOOTER_ROWS)
    rows = dict(enumerate(rows_of(grid[start:]), start))
    is_data = ~pl.int_range(grid.height, eager=True).is_in(list(known))
    found: dict[int, str] = {}
    for index in reversed(rows):
        if index in known:
            continue
        above = grid[:index].filter(is_data[:index]) if known else grid[:index]
        if above.is_empty():
            break
        if _is_total(rows[index], header, above, whole=whole):
            found[index] = "total"
        elif _is_footnote(rows, index, header, known):
            found[index] = "note"
        else:
            break
    return found


def _is_footnote(rows: dict[int, Row], index: int, header: Header, known: dict[int, str]) -> bool:
    row = rows[index]
    at, label = _label(row)
    fits = sum(row.sorts[column] == sort for column, sort in header.valued.items())
    if at < 0 or any(sort in (NUMERIC, DATED) for sort in row.sorts[:at]):
        return False
    announced = _NOTE.match(label) is not None
    if len(header.usual) < 2:
        after_gap = known.get(index - 1) == "blank"
        return (at in header.valued and (announced or after_gap or " " in label)) or (announced and after_gap)
    if announced and (fits == 0 or at in header.valued or label.endswith(":")):
        return bool(header.valued) or row.filled < len(header.usual)
    if (
        fits
        or 2 * row.filled > len(header.usual) + 1
        or (row.filled > 1 and at not in header.valued and not _set_off(rows, index, header, known))
    ):
        return False
    longest = max(
        (len(other.cells[at].split()) for other in rows.values() if other.filled > row.filled), default=0
    )
    return at in header.valued or _set_off(rows, index, header, known) or len(label.split()) > longest + 2


def _set_off(rows: dict[int, Row], index: int, header: Header, known: dict[int, str]) -> bool:
    """Whether a blank row or a total lies between this row and the last one that is full."""
    for earlier in range(index - 1, min(rows) - 1, -1):
        if known.get(earlier) in ("blank", "total"):
            return True
        if 2 * rows[earlier].filled > len(header.usual):
            break
    return False


def _is_total(row: Row, header: Header, above: pl.DataFrame, *, whole: bool) -> bool:
    """Whether a last row sums up those above it, by its label, its gaps and its arithmetic."""
    at, label = _label(row)
    figures = [column for column, sort in header.valued.items() if sort == row.sorts[column] == NUMERIC]
    if not figures or (label and (above.to_series(at) == label).any()):
        return False
    if label and _STATISTIC.fullmatch(label) and _lacks_details(row, header):
        return True
    gaps = [column for column in header.usual if row.sorts[column] == BLANK]
    is_average = label.lower().rstrip(":") in ("average", "avg", "mean")
    if label and not (_has_total_label(row) or is_average or _STATISTIC.fullmatch(label)):
        return False
    if not label and not (whole and above.height >= 3 and (gaps or len(figures) == len(header.usual) > 1)):
        return False
    if not label and not gaps and not _tops_the_rest(row, above, figures[-1]):
        return False
    matches = [
        _sums_up(row.cells[column], above.to_series(column), is_average, whole) for column in figures[:20]
    ]
    if label:
        return any(matches) if whole else 2 * sum(matches) > len(matches)
    return all(matches) and (above.height >= 5 or bool(gaps))


def _tops_the_rest(row: Row, above: pl.DataFrame, column: int) -> bool:
    """A quick look that spares an ordinary last row the arithmetic."""
    cells = pl.Series([row.cells[column], *above.to_series(column).tail(20)], dtype=pl.String)
    values = cells.cast(pl.Float64, strict=False).abs()
    return values[0] is None or not (values[1:] >= values[0]).any()


def _sums_up(cell: str, cells: pl.Series, is_average: bool, whole: bool) -> bool:
    texts = pl.concat([pl.Series(cells.name, [cell]), cells]).str.strip_chars(PADDING)
    for decimal in ".,":
        values = to_numbers(texts, decimal)
        claimed, parts = values[0], values[1:].drop_nulls().to_numpy()
        if not claimed or (parts != 0).sum() < 2:
            continue
        actual = parts.mean() if is_average else parts.sum()
        if abs(claimed - actual) <= 0.005 * abs(actual):
            return True
        if not whole and not is_average and abs(claimed) > abs(actual) > abs(parts).max():
            return True  # earlier batches are gone, but the total must exceed this one's
    return False
