"""Fitting a Gaussian mixture with scikit-learn: k-means starts it, and BIC picks its shape and size."""

from dataclasses import dataclass

import numpy as np
from sklearn.mixture import GaussianMixture

from kinfold import kmeans
from kinfold.arrays import Array
from kinfold.backends import as_rows
from kinfold.methods.clustering import Found, Request, distinct_rows, sample_note, sample_rows
from kinfold.methods.mixture import Mixture

_MOST_ROWS = 20_000
_MOST_CORRELATED_COLUMNS = 100  # past this, covariance matrices outgrow both the sample and the model file
_PATIENCE = 3  # steps of k without a better BIC
_EXTRA_STARTS = 3
_SHAPES = {
    "diag": "each with its own spreads and no correlations",
    "tied": "sharing one covariance matrix",
    "full": "each with its own covariance matrix",
}


@dataclass(frozen=True, eq=False)
class _Trial:
    bic: float
    model: GaussianMixture


@dataclass(frozen=True, eq=False)
class _Space:
    """The rows, in units where adding 1 to every variance is the right guard against collapse."""

    matrix: Array
    origin: Array
    unit: Array

    @classmethod
    def of(cls, matrix: Array) -> "_Space":
        # A component can sit on one value of a count or a category and claim endless density. No
        # variance is allowed below that of rounding to the column's own step.
        steps = np.array([np.median(np.diff(np.unique(c))) if np.ptp(c) else 1.0 for c in matrix.T])
        return cls(matrix, matrix.mean(axis=0), np.maximum(steps / 12**0.5, 3e-3 * matrix.std(axis=0)))

    def trial(self, start: kmeans.Fit, shape: str) -> _Trial:
        k, scaled = len(start.centers), (self.matrix - self.origin) / self.unit
        means = (start.centers - self.origin) / self.unit
        precision = 1 / (1 + np.square(scaled - means[start.labels]).mean(axis=0))
        square = precision if shape == "diag" else np.diag(precision)
        shares = np.bincount(start.labels, minlength=k) + 1.0
        model = GaussianMixture(
            k,
            covariance_type=shape,
            reg_covar=1.0,
            max_iter=1_000,
            weights_init=shares / shares.sum(),
            means_init=means,
            precisions_init=square if shape == "tied" else np.stack([square] * k),
            random_state=0,
        ).fit(scaled)
        return _Trial(model.bic(scaled), model)

    def best_shape(self, start: kmeans.Fit) -> _Trial:
        (n, d), k = self.matrix.shape, len(start.centers)
        # A covariance matrix taken from about as few rows as columns is singular, which BIC would reward.
        possible = {"diag": True, "tied": n - k > 2 * d, "full": np.bincount(start.labels).min() > 2 * d}
        shapes = [s for s in _SHAPES if possible[s]] if 1 < d <= _MOST_CORRELATED_COLUMNS else ["diag"]
        return min((self.trial(start, shape) for shape in shapes), key=lambda trial: trial.bic)

    def assigner(self, model: GaussianMixture) -> Mixture:
        k, factor = model.n_components, model.precisions_cholesky_
        if model.covariance_type == "diag":
            whitening, diagonal = factor / self.unit, factor
        else:
            factor = np.broadcast_to(factor, (k, *factor.shape[-2:]))
            whitening, diagonal = factor / self.unit[:, None], np.diagonal(factor, axis1=1, axis2=2)
        log_heights = np.log(model.weights_) + np.log(diagonal).sum(axis=1)
        return Mixture(model.means_ * self.unit + self.origin, "euclidean", whitening, log_heights)


def fit(request: Request) -> Found:
    space, rng = _Space.of(sample_rows(request.matrix, _MOST_ROWS, request.rng)), request.rng
    distinct = len(distinct_rows(space.matrix))
    ks = range(min(request.ks[0], distinct), min(request.ks[-1], distinct) + 1)
    best = _search(space, ks, request)
    k, shape = best.model.n_components, best.model.covariance_type
    for _ in range(0 if request.quick else _EXTRA_STARTS):
        # Starts from random rows reach long, parallel groups, across which the k-means optimum cuts.
        centers = rng.permutation(distinct_rows(space.matrix))[:k]
        trial = space.trial(kmeans.refine(as_rows(space.matrix), centers, max_iter=1), shape)
        best = trial if trial.bic < best.bic else best
    notes = sample_note("The mixture", space.matrix, request.matrix)
    if len(ks) > 1:
        notes += (f"Among {ks[0]} to {ks[-1]} components, the mixture's BIC chose {k}, {_SHAPES[shape]}.",)
    return Found(space.assigner(best.model), notes)


def _search(space: _Space, ks: range, request: Request) -> _Trial:
    """Climb a widening ladder of k while BIC improves, then close in on the best step."""
    rows, trials = as_rows(space.matrix), dict[int, _Trial]()
    start = kmeans.quick_fit if request.quick else kmeans.search

    def best_after(k: int) -> int:
        trials[k] = space.best_shape(start(rows, k, request.rng))
        return min(trials, key=lambda tried: trials[tried].bic)

    best = k = best_after(ks[0])
    while k < ks[-1] and sum(tried > best for tried in trials) < _PATIENCE + best // 8:
        k = min(k + 1 + k // 5, ks[-1])
        best = best_after(k)
    while untried := [k for k in (best - 1, best + 1) if k in ks and k not in trials]:
        best = best_after(untried[0])
    return trials[best]
