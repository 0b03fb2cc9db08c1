"""The estimators on Dask collections give what they give in memory."""

import pickle
import tracemalloc

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from kinfold import InputError, KMeans, KMedians, MiniBatchKMeans, SphericalKMeans
from tests import oracle

POINTS, GROUPS = oracle.blobs(900, 5, 4)
WHOLE = (10 * POINTS).astype(np.int64)
WEIGHTS = np.arange(900) % 3 * 0.7
MANY = oracle.blobs(300_000, 3, 7, spread=3.0)[0]


def chunked(values, size=250):
    return da.from_array(values, chunks=(size, *values.shape[1:]))


def unknown(values, cuts=(0, 300, 300, 700)):
    """Partitions of unknown size, some of them empty."""
    shape = np.nan, *values.shape[1:]
    return da.concatenate([da.from_delayed(dask.delayed(p), shape, p.dtype) for p in np.split(values, cuts)])


def framed(values):
    return dd.from_pandas(pd.DataFrame(values, columns=list("abcde")), npartitions=3)


def exploding(columns):
    return da.from_delayed(dask.delayed(int)("never"), (900, columns), float)


@pytest.fixture(params=["threads", "cluster"])
def scheduler(request):
    if request.param == "cluster":
        request.getfixturevalue("cluster")


FORMS = {
    "rows": chunked,
    "persisted": lambda values: chunked(values).persist(),
    "persisted by columns": lambda values: chunked(values).map_blocks(np.asfortranarray).persist(),
    "column chunks": lambda values: da.from_array(values, chunks=(400, 2)),
    "unknown sizes": unknown,
    "filtered": lambda values: (wide := da.from_array(values, chunks=(400, 2)))[wide[:, 0] < np.inf],
    "frame": framed,
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("values", [POINTS, WHOLE], ids=["float", "int"])
def test_every_form_gives_the_in_memory_result(scheduler, form, values):
    data = FORMS[form](values)
    mine, expected = (KMeans(6, init=values[:6]).fit(X) for X in (data, values))
    np.testing.assert_allclose(mine.cluster_centers_, expected.cluster_centers_, atol=1e-12)
    assert (mine.n_iter_, mine.inertia_) == (expected.n_iter_, pytest.approx(expected.inertia_, rel=1e-12))
    labels, predicted, distances = dask.compute(mine.labels_, mine.predict(data), mine.transform(data))
    np.testing.assert_array_equal(labels, expected.labels_, strict=True)
    np.testing.assert_array_equal(predicted, labels)
    np.testing.assert_allclose(distances, expected.transform(values), atol=1e-9)
    assert mine.score(data) == pytest.approx(-expected.inertia_)


@pytest.mark.parametrize("form", [chunked, unknown])
@pytest.mark.parametrize(
    "weigh",
    [list, lambda w: chunked(w, 400), unknown, lambda w: dd.from_pandas(pd.Series(w), npartitions=2)],
    ids=["list", "other chunks", "unknown sizes", "series"],
)
def test_weights_in_any_chunks(scheduler, form, weigh):
    mine = KMeans(4, init=POINTS[:4]).fit(form(POINTS), sample_weight=weigh(WEIGHTS))
    expected = KMeans(4, init=POINTS[:4]).fit(POINTS, sample_weight=WEIGHTS)
    np.testing.assert_allclose(mine.cluster_centers_, expected.cluster_centers_)
    assert mine.inertia_ == pytest.approx(expected.inertia_)
    assert mine.score(form(POINTS), sample_weight=2) == pytest.approx(2 * expected.score(POINTS))


@pytest.mark.parametrize("kind", [KMeans, SphericalKMeans])
@pytest.mark.parametrize(("n", "k"), [(60, 3), (900, 4), (300_000, 1), (300_000, 5)])
def test_the_default_fit_follows_the_one_in_memory(cluster, kind, n, k):
    values = MANY[np.argsort(MANY[:n, 0])].astype(np.float32)
    mine, expected = (kind(k, random_state=1).fit(X) for X in (chunked(values, n // 5), values))
    assert mine.cluster_centers_.dtype == np.float32
    assert mine.inertia_ == pytest.approx(expected.inertia_, rel=2e-3)
    np.testing.assert_array_equal(mine.labels_, mine.predict(values))


@pytest.mark.parametrize("kind", [KMeans, MiniBatchKMeans])
@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize(
    "init", ["random", "k-means++", lambda X, k, random_state: X[random_state.permutation(900)[:k]]]
)
def test_restarts_keep_the_best(kind, init, weights):
    model = kind(4, init=init, n_init=30, random_state=0).fit(chunked(POINTS), sample_weight=weights)
    assert adjusted_rand_score(model.labels_.compute(), GROUPS) > 0.98


@pytest.mark.parametrize("model", [KMeans(5), KMeans(5, n_init=1), MiniBatchKMeans(5)], ids=str)
def test_a_fit_takes_few_passes_and_finds_a_rare_far_group(model):
    values, reads = np.r_[MANY, MANY[:20] + 1e4], []

    def read(block):
        reads.append(1)
        return block

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("kinfold.backends.dask.scheduling.MEMORY_LIMIT", 1000)
        data = chunked(values, 100_000).map_blocks(read, meta=values[:0])
        model.set_params(random_state=0).fit(data)
    assert 4 <= len(reads) / 4 <= 20
    if isinstance(model, KMeans):
        assert model.cluster_centers_.max() > 9000
    assert model.inertia_ == pytest.approx(oracle.costs(values, model.cluster_centers_).min(axis=1).sum())


def test_partial_fit_keeps_running_means(scheduler):
    mine, expected = (MiniBatchKMeans(4, init=POINTS[:4], reassignment_ratio=0) for _ in range(2))
    for batch, weights in zip(np.split(POINTS, 3), np.split(WEIGHTS, 3), strict=True):
        mine.partial_fit(chunked(batch, 70), sample_weight=weights)
        expected.partial_fit(batch, sample_weight=weights)
        np.testing.assert_allclose(mine.cluster_centers_, expected.cluster_centers_)
        assert mine.inertia_ == pytest.approx(expected.inertia_)


def test_a_starved_center_starts_anew():
    model = MiniBatchKMeans(2, init=np.array([POINTS[0], [1e3] * 5]), random_state=0)
    model.partial_fit(chunked(POINTS), sample_weight=WEIGHTS)
    assert np.abs(model.cluster_centers_).max() < 100
    assert MiniBatchKMeans(4).partial_fit(chunked(POINTS)).cluster_centers_.shape == (4, 5)


def test_empty_clusters_are_refilled_as_in_memory(scheduler):
    start = np.r_[POINTS[:3], np.full((2, 5), 99.0)]
    mine, expected = (KMeans(5, init=start).fit(X, sample_weight=WEIGHTS) for X in (unknown(POINTS), POINTS))
    np.testing.assert_allclose(mine.cluster_centers_, expected.cluster_centers_)
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(3\)"):
        assert KMeans(5, init=start).fit(chunked(np.repeat(POINTS[:3], 300, axis=0))).n_iter_ < 5


@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_rows_of_zeros_have_no_direction(scheduler, weights):
    values = np.where(np.arange(900)[:, None] < 320, 0.0, POINTS)
    mine, expected = (
        SphericalKMeans(4, init=POINTS[:4]).fit(X, sample_weight=weights) for X in (unknown(values), values)
    )
    np.testing.assert_allclose(mine.cluster_centers_, expected.cluster_centers_)
    assert mine.inertia_ == pytest.approx(expected.inertia_)


@pytest.mark.parametrize("kind", [KMeans, KMedians])
def test_predictions_are_lazy_and_follow_the_chunks(kind):
    model = kind(4).fit(POINTS)
    assert model.predict(exploding(5)).shape == (900,)
    assert model.transform(chunked(POINTS)).chunks == (chunked(POINTS).chunks[0], (4,))
    np.testing.assert_array_equal(model.predict(chunked(POINTS)), model.labels_)


def test_labels_join_the_frame_they_came_from(scheduler, tmp_path):
    framed(POINTS).assign(note="text").to_parquet(tmp_path)
    frame = dd.read_parquet(tmp_path)
    model = KMeans(4, random_state=0).fit(frame[["a", "b"]])
    assert list(model.feature_names_in_) == ["a", "b"]
    joined = frame.assign(cluster=model.labels_).compute()
    np.testing.assert_array_equal(joined["cluster"], model.predict(joined[["a", "b"]]))
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame[["b", "a"]])


def test_a_pickle_leaves_the_rows_behind(cluster):
    model = KMeans(4, random_state=0).fit(chunked(POINTS).persist())
    stored = pickle.dumps(model)
    assert len(stored) < 2000
    np.testing.assert_array_equal(pickle.loads(stored).predict(POINTS), model.labels_)


def test_medians_are_refused_before_any_work():
    with pytest.raises(InputError, match="KMedians cannot be fitted on Dask"):
        KMedians(3).fit(exploding(5))


def second_partition(block):
    return da.concatenate([chunked(POINTS), da.from_delayed(dask.delayed(block), (10, 5), float)])


@pytest.mark.parametrize(
    ("data", "weights", "words"),
    [
        (da.concatenate([chunked(POINTS), exploding(5)]), None, "could not compute a partition.*never"),
        (second_partition(np.zeros((10, 4))), None, r"shape \(10, 4\).*5 columns"),
        (second_partition(np.full((10, 5), np.nan)), None, "contains NaN"),
        (da.ma.masked_greater(chunked(POINTS), 5), None, "contains NaN"),
        (framed(WHOLE).astype("Int64").mask(framed(WHOLE) > 50), None, "contains NaN"),
        (framed(POINTS).assign(note="text"), None, r"\['note'\] do not hold numbers"),
        (
            framed(POINTS).map_partitions(
                lambda p: p[p.columns[::-1]], meta=framed(POINTS), enforce_metadata=False
            ),
            None,
            "has the columns",
        ),
        (framed(POINTS)["a"], None, "Expected 2D"),
        (chunked(POINTS[:, 0]), None, "Expected 2D"),
        (chunked(POINTS + 1j), None, "complex128"),
        (chunked(POINTS).map_blocks(sparse.csr_array), None, "dense NumPy blocks"),
        (unknown(POINTS[:0]), None, "no rows"),
        (unknown(POINTS[:2]), None, "n_samples=2 should be >= n_clusters=3"),
        (unknown(POINTS), WEIGHTS[1:], "one weight for each of the 900 rows"),
        (chunked(POINTS), chunked(WEIGHTS - 0.1), "not negative"),
        (chunked(POINTS), 0 * WEIGHTS, "not all zero"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_named(scheduler, data, weights, words):
    with pytest.raises(ValueError, match=words):
        KMeans(3).fit(data, sample_weight=weights)


def mapped_chunks(mapped):
    return da.from_array(mapped, chunks=(25_000, -1), name=False)


@pytest.mark.parametrize(
    ("kind", "wrap"), [(KMeans, np.asanyarray), (MiniBatchKMeans, np.asanyarray), (KMeans, mapped_chunks)]
)
def test_a_memory_map_is_not_copied(kind, wrap, tmp_path):
    np.save(tmp_path / "rows.npy", oracle.blobs(100_000, 100, 3)[0].astype(np.float32))
    mapped = np.load(tmp_path / "rows.npy", mmap_mode="r")
    data, model = wrap(mapped), kind(3, random_state=0)
    model.fit(wrap(mapped[:30_000]))  # compiling allocates too
    tracemalloc.start()
    np.asarray(model.fit(data).predict(data))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.6 * mapped.nbytes
