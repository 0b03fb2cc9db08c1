"""The line between the k-means driver, which decides, and a back end, which measures.

A row's *cost* is its squared distance, its Manhattan distance or 1 - cosine, by the metric. Centers
cross the line as float64 NumPy arrays. Nothing of size n crosses it during an iteration.
"""

from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from kinfold.arrays import Array

Metric = Literal["euclidean", "manhattan", "cosine"]


class Nearest(NamedTuple):
    """Each row's two nearest centers. With one center the runner-up is -1, at infinite distance."""

    labels: Array
    distance: Array
    runner_up: Array
    runner_up_distance: Array


class Pace(NamedTuple):
    """How Lloyd's algorithm steps and when it stops."""

    steps: int
    shift: float = 0.0  # stop once the centers' squared moves add up to no more than this
    gain: float = 0.0  # or once they do when each is weighted by its cluster
    push: float = 1.0  # above 1, a center overshoots its mean, which shortens a slow drift


class Step(NamedTuple):
    """The state after an assignment."""

    centers: Array  # (k, d), to which the rows are now assigned
    weights: Array  # (k,), exactly 0 for a cluster that holds no weight
    changed: int  # rows that this assignment moved; only whether it is 0 must be exact
    taken: int  # Lloyd steps that the back end ran ahead
    slow: bool  # the last of those steps was within the pace's tolerance


class Picked(NamedTuple):
    """A few rows, brought to the driver."""

    points: Array  # (m, d)
    labels: Array
    weights: Array


class Assignment(Protocol):
    """One run's labels and pruning state."""

    def assign(self, centers: Array, ahead: Pace) -> Step:
        """Give each row its nearest center, the lowest index on a tie.

        The back end may then run up to `ahead.steps` Lloyd steps while they need no decision.
        """

    def hold(self, centers: Array, weights: Array) -> None:
        """For mini-batches: act as if rows of these weights, with these means, had been absorbed."""

    def absorb(self, batch: "Rows") -> tuple[Array, float]:
        """Assign a batch of n rows to the centroids and add it to them.

        Returns each cluster's weight so far, and the centroids' total squared move.
        """

    def centroids(self) -> Array:
        """The best center of each cluster (its mean, median or direction); an empty one stays put."""

    def cost(self) -> float:
        """The weighted cost of all rows."""

    def cluster_costs(self) -> Array: ...

    def farthest(self, count: int) -> Picked:
        """The costliest rows that have weight, costliest first."""

    def draw(self, clusters: Array, uniforms: Array) -> Array:
        """One row of each of these distinct clusters, drawn by weighted cost."""

    def sample(self, per_cost: float, per_cluster: Array, seed: int) -> "Rows":
        """Keep each row with chance p = weight * (per_cost * cost + per_cluster[label]), at weight / p."""

    def labels(self) -> Any: ...


class Seeding(Protocol):
    """Each row's cost against the centers chosen so far."""

    def draw(self, power: float, uniforms: Array) -> Array:
        """Indices of rows drawn by weight * cost ** power; by weight alone once every cost is 0."""

    def add_best(self, candidates: Array) -> int:
        """Make a center of the candidate row that saves most, and return its index."""


class Rows(Protocol):
    """Weighted rows under a metric. Immutable, so every restart and every k shares them."""

    d: int
    dtype: np.dtype[Any]
    metric: Metric

    @property
    def n(self) -> int: ...

    @property
    def remote(self) -> bool:
        """Whether every pass is dear, whatever it computes. Seeding and search then work on samples."""

    @property
    def bulk(self) -> bool:
        """Whether passes are quick and each question to the back end is not. The driver then asks few."""

    @property
    def density(self) -> float:
        """Stored values per row."""

    def variance(self) -> float:
        """The columns' mean variance, without weights."""

    def take(self, indices: Array) -> Array:
        """These rows as a dense float64 array."""

    def weights_at(self, indices: Array) -> Array: ...

    def draw(self, count: int, rng: np.random.Generator, replace: bool = True) -> Array:
        """Indices of rows drawn by weight."""

    def subset(self, indices: Array, weights: Array | None = None) -> "Rows":
        """These rows in this machine's memory, with their own weights unless others are given."""

    def start(self, k: int, once: bool = False) -> Assignment:
        """`once` says that one pass is likely all, so there is little use in bounds."""

    def start_seeding(self) -> Seeding: ...

    def nearest(self, centers: Array) -> Any:
        """Each row's label."""

    def two_nearest(self, centers: Array) -> Nearest: ...

    def distances(self, centers: Array) -> Any:
        """(n, k) distances, in the rows' own precision."""

    def silhouette_means(self, labels: Array) -> tuple[Array, Array]:
        """Each row's mean distance to the rest of its cluster (NaN if alone) and to the nearest other."""
