"""What every method leaves behind: a rule that gives any row a cluster."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from kinfold.arrays import Array
from kinfold.backends import Metric, Nearest, as_rows
from kinfold.backends.threads import run_all
from kinfold.methods.stored import Data, Stored

NOISE = -1
METRICS: dict[str, Metric] = {"euclidean": "euclidean", "manhattan": "manhattan", "cosine": "cosine"}

_BLOCK_CELLS = 2**19


def runs_of(matrix: Array, width: int, cells: int = _BLOCK_CELLS) -> list[slice]:
    """Runs of rows for which (rows, width) scratch space stays small. At least one."""
    step = max(256, cells // max(width, matrix.shape[1]))
    return [slice(start, start + step) for start in range(0, max(len(matrix), 1), step)]


def by_blocks(function: Callable[[Array], Array], matrix: Array, width: int) -> Array:
    """Apply a function to each of `runs_of`, side by side."""
    return np.concatenate(run_all(function, [matrix[run] for run in runs_of(matrix, width)]))


def new_ids(order: Array, k: int) -> Array:
    """Invert `order`, where order[new] = old. Noise, and any cluster left out, map to NOISE."""
    ids = np.full(k + 1, NOISE, dtype=np.int32)  # the extra entry is the one that index -1 reads
    ids[order] = np.arange(len(order))
    return ids


@dataclass(frozen=True, eq=False)
class Assigner(ABC):
    """A fitted rule. It decides the cluster; distances are always to the cluster's center."""

    kind: ClassVar[str]  # its tag in a model file

    centers: Array  # (k, d) float64, in encoded space
    metric: Metric

    @property
    def k(self) -> int:
        return len(self.centers)

    @abstractmethod
    def scores(self, block: Array) -> Array:
        """Return a new (rows, k) array, lower where a row fits a cluster better."""

    @abstractmethod
    def renumbered(self, order: Array) -> Self:
        """Return the same rule with order[new] = old ids. Clusters left out must own no row."""

    @abstractmethod
    def to_data(self) -> Data: ...

    @classmethod
    @abstractmethod
    def from_stored(cls, stored: Stored) -> Self: ...

    def labels(self, matrix: Array) -> Array:
        """Return each row's cluster, or NOISE."""
        return by_blocks(lambda block: self._decide(block, self.scores(block)), matrix, self.k)

    def assign(self, matrix: Array) -> Nearest:
        """Return each row's cluster and runner-up, and its distances to their centers.

        A noise row's runner-up is the cluster it comes closest to, and both distances are to that.
        """
        ranked = run_all(self._rank, [matrix[run] for run in runs_of(matrix, self.k)])
        return Nearest(*map(np.concatenate, zip(*ranked, strict=True)))

    def distances(self, block: Array) -> Array:
        """Return (rows, k) distances to the centers."""
        return np.asarray(as_rows(block, metric=self.metric).distances(self.centers), dtype=np.float64)

    def _decide(self, block: Array, scores: Array) -> Array:
        """The labels of rows whose scores are at hand."""
        labels: Array = scores.argmin(axis=1).astype(np.int32)
        return labels

    def _rank(self, block: Array) -> tuple[Array, Array, Array, Array]:
        scores, distances = self.scores(block), self.distances(block)
        labels = self._decide(block, scores)
        starts, placed = np.arange(len(block)) * self.k, labels != NOISE  # flat indices are the quicker
        scores.put((starts + labels)[placed], np.inf)
        runner_up = scores.argmin(axis=1).astype(np.int32)
        distance = distances.take(starts + np.where(placed, labels, runner_up))
        further = distances.take(starts + runner_up)
        if self.k == 1:
            runner_up[placed], further[placed] = NOISE, np.inf
        return labels, distance, runner_up, further

    def _data(self, **arrays: Array) -> Data:
        return {"kind": self.kind, "metric": self.metric}, {"centers": self.centers, **arrays}

    @staticmethod
    def _read_centers(stored: Stored) -> tuple[Array, Metric]:
        return stored.numbers("centers", (None, stored.dimensions)), METRICS[stored.choice("metric", METRICS)]
