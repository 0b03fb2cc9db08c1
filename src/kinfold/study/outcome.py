"""All that a study produces."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import polars as pl

from kinfold.study.labelled import renamed
from kinfold.study.model import Model
from kinfold.study.result import Result


@dataclass(frozen=True, eq=False)
class Outcome:
    result: Result
    model: Model
    rows: pl.DataFrame  # the content of labels.csv
    source: object  # the table as it was given
    input_files: tuple[Path, ...]

    def rename(self, names: Mapping[int, str]) -> Self:
        model, explanation = self.model.rename(names), self.result.explanation
        clusters = tuple(replace(each, name=model.names[each.id]) for each in explanation.clusters)
        return replace(
            self,
            result=replace(self.result, explanation=replace(explanation, clusters=clusters)),
            model=model,
            rows=self.rows.with_columns(renamed(model.names)),
        )
