"""Put encoded rows in clusters. Fitting and assigning share this, so that their figures mean the same."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kinfold.arrays import Array
from kinfold.backends import Nearest
from kinfold.methods import NOISE, Assigner, Ensemble
from kinfold.table.plan import Encoded

_FENCE_ROWS = 100_000
_FEWEST_FOR_OWN_FENCE = 20
_ALWAYS_INSIDE = 0.975  # with few distinct distances, as categories give, quartiles alone fence off too much


@dataclass(frozen=True, eq=False)
class Placement:
    """Where each of n rows went, in input order."""

    positions: Array  # of its cluster in the assigner; NOISE for noise and for blank rows
    closest: Array  # likewise, but for noise the cluster that it comes closest to
    labels: Array  # cluster ids
    runner_up: Array  # likewise; NOISE where there is none
    distance: Array
    runner_up_distance: Array
    reach: Array  # distance over the cluster's fence
    confidence: Array
    outlier: Array
    blank: Array

    @property
    def far(self) -> Array:
        far: Array = (self.reach > 1) & ~self.blank
        return far


@dataclass(frozen=True, eq=False)
class Placer:
    """A fitted rule, with the refits that give confidence and the fences that mark outliers."""

    assigner: Assigner
    ensemble: Ensemble
    ids: Array  # (k,) what each of the assigner's clusters is called
    fences: Array  # (k,) the distance past which a row is an outlier

    @classmethod
    def fenced(
        cls, assigner: Assigner, ensemble: Ensemble, ids: Array, nearest: Nearest, order: Array
    ) -> Self:
        """Set Tukey's far fence on each cluster's distances, no closer than that of all clusters."""
        rows = order[:_FENCE_ROWS]
        rows = rows[nearest.labels[rows] != NOISE]
        labels, distances = nearest.labels[rows], nearest.distance[rows].astype(np.float64)
        rounding = 1e-6 * (float(np.ptp(assigner.centers, axis=0).max()) or 1)
        pooled = max(_far_fence(distances), float(np.quantile(distances, _ALWAYS_INSIDE))) + rounding
        groups = np.split(
            distances[np.argsort(labels)], np.bincount(labels, minlength=assigner.k).cumsum()[:-1]
        )
        own = [_far_fence(group) if len(group) >= _FEWEST_FOR_OWN_FENCE else 0.0 for group in groups]
        return cls(assigner, ensemble, ids, np.maximum(own, pooled))

    def place(self, encoded: Encoded, nearest: Nearest | None = None) -> Placement:
        """Place every row. A caller that already knows the rows' clusters passes them as `nearest`."""
        if nearest is None:
            nearest = self.assigner.assign(encoded.matrix)
        blank, ids = encoded.blank, np.append(self.ids, NOISE).astype(np.int32)
        positions = np.where(blank, NOISE, nearest.labels)
        closest = np.where(nearest.labels == NOISE, nearest.runner_up, nearest.labels)
        reach = nearest.distance / self.fences[closest]
        aimless = ~encoded.matrix.any(axis=1) if self.assigner.metric == "cosine" else False
        alone = (self.assigner.k == 1) & (positions != NOISE)
        return Placement(
            positions=positions,
            closest=closest,
            labels=ids[positions],
            runner_up=ids[np.where(blank | alone, NOISE, nearest.runner_up)],
            distance=nearest.distance,
            runner_up_distance=nearest.runner_up_distance,
            reach=reach,
            confidence=self.ensemble.confidence(encoded.matrix, nearest.labels),
            outlier=((reach > 1) | encoded.has_odd_cell | aimless) & ~blank,
            blank=blank,
        )


def _far_fence(distances: Array) -> float:
    low, high = np.quantile(distances, (0.25, 0.75))
    return float(high + 3 * (high - low))
