"""Tables whose rows are probably not the things that their owner means to cluster."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import polars as pl

from kinfold.arrays import Array
from kinfold.table.headers import names_a_period, names_a_tally
from kinfold.table.plan import ColumnPlan, Encoded

_FEWEST_UNITS, _FEWEST_PERIODS = 10, 3
_FILLED = 0.6  # the share of all pairs of a unit and a period that have a row
_TRIED, _FIRST_ROWS = 4, 2_000


@dataclass(frozen=True)
class Panel:
    """Units, such as firms, that each have a row for most periods."""

    unit: str
    period: str
    units: int
    observations: int  # how many independent rows they are worth


def find_panel(columns: Sequence[ColumnPlan], encoded: Encoded) -> Panel | None:
    periods = [plan for plan in columns if plan.used and (plan.kind == "date" or names_a_period(plan.name))]
    units = [plan for plan in columns if plan.kind in ("identifier", "category") and plan not in periods]
    for unit, period in product(units[:_TRIED], periods[:_TRIED]):
        keys = _cells([unit, period], encoded)
        if _fill_a_grid(keys):
            codes = keys[0].rank("dense").fill_null(0).to_numpy()
            others = (plan.features for plan in columns if plan.used and plan not in (unit, period))
            features = [feature for place in others for feature in encoded.matrix[:, place].T]
            return Panel(unit.name, period.name, keys[0].n_unique(), _observations(codes, features))
    return None


def layout_warnings(columns: Sequence[ColumnPlan], encoded: Encoded) -> Iterator[str]:
    """Point to --row-weight for a table of counts, and to --per for a panel."""
    used = [plan for plan in columns if plan.used]
    tallies = [plan for plan in used if plan.kind == "number" and names_a_tally(plan.name)]
    levels = [plan for plan in used if plan.kind == "category"]
    if len(tallies) == 1 and len(levels) == len(used) - 1 > 1 and _identify_rows(_cells(levels, encoded)):
        yield (
            f"Each row is one combination of the categories, and {tallies[0].name!r} seems to count its "
            "cases. To cluster the cases, and not the combinations, give that column to --row-weight."
        )
    elif panel := find_panel(columns, encoded):
        yield (
            f"Each {panel.unit!r} has a row for each {panel.period!r}, so it can fall in several clusters. "
            f"To cluster the {panel.units:,} values of {panel.unit!r} themselves, give that column to --per."
        )


def _cells(plans: Sequence[ColumnPlan], encoded: Encoded) -> list[pl.Series]:
    return [encoded.values.get_column(plan.name).alias(str(place)) for place, plan in enumerate(plans)]


def _fill_a_grid(keys: list[pl.Series]) -> bool:
    """Whether there are enough units and periods, and most pairs of them have exactly one row."""
    for rows in (_FIRST_ROWS, len(keys[0])):  # the first rows rule most tables out
        units, periods = (key.head(rows).n_unique() for key in keys)
        if len(keys[0]) < _FILLED * units * periods or not _identify_rows([key.head(rows) for key in keys]):
            return False
    return units >= _FEWEST_UNITS and periods >= _FEWEST_PERIODS


def _identify_rows(keys: list[pl.Series]) -> bool:
    """Whether no two rows agree in all these columns."""
    return pl.DataFrame(keys).n_unique() == len(keys[0])


def _observations(codes: Array, features: list[Array]) -> int:
    """The rows over Kish's design effect: the sum of squares of the units' totals, over that of the rows."""
    between = total = 0.0
    for feature in features:
        centered = feature - feature.mean(dtype=np.float64)
        between += np.square(np.bincount(codes, centered)).sum()
        total += np.square(centered).sum()
    return round(len(codes) * total / between) if between > total else len(codes)
