"""Assignment to the likeliest component of a Gaussian mixture. It needs NumPy only."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kinfold.arrays import Array
from kinfold.methods.assigner import Assigner, runs_of
from kinfold.methods.stored import Data, Stored

_CACHED_CELLS = 2**15


@dataclass(frozen=True, eq=False)
class Mixture(Assigner):
    """The centers are the components' means."""

    kind = "mixture"

    whitening: Array  # (k, d, d), or (k, d) where diagonal: turns offsets from a mean into standard scores
    log_heights: Array  # (k,) the log of each component's weighted density at its mean, up to a constant

    def scores(self, block: Array) -> Array:
        scores = np.empty((len(block), self.k))
        for run in runs_of(block, self.k, _CACHED_CELLS):
            scores[run] = self._surprise(np.array(block[run].T, np.float64, order="C")).T
        return scores

    def _surprise(self, columns: Array) -> Array:
        """(k, rows) from (d, rows): with few features, passes along the rows are several times as fast."""
        squares = np.empty((self.k, columns.shape[1]))
        for mean, whitening, out in zip(self.centers, self.whitening, squares, strict=True):
            offsets = columns - mean[:, None]
            standard = whitening.T @ offsets if whitening.ndim == 2 else offsets * whitening[:, None]
            np.einsum("ij,ij->j", standard, standard, out=out)
        surprise: Array = squares / 2 - self.log_heights[:, None]
        return surprise

    def renumbered(self, order: Array) -> Self:
        return replace(
            self,
            centers=self.centers[order],
            whitening=self.whitening[order],
            log_heights=self.log_heights[order],
        )

    def to_data(self) -> Data:
        return self._data(whitening=self.whitening, log_heights=self.log_heights)

    @classmethod
    def from_stored(cls, stored: Stored) -> Self:
        centers, metric = cls._read_centers(stored)
        k, d = centers.shape
        whitening = stored.numbers("whitening", (k, d, d), (k, d))
        return cls(centers, metric, whitening, stored.numbers("log_heights", (k,)))
