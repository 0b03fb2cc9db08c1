"""Which neighbouring clusters have a real gap between them, and the groups that the gaps leave.

Two clusters are compared on the rows of the prism that their shared face sweeps out along the line between
their centers. The prism is convex, so within one log-concave cloud its rows have a single peak in any
direction. The two clusters' own rows would not do: their union has a waist.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kinfold.arrays import Array
from kinfold.assess.bends import allow_for_bend
from kinfold.assess.graph import components, spanning_tree, squared_distances
from kinfold.assess.terrain import Terrain
from kinfold.assess.valley import Valley, find_valley

SURE = 3.0  # the strength of a valley that proves a gap between two clusters
LIKELY = 2.0  # the strength that counts once some gap is proved
FAINT = 0.5  # and that counts among abundant gaps, where some groups always touch
MANY_CUTS = 8
COMMON, MARGIN = 0.3, 0.85  # gaps abound in a share of COMMON + MARGIN / sqrt(cuts): 60% of 8, 39% of 100
ROWS_PER_DIMENSION = 12  # with fewer, a direction can be found that shows a gap in pure noise
RIVALS = 12
NEIGHBOURLY = 0.5  # the share of two clusters' rows that their prism must hold
SEARCH_PENALTY = 0.4  # for having picked the best of the columns
SETTLE_PENALTY = 1.5  # likewise, for having moved the cut
SETTLE_ROUNDS = 4
MOST_MOVED = 0.2
SIDED = 0.75
DOUBTFUL = (0.75, 4.5)  # strengths that chance in the spreading of ties can carry over a bar
ISOLATED_ROWS = 5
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
    def abundant(self) -> bool:
        """Whether there are many cuts and so many run through gaps that together they leave no doubt."""
        cuts = len(self.links)
        return cuts >= MANY_CUTS and bool(np.mean(self.links >= LIKELY) >= COMMON + MARGIN / np.sqrt(cuts))

    @property
    def complete(self) -> bool:
        """Whether gaps part every cluster from every other."""
        return self.proved and bool(self.links[0] >= LIKELY)

    @property
    def groups(self) -> Array:
        """Number the clusters (k,) so that those with no gap between them are alike."""
        if not self.proved:
            return np.zeros(self.k, dtype=np.intp)
        return components(self.k, self.pairs[self.strength < (FAINT if self.abundant else LIKELY)])

    @property
    def proved(self) -> bool:
        """Whether some gap is sure. The bar rises with the number of cuts that had a chance to reach it."""
        return self.abundant or bool(np.any(self.links >= SURE + np.log(len(self.links) or 1) / 2))


def measure_gaps(terrain: Terrain, labels: Array, k: int, most_pairs: int | None = None) -> Gaps:
    """Test the neighbours among clusters 0..k-1. Rows labelled -1 count towards density only.

    With most_pairs, only that many of the closest-neighbour pairs are tested: a quick look, whose
    groups mean nothing.
    """
    labels = labels[terrain.rows]
    present = np.unique(labels[labels >= 0])
    member = labels == present[:, None]
    distances, between = _distances(terrain, member)
    tree = spanning_tree(between)
    if most_pairs is None:
        others = _other_neighbours(between, tree)
    else:
        tree, others = tree[:: -(-len(tree) // most_pairs) or 1], tree[:0]

    pairs, valleys = [], []
    for number, (a, b) in enumerate(np.concatenate([tree, others])):
        rows = _prism(distances, between, a, b, member[a] | member[b])
        own = np.count_nonzero(member[a, rows] | member[b, rows])
        if number < len(tree) or own >= NEIGHBOURLY * np.count_nonzero(member[[a, b]]):
            pairs.append(present[[a, b]])
            valley = _best_valley(terrain, rows, member[a], member[b])
            doubtful = k <= MANY_CUTS and DOUBTFUL[0] <= valley.strength <= DOUBTFUL[1]
            valleys.append(_averaged(valley, terrain.redraws, member, a, b) if doubtful else valley)
    strength, depth = np.array([(v.strength, v.depth) for v in valleys]).reshape(-1, 2).T
    ends = np.array(pairs, dtype=np.intp).reshape(-1, 2)
    if np.any(strength >= LIKELY):
        strung = _strung(terrain, labels, k)[ends].all(axis=1)
        strength[strung] = np.minimum(strength[strung], 0.0)
    return Gaps(k, ends, strength, depth)


def _distances(terrain: Terrain, member: Array) -> tuple[Array, Array]:
    """The squared distances from each cluster's center to the rows (k, n), and to the centers (k, k)."""
    centers = member @ terrain.points / member.sum(axis=1, keepdims=True)
    return squared_distances(centers, terrain.points), squared_distances(centers, centers)


def _averaged(valley: Valley, redraws: list[Terrain], member: Array, a: int, b: int) -> Valley:
    """The valley between two clusters, with its mean strength over other views of the same rows."""
    strengths = [valley.strength]
    for terrain in redraws:
        rows = _prism(*_distances(terrain, member), a, b, member[a] | member[b])
        strengths.append(max(_best_valley(terrain, rows, member[a], member[b]).strength, 0.0))
    return replace(valley, strength=float(np.mean(strengths)))


def _strung(terrain: Terrain, labels: Array, k: int) -> Array:
    """Mark the clusters that lie mostly on one bent thread, which leads round any gap between them."""
    rows, on_thread = terrain.thread
    strung: Array = np.bincount(labels[rows] + 1, on_thread - 0.5, k + 1)[1:] > 0
    return strung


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
    """Look along the direction that best tells two clusters apart, then along likely others."""
    in_a, in_b, even = in_a[rows], in_b[rows], terrain.even[rows]
    if min(np.count_nonzero(in_a), np.count_nonzero(in_b)) < 3:
        return NO_VALLEY
    points = terrain.points[rows]
    scores, thin = _whitened(points, in_a | in_b)
    best = None

    def look(line: Array, low: Array, high: Array, penalty: float) -> Valley:
        origin, end = line[low].mean(), line[high].mean()
        if origin == end:
            return best or NO_VALLEY
        positions = (line - origin) / (end - origin)
        valley = find_valley(positions[even])
        strength = valley.strength - penalty - THREAD_PENALTY * thin
        # A gap counts only if it is what parts the two clusters, and does not run through one of them.
        if min(np.mean(positions[low] < valley.middle), np.mean(positions[high] > valley.middle)) < SIDED:
            strength = min(strength, 0.0)
        if not even.all() and _isolated(positions):
            return Valley(max(strength, 2 * SURE), 0.0, 0.5)
        if best and strength <= best.strength:
            return best
        if strength >= LIKELY:
            strength = allow_for_bend(points[even], positions[even], replace(valley, strength=strength))
        return best if best and strength <= best.strength else replace(valley, strength=strength)

    best = look(scores @ (in_b @ scores), in_a, in_b, 0.0)
    if best.strength < 2 * SURE and len(measured := terrain.view.measured):
        columns = terrain.view.points[rows][:, measured]
        shift = (in_b / in_b.sum() - in_a / in_a.sum()) @ columns
        best = look(
            columns[:, np.argmax(shift**2 / (columns.var(axis=0) + 1e-300))], in_a, in_b, SEARCH_PENALTY
        )
    if -SEARCH_PENALTY < best.strength < SURE and (moved := _settled(scores, in_a, in_b)) is not None:
        best = look(scores @ (moved[1] @ scores), *moved, SETTLE_PENALTY)
    return best


def _whitened(points: Array, own: Array) -> tuple[Array, bool]:
    """Return unit scores on as few principal components of two clusters as their rows can afford.

    In these, Fisher's direction is the sum of one cluster's rows. Also says whether the two clusters
    together are as thin as a thread.
    """
    centered = points - own @ points / own.sum()
    inside = centered[own]
    variances, axes = np.linalg.eigh(inside.T @ inside)
    thin = len(variances) == 1 or variances[-2] < THREAD * variances[-1]
    kept = slice(-max(1, len(inside) // ROWS_PER_DIMENSION), None)
    return centered @ (axes[:, kept] / np.sqrt(variances[kept] + 1e-3 * variances[-1] + 1e-300)), bool(thin)


def _settled(scores: Array, in_a: Array, in_b: Array) -> tuple[Array, Array] | None:
    """Let a slanting cut turn into a gap that it nearly follows. None if it stays, or strays too far."""
    own, high = in_a | in_b, in_b
    for _ in range(SETTLE_ROUNDS):
        line = scores @ (high @ scores)
        high = own & (line > (line[high].mean() + line[own & ~high].mean()) / 2)
        if not 3 <= high.sum() <= own.sum() - 3:
            return None
    moved = np.count_nonzero(high != in_b)
    return (own & ~high, high) if 0 < moved <= MOST_MOVED * own.sum() else None


def _isolated(positions: Array) -> bool:
    """Whether a group too small for counting lies well beyond its own width from every other row."""
    small, large = sorted((positions[positions <= 0.5], 1 - positions[positions > 0.5]), key=len)
    if len(small) < ISOLATED_ROWS:
        return False
    margin = 1 - large.max() - small.max()
    return bool(margin > max(15 / len(small), 1) * np.ptp(small) and margin > 3 * large.std())
