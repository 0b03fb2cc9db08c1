"""The automatic choice of k: gaps where there are any, and otherwise the most useful cuts of one cloud."""

from collections.abc import Sequence

import numpy as np

from kinfold.arrays import Array
from kinfold.assess.criteria import is_exact
from kinfold.assess.gaps import FAINT, LIKELY, Gaps
from kinfold.assess.sweep import Sweep

FEW = 10  # up to here every k is examined for gaps; past it, only the silhouette's peaks
STRAY_ROWS = 5
EARLY = 6
SEGMENT_SHARE = 0.03  # the smallest segment of one cloud that is worth having
MOST_SEGMENTS = 8
HALVES_DISCOUNT = 0.88  # the silhouette leans to k = 2
SEGMENT_FINE, CHANCE_FINE = 0.03, 2.0  # for each further segment; few rows fall into small knots by chance
CUT_FINE = 0.55
DROWNED = 0.25  # the silhouette below which Kaufman and Rousseeuw see no structure
SPLINTER = 0.25  # of the mean size: so small a cluster needs plain gaps, or a rise in the silhouette
PLAIN = 5.0  # the strength of a gap that needs no support from the silhouette


def choose_automatically(sweep: Sweep, ks: Sequence[int]) -> tuple[int, str]:
    """Return one of the swept ks, and the reason."""
    ks = [k for k in ks if sweep.silhouette(k) is not None] or ks
    if len(ks) == 1:
        return ks[0], "it is the only number that fits"
    exact = is_exact(sweep.partitions[ks[-1]].cost, sweep.partitions[1].cost)
    if exact and ks[-1] <= FEW and not has_strays(sweep, ks[-1]):
        return ks[-1], "there are just so many different rows"
    parted = _by_gaps(sweep, ks)
    parted = _by_hidden_groups(sweep, [k for k in ks if (parted or 1) < k <= FEW]) or parted
    if parted is None:
        return _segments(
            sweep, ks
        ), "no gaps part the rows, and these segments are the most distinct of a useful size"
    if np.ptp(sweep.gaps(parted).groups) == parted - 1:
        return parted, "it is the largest number of clusters that all have gaps between them"
    return parted, "its clusters follow the gaps between the rows best"


def is_drowned(sweep: Sweep, k: int) -> bool:
    """Whether the silhouette is too low to compare ks by, as it is among many columns whatever the gaps."""
    return sweep.standing(k) < DROWNED


def has_strays(sweep: Sweep, k: int) -> bool:
    """Whether a cluster is spent on a few rows of little weight."""
    return bool(_stray_clusters(sweep, k).any())


def pass_over_strays(sweep: Sweep) -> None:
    """Where k-means spends one of its first few centers on stray rows, fit the other rows instead."""
    aside = np.zeros(len(sweep.matrix), dtype=bool)
    for k in range(2, EARLY + 1):
        if k in sweep.partitions:
            aside |= _stray_clusters(sweep, k)[sweep.partitions[k].labels]
    if 0 < aside.mean() <= 2 * SEGMENT_SHARE:
        sweep.restart_without(aside)


def _stray_clusters(sweep: Sweep, k: int) -> Array:
    partition = sweep.partitions[k]
    rows = np.bincount(partition.labels, minlength=len(partition.mass))
    few = rows < np.clip(len(sweep.matrix) // 10, 2, STRAY_ROWS)
    stray: Array = few & (partition.mass <= STRAY_ROWS * partition.mass.sum() / len(sweep.matrix))
    return stray


def peaks(sweep: Sweep, ks: Sequence[int]) -> list[int]:
    """The ks whose silhouette is no lower than that of the swept ks beside them."""
    scores = [-np.inf, *(sweep.standing(k) for k in ks), -np.inf]
    return [k for at, k in enumerate(ks, 1) if scores[at] >= max(scores[at - 1], scores[at + 1])]


def _by_gaps(sweep: Sweep, ks: Sequence[int]) -> int | None:
    """The k whose cuts run through the most gaps and the fewest groups, or None if there is one cloud."""
    few = [k for k in ks if k <= FEW or is_drowned(sweep, k)]
    few = [k for k in few if not has_strays(sweep, k)] or few
    merits = {k: _merit(sweep.gaps(k), LIKELY) for k in few if sweep.gaps(k).proved}
    best = max((sweep.standing(k) for k in few), default=0.0)
    sound = [k for k in merits if _is_supported(sweep, k, best)]
    chosen = max((k for k in sound if merits[k] > 0), key=lambda k: merits[k], default=None)
    tops = sorted((k for k in peaks(sweep, ks) if k > FEW), key=lambda k: -sweep.standing(k))
    for top in tops[:2]:
        if not sweep.gaps(top).abundant:
            continue
        many = max((k for k in (top, top - 1, top + 1) if k in ks), key=lambda k: _sharpness(sweep, k))
        if chosen is None or _merit(sweep.gaps(many), FAINT) > _merit(sweep.gaps(chosen), FAINT):
            return many
    return chosen


def _by_hidden_groups(sweep: Sweep, ks: Sequence[int]) -> int | None:
    """The cheapest clusters may cut across groups that are long, or lie along one column among noise."""
    if not ks:
        return None
    for labels in sweep.hidden_groups:
        k = int(labels.max()) + 1
        if k in ks and sweep.restart(sweep.terrain(1).rows, labels):
            return k
    return None


def _is_supported(sweep: Sweep, k: int, best: float) -> bool:
    """Whether k comes near enough to the best silhouette. The plainer its gaps, the less near it need be."""
    gaps = sweep.gaps(k)
    if gaps.links[0] >= PLAIN or (gaps.complete and best < DROWNED):
        return True
    mass = sweep.partitions[k].mass
    coarser = max(other for other in sweep.partitions if other < k)
    if mass.min() < SPLINTER * mass.mean() and sweep.standing(k) < sweep.standing(coarser):
        return False
    return sweep.standing(k) >= best * (0.75 if gaps.links[-1] >= PLAIN else 0.9)


def _sharpness(sweep: Sweep, k: int) -> float:
    """How much more the last cluster saved than the next one would, less a fine for each cut through a peak.

    Among many clusters, one more or less barely moves the silhouette, but it shows here.
    """
    if not {k - 1, k + 1} <= set(sweep.partitions):
        return -np.inf
    before, cost, after = (sweep.partitions[near].cost for near in (k - 1, k, k + 1))
    least = 1e-9 * before + 1e-300
    ratio = max(before - cost, least) / max(cost - after, least)
    return float(np.log(ratio) - np.count_nonzero(sweep.gaps(k).links < -FAINT))


def _merit(gaps: Gaps, bar: float) -> float:
    """Up to a point for each cut through a gap, less a fine for each cut through a group."""
    return float(np.clip((gaps.links - bar) / 2, -CUT_FINE, 1).sum())


def _segments(sweep: Sweep, ks: Sequence[int]) -> int:
    def smallest(k: int) -> float:
        mass = sweep.partitions[k].mass
        return float(mass.min() / mass.sum())

    fine = SEGMENT_FINE + CHANCE_FINE / len(sweep.matrix)

    def merit(k: int) -> float:
        return sweep.standing(k) * (HALVES_DISCOUNT if k == 2 else 1 - fine * (k - 3))

    sound = [k for k in ks if not has_strays(sweep, k)]
    useful = [k for k in sound if k <= MOST_SEGMENTS and smallest(k) >= SEGMENT_SHARE]
    return max(useful or sound or ks, key=merit if useful else sweep.standing)
