"""What is special about Dask: workers that die, state that is lost, and many partitions."""

import gc
import os
import signal
import time
from contextlib import nullcontext

import dask
import dask.array as da
import numpy as np
import pytest

from kinfold import InputError, kmeans
from kinfold.backends import as_rows
from kinfold.backends.dask import cache, scheduling
from kinfold.backends.dask.partitions import Partitions
from kinfold.backends.protocol import Pace
from tests import oracle

POINTS = oracle.blobs(40_000, 5, 9, spread=1.0)[0]
WEIGHTS = np.random.default_rng(0).exponential(size=len(POINTS))


def weighted_rows(size=7000, points=POINTS, metric="euclidean"):
    return as_rows(da.from_array(points, chunks=(size, -1)), WEIGHTS[: len(points)], metric)


def assert_same_bits(fit, other):
    np.testing.assert_array_equal(fit.centers, other.centers)
    assert (fit.cost, fit.n_iter) == (other.cost, other.n_iter)


def cached_bytes(client):
    return sum(client.run(lambda: cache.CACHE.nbytes).values())


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        gc.collect()  # an earlier error's traceback can keep a run alive
        time.sleep(0.02)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("room", [0, 300_000])
def test_state_that_does_not_fit_is_dropped_without_changing_a_bit(monkeypatch, metric, room):
    kept = kmeans.refine(weighted_rows(metric=metric), POINTS[:7], max_iter=15)
    monkeypatch.setattr(cache, "_room", lambda: room)
    rows = weighted_rows(metric=metric)
    assert_same_bits(kmeans.refine(rows, POINTS[:7], max_iter=15), kept)
    run = rows.start(7)
    run.assign(POINTS[:7], Pace(0))
    assert room / 3 <= cache.CACHE.nbytes <= room


def test_a_nearly_full_worker_keeps_no_state(cluster):
    def set_mark(mark):
        before, cache._NEARLY_FULL = cache._NEARLY_FULL, mark
        return before

    eventually(lambda: cached_bytes(cluster) == 0)
    usual = min(cluster.run(set_mark, 0.01).values())
    run, plain = weighted_rows().start(3), as_rows(da.from_array(POINTS, chunks=(7000, -1))).start(3)
    for each in (run, plain):  # rows without weights always lie where they can be visited directly
        each.assign(POINTS[:3], Pace(0))
    cluster.run(set_mark, usual)
    assert cached_bytes(cluster) == 0
    assert run.cost() == pytest.approx(WEIGHTS @ oracle.costs(POINTS, POINTS[:3]).min(axis=1))


def test_grouped_bounds_survive_between_tasks():
    points = oracle.blobs(3000, 200, 4)[0]
    fit = kmeans.refine(weighted_rows(1000, points), points[:40], max_iter=6)
    expected = kmeans.refine(as_rows(points, WEIGHTS[:3000]), points[:40], max_iter=6)
    np.testing.assert_allclose(fit.centers, expected.centers, atol=1e-10)


@pytest.mark.parametrize("size", [7000, 1000])
def test_a_seed_gives_the_same_bits_on_any_workers(dask_client, monkeypatch, size):
    monkeypatch.setattr("kinfold.backends.dask.partitions._GATHERED", 0)  # 40 partitions then form a tree
    fits = []
    for scheduler in (nullcontext(), dask_client.as_current()):
        with scheduler:
            fits.append(kmeans.search(weighted_rows(size), 6, np.random.default_rng(0)))
    assert_same_bits(*fits)
    costs = oracle.costs(POINTS, fits[0].centers).min(axis=1)
    assert fits[0].cost == pytest.approx(WEIGHTS @ costs)


def test_a_killed_worker_changes_nothing(cluster, monkeypatch):
    expected = kmeans.refine(weighted_rows(), POINTS[:7], max_iter=10)
    fold, passes, before = Partitions.fold, [], cluster.run(os.getpid)

    def fold_and_kill(self, *arguments):
        passes.append(1)
        if len(passes) == 4:
            sizes = cluster.run(lambda: cache.CACHE.nbytes)
            os.kill(before[max(sizes, key=sizes.get)], signal.SIGKILL)
        return fold(self, *arguments)

    monkeypatch.setattr(Partitions, "fold", fold_and_kill)
    # On a busy machine the restart can outlast the 15 s after which the cluster gives a worker up.
    with dask.config.set({"distributed.deploy.lost-worker-timeout": "5 minutes"}):
        assert_same_bits(kmeans.refine(weighted_rows(), POINTS[:7], max_iter=10), expected)
        cluster.wait_for_workers(2, timeout=120)
    assert cluster.run(os.getpid) != before


def test_passes_that_skip_the_scheduler_give_its_bits(cluster, monkeypatch):
    answers, run_directly = [], scheduling.run_directly
    monkeypatch.setattr(
        scheduling, "run_directly", lambda *given: answers.append(run_directly(*given)) or answers[-1]
    )
    direct = kmeans.refine(as_rows(da.from_array(POINTS, chunks=(7000, -1))), POINTS[:7], max_iter=5)
    assert len(answers) == 6 and all(answers)
    monkeypatch.setattr(scheduling, "run_directly", lambda *given: {})
    assert_same_bits(
        kmeans.refine(as_rows(da.from_array(POINTS, chunks=(7000, -1))), POINTS[:7], max_iter=5), direct
    )


def test_partitions_that_all_lie_on_one_worker_are_shared_out(cluster, monkeypatch):
    monkeypatch.setattr("kinfold.backends.dask.balance._WORTH_MOVING", 0)
    expected = kmeans.refine(as_rows(da.from_array(POINTS, chunks=(5000, -1))), POINTS[:7], max_iter=3)
    data = cluster.persist(da.from_array(POINTS, chunks=(5000, -1)) + 0, workers=[min(cluster.nthreads())])
    rows = as_rows(data)
    assert_same_bits(kmeans.refine(rows, POINTS[:7], max_iter=3), expected)
    assert [len(group) for group in rows.partitions._groups] == [len(POINTS) // 10_000] * 2


def test_persisted_rows_are_used_in_place_and_nothing_is_left(cluster):
    def held():
        return cluster.run_on_scheduler(
            lambda dask_scheduler: sum(task.nbytes for task in dask_scheduler.tasks.values() if task.who_has)
        )

    eventually(lambda: held() == cached_bytes(cluster) == 0)
    data = da.from_array(POINTS, chunks=(7000, -1)).persist()
    run = as_rows(data).start(3)
    run.assign(POINTS[:3], Pace(0))
    assert held() < 1.1 * POINTS.nbytes
    assert cached_bytes(cluster) >= 8 * len(POINTS)
    del run, data
    eventually(lambda: held() == cached_bytes(cluster) == 0)
    with pytest.raises(InputError, match="NaN"):
        as_rows(
            da.from_array(np.r_[POINTS, POINTS[:1] * np.nan], chunks=(7000, -1)), metric="cosine"
        ).variance()
    eventually(lambda: held() == 0)


def test_a_source_that_changes_is_refused(monkeypatch):
    monkeypatch.setattr("kinfold.backends.dask.scheduling.MEMORY_LIMIT", 1000)
    sizes = iter(range(100, 1000))
    shifting = da.from_delayed(dask.delayed(lambda: POINTS[: next(sizes)])(), (np.nan, 5), float)
    with pytest.raises(InputError, match="same rows each time"):
        kmeans.refine(as_rows(shifting), POINTS[:2])


def test_draws_and_samples_are_those_of_one_machine():
    found = []
    for rows in (weighted_rows(), as_rows(POINTS, WEIGHTS)):
        run = rows.start(2)
        run.assign(POINTS[:2], Pace(0))
        sample = run.sample(1e-3, np.array([0.01, 0.03]), seed=2**61)
        drawn = rows.draw(50, np.random.default_rng(0))
        by_cost = run.draw(np.array([1, 0]), np.array([0.1, 0.8]))
        found.append(np.r_[sample.take(np.arange(sample.n)), rows.take(drawn), by_cost])
    np.testing.assert_array_equal(*found)


def test_draws_without_replacement_skip_rows_without_weight():
    weights = np.where(np.arange(len(POINTS)) % 1000, 0.0, 1.0)
    rows = as_rows(da.from_array(POINTS, chunks=(7000, -1)), weights)
    drawn = rows.draw(40, np.random.default_rng(0), replace=False)
    np.testing.assert_array_equal(np.sort(drawn), np.flatnonzero(weights))
