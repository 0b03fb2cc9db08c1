"""The first two principal components of the encoded rows."""

from collections.abc import Mapping

import numpy as np

from kinfold.arrays import Array
from kinfold.explain.influence import Spread
from kinfold.explain.result import Loading, Projection
from kinfold.explain.sample import ratio

_EXACT_FEATURES = 500
_BLOCK, _STEPS = 10, 6


def project(spread: Spread, weights: Array, features: Mapping[str, slice]) -> Projection:
    rows = spread.rows * np.sqrt(weights)[:, None]
    if rows.shape[1] <= _EXACT_FEATURES:
        variances, vectors = np.linalg.eigh(rows.T @ rows)
    else:
        basis = _leading_subspace(rows)
        narrow = rows @ basis
        variances, vectors = np.linalg.eigh(narrow.T @ narrow)
        vectors = basis @ vectors
    axes, explained = np.zeros((2, rows.shape[1])), [0.0, 0.0]
    for axis, (variance, vector) in enumerate(zip(variances[:-3:-1], vectors.T[:-3:-1], strict=True)):
        if variance > 1e-12 * variances[-1]:
            # A solver's signs are arbitrary.
            axes[axis] = vector * np.sign(vector[abs(vector).round(9).argmax()])
            explained[axis] = min(1.0, float(ratio(variance, spread.total.sum())))
    loadings = [_loading(column, axes[:, block]) for column, block in features.items()]
    loadings.sort(key=lambda each: -round(float(np.square(each.weights) @ explained), 9))
    return Projection(spread.mean, axes, (explained[0], explained[1]), tuple(loadings))


def _leading_subspace(rows: Array) -> Array:
    """Return an orthonormal block Krylov basis, which holds the top components without a d by d matrix."""
    blocks = [np.random.default_rng(0).normal(size=(rows.shape[1], _BLOCK))]
    for _ in range(_STEPS):
        blocks.append(np.linalg.qr(rows.T @ (rows @ blocks[-1]))[0])
    return np.linalg.qr(np.hstack(blocks[1:]))[0]


def _loading(column: str, block: Array) -> Loading:
    signed = block.shape[1] == 1
    first, second = (block[:, 0] if signed else np.linalg.norm(block, axis=1)).tolist()
    return Loading(column, (first, second), signed)
