import inspect
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import cluster
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from kinfold import KMeans, KMedians, MiniBatchKMeans, SphericalKMeans
from tests import oracle

ALL = [KMeans, KMedians, SphericalKMeans, MiniBatchKMeans]
PAIRS = [(KMeans, cluster.KMeans), (MiniBatchKMeans, cluster.MiniBatchKMeans)]
POINTS, GROUPS = oracle.blobs(900, 5, 4)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ALL)
def test_scikit_learns_checks(kind):
    failed = [
        result["check_name"]
        for result in check_estimator(kind(), on_fail=None)
        if result["status"] == "failed"
    ]
    assert failed == []


@pytest.mark.parametrize(("ours", "theirs"), PAIRS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32])
def test_parameters_attributes_and_types_match(ours, theirs, dtype):
    assert ours().get_params() == theirs().get_params() | {"device": "cpu", "seeding_power": None}
    assert list(inspect.signature(ours).parameters)[:-2] == list(inspect.signature(theirs).parameters)
    points = (10 * POINTS).astype(dtype)
    mine, peer = ours(4).fit(points), theirs(4).fit(points)
    for name in (name for name in vars(peer) if name.endswith("_")):
        assert type(getattr(mine, name)) is type(getattr(peer, name))
        assert np.asarray(getattr(mine, name)).dtype == np.asarray(getattr(peer, name)).dtype
    for method in ("predict", "transform"):
        assert getattr(mine, method)(points).dtype == getattr(peer, method)(points).dtype


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sparse.csr_matrix, sparse.coo_array])
@pytest.mark.parametrize("limits", [{}, {"tol": 0}, {"tol": 0.02}, {"max_iter": 1}, {"max_iter": 3}])
def test_given_centers_lead_where_scikit_learns_do(form, limits):
    points, weights = form(POINTS), np.arange(900) % 3 + 0.5
    start = np.r_[POINTS[:6], [[99.0] * 5]]  # the last one attracts no row
    mine, peer = (kind(7, init=start, **limits).fit(points, sample_weight=weights) for kind in PAIRS[0])
    np.testing.assert_array_equal(mine.labels_, peer.labels_)
    np.testing.assert_allclose(mine.cluster_centers_, peer.cluster_centers_)
    np.testing.assert_allclose(mine.transform(points), peer.transform(points), atol=1e-6)
    assert (mine.n_iter_, mine.inertia_) == (peer.n_iter_, pytest.approx(peer.inertia_))
    assert mine.score(points) == pytest.approx(peer.score(points))


@pytest.mark.parametrize(("ours", "theirs"), PAIRS)
@pytest.mark.parametrize(
    ("parameters", "points"),
    [
        ({"n_clusters": 0}, POINTS),
        ({"n_clusters": 2.0}, POINTS),
        ({"n_clusters": 901}, POINTS),
        ({"init": POINTS[:3]}, POINTS),
        ({"init": POINTS[:8, :2]}, POINTS),
        ({"tol": -1}, POINTS),
        ({}, POINTS[:, 0]),
        ({}, POINTS[:0]),
        ({}, [["a", "b"]]),
    ],
)
def test_errors_match(ours, theirs, parameters, points):
    ours(2).fit(POINTS)
    with pytest.raises(ValueError) as expected:
        theirs(**parameters).fit(points)
    with pytest.raises(expected.type) as raised:
        ours(**parameters).fit(points)
    assert str(raised.value) == str(expected.value)


def test_warnings_match():
    with pytest.warns(RuntimeWarning, match="Explicit initial center position"):
        KMeans(2, init=POINTS[:2], n_init=3).fit(POINTS)
    with pytest.warns(
        ConvergenceWarning, match=r"distinct clusters \(3\) found smaller than n_clusters \(5\)"
    ):
        KMeans(5).fit(np.repeat(POINTS[:3], 100, axis=0))
    with pytest.warns(RuntimeWarning, match="init_size=2 should be larger"):
        MiniBatchKMeans(4, init_size=2).fit(POINTS)


@pytest.mark.parametrize("kind", ALL)
def test_in_a_pipeline_with_feature_names(kind):
    frame = pd.DataFrame(POINTS, columns=list("abcde"))
    with pytest.raises(NotFittedError):
        kind().predict(frame)
    pipeline = make_pipeline(StandardScaler(), kind(random_state=0)).set_output(transform="pandas")
    name = kind.__name__.lower()
    best = GridSearchCV(clone(pipeline), {f"{name}__n_clusters": [2, 4]}, cv=2).fit(frame).best_estimator_
    restored = pickle.loads(pickle.dumps(best))
    assert adjusted_rand_score(restored.predict(frame), GROUPS) > 0.98
    assert list(restored.transform(frame).columns) == [f"{name}{c}" for c in range(4)]
    with pytest.raises(ValueError, match="feature names"):
        restored[-1].predict(frame[list("edcba")])


@pytest.mark.parametrize("kind", [KMeans, MiniBatchKMeans])
@pytest.mark.parametrize(
    "init", ["random", "k-means++", lambda X, k, random_state: random_state.permutation(X)[:k]]
)
def test_restarts_keep_the_best(kind, init):
    model = kind(4, init=init, n_init=30, random_state=0).fit(POINTS)
    assert adjusted_rand_score(model.labels_, GROUPS) > 0.98
    oracle.assert_nearest(POINTS, model.cluster_centers_, model.labels_)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_partial_fit_keeps_running_means(form):
    models = [kind(4, init=POINTS[:4], reassignment_ratio=0) for kind in PAIRS[1]]
    for batch in np.array_split(POINTS, 6):
        mine, peer = (model.partial_fit(form(batch), sample_weight=np.arange(150) % 4) for model in models)
        np.testing.assert_allclose(mine.cluster_centers_, peer.cluster_centers_)
        assert (mine.n_steps_, mine.inertia_) == (peer.n_steps_, pytest.approx(peer.inertia_))


def test_mini_batches_are_drawn_by_weight():
    points, weights = np.repeat([[0.0], [10.0], [500.0]], 2000, axis=0), np.repeat([1e6, 1e6, 1e-6], 2000)
    model = MiniBatchKMeans(2, random_state=0).fit(points, sample_weight=weights)
    np.testing.assert_allclose(np.sort(model.cluster_centers_[:, 0]), [0, 10], atol=1e-6)


def test_a_starved_center_starts_anew():
    model = MiniBatchKMeans(2, init=np.array([POINTS[0], [1e3] * 5]), batch_size=100, random_state=0).fit(
        POINTS
    )
    assert np.bincount(model.labels_, minlength=2).min() > 100


def test_directions_ignore_length_and_zero_rows():
    rng = np.random.default_rng(0)
    groups = np.arange(300) % 3
    points = (np.eye(3)[groups] + 0.05 * rng.normal(size=(300, 3))) * rng.uniform(1, 1000, (300, 1))
    model = SphericalKMeans(3, random_state=0).fit(np.r_[points, np.zeros((1, 3))])
    assert adjusted_rand_score(model.labels_[:-1], groups) == 1
    np.testing.assert_allclose(np.linalg.norm(model.cluster_centers_, axis=1), 1)
    np.testing.assert_array_equal(model.transform(np.zeros((1, 3))), 1)


def test_the_estimators_load_without_polars():
    code = "import sys; sys.modules['polars'] = None; import kinfold; print(kinfold.KMeans(2))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "KMeans(n_clusters=2)\n"
