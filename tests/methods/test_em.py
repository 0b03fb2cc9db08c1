import numpy as np
import pytest
from sklearn.mixture import GaussianMixture

from kinfold.methods.em import Cloud, Gaussians


@pytest.mark.parametrize("shape", ["diag", "tied", "full"])
@pytest.mark.parametrize(("k", "d", "apart"), [(1, 1, 0), (3, 2, 8), (4, 7, 3), (3, 3, 1e4)])
def test_the_steps_are_those_of_scikit_learn(shape, k, d, apart):
    rng = np.random.default_rng(d)
    groups = [
        rng.normal(size=(150, d)) @ rng.normal(0, 3, (d, d)) + rng.normal(0, apart, d) for _ in range(k)
    ]
    rows = np.vstack(groups) - np.vstack(groups).mean(axis=0)
    shares, means = np.full(k, 1 / k), rows[::150]
    unit = np.ones(d) if shape == "diag" else np.eye(d)

    ours, bic = Cloud(rows.T.copy()).fit(Gaussians.of(shape, shares, means, 3 * unit))
    theirs = GaussianMixture(
        k,
        covariance_type=shape,
        reg_covar=1,
        weights_init=shares,
        means_init=means,
        precisions_init=unit / 4 if shape == "tied" else np.stack([unit / 4] * k),
    ).fit(rows)

    assert bic == pytest.approx(theirs.bic(rows), rel=1e-7)
    np.testing.assert_allclose(ours.shares, theirs.weights_, rtol=1e-6)
    np.testing.assert_allclose(ours.means, theirs.means_, atol=1e-6)
    expected = np.broadcast_to(theirs.precisions_cholesky_, ours.whitening.shape)
    np.testing.assert_allclose(ours.whitening, expected, atol=1e-6)
