"""What the choice of k and the verdict need to know of a table's columns."""

from collections.abc import Sequence

from kinfold.assess.findings import Block
from kinfold.table.layouts import find_panel
from kinfold.table.plan import ColumnPlan, Encoded


def blocks_of(columns: Sequence[ColumnPlan], encoded: Encoded) -> tuple[Block, ...]:
    panel = find_panel(columns, encoded)
    worth = {panel.period: panel.observations} if panel else {}
    used = (each for each in columns if each.used)
    return tuple(Block(each.name, each.kind, each.features, worth.get(each.name)) for each in used)
