import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn import metrics
from sklearn.cluster import KMeans

from kinfold.assess import criteria
from kinfold.assess.choice import choose_k


def groups(seed=0, n=240):
    rng = np.random.default_rng(seed)
    return np.array([[0, 0, 0], [7, 0, 1], [2, 8, 0]])[np.arange(n) % 3] + rng.normal(size=(n, 3))


def sweep_of(points, **options):
    return choose_k(points, np.random.default_rng(0), ks=range(2, 7), **options).sweep


def test_scores_equal_scikit_learns():
    points = groups()
    for point in sweep_of(points):
        assert point.inertia == pytest.approx(np.square(points - point.centers[point.labels]).sum())
        assert point.silhouette == pytest.approx(metrics.silhouette_score(points, point.labels), abs=1e-6)
        assert point.calinski_harabasz == pytest.approx(metrics.calinski_harabasz_score(points, point.labels))
        assert point.davies_bouldin == pytest.approx(metrics.davies_bouldin_score(points, point.labels))


def test_whole_weights_score_as_repeated_rows():
    points, copies = groups(), np.random.default_rng(1).integers(1, 5, 240)
    repeated = np.repeat(points, copies, axis=0)
    for point in sweep_of(points, weights=copies.astype(float)):
        labels = np.repeat(point.labels, copies)
        assert point.inertia == pytest.approx(np.square(repeated - point.centers[labels]).sum())
        assert point.silhouette == pytest.approx(metrics.silhouette_score(repeated, labels), abs=1e-6)
        assert point.calinski_harabasz == pytest.approx(metrics.calinski_harabasz_score(repeated, labels))
        assert point.davies_bouldin == pytest.approx(metrics.davies_bouldin_score(repeated, labels))


@pytest.mark.parametrize(("method", "metric"), [("kmedians", "cityblock"), ("spherical", "cosine")])
def test_scores_use_the_fitted_metric(method, metric):
    points = groups() + 3
    for point in sweep_of(points, method=method):
        own = cdist(points, point.centers, metric)[np.arange(len(points)), point.labels]
        assert point.inertia == pytest.approx(own.sum())
        expected = metrics.silhouette_score(points, point.labels, metric=metric)
        assert point.silhouette == pytest.approx(expected, abs=1e-6)
        radius = [own[point.labels == cluster].mean() for cluster in range(point.k)]
        apart = cdist(point.centers, point.centers, metric)
        worst = [
            max((radius[a] + radius[b]) / apart[a, b] for b in range(point.k) if b != a)
            for a in range(point.k)
        ]
        assert point.davies_bouldin == pytest.approx(np.mean(worst))


@pytest.mark.parametrize("method", ["kmeans", "kmedians"])
def test_bic_is_the_likelihood_of_each_row_in_its_own_cluster(method):
    points = groups()
    for point in sweep_of(points, method=method):
        offsets = points - point.centers[point.labels]
        if method == "kmeans":
            density = stats.norm(scale=np.sqrt(np.square(offsets).mean()))
        else:
            density = stats.laplace(scale=np.abs(offsets).mean())
        shares = np.bincount(point.labels) / len(points)
        likelihood = density.logpdf(offsets).sum() + np.log(shares[point.labels]).sum()
        parameters = point.k * 3 + (point.k - 1) + 1
        assert point.bic == pytest.approx(parameters * np.log(len(points)) - 2 * likelihood)


def test_the_elbow_is_the_point_farthest_from_the_chord():
    ks, costs = [1, 2, 3, 4, 6], np.array([100.0, 60, 22, 19, 16])
    x, y = (np.array(ks) - 1) / 5, (costs - 16) / 84
    np.testing.assert_allclose(criteria.elbow(ks, costs), 1 - x - y, atol=1e-12)
    assert criteria.elbow(ks, costs).argmax() == 2
    assert not criteria.elbow(ks, [5.0] * 5).any()


def test_the_gap_statistic_follows_its_paper():
    points, rng = groups(), np.random.default_rng(5)

    def log_dispersion(rows, k):  # the paper's W: pairwise squared distances over twice the cluster's size
        labels = KMeans(k, n_init=3, random_state=0).fit_predict(rows)
        parts = [rows[labels == cluster] for cluster in range(k)]
        return np.log(sum(cdist(part, part, "sqeuclidean").sum() / (2 * len(part)) for part in parts))

    turned = (points - points.mean(0)) @ np.linalg.eigh(np.cov(points.T))[1]
    references = [rng.uniform(turned.min(0), turned.max(0), turned.shape) for _ in range(15)]
    for point in sweep_of(points, select="gap")[:3]:
        expected = [log_dispersion(reference, point.k) for reference in references]
        assert point.gap == pytest.approx(np.mean(expected) - log_dispersion(points, point.k), abs=0.05)
        assert 0.5 < point.gap_error / np.std(expected) < 2


def test_the_gap_rule_takes_the_first_k_within_an_error_of_the_next():
    gaps = {2: (0.1, 0.01), 3: (0.5, 0.01), 4: (0.52, 0.03), 5: (0.9, 0.01)}
    assert criteria.first_settled(gaps, [2, 3, 4, 5]) == 3
    assert criteria.first_settled(gaps, [4, 5]) == 5


def test_shorter_reference_tables_give_the_same_gap(monkeypatch):
    points = np.random.default_rng(0).normal(size=(6000, 3))
    costs = {1: 18_000.0, 2: 14_000.0, 3: 11_500.0}
    short = criteria.gap_statistic(points, None, "euclidean", costs, np.random.default_rng(1))
    monkeypatch.setattr(criteria, "GAP_ROWS", len(points))
    full = criteria.gap_statistic(points, None, "euclidean", costs, np.random.default_rng(1))
    for k in costs:
        assert short[k][0] == pytest.approx(full[k][0], abs=0.02)
        assert 0.5 < short[k][1] / full[k][1] < 2
