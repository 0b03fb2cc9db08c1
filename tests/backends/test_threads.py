import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest

from kinfold import KMeans, silhouette_samples
from kinfold.backends.threads import run_all, thread_count
from tests import oracle


def fit(d=6, k=12):
    points, _ = oracle.blobs(30_000, d, 9, spread=1.5)
    model = KMeans(k, random_state=3).fit(points)
    return model.cluster_centers_.tobytes(), model.labels_.tobytes(), model.inertia_


@pytest.mark.parametrize(("d", "k"), [(6, 12), (80, 90)])
def test_the_same_bits_on_any_number_of_threads(monkeypatch, d, k):
    points, groups = oracle.blobs(4000, d, 3)
    results = set()
    for threads in "125":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        results.add((fit(d, k), silhouette_samples(points, groups).tobytes()))
    assert len(results) == 1


def test_restarts_number_clusters_alike_on_every_run(monkeypatch):
    points, _ = oracle.blobs(2000, 2, 3)
    results = set()
    for threads in "124" * 50:
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        results.add(KMeans(3, n_init=10, random_state=0).fit(points).labels_.tobytes())
    assert len(results) == 1


def test_fits_from_several_threads_and_under_joblib():
    expected = fit()
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: fit(), range(6))) == {expected}
    assert set(joblib.Parallel(2)(joblib.delayed(fit)() for _ in range(2))) == {expected}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fit_after_a_fork():
    expected = fit()
    child = multiprocessing.get_context("fork").Process(target=lambda: os._exit(fit() != expected))
    child.start()
    child.join(120)
    assert child.exitcode == 0


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_the_thread_count_follows_the_environment_then_the_affinity(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert thread_count() == 3
    monkeypatch.delenv("OMP_NUM_THREADS")
    allowed = os.sched_getaffinity(0)
    try:
        os.sched_setaffinity(0, {min(allowed)})
        assert thread_count() == 1
    finally:
        os.sched_setaffinity(0, allowed)


def test_run_all_keeps_order_and_passes_errors_on(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert run_all(lambda item: (item, thread_count()), range(9)) == [(item, 1) for item in range(9)]
    with pytest.raises(ZeroDivisionError):
        run_all(lambda item: 1 / item, [2, 1, 0, 3])


_ENDLESS_FIT = """
import numpy as np, kinfold
points = np.random.default_rng(0).random((2_000_000, 24), np.float32)
model = kinfold.KMeans(4000, init=points[:4000], max_iter=10**6, tol=0)
kinfold.KMeans(4, init=points[:4]).fit(points[:99])
print(flush=True)
model.fit(points)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_stops_a_fit_that_would_take_many_minutes():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    default = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.default_int_handler)}
    with subprocess.Popen([sys.executable, "-c", _ENDLESS_FIT], **pipes, **default) as process:
        process.stdout.readline()
        threading.Timer(1, process.send_signal, [signal.SIGINT]).start()
        try:
            assert "KeyboardInterrupt" in process.communicate(timeout=60)[1]
        finally:
            process.kill()


@pytest.mark.parametrize("k", [20, 40])
def test_input_is_neither_changed_nor_copied(k):
    points = oracle.blobs(400_000, 16, 8)[0].astype(np.float32)
    before = points.copy()
    KMeans(k, random_state=0).fit(points)  # compiling a kernel takes memory too
    tracemalloc.start()
    KMeans(k, random_state=0).fit(points)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 32 * len(points) + 4e6
    np.testing.assert_array_equal(points, before)
