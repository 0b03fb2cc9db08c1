"""Tables whose rows are probably not the things that their owner means to cluster."""

from collections.abc import Iterator, Sequence
from itertools import product

import polars as pl

from kinfold.table.headers import names_a_period, names_a_tally
from kinfold.table.plan import ColumnPlan

_FEWEST_UNITS, _FEWEST_PERIODS = 10, 3
_FILLED = 0.6  # the share of all pairs of a unit and a period that have a row
_TRIED, _FIRST_ROWS = 4, 2_000


def layout_warnings(columns: Sequence[ColumnPlan], values: pl.DataFrame) -> Iterator[str]:
    """Point to --row-weight for a table of counts, and to --per for a panel."""

    def cells(plans: Sequence[ColumnPlan]) -> list[pl.Series]:
        return [values.get_column(plan.name).alias(str(place)) for place, plan in enumerate(plans)]

    used = [plan for plan in columns if plan.used]
    tallies = [plan for plan in used if plan.kind == "number" and names_a_tally(plan.name)]
    levels = [plan for plan in used if plan.kind == "category"]
    if len(tallies) == 1 and len(levels) == len(used) - 1 > 1 and _identify_rows(cells(levels)):
        yield (
            f"Each row is one combination of the categories, and {tallies[0].name!r} seems to count its "
            "cases. To cluster the cases, and not the combinations, give that column to --row-weight."
        )
        return
    periods = [plan for plan in used if plan.kind == "date" or names_a_period(plan.name)]
    units = [plan for plan in columns if plan.kind in ("identifier", "category") and plan not in periods]
    for unit, period in product(units[:_TRIED], periods[:_TRIED]):
        if count := _units_of_panel(cells([unit, period])):
            yield (
                f"Each {unit.name!r} has a row for each {period.name!r}, so it can fall in several "
                "clusters, and its like rows make the clusters look surer than they are. To cluster the "
                f"{count:,} values of {unit.name!r} themselves, give that column to --per."
            )
            return


def _units_of_panel(keys: list[pl.Series]) -> int:
    """How many units there are, if most of them have one row in each period; or else 0."""
    for rows in (_FIRST_ROWS, len(keys[0])):  # the first rows rule most tables out
        units, periods = (key.head(rows).n_unique() for key in keys)
        if len(keys[0]) < _FILLED * units * periods or not _identify_rows([key.head(rows) for key in keys]):
            return 0
    return units if units >= _FEWEST_UNITS and periods >= _FEWEST_PERIODS else 0


def _identify_rows(keys: list[pl.Series]) -> bool:
    """Whether no two rows agree in all these columns."""
    return pl.DataFrame(keys).n_unique() == len(keys[0])
