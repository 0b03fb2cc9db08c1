"""A study of a table on a cluster. A sample goes through the usual pipeline; all rows set the centers."""

import os
from dataclasses import replace

import numpy as np
import polars as pl

from kinfold.arrays import Array
from kinfold.explain.result import Example
from kinfold.study.assign import Tally
from kinfold.study.fitted import blank_cautions
from kinfold.study.intake import read_options
from kinfold.study.model import Model
from kinfold.study.options import Options
from kinfold.study.outcome import Outcome
from kinfold.study.pipeline import Draft, draft_clusters, finish_study, one_blas_thread
from kinfold.study.prepare import shape_table
from kinfold.study.progress import Progress
from kinfold.study.result import Result
from kinfold.study.scheduled.assigning import label_all, reader_of
from kinfold.study.scheduled.centers import Encoder, Settled, rows_of_clusters, settle
from kinfold.study.scheduled.dataset import Dataset, Sample, numbered_as
from kinfold.study.scheduled.labels import Labels
from kinfold.study.scheduled.scratch import Scratch
from kinfold.study.scheduled.workers import connected
from kinfold.table.parse.columns import detect_column

_FEWEST_SEEN = 30  # rows of a cluster that its description should rest on


def fit_all(
    source: str | os.PathLike[str],
    options: Options,
    previous: Model | None,
    command: str,
    scratch: Scratch,
    progress: Progress,
) -> tuple[Outcome, Labels]:
    """The outcome's rows are the sample's."""
    reading = read_options(options)
    with connected(options.scheduler, scratch, progress) as workers, one_blas_thread():
        dataset = Dataset.open(source, reading, workers)
        sample = dataset.sample(options.seed)
        table = dataset.table(sample)
        with numbered_as(sample.positions):
            draft = draft_clusters(shape_table(source, table, options, previous), previous, progress)
        loaded = draft.loaded
        reader = reader_of(dataset, table, loaded.intake, loaded.options)
        settled = None
        if len(sample.positions) < dataset.rows:
            name = loaded.options.row_weight
            weight = (name, detect_column(loaded.table, name, reading, "number").format) if name else None
            encoder = Encoder(reader, draft.encoding, reading, weight)
            settled = settle(dataset, encoder, draft)
            draft, sample = _with_every_cluster(draft, sample, dataset, encoder, settled)
        outcome = finish_study(draft, command, progress)
        labels, tally = label_all(dataset, reader, outcome.model, options)
    result = _of_all_rows(outcome.result, sample.positions, settled, tally) if settled else outcome.result
    return replace(outcome, result=result), labels


def _with_every_cluster(
    draft: Draft, sample: Sample, dataset: Dataset, encoder: Encoder, settled: Settled
) -> tuple[Draft, Sample]:
    """Put the final centers in the draft. A cluster of the table may be too small to show in the sample."""
    assigner, problem = settled.assigner, draft.problem
    seen = np.bincount(assigner.assign(problem.matrix).labels, minlength=assigner.k)
    if len(scarce := np.flatnonzero(seen < _FEWEST_SEEN)):
        found = rows_of_clusters(dataset, encoder, assigner, scarce, _FEWEST_SEEN)
        if len(new := np.setdiff1d(found, sample.positions)):
            frame = pl.concat([sample.frame, dataset.take(new).frame], rechunk=True)
            sample = Sample(frame, np.concatenate([sample.positions, new]))
            draft = draft.extended(encoder.reader.table(frame))
    return draft.with_rule(assigner), sample


def _of_all_rows(result: Result, positions: Array, settled: Settled, tally: Tally) -> Result:
    """Replace each figure that the passes over all rows give, and number the sample's rows as the table's."""
    explanation = result.explanation
    ids = result.lineage.ids if result.lineage else range(settled.assigner.k)
    shares = dict(zip(ids, (settled.weights / settled.weights.sum()).tolist(), strict=True))

    def moved(examples: tuple[Example, ...]) -> tuple[Example, ...]:
        return tuple(replace(each, row=int(positions[each.row])) for each in examples)

    clusters = tuple(
        replace(
            each,
            size=tally.sizes[each.id],
            share=shares[each.id],
            typical=moved(each.typical),
            borderline=moved(each.borderline),
        )
        for each in explanation.clusters
    )
    kept = [each for each in result.warnings if each not in blank_cautions(explanation.unassigned)]
    return replace(
        result,
        rows=tally.rows,
        sample_size=len(positions),
        scores=replace(result.scores, inertia=settled.cost, estimated=True),
        warnings=(*blank_cautions(tally.blank), *tally.remarks(kept)),
        explanation=replace(
            explanation,
            clusters=clusters,
            unassigned=tally.blank,
            outlier_count=tally.outliers,
            outliers=tuple(replace(each, row=int(positions[each.row])) for each in explanation.outliers),
            scatter=replace(explanation.scatter, rows=positions[explanation.scatter.rows]),
        ),
    )
