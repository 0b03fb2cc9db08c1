"""Which neighbouring clusters have a real gap between them, and the groups that the gaps leave.

Two clusters are compared on the rows of the prism that their shared face sweeps out along the line between
their centers. The prism is convex, so within one log-concave cloud its rows have a single peak in any
direction. The two clusters' own rows would not do: their union has a waist.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kinfold.arrays import Array
from kinfold.assess.graph import components, spanning_tree, squared_distances
from kinfold.assess.terrain import Terrain
from kinfold.assess.valley import Valley, find_valley

SURE = 3.0  # the strength of a valley that proves a gap between two clusters
LIKELY = 2.0  # the strength that counts once some gap is proved
ROWS_PER_DIMENSION = 12  # with fewer, a direction can be found that shows a gap in pure noise
RIVALS = 12
NEIGHBOURLY = 0.5  # the share of two clusters' rows that their prism must hold
ONE_COLUMN_PENALTY = 0.4  # in standard errors, for having picked the best of the columns
ISOLATED_ROWS = 5
BENT_ABOVE = 0.65  # neighbours of a row in the valley, over those of a row at a center
DEEPEST_SHADOW = 0.15
THREAD = 0.05  # the variance across two clusters, over that along them
THREAD_PENALTY = 1.2  # k-means cuts a thread at its widest chance holes

NO_VALLEY = Valley(strength=0.0, depth=1.0, middle=0.5)


@dataclass(frozen=True, eq=False)
class Gaps:
    """The valleys between the neighbouring clusters of one clustering."""

    k: int
    pairs: Array  # (p, 2); together they connect every cluster that has rows
    strength: Array  # (p,)
    depth: Array  # (p,)

    def groups(self, threshold: float) -> Array:
        """Number the clusters (k,) so that those joined without a valley of this strength are alike."""
        return components(self.k, self.pairs[self.strength < threshold])

    @cached_property
    def links(self) -> Array:
        """The strengths of the weakest valleys that together join all clusters, ascending.

        A gap between two clusters is worth nothing if a way leads round it through a third.
        """
        nodes, ends = np.unique(self.pairs, return_inverse=True)
        table = np.full((len(nodes), len(nodes)), np.inf)
        table[ends[:, 0], ends[:, 1]] = table[ends[:, 1], ends[:, 0]] = self.strength
        tree = spanning_tree(table)
        return np.sort(table[tree[:, 0], tree[:, 1]])

    @property
    def proved(self) -> bool:
        """Whether some gap is sure. The bar rises with the number of cuts that had a chance to reach it."""
        return len(self.links) > 0 and bool(self.links[-1] >= SURE + np.log(len(self.links)) / 2)


def measure_gaps(terrain: Terrain, labels: Array, k: int, most_pairs: int | None = None) -> Gaps:
    """Test the neighbours among clusters 0..k-1. Rows labelled -1 count towards density only.

    With most_pairs, only that many of the closest-neighbour pairs are tested: a quick look, whose
    groups mean nothing.
    """
    labels = labels[terrain.rows]
    sizes = np.bincount(labels[labels >= 0], minlength=k)
    present = np.flatnonzero(sizes)
    member = labels == present[:, None]
    centers = member @ terrain.points / sizes[present, None]
    distances = squared_distances(centers, terrain.points)
    between = squared_distances(centers, centers)
    tree = spanning_tree(between)
    if most_pairs is None:
        others = _other_neighbours(between, tree)
    else:
        tree, others = tree[:: -(-len(tree) // most_pairs) or 1], tree[:0]

    pairs, valleys = [], []
    for number, (a, b) in enumerate(np.concatenate([tree, others])):
        rows = _prism(distances, between, a, b, member[a] | member[b])
        own = np.count_nonzero(member[a, rows] | member[b, rows])
        if number < len(tree) or own >= NEIGHBOURLY * sizes[present[[a, b]]].sum():
            pairs.append(present[[a, b]])
            valleys.append(_best_valley(terrain, rows, member[a], member[b]))
    strength, depth = np.array([(v.strength, v.depth) for v in valleys]).reshape(-1, 2).T
    return Gaps(k, np.array(pairs, dtype=np.intp).reshape(-1, 2), strength, depth)


def _other_neighbours(between: Array, tree: Array) -> Array:
    """Pairs beyond the tree with no third center nearer their midpoint than they are."""
    k = len(between)
    near = np.zeros((k, k), dtype=bool)
    nearest = np.argsort(between, axis=1, kind="stable")[:, 1:5]
    for a, candidates in enumerate(nearest):
        detour = (between[a] + between[candidates]).min(axis=1)
        near[a, candidates] = detour >= between[a, candidates] * (1 - 1e-9)
    near |= near.T
    near[tree[:, 0], tree[:, 1]] = near[tree[:, 1], tree[:, 0]] = False
    return np.argwhere(np.triu(near, 1))


def _prism(distances: Array, between: Array, a: int, b: int, own: Array) -> Array:
    """Return the rows that, slid along the line from a to b onto the plane midway, are nearest to them."""
    length = max(between[a, b], 1e-300)
    along = (distances[a] - distances[b]) / (2 * length) + 0.5
    aside = distances[a] - along**2 * length
    rows = np.flatnonzero(own | ((np.abs(along - 0.5) < 1.2) & (aside <= aside[own].max())))
    rivals = np.argsort(between[a] + between[b], kind="stable")
    rivals = rivals[(rivals != a) & (rivals != b)][:RIVALS]
    slope = between[a, rivals] + length - between[b, rivals]
    lead = distances[np.ix_(rivals, rows)] - distances[a, rows] - np.outer(slope, 0.5 - along[rows])
    inside: Array = rows[(lead >= 0).all(axis=0)]
    return inside


def _best_valley(terrain: Terrain, rows: Array, in_a: Array, in_b: Array) -> Valley:
    """Look along the direction that best tells two clusters apart, then along the best single column."""
    in_a, in_b, even = in_a[rows], in_b[rows], terrain.even[rows]
    if min(np.count_nonzero(in_a), np.count_nonzero(in_b)) < 3:
        return NO_VALLEY
    points = terrain.points[rows]
    line, thin = _discriminant(points, in_a, in_b)
    lines = [(line, 0.0)]
    if len(terrain.view.measured):
        columns = terrain.view.points[np.ix_(rows, terrain.view.measured)]
        shift = columns[in_b].mean(axis=0) - columns[in_a].mean(axis=0)
        lines.append((columns[:, np.argmax(shift**2 / (columns.var(axis=0) + 1e-300))], ONE_COLUMN_PENALTY))

    best = None
    for line, penalty in lines:
        origin, end = line[in_a].mean(), line[in_b].mean()
        if origin == end:
            continue
        positions = (line - origin) / (end - origin)
        valley = find_valley(positions[even])
        valley = replace(valley, strength=valley.strength - penalty - THREAD_PENALTY * thin)
        if not even.all() and _isolated(positions):
            valley = Valley(max(valley.strength, 2 * SURE), 0.0, 0.5)
        if best is None or valley.strength > best.strength:
            bent = valley.strength >= LIKELY and _is_a_bend(points[even], positions[even], valley)
            best = NO_VALLEY if bent else valley
    return best or NO_VALLEY


def _discriminant(points: Array, in_a: Array, in_b: Array) -> tuple[Array, bool]:
    """Project on Fisher's direction, sought among as few principal components as the rows can afford.

    Also says whether the two clusters together are as thin as a thread.
    """
    own = in_a | in_b
    centered = points - points[own].mean(axis=0)
    inside = centered[own]
    variances, axes = np.linalg.eigh(inside.T @ inside)
    thin = len(variances) == 1 or variances[-2] < THREAD * variances[-1]
    affordable = max(1, len(inside) // ROWS_PER_DIMENSION)
    variances, axes = variances[-affordable:], axes[:, -affordable:]
    shift = (in_b[own] @ inside) @ axes
    line: Array = centered @ (axes @ (shift / (variances + 1e-3 * variances[-1] + 1e-300)))
    return line, bool(thin)


def _isolated(positions: Array) -> bool:
    """Whether a group too small for counting lies well beyond its own width from every other row."""
    small, large = sorted((positions[positions <= 0.5], 1 - positions[positions > 0.5]), key=len)
    if len(small) < ISOLATED_ROWS:
        return False
    margin = 1 - large.max() - small.max()
    return bool(margin > max(15 / len(small), 1) * np.ptp(small) and margin > 3 * large.std())


def _is_a_bend(points: Array, positions: Array, valley: Valley) -> bool:
    """Whether the valley is the shadow of a curve: seen edge-on, an evenly filled arc is fullest at its ends.

    Rows in a true valley also have fewer close neighbours than rows at the centers. Rows on a bend do not.
    """
    inside = np.flatnonzero(np.abs(positions - valley.middle) < 0.15)
    if len(inside) < 3 or points.shape[1] == 1 or valley.depth < DEEPEST_SHADOW:
        return False
    offset = positions - positions.mean()
    centered = points - points.mean(axis=0)
    slope = offset @ centered / (offset @ offset)
    aside = centered - np.outer(offset, slope)
    axes = np.linalg.eigh(aside.T @ aside)[1][:, -2:]
    local = np.column_stack([offset, aside @ axes / np.linalg.norm(slope)])
    reach = np.clip(0.8 * local[:, -1].std() * (len(local) / 100) ** -0.3, 0.2, 0.35)

    def crowding(rows: Array) -> float:
        close = squared_distances(local[rows[:: len(rows) // 40 + 1]], local) < reach**2
        return float(close.sum(axis=1).mean()) - 1

    ends = (np.argsort(np.abs(positions - end), kind="stable")[: len(local) // 6] for end in (0, 1))
    return crowding(inside) > BENT_ABOVE * min(crowding(rows) for rows in ends)
