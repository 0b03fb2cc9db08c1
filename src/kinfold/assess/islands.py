"""Groups of any shape: sets of rows that chains of close neighbours connect, with open space between them."""

import numpy as np

from kinfold.arrays import Array
from kinfold.assess.chains import chain
from kinfold.assess.graph import squared_distances
from kinfold.assess.terrain import Terrain
from kinfold.methods.centers import cluster_centers

ROWS = 1_000
SMALLEST_SHARE = 0.05
SMALLEST_ROWS = 20


def find_islands(terrain: Terrain) -> Array:
    """Number the terrain's rows by island. A row is -1 if it was not examined, or is on no large island."""
    islands = np.full(len(terrain.rows), -1)
    even = np.flatnonzero(terrain.even)
    if len(even) < 3 * SMALLEST_ROWS:
        return islands
    rows = even[np.linspace(0, len(even) - 1, min(ROWS, len(even))).astype(np.intp)]
    label = chain(terrain.points[rows])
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
