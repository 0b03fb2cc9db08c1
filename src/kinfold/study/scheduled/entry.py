"""The way in to a run under --scheduler. Whatever cannot work is refused before Dask is even imported."""

import os
import stat
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from kinfold.errors import InputError
from kinfold.extras import needs_extra
from kinfold.study.assign import Assignment
from kinfold.study.atomic import check_targets, publishing
from kinfold.study.fitting import check_options
from kinfold.study.intake import Intake
from kinfold.study.options import Options, flag
from kinfold.study.outcome import Outcome
from kinfold.study.previous import inherit
from kinfold.study.progress import Progress, silent
from kinfold.study.scheduled.labels import Labels, scan_parts
from kinfold.study.scheduled.scratch import Scratch
from kinfold.table.parts.files import files_of
from kinfold.table.read.sources import explained

_METHODS = ("kmeans", "spherical")  # their centers merge from sums
_NEED_ALL_ROWS = {
    "min_size": "size limits are met by moving rows between clusters, which takes all rows at once",
    "max_size": "size limits are met by moving rows between clusters, which takes all rows at once",
    "consensus": "the vote would come from the sample alone",
    "per": "the rows of one key may lie in any partition",
}


@dataclass(frozen=True, eq=False)
class ScheduledOutcome(Outcome):
    """`rows` holds only the sample."""

    labels: Labels


def run_scheduled_fit(
    source: object, options: Options, progress: Progress, out: Path | None
) -> ScheduledOutcome:
    """Work in progress, and the labels until they are saved, are kept beside `out`."""
    command = options.command("fit", source)
    previous, options = inherit(options)
    _check_fit(options)
    check_options(options)
    path = _checked_source(source, previous.intake if previous else None)
    with needs_extra("dask", "--scheduler"):
        from kinfold.study.scheduled.fitting import fit_all

    scratch = Scratch(out)
    try:
        outcome, labels = fit_all(path, options, previous, command, scratch, progress)
    except BaseException:
        scratch.close()
        raise
    return ScheduledOutcome(**vars(outcome), labels=labels)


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
        path = _checked_source(self._source, self._model.intake)
        self._model.intake.check(self._options)
        with needs_extra("dask", "--scheduler"):
            from kinfold.study.scheduled.assigning import assign_all

        labels, tally = assign_all(self._model, path, self._options, scratch, progress)
        self.add(tally)
        return labels


def _check_fit(options: Options) -> None:
    if options.method not in _METHODS:
        raise InputError(
            f"--method {options.method} cannot be fitted across partitions. With --scheduler, use "
            f"{' or '.join(_METHODS)}; or fit a sample without it, and run `kinfold assign --scheduler`."
        )
    if options.device != "cpu":
        raise InputError(
            f"--scheduler runs on the workers' CPUs. Drop it, or drop --device {options.device}."
        )
    for name, reason in _NEED_ALL_ROWS.items():
        if name in options.given:
            raise InputError(f"{flag(name)} cannot go with --scheduler: {reason}. Drop one of the two.")


def _checked_source(source: object, intake: Intake | None) -> str | os.PathLike[str]:
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"--scheduler reads files, not a {type(source).__name__}. Give the path of a file or folder, or "
            "a pattern. For a Dask array or frame of numbers, use kinfold.KMeans."
        )
    if intake and intake.rollup:
        raise InputError(
            f"The model was fitted with --per, which cannot go with --scheduler: {_NEED_ALL_ROWS['per']}. "
            "Drop --scheduler."
        )
    for file in files_of(source):
        with explained(file.name):
            if not stat.S_ISREG(file.path.stat().st_mode):
                raise InputError(
                    f"{file.name} is a pipe or a device, which workers cannot read. Save it to a file."
                )
    return source
