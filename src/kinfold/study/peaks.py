"""Groups of any shape, as the peaks of density: rows climb to peaks, which merge unless a dip parts them.

This is ToMATo (Chazal, Guibas, Oudot and Skraba) on a nearest-neighbour density. It is too touchy to
serve as a method, but over several settings it is a fair witness: it knows nothing of centers or spreads.
"""

from dataclasses import dataclass

import numpy as np

from kinfold.arrays import Array
from kinfold.assess.graph import components, squared_distances

NEIGHBOURHOODS = (5, 10, 20, 40)
DIPS = (2.0, 3.0, 4.5, 6.5, 9.5)  # how deep a dip must be to part two peaks, in standard errors

_LINKS = 12  # a row is linked to at most this many neighbours
_MOST_DIMENSIONS = 10
_BLOCK_ROWS = 512


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Each row's nearest other rows, nearest first."""

    index: Array  # (n, m)
    distance: Array  # (n, m), above zero

    @classmethod
    def of(cls, points: Array) -> "Neighbours":
        """Search at least four rows that lie about the origin."""
        count, index, squares = min(max(NEIGHBOURHOODS), len(points) // 2), [], []
        for start in range(0, len(points), _BLOCK_ROWS):
            block = squared_distances(points[start : start + _BLOCK_ROWS], points)
            np.fill_diagonal(block[:, start:], np.inf)
            near = np.argpartition(block, count, axis=1)[:, :count]
            near = np.take_along_axis(near, np.take_along_axis(block, near, 1).argsort(axis=1), 1)
            index.append(near)
            squares.append(np.take_along_axis(block, near, 1))
        floor = max(1e-14 * float(np.square(points).mean()), 1e-300)  # what rounding can resolve
        return cls(np.vstack(index), np.sqrt(np.maximum(np.vstack(squares), floor)))

    @property
    def dimension(self) -> float:
        """The number of directions in which rows spread locally, by Levina and Bickel's estimate."""
        logs = np.log(self.distance[:, :10])
        growth = float(np.median((logs[:, -1:] - logs[:, :-1]).mean(axis=1)))
        return 1 / float(np.clip(growth, 1 / _MOST_DIMENSIONS, 1))


def density_groupings(neighbours: Neighbours) -> list[Array]:
    """Return the rows' groups for each of NEIGHBOURHOODS and DIPS."""
    landscapes = [_Landscape.of(neighbours, min(size, neighbours.index.shape[1])) for size in NEIGHBOURHOODS]
    return [landscape.groups(dip) for landscape in landscapes for dip in DIPS]


@dataclass(frozen=True, eq=False)
class _Landscape:
    """Log density, reduced to its peaks and the passes between them."""

    size: int  # neighbours behind each density
    basin: Array  # (n,) the peak that each row climbs to
    peaks: Array  # the height of each
    passes: list[tuple[int, int, float]]  # two basins and the height at which they meet, highest first

    @classmethod
    def of(cls, neighbours: Neighbours, size: int) -> "_Landscape":
        n, dimension, links = len(neighbours.index), neighbours.dimension, min(size, _LINKS)
        height = -dimension / 2 * np.log(np.square(neighbours.distance[:, :size]).mean(axis=1))
        rows, linked = np.arange(n), neighbours.index[:, :links]
        higher = height[linked] > height[:, None]
        step = np.where(higher.any(axis=1), linked[rows, higher.argmax(axis=1)], rows)
        basin = components(n, np.column_stack([rows, step]))
        peaks = np.full(basin.max() + 1, -np.inf)
        np.maximum.at(peaks, basin, height)

        # A link is no higher than its ends, nor than a row whose whole neighbourhood is as long as the link.
        spans = -dimension * np.log(neighbours.distance[:, :size])
        spans += np.median(height - spans[:, -1])
        level = np.minimum(np.minimum(height[:, None], height[linked]), spans[:, :links]).ravel()
        ends = np.sort(basin[np.column_stack([rows.repeat(links), linked.ravel()])], axis=1)
        order = np.argsort(-level, kind="stable")
        order = order[ends[order, 0] != ends[order, 1]]
        best = order[np.sort(np.unique(ends[order] @ [len(peaks), 1], return_index=True)[1])]
        return cls(size, basin, peaks, list(zip(*ends[best].T.tolist(), level[best].tolist(), strict=True)))

    def groups(self, dip: float) -> Array:
        group, rows = np.arange(len(self.peaks)), np.bincount(self.basin)
        fewest = max(5, len(self.basin) ** 0.5 / 2)
        for first, second, level in self.passes:
            low, high = sorted((group[first], group[second]), key=self.peaks.__getitem__)
            if low == high:
                continue
            smaller = min(rows[low], rows[high])
            # The more neighbourhoods a group spans, the higher its top stands by chance alone.
            needed = (dip + np.log(max(smaller / self.size, 1))) / self.size**0.5
            if smaller < fewest or self.peaks[low] - level < needed:
                group[group == low] = high
                rows[high] += rows[low]
        labels: Array = np.unique(group, return_inverse=True)[1][self.basin]
        return labels
