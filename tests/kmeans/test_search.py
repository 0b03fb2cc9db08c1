import numpy as np
import pytest
from scipy.cluster import hierarchy
from sklearn.datasets import load_wine
from sklearn.metrics import adjusted_rand_score

from benchmarks import optima
from kinfold import kmeans
from kinfold.backends import as_rows
from kinfold.backends.protocol import Pace
from kinfold.kmeans.lloyd import descend
from kinfold.kmeans.merging import merge_cheapest
from kinfold.kmeans.polishing import polish
from kinfold.kmeans.seeding import seed_by_distance
from tests import oracle

WINE_COSTS = {2: 1658.7589, 3: 1277.9285, 4: 1175.2167, 5: 1101.3403, 6: 1038.6302}


def search(points, k, seed=0, weights=None, metric="euclidean"):
    return kmeans.search(as_rows(points, weights, metric), k, np.random.default_rng(seed))


def standardised(points):
    return (points - points.mean(axis=0)) / points.std(axis=0)


def grid_of_blobs(rows_each=20):
    centers = 8.0 * np.indices((5, 5)).reshape(2, -1).T
    return np.repeat(centers, rows_each, axis=0) + np.random.default_rng(0).normal(size=(25 * rows_each, 2))


@pytest.mark.parametrize("seed", range(3))
def test_wine_costs(seed):
    wine = standardised(load_wine().data)
    for k, best in WINE_COSTS.items():
        assert search(wine, k, seed).cost < best * 1.005
    swept = kmeans.sweep(as_rows(wine), WINE_COSTS, np.random.default_rng(seed))
    assert [round(fit.cost, 4) for fit in swept] == list(WINE_COSTS.values())


@pytest.mark.parametrize("seed", range(20))
def test_the_cost_curve_never_rises(seed):
    fits = kmeans.sweep(as_rows(grid_of_blobs(8)), range(1, 31), np.random.default_rng(seed))
    assert [len(fit.centers) for fit in fits] == list(range(1, 31))
    assert (np.diff([fit.cost for fit in fits]) < 0).all()
    assert adjusted_rand_score(fits[24].labels, np.arange(200) // 8) > 0.99


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("rows_each", [20, 1000])
def test_no_blob_is_missed(metric, rows_each):
    points = grid_of_blobs(rows_each)
    for seed in range(3):
        fit = search(points, 25, seed, metric=metric)
        assert adjusted_rand_score(fit.labels, np.arange(len(points)) // rows_each) > 0.99
        oracle.assert_nearest(points, fit.centers, fit.labels, metric)


def test_samples_keep_a_rare_far_group():
    points, _ = oracle.blobs(300_000, 4, 5)
    points[1000:1003] += 3000
    for seed in range(5):
        assert sorted(search(points, 6, seed).weights)[0] == 3


def test_an_offset_changes_no_label():
    groups = np.arange(600) % 2
    points = np.random.default_rng(0).normal(size=(600, 2)) + 10 * groups[:, None]
    for moved in ((points + 1e6).astype(np.float32), points + 1.7e9):
        fit = search(moved, 2)
        assert adjusted_rand_score(fit.labels, groups) == 1
        assert fit.cost == pytest.approx(search(points, 2).cost, rel=0.01)


def test_tiny_units_count_and_rounding_noise_does_not():
    groups = np.arange(400) // 200
    noise = np.where(np.arange(400) % 2, 0.3, 0.1 + 0.2)
    assert adjusted_rand_score(search(np.c_[noise, np.where(groups, 1e-12, 5e-12)], 2).labels, groups) == 1


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_every_k_gives_that_many_clusters_on_lumpy_rows(metric):
    rng = np.random.default_rng(0)
    amounts = rng.lognormal(size=(500, 3)) * (rng.random((500, 3)) < 0.1)
    points = np.c_[amounts, rng.random((500, 10)) < 0.05]
    for k in range(2, 16):
        assert len(set(search(points, k, metric=metric).labels)) == k
        assert len(set(kmeans.refine(as_rows(points, metric=metric), np.zeros((k, 13))).labels)) == k


@pytest.mark.parametrize("distinct", [1, 3])
@pytest.mark.parametrize("copies", [100, 20_000])
def test_fewer_distinct_rows_than_k(distinct, copies):
    fit = search(np.repeat(np.array([[0.1, 7], [0.0, 0.3], [5, 0.7]])[:distinct], copies, axis=0), 5)
    assert (fit.weights > 0).sum() == distinct
    assert fit.converged
    assert fit.cost < 1e-12


def test_rows_one_float32_step_apart_can_fill_a_cluster():
    values = np.array([1e4, np.nextafter(np.float32(1e4), np.float32(2e4))], np.float32)
    rows = as_rows(np.repeat(values, [9, 1])[:, None])
    assert kmeans.refine(rows, np.array([[1e4], [0.0]])).weights.tolist() == [9, 1]


def test_weights_count_in_every_step():
    points = np.array([[0.0], [10.0], [500.0], [9e9]])
    for seed in range(10):
        fit = search(points, 2, seed, weights=np.array([1e6, 1e6, 1e-6, 0]))
        np.testing.assert_allclose(np.sort(fit.centers[:, 0]), [0, 10], atol=1e-6)


@pytest.mark.parametrize("power", [0, 1, 4])
def test_seeds_are_drawn_by_distance_to_the_power(power):
    rows = as_rows(np.array([[0.0], [1.0], [2.0]]), np.array([1e9, 3.0, 1.0]))
    rng = np.random.default_rng(0)
    share = np.mean([seed_by_distance(rows, 2, rng, power)[1, 0] == 2 for _ in range(1500)])
    assert share == pytest.approx(2**power / (3 + 2**power), abs=0.04)


def test_an_infinite_power_is_farthest_first():
    points, _ = oracle.blobs(900, 3, 4)
    seeds = seed_by_distance(as_rows(points), 8, np.random.default_rng(0), np.inf)
    for count in range(1, 8):
        np.testing.assert_array_equal(
            seeds[count], points[oracle.costs(points, seeds[:count]).min(1).argmax()]
        )


def test_greedy_seeding_takes_the_candidate_that_saves_most():
    points, _ = oracle.blobs(1300, 5, 6)
    seeding, chosen = as_rows(points).start_seeding(), [0]
    seeding.add_best(np.array(chosen))
    for candidates in np.arange(1, 41).reshape(8, 5):
        left = [oracle.costs(points, points[[*chosen, c]]).min(axis=1).sum() for c in candidates]
        chosen.append(seeding.add_best(candidates))
        assert chosen[-1] == candidates[np.argmin(left)]


def test_the_search_for_medians_does_not_depend_on_the_units():
    points = oracle.blobs(25_000, 3, 9, spread=1.0)[0]
    small, large = (
        kmeans.search(as_rows(points * unit, metric="manhattan"), 4, np.random.default_rng(0))
        for unit in (2.0**-20, 2.0**20)
    )
    np.testing.assert_array_equal(small.labels, large.labels)


def test_merges_are_wards():
    points, _ = oracle.blobs(40, 3, 4)
    labels = hierarchy.fcluster(hierarchy.ward(points), 25, "maxclust")
    expected = [points[labels == label].mean(axis=0) for label in set(labels)]
    merged = merge_cheapest(points, np.ones(40), 15, np.full(40, -1), manhattan=False)
    np.testing.assert_allclose(np.sort(merged, axis=0), np.sort(expected, axis=0))


def test_merges_among_many_centers_are_wards_too():
    points = np.random.default_rng(0).normal(size=(400, 4)) @ np.eye(4, 30)
    labels = hierarchy.fcluster(hierarchy.ward(points), 320, "maxclust")
    expected = [points[labels == label].mean(axis=0) for label in set(labels)]
    merged = merge_cheapest(points, np.ones(400), 80, np.full(400, -1), manhattan=False)
    np.testing.assert_allclose(np.sort(merged, axis=0), np.sort(expected, axis=0))


def test_a_single_row_move_leaves_an_optimum_of_lloyds():
    rows = as_rows(np.array([[0.0], [4.0], [6.5], [6.5], [6.5]]))
    stuck = descend(rows, np.array([[2.0], [6.5]]), Pace(9))
    assert stuck.centers.tolist() == [[2], [6.5]]
    assert polish(rows, stuck, 0, 1, np.random.default_rng(0))[:, 0] == pytest.approx([0, 5.875])


def test_published_costs(shared_data):
    assert np.mean(list(optima.gaps(shared_data / "benchmarks" / "mssc", seed=0))) < 0.003


@pytest.mark.parametrize("name", ["s1", "s3", "a1", "a3", "d31", "unbalance", "birch1"])
def test_no_labelled_cluster_is_missed(shared_data, name):
    stem = shared_data / "benchmarks" / "labelled" / "sipu" / name
    points, labels = np.loadtxt(f"{stem}.data.gz"), np.loadtxt(f"{stem}.labels0.gz")
    truth = [points[labels == label].mean(axis=0) for label in set(labels)]
    for seed in range(3):
        assert len(set(oracle.costs(search(points, len(truth), seed).centers, truth).argmin(1))) == len(truth)
