"""Give new rows their clusters, a batch at a time, keeping count of what the user should hear about."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from kinfold.errors import InputError
from kinfold.study.atomic import publishing_file
from kinfold.study.drift import Baseline, Counts, Drift
from kinfold.study.export import writer_for
from kinfold.study.intake import Intake, read_options
from kinfold.study.labelled import labelled, like
from kinfold.study.options import Options
from kinfold.study.our_columns import with_inputs_restored
from kinfold.study.placement import Placer
from kinfold.study.progress import Progress
from kinfold.table.encoding import Encoding
from kinfold.table.parts.reading import read_in_batches, read_whole
from kinfold.table.source import ReadOptions, Table

_SOME_OF_ALL = re.compile(r"(?<![^ ])(\d[\d,]*) of \d+(?:,\d{3})*")


@dataclass(frozen=True, eq=False, repr=False)
class Assignable:
    """The part of a model that assigning needs."""

    intake: Intake
    encoding: Encoding
    placer: Placer
    baseline: Baseline
    names: Mapping[int, str]  # by id, in the assigner's order
    caveats: tuple[str, ...]  # why the training rows might not get their fitted labels back

    def annotate(
        self, table: Table, rows: pl.DataFrame, reading: ReadOptions
    ) -> tuple[pl.DataFrame, list[str]]:
        """Return a table's labelled rows, with any columns that a recipe adds, and the recipe's remarks."""
        return rows, []

    def tally(self, rows: pl.DataFrame) -> dict[str, int]:
        """Count annotated rows by what a recipe suggests for them."""
        return {}


@dataclass(eq=False)
class Tally:
    """What came of assigning some rows. It adds up over batches."""

    sizes: Counter[int] = field(default_factory=Counter)  # by cluster id; blank rows are in none
    blank: int = 0
    outliers: int = 0
    suggestions: Counter[str] = field(default_factory=Counter)
    counts: Counts | None = None
    said: list[str] = field(default_factory=list)  # each batch's remarks
    batches: int = 0

    @property
    def rows(self) -> int:
        return self.sizes.total() + self.blank

    def add(self, later: "Tally") -> None:
        self.sizes.update(later.sizes)
        self.suggestions.update(later.suggestions)
        self.blank += later.blank
        self.outliers += later.outliers
        self.counts = self.counts + later.counts if self.counts and later.counts else later.counts
        self.said += later.said
        self.batches += later.batches

    def remarks(self, earlier: Iterable[str] = ()) -> list[str]:
        """One remark on each matter. Of `earlier` ones, those on other matters follow."""
        matters: dict[str, list[str]] = {}
        for remark in self.said:
            matters.setdefault(_gist(remark), []).append(remark)
        merged = [_merged(each, self.rows, self.batches > 1) for each in matters.values()]
        return [*merged, *(remark for remark in earlier if _gist(remark) not in matters)]


def label_batch(model: Assignable, table: Table, reading: ReadOptions) -> tuple[Table, Tally]:
    """Label rows that the model's intake has shaped."""
    encoded = model.encoding.encode(with_inputs_restored(table), reading)
    placed = model.baseline.flag_surprises(model.placer.place(encoded), encoded)
    ids, sizes = np.unique(placed.labels[~placed.blank], return_counts=True)
    rows, remarks = model.annotate(table, labelled(table.frame, placed, model.names), reading)
    return replace(table, frame=rows), Tally(
        sizes=Counter(dict(zip(ids.tolist(), sizes.tolist(), strict=True))),
        blank=int(placed.blank.sum()),
        outliers=int(placed.outlier.sum()),
        suggestions=Counter(model.tally(rows)),
        counts=model.baseline.count(encoded, placed, model.placer.assigner.centers),
        said=[*table.notes, *encoded.warnings, *remarks],
        batches=1,
    )


class Assignment(Tally):
    """One pass over a table. Its counts and notices are complete once the rows are written or collected."""

    def __init__(self, model: Assignable, source: object, options: Options) -> None:
        super().__init__()
        self._model, self._source, self._options = model, source, options

    @property
    def drift(self) -> Drift | None:
        return None if self.counts is None else self._model.baseline.compare(self.counts)

    def write(self, path: Path, progress: Progress, *model_files: Path) -> None:
        """Stream the labelled rows to a file, which must be none of the inputs."""
        writer = writer_for(path)

        def reported() -> Iterator[Table]:
            for batch in self._batches():
                progress(f"Assigned {self.rows:,} rows", None)
                yield batch

        with publishing_file(path, (*model_files, *self._options.input_files(self._source))) as scratch:
            writer(reported(), scratch, read_options(self._options))

    def collect(self) -> Any:
        frame = pl.concat([batch.frame for batch in self._batches()])
        return like(self._source, frame, same_rows=self._model.intake.rollup is None)

    def notices(self) -> list[str]:
        drift = self.drift
        return [*([drift.notice] if drift else []), *self.remarks(), *self._model.caveats]

    def _batches(self) -> Iterator[Table]:
        model, reading = self._model, read_options(self._options)
        shape = model.intake.reader(self._options)
        whole = model.intake.rollup is not None
        for read in [read_whole(self._source, reading)] if whole else read_in_batches(self._source, reading):
            _check_width(self._source, read, model.encoding)
            table = shape(read)
            model.intake.check_joined(model.encoding, table, self._options)
            rows, tally = label_batch(model, table, reading)
            self.add(tally)
            yield rows


def _check_width(source: object, table: Table, encoding: Encoding) -> None:
    """An array's columns are matched by position, so an extra one may have shifted the rest."""
    width, trained = table.frame.width, len(encoding.columns)
    if isinstance(source, np.ndarray) and source.dtype.names is None and width > trained:
        raise InputError(
            f"The array has {width:,} columns, but the model was fitted on {trained:,}. Give the same "
            "columns in the same order, or a data frame with their names."
        )


def _merged(remarks: list[str], rows: int, batched: bool) -> str:
    """One remark for the whole file, from those of its batches. The examples are the first batch's."""
    counts = [found for each in remarks if (found := _SOME_OF_ALL.search(each))]
    if len(counts) < len(remarks):
        return remarks[0] + " Later rows have more of the same." * (len(set(remarks)) > 1)
    total = sum(int(found[1].replace(",", "")) for found in counts)
    return _SOME_OF_ALL.sub(f"{total:,} of {rows:,}", remarks[0], count=1) if batched else remarks[0]


def _gist(remark: str) -> str:
    """What stays the same when each batch makes the same remark with its own counts and examples."""
    subject = re.search(r"'[^']*'", remark)
    return re.sub(r"\(.*\)|'[^']*'|[\d,.%]+|s\b|\s", "", remark) + (subject[0] if subject else "")
