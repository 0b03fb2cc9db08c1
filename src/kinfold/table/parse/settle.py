"""The choice of a column's decimal mark and date order, or the reason why none can be made."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from kinfold.table.parse import dates, numbers
from kinfold.table.parse.cells import shown
from kinfold.table.parse.clues import DECIMAL_SIGNS, ORDER_SIGNS, Clues, count_votes, winner
from kinfold.table.parse.formats import Format

_TELLING_CELLS = 40
_DECIMAL_REMEDY = "Give --decimal . if a point is the decimal mark, or --decimal , if a comma is."
_ORDER_REMEDY = "Give --date-order dmy if the day comes first, or --date-order mdy if the month does."


@dataclass(frozen=True)
class Settled:
    way: str | None  # None when no cell shows or needs one, or when there is a problem
    warning: str | None = None
    problem: str | None = None


def _own_votes(cells: pl.Series, signs: Mapping[str, str], clues: Clues, stored: str | None) -> Counter[str]:
    """The votes of these cells; or, before a stored choice is overruled, of the column in the whole file."""
    votes = count_votes(cells, signs)
    return votes if votes and (stored is None or set(votes) == {stored}) else clues.own(signs)


def _both_ways(cells: pl.Series, signs: Mapping[str, str]) -> str:
    examples = (shown(cells.filter(cells.str.contains(sign)), 1) for sign in signs.values())
    return " and ".join(example.removesuffix(", …") for example in examples if example)


def settle_decimal(cells: pl.Series, column: str, clues: Clues, stored: Format | None) -> Settled:
    """Ask the column, then a stored format, the file's other columns, and last its separator."""
    doubtful = cells.filter(cells.str.contains(numbers.AMBIGUOUS))
    if doubtful.is_empty():
        return Settled(winner(count_votes(cells, DECIMAL_SIGNS)))
    before = stored.decimal if stored else None
    if votes := _own_votes(cells, DECIMAL_SIGNS, clues, before):
        problem = (
            f"Column {column!r} mixes decimal points and commas ({_both_ways(cells, DECIMAL_SIGNS)}), "
            f"so {shown(doubtful, 1)} is ambiguous. {_DECIMAL_REMEDY}"
        )
        return Settled(way) if (way := winner(votes)) else Settled(None, problem=problem)
    others = clues.others(DECIMAL_SIGNS)
    if stored and before and stored.separator == clues.separator and (others[before] or not others):
        return Settled(before)
    if way := winner(others):
        return Settled(way)
    return _decimal_by_custom(cells, doubtful, column, clues.separator)


def _decimal_by_custom(cells: pl.Series, doubtful: pl.Series, column: str, separator: str | None) -> Settled:
    """Guess only where the other reading is far-fetched, or would just rescale the whole column."""
    marks = set(doubtful.str.extract("[0-9]([.,])", 1))
    bare = cells.str.extract("^[^0-9]*([1-9][0-9]*)[^0-9]*$", 1).drop_nulls().cast(pl.Float64)
    has_bare = len(bare) > 0
    example = shown(doubtful, 1).removesuffix(", …")
    if len(marks) == 1 and doubtful.str.contains("^[^R0-9]*[$£¥₹]").all():
        return Settled(".")
    if marks == {"."} and (separator in (",", " ") or (separator != ";" and not has_bare)):
        return Settled(".")
    if marks == {","} and separator == "," and has_bare and _shows_thousands(doubtful, bare):
        return Settled(".")
    if marks == {","} and separator in (",", ";") and not has_bare:
        way, other, role = (".", ",", "thousands") if separator == "," else (",", ".", "decimal")
        return Settled(
            way,
            f"Column {column!r}: {example} is ambiguous. Its comma was read as a {role} mark, as is usual "
            f"where {separator!r} separates columns. If that is wrong, give --decimal {other}",
        )
    problem = (
        f"Column {column!r} is ambiguous: the mark in {example} could be a decimal mark or a thousands "
        f"mark, and nothing else in the table says which. {_DECIMAL_REMEDY}"
    )
    return Settled(None, problem=problem)


def _shows_thousands(doubtful: pl.Series, bare: pl.Series) -> bool:
    """Whether the numbers with no mark are just those below 1,000, and not decimals that came out whole."""
    if (bare >= 1000).any():
        return False
    # What writes 2,000 as 2 would also write 1,250 as 1,25, and one value in ten ends that way.
    if doubtful.str.contains(",[0-9]{2}0").any() or doubtful.n_unique() >= _TELLING_CELLS:
        return True
    leading = doubtful.str.extract("([0-9]+),", 1).cast(pl.Float64).to_numpy()
    return bool(bare.to_numpy().max() > 10 * leading.max())


def settle_order(cells: pl.Series, column: str, clues: Clues, stored: Format | None) -> Settled:
    """Ask the column, then a stored format and the file's other columns."""
    before = stored.date_order if stored else None
    day_or_month_first = cells.filter(cells.str.contains(r"^[^0-9]{0,12}[0-9]{1,2}[-/. ]+[0-9]{1,2}[-/. ]"))
    if day_or_month_first.is_empty():
        return Settled(None)
    if before == "ymd" and day_or_month_first.str.contains("^[0-9]{2}.[0-9]{2}.[0-9]{2}(?:$| )").all():
        return Settled(before)
    if votes := _own_votes(day_or_month_first, ORDER_SIGNS, clues, before):
        # One slip of the pen need not be a tenth of the votes to be outvoted.
        (most, count), *_ = votes.most_common()
        way = winner(votes) or (most if count >= 4 and votes.total() - count == 1 else None)
        if way is None:
            mix = (
                f"Column {column!r} mixes day-first and month-first dates ({_both_ways(cells, ORDER_SIGNS)})."
            )
            return Settled(None, problem=f"{mix} Write them one way. Or: {_ORDER_REMEDY}")
        changed = f"Column {column!r} was {before} in training but is {way} here, and was read as {way}."
        return Settled(way, changed if before not in (None, way) else None)
    others = clues.others(ORDER_SIGNS)
    if before and (others[before] or not others):
        return Settled(before)
    if way := winner(others):
        return Settled(way)
    doubtful = dates.either_way(day_or_month_first)
    if doubtful.is_empty():
        return Settled(None)
    if doubtful.str.contains(r"^[0-9]+\. ?[0-9]+\.").all():
        return Settled("dmy")  # no country writes the month first with points
    problem = (
        f"Column {column!r} is ambiguous: in {shown(doubtful, 1).removesuffix(', …')} either the day or the "
        f"month could come first, and no date in the table says which. {_ORDER_REMEDY}"
    )
    return Settled(None, problem=problem)
