"""The screen, the recheck, the margins and the integer sums, against the oracle."""

import numpy as np
import pytest

from kinfold import kmeans
from kinfold.backends import as_rows
from kinfold.backends.protocol import Pace
from tests import oracle


def on_gpu(points, weights=None, metric="euclidean"):
    return as_rows(points, weights, metric, "cuda")


def means_of(points, labels, centers, weights=None):
    points, weights = points.astype(np.longdouble), np.ones(len(points)) if weights is None else weights
    return np.array(
        [
            np.average(points[labels == c], 0, weights[labels == c]) if weights[labels == c].any() else center
            for c, center in enumerate(centers)
        ],
        np.float64,
    )


# Each side of every edge between tile shapes. The interpreter runs a program for each center, slowly.
@pytest.mark.parametrize(
    ("d", "few", "many", "dtype"),
    [
        (1, 1, 1, np.float32),
        (2, 66, 3000, np.float32),
        (16, 16, 16, np.float64),
        (17, 17, 64, np.float32),
        (128, 3, 300, np.float32),
        (200, 4, 70, np.float64),
        (257, 3, 3, np.float64),
        (330, 18, 600, np.float32),
    ],
)
def test_every_pass_is_exact_as_the_centers_move(d, few, many, dtype, scaled):
    k = scaled(few, many)
    rng = np.random.default_rng(d)
    points = oracle.blobs(scaled(131, 3_000_000 // (100 + d * k // 60)), d, 5, spread=0.5)[0].astype(dtype)
    run, centers = on_gpu(points).start(k), rng.normal(size=(k, d)) * 0.5
    for jolt in (0.0, 0.01, 0.0001):
        centers = centers + jolt * rng.normal(size=(k, d))
        step = run.assign(centers, Pace(0))
        oracle.assert_nearest(points, centers, labels := run.labels())
        np.testing.assert_array_equal(step.weights, np.bincount(labels, minlength=k))
        precision = 4 * np.finfo(dtype).eps
        np.testing.assert_allclose(
            run.centroids(), means_of(points, labels, centers), precision, 4 * precision
        )


def near_ties(rng, n, d):
    """Rows a hair off the plane between two centers."""
    centers = rng.normal(size=(2, d))
    axis = (centers[1] - centers[0]) / np.linalg.norm(centers[1] - centers[0])
    points = rng.normal(size=(n, d))
    offsets = rng.normal(size=n) * 10.0 ** rng.uniform(-9, -2, n) - (points - centers.mean(axis=0)) @ axis
    return points + offsets[:, None] * axis, centers


def tight_groups_far_apart(rng, n, d):
    points = rng.normal(size=(n, d)) + 3e3 * (np.arange(n) % 3)[:, None]
    return points, points[:21] + 0.1


def beyond_float16(rng, n, d):
    points = rng.normal(size=(n, d))
    points[:12] *= 10.0 ** np.repeat([4, 5, 9, 30], 3)[:, None]
    return points, points[1:24:2] * 1.001


def below_float16(rng, n, d):
    points = rng.normal(size=(n, d))
    points[: n // 3] *= 1e-7
    return points, np.r_[points[:5], points[-5:]] * 0.9


def scaled_by(factor):
    def make(rng, n, d):
        points = rng.normal(size=(n, d)) * factor
        return points, points[:7] * 0.5

    return make


HARD = [near_ties, tight_groups_far_apart, beyond_float16, below_float16, scaled_by(1e-60), scaled_by(1e60)]


@pytest.mark.parametrize("make", HARD)
@pytest.mark.parametrize("d", [3, 260])
def test_what_float16_cannot_tell_is_rechecked(make, d, scaled):
    points, centers = make(np.random.default_rng(0), scaled(60, 20_000), d)
    oracle.assert_nearest(points, centers, on_gpu(points).nearest(centers))


@pytest.mark.parametrize("d", [20, 300])
def test_more_centers_than_a_tile_holds(d):
    points, centers = (
        np.random.default_rng(0).normal(size=(70, d)),
        np.random.default_rng(1).normal(size=(135, d)),
    )
    oracle.assert_nearest(points, centers, on_gpu(points).nearest(centers))


def test_exact_ties_go_to_the_lowest_index():
    points = np.random.default_rng(0).integers(3, size=(100, 4)).astype(np.float32)
    centers = np.tile(points[:3], (7, 1))
    np.testing.assert_array_equal(
        on_gpu(points).nearest(centers), oracle.costs(points, centers).argmin(axis=1)
    )


def test_sums_resolve_columns_and_weights_of_any_size():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(200, 4)) * [1, 1e-12, 1, 0] + [0, 0, 1e6, 7]
    points[:100, 0] += 100
    weights = np.repeat([1e-20, 1e5], 100) * rng.random(200)
    run = on_gpu(points, weights).start(2)
    step = run.assign(points[[0, -1]], Pace(0))
    np.testing.assert_allclose(step.weights, [weights[:100].sum(), weights[100:].sum()], rtol=1e-13)
    np.testing.assert_allclose(
        run.centroids(), means_of(points, run.labels(), step.centers, weights), rtol=1e-12
    )


@pytest.mark.parametrize("pace", [Pace(7), Pace(40, shift=0.01), Pace(40, gain=1.0, push=1.5)])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_the_card_steps_and_stops_as_the_cpu_does(pace, metric, scaled):
    points = oracle.blobs(scaled(120, 300_000), 5, 4, spread=1.0)[0]
    start = oracle.unit(points[:4])
    ours, theirs = (as_rows(points, None, metric, on).start(4).assign(start, pace) for on in ("cuda", "cpu"))
    assert ours[2:] == theirs[2:]
    np.testing.assert_allclose(ours.centers, theirs.centers, atol=1e-12)


@pytest.mark.parametrize(("d", "metric"), [(40, "euclidean"), (260, "cosine")])
def test_rows_larger_than_the_card_give_the_same_bits(d, metric, scaled, cramped):
    n, rng = scaled(150, 200_000), np.random.default_rng(0)
    points, weights = oracle.blobs(n, d, 3, spread=0.2)[0].astype(np.float32), rng.random(n)
    whole = kmeans.refine(on_gpu(points, weights, metric), points[:3], max_iter=2)
    cramped(points.nbytes // 2)
    rows = on_gpu(points, weights, metric)
    assert len(list(rows.storage.blocks())) > 2
    streamed = kmeans.refine(rows, points[:3], max_iter=2)
    np.testing.assert_array_equal(streamed.labels, whole.labels)
    np.testing.assert_array_equal(streamed.centers, whole.centers)
    assert streamed.cost == whole.cost
    np.testing.assert_array_equal(rows.distances(whole.centers).argmin(axis=1), whole.labels)
