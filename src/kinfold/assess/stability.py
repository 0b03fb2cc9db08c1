"""Do the clusters come back? Independent refits on resamples, after Hennig's clusterboot."""

from dataclasses import dataclass, replace

import numpy as np

from kinfold.arrays import Array
from kinfold.assess.agreement import jaccard_table, match_labels
from kinfold.backends.threads import run_all
from kinfold.methods import METHODS, NOISE, Assigner, Clustering, Ensemble, Vote, refit
from kinfold.methods.clustering import Found, SizeLimits, distinct_rows

_REFITS, _COSTLY_REFITS = 20, 10
_VOTERS, _COSTLY_VOTERS = 51, 21
_DRAWS, _COSTLY_DRAWS, _DRAWS_EACH = 5_000, 3_000, 100
_VOTER_DRAW_FACTOR = 4  # voters decide the labels, so they see more rows than a check does
_FEWEST_DRAWS = 30  # from a small cluster of a large table


@dataclass(frozen=True, eq=False)
class Stability:
    """What the refits showed."""

    jaccard: Array  # (k,) each cluster's mean overlap with its best match in a refit, from 0 to 1
    ensemble: Ensemble  # the refits themselves, saved with the model to give any row its confidence
    estimated: bool  # the resamples were smaller than the table, which tends to understate stability


@dataclass(frozen=True, eq=False)
class _Refit:
    rule: Assigner
    overlap: Array  # (k + 1, its own k + 1) resampled weight by the model's and its own label; noise last

    def likeliest_meaning(self) -> Array:
        """Read each of its clusters as the model's cluster that supplied most of the rows."""
        source = self.overlap[:, :-1].argmax(axis=0)
        return np.where(source == len(self.overlap) - 1, NOISE, source).astype(np.int32)


def measure_stability(
    matrix: Array, clustering: Clustering, weights: Array | None, rng: np.random.Generator
) -> Stability:
    """Refit the clustering's method on bootstrap resamples, each from scratch."""
    cheap = METHODS[clustering.method].centered and not clustering.sizes
    draws = max(_DRAWS if cheap else _COSTLY_DRAWS, _DRAWS_EACH * clustering.k)
    refits = _refits(matrix, clustering, weights, rng, _REFITS if cheap else _COSTLY_REFITS, draws)
    best_match = sum(jaccard_table(entry.overlap)[:-1, :-1].max(axis=1) for entry in refits)
    # A resample that missed a cluster altogether says nothing about it.
    chances = sum(entry.overlap[:-1].any(axis=1).astype(int) for entry in refits)
    meanings = tuple(entry.likeliest_meaning() for entry in refits)
    ensemble = Ensemble(tuple(entry.rule for entry in refits), meanings, clustering.k)
    return Stability(best_match / np.maximum(chances, 1), ensemble, len(matrix) > draws)


def consensus(
    matrix: Array, clustering: Clustering, weights: Array | None, rng: np.random.Generator
) -> Clustering:
    """Label each row by the vote of many refits, whose clusters are matched one to one with these."""
    cheap = METHODS[clustering.method].centered
    count = _VOTERS if cheap else _COSTLY_VOTERS
    draws = max(_VOTER_DRAW_FACTOR * _DRAWS if cheap else _DRAWS, _DRAWS_EACH * clustering.k)
    refits = _refits(matrix, clustering, weights, rng, count, draws)
    meanings = tuple(match_labels(entry.overlap[:-1, :-1].T).astype(np.int32) for entry in refits)
    voters = Ensemble(tuple(entry.rule for entry in refits), meanings, clustering.k)
    rule = Vote(clustering.assigner.centers, clustering.assigner.metric, voters)
    labels = rule.labels(matrix)
    moved = np.count_nonzero(labels != clustering.labels)
    note = f"Each row's cluster is the vote of {count} refits, which moved {moved:,} of {len(matrix):,} rows."
    found = Found(rule, (*clustering.notes, note), clustering.dendrogram, labels)
    voted = Clustering.of(clustering.method, found, matrix, weights)
    if voted.k == clustering.k:
        return voted
    lost = f"Only {voted.k} of the {clustering.k} clusters won the vote for any row."
    return replace(voted, notes=(*voted.notes, lost))


def _refits(
    matrix: Array,
    clustering: Clustering,
    weights: Array | None,
    rng: np.random.Generator,
    count: int,
    draws: int,
) -> list[_Refit]:
    resampler, k = _Resampler.of(clustering, weights, draws), clustering.k
    weighted = METHODS[clustering.method].centered and not clustering.sizes

    def one(own_rng: np.random.Generator) -> _Refit:
        picked, mass = resampler.draw(own_rng)
        # Methods without weights get each drawn row once: copies would pass for tight little groups.
        rows = matrix[picked]
        sizes = _feasible(clustering.sizes, len(picked), len(matrix), k)
        rule = refit(clustering.method, rows, _capped(k, rows), mass if weighted else None, own_rng, sizes)
        cells = clustering.labels[picked] % (k + 1) * (rule.k + 1) + rule.labels(rows) % (rule.k + 1)
        return _Refit(rule, np.bincount(cells, mass, (k + 1) * (rule.k + 1)).reshape(k + 1, -1))

    return run_all(one, rng.spawn(count))


def _capped(k: int, rows: Array) -> int:
    """Return k, or the number of distinct rows if that is less."""
    few = rows[:: max(1, len(rows) // (8 * k))]  # these nearly always settle it
    return k if len(distinct_rows(few)) >= k else min(k, len(distinct_rows(rows)))


def _feasible(sizes: SizeLimits | None, drawn: int, n: int, k: int) -> SizeLimits | None:
    """Scale size limits to a resample, dropping them where it has too few rows to fill every cluster."""
    return sizes.scaled(drawn / n) if sizes and drawn >= 2 * k else None


@dataclass(frozen=True, eq=False)
class _Resampler:
    """Draws rows with replacement, in proportion to their weight."""

    cumulative: Array  # (n,) running total of each row's chance of being drawn
    worth: Array  # (n,) what one draw of a row stands for
    draws: int

    @classmethod
    def of(cls, clustering: Clustering, weights: Array | None, draws: int) -> "_Resampler":
        n = len(clustering.labels)
        mass = np.ones(n) if weights is None else np.asarray(weights, dtype=np.float64)
        # Whole-number weights are counts of copies; other weights only say which rows matter more.
        copies = int(mass.sum()) if (mass == np.round(mass)).all() else n
        size = max(n, copies)
        draws, boost = min(draws, size), np.ones(n)
        if draws < size and METHODS[clustering.method].centered and not clustering.sizes:
            # Draw small clusters more often and weigh them less, so that sampling cannot erase them.
            shares = np.bincount(clustering.labels, mass) / mass.sum()
            boost = np.maximum(1, _FEWEST_DRAWS / (draws * np.maximum(shares, 1e-12)))[clustering.labels]
        return cls(np.cumsum(mass * boost), 1 / boost, draws)

    def draw(self, rng: np.random.Generator) -> tuple[Array, Array]:
        """Return the distinct rows drawn, and the weight of each."""
        spots = np.sort(rng.random(self.draws)) * self.cumulative[-1]
        drawn = np.searchsorted(self.cumulative[:-1], spots, side="right")
        picked, times = np.unique(drawn, return_counts=True)
        return picked, times * self.worth[picked]
