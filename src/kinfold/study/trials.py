"""The runs of a comparison: each method on each scaling of one sample, at the k of each criterion."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kinfold.arrays import Array
from kinfold.assess.choice import CRITERIA, choose_k
from kinfold.assess.findings import Block, Choice
from kinfold.methods import METHODS, fit_method

_MOST_COMPONENTS = 120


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
    selects: tuple[str, ...]  # the criteria that chose this k; none for a k that was only passed on the way
    labels: Array

    @property
    def k(self) -> int:
        return int(self.labels.max()) + 1


def run_trials(method: str, rows: Scaled, ks: range | None, selects: Sequence[str], seed: int) -> list[Trial]:
    """Return the method's clustering at every k that it tried. One sweep serves all the criteria."""
    rng = np.random.default_rng(seed)
    if METHODS[method].finds_k:
        return [Trial(method, rows.scale, ("auto",), fit_method(method, rows.matrix, None, None, rng).labels)]
    if METHODS[method].has_bic and "auto" in selects:
        allowed = ks or range(2, max(2, min(_MOST_COMPONENTS, len(rows.matrix) // 3)) + 1)
        labels = fit_method(method, rows.matrix, allowed, None, rng).labels
        return [Trial(method, rows.scale, ("auto", "bic"), labels)]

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
            chosen[select] = choose(select, ks or range(points[0].k, min(points[-1].k, 10) + 1)).k
        elif scores:
            chosen[select] = max(scores, key=scores.__getitem__)
    return [
        Trial(method, rows.scale, tuple(select for select, k in chosen.items() if k == point.k), point.labels)
        for point in points
    ]
