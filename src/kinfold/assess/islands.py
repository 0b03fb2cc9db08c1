"""Groups of any shape: sets of rows that chains of close neighbours connect, with open space between them."""

import numpy as np

from kinfold.arrays import Array
from kinfold.assess.graph import components, squared_distances
from kinfold.assess.terrain import Terrain
from kinfold.assess.valley import find_cuts
from kinfold.methods.centers import cluster_centers

ROWS = 1_000
NEIGHBOURS = 10
SPARSEST = 0.03  # the share of rows, with the farthest neighbours, that may be stepping stones
REACH = 1.3  # rows are linked within this many times their distance to those neighbours
SMALLEST_SHARE = 0.05
SMALLEST_ROWS = 20


def find_islands(terrain: Terrain) -> Array:
    """Number the terrain's rows by island. A row is -1 if it was not examined, or is on no large island."""
    islands = np.full(len(terrain.rows), -1)
    even = np.flatnonzero(terrain.even)
    if len(even) < 3 * SMALLEST_ROWS:
        return islands
    rows = even[np.linspace(0, len(even) - 1, min(ROWS, len(even))).astype(np.intp)]
    points = (terrain.points[rows] / (terrain.points.std() or 1)).astype(np.float32)
    distances = squared_distances(points, points)
    radius = np.partition(distances, NEIGHBOURS, axis=1)[:, NEIGHBOURS]
    reach = np.where(
        radius <= np.quantile(radius, 1 - SPARSEST), REACH**2 * np.maximum(radius, np.median(radius)), -1
    )
    linked = distances <= np.minimum(reach[:, None], reach)
    label = _connected(linked)
    large = np.flatnonzero(np.bincount(label) >= max(SMALLEST_ROWS, SMALLEST_SHARE * len(rows)))
    on_land = np.isin(label, large)
    if len(large) > 1 and on_land.mean() >= 0.8:
        islands[rows[on_land]] = np.searchsorted(large, label[on_land])
    return islands


def are_bent(terrain: Terrain, islands: Array) -> bool:
    """Whether the islands are too bent or nested for one center each to tell them apart."""
    if islands.max() < 1:
        return False
    points, island = terrain.points[islands >= 0], islands[islands >= 0]
    centers = cluster_centers(points, island, island.max() + 1)
    return bool(np.mean(squared_distances(points, centers).argmin(axis=1) != island) > SMALLEST_SHARE)


def _connected(linked: Array) -> Array:
    """Join each row to one neighbour first: in many dimensions nearly every pair is linked."""
    n = len(linked)
    rough = components(
        n, np.column_stack([np.arange(n), np.where(linked.any(axis=1), linked.argmax(axis=1), np.arange(n))])
    )
    joined: Array = components(rough.max() + 1, rough[np.argwhere(linked & (rough[:, None] < rough))])[rough]
    return joined


def split_column(terrain: Terrain) -> tuple[int, Array] | None:
    """Return the feature that most clearly has groups by itself, and each row's group, if any has."""
    measured = terrain.view.measured
    columns = np.sort(terrain.view.points[np.ix_(terrain.even, measured)].T, axis=1)
    found = [(find_cuts(values), j) for values, j in zip(columns, measured, strict=True)]
    cuts, j = max(found, key=lambda pair: sum(strength for _, strength in pair[0]), default=([], 0))
    if not cuts:
        return None
    return int(j), np.searchsorted([place for place, _ in cuts], terrain.view.points[:, j])
