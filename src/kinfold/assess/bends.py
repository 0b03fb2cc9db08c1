"""Valleys that are only shadows. Seen from the side, an evenly filled arc is fullest at its ends."""

import numpy as np

from kinfold.arrays import Array
from kinfold.assess.graph import squared_distances
from kinfold.assess.valley import Valley

CURVED = 0.4  # the correlation of a sideways offset, or of its square, with the squared position
CURVE_PENALTY = 2.0
CROWDED = 0.5  # neighbours of a row in the valley, over those of a row at a center
UNBROKEN = 0.15  # likewise along a curve, where any change of scale makes rows bunch at the turns
NARROW = 0.4  # the sideways variance of the rows in the valley, over that of all rows
NEIGHBOURS = 8
VALLEY_REACH = 0.15


def allow_for_bend(points: Array, positions: Array, valley: Valley) -> float:
    """Return the valley's strength, lowered if the rows (n, d) curve about the line, to 0 if that is all."""
    if len(points) <= NEIGHBOURS or points.shape[1] == 1:
        return valley.strength
    along = positions - positions.mean()
    centered = points - points.mean(axis=0)
    slope = along @ centered / (along @ along)
    aside = centered - np.outer(along, slope)
    aside = aside @ np.linalg.eigh(aside.T @ aside)[1][:, -2:] / np.linalg.norm(slope)
    curves = _curves(along, aside[:, -1])
    threaded = _threads_through(positions - valley.middle, aside[:, -1])
    if not (curves or threaded):
        return valley.strength
    # Neighbours are counted in true distances: positions may stretch just the part that looks empty.
    local = centered @ np.linalg.eigh(centered.T @ centered)[1][:, -3:] / np.linalg.norm(slope)
    if _crowding(local, positions, valley.middle) > (UNBROKEN if threaded else CROWDED):
        return 0.0
    return valley.strength - CURVE_PENALTY * curves


def _threads_through(offsets: Array, aside: Array) -> bool:
    """Whether the rows cross the valley in a band far narrower than their sideways spread.

    The tails of two groups meet on a front as wide as the groups. A curve crosses at one place.
    """
    inside = np.abs(offsets) < VALLEY_REACH
    freedom = np.count_nonzero(inside) - 2
    if freedom < 2:
        return False
    line = np.column_stack([np.ones(freedom + 2), offsets[inside]])
    width = np.square(aside[inside] - line @ np.linalg.lstsq(line, aside[inside])[0]).sum() / freedom
    # The lowest hundredth of a chi-square, after Wilson and Hilferty: a few rows often line up by chance.
    chance = (1 - 2 / (9 * freedom) - 2.33 * np.sqrt(2 / (9 * freedom))) ** 3
    return bool(width < min(NARROW, chance) * np.pi / 2 * np.abs(aside).mean() ** 2)


def _curves(along: Array, aside: Array) -> bool:
    """Whether the rows bow to one side, as an arc does, or to both, as a ring does."""
    bow, arc, ring = (values - values.mean() for values in (along**2, aside, aside**2))
    bar = max(CURVED, 2.5 / np.sqrt(len(along))) * np.linalg.norm(bow)
    return bool(abs(bow @ arc) > bar * np.linalg.norm(arc) or -bow @ ring > bar * np.linalg.norm(ring))


def _crowding(local: Array, positions: Array, middle: float) -> float:
    """Rows in a true valley have fewer close neighbours than rows at the centers. Rows on a bend do not."""
    inside = np.flatnonzero(np.abs(positions - middle) < VALLEY_REACH)
    if len(inside) < 2:
        return 0.0
    ends = (np.argsort(np.abs(positions - end), kind="stable")[: len(local) // 6] for end in (0, 1))
    valley, *centers = (
        squared_distances(local[rows[:: len(rows) // 40 + 1]], local) for rows in (inside, *ends)
    )
    reach = max(0.12**2, np.median(np.partition(np.concatenate(centers), NEIGHBOURS, axis=1)[:, NEIGHBOURS]))
    in_valley, *at_centers = ((rows < reach).sum(axis=1).mean() - 1 for rows in (valley, *centers))
    return float(in_valley / max(min(at_centers), 1e-9))
