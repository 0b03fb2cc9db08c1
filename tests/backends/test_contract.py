"""What the driver relies on, for every back end."""

import numpy as np
import pytest
from scipy import sparse

from kinfold import InputError, kmeans
from kinfold.backends import as_rows
from kinfold.backends.protocol import Pace
from tests import oracle

METRICS = ["euclidean", "manhattan", "cosine"]


def partitioned(points):
    """Uneven partitions, of which one is empty."""
    da, n = pytest.importorskip("dask.array"), len(points)
    return da.from_array(points, chunks=((n // 7, 0, n // 2, n - n // 7 - n // 2), -1))


BACK_ENDS = {
    "dense": lambda points: points,
    "sparse": sparse.csr_array,
    "dask-threads": partitioned,
    "dask-cluster": partitioned,
    "gpu": lambda points: points,
}


@pytest.fixture(params=BACK_ENDS)
def make_rows(request):
    if request.param == "dask-cluster":
        request.getfixturevalue("cluster")

    def make(points, weights=None, metric="euclidean"):
        return as_rows(
            BACK_ENDS[request.param](points), weights, metric, "cuda" if request.param == "gpu" else "cpu"
        )

    return make


@pytest.fixture
def points():
    values, _ = oracle.blobs(700, 9, 5, spread=1.5)
    return np.where(np.abs(values) < 0.5, 0, values)


def refuses_medians(rows):
    """Dask and the GPU cannot fit under the Manhattan distance, and must say so."""
    if refused := (rows.remote or rows.bulk) and rows.metric == "manhattan":
        with pytest.raises(InputError, match="medians do not merge"):
            kmeans.refine(rows, np.zeros((2, rows.d)))
    return refused


@pytest.mark.parametrize("metric", METRICS)
def test_lloyd_follows_the_oracle(make_rows, points, metric):
    if refuses_medians(rows := make_rows(points, metric=metric)):
        return
    fit = kmeans.refine(rows, points[:6], max_iter=5)
    np.testing.assert_allclose(fit.centers, oracle.lloyd(points, points[:6], 5, metric), atol=1e-10)
    oracle.assert_nearest(points, fit.centers, fit.labels, metric)
    assert fit.cost == pytest.approx(oracle.costs(points, fit.centers, metric).min(axis=1).sum())


@pytest.mark.parametrize("metric", METRICS)
def test_whole_weights_act_as_copies(make_rows, points, metric):
    copies = np.random.default_rng(1).integers(4, size=len(points))
    if refuses_medians(rows := make_rows(points, copies, metric)):
        return
    weighted = kmeans.refine(rows, points[:4])
    repeated = kmeans.refine(make_rows(np.repeat(points, copies, axis=0), None, metric), points[:4])
    np.testing.assert_allclose(weighted.centers, repeated.centers, atol=1e-10)
    assert weighted.cost == pytest.approx(repeated.cost)


@pytest.mark.parametrize("metric", METRICS)
def test_distances_and_two_nearest(make_rows, points, metric):
    rows, centers = make_rows(points, metric=metric), oracle.unit(points[:19] + 0.1)
    expected = oracle.costs(points, centers, metric) ** (0.5 if metric == "euclidean" else 1)
    np.testing.assert_allclose(rows.distances(centers), expected, atol=1e-10)
    near = rows.two_nearest(centers)
    np.testing.assert_array_equal(np.c_[near.labels, near.runner_up], expected.argsort(axis=1)[:, :2])
    np.testing.assert_allclose(np.c_[near.distance, near.runner_up_distance], np.sort(expected)[:, :2])
    np.testing.assert_array_equal(rows.nearest(centers), near.labels)


def test_rows_far_from_zero(make_rows):
    points = oracle.blobs(400, 3, 4)[0] + 1.7e9
    fit = kmeans.refine(make_rows(points), points[:4])
    oracle.assert_nearest(points, fit.centers, fit.labels)
    assert fit.cost == pytest.approx(oracle.costs(points, fit.centers).min(axis=1).sum())


def test_a_huge_row_that_leaves_takes_its_rounding_along(make_rows, points):
    points[0] = 1e18
    run = make_rows(points).start(2)
    run.assign(np.stack([points[1], -points[0]]), Pace(0))
    run.assign(np.stack([points[1], points[0]]), Pace(0))
    np.testing.assert_allclose(run.centroids()[0], points[1:].mean(axis=0), atol=1e-12)


def test_costs_and_draws(make_rows, points):
    weights = np.random.default_rng(0).integers(3, size=len(points)).astype(float)
    run = make_rows(points, weights).start(3)
    run.assign(points[:3], Pace(0))
    every = oracle.costs(points, points[:3])
    costs, labels = every.min(axis=1), every.argmin(axis=1)
    np.testing.assert_allclose(run.cluster_costs(), np.bincount(labels, weights * costs))
    np.testing.assert_array_equal(run.farthest(4).points, points[np.argsort(-costs * (weights > 0))[:4]])
    drawn = run.draw(np.array([2, 0]), np.array([0.3, 0.9]))
    assert oracle.costs(drawn, points[:3]).argmin(axis=1).tolist() == [2, 0]


def test_a_sample_estimates_the_whole(make_rows):
    points, _ = oracle.blobs(30_000, 2, 3)
    rows = make_rows(points)
    run = rows.start(1)
    run.assign(points[:1], Pace(0))
    sample = run.sample(1500 / run.cost(), np.array([1500 / rows.n]), seed=5)
    weights = sample.weights_at(np.arange(sample.n))
    assert sample.n == pytest.approx(3000, rel=0.1)
    assert weights.sum() == pytest.approx(rows.n, rel=0.1)
    costs = oracle.costs(sample.take(np.arange(sample.n)), points[:1])[:, 0]
    assert weights @ costs == pytest.approx(run.cost(), rel=0.1)


def test_variance(make_rows, points):
    assert make_rows(points, np.arange(700.0)).variance() == pytest.approx(points.var(axis=0).mean())


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(("bad", "word"), [(np.nan, "NaN"), (np.inf, "infinity"), (-np.inf, "infinity")])
def test_values_that_are_not_finite_are_refused(make_rows, points, metric, bad, word):
    centers, rng = points[:3].copy(), np.random.default_rng(0)
    points[650, 4] = bad
    uses = [
        lambda rows: np.asarray(rows.nearest(centers)),
        lambda rows: np.asarray(rows.distances(centers)),
        lambda rows: np.asarray(rows.two_nearest(centers).labels),
    ]
    if not refuses_medians(make_rows(centers, metric=metric)):
        uses.append(lambda rows: kmeans.search(rows, 3, rng))
    for use in uses:
        with pytest.raises(InputError, match=word):
            use(make_rows(points, metric=metric))


def test_a_sparse_column_stored_twice_is_summed():
    twice = sparse.csr_array((np.array([1.0, 2.0, 5.0]), np.array([1, 1, 0]), np.array([0, 2, 3])), (2, 2))
    np.testing.assert_allclose(as_rows(twice).distances(np.zeros((1, 2)))[:, 0], [3, 5])
    assert twice.nnz == 3


def test_a_large_subset_is_read_in_place():
    points = oracle.blobs(9000, 200, 4)[0]
    picks = np.random.default_rng(0).permutation(9000)[:5000]
    fit = kmeans.refine(as_rows(points).subset(picks), points[:40], max_iter=3)
    copied = kmeans.refine(as_rows(points[picks]), points[:40], max_iter=3)
    np.testing.assert_array_equal(fit.labels, copied.labels)
    np.testing.assert_allclose(fit.centers, copied.centers, atol=1e-10)
