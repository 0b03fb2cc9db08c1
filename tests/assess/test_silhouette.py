import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import metrics

from kinfold import InputError, silhouette_samples, silhouette_score
from tests import oracle


def naive(points, labels, metric="euclidean"):
    distances = cdist(points, points, metric)
    np.fill_diagonal(distances, 0)
    return metrics.silhouette_samples(distances, labels, metric="precomputed")


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "cosine"])
@pytest.mark.parametrize(("n", "k"), [(5, 2), (2500, 2), (400, 150)])
def test_against_a_distance_matrix(form, metric, n, k):
    points, groups = oracle.blobs(n, 7, k)
    scores = silhouette_samples(form(points), groups, metric=metric)
    np.testing.assert_allclose(
        scores, naive(points, groups, metric), atol=1e-6 if form is sparse.csr_array else 1e-12
    )


@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (1e6, 1), (0, 1e25), (0, 1e-25)])
def test_float32_at_any_offset_and_unit(offset, unit):
    points, groups = oracle.blobs(700, 5, 4)
    points = (points * unit + offset).astype(np.float32)
    np.testing.assert_allclose(silhouette_samples(points, groups), naive(points, groups), atol=1e-5)


def test_weights_act_as_copies():
    points, groups = oracle.blobs(200, 3, 3)
    copies = np.arange(200) % 4
    expected = naive(np.repeat(points, copies, axis=0), np.repeat(groups, copies)).mean()
    assert silhouette_score(points, groups, sample_weight=copies) == pytest.approx(expected)


def test_a_sample_is_the_one_scikit_learn_takes():
    points, groups = oracle.blobs(500, 3, 3)
    expected = metrics.silhouette_score(points, groups, sample_size=100, random_state=4)
    assert silhouette_score(points, groups, sample_size=100, random_state=4) == pytest.approx(expected)


def test_edges():
    values = [[0], [1], [50]]
    np.testing.assert_allclose(silhouette_samples(values, list("aab")), [49 / 50, 48 / 49, 0])
    assert silhouette_score(np.ones((4, 2)), [0, 0, 1, 1]) == 0
    for labels in ("aaa", "abc"):
        with pytest.raises(InputError, match="Number of labels"):
            silhouette_score(values, list(labels))
    with pytest.raises(InputError, match="NaN"):
        silhouette_score([[0], [np.nan], [5]], list("aab"))
