"""How a table would be read and used, without clustering it."""

from typing import Any

from kinfold.errors import InputError
from kinfold.study.intake import read_options
from kinfold.study.options import Options
from kinfold.study.prepare import load_table
from kinfold.table.plan import ColumnPlan
from kinfold.table.planner import plan_columns


def describe_column(column: ColumnPlan) -> dict[str, Any]:
    return {name: value for name, value in vars(column).items() if name != "features"}


def inspect_table(source: object, options: Options) -> dict[str, Any]:
    """A table that `fit` would refuse is the one most worth inspecting, so the refusal becomes a warning."""
    loaded = load_table(source, options, fitting=False)
    try:
        encoding, encoded = loaded.encode(None)
        columns, warnings = encoding.columns, encoded.warnings
    except InputError as refusal:
        columns = plan_columns(loaded.table, read_options(options), loaded.plan)
        warnings = (f"`kinfold fit` would stop here. {refusal}",)
    return {
        "table": loaded.table.name,
        "rows": loaded.table.frame.height,
        "columns": list(map(describe_column, columns)),
        "warnings": [*loaded.table.notes, *loaded.notes, *warnings],
    }
