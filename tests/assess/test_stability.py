import json

import numpy as np
import pytest

from kinfold import InputError
from kinfold.assess.agreement import adjusted_rand
from kinfold.assess.stability import consensus, measure_stability
from kinfold.methods import METHODS, Ensemble, SizeLimits, fit_method
from tests.methods.shapes import blobs


def study(points, k, method="kmeans", weights=None, **options):
    rng = np.random.default_rng(0)
    clustering = fit_method(method, points, None if METHODS[method].finds_k else k, weights, rng, **options)
    return clustering, measure_stability(points, clustering, weights, rng)


@pytest.mark.parametrize("method", METHODS)
def test_separate_groups_always_come_back(method):
    points, _ = blobs([90, 60, 50], apart=12)
    clustering, stability = study(points, 3, method)
    assert stability.jaccard.shape == (3,) and stability.jaccard.min() > 0.95
    assert stability.ensemble.confidence(points, clustering.labels).mean() > 0.97
    assert not stability.estimated


def test_each_cluster_has_its_own_score():
    points, _ = blobs([600, 100], d=6, apart=30)
    clustering, stability = study(points, 4)
    real = clustering.labels[-1]
    assert stability.jaccard[real] > 0.99 and np.delete(stability.jaccard, real).max() < 0.75


def test_jaccard_agrees_with_a_naive_clusterboot():
    points, _ = blobs([100, 100, 100], apart=2.5)
    clustering, stability = study(points, 3)
    rng, scores = np.random.default_rng(1), []
    for _ in range(40):
        drawn = rng.integers(300, size=300)
        old, new = clustering.labels[drawn], fit_method("kmeans", points[drawn], 3, None, rng).labels
        overlap = [
            [((old == a) & (new == b)).sum() / ((old == a) | (new == b)).sum() for b in range(3)]
            for a in range(3)
        ]
        scores.append(np.max(overlap, axis=1))
    np.testing.assert_allclose(stability.jaccard, np.mean(scores, axis=0), atol=0.05)


def test_confidence_is_low_only_at_boundaries_and_survives_saving_and_renumbering():
    points, _ = blobs([200, 200, 200], apart=3)
    clustering, stability = study(points, 3)
    confidence = stability.ensemble.confidence(points, clustering.labels)
    nearest = clustering.assigner.assign(points)
    margin = nearest.runner_up_distance - nearest.distance
    assert confidence[margin > 1].min() == 1 and confidence[margin < 0.05].mean() < 0.8

    order = np.array([1, 2, 0])
    data, arrays = stability.ensemble.renumbered(order).to_data()
    loaded = Ensemble.from_data(json.loads(json.dumps(data)), arrays, 2, 3)
    labels = clustering.renumbered(order).labels
    np.testing.assert_array_equal(loaded.confidence(points, labels), confidence)
    np.testing.assert_array_equal(loaded.confidence(points[7:9], labels[7:9]), confidence[7:9])
    with pytest.raises(InputError, match="does not exist"):
        Ensemble.from_data(data, arrays, 2, 2)


def test_a_tiny_far_group_in_a_large_table_is_not_sampled_away():
    points, _ = blobs([30_000, 30_000, 8], apart=300)
    _, stability = study(points, 3)
    assert stability.estimated and stability.jaccard.min() > 0.99


def test_weights_decide_which_rows_are_drawn():
    points, _ = blobs([100, 100, 100], apart=12)
    _, stability = study(points, 2, weights=np.repeat([1.0, 1.0, 1e-9], 100))
    assert stability.jaccard.min() > 0.99


def test_refits_keep_to_the_size_limits():
    points = np.linspace(0, 1, 400)[:, None] ** 4
    _, stability = study(points, 2, sizes=SizeLimits(200, 200))
    assert stability.jaccard.min() > 0.9


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("n", "k"), [(2, 2), (5, 4), (6, 1)])
def test_resamples_with_fewer_rows_than_clusters_are_fine(method, n, k):
    points = np.random.default_rng(n).normal(size=(n, 2))
    clustering, stability = study(points, k, method)
    assert len(stability.jaccard) == clustering.k
    assert ((stability.jaccard > 0) & (stability.jaccard <= 1)).all()


@pytest.mark.parametrize("method", ["kmeans", "ward"])
def test_consensus_is_the_majority_of_its_voters(method):
    points, truth = blobs([100, 100, 100], apart=4)
    rng = np.random.default_rng(0)
    voted = consensus(points, fit_method(method, points, 3, None, rng), None, rng)
    votes = np.array([np.bincount(row, minlength=3) for row in voted.assigner.voters.ballots(points)])
    np.testing.assert_array_equal(votes[np.arange(300), voted.labels], votes.max(axis=1))
    assert adjusted_rand(voted.labels, truth) > 0.8
