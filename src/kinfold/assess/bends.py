"""Valleys that are only shadows. Seen from the side, an evenly filled arc is fullest at its ends."""

import numpy as np

from kinfold.arrays import Array
from kinfold.assess.graph import squared_distances
from kinfold.assess.valley import Valley

CURVED = 0.4  # the correlation of a sideways offset, or of its square, with the squared position
CURVE_PENALTY = 2.0
CROWDED = 0.5  # neighbours of a row in the valley, over those of a row at a center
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
    if not _curves(along, aside[:, -1]):
        return valley.strength
    # Neighbours are counted in true distances: positions may stretch just the part that looks empty.
    local = centered @ np.linalg.eigh(centered.T @ centered)[1][:, -3:] / np.linalg.norm(slope)
    shadow = _crowding(local, positions, valley.middle) > CROWDED
    return 0.0 if shadow else valley.strength - CURVE_PENALTY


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
