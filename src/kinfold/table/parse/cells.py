"""Text cells: trimming, missing markers, and the text of typed values."""

import json
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import cast

import polars as pl

from kinfold.table.slicing import distinct_of

# Missing in any column.
MARKERS = frozenset(
    {"", "na", "n/a", "n.a.", "n.a", "nan", "nat", "null", "(null)", "<null>", "<na>", "\\n", "(blank)"}
    | {"?", "-", "--", "---", "–", "—", ".", "..", "...", "…", "#n/a", "#na", "#nv", "#n/d"}
    | {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
# Missing among numbers or dates, but an answer among words: "None" is a kind of insurance.
VALUE_MARKERS = MARKERS | {
    *("none", "nil", "missing", "unknown", "undefined", "not available", "not applicable", "no data"),
    *("n/d", "nd", "n.d.", "k.a.", "tbd", "tbc", "blank", "empty", "*", "**", ":", "_"),
    *("0000-00-00", "0000-00-00 00:00:00", "00/00/0000", "00.00.0000"),
}
PADDING = " \t\r\n\x00\x1a\xa0\u2007\u2009\u200b\u200e\u200f\u202f\u3000\ufeff"


def by_distinct(cells: pl.Series, convert: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """`convert(cells)`, computed once for each distinct cell."""
    if not cells.count() or 4 * cast(int, cells.approx_n_unique()) > len(cells):
        return convert(cells).alias("cell")
    distinct = distinct_of(cells)
    converted = convert(distinct)
    if converted.dtype == cells.dtype and converted.equals(distinct):
        return cells
    return cells.replace_strict(distinct, converted, default=None, return_dtype=converted.dtype)


def blank_where(cells: pl.Series, mask: pl.Series) -> pl.Series:
    return pl.select(cell=pl.when(~mask).then(cells))["cell"] if mask.any() else cells


def tidy(cells: pl.Series, markers: frozenset[str]) -> pl.Series:
    """Trimmed text, null where it is one of the lower-case `markers`."""
    # Tests by pattern make no copy of the column, as trimming and lower-casing do.
    if cells.str.contains(f"^[{PADDING}]").any() or cells.str.contains(f"[{PADDING}]$").any():
        cells = cells.str.strip_chars(PADDING)
    if cells.str.starts_with('="').any():  # how exports keep a spreadsheet from changing a cell
        cells = cells.str.replace('^="([^"]*)"$', "${1}")
    return blank_where(cells, cells.str.contains(_any_of(markers)))


@lru_cache
def _any_of(markers: frozenset[str]) -> str:
    return f"(?i)^(?:{'|'.join(map(pl.escape_regex, sorted(markers)))})$"


def lowered(markers: Sequence[str]) -> frozenset[str]:
    return frozenset(marker.strip(PADDING).lower() for marker in markers)


def na_is_a_value(cells: pl.Series) -> bool:
    """Whether NA stands among other country or region codes."""
    codes = distinct_of(cells.filter(cells.str.len_bytes() <= 5)).str.strip_chars()
    others = codes.filter(~codes.is_in(["NA", ""]))
    regions = others.is_in(["EU", "EMEA", "APAC", "LATAM"]).any()
    only_codes = len(others) >= 2 and others.str.contains("^[A-Z]{2}$").all()
    return bool(regions or (only_codes and not (cells.str.len_bytes() > 5).any()))


def as_text(cells: pl.Series) -> pl.Series:
    """Any column as a text file would hold it, with 7.0 written as 7."""
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if cells.dtype == pl.Datetime:
        return cells.dt.to_string("%Y-%m-%d %H:%M:%S%.f").str.strip_suffix(" 00:00:00")
    if cells.dtype == pl.Duration:
        return cells.dt.to_string("iso")
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary):
        return pl.Series(cells.name, [plain_text(value) for value in cells.to_list()], pl.String)
    return cells.cast(pl.String)


def plain_text(value: object) -> str | None:
    """The text of one Python object, for columns of mixed or nested values."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, list | dict | bool):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def shown(cells: pl.Series, most: int = 3) -> str:
    """A few distinct cells for a message, the same whatever the order of the rows."""
    distinct = as_text(cells).drop_nulls().unique().sort()
    texts = [repr(text if len(text) <= 40 else text[:40] + "…") for text in distinct.head(most)]
    return ", ".join(texts) + (", …" if len(distinct) > most else "")
