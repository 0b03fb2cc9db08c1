"""Choose k and fit the clusters, on rows that are already in canonical order."""

from dataclasses import dataclass, replace

import numpy as np

from kinfold.arrays import Array
from kinfold.assess.choice import choose_k
from kinfold.assess.findings import Block, Choice
from kinfold.assess.stability import consensus
from kinfold.backends import as_rows
from kinfold.errors import InputError
from kinfold.limits import MAX_TABLE_K
from kinfold.methods import METHODS, Clustering, SizeLimits, check_request, fit_method
from kinfold.study.options import Options
from kinfold.study.previous import Forerunner

_CONTINUITY = 1.01  # a refit stays by the old centers unless other ones cost this much less
_SEARCHED_KS = 20  # how far past the fewest clusters that size limits allow


@dataclass(frozen=True, eq=False)
class Problem:
    """The rows to fit, and the user's wishes."""

    matrix: Array
    weights: Array | None
    blocks: tuple[Block, ...]
    options: Options

    def rng(self, step: str) -> np.random.Generator:
        """Each step draws from its own stream, so that a change in one leaves the others as they were."""
        return np.random.default_rng([self.options.seed, *step.encode()])


def check_options(options: Options) -> None:
    """Refuse options that do not go together, before the table is even read."""
    ks = asked_ks(options)
    weighted = options.row_weight is not None
    check_request(options.method, ks, weighted, _sizes(options), options.consensus, options.device)
    as_rows(np.zeros((1, 1)), device=options.device)  # refuses a device that is not there
    if options.select == "auto":
        return
    if METHODS[options.method].finds_k:
        raise InputError(f"--method {options.method} finds the number of clusters itself. Drop --select.")
    if ks and len(ks) == 1:
        raise InputError(
            f"--select {options.select} chooses k, but -k {ks[0]} leaves no choice. "
            "Drop one, or give a range such as -k 2..6."
        )


def asked_ks(options: Options) -> range | None:
    return range(options.k[0], options.k[1] + 1) if options.k else None


def choose(problem: Problem, before: Forerunner | None) -> Choice | None:
    """Return the number of clusters and the sweep around it, unless the method finds its own."""
    options = problem.options
    if METHODS[options.method].finds_k:
        return None
    ks = _within_size_limits(asked_ks(options), _sizes(options), len(problem.matrix))
    if ks is None and before and before.k_was_given and not before.drift and "select" not in options.given:
        kept = _choose(problem, range(before.model.k, before.model.k + 1))
        return replace(kept, reason=f"k stays at {kept.k}, as was given for the previous model.")
    return _choose(problem, ks)


def _choose(problem: Problem, ks: range | None) -> Choice:
    return choose_k(
        problem.matrix,
        problem.rng("choice"),
        ks=ks,
        select=problem.options.select,
        method=problem.options.method,
        weights=problem.weights,
        blocks=problem.blocks,
    )


def fit_clusters(problem: Problem, choice: Choice | None, before: Forerunner | None) -> Clustering:
    options = problem.options
    k = choice.k if choice else None

    def fit_from(start: Array | None, steered: bool = False) -> Clustering:
        return fit_method(
            options.method,
            problem.matrix,
            k,
            problem.weights,
            problem.rng("fit"),
            start=start,
            steered=steered,
            sizes=_sizes(options),
            device=options.device,
        )

    clustering = fit_from(choice.centers, choice.steered) if choice else fit_from(None)
    if before and k and (start := before.start(options.method, k)) is not None:
        continued = fit_from(start)
        clustering = continued if continued.cost <= _CONTINUITY * clustering.cost else clustering
    if options.consensus:
        return consensus(problem.matrix, clustering, problem.weights, problem.rng("consensus"))
    return clustering


def _sizes(options: Options) -> SizeLimits | None:
    return SizeLimits(options.min_size, options.max_size) if options.min_size or options.max_size else None


def _within_size_limits(ks: range | None, sizes: SizeLimits | None, rows: int) -> range | None:
    if sizes is None:
        return ks
    if ks and len(ks) == 1:
        sizes.check(rows, ks[0])
        return ks
    feasible = sizes.feasible_ks(rows)
    wanted = ks or range(min(2, feasible[-1]), feasible[0] + _SEARCHED_KS)
    both = range(max(wanted.start, feasible.start), min(wanted.stop, feasible.stop))
    sizes.check(rows, both[0] if both else wanted[0] if wanted[0] > feasible[-1] else wanted[-1])
    if both[0] > MAX_TABLE_K:
        raise InputError(
            f"Clusters of {sizes} would number {both[0]:,}, over the limit of {MAX_TABLE_K:,}. "
            "Raise --max-size."
        )
    return both
