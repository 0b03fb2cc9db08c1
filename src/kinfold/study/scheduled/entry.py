"""The way in to `fit` under --scheduler. Dask is imported only once the work starts."""

from dataclasses import dataclass
from pathlib import Path

from kinfold.extras import needs_extra
from kinfold.study.fitting import check_options
from kinfold.study.options import Options
from kinfold.study.outcome import Outcome
from kinfold.study.previous import inherit
from kinfold.study.progress import Progress
from kinfold.study.scheduled.labels import Labels
from kinfold.study.scheduled.refusals import check_fit, checked_source
from kinfold.study.scheduled.scratch import Scratch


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
    check_fit(options)
    check_options(options)
    path = checked_source(source, previous.intake if previous else None)
    with needs_extra("dask", "--scheduler"):
        from kinfold.study.scheduled.fitting import fit_all

    scratch = Scratch(out)
    try:
        outcome, labels = fit_all(path, options, previous, command, scratch, progress)
    except BaseException:
        scratch.close()
        raise
    return ScheduledOutcome(**vars(outcome), labels=labels)
