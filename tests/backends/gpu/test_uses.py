"""The estimators and the silhouette with device="cuda"."""

import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from scipy import sparse

import kinfold
from kinfold import InputError, KMeans, KMedians, MiniBatchKMeans, SphericalKMeans
from kinfold.backends import as_rows
from kinfold.backends.protocol import Pace
from kinfold.kmeans.seeding import seed_by_distance
from tests import oracle


@pytest.mark.parametrize(("model", "metric"), [(KMeans, "euclidean"), (SphericalKMeans, "cosine")])
def test_the_default_fit_is_as_good_as_the_cpus_and_repeats(model, metric, scaled):
    points = oracle.blobs(scaled(120, 400_000), 6, k := scaled(2, 100))[0].astype(np.float32)
    first, second = (model(k, device="cuda", random_state=0).fit(points) for _ in range(2))
    assert first.inertia_ <= 1.002 * model(k, random_state=0).fit(points).inertia_
    np.testing.assert_array_equal(first.cluster_centers_, second.cluster_centers_)
    oracle.assert_nearest(points, first.cluster_centers_, first.labels_, metric)
    np.testing.assert_array_equal(first.predict(points), first.labels_)


def test_a_large_sample_stays_on_the_card(monkeypatch):
    monkeypatch.setattr("kinfold.backends.gpu.rows._HOST_VALUES", 0)
    points, _ = oracle.blobs(600, 2, 3)
    run = (rows := as_rows(points, metric="cosine", device="cuda")).start(1)
    run.assign(oracle.unit(points[:1]), Pace(0))
    sample = run.sample(0.0, np.array([0.2]), seed=1)
    assert type(sample) is type(rows) and sample.n == pytest.approx(120, rel=0.3)
    np.testing.assert_allclose(sample.weights_at(np.arange(sample.n)), 5)
    assert oracle.costs(sample.take(np.arange(sample.n)), oracle.unit(points)).min(axis=1).max() < 1e-20


@pytest.mark.parametrize("power", [None, 0.0, np.inf])
def test_seeding_draws_as_the_cpu_does(power):
    points, weights = oracle.blobs(100, 3, 4)[0], np.arange(100.0) % 3
    ours, theirs = (
        seed_by_distance(as_rows(points, weights, device=device), 6, np.random.default_rng(0), power)
        for device in ("cuda", "cpu")
    )
    np.testing.assert_array_equal(ours, theirs)


def test_fewer_distinct_rows_than_clusters():
    points = np.repeat(np.float32([[0, 0.1], [1, 0], [5, 5]]), 50, axis=0)
    with pytest.warns(match="distinct clusters"):
        model = KMeans(4, n_init=1, device="cuda", random_state=0).fit(points)
    assert model.inertia_ == 0


def test_a_row_of_zeros_moves_no_direction():
    points = np.r_[oracle.blobs(60, 3, 2)[0], np.zeros((5, 3))]
    ours, theirs = (SphericalKMeans(2, init=points[:2], device=on).fit(points) for on in ("cuda", "cpu"))
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-12)
    np.testing.assert_allclose(ours.transform(points), theirs.transform(points), atol=1e-12)


def test_mini_batches_match_the_cpu():
    points = oracle.blobs(180, 4, 3)[0]
    ours, theirs = (MiniBatchKMeans(3, init=points[:3], random_state=0, device=on) for on in ("cuda", "cpu"))
    for model in ours, theirs:
        model.partial_fit(points[:100]).partial_fit(points[100:])
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-12)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("weighted", [False, True])
def test_silhouette(metric, weighted, scaled):
    points, labels = oracle.blobs(n := scaled(140, 5000), 5, 2, spread=1.0)
    labels[7], weights = 9, np.arange(n) % 3 if weighted else None
    ours, theirs = (
        kinfold.silhouette_samples(points, labels, metric=metric, sample_weight=weights, device=device)
        for device in ("cuda", "cpu")
    )
    np.testing.assert_allclose(ours, theirs, atol=1e-10)


def test_float32_squares_that_overflow_are_measured_in_float64():
    points = np.float32([[0, 1], [1, 0], [2, 2], [3e30, 0]])
    found = as_rows(points, device="cuda").distances(points[:2])
    np.testing.assert_allclose(found, np.sqrt(oracle.costs(points, points[:2])), rtol=1e-6)


@pytest.mark.parametrize(
    ("use", "words"),
    [
        (lambda points: KMedians(2, device="cuda").fit(points), "cannot be fitted on a GPU"),
        (lambda points: KMeans(2, device="cuda").fit(sparse.csr_array(points)), "dense rows"),
        (lambda points: KMeans(2, device="gpu").fit(points), "no device 'gpu'"),
        (lambda points: KMeans(2, device="cuda").fit(points * [1, np.nan]), "NaN"),
    ],
)
def test_refusals(use, words):
    with pytest.raises(InputError, match=words):
        use(oracle.blobs(20, 2, 2)[0])


def test_too_many_rows_for_the_card_are_refused(cramped):
    cramped(1000)
    with pytest.raises(InputError, match="GB on the GPU"):
        KMeans(2, device="cuda").fit(np.ones((500, 2)))


def test_no_card_is_an_error_and_the_path_imports_no_table_library():
    program = """
import sys
sys.modules.update(dict.fromkeys(["polars", "plotly", "jinja2", "typer", "rich", "dask", "pandas"]))
import kinfold, numpy
try:
    kinfold.KMeans(2, device="cuda").fit(numpy.eye(3))
except kinfold.InputError as error:
    print(error, kinfold.silhouette_score.__name__)
"""
    hidden = os.environ | {"TRITON_INTERPRET": "0", "CUDA_VISIBLE_DEVICES": ""}
    output = subprocess.check_output([sys.executable, "-c", program], env=hidden, text=True)
    assert output.startswith("Cannot run on 'cuda'")


@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_arrays_on_the_card_are_used_in_place_and_answered_in_kind(library, card):
    def given(array):
        return torch.as_tensor(array, device=card) if library == "torch" else cupy.asarray(array)

    cupy = library == "cupy" and pytest.importorskip("cupy")
    points, weights = oracle.blobs(300_000, 8, 6)[0].astype(np.float32), np.arange(300_000) % 3
    data = given(points)
    assert as_rows(data).storage.values.data_ptr() == torch.as_tensor(data).data_ptr()
    model = KMeans(6, init=data[:6]).fit(data, sample_weight=given(weights))
    expected = KMeans(6, init=points[:6]).fit(points, sample_weight=weights)
    np.testing.assert_allclose(model.cluster_centers_, expected.cluster_centers_, atol=1e-5)
    assert {type(model.labels_), type(model.predict(data)), type(model.transform(data))} == {type(data)}
    assert (model.predict(data) == model.labels_).all()
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).labels_, model.predict(points))
    assert kinfold.silhouette_score(data, model.labels_, sample_size=2000, random_state=0) == pytest.approx(
        kinfold.silhouette_score(points, expected.labels_, sample_size=2000, random_state=0), abs=1e-4
    )
    for few in (50, 500):  # sizes at which the search takes other ways
        assert type(KMeans(3, random_state=0).fit(data[:few]).labels_) is type(data)
    strided = data[:500, ::2] if library == "torch" else data[499::-1, ::2]
    assert KMeans(2, init=points[:2, ::2]).fit(strided).inertia_ == pytest.approx(
        KMeans(2, init=points[:2, ::2]).fit(points[:500, ::2]).inertia_
    )


def test_other_types_streams_and_threads(card):
    points = torch.as_tensor(oracle.blobs(200_000, 8, 6)[0], device=card).bfloat16().requires_grad_()
    expected = KMeans(6, random_state=0).fit(points.float())
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        np.testing.assert_array_equal(KMeans(6, random_state=0).fit(points).inertia_, expected.inertia_)
    with torch.device("cuda"):
        assert KMeans(6, init=points[:6], max_iter=2).fit(points).n_iter_ == 2
    with ThreadPoolExecutor(4) as pool:
        costs = pool.map(lambda _: KMeans(6, random_state=0).fit(points).inertia_, range(8))
    assert set(costs) == {expected.inertia_}
    with pytest.raises(InputError, match="last GPU here"):
        KMeans(2, device="cuda:99").fit(np.eye(3))
