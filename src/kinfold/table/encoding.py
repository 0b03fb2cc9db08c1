"""A fitted encoding: it turns any table with the right columns into the same features, and can be saved."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from kinfold.arrays import Array
from kinfold.errors import InputError
from kinfold.table.parse.cells import shown
from kinfold.table.parse.columns import parse_column
from kinfold.table.parse.formats import Parsed
from kinfold.table.plan import ColumnPlan, Encoded, Scale
from kinfold.table.read.names import match_column
from kinfold.table.recipe import Marks, Recipe, feature_slices
from kinfold.table.source import ReadOptions, Table
from kinfold.table.stored import dump, load, require


@dataclass(frozen=True, eq=False)
class Encoding:
    columns: tuple[ColumnPlan, ...]  # every column of the training table
    recipes: tuple[Recipe, ...]  # the used ones, in the order of their features
    scale: Scale
    single_precision: bool

    def __post_init__(self) -> None:
        planned = {plan.name: (plan.kind, plan.features) for plan in self.columns if plan.used}
        places = zip(self.recipes, feature_slices(self.recipes), strict=True)
        require(planned and len(planned) == len(self.recipes), "the list of used columns")
        require(planned == {recipe.name: (recipe.kind, place) for recipe, place in places}, "the column plan")

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(recipe.name + label for recipe in self.recipes for label in recipe.coder.labels)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.float32 if self.single_precision else np.float64)

    def encode(self, table: Table, options: ReadOptions) -> Encoded:
        """Encode new rows. Columns are matched by name, and the others are ignored."""
        parsed = self.parse(table, options)
        encoded = self.encode_values({name: column.values for name, column in parsed.items()})
        warnings = tuple(warning for column in parsed.values() for warning in column.warnings)
        return replace(encoded, warnings=warnings + encoded.warnings)

    def parse(self, table: Table, options: ReadOptions) -> dict[str, Parsed]:
        """The used columns of a new table, under their training names."""
        found = {recipe.name: match_column(table, recipe.name) for recipe in self.recipes}
        if lacking := [name for name, match in found.items() if match is None]:
            raise InputError(
                f"The model uses columns that {table.name} lacks: {', '.join(map(repr, lacking))}. "
                "Add or rename them, or fit a new model without them."
            )
        return {
            recipe.name: parse_column(table, str(found[recipe.name]), recipe.format, options)
            for recipe in self.recipes
        }

    def encode_values(self, values: Mapping[str, pl.Series]) -> Encoded:
        """Encode parsed columns. Any that are not used pass through to `Encoded.values`."""
        tidied = dict(values)
        n_rows = len(values[self.recipes[0].name])
        matrix = np.empty((n_rows, len(self.feature_names)), dtype=self.dtype)
        blank = np.ones(n_rows, dtype=bool)
        odd, unseen, warnings = {}, {}, []
        for recipe, place in zip(self.recipes, feature_slices(self.recipes), strict=True):
            tidied[recipe.name], marks = recipe.write(values[recipe.name], matrix[:, place])
            blank &= marks.silent
            if marks.odd is not None and len(marks.odd.rows):
                odd[recipe.name] = marks.odd
            if marks.unseen is not None and marks.unseen.any():
                unseen[recipe.name] = np.flatnonzero(marks.unseen)
            warnings += _warnings(recipe, tidied[recipe.name], marks)
        return Encoded(matrix, pl.DataFrame(tidied), None, blank, odd, unseen, tuple(warnings))

    def to_data(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """JSON data, and the arrays that it names."""
        arrays: dict[str, Array] = {}
        return dump(self, arrays), arrays

    @staticmethod
    def from_data(data: Any, arrays: Mapping[str, Array]) -> "Encoding":
        """Rebuild an encoding from `to_data`, raising InputError if any part is damaged."""
        encoding: Encoding = load(Encoding, data, arrays, "its outline")
        return encoding


def _warnings(recipe: Recipe, values: pl.Series, marks: Marks) -> list[str]:
    if marks.unseen is not None and marks.unseen.any():
        new = values.filter(marks.unseen)
        return [
            f"Column {recipe.name!r}: {len(new):,} of {len(values):,} rows hold a level that the model "
            f"has not seen ({shown(new)}), and were placed by their other columns."
        ]
    wordless = int(marks.silent.sum()) - values.null_count()
    if recipe.kind == "text" and wordless > 0.05 * len(values):
        return [
            f"Column {recipe.name!r}: the text of {wordless:,} of {len(values):,} rows has no word in the "
            "vocabulary, and counted as blank."
        ]
    return []
