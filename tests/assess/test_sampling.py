import tracemalloc

import numpy as np
import pytest
from sklearn.metrics import silhouette_samples

from kinfold.assess.sampling import row_keys, sample_by_group, sample_table, systematic
from kinfold.assess.scores import table_silhouette
from kinfold.backends import as_rows


def test_a_systematic_draw_repeats_each_position_as_often_as_expected():
    expected = np.random.default_rng(0).uniform(0, 3, 200) * (np.arange(200) % 5 > 0)
    draws = np.array(
        [np.bincount(systematic(expected, np.random.default_rng(s)), minlength=200) for s in range(300)]
    )
    assert np.abs(draws - expected).max() < 1
    np.testing.assert_allclose(draws.mean(axis=0), expected, atol=0.12)


@pytest.mark.parametrize("weighted", [False, True])
def test_every_group_is_sampled_and_keeps_its_weight(weighted):
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.repeat([-1, 0, 1, 3], [500, 50_000, 30, 1]))
    weights = rng.lognormal(size=len(labels)) if weighted else None
    sample = sample_by_group(labels, 1000, rng, weights)
    assert sample.estimated
    assert len(sample.indices) <= 1000
    assert np.count_nonzero(labels[sample.indices] == 1) >= 20
    np.testing.assert_allclose(
        np.bincount(labels[sample.indices] + 1, sample.weights), np.bincount(labels + 1, weights)
    )


def test_a_table_sample_keeps_heavy_rows_and_drops_weightless_ones():
    rng = np.random.default_rng(0)
    points, weights = rng.normal(size=(20_000, 2)), np.tile([1.0, 0.0], 10_000)
    weights[10] = 5_000
    sample = sample_table(as_rows(points, weights), weights, 1000, rng)
    assert weights[sample.indices].min() > 0
    assert sample.weights.sum() == pytest.approx(weights.sum())
    assert sample.weights[sample.indices == 10] == pytest.approx([5_000], rel=0.02)


def test_row_keys_ignore_the_sign_of_zero_and_the_memory_order():
    keys = row_keys(np.asfortranarray([[0.0, 1], [-0.0, 1], [1, 0]]))
    assert keys[0] == keys[1] != keys[2]


def test_a_large_silhouette_is_estimated_in_little_memory_and_scores_its_small_cluster():
    rng = np.random.default_rng(0)
    labels = np.repeat([0, 1, 2], [120_000, 79_970, 30])
    points = rng.normal(size=(200_000, 5)) + np.array([0, 4, 12])[labels, None]
    table_silhouette(points[::100], labels[::100], rng)  # compiling is not what is measured
    tracemalloc.start()
    found = table_silhouette(points, labels, rng)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    rows = np.r_[0:199_970:50, 199_970:200_000]
    values = silhouette_samples(points[rows], labels[rows])
    expected = np.bincount(labels[rows], values) / np.bincount(labels[rows])
    assert found.estimated
    assert peak < 100e6
    np.testing.assert_allclose(found.by_cluster, expected, atol=0.01)
    assert found.score == pytest.approx(np.average(expected, weights=np.bincount(labels)), abs=0.01)


def test_silhouette_edges():
    points, rng = np.array([[0.0], [1], [50]]), np.random.default_rng(0)
    found = table_silhouette(points, np.array([0, 0, 1]), rng)
    assert not found.estimated
    np.testing.assert_allclose(found.by_cluster, [(49 / 50 + 48 / 49) / 2, 0])
    for labels in ([0, 0, 0], [0, 1, 2], [-1, -1, -1], [0, 0, -1]):
        assert table_silhouette(points, np.array(labels), rng).score is None
