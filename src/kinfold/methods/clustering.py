"""What a method is asked for, and what it returns."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kinfold.arrays import Array
from kinfold.backends import Metric
from kinfold.errors import InputError
from kinfold.methods.assigner import NOISE, Assigner, new_ids
from kinfold.methods.centers import as_costs
from kinfold.methods.dendrogram import Dendrogram


@dataclass(frozen=True)
class SizeLimits:
    """The fewest and the most rows that a cluster may hold. None sets no limit."""

    smallest: int | None = None
    largest: int | None = None

    def __post_init__(self) -> None:
        for option, value in (("--min-size", self.smallest), ("--max-size", self.largest)):
            if value is not None and value < 1:
                raise InputError(f"{option} is {value}, but a cluster holds at least 1 row. Raise it.")
        if self.smallest and self.largest and self.smallest > self.largest:
            raise InputError(
                f"--min-size {self.smallest:,} is above --max-size {self.largest:,}. Swap them, or drop one."
            )

    def __str__(self) -> str:
        if self.smallest and self.largest:
            return f"{self.smallest:,} to {self.largest:,} rows"
        return f"at most {self.largest:,} rows" if self.largest else f"at least {self.smallest or 1:,} rows"

    def bounds(self, n: int) -> tuple[int, int]:
        return self.smallest or 1, min(self.largest or n, n)

    def feasible_ks(self, n: int) -> range:
        """Return every number of clusters that can hold n rows, or refuse when there is none."""
        low, high = self.bounds(n)
        if ks := range(-(-n // high), n // low + 1):
            return ks
        raise InputError(
            f"{n:,} rows cannot be split into any number of clusters of {self} each. "
            "Lower --min-size or raise --max-size."
        )

    def check(self, n: int, k: int) -> None:
        """Refuse a k for which the limits cannot be met."""
        low, high = self.bounds(n)
        if k * low > n:
            raise InputError(
                f"{k} clusters of at least {low:,} rows need {k * low:,} rows, but there are {n:,}. "
                f"Lower --min-size to {n // k:,}, or ask for fewer clusters."
            )
        if k * high < n:
            raise InputError(
                f"{k} clusters of at most {high:,} rows hold {k * high:,} rows, but there are {n:,}. "
                f"Raise --max-size to {-(-n // k):,}, or ask for more clusters."
            )

    def scaled(self, share: float) -> "SizeLimits":
        """Return the limits for a share of the rows, rounded outwards so that they can still be met."""
        return SizeLimits(
            self.smallest and max(1, int(self.smallest * share - 1e-9)),
            self.largest and int(self.largest * share + 1e-9) + 1,
        )


@dataclass(frozen=True, eq=False)
class Request:
    """One checked call of a method."""

    matrix: Array
    ks: range  # a single k, unless the method can choose
    weights: Array | None
    metric: Metric
    rng: np.random.Generator
    start: Array | None = None  # centers to continue from
    device: str = "cpu"
    quick: bool = False  # one of many refits: a good optimum will do
    steered: bool = False  # `start` was preferred to cheaper centers, so a search would undo it


@dataclass(frozen=True, eq=False)
class Found:
    """A method's answer, before its clusters are put in order."""

    assigner: Assigner
    notes: tuple[str, ...] = ()
    dendrogram: Dendrogram | None = None
    labels: Array | None = None  # what the rule says of every row, if it has been asked already


@dataclass(frozen=True, eq=False)
class Clustering:
    """A method's clusters on the training rows."""

    method: str
    assigner: Assigner
    labels: Array  # (n,) int32 from 0, or NOISE
    cost: float  # weighted sum over clustered rows of the (squared, if Euclidean) distance to the center
    notes: tuple[str, ...] = ()
    dendrogram: Dendrogram | None = None
    sizes: SizeLimits | None = None
    size_loss: float | None = None  # the share by which the size limits raised the cost
    reproduces: bool = True  # whether the assigner gives the training rows exactly these labels

    @property
    def k(self) -> int:
        return self.assigner.k

    @classmethod
    def of(cls, method: str, found: Found, matrix: Array, weights: Array | None) -> Self:
        """Label every row by the rule itself, so that fitting and assigning cannot differ."""
        assigner, tree = found.assigner, found.dendrogram
        labels = assigner.labels(matrix) if found.labels is None else found.labels
        ordered = cls(method, assigner, labels, 0.0, found.notes, tree).largest_first(weights)
        # Asked again, because renumbering can settle an exact tie the other way.
        nearest = ordered.assigner.assign(matrix)
        costs = np.where(nearest.labels == NOISE, 0, as_costs(nearest.distance, assigner.metric))
        cost = float(costs.sum() if weights is None else (costs * weights).sum())
        return replace(ordered, labels=nearest.labels, cost=cost)

    def largest_first(self, weights: Array | None = None) -> Self:
        """Number the clusters by falling size, leaving out any that own no row."""
        counts = np.bincount(self.labels + 1, minlength=self.k + 1)[1:]
        mass = counts if weights is None else np.bincount(self.labels + 1, weights, self.k + 1)[1:]
        order = np.argsort(-mass, kind="stable")
        return self.renumbered(order[counts[order] > 0])

    def renumbered(self, order: Array) -> Self:
        """Return the same clusters under new ids, where order[new] = old."""
        ids, tree = new_ids(order, self.k), self.dendrogram
        return replace(
            self,
            assigner=self.assigner.renumbered(order),
            labels=ids[self.labels],
            dendrogram=tree and replace(tree, leaf_clusters=ids[tree.leaf_clusters]),
        )


def sample_rows(matrix: Array, limit: int, rng: np.random.Generator) -> Array:
    """Return the matrix, or `limit` of its rows at random, as float64."""
    if len(matrix) > limit:
        matrix = matrix[np.sort(rng.choice(len(matrix), limit, replace=False))]
    return np.asarray(matrix, dtype=np.float64)


def sample_note(subject: str, sample: Array, matrix: Array) -> tuple[str, ...]:
    if len(sample) == len(matrix):
        return ()
    return (
        f"{subject} was fitted on a random sample of {len(sample):,} of the {len(matrix):,} rows, and the "
        "saved model then labelled every row. A very small group can be missed.",
    )


def distinct_rows(matrix: Array) -> Array:
    """Return each different row once, in an order that depends only on the values."""
    packed = np.ascontiguousarray(matrix + 0.0)  # adding zero turns -0.0 into 0.0
    as_bytes = packed.view(np.dtype((np.void, packed.dtype.itemsize * packed.shape[1]))).ravel()
    unique: Array = packed[np.unique(as_bytes, return_index=True)[1]]
    return unique
