"""Labelled prototypes: a compact stand-in for methods that label only the rows they saw."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kinfold import kmeans
from kinfold.arrays import Array
from kinfold.backends import as_rows
from kinfold.methods.assigner import NOISE, Assigner, by_blocks, new_ids
from kinfold.methods.centers import cluster_centers
from kinfold.methods.clustering import distinct_rows
from kinfold.methods.stored import Data, Stored, damaged

_TARGET_COUNT = 300
_FEWEST_AVERAGED = 3
_MENDING_ROUNDS = 30
_REACH_SLACK = 1.5  # new rows lie further out than the rows that placed the prototypes


@dataclass(frozen=True, eq=False)
class Prototypes(Assigner):
    """A row joins the cluster of its nearest prototype, or is noise when out of that one's reach."""

    kind = "prototypes"

    points: Array  # (m, d): averages of rows, and boundary markers; never a row itself
    owners: Array  # (m,) the cluster of each
    reach: Array | None = None  # (m,); None where the method has no noise

    def scores(self, block: Array) -> Array:
        rows = as_rows(block)
        closest = [rows.two_nearest(self.points[self.owners == owner]).distance for owner in range(self.k)]
        return np.column_stack(closest)

    def labels(self, matrix: Array) -> Array:
        return by_blocks(self._labels, matrix, 1)

    def _decide(self, block: Array, scores: Array) -> Array:
        return self._labels(block)

    def _labels(self, block: Array) -> Array:
        point = as_rows(block).nearest(self.points)
        labels: Array = self.owners[point]
        if self.reach is not None:
            labels[np.linalg.norm(block - self.points[point], axis=1) > self.reach[point]] = NOISE
        return labels

    def renumbered(self, order: Array) -> Self:
        owners = new_ids(order, self.k)[self.owners]
        kept = owners != NOISE
        reach = None if self.reach is None else self.reach[kept]
        return replace(
            self, centers=self.centers[order], points=self.points[kept], owners=owners[kept], reach=reach
        )

    def to_data(self) -> Data:
        reach = {} if self.reach is None else {"reach": self.reach}
        data, arrays = self._data(points=self.points, owners=self.owners, **reach)
        return {**data, "beyond_reach": "noise" if reach else "nearest"}, arrays

    @classmethod
    def from_stored(cls, stored: Stored) -> Self:
        centers, metric = cls._read_centers(stored)
        points = stored.numbers("points", (None, stored.dimensions))
        owners = stored.ids("owners", len(points), range(len(centers)))
        if len(np.unique(owners)) < len(centers):
            raise damaged("one of its clusters has no prototype")
        has_noise = stored.choice("beyond_reach", ("noise", "nearest")) == "noise"
        reach = stored.numbers("reach", (len(points),)) if has_noise else None
        return cls(centers, metric, points, owners, reach)


def fit_prototypes(matrix: Array, labels: Array, rng: np.random.Generator, *, noise: bool) -> Prototypes:
    """Find prototypes that give the rows these labels, which run from 0 with no gap, or are NOISE."""
    members, member_labels = matrix[labels != NOISE], labels[labels != NOISE]
    k = int(labels.max()) + 1
    rows_each = max(_FEWEST_AVERAGED + 2, len(members) // _TARGET_COUNT)
    groups = [_local_averages(members[member_labels == cluster], rows_each, rng) for cluster in range(k)]
    owners = np.repeat(np.arange(k, dtype=np.int32), [len(group) for group in groups])
    rule = Prototypes(cluster_centers(members, member_labels, k), "euclidean", np.vstack(groups), owners)
    for _ in range(_MENDING_ROUNDS):
        strays = rule.labels(members) != member_labels
        if not strays.any():
            break
        rule = _mended(rule, members[strays], member_labels[strays], rng)
    return replace(rule, reach=_reach(rule, matrix, labels)) if noise else rule


def fidelity_note(subject: str, rule: Prototypes, matrix: Array, labels: Array) -> tuple[str, ...]:
    """Say how many rows the prototypes label differently from the method that they stand for."""
    if not (changed := int((rule.labels(matrix) != labels).sum())):
        return ()
    return (
        f"The labels come from the saved model, which keeps local averages and no rows. For {changed:,} of "
        f"{len(matrix):,} rows, at the edges of clusters, they differ from {subject}'s own.",
    )


def _local_averages(members: Array, rows_each: int, rng: np.random.Generator) -> Array:
    """Cover one cluster with small k-means cells, and keep those that average several rows."""
    distinct = distinct_rows(members)
    count = min(len(members) // rows_each, len(distinct))
    if count > 1:
        cells = kmeans.refine(as_rows(members), rng.permutation(distinct)[:count], max_iter=10)
        return cells.centers[np.bincount(cells.labels, minlength=count) >= _FEWEST_AVERAGED]
    average: Array = members.mean(axis=0, keepdims=True)
    return average


def _mended(rule: Prototypes, strays: Array, wanted: Array, rng: np.random.Generator) -> Prototypes:
    """Give each mislabelled row a marker, on the way to its own cluster and just nearer than the rival."""
    points, owners = [rule.points], [rule.owners]
    for cluster in np.unique(wanted):
        rows, own = distinct_rows(strays[wanted == cluster]), rule.points[rule.owners == cluster]
        rival, home = as_rows(rows).two_nearest(rule.points), as_rows(rows).two_nearest(own)
        # A random share, so that the row cannot be worked out from its marker.
        step = rng.uniform(0.8, 0.98, len(rows)) * rival.distance / np.maximum(home.distance, 1e-300)
        markers = (rows + step[:, None] * (own[home.labels] - rows))[step > 0]
        points.append(markers)
        owners.append(np.full(len(markers), cluster, dtype=np.int32))
    return replace(rule, points=np.vstack(points), owners=np.concatenate(owners))


def _reach(rule: Prototypes, matrix: Array, labels: Array) -> Array:
    """Let each prototype reach past its furthest member, but stop half way to any noise beyond."""
    nearest = as_rows(matrix).two_nearest(rule.points)
    point, distance, member = nearest.labels, nearest.distance, labels != NOISE
    furthest, widest = np.zeros(len(rule.points)), np.zeros(rule.k)
    np.maximum.at(furthest, point[member], distance[member])
    np.maximum.at(widest, rule.owners, furthest)
    reach: Array = _REACH_SLACK * widest[rule.owners]
    beyond = ~member & (distance > furthest[point])
    np.minimum.at(reach, point[beyond], (distance[beyond] + furthest[point[beyond]]) / 2)
    # Rows in float32 are measured with rounding, which must not push a cluster of equal rows out of reach.
    rounding: Array = 1e-6 * np.linalg.norm(rule.points - matrix.mean(axis=0), axis=1)
    return reach + rounding
