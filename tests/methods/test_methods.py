import json
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.stats import multivariate_normal

from kinfold import InputError
from kinfold.assess.agreement import adjusted_rand
from kinfold.assess.stability import consensus
from kinfold.methods import METHODS, NOISE, SizeLimits, assigner_from_data, check_request, fit_method, ward
from tests.methods.shapes import blobs, parallel_streaks, rings

POINTS, TRUTH = blobs([120, 80, 40], d=3)
VARIANTS = [*METHODS, "limited", "voted"]


def fit(method, points, k=None, weights=None, **options):
    k = None if METHODS[method].finds_k else k
    return fit_method(method, points, k, weights, np.random.default_rng(0), **options)


@cache
def fitted(variant):
    if variant == "voted":
        return consensus(POINTS, fitted("kmeans"), None, np.random.default_rng(0))
    if variant == "limited":
        return fit("kmeans", POINTS, 3, sizes=SizeLimits(60, 100))
    return fit(variant, POINTS, 3)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_finds_plain_groups_largest_first(method):
    assert (fitted(method).labels == TRUTH).mean() > 0.98


@pytest.mark.parametrize("variant", VARIANTS)
def test_training_rows_get_their_labels_whole_singly_and_reloaded(variant):
    clustering = fitted(variant)
    data, arrays = clustering.assigner.to_data()
    loaded = assigner_from_data(json.loads(json.dumps(data)), arrays, 3)

    for rule in (clustering.assigner, loaded):
        np.testing.assert_array_equal(rule.assign(POINTS).labels, clustering.labels)
    singly = [loaded.assign(row[None]).labels[0] for row in POINTS[::5]]
    np.testing.assert_array_equal(singly, clustering.labels[::5])


@pytest.mark.parametrize("variant", [name for name in VARIANTS if name not in ("kmedians", "spherical")])
def test_distances_are_to_the_centers_of_the_cluster_and_a_different_runner_up(variant):
    rule = fitted(variant).assigner
    nearest = rule.assign(POINTS)
    placed = nearest.labels != NOISE
    assert (nearest.runner_up != nearest.labels).all()
    for ids, distances in (
        (nearest.labels, nearest.distance),
        (nearest.runner_up, nearest.runner_up_distance),
    ):
        naive = np.linalg.norm(POINTS - rule.centers[ids], axis=1)
        np.testing.assert_allclose(distances[placed], naive[placed], rtol=1e-6)


@pytest.mark.parametrize("variant", VARIANTS)
def test_renumbering_moves_labels_and_rule_together(variant):
    before = fitted(variant)
    after = before.renumbered(np.array([2, 0, 1]))
    np.testing.assert_array_equal(after.labels, np.array([1, 2, 0, NOISE])[before.labels])
    np.testing.assert_array_equal(after.assigner.assign(POINTS).labels, after.labels)


@pytest.mark.parametrize("variant", VARIANTS)
def test_any_damage_is_an_input_error(variant):
    data, arrays = fitted(variant).assigner.to_data()
    damaged = [(junk, arrays) for junk in (None, [], {})]
    damaged += [({**data, name: junk}, arrays) for name in data for junk in (None, "other", [], {}, 7)]
    for name, array in list(arrays.items())[:6]:
        wrong = [array[:0], array[None], array.astype(str), array * np.nan]
        wrong += [array + 99] if array.dtype.kind == "i" else [array[..., 1:]]
        damaged += [(data, {**arrays, name: junk}) for junk in wrong]
        damaged.append((data, {other: arrays[other] for other in arrays if other != name}))
    for case in damaged:
        with pytest.raises(InputError, match="damaged"):
            assigner_from_data(*case, 3)


@pytest.mark.parametrize("seed", range(4))
def test_ward_gives_scipys_cut_without_storing_a_row(seed):
    points = np.random.default_rng(seed).normal(size=(400, 2 + 3 * seed))
    clustering = fit("ward", points, 5)
    assert adjusted_rand(clustering.labels, hierarchy.fcluster(hierarchy.ward(points), 5, "maxclust")) == 1
    stored = clustering.assigner.points
    assert np.linalg.norm(stored[:, None] - points, axis=2).min() > 1e-6


def test_the_dendrogram_is_the_top_of_the_tree():
    clustering = fitted("ward")
    tree = clustering.dendrogram
    np.testing.assert_allclose(tree.merges[:, 2], hierarchy.ward(POINTS)[-len(tree.merges) :, 2])
    np.testing.assert_array_equal(
        np.bincount(tree.leaf_clusters, tree.leaf_sizes), np.bincount(clustering.labels)
    )
    assert (tree.merges[:, 2] > tree.cut_height).sum() == 2
    assert np.count_nonzero(np.diff(tree.leaf_clusters[tree.leaf_order()])) == 2
    assert [ys[1] for _, ys in tree.segments()] == list(tree.merges[:, 2])


def test_a_large_table_is_sampled_and_says_so(monkeypatch):
    monkeypatch.setattr(ward, "_MOST_ROWS", 100)
    clustering = fit("ward", POINTS, 3)
    assert "sample of 100 of the 240 rows" in clustering.notes[0]
    np.testing.assert_array_equal(clustering.labels, TRUTH)


def test_hdbscan_follows_rings_and_calls_far_rows_noise():
    (points, truth), (fresh, fresh_truth) = rings(600), rings(600, seed=1)
    clustering = fit("hdbscan", np.vstack([points, [[4.0, 4.0]]]))
    assert adjusted_rand(clustering.labels[:-1], truth) > 0.98 and clustering.labels[-1] == NOISE
    assert adjusted_rand(clustering.assigner.assign(fresh).labels, fresh_truth) > 0.95
    far = clustering.assigner.assign(np.array([[-9.0, 0.0]]))
    assert far.labels[0] == NOISE and far.runner_up[0] == clustering.labels[1]


def test_hdbscan_without_groups_gives_one_cluster_and_says_so():
    clustering = fit("hdbscan", np.arange(200.0)[:, None] ** 2)
    assert not clustering.labels.any() and "no separate dense groups" in clustering.notes[-1]


@pytest.mark.parametrize("k", [2, range(1, 9)])
def test_a_mixture_follows_long_parallel_groups(k):
    points, truth = parallel_streaks(600)
    assert adjusted_rand(fit("gmm", points, k).labels, truth) > 0.98


def test_a_pile_of_zeros_does_not_outweigh_real_groups_in_a_mixture():
    rng = np.random.default_rng(0)
    points, truth = blobs([200, 200], apart=6)
    spend = np.maximum(rng.normal(size=(400, 3)), 0)
    assert adjusted_rand(fit("gmm", np.hstack([points, spend]), 2).labels, truth) > 0.95


def test_mixture_scores_are_negative_log_densities():
    points, _ = parallel_streaks(300)
    rule = fit("gmm", points * [1, 1000] + 1e6, 2).assigner
    shares = np.exp(rule.log_heights) / np.linalg.det(rule.whitening)
    assert shares.sum() == pytest.approx(1)
    for component, (mean, whitening) in enumerate(zip(rule.centers, rule.whitening, strict=True)):
        density = multivariate_normal(mean, np.linalg.inv(whitening @ whitening.T)).logpdf(rule.centers)
        expected = -density - np.log(shares[component] * 2 * np.pi)
        np.testing.assert_allclose(rule.scores(rule.centers)[:, component], expected, rtol=1e-6)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n", [2, 5, 90])
@pytest.mark.parametrize("k", [1, 2])
def test_tiny_and_repetitive_tables_get_an_answer(method, n, k):
    points = np.resize(np.array([[1, 0, 7], [0, 1, 7], [-1, -1, 7]], dtype=np.float32), (n, 3))
    clustering = fit(method, points, k)
    assert set(clustering.labels) - {NOISE} == set(range(clustering.k))
    assert METHODS[method].finds_k or clustering.k == k


def test_weights_act_as_copies():
    clustering = fit("kmeans", np.array([[0.0], [10.0], [500.0]]), 2, np.array([1e6, 2e6, 1e-6]))
    np.testing.assert_allclose(clustering.assigner.centers.ravel(), [10, 0], atol=1e-3)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("dbscan", {}, "no method 'dbscan'"),
        ("ward", {"device": "cuda"}, "CPU only"),
        ("hdbscan", {"k": 3}, "Drop -k"),
        ("hdbscan", {"consensus": True}, "Drop --consensus"),
        *[(name, {"weighted": True}, "Drop --row-weight") for name in ("gmm", "ward", "hdbscan")],
        *[(name, {"sizes": SizeLimits(2)}, "cannot keep to") for name in ("gmm", "ward", "hdbscan")],
        ("kmeans", {"sizes": SizeLimits(2), "weighted": True}, "whole rows"),
        ("kmeans", {"sizes": SizeLimits(2), "consensus": True}, "would break"),
    ],
)
def test_options_that_cannot_be_honoured_are_refused(name, options, message):
    with pytest.raises(InputError, match=message):
        check_request(name, **options)


def test_importing_the_registry_and_stability_loads_no_heavy_library():
    heavy = "{'sklearn', 'scipy.optimize', 'scipy.cluster', 'polars'}"
    script = f"import sys, kinfold.assess.stability; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_steered_centers_are_kept_though_others_cost_less():
    rng = np.random.default_rng(0)
    groups = np.arange(400) % 2
    points = np.c_[rng.uniform(-4, 4, 400), 3.6 * groups + rng.normal(0, 0.1, 400)]
    start = np.array([[0, 0], [0, 3.6]])
    kept, searched = (
        fit_method("kmeans", points, 2, None, rng, start=start, steered=s) for s in (True, False)
    )
    assert len(set(zip(kept.labels, groups, strict=True))) == 2
    assert searched.cost < kept.cost


@pytest.mark.parametrize("questions", ["ratings", "yes or no", "ratings and idle categories"])
def test_a_mixture_finds_the_groups_of_a_survey_and_not_its_answers(questions):
    rng = np.random.default_rng(1)
    group = rng.integers(0, 3, 900)
    typical = (np.arange(9) % 3 == group[:, None]).astype(float)
    points = np.clip(np.round(2 + 2 * typical + rng.normal(0, 0.7, typical.shape)), 1, 5)
    if questions == "yes or no":
        points = np.abs(typical - (rng.random(typical.shape) < 0.06))
    if "categories" in questions:
        points = np.hstack([points, *(0.707 * np.eye(4)[rng.integers(0, 4, 900)] for _ in range(2))])
    clustering = fit("gmm", points, range(2, 60))
    assert clustering.k == 3
    assert adjusted_rand(clustering.labels, group) > 0.85
