"""Statements that split one amount over two columns, where a blank means that no money moved that way."""

import re

from kinfold.table.parse.cells import MARKERS, as_text, tidy
from kinfold.table.source import Table

_OUT = r"debits?|d[ée]bito?|dr|withdrawals?|(?:paid|money|cash) out|outflows?|soll|belastung|ausgang|cargos?"
_IN = r"credits?|cr[ée]dito?|cr|deposits?|(?:paid|money|cash) in|inflows?|haben|gutschrift|eingang|abonos?"
_SIDES = [re.compile(rf"(?i)(?<![a-z])(?:{side})(?![a-z])") for side in (_OUT, _IN)]
_OVERLAP = 0.01  # of the rows may have both amounts, or neither


def other_side(table: Table, name: str) -> str | None:
    """The column that is filled just where this one is blank, if the two are named as debits and credits."""
    for own, opposite in (_SIDES, _SIDES[::-1]):
        if not own.search(name.replace("_", " ")):
            continue
        for other in table.frame.columns:
            if other != name and opposite.search(other.replace("_", " ")):
                here, there = (tidy(as_text(table.cells(each)), MARKERS).is_null() for each in (name, other))
                if (here == there).sum() <= max(2, _OVERLAP * len(here)) and here.any() and there.any():
                    return other
    return None
