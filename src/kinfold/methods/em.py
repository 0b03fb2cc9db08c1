"""Expectation-maximisation for a Gaussian mixture, taking the same steps as scikit-learn's.

A comparison runs hundreds of these on a few columns. With one row of the array for each column of the table,
every pass runs along memory, which is several times as fast as scikit-learn's passes across it.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from kinfold.arrays import Array

Shape = Literal["diag", "tied", "full"]

_MOST_STEPS = 1_000
_TOLERANCE = 1e-3  # in the mean log-likelihood
_FAINTEST = -100.0  # a log share below this changes no sum, and would bring slow subnormal numbers


@dataclass(frozen=True, eq=False)
class Gaussians:
    """The parameters of a mixture."""

    shape: Shape
    shares: Array  # (k,)
    means: Array  # (k, d)
    whitening: Array  # (k, d, d) triangular, or (k, d) where diagonal: turns offsets into standard scores

    @classmethod
    def of(cls, shape: Shape, shares: Array, means: Array, covariances: Array) -> "Gaussians":
        """Add 1 to every variance. One set of covariances, (d, d) or (d,), stands for all components."""
        k, d = means.shape
        if shape == "diag":
            return cls(shape, shares, means, np.broadcast_to((covariances + 1) ** -0.5, (k, d)))
        inverse = np.linalg.inv(np.linalg.cholesky(covariances + np.eye(d)))
        return cls(shape, shares, means, np.broadcast_to(inverse.swapaxes(-1, -2), (k, d, d)))

    @property
    def log_heights(self) -> Array:
        """The log of each component's weighted density at its mean, up to a constant."""
        diagonal = self.whitening if self.shape == "diag" else np.diagonal(self.whitening, axis1=1, axis2=2)
        heights: Array = np.log(self.shares) + np.log(diagonal).sum(axis=1)
        return heights

    @property
    def free_parameters(self) -> int:
        k, d = self.means.shape
        pairs = d * (d + 1) // 2
        return int(k - 1 + k * d + {"diag": k * d, "tied": pairs, "full": k * pairs}[self.shape])


@dataclass(frozen=True, eq=False)
class Cloud:
    """The rows to fit, centered, so that squares can be expanded without cancelling."""

    columns: Array  # (d, n), C-ordered

    def fit(self, model: Gaussians) -> tuple[Gaussians, float]:
        """Climb from this start. Return the top and its BIC."""
        before = -np.inf
        for _ in range(_MOST_STEPS):
            likelihood, memberships = self._expect(model)
            model = self._maximise(model.shape, memberships)
            if abs(likelihood - before) < _TOLERANCE:
                break
            before = likelihood
        n = self.columns.shape[1]
        return model, float(model.free_parameters * np.log(n) - 2 * n * self._expect(model)[0])

    @cached_property
    def _squares(self) -> Array:
        return np.square(self.columns)

    @cached_property
    def _scatter(self) -> Array:
        scatter: Array = self.columns @ self.columns.T
        return scatter

    def _distances(self, model: Gaussians) -> Array:
        """(k, n) squared Mahalanobis distances."""
        if model.shape == "full":
            distances = np.empty((len(model.means), self.columns.shape[1]))
            for mean, whitening, out in zip(model.means, model.whitening, distances, strict=True):
                standard = whitening.T @ self.columns
                standard -= (mean @ whitening)[:, None]
                np.einsum("ij,ij->j", standard, standard, out=out)
            return distances
        if model.shape == "diag":
            precision = np.square(model.whitening)
            pulls, lengths = model.means * precision, precision @ self._squares
        else:
            precision = model.whitening[0] @ model.whitening[0].T
            pulls = model.means @ precision
            lengths = np.einsum("ij,ij->j", precision @ self.columns, self.columns)
        expanded: Array = (-2 * pulls) @ self.columns
        expanded += lengths
        expanded += np.einsum("kj,kj->k", pulls, model.means)[:, None]
        return expanded

    def _expect(self, model: Gaussians) -> tuple[float, Array]:
        """The mean log-likelihood, and (k, n) the share of each row that each component takes."""
        logs = self._distances(model)
        logs *= -0.5
        logs += model.log_heights[:, None]
        top = logs.max(axis=0)
        logs -= top
        memberships = np.exp(np.maximum(logs, _FAINTEST, out=logs), out=logs)
        totals = memberships.sum(axis=0)
        memberships /= totals
        constant = len(self.columns) * np.log(2 * np.pi) / 2
        return float(np.mean(top + np.log(totals)) - constant), memberships

    def _maximise(self, shape: Shape, memberships: Array) -> Gaussians:
        mass = memberships.sum(axis=1, keepdims=True) + 10 * np.finfo(float).eps
        means = memberships @ self.columns.T / mass
        if shape == "diag":
            covariances = memberships @ self._squares.T / mass - np.square(means)
        elif shape == "tied":
            covariances = (self._scatter - (mass * means).T @ means) / mass.sum()
        else:
            rooted = (self.columns * root for root in np.sqrt(memberships / mass))
            covariances = np.stack([each @ each.T for each in rooted]) - means[:, :, None] * means[:, None]
        return Gaussians.of(shape, mass[:, 0] / mass.sum(), means, covariances)
