"""A study from end to end: read, encode, choose k, fit, check, explain."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from threadpoolctl import threadpool_limits

from kinfold.arrays import Array
from kinfold.assess.blocks import blocks_of
from kinfold.assess.findings import Choice
from kinfold.assess.stability import measure_stability
from kinfold.backends import Nearest
from kinfold.errors import InputError
from kinfold.methods import METHODS, Assigner, Clustering
from kinfold.study.compare import compare_methods
from kinfold.study.fitted import Fitted
from kinfold.study.fitting import Problem, asked_ks, check_options, choose, fit_clusters
from kinfold.study.intake import read_options
from kinfold.study.labelled import labelled
from kinfold.study.model import Model
from kinfold.study.options import Options
from kinfold.study.order import canonical_order
from kinfold.study.outcome import Outcome
from kinfold.study.placement import Placer
from kinfold.study.prepare import Loaded, load_table
from kinfold.study.previous import Forerunner, inherit
from kinfold.study.progress import Progress
from kinfold.table.encoding import Encoding
from kinfold.table.plan import Encoded
from kinfold.table.planner import reuse_encoding
from kinfold.table.source import Table


def run_fit(source: object, options: Options, progress: Progress) -> Outcome:
    command = options.command("fit", source)
    previous, options = inherit(options)
    check_options(options)
    progress("Reading the table", 0.0)
    with one_blas_thread():
        return _study(load_table(source, options, previous), previous, command, progress)


def run_loaded(loaded: Loaded, command: str, progress: Progress) -> Outcome:
    """Study a table that a recipe has read already, to choose the options by it."""
    with one_blas_thread():
        return _study(loaded, None, command, progress)


def run_comparison(source: object, options: Options, progress: Progress) -> Outcome:
    """Compare methods, scalings and criteria, then study the best. An option that is given stays fixed."""
    check_options(options)
    progress("Reading the table", None)
    loaded = load_table(source, options)
    progress("Comparing methods", None)
    axes = {f"{name}s": (getattr(options, name),) for name in options.given & {"method", "scale", "select"}}
    with one_blas_thread():
        comparison = compare_methods(
            loaded.table, read_options(options), loaded.plan, ks=asked_ks(options), seed=options.seed, **axes
        )
    best = comparison.best
    k = None if METHODS[best.method].finds_k else best.k
    chosen = loaded.options.updated(method=best.method, scale=best.scale, k=k, select=None)
    check_options(chosen)
    with one_blas_thread():
        outcome = _study(replace(loaded, options=chosen), None, options.command("compare", source), progress)
    notes = (*outcome.result.notes, f"To fit the recommended clusters alone: {chosen.command('fit', source)}")
    return replace(outcome, result=replace(outcome.result, comparison=comparison, notes=notes))


def one_blas_thread() -> AbstractContextManager[object]:
    """The matrix products here are small, and BLAS threads spin against the engine's own while they wait."""
    limit: AbstractContextManager[object] = threadpool_limits(1, "blas")
    return limit


@dataclass(frozen=True, eq=False)
class Draft:
    """Clusters that are fitted, but not yet checked or explained."""

    loaded: Loaded
    previous: Model | None
    encoding: Encoding
    encoded: Encoded
    order: Array
    problem: Problem
    before: Forerunner | None
    choice: Choice | None
    clustering: Clustering

    def with_rule(self, assigner: Assigner) -> Self:
        """Label the rows by a rule that was fitted elsewhere, keeping its numbering."""
        labels = assigner.assign(self.problem.matrix).labels
        return replace(self, clustering=replace(self.clustering, assigner=assigner, labels=labels))

    def extended(self, table: Table) -> Self:
        """Add rows to fit on, which follow the present ones in `table`. They have no labels yet."""
        loaded, options = replace(self.loaded, table=table), self.loaded.options
        _, encoded = reuse_encoding(self.encoding, table, read_options(options), loaded.plan)
        order = np.concatenate([self.order, np.arange(len(self.encoded.matrix), table.frame.height)])
        return replace(
            self,
            loaded=replace(loaded, table=replace(table, notes=self.loaded.table.notes)),
            encoded=replace(encoded, warnings=self.encoded.warnings),
            order=order,
            problem=_problem(self.encoding, encoded, order, options),
            before=Forerunner.of(self.previous, encoded) if self.previous else None,
        )


def _study(loaded: Loaded, previous: Model | None, command: str, progress: Progress) -> Outcome:
    return finish_study(draft_clusters(loaded, previous, progress), command, progress)


def draft_clusters(loaded: Loaded, previous: Model | None, progress: Progress) -> Draft:
    progress("Encoding the columns", 0.1)
    encoding, encoded = loaded.encode(previous)
    order = canonical_order(encoded, loaded.options.seed)
    problem = _problem(encoding, encoded, order, loaded.options)
    before = Forerunner.of(previous, encoded) if previous else None

    progress("Choosing the number of clusters", 0.25)
    choice = choose(problem, before)
    progress("Fitting the clusters", 0.45)
    clustering = fit_clusters(problem, choice, before)
    return Draft(loaded, previous, encoding, encoded, order, problem, before, choice, clustering)


def finish_study(draft: Draft, command: str, progress: Progress) -> Outcome:
    progress("Checking that the clusters come back", 0.6)
    loaded, fitted = draft.loaded, _checked(draft)
    progress("Explaining the clusters", 0.75)
    result = fitted.result(command)
    model = fitted.model(result.explanation.names)
    rows = labelled(loaded.table.frame, fitted.placed, model.names)
    return Outcome(result, model, rows, loaded.source, loaded.options.input_files(loaded.source))


def _checked(draft: Draft) -> Fitted:
    problem, clustering, order = draft.problem, draft.clustering, draft.order
    lineage = draft.before.lineage(clustering, order) if draft.before else None
    stability = measure_stability(problem.matrix, clustering, problem.weights, problem.rng("stability"))
    ids = np.array(lineage.ids if lineage else range(clustering.k))
    nearest = _fitted_places(clustering, draft.encoded.matrix, order)
    placer = Placer.fenced(clustering.assigner, stability.ensemble, ids, nearest, order)
    return Fitted(
        loaded=draft.loaded,
        previous=draft.previous,
        encoding=draft.encoding,
        encoded=draft.encoded,
        order=order,
        problem=problem,
        choice=draft.choice,
        clustering=clustering,
        lineage=lineage,
        stability=stability,
        placer=placer,
        placed=placer.place(draft.encoded, nearest),
    )


def _problem(encoding: Encoding, encoded: Encoded, order: Array, options: Options) -> Problem:
    if len(order) == 0:
        raise InputError("No row has both a value in the columns used and a weight above 0. Check the table.")
    blocks = blocks_of(encoding.columns, encoded)
    weights = None if encoded.weights is None else encoded.weights[order]
    return Problem(np.take(encoded.matrix, order, axis=0), weights, blocks, options)


def _fitted_places(clustering: Clustering, matrix: Array, order: Array) -> Nearest:
    """What the model's rule says of each input row, but for equal rows that size limits had to part."""
    nearest = clustering.assigner.assign(matrix)
    if clustering.reproduces:
        return nearest
    differs = nearest.labels[order] != clustering.labels
    rows, labels = order[differs], clustering.labels[differs]
    nearest.runner_up[rows], nearest.runner_up_distance[rows] = nearest.labels[rows], nearest.distance[rows]
    nearest.labels[rows] = labels
    nearest.distance[rows] = clustering.assigner.distances(matrix[rows])[np.arange(len(rows)), labels]
    return nearest
