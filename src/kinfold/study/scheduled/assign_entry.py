"""The way in to `assign` under --scheduler. Dask is imported only once the work starts."""

from contextlib import closing
from pathlib import Path

import polars as pl

from kinfold.errors import InputError
from kinfold.extras import needs_extra
from kinfold.study.assign import Assignment
from kinfold.study.atomic import check_targets, publishing
from kinfold.study.progress import Progress, silent
from kinfold.study.scheduled.labels import Labels, scan_parts
from kinfold.study.scheduled.refusals import checked_source
from kinfold.study.scheduled.scratch import Scratch


class ScheduledAssignment(Assignment):
    """The rows are labelled where they lie."""

    def write(self, path: Path, progress: Progress, *model_files: Path) -> None:
        """Write a folder of Parquet files."""
        if path.suffix.lower() in (".csv", ".xlsx"):
            raise InputError(
                f"With --scheduler the rows go out as a folder of Parquet files, so --out cannot be {path}. "
                "Name a folder."
            )
        path = path.resolve()
        inputs = (*model_files, *self._options.input_files(self._source))
        check_targets(path.parent, [path.name], inputs, parts=True)
        with closing(Scratch(path.parent)) as scratch:
            labels = self._run(scratch, progress)
            with publishing(path.parent, [path.name], inputs, parts=True) as folder:
                labels.copy_to(folder / path.name, labels.names)

    def collect(self) -> pl.DataFrame:
        with closing(Scratch(None)) as scratch:
            return scan_parts(self._run(scratch, silent).folder).collect()

    def _run(self, scratch: Scratch, progress: Progress) -> Labels:
        path = checked_source(self._source, self._model.intake)
        self._model.intake.check(self._options)
        with needs_extra("dask", "--scheduler"):
            from kinfold.study.scheduled.assigning import assign_all

        labels, tally = assign_all(self._model, path, self._options, scratch, progress)
        self.add(tally)
        return labels
