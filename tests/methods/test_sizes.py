import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog

from kinfold import InputError
from kinfold.methods import SizeLimits, fit_method
from kinfold.methods.transport import central_prices, cheapest_assignment
from tests.methods.shapes import blobs


def least_cost(costs, low, high):
    """The same problem as a linear programme, whose optimum is whole."""
    n, k = costs.shape
    per_row, per_cluster = (
        sparse.kron(sparse.eye(n), np.ones((1, k))),
        sparse.kron(np.ones((1, n)), sparse.eye(k)),
    )
    limits = np.r_[np.full(k, high), np.full(k, -low)]
    return linprog(costs.ravel(), sparse.vstack([per_cluster, -per_cluster]), limits, per_row, np.ones(n)).fun


def fit(points, k, limits, method="kmeans"):
    return fit_method(method, points, k, None, np.random.default_rng(0), sizes=limits)


@pytest.mark.parametrize("seed", range(60))
def test_assignment_matches_a_linear_programme_from_any_prices(seed):
    rng = np.random.default_rng(seed)
    k = int(rng.integers(1, 8))
    n = int(rng.integers(k, 60 if seed % 4 else 1500))
    low, high = int(rng.integers(1, n // k + 1)), int(rng.integers(-(-n // k), n + 1))
    if seed % 5 < 2:
        low, high = n // k, -(-n // k)
    costs = rng.random((n, k)) + rng.random(k) * rng.choice([0.05, 1])
    if seed % 3 == 0:
        costs = np.round(3 * costs)  # ties everywhere

    labels, prices = cheapest_assignment(costs, low, high, rng.normal(size=k) * rng.choice([0, 0.01, 1]))

    sizes = np.bincount(labels, minlength=k)
    assert low <= sizes.min() and sizes.max() <= high
    assert costs[np.arange(n), labels].sum() == pytest.approx(least_cost(costs, low, high))
    np.testing.assert_allclose(
        (costs + prices)[np.arange(n), labels], (costs + prices).min(axis=1), atol=1e-9
    )


def test_warm_prices_stay_exact_when_only_boundary_rows_may_move():
    rng = np.random.default_rng(0)
    costs, prices = rng.random((2500, 4)) + np.array([0, 0.1, 0.2, 0.4]), np.zeros(4)
    for _ in range(4):
        costs += 0.01 * rng.normal(size=costs.shape)
        labels, prices = cheapest_assignment(costs, 500, 700, prices)
        assert costs[np.arange(2500), labels].sum() == pytest.approx(least_cost(costs, 500, 700))
        np.testing.assert_array_equal((costs + central_prices(costs, labels)).argmin(axis=1), labels)


def test_lopsided_groups_meet_the_limits_and_report_the_loss():
    points, _ = blobs([900, 80, 20])
    free, limited = fit(points, 3, None), fit(points, 3, SizeLimits(200, 400))

    sizes = np.bincount(limited.labels)
    assert list(sizes) == sorted(sizes, reverse=True) and sizes.min() >= 200 and sizes.max() <= 400
    assert limited.cost == pytest.approx(np.square(points - limited.assigner.centers[limited.labels]).sum())
    assert limited.size_loss == pytest.approx(limited.cost / free.cost - 1) and limited.size_loss > 0
    assert "do not bind" in limited.notes[0]
    assert limited.reproduces
    np.testing.assert_array_equal(limited.assigner.assign(points).labels, limited.labels)


@pytest.mark.parametrize("method", ["kmeans", "kmedians", "spherical"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_equal_sizes_are_exact_on_a_table_searched_through_samples(method, dtype):
    points = blobs([5000, 2000, 1000], apart=4)[0].astype(dtype)
    assert list(np.bincount(fit(points, 4, SizeLimits(2000, 2000), method).labels)) == [2000] * 4


def test_limits_that_already_hold_change_nothing():
    points, _ = blobs([50, 40, 30])
    limited = fit(points, 3, SizeLimits(10, 60))
    np.testing.assert_array_equal(limited.labels, fit(points, 3, None).labels)
    assert limited.size_loss == 0


def test_splitting_equal_rows_is_flagged():
    points = np.repeat([[0.0], [1.0], [5.0]], [80, 10, 10], axis=0)
    limited = fit(points, 2, SizeLimits(largest=50))
    assert list(np.bincount(limited.labels)) == [50, 50]
    assert not limited.reproduces and "another cluster" in limited.notes[-1]


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        (SizeLimits(smallest=400), "need 1,200 rows.*to 333"),
        (SizeLimits(largest=300), "hold 900 rows.*to 334"),
    ],
)
def test_impossible_limits_are_refused(limits, message):
    with pytest.raises(InputError, match=message):
        fit(blobs([900, 80, 20])[0], 3, limits)


def test_feasible_ks_are_exactly_those_that_pass_the_check():
    assert SizeLimits(200, 400).feasible_ks(1000) == range(3, 6)
    with pytest.raises(InputError, match="any number of clusters"):
        SizeLimits(60, 70).feasible_ks(100)
    with pytest.raises(InputError, match="above --max-size"):
        SizeLimits(5, 4)
    with pytest.raises(InputError, match="at least 1 row"):
        SizeLimits(largest=0)
