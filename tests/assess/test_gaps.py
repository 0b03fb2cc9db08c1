import numpy as np
import pytest
from scipy import stats
from scipy.sparse import coo_array, csgraph
from scipy.spatial.distance import cdist

from kinfold.assess.findings import Block
from kinfold.assess.gaps import SURE
from kinfold.assess.graph import components, spanning_tree, squared_distances
from kinfold.assess.smoothing import smooth
from kinfold.assess.valley import find_valley


@pytest.mark.parametrize("seed", range(5))
def test_graphs_agree_with_scipy(seed):
    rng = np.random.default_rng(seed)
    points, edges = rng.normal(size=(40, 3)), rng.integers(40, size=(25, 2))
    distances = cdist(points, points, "sqeuclidean")
    np.testing.assert_allclose(squared_distances(points, points), distances, atol=1e-12)
    assert distances[*spanning_tree(distances).T].sum() == pytest.approx(
        csgraph.minimum_spanning_tree(distances).sum()
    )
    expected = csgraph.connected_components(coo_array((np.ones(25), edges.T), (40, 40)), directed=False)[1]
    np.testing.assert_array_equal(components(40, edges), expected)


def halved(values):
    """Positions between the two centers of a 2-means split."""
    upper = values > values.mean()
    for _ in range(20):
        low, high = values[~upper].mean(), values[upper].mean()
        upper = values > (low + high) / 2
    return (values - low) / (high - low)


@pytest.mark.parametrize("n", [20, 100, 2000])
@pytest.mark.parametrize("shape", ["normal", "uniform", "exponential", "laplace"])
def test_one_peak_rarely_shows_a_valley(shape, n):
    draws = getattr(np.random.default_rng(n), shape)(size=(200, n))
    assert np.mean([find_valley(halved(values)).strength >= SURE for values in draws]) <= 0.04


@pytest.mark.parametrize(("n", "apart"), [(30, 7), (100, 5), (2000, 3.5)])
def test_two_peaks_nearly_always_do(n, apart):
    draws = np.random.default_rng(n).normal(size=(100, n)) + apart * (np.arange(n) % 2)
    assert np.mean([find_valley(halved(values)).strength >= SURE for values in draws]) >= 0.95


def test_the_depth_is_the_density_ratio():
    values = np.random.default_rng(0).normal(size=100_000) + 4 * (np.arange(100_000) % 2)
    assert find_valley(values / 4).depth == pytest.approx(2 * stats.norm.pdf(2) / stats.norm.pdf(0), abs=0.05)


def test_smoothing_leaves_fine_measurements_alone():
    points = np.random.default_rng(0).normal(size=(200, 3))
    view = smooth(points, (), np.random.default_rng(0))
    np.testing.assert_allclose(view.points + view.origin, points)
    assert view.measured.tolist() == [0, 1, 2]


def test_smoothing_breaks_ties_and_keeps_the_order_of_a_rating():
    rng = np.random.default_rng(0)
    rating = rng.integers(1, 6, (500, 2)).astype(float)
    view = smooth(rating, (), rng)
    assert len(np.unique(view.points[:, 0])) > 490
    assert np.all(np.diff(rating[np.argsort(view.points[:, 0]), 0]) >= 0)
    assert not len(view.measured)


def test_an_unrelated_category_becomes_independent_scores():
    rng = np.random.default_rng(0)
    one_hot = np.eye(3)[rng.choice(3, 5000, p=[0.6, 0.3, 0.1])]
    view = smooth(one_hot, [Block("region", "category", slice(0, 3))], rng)
    np.testing.assert_allclose(np.corrcoef(view.points.T), np.eye(3), atol=0.05)
    assert np.corrcoef(view.points[:, 0], one_hot[:, 0])[0, 1] > 0.5
