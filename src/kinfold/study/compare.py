"""Compare methods, scalings and criteria, and recommend one run without looking at any label."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import combinations
from typing import Any

import numpy as np

from kinfold.arrays import Array
from kinfold.assess.agreement import adjusted_rand
from kinfold.assess.choice import CRITERIA
from kinfold.methods import NOISE
from kinfold.study.recommend import Ranking, rank
from kinfold.study.trials import Grid, Trial, run_grid
from kinfold.table.plan import PlanOptions
from kinfold.table.source import ReadOptions, Table

_ALIKE = 0.7  # the adjusted Rand index from which two runs count as the same finding


@dataclass(frozen=True)
class Candidate:
    """One run."""

    method: str
    scale: str
    selects: tuple[str, ...]  # the criteria that chose this k
    k: int
    noise: float  # the share of rows in no cluster
    evidence: float  # from 0 to 1: agreement with the peaks and gaps in the density, and with the other runs
    agreement: float  # adjusted Rand index with the recommended run


@dataclass(frozen=True, eq=False)
class Comparison:
    """Every run, how far they agree, and the one to use."""

    candidates: tuple[Candidate, ...]
    agreement: Array  # (runs, runs) adjusted Rand indices
    recommended: int
    reason: str
    survives: bool  # at least half of the other methods, of the scalings and of the criteria find the same
    finding: str
    notes: tuple[str, ...]

    @property
    def best(self) -> Candidate:
        return self.candidates[self.recommended]

    def to_json(self) -> dict[str, Any]:
        candidates = [{**asdict(each), "selects": list(each.selects)} for each in self.candidates]
        lists = {
            "candidates": candidates,
            "agreement": self.agreement.round(4).tolist(),
            "notes": list(self.notes),
        }
        return vars(self) | lists


def compare_methods(
    table: Table,
    read_options: ReadOptions,
    plan_options: PlanOptions,
    *,
    ks: range | None = None,
    seed: int = 0,
    methods: Sequence[str] | None = None,
    scales: Sequence[str] | None = None,
    selects: Sequence[str] | None = None,
) -> Comparison:
    """Run the methods on the scalings, choosing k by each criterion. An axis that is None is tried whole."""
    runs = run_grid(table, read_options, plan_options, Grid(ks, methods, scales, selects), seed)
    ranking = rank(runs.trials, runs.sample, np.random.default_rng(seed))
    return _summary(runs.trials, ranking, runs.sample.weights, runs.notes)


def _summary(
    trials: Sequence[Trial], ranking: Ranking, weights: Array | None, notes: tuple[str, ...]
) -> Comparison:
    best, agreement = ranking.best, np.eye(len(trials))
    for a, b in combinations(range(len(trials)), 2):
        agreement[a, b] = agreement[b, a] = adjusted_rand(trials[a].labels, trials[b].labels, weights)
    noise = [float(np.mean(trial.labels == NOISE)) for trial in trials]
    candidates = tuple(
        Candidate(trial.method, trial.scale, trial.selects, trial.k, *figures)
        for trial, *figures in zip(
            trials, noise, ranking.evidence.tolist(), agreement[best].tolist(), strict=True
        )
    )
    survives, finding = _survival(trials, trials[best], agreement[best] >= _ALIKE)
    return Comparison(candidates, agreement, best, ranking.reason, survives, finding, notes)


def _survival(trials: Sequence[Trial], best: Trial, alike: Array) -> tuple[bool, str]:
    """Change the method, the scaling or the criterion, one at a time, and see whether the clusters stay."""
    changes: dict[str, dict[str, bool]] = {"methods": {}, "scalings": {}, "criteria": {}}
    # One run stands for each other method or scaling: the one whose other settings are most like the
    # recommended run's, or else its plainest.
    runs = sorted(
        zip(trials, alike.tolist(), strict=True),
        key=lambda run: (run[0].scale == best.scale, best.selects[0] in run[0].selects),
        reverse=True,
    )
    for trial, same in runs:
        if trial.method != best.method:
            changes["methods"].setdefault(trial.method, same)
        elif trial.scale != best.scale:
            changes["scalings"].setdefault(trial.scale, same)
        else:
            changes["criteria"] |= {select: same for select in trial.selects if select in CRITERIA}
    if len(changes["criteria"]) == 1:  # the one that chose the recommended run, which proves nothing
        del changes["criteria"]
    changes = {axis: outcomes for axis, outcomes in changes.items() if outcomes}
    if not changes:
        return False, "No other run was made, so nothing shows whether the finding survives."
    counts = "; ".join(_tally(axis, outcomes) for axis, outcomes in changes.items())
    survives = all(2 * sum(outcomes.values()) >= len(outcomes) for outcomes in changes.values())
    subject = f"same {best.k} clusters come" if best.k > 1 else "single cluster comes"
    return survives, f"With one thing changed at a time, much the {subject} back under {counts}."


def _tally(axis: str, outcomes: dict[str, bool]) -> str:
    failed = ", ".join(sorted(name for name, same in outcomes.items() if not same))
    other = "" if axis == "criteria" else "other "
    return f"{sum(outcomes.values())} of {len(outcomes)} {other}{axis}" + (
        f" (not {failed})" if failed else ""
    )
