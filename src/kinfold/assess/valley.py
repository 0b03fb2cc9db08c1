"""How clearly rows on a line fall into two groups, about centers at 0 and 1.

Two signs are combined. One peak never has a point that is emptier than a point on each side of it; this sign
needs many rows, and assumes nothing else. The halves of one peak also lie at most about 3.5 of their own
standard deviations apart, which an even spread attains; this sign shows in few rows, but a spike with a
shoulder can mimic it. The constants put both on one scale, on which cuts through one cloud rarely reach 3.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from kinfold.arrays import Array

BINS = 40  # from one center to the other
REACH = 1  # beyond each center
BANDWIDTHS = (0.15, 0.07)
HANDICAPS = (0.0, 1.0)  # in standard errors: a narrow kernel has more chances to find a hole
TOLERATED = 0.85  # a sag to this share of the thinner side counts for nothing, however many rows show it
ONE_PEAK_SEPARATION = 3.5
CUT_STRENGTH = 5.0  # high, since every column of a wide table gets its chance
CUT_ROWS, CUT_SHARE = 40, 0.05


@dataclass(frozen=True)
class Valley:
    """The emptiest place between two centers."""

    strength: float  # about 0 for a cut through one cloud, and higher the surer the gap
    depth: float  # its density over that of the lower peak
    middle: float


def find_valley(positions: Array) -> Valley:
    """Weigh the evidence for a gap between 0 and 1."""
    places, kernels, between = _kernels()
    bins = np.floor((positions + REACH) * BINS)
    size = kernels.shape[-1]
    counts = kernels @ np.bincount(bins[(bins >= 0) & (bins < size)].astype(np.intp), minlength=size)
    left, right = np.maximum.accumulate(counts, axis=1), np.maximum.accumulate(counts[:, ::-1], axis=1)
    sides, counts = np.minimum(left, right[:, ::-1])[:, between], counts[:, between]
    shortfalls = _shortfall(counts + 1, sides) - np.array(HANDICAPS)[:, None]
    sag = float(shortfalls.max())
    at = int(shortfalls.argmax()) % counts.shape[1]
    return Valley(
        strength=max(1.5 * sag, min(2.6 * _separation(positions), 2 * sag + 1.5)),
        depth=float(counts[-1, at] / sides[-1, at]) if sides[-1, at] > 0 else 1.0,
        middle=float(places[between][at]),
    )


def find_cuts(values: Array) -> list[tuple[float, float]]:
    """The place and strength of each clear valley in sorted values, from left to right."""
    n = len(values)
    if n < CUT_ROWS:
        return []
    below = np.arange(1, n)
    explained = np.cumsum(values - values.mean())[:-1] ** 2 / (below * (n - below))
    cut = int(explained.argmax()) + 1
    # Halving a bell curve explains 64% of its variance, and no row of groups comes as low.
    if explained[cut - 1] <= 0.7 * values.var() or min(cut, n - cut) < CUT_SHARE * n:
        return []
    low, high = values[:cut].mean(), values[cut:].mean()
    valley = find_valley((values - low) / (high - low))
    if valley.strength < CUT_STRENGTH or valley.depth > 0.35:
        return []
    place = float(low + valley.middle * (high - low))
    return [*find_cuts(values[values <= place]), (place, valley.strength), *find_cuts(values[values > place])]


def _shortfall(valley: Array, side: Array) -> Array:
    """Signed root of the binomial deviance, against a valley that holds TOLERATED of the side's rows."""
    total = valley + side
    expected = total * TOLERATED / (1 + TOLERATED)
    deviance = valley * np.log(valley / expected) + side * np.log(np.maximum(side, 1e-9) / (total - expected))
    signed: Array = np.sign(expected - valley) * np.sqrt(2 * np.maximum(deviance, 0))
    return signed


def _separation(positions: Array) -> float:
    """By how much the two halves lie farther apart than those of one peak, in rough standard errors."""
    upper = positions > 0.5
    low, high = positions[~upper], positions[upper]
    if min(len(low), len(high)) < 3:
        return -np.inf
    rows = 2 * len(low) * len(high) / len(positions)
    apart = (high.mean() - low.mean()) / np.sqrt((low.var() + high.var()) / 2 + 1e-12)
    return float(np.log(apart / ONE_PEAK_SEPARATION) * np.sqrt(rows) - 6 / rows)


@cache
def _kernels() -> tuple[Array, Array, Array]:
    """The places examined, the weight of each bin at each (bandwidths, places, bins), and those between."""
    places = np.linspace(-0.3, 1.3, 33)
    middles = (np.arange((1 + 2 * REACH) * BINS) + 0.5) / BINS - REACH
    offsets = (middles - places[:, None]) / np.array(BANDWIDTHS)[:, None, None]
    # At this height a smoothed count has a variance equal to its mean, like a plain count.
    return places, np.sqrt(2) * np.exp(-(offsets**2) / 2), np.abs(places - 0.5) < 0.26
