"""What ledgers, statistics and surveys write around a number: 12.50 CR, 3.1*, <0.5, 5 - Very good."""

import polars as pl

from kinfold.table.parse.cells import by_distinct
from kinfold.table.parse.numbers import NUMBER

# These stand as a column's unit, so that a model remembers them.
CREDITS_NEGATIVE, SIDED, NOTED = "CR", "DR", "*"
_CREDIT = r"^(?:(.*[0-9]) ?(?i:cr)\.?|(.*,[0-9]{2}) ?H|(.*[.,][0-9]{2}) ?\+)$"
_DEBIT = r"^(?:(.*[0-9]) ?(?i:dr)\.?|(.*,[0-9]{2}) ?S)$"
_FLAGGED = r"^(.*[0-9%])(?: ?[*†‡]{1,3}| ?\[\w{1,2}\]| ?\([a-z]\)| [ep])$"
_BOUND = r"^[<>≤≥~≈]=? ?(.*[0-9].*)$"
_ANCHOR = r"^([0-9]{1,2})(?: [-–] | ?[=:] ?|[.)] | \()\p{L}.*$"
_FEW_LEVELS = 10


def unmarked(written: pl.Series, bare: pl.Series, stored_unit: str | None) -> tuple[pl.Series, str]:
    """The cells without such marks, and the unit that records them. `bare` holds the other cells' values."""
    if written.is_empty():  # spares the compiling of a large pattern
        return written, ""
    marked = written.str.contains(f"{_CREDIT}|{_DEBIT}|{_FLAGGED}|{_BOUND}|{_ANCHOR}")
    if not marked.any():
        return written, ""
    plain = pl.concat([bare.drop_nulls().cast(pl.String), written.filter(written.str.contains(NUMBER))])
    sided = written.filter(written.str.contains(f"{_CREDIT}|{_DEBIT}"))
    if 2 * len(sided) > marked.sum():
        return _signed(written, plain, stored_unit)
    is_trained = stored_unit is not None
    # Among a few levels, <1 and >5 are levels of their own, and not the numbers 1 and 5.
    notes = [_FLAGGED, _BOUND] if is_trained or plain.n_unique() > _FEW_LEVELS else []
    notes += [_ANCHOR] if is_trained or 3 <= plain.n_unique() <= _FEW_LEVELS else []

    def strip(cells: pl.Series) -> pl.Series:
        for note in notes:
            cells = _if_number(cells.str.replace(note, "${1}"), cells)
        return cells

    stripped = by_distinct(written, strip)
    return stripped, "" if stripped.equals(written) else NOTED


def _signed(written: pl.Series, plain: pl.Series, stored_unit: str | None) -> tuple[pl.Series, str]:
    """Debits are negative. But a card statement marks only its credits, and those are then negative."""
    debits, credits = written.str.contains(_DEBIT), written.str.contains(_CREDIT)
    if stored_unit in (CREDITS_NEGATIVE, SIDED):
        unit = stored_unit
    else:
        beside_charges = plain.str.contains("^[^-(]*[1-9][^-]*$").any() or stored_unit is not None
        only_credits = not debits.any() and written.str.contains(r"(?i)cr\.?$").any()
        unit = CREDITS_NEGATIVE if only_credits and beside_charges else SIDED
    size = written.str.replace(_DEBIT, "${1}${2}").str.replace(_CREDIT, "${1}${2}${3}")
    negative = (credits if unit == CREDITS_NEGATIVE else debits) & ~size.str.starts_with("-")
    return _if_number(("-" + size).zip_with(negative, size), written), unit


def _if_number(changed: pl.Series, cells: pl.Series) -> pl.Series:
    return changed.zip_with(changed.str.contains(NUMBER), cells).alias("cell")
