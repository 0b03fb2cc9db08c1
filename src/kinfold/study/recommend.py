"""Which run of a comparison to use.

A silhouette or a likelihood would reward the shape that it assumes. Here a run is scored by how well it
agrees with three kinds of witness, all heard on the same rows in one scaling:

- the peaks of density, which can have any shape;
- each run's own clusters, joined wherever no gap parts them, so that a ring cut in arcs is a ring again;
- the runs as they are. These count where density says little: in many dimensions, or in one cloud.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kinfold.arrays import Array
from kinfold.assess.agreement import adjusted_rand, cross_table
from kinfold.assess.gaps import measure_gaps
from kinfold.assess.terrain import Terrain, survey
from kinfold.backends import as_rows
from kinfold.methods import METHODS, NOISE
from kinfold.methods.centers import cluster_centers
from kinfold.study.peaks import Neighbours, density_groupings
from kinfold.study.trials import Scaled, Trial

_FEWEST_ROWS = 20  # for density or gaps to show anything
_GAPS_SAY = 0.5  # beside 1 for the peaks
_BLURRED_FROM = 8  # local dimensions at which the runs' say equals that of the peaks
_CLOUD_SAY = 0.5  # what the runs gain when no witness finds groups
_NEAR_TIE = 0.005
_BENT = 0.1
_FINER_EVIDENCE = 0.8  # of the top score
_NESTED = 0.95  # the share of rows that a finer run must keep within the coarser clusters

_BY_DENSITY = "its clusters best follow the peaks and gaps in the density of the rows"
_BY_AGREEMENT = "the density of the rows shows little, and it agrees most with the other runs"
_BY_FINER_GAPS = "it divides the clusters of the top-scoring run further, along real gaps"


@dataclass(frozen=True, eq=False)
class Ranking:
    """The runs' scores."""

    evidence: Array  # (runs,) weighted mean adjusted Rand index with the witnesses, from 0 to 1
    best: int
    reason: str


def rank(trials: Sequence[Trial], rows: Scaled, rng: np.random.Generator) -> Ranking:
    """Score runs that are listed from the plainest method, scaling and criterion on."""
    size, none = len(rows.matrix), np.arange(0)
    terrain = survey(rows.matrix, rows.weights, rows.blocks, "euclidean", rng, size=size, rare=none)
    runs, voice = [trial.labels[terrain.rows] for trial in trials], _voices(trials)
    peaks, gaps, found, say = np.zeros(len(runs)), np.zeros(len(runs)), 0.0, 1.0
    joined = [np.zeros_like(run) for run in runs]
    if len(terrain.rows) >= _FEWEST_ROWS and terrain.points.any():
        neighbours = Neighbours.of(terrain.points)
        groupings = density_groupings(neighbours)
        peaks, by_peaks = _support(runs, groupings, np.ones(len(groupings)))
        joined = [_joined(terrain, trial) for trial in trials]
        gaps, by_gaps = _support(runs, joined, voice)
        found = by_peaks + _GAPS_SAY * by_gaps
        silence = 1 - found / (1 + _GAPS_SAY)
        say = min(neighbours.dimension / _BLURRED_FROM, 1) ** 2 + _CLOUD_SAY * silence**4
    centered = np.array([not METHODS[trial.method].finds_k for trial in trials])
    others, heard = _support(runs, runs, voice * centered if centered.any() else voice)
    evidence = ((peaks + _GAPS_SAY * gaps + say * others) / (found + say * heard or 1)).clip(0, 1)
    best, because = _first_at_top(evidence), _BY_DENSITY if found > say / 2 else _BY_AGREEMENT
    # Faint witnesses merge close groups, so the top score leans to too few clusters.
    finer = [_parts_further(run, parted, runs[best]) for run, parted in zip(runs, joined, strict=True)]
    contenders = evidence * finer * (evidence >= _FINER_EVIDENCE * evidence.max())
    if contenders.any() and not _is_bent(terrain.points, runs[best]):
        best, because = _first_at_top(contenders), _BY_FINER_GAPS
    run = f"{METHODS[trials[best].method].title} with --scale {trials[best].scale} and k = {trials[best].k}"
    return Ranking(evidence, best, f"Recommended: {run}, because {because}.")


def _first_at_top(evidence: Array) -> int:
    return int(np.argmax(evidence >= evidence.max() * (1 - _NEAR_TIE)))


def _parts_further(run: Array, joined: Array, coarse: Array) -> bool:
    """Whether a run only divides the coarse clusters, into sizeable ones that all have gaps between them."""
    sizes = np.bincount(run[run != NOISE], minlength=1)
    if len(sizes) <= coarse.max() + 1 or sizes.min() < _FEWEST_ROWS or joined.max() + 1 < len(sizes):
        return False
    return bool(cross_table(run, coarse).counts.max(axis=1).sum() >= _NESTED * len(run))


def _is_bent(points: Array, run: Array) -> bool:
    """Whether many rows lie nearer another center. Straight lines through a shell show false gaps."""
    points, labels = points[run != NOISE], np.unique(run[run != NOISE], return_inverse=True)[1]
    nearest = as_rows(points).nearest(cluster_centers(points, labels, int(labels.max()) + 1))
    return bool(np.mean(nearest != labels) > _BENT)


def _voices(trials: Sequence[Trial]) -> Array:
    """Give each method and scaling one voice, shared among its criteria. Raw units get next to none."""
    families = np.unique([f"{trial.method} {trial.scale}" for trial in trials], return_inverse=True)[1]
    criteria = np.array([len(trial.selects) for trial in trials])
    trust = [(0.1 if trial.scale == "none" else 1) for trial in trials]
    voices: Array = criteria / np.bincount(families, criteria)[families] * trust
    return voices


def _support(runs: Sequence[Array], witnesses: Sequence[Array], voices: Array) -> tuple[Array, float]:
    """Return each run's mean agreement with the witnesses, and the share of them that see groups at all."""
    total, heard = np.zeros(len(runs)), 0.0
    known: dict[bytes, Array] = {}
    for witness, voice in zip(witnesses, voices / voices.sum(), strict=True):
        if voice and witness.max() > 0:
            if (key := witness.tobytes()) not in known:
                known[key] = np.array([adjusted_rand(witness, run) for run in runs])
            total += voice * known[key]
            heard += voice
    return total, heard


def _joined(terrain: Terrain, trial: Trial) -> Array:
    """Label the terrain's rows by the trial's clusters, joined where no gap parts them; else all 0."""
    labels = trial.labels[terrain.rows]
    placed = labels != NOISE
    if len(np.unique(labels[placed])) > 1:
        groups = measure_gaps(terrain, trial.labels, trial.k).groups[labels]
        if np.ptp(groups[placed]):
            return np.where(placed, groups, NOISE)
    return np.zeros_like(labels)
