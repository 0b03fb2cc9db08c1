"""Groups that show along a single line, though the cheapest clusters may cut across them."""

import numpy as np

from kinfold.arrays import Array
from kinfold.assess.terrain import Terrain
from kinfold.assess.valley import find_cuts

AXES = 6
ROWS_PER_AXIS = 25  # with fewer, a line can be found that shows a gap in pure noise
TURNS = 12


def split_along_lines(terrain: Terrain) -> list[Array]:
    """Return ways to number the terrain's rows by group, those with the most groups first."""
    points = terrain.points
    found = (split_column(terrain), _clearest(points @ _flattest_lines(points[terrain.even]), terrain.even))
    return sorted((split[1] for split in found if split), key=lambda labels: -labels.max())


def split_column(terrain: Terrain) -> tuple[int, Array] | None:
    """Return the feature that most clearly has groups by itself, and each row's group, if any has."""
    measured = terrain.view.measured
    split = _clearest(terrain.view.points[:, measured], terrain.even)
    return (int(measured[split[0]]), split[1]) if split else None


def _clearest(lines: Array, even: Array) -> tuple[int, Array] | None:
    found = [(find_cuts(values), j) for j, values in enumerate(np.sort(lines[even].T, axis=1))]
    cuts, j = max(found, key=lambda pair: sum(strength for _, strength in pair[0]), default=([], 0))
    return (j, np.searchsorted([place for place, _ in cuts], lines[:, j])) if cuts else None


def _flattest_lines(points: Array) -> Array:
    """Turn each leading principal axis towards the least kurtosis, which groups side by side have.

    Returns (d, lines). Unlike the cost of k-means, kurtosis does not care how long the groups are.
    """
    centered = points - points.mean(axis=0)
    variances, axes = np.linalg.eigh(centered.T @ centered / len(points))
    count = min(AXES, len(points) // ROWS_PER_AXIS, int(np.sum(variances > 1e-6 * variances[-1])))
    if count < 2:
        return axes[:, :0]
    whiten = axes[:, -count:] / np.sqrt(variances[-count:])
    scores, lines = centered @ whiten, np.eye(count)
    for _ in range(TURNS):
        along = scores @ lines
        cubes = along * along * along
        slope = scores.T @ cubes / len(points)
        kurtosis = (slope * lines).sum(axis=0)
        lines = lines - (slope - kurtosis * lines) / (2 * kurtosis)
        lines /= np.linalg.norm(lines, axis=0)
    flattest: Array = whiten @ lines
    return flattest
