from itertools import pairwise

import numpy as np
import pytest
from sklearn.datasets import load_wine

from benchmarks.families import encode, frame_of, words
from kinfold.assess.agreement import adjusted_rand
from kinfold.assess.choice import CRITERIA, choose_k
from kinfold.errors import InputError


def blobs(centers, size=100, seed=0):
    centers = np.asarray(centers, dtype=float)
    labels = np.repeat(np.arange(len(centers)), size)
    return centers[labels] + np.random.default_rng(seed).normal(size=(len(labels), centers.shape[1])), labels


def choose(points, **options):
    return choose_k(points, np.random.default_rng(0), **options)


def chosen(choice):
    return next(point for point in choice.sweep if point.k == choice.k)


FOUR = blobs([[0, 0], [9, 0], [0, 9], [9, 9]])[0] + 5


@pytest.mark.parametrize("select", ["auto", *CRITERIA])
def test_every_criterion_finds_four_clear_groups(select):
    choice = choose(FOUR, select=select)
    assert (choice.k, choice.select, choice.estimated, choice.warnings) == (4, select, False, ())
    assert choice.coarser < 4 < choice.finer
    assert choice.centers.shape == (4, 2)


@pytest.mark.parametrize("method", ["kmedians", "gmm", "ward"])
@pytest.mark.parametrize("select", ["auto", "silhouette"])
def test_other_methods_find_them_too(method, select):
    assert choose(FOUR, method=method, select=select).k == 4


def test_spherical_counts_directions_and_not_lengths():
    points, _ = blobs(12 * np.eye(3))
    lengths = np.random.default_rng(1).uniform(1, 1000, (len(points), 1))
    assert choose(points * lengths, method="spherical").k == 3


@pytest.mark.parametrize(("across", "down"), [(4, 4), (10, 5), (10, 10)])
def test_the_range_widens_by_itself(across, down):
    points, labels = blobs([(7 * i, 7 * j) for i in range(across) for j in range(down)], size=30)
    choice = choose(points)
    assert choice.k == across * down
    assert adjusted_rand(labels, chosen(choice).labels) > 0.97
    assert all(a.k < b.k and a.inertia >= b.inertia for a, b in pairwise(choice.sweep))


def test_many_groups_in_many_columns():
    points, _ = blobs(np.random.default_rng(2).normal(size=(50, 12)) * 4, size=25)
    assert choose(points).k == 50


def test_one_cloud_does_not_widen_and_gets_segments_of_a_useful_size():
    choice = choose(np.random.default_rng(0).lognormal(size=(2000, 5)))
    assert choice.sweep[-1].k == 10
    assert 2 <= choice.k <= 8
    assert np.bincount(chosen(choice).labels).min() >= 60


def test_a_long_group_is_not_split():
    points, labels = blobs([[0, 0], [0, 22], [14, 22]], size=[600, 100, 100])
    points[labels == 0, 0] = 7 + 5 * points[labels == 0, 0]
    assert choose(points, select="calinski-harabasz").k > 3
    assert choose(points).k == 3


def test_groups_within_groups_are_found_and_the_coarse_answer_is_named():
    choice = choose(blobs([[0, 0], [7, 0], [60, 0], [67, 0], [60, 7]])[0])
    assert (choice.k, choice.coarser) == (5, 2)


def test_groups_along_one_column_among_noise():
    rng = np.random.default_rng(3)
    labels = rng.integers(2, size=500)
    points = rng.normal(size=(500, 30))
    points[:, 7] = (points[:, 7] + 7 * labels) / 3.64
    choice = choose(points)
    assert choice.k == 2
    assert adjusted_rand(labels, chosen(choice).labels) > 0.95


def test_a_few_stray_rows_get_no_cluster():
    points = np.random.default_rng(0).normal(size=(400, 3))
    points[:2] += 14
    assert np.bincount(chosen(choose(points)).labels).min() > 20


def test_a_category_that_agrees_with_partly_separated_groups():
    points, labels = blobs([[0, 0], [3, 0], [0, 3], [3, 3]], size=250)
    rng = np.random.default_rng(1)
    category = np.where(rng.random(1000) < 0.9, labels, (labels + rng.integers(1, 4, 1000)) % 4)
    matrix, blocks = encode(frame_of(points, words(category)))
    assert choose(matrix, blocks=blocks).k == 4


def test_wine_has_three_clusters():
    matrix, blocks = encode(frame_of(load_wine().data))
    assert choose(matrix, blocks=blocks).k == 3


@pytest.mark.parametrize("select", ["auto", "silhouette", "calinski-harabasz"])
def test_the_lower_edge_of_a_range_is_warned_of(select):
    choice = choose(blobs([[0, 0], [9, 0], [0, 9]], size=333)[0], ks=range(6, 13), select=select)
    assert [point.k for point in choice.sweep] == list(range(6, 13))
    assert any("lower" in warning for warning in choice.warnings)


def test_the_upper_edge_of_a_range_is_warned_of():
    choice = choose(FOUR, ks=range(2, 4))
    assert choice.k == 3
    assert "highest of those tried" in choice.warnings[0]


def test_a_long_range_is_swept_in_steps_and_still_finds_its_best():
    points, _ = blobs([(8 * i, 8 * j) for i in range(9) for j in range(6)][:53], size=12)
    assert choose(points, ks=range(2, 120), select="silhouette").k == 53


def test_the_gap_statistic_says_when_one_cluster_is_enough():
    choice = choose(np.random.default_rng(0).normal(size=(300, 2)), select="gap")
    assert any("single cluster" in warning for warning in choice.warnings)


def test_a_fixed_k_is_kept_and_shown_with_its_surroundings():
    choice = choose(FOUR, ks=range(6, 7))
    assert (choice.k, choice.coarser, choice.warnings) == (6, 4, ())
    assert choose(FOUR, ks=range(1, 2)).k == 1


@pytest.mark.parametrize("select", ["auto", *CRITERIA])
def test_k_stops_at_the_number_of_distinct_rows(select):
    choice = choose(np.repeat([[0.0, 0], [1, 5], [4, 1]], 100, axis=0), select=select)
    assert choice.sweep[-1].k == 3
    assert choice.k == 3 or select == "elbow"  # the end of a curve is never its elbow
    assert "only 3 distinct rows" in choice.warnings[0]


def test_a_k_above_the_distinct_rows_is_refused():
    with pytest.raises(InputError, match=r"5 clusters.*only 3 distinct rows"):
        choose(np.repeat([[0.0, 0], [1, 5], [4, 1]], 100, axis=0), ks=range(5, 6))


def test_distinct_rows_are_counted_beyond_the_sample():
    points = np.repeat([[0.0], [10], [20]], 10_000, axis=0)
    points[::100] += np.linspace(0.001, 1, 300)[:, None]
    assert choose(points, ks=range(303, 304)).k == 303
    with pytest.raises(InputError, match="only 303 distinct"):
        choose(points, ks=range(304, 305))


def test_equal_rows_form_one_cluster():
    choice = choose(np.ones((50, 2)))
    assert (choice.k, choice.coarser, choice.finer, choice.sweep[0].silhouette) == (1, None, None, None)


@pytest.mark.parametrize("select", ["auto", *CRITERIA])
@pytest.mark.parametrize("n", [2, 3, 5, 9])
def test_a_handful_of_rows_gets_an_answer(n, select):
    assert 2 <= choose(np.random.default_rng(n).normal(size=(n, 3)), select=select).k <= 3


def test_an_unknown_criterion_is_refused():
    with pytest.raises(InputError, match="no criterion 'best'"):
        choose(FOUR, select="best")


@pytest.mark.parametrize("scale", [1e-4, 1, 1e4])
def test_rows_without_weight_have_no_say(scale):
    weights = np.where(np.arange(400) < 300, scale, 0.0)
    assert choose(FOUR, weights=weights).k == 3


def test_a_large_table_is_sampled_and_keeps_its_small_far_group():
    points, labels = blobs([[0] * 5, [8] + [0] * 4, [0] * 4 + [150]], size=[100_000, 100_000, 30])
    choice = choose(points)
    assert choice.estimated
    assert len(choice.sample) < 10_000
    assert np.count_nonzero(labels[choice.sample] == 2) == 30
    assert choice.k == 3
    assert chosen(choice).inertia == pytest.approx(5 * len(points), rel=0.03)


def test_a_group_that_is_flat_in_one_column_hides_no_other():
    points, labels = blobs([[0, 0], [10, 0], [0, 10], [10, 10], [20, 5]], size=150)
    points[labels == 4, 0] = 20
    assert choose(points).k == 5


@pytest.mark.parametrize(("k", "n", "d", "apart"), [(6, 400, 40, 5), (14, 900, 100, 7)])
def test_gaps_lead_where_many_columns_drown_the_silhouette(k, n, d, apart):
    rng = np.random.default_rng(0)
    steps = apart * np.linalg.qr(rng.normal(size=(d, k)))[0].T
    points = steps.cumsum(axis=0)[np.arange(n) % k] + rng.normal(size=(n, d))
    assert choose_k(points, rng).k == k


def test_a_grid_of_a_hundred_groups_shows_in_forty_rows_each():
    rng = np.random.default_rng(0)
    cells = rng.integers(10, size=(4000, 2))
    assert choose_k(4.4 * cells + rng.normal(size=(4000, 2)), rng).k == 100


def test_long_groups_are_found_though_cutting_across_them_costs_less():
    rng = np.random.default_rng(0)
    side = np.arange(1500) % 2
    points = rng.normal(size=(1500, 8)) * [1, 4.5, 1, 1, 1, 1, 1, 1]
    points[:, 0] += 6 * side
    choice = choose_k(points @ np.linalg.qr(rng.normal(size=(8, 8)))[0], rng)
    assert (choice.k, choice.steered) == (2, True)
    assert abs(np.corrcoef(choice.sweep[0].labels, side)[0, 1]) > 0.95
