"""`fit`, `compare`, `review_expenses`, `load` and `Study`: kinfold from Python."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import polars as pl

from kinfold.arrays import Array
from kinfold.expenses.model import load_model
from kinfold.expenses.options import STUDY_OPTIONS, LedgerOptions
from kinfold.expenses.recipe import ExpenseOutcome, run_expenses
from kinfold.expenses.review import Review
from kinfold.paths import user_path
from kinfold.report.figures import figures
from kinfold.report.page import notebook_html, render, render_expenses
from kinfold.study.archive import write_archive
from kinfold.study.atomic import LABELS_FOLDER, OUTPUT_FILES, publishing, study_files
from kinfold.study.export import write_csv
from kinfold.study.labelled import like
from kinfold.study.model import Model
from kinfold.study.options import COMPARE_OPTIONS, Options
from kinfold.study.outcome import Outcome
from kinfold.study.pipeline import run_comparison, run_fit
from kinfold.study.progress import silent
from kinfold.study.result import Result
from kinfold.study.scheduled.entry import ScheduledOutcome, run_scheduled_fit
from kinfold.study.summary import summarise


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """Clusters, the verdict on them, their description and their model. In a notebook it shows its report."""

    _outcome: Outcome

    @property
    def k(self) -> int:
        return self.result.k

    @property
    def labels(self) -> Array:
        """Each row's cluster, in input order. Noise and wholly blank rows have -1."""
        return self._outcome.rows.get_column("cluster").to_numpy(writable=True)

    @property
    def verdict(self) -> str:
        """One of "natural", "reproducible" and "arbitrary"."""
        return self.result.verdict.name

    @property
    def profiles(self) -> pl.DataFrame:
        """Each cluster against the whole table, in the table's own units."""
        return self.result.explanation.table()

    @property
    def model(self) -> Model:
        return self._outcome.model

    @property
    def table(self) -> Any:
        """The content of labels.csv, as the kind of frame that was given."""
        return like(self._outcome.source, self._outcome.rows, same_rows=self.model.intake.rollup is None)

    @property
    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        return summarise(self.result)

    @property
    def result(self) -> Result:
        """Everything that the report shows."""
        return self._outcome.result

    @property
    def figures(self) -> dict[str, Any]:
        """The report's charts by name, as Plotly figures."""
        return figures(self.result, not self.result.options.no_sample_rows)

    def rename(self, names: Mapping[int, str]) -> Self:
        """Return the study with new names for the clusters with these ids, in its report, rows and model."""
        return replace(self, _outcome=self._outcome.rename(names))

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write report.html, labels.csv, model.kinfold and summary.json: all four, or none."""
        target = user_path(folder)
        names = study_files(target, in_parts=self.result.options.scheduler is not None)
        with publishing(target, names, self._outcome.input_files, parts=LABELS_FOLDER in names) as scratch:
            report, _, model, summary = (scratch / name for name in OUTPUT_FILES)
            # The report quotes the table's file name, which need not be valid Unicode.
            report.write_bytes(self._page().encode(errors="replace"))
            summary.write_text(json.dumps(self.summary, indent=2) + "\n", encoding="ascii")
            self._write_labels(scratch)
            write_archive(model, self.model.to_data())
        return target

    def _write_labels(self, folder: Path) -> None:
        write_csv([self._outcome.rows], folder / "labels.csv")

    def _page(self) -> str:
        return render(self.result, not self.result.options.no_sample_rows)

    def _repr_html_(self) -> str:
        return notebook_html(self._page())

    def __repr__(self) -> str:
        return f"<kinfold study of {self.result.rows:,} rows: k = {self.k}, {self.verdict}>"


@dataclass(frozen=True, eq=False, repr=False)
class ExpenseStudy(Study):
    """A ledger split in two, whose `table` and `model` give each row a score, a suggestion and reasons."""

    _outcome: ExpenseOutcome

    @property
    def review(self) -> Review:
        """The columns that were read, the rows to review first, the totals and the assumptions."""
        return self._outcome.review

    @property
    def summary(self) -> dict[str, Any]:
        return super().summary | {"expenses": json.loads(json.dumps(self.review.to_json()))}

    def _page(self) -> str:
        return render_expenses(self.result, self.review, not self.result.options.no_sample_rows)


@dataclass(frozen=True, eq=False, repr=False)
class ScheduledStudy(Study):
    """A study made on Dask. Its rows wait on disk, and `save` writes them as labels/, a folder of Parquet."""

    _outcome: ScheduledOutcome

    @property
    def labels(self) -> Array:
        """Each row's cluster, in input order. This takes 4 bytes of memory a row."""
        clusters = self._outcome.labels.scan(self.model.names).select("cluster").collect()
        return clusters.to_series().to_numpy(writable=True)

    @property
    def table(self) -> Any:
        """The labelled rows as a Polars LazyFrame, whose files stay until the process ends."""
        self._outcome.labels.scratch.keep_until_exit()
        return self._outcome.labels.scan(self.model.names)

    def _write_labels(self, folder: Path) -> None:
        self._outcome.labels.copy_to(folder / LABELS_FOLDER, self.model.names)


def fit(table: Any, k: Any = None, truth: str | None = None, **options: Any) -> Study:
    """Cluster a table: a file, a folder or pattern of files, a pandas, Polars or Arrow table, or an array.

    `k` is a number of clusters, or a range to choose from as `(2, 6)`, `range(2, 7)` or `"2..6"`. `truth`
    names a column of known classes, which is held out and compared afterwards. The other options are those
    of `kinfold fit --help`, with underscores for hyphens. One that repeats takes a list or a dict::

        kinfold.fit(frame, ignore=["id"], type={"zip": "category"}, label={"Region": {1: "Lisbon"}})

    Raises `InputError` for a table or an option that the caller has to put right.
    """
    given = Options.parse({"k": k, "truth": truth, **options})
    if given.scheduler is not None:
        return ScheduledStudy(run_scheduled_fit(table, given, silent, out=None))
    return Study(run_fit(table, given, silent))


def compare(table: Any, k: Any = None, truth: str | None = None, **options: Any) -> Study:
    """Try methods, scalings and criteria, and return the study of the one that the evidence recommends.

    The options are those of `fit`; giving `method`, `scale` or `select` holds that one fixed. The comparison
    itself is `study.result.comparison`.
    """
    given = Options.parse({"k": k, "truth": truth, **options}, COMPARE_OPTIONS)
    return Study(run_comparison(table, given, silent))


def review_expenses(
    table: Any,
    *,
    date: str | None = None,
    time: str | None = None,
    amount: str | None = None,
    category: str | None = None,
    text: str | Sequence[str] = (),
    employee: str | None = None,
    with_employee: bool = False,
    assumptions: str | os.PathLike[str] | None = None,
    **options: Any,
) -> ExpenseStudy:
    """Suggest which rows of a ledger are personal, from stated assumptions and with no labels behind them.

    A column that is not named is looked for. `with_employee` lets employee and role shape the split in two;
    they never touch a score. `assumptions` is the path of a TOML file. The other options are those of
    `kinfold expenses --help`.
    """
    texts = (text,) if isinstance(text, str) else tuple(text)
    ledger = LedgerOptions(date, time, amount, category, texts, employee, with_employee, assumptions)
    return ExpenseStudy(run_expenses(table, Options.parse(options, STUDY_OPTIONS), ledger, silent))


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model.kinfold file. It holds only data, so one from a stranger cannot run code."""
    return load_model(path)
