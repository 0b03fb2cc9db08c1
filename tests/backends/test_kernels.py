"""The screens against the oracle. CI also runs this file compiled for AVX2 and for a generic CPU."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn import metrics

from kinfold import silhouette_samples
from kinfold.backends import as_rows
from kinfold.backends.protocol import Pace
from tests import oracle

ONE_BOUND, GROUP_BOUNDS = (7, 13), (70, 130)
SHAPES = [ONE_BOUND, GROUP_BOUNDS]


def walk(points, centers, steps=4, form=np.asarray):
    """Check the labels after every step, so that a wrong bound shows at once."""
    run = as_rows(form(points)).start(len(centers))
    for _ in range(steps):
        step = run.assign(centers, Pace(0))
        oracle.assert_nearest(points, centers, run.labels())
        np.testing.assert_array_equal(step.weights, np.bincount(run.labels(), minlength=len(centers)))
        assert run.cost() == pytest.approx(oracle.costs(points, centers).min(axis=1).sum(), rel=1e-10)
        centers = run.centroids()


@given(
    n=st.sampled_from([1, 7, 31, 32, 33, 255, 257, 700]),
    d=st.sampled_from([1, 2, 3, 4, 5, 8, 9, 15, 16, 17, 25, 33, 64, 101, 200]),
    k=st.sampled_from([1, 2, 3, 5, 8, 9, 13, 33, 100, 300]),
    dtype=st.sampled_from([np.float32, np.float64]),
)
def test_every_shape_gets_nearest_centers(n, d, k, dtype):
    points = oracle.blobs(n + k, d, 5, seed=n + d + k)[0].astype(dtype)
    walk(points[:n], points[n:].astype(np.float64))


@pytest.mark.parametrize(("n", "d", "k"), [(600, 2, 5000), (90, 4500, 3)])
def test_very_many_centers_or_columns(n, d, k):
    points = oracle.blobs(n + k, d, 5)[0].astype(np.float32)
    walk(points[:n], points[n:].astype(np.float64), steps=3)


def far_pairs(points):
    return points * 0.01 + 1e3 * (np.arange(len(points))[:, None] % 3)


def with_outliers(points):
    points[::97] *= 1e21
    return points


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("d", "k", "form"), [(*ONE_BOUND, np.asarray), (*GROUP_BOUNDS, np.asarray), (20, 40, sparse.csr_array)]
)
@pytest.mark.parametrize(
    "distort",
    [
        lambda points: points + 1e6,
        lambda points: points * 1e-25,
        lambda points: points * 1e25,
        lambda points: points * np.logspace(-12, 12, points.shape[1]),
        lambda points: np.where(np.arange(len(points))[:, None] % 50 == 1, points * 1e-25, 0),
        far_pairs,
        with_outliers,
    ],
)
def test_labels_are_exact_where_float32_scores_are_not(distort, d, k, form, dtype):
    points = distort(oracle.blobs(1500, d, 9)[0]).astype(dtype)
    walk(points, points[:k].astype(np.float64), form=form)


@pytest.mark.parametrize(("d", "k"), SHAPES)
def test_a_tie_goes_to_the_lowest_index(d, k):
    points = np.random.default_rng(0).integers(2, size=(900, d)).astype(np.float32)
    centers = np.repeat(points[: k // 2], 2, axis=0)
    expected = oracle.costs(points, centers).argmin(axis=1)
    np.testing.assert_array_equal(as_rows(points).nearest(centers), expected)
    run = as_rows(points).start(len(centers))
    run.assign(centers[::-1], Pace(0))
    run.assign(centers, Pace(0))
    np.testing.assert_array_equal(run.labels(), expected)


@pytest.mark.parametrize(("d", "k"), SHAPES)
def test_running_ahead_is_lloyd(d, k):
    points, _ = oracle.blobs(4000, d, 6, spread=1)
    step = as_rows(points).start(k).assign(points[:k], Pace(7))
    assert step.taken == 7
    np.testing.assert_allclose(step.centers, oracle.lloyd(points, points[:k], 7), atol=1e-11)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("k", [1, 3, 16, 37])
def test_distances(k, dtype):
    points = (oracle.blobs(523, 11, 4)[0] + 1e4).astype(dtype)
    expected = np.sqrt(oracle.costs(points, points[:k]))
    np.testing.assert_allclose(as_rows(points).distances(points[:k]), expected, rtol=20 * np.finfo(dtype).eps)


def test_silhouette():
    points, groups = oracle.blobs(301, 6, 4)
    expected = metrics.silhouette_samples(points, groups)
    np.testing.assert_allclose(silhouette_samples(points, groups), expected, atol=1e-9)
