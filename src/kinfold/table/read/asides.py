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
_BALANCE = (
    r"(?i)^(?:(?:opening|closing|beginning|starting|ending|previous) balance\b.{0,25}"
    r"|balance (?:(?:brought|carried) forward|[bc]/?[fd])\W*|(?:anfangs|end|schluss)saldo|kontostand"
    r"|(?:alter|neuer) (?:saldo|kontostand)|saldo (?:inicial|final|anterior)|solde (?:initial|final))$"
)
_RULE = r"^ *[-=_+─]{4,} *$"
_BARE_TOTAL = re.compile(rf"(?i)\W*(?:grand |overall )?(?:{_SUMS})\W*")
_STATISTIC = re.compile(
    r"(?i)(?:average|avg|mean|median|min|max|minimum|maximum|count|std|sd|all|overall)\W*"
)
_NOTE = re.compile(
    r"(?i)[*†‡©#¹²³`]|\(?\d+ (?:rows?|records?)|\(\w\) |\[\d\]"
    r"|(?:sources?|notes?|quelle|stand|fuente|nb)\s*:"
    r"|(?:generated|exported|printed|prepared|created|downloaded|updated|last updated)(?: on| by| at| from|:)"
    r"|(?:copyright|confidential|end of (?:report|file|data)|page \d)\b"
)


def among_data(grid: pl.DataFrame, header: Header) -> pl.Series:
    """For each row: null if it is data, or else what it is. These are set aside wherever they stand."""
    blank, suspects = _screen(grid, header)
    kinds = pl.repeat(None, grid.height, dtype=pl.String, eager=True).scatter(blank, "blank")
    found = [_kind(row, header) for row in rows_of(grid[suspects])]
    return kinds.scatter(suspects, pl.Series(found, dtype=pl.String))


def is_filled(cell: pl.Expr) -> pl.Expr:
    return cell.str.contains(f"[^{PADDING}]").fill_null(False)


def _screen(grid: pl.DataFrame, header: Header) -> tuple[pl.Series, pl.Series]:
    """The blank rows, and the few others worth a closer look. The first test needs only leading columns."""
    leading = sorted(header.usual)[:3] or [0]
    first, last = pl.nth(leading[0]), pl.nth(leading[-1])
    # A pivot table's labels stand in outer columns, which are mostly blank.
    labels = sorted({*leading, *range(min(leading[-1], 3))})
    hinted = pl.any_horizontal(
        pl.nth(labels).str.contains(rf"(?i){_SUMS}|balance|sald|solde|kontostand|----|====|^ *\*+ *$")
    )
    repeated = last.str.strip_chars() == header.names[leading[-1]]
    rough = grid.select(rough=hinted | repeated | ~is_filled(last)).to_series().arg_true()

    filled = pl.sum_horizontal(is_filled(pl.all()))
    has_gaps = ~pl.all_horizontal(is_filled(pl.nth(sorted(header.usual) or [0])))
    plain = [
        pl.nth(at).str.contains(_TOTAL if at in header.valued else f"(?i){_SUBTOTAL}|grand t")
        for at in labels
    ]
    plain.append(pl.nth(labels).str.contains(_RULE))
    remark = (filled == 1) & first.str.contains(r"\p{L}|^[#`]" if leading[0] in header.valued else "^[#`]")
    tests = grid[rough].select(
        blank=filled == 0, suspect=pl.any_horizontal(remark, repeated, hinted & has_gaps, *plain)
    )
    return rough.filter(tests["blank"]), rough.filter(tests["suspect"] & ~tests["blank"])


def _kind(row: Row, header: Header) -> str | None:
    if _repeats_header(row, header):
        return "repeated header"
    if _has_total_label(row) and _lacks_details(row, header):
        return "total"
    cells = [cell for cell in row.cells if cell]
    if len(header.usual) > 1 and all(re.match(_RULE, cell) for cell in cells):
        return "ruled"
    gaps = {column for column in header.usual if row.sorts[column] == BLANK}
    if gaps and re.match(_BALANCE, _label(row)[1]):
        return "balance"
    # Accounting systems put stars before a total, and leave its dates blank.
    is_starred = not cells[0].strip("*") and row.cells.index(cells[0]) in header.usual
    if is_starred and any(header.valued.get(column) == DATED for column in gaps):
        return "total"
    return "note" if _is_lone_remark(row, header) else None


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


def with_footer(grid: pl.DataFrame, header: Header, kinds: pl.Series, *, whole: bool) -> pl.Series:
    """`kinds`, with the totals and notes that end the table. `whole` says that the grid has all its rows."""
    candidates = kinds.is_null().arg_true()
    last = candidates.tail(FOOTER_ROWS)
    rows = rows_of(grid[last])
    # Set off from the row before by a blank row or a total.
    after_gap = kinds.shift().gather(last).is_not_null().to_list()
    kinds = kinds.clone()
    for at in reversed(range(len(rows) == len(candidates), len(rows))):
        above = (
            grid[: last[at]] if kinds.count() == 0 else grid[candidates[: len(candidates) - len(rows) + at]]
        )
        if _is_total(rows[at], header, above, whole=whole):
            kinds[last[at]] = "total"
        elif _is_footnote(rows[: at + 1], header, after_gap):
            kinds[last[at]] = "note"
        else:
            break
    return kinds


def _is_footnote(rows: list[Row], header: Header, after_gap: list[bool]) -> bool:
    """Whether the last of these rows is a note."""
    row, width = rows[-1], len(header.usual)
    at, label = _label(row)
    if at < 0 or any(sort in (NUMERIC, DATED) for sort in row.sorts[:at]):
        return False
    announced, misplaced = _NOTE.match(label) is not None, at in header.valued
    if width < 2:
        gap = after_gap[len(rows) - 1]
        stands_out = sum(after_gap) == 1 and all(_words(label) > _words(*other.cells) for other in rows[:-1])
        return (misplaced and (announced or gap or " " in label)) or (gap and (announced or stands_out))
    fits = any(row.sorts[column] == sort for column, sort in header.valued.items())
    full = [index for index, other in enumerate(rows[:-1]) if _is_full(other, header)]
    set_off = any(after_gap[max(full, default=len(rows)) + 1 : len(rows)])
    if announced and (not fits or misplaced or set_off or ":" in label):
        # "#12" and "*new" may be names, where "* provisional" and "Source: the till" are not.
        is_name = label[1:].isalnum() and not misplaced
        return not is_name and (bool(header.valued) or set_off or row.filled < width)
    if misplaced and set_off and row.filled < width:
        return True
    if fits or not full:
        return misplaced and row.filled == 1
    if 2 * row.filled <= width + 1 and (misplaced or set_off):
        return True
    # A sentence, which its commas may have cut into cells.
    is_long = all(_words(*row.cells) > _words(*rows[index].cells) for index in full)
    longest = max(_words(rows[index].cells[at]) for index in full)
    if row.filled == 1:
        return _words(label) > longest + 2
    return bool(header.valued) and is_long and _words(label) > longest + 1


def _is_full(row: Row, header: Header) -> bool:
    fits = sum(row.sorts[column] == sort for column, sort in header.valued.items())
    return 2 * row.filled > len(header.usual) + 1 and (not header.valued or 2 * fits > len(header.valued))


def _words(*cells: str) -> int:
    return sum(len(cell.split()) for cell in cells)


def _is_total(row: Row, header: Header, above: pl.DataFrame, *, whole: bool) -> bool:
    """Whether a last row sums up those above it, by its label, its gaps and its arithmetic."""
    _, label = _label(row)
    figures = [column for column, sort in header.valued.items() if sort == row.sorts[column] == NUMERIC]
    words = [column for column, sort in enumerate(row.sorts) if sort == WORD]
    if not figures or DATED in row.sorts or any((above.to_series(at) == row.cells[at]).any() for at in words):
        return False
    if label and _STATISTIC.fullmatch(label) and _lacks_details(row, header):
        return True
    gaps = [column for column in header.usual if row.sorts[column] == BLANK]
    is_average = label.lower().rstrip(":") in ("average", "avg", "mean")
    if label and not (_has_total_label(row) or is_average or _STATISTIC.fullmatch(label)):
        return False
    if not label and not (above.height >= 3 and (gaps or len(figures) == len(header.usual) > 1)):
        return False
    if not label and not gaps and not _tops_the_rest(row, above, figures[-1]):
        return False
    # Rows may have been filtered out since, or be in an earlier batch. A total then exceeds the sum.
    may_exceed = (_has_total_label(row) and (_is_bare(label) or not whole)) or not (label or whole)
    matches = [_sums_up(row.cells[at], above.to_series(at), is_average, may_exceed) for at in figures[:20]]
    if label:
        return 2 * sum(matches) >= len(matches)
    if not whole:  # a column of both signs has no sum to exceed
        return 2 * sum(matches) > len(matches)
    return all(matches) and (above.height >= 5 or bool(gaps))


def _tops_the_rest(row: Row, above: pl.DataFrame, column: int) -> bool:
    """A quick look that spares an ordinary last row the arithmetic."""
    cells = pl.Series([row.cells[column], *above.to_series(column).tail(20)], dtype=pl.String)
    values = cells.cast(pl.Float64, strict=False).abs()
    return values[0] is None or not (values[1:] >= values[0]).any()


def _sums_up(cell: str, cells: pl.Series, is_average: bool, may_exceed: bool) -> bool:
    texts = pl.concat([pl.Series(cells.name, [cell]), cells]).str.strip_chars(PADDING)
    for decimal in ".,":
        values = to_numbers(texts, decimal)
        claimed, parts = values[0], values[1:].drop_nulls().to_numpy()
        if not claimed or (parts != 0).sum() < 2:
            continue
        actual = parts.mean() if is_average else parts.sum()
        if abs(claimed - actual) <= 0.005 * abs(actual):
            return True
        if may_exceed and len(parts) >= 10 and abs(claimed) > abs(actual) > abs(parts).max():
            return True
    return False
