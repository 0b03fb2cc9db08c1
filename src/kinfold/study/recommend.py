"""Which run of a comparison to use."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kinfold.arrays import Array
from kinfold.assess.agreement import adjusted_rand
from kinfold.study.trials import Scaled, Trial


@dataclass(frozen=True, eq=False)
class Ranking:
    trials: list[Trial]
    evidence: Array
    best: int
    reason: str
    weights: Array | None


def rank(trials: Sequence[Trial], scalings: Sequence[Scaled], rng: np.random.Generator) -> Ranking:
    shown = [trial for trial in trials if trial.selects]
    evidence = np.array([np.mean([adjusted_rand(a.labels, b.labels) for b in shown]) for a in shown])
    return Ranking(
        shown, evidence, int(evidence.argmax()), "It agrees most with the others.", scalings[0].weights
    )
