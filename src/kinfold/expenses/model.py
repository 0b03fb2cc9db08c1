"""A saved model that scores expenses as well as assigning them."""

import os
from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from kinfold.expenses.scorer import SCORE_COLUMNS, SUGGESTIONS, Scorer
from kinfold.paths import user_path
from kinfold.study.archive import Section, read_archive, refusing_damage
from kinfold.study.model import Model
from kinfold.study.our_columns import kept_names
from kinfold.table.source import ReadOptions, Table

_SECTION = "expenses"
_FEW_REFUNDS = 2  # so few may be all of a small file by chance


@dataclass(frozen=True, eq=False, repr=False)
class ExpenseModel(Model):
    scorer: Scorer

    def annotate(
        self, table: Table, rows: pl.DataFrame, reading: ReadOptions
    ) -> tuple[pl.DataFrame, list[str]]:
        scored = self.scorer.score(table, reading)
        encoded = {recipe.name for recipe in self.encoding.recipes}  # these have had their say
        remarks = [each for name, some in scored.warnings.items() if name not in encoded for each in some]
        if (refunds := int((scored.facts["amount"] < 0).sum())) > max(rows.height / 2, _FEW_REFUNDS):
            remarks.append(
                f"In {refunds:,} of {rows.height:,} rows the amount has the sign that a refund had in the "
                "model's ledger, and was scored as one. Check how this file writes spending."
            )
        if not self.scorer.by_month and (months := int(scored.facts["by_month"].sum())):
            remarks.append(
                f"In {months:,} of {rows.height:,} rows the date names only a month, so days off count for "
                "nothing there."
            )
        return with_scores(rows, scored.scores), remarks

    def tally(self, rows: pl.DataFrame) -> dict[str, int]:
        return {each: int((rows["suggestion"] == each).sum()) for each in SUGGESTIONS}

    def to_data(self) -> dict[str, Section]:
        return super().to_data() | {_SECTION: (self.scorer.to_data(), {})}


def with_scores(rows: pl.DataFrame, scores: pl.DataFrame) -> pl.DataFrame:
    headers = (*kept_names(rows.columns, SCORE_COLUMNS), *SCORE_COLUMNS)
    return pl.DataFrame(dict(zip(headers, (*rows.get_columns(), *scores.get_columns()), strict=True)))


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read any model file, with its expense rules if it has them."""
    file = user_path(path)
    sections: Mapping[str, Section] = read_archive(file)
    with refusing_damage(file):
        model = Model.from_data(sections)
        if _SECTION not in sections:
            return model
        return ExpenseModel(**vars(model), scorer=Scorer.from_data(sections[_SECTION][0]))
