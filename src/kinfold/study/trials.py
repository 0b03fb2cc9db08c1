"""The runs of a comparison: each method on each scaling of one sample, at the k of each criterion."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from operator import call

import numpy as np

from kinfold.arrays import Array
from kinfold.assess.blocks import blocks_of
from kinfold.assess.choice import CRITERIA, choose_k
from kinfold.assess.findings import Block, Choice
from kinfold.assess.sampling import sample_table
from kinfold.backends import as_rows
from kinfold.backends.threads import run_all
from kinfold.errors import InputError
from kinfold.methods import METHODS, fit_method
from kinfold.study.order import canonical_order
from kinfold.table.plan import SCALES, Encoded, PlanOptions
from kinfold.table.planner import fit_encoding
from kinfold.table.source import ReadOptions, Table

_MOST_ROWS = 4_000
_SIDE_METHODS = ("kmedians", "spherical")  # so close to k-means that one run of each is enough
_MOST_COMPONENTS = 120
_MOST_GAP_K = 10  # unasked: the gap statistic refits every k on twenty reference tables


@dataclass(frozen=True, eq=False)
class Scaled:
    """The sample under one scaling. Every scaling holds the same rows in the same order."""

    scale: str
    matrix: Array
    weights: Array | None
    blocks: tuple[Block, ...]


@dataclass(frozen=True, eq=False)
class Trial:
    """One clustering of the sample."""

    method: str
    scale: str
    selects: tuple[str, ...]  # the criteria that chose this k
    labels: Array

    @property
    def k(self) -> int:
        return int(self.labels.max()) + 1


@dataclass(frozen=True)
class Grid:
    """What to try. None is everything."""

    ks: range | None = None
    methods: Sequence[str] | None = None
    scales: Sequence[str] | None = None
    selects: Sequence[str] | None = None


@dataclass(frozen=True, eq=False)
class Runs:
    """Every trial, from the plainest method, scaling and criterion on."""

    trials: list[Trial]
    rows: Array  # the input positions of the sample
    sample: Scaled  # under the first scaling
    notes: tuple[str, ...]


def run_grid(table: Table, read: ReadOptions, plan: PlanOptions, grid: Grid, seed: int) -> Runs:
    """Cluster one sample of the table in every way that the grid and the table allow."""
    scalings, rows, notes = _scalings(table, read, plan, grid.scales or SCALES, seed)
    usable, left_out = _usable(grid, weighted=scalings[0].weights is not None)
    if not all(METHODS[method].centered for method in usable):
        import_module("sklearn.cluster")  # now, since threads that share a first import can see it half done
    jobs: list[Callable[[], list[Trial]]] = []
    for method in usable:
        brief = grid.methods is None and method in _SIDE_METHODS
        for scaled in scalings[:1] if brief else scalings:
            # The gap statistic costs twenty sweeps, so only the first run pays for it.
            criteria = [] if brief else [name for name in CRITERIA if name != "gap" or not jobs]
            jobs.append(
                partial(run_trials, method, scaled, grid.ks, grid.selects or ["auto", *criteria], seed)
            )
    trials = [trial for found in run_all(call, jobs) for trial in found]
    return Runs(trials, rows, scalings[0], (*notes, *left_out))


def run_trials(method: str, rows: Scaled, ks: range | None, selects: Sequence[str], seed: int) -> list[Trial]:
    """Return the method's clustering at each k that a criterion chose. One sweep serves all the criteria."""
    rng = np.random.default_rng(seed)
    if METHODS[method].finds_k:
        return [Trial(method, rows.scale, ("auto",), fit_method(method, rows.matrix, None, None, rng).labels)]
    if METHODS[method].has_bic and "auto" in selects:
        allowed = ks or range(2, max(2, min(_MOST_COMPONENTS, len(rows.matrix) // 3)) + 1)
        labels = fit_method(method, rows.matrix, allowed, None, rng).labels
        return [Trial(method, rows.scale, tuple(s for s in selects if s in ("auto", "bic")), labels)]

    def choose(select: str, among: range | None) -> Choice:
        return choose_k(
            rows.matrix, rng, ks=among, select=select, method=method, weights=rows.weights, blocks=rows.blocks
        )

    choice = choose(selects[0], ks)
    points = [point for point in choice.sweep if ks is None or point.k in ks]
    chosen = {selects[0]: choice.k}
    for select in selects[1:] if len(points) > 1 else ():
        name, sign, _ = CRITERIA[select]
        scores = {p.k: sign * getattr(p, name) for p in points if getattr(p, name) is not None}
        if select == "gap":
            chosen[select] = choose(select, ks or range(points[0].k, min(points[-1].k, _MOST_GAP_K) + 1)).k
        elif scores:
            chosen[select] = max(scores, key=scores.__getitem__)
    labels_at = {point.k: point.labels for point in points}
    return [
        Trial(method, rows.scale, tuple(select for select in chosen if chosen[select] == k), labels_at[k])
        for k in dict.fromkeys(chosen.values())
    ]


def _scalings(
    table: Table, read: ReadOptions, plan: PlanOptions, scales: Sequence[str], seed: int
) -> tuple[list[Scaled], Array, list[str]]:
    """Encode the table under each scaling that changes it, and keep the same sample of each."""
    scalings: list[Scaled] = []
    for scale in scales:
        encoding, encoded = fit_encoding(table, read, replace(plan, scale=scale))
        if not scalings:
            rows, weights, notes = _sample(encoded, seed)
        blocks = blocks_of(encoding.columns, encoded)
        matrix = encoded.matrix[rows].astype(np.float64)
        if twin := next((each for each in scalings if np.array_equal(each.matrix, matrix)), None):
            notes.append(
                f"On this table --scale {scale} is the same as {twin.scale}, so it was not run again."
            )
        else:
            scalings.append(Scaled(scale, matrix, weights, blocks))
    return scalings, rows, notes


def _sample(encoded: Encoded, seed: int) -> tuple[Array, Array | None, list[str]]:
    order = canonical_order(encoded, seed)
    if len(order) == 0:
        raise InputError("There are no rows to compare on: each is blank or has weight 0. Check the table.")
    rows, weights = order[:_MOST_ROWS], None
    if encoded.weights is not None:
        mass = encoded.weights[order]
        drawn = sample_table(
            as_rows(encoded.matrix[order], mass), mass, _MOST_ROWS, np.random.default_rng(seed)
        )
        rows, weights = order[drawn.indices], drawn.weights
    note = (
        f"The runs were compared on a sample of {len(rows):,} of the {len(order):,} rows. "
        "The recommended one was then fitted to the whole table."
    )
    return rows, weights, [note] if len(rows) < len(order) else []


def _usable(grid: Grid, *, weighted: bool) -> tuple[list[str], list[str]]:
    """Return the methods that can honour the options, and a note for each of the others."""
    steers_k = grid.ks is not None or "auto" not in (grid.selects or ["auto"])
    usable, notes = [], []
    for name in grid.methods or METHODS:
        if weighted and not METHODS[name].centered:
            notes.append(f"--method {name} was left out, because it cannot weight rows.")
        elif steers_k and METHODS[name].finds_k:
            notes.append(f"--method {name} was left out, because it takes neither -k nor --select.")
        else:
            usable.append(name)
    return usable, notes
