"""Fitting a Gaussian mixture: k-means starts it, and BIC picks its shape and size."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kinfold import kmeans
from kinfold.arrays import Array
from kinfold.backends import as_rows
from kinfold.methods.centers import cluster_centers
from kinfold.methods.clustering import Found, Request, distinct_rows, sample_note, sample_rows
from kinfold.methods.em import Cloud, Gaussians, Shape
from kinfold.methods.mixture import Mixture

_MOST_ROWS = 20_000
_MOST_CORRELATED_COLUMNS = 100  # past this, covariance matrices outgrow both the sample and the model file
_PATIENCE = 3  # steps of k without a better BIC
_MOST_K_FOR_TWO_STARTS = 8
_SHAPES: dict[Shape, str] = {
    "diag": "each with its own spreads and no correlations",
    "tied": "sharing one covariance matrix",
    "full": "each with its own covariance matrix",
}


@dataclass(frozen=True, eq=False)
class _Trial:
    bic: float
    model: Gaussians


@dataclass(frozen=True, eq=False)
class _Space:
    """The rows, in units where adding 1 to every variance is the right guard against collapse."""

    matrix: Array
    origin: Array
    unit: Array

    @classmethod
    def of(cls, matrix: Array) -> "_Space":
        return cls(matrix, matrix.mean(axis=0), np.array([_least_spread(column) for column in matrix.T]))

    @cached_property
    def scaled(self) -> Array:
        scaled: Array = (self.matrix - self.origin) / self.unit
        return scaled

    @cached_property
    def cloud(self) -> Cloud:
        return Cloud(np.ascontiguousarray(self.scaled.T))

    @cached_property
    def whitened(self) -> Array:
        variances, axes = np.linalg.eigh(self.scaled.T @ self.scaled / len(self.scaled))
        whitened: Array = self.scaled @ (axes / np.sqrt(variances + 1))
        return whitened

    def trial(self, start: Array, shape: Shape) -> _Trial:
        """Run EM from these labels, which leave no cluster empty."""
        k, scaled = int(start.max()) + 1, self.scaled
        means, shares = cluster_centers(scaled, start, k), np.bincount(start)
        offsets = scaled - means[start]
        scatter = np.square(offsets).sum(axis=0) if shape == "diag" else offsets.T @ offsets
        model, bic = self.cloud.fit(Gaussians.of(shape, shares / len(start), means, scatter / len(start)))
        return _Trial(bic + len(start) * _rounding_charge(model), model)

    def shapes(self, start: Array) -> list[Shape]:
        (n, d), sizes = self.matrix.shape, np.bincount(start)
        # A covariance matrix taken from about as few rows as columns is singular, which BIC would reward.
        possible = {"diag": True, "tied": n - len(sizes) > 2 * d, "full": sizes.min() > 2 * d}
        return [s for s in _SHAPES if possible[s]] if 1 < d <= _MOST_CORRELATED_COLUMNS else ["diag"]

    def best_trial(self, k: int, rng: np.random.Generator) -> _Trial:
        def start_in(matrix: Array) -> Array:
            fit = kmeans.quick_fit(as_rows(matrix), k, rng)
            return np.unique(fit.labels, return_inverse=True)[1]

        start = start_in(self.matrix)
        trials = [self.trial(start, shape) for shape in self.shapes(start)]
        if len(trials) > 1 and 1 < k <= _MOST_K_FOR_TWO_STARTS:
            # k-means cuts across long, parallel groups, but not once the whole cloud is made round.
            start = start_in(self.whitened)
            trials += [self.trial(start, shape) for shape in self.shapes(start)[1:]]
        return min(trials, key=lambda trial: trial.bic)

    def assigner(self, model: Gaussians) -> Mixture:
        whitening = model.whitening / (self.unit if model.shape == "diag" else self.unit[:, None])
        log_heights = model.log_heights - np.log(self.unit).sum()
        return Mixture(model.means * self.unit + self.origin, "euclidean", whitening, log_heights)


def _rounding_charge(model: Gaussians) -> float:
    """What a row adds to the BIC, on average, once it is spread over the cell that it was rounded to.

    Without it a narrow component on each answer of a survey would beat a wide one across them.
    """
    return float(model.shares @ np.square(model.whitening).reshape(len(model.shares), -1).sum(axis=1))


def _least_spread(column: Array) -> float:
    """A component can sit on one value of a count, or on a pile of zeros, and claim endless density.

    So none may be narrower than rounding to the column's own step, and a larger pile raises that floor.
    """
    values, counts = np.unique(column, return_counts=True)
    if len(values) == 1:
        return 1.0
    if len(values) <= 3:
        # A category's feature, with its blanks. At this spread no level is likelier than certain.
        return float(np.ptp(values) / (2 * np.pi) ** 0.5)
    pile = np.clip((counts.max() - 1) / len(column), 3e-3, 0.3)
    return float(max(np.median(np.diff(values)) / 12**0.5, pile * column.std()))


def fit(request: Request) -> Found:
    space = _Space.of(sample_rows(request.matrix, _MOST_ROWS, request.rng))
    distinct = len(distinct_rows(space.matrix))
    ks = range(min(request.ks[0], distinct), min(request.ks[-1], distinct) + 1)
    best = _search(space, ks, request.rng)
    if len(np.unique(space.assigner(best.model).labels(space.matrix))) < ks[0]:
        # Components as wide as a category's floor can melt into one, where narrower ones stay apart.
        space = replace(space, unit=space.unit / 4)
        best = _search(space, ks[:1], request.rng)
    k, shape = len(best.model.means), best.model.shape
    notes = sample_note("The mixture", space.matrix, request.matrix)
    if len(ks) > 1:
        notes += (f"Among {ks[0]} to {ks[-1]} components, the mixture's BIC chose {k}, {_SHAPES[shape]}.",)
    return Found(space.assigner(best.model), notes)


def _search(space: _Space, ks: range, rng: np.random.Generator) -> _Trial:
    """Climb a widening ladder of k while BIC improves, then close in on the best step."""
    trials: dict[int, _Trial] = {}

    def best_after(k: int) -> int:
        trials[k] = space.best_trial(k, rng)
        return min(trials, key=lambda tried: trials[tried].bic)

    best = k = best_after(ks[0])
    while k < ks[-1] and sum(tried > best for tried in trials) < _PATIENCE + best // 8:
        k = min(k + 1 + k // 5, ks[-1])
        best = best_after(k)
    while untried := [k for k in (best - 1, best + 1) if k in ks and k not in trials]:
        best = best_after(untried[0])
    return trials[best]
