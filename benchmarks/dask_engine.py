"""kinfold on Dask against dask-ml's KMeans and against kinfold in memory.

    python benchmarks/dask_engine.py [--scale 0.1] [--shape NAME]

A scheduler runs on loopback with one single-threaded worker process for each CPU. The rows are persisted
before any timing, and both libraries are first warmed up on a few rows. Every cost is measured anew, from
the fitted centers. dask-ml runs once and kinfold three times, of which the median counts.

dask-ml's default fit can take many minutes, so it is cut off after 30 iterations. Where that happens its
time is a lower bound, marked ">", and its cost is not final. --peer-iterations 300 lets it finish.
"""

import argparse
import statistics
import time
import warnings
from collections import Counter
from typing import NamedTuple

import dask.array as da
import numpy as np
from dask_ml.cluster import KMeans as PeerKMeans
from distributed import Client, LocalCluster, futures_of, get_client, wait
from printing import header, row

from kinfold import KMeans
from kinfold.backends import as_rows
from kinfold.backends.threads import thread_count
from kinfold.kmeans.lloyd import label

ITERATIONS = 20
PARTITION_BYTES = 2**25


class Shape(NamedTuple):
    n: int
    d: int
    k: int
    dtype: type


SHAPES = {
    "narrow": Shape(4_000_000, 8, 10, np.float64),
    "medium": Shape(3_000_000, 16, 32, np.float32),
    "wide": Shape(2_000_000, 64, 64, np.float32),
}


def make_block(shape, block_info=None):
    """Overlapping groups of unequal size, twice as many as k, so that no fit ends at once."""
    layout, about = np.random.default_rng(0), block_info[None]
    middles = layout.normal(size=(2 * shape.k, shape.d)) * 5 / np.sqrt(shape.d)
    shares = layout.dirichlet(np.full(len(middles), 3.0))
    rng = np.random.default_rng([1, about["chunk-location"][0]])
    groups = rng.choice(len(middles), about["chunk-shape"][0], p=shares)
    return (middles[groups] + rng.normal(size=about["chunk-shape"])).astype(shape.dtype)


def persisted(shape, workers):
    nbytes = shape.n * shape.d * np.dtype(shape.dtype).itemsize
    count = workers * max(2, round(nbytes / PARTITION_BYTES / workers))
    chunks = ((shape.n // count,) * count, (shape.d,))
    rows = da.map_blocks(make_block, shape, chunks=chunks, meta=np.empty((0, 0), shape.dtype)).persist()
    wait(rows)
    return rows


def timed(model, rows, repeats):
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        model.fit(rows)
        seconds.append(time.perf_counter() - began)
    return statistics.median(seconds), model


def compare(rows, local, k, peer_iterations):
    """Yield each task's name and the three contenders' (seconds, model)."""
    start = local[np.random.default_rng(2).choice(len(local), k, replace=False)]
    for task, options in {
        f"{ITERATIONS} iterations": {"init": start, "max_iter": ITERATIONS, "tol": 0},
        "default fit": {"random_state": 0},
    }.items():
        ours, memory = KMeans(k, **options), KMeans(k, **options)
        peer = PeerKMeans(k, **{"max_iter": peer_iterations} | options)
        yield task, timed(ours, rows, 3), timed(peer, rows, 1), timed(memory, local, 3)


def cost_at(centers, local):
    return label(as_rows(local), np.asarray(centers, np.float64)).cost


def warm_up(shape, workers):
    rows = persisted(shape._replace(n=40_000), workers)
    for data in (rows, rows.compute()):
        KMeans(shape.k, random_state=0).fit(data)
    PeerKMeans(shape.k, init=rows[: shape.k].compute(), max_iter=2).fit(rows)


def report(shape, workers, peer_iterations):
    warm_up(shape, workers)
    rows = persisted(shape, workers)
    local = rows.compute()
    homes = Counter(min(holders) for holders in get_client().who_has(futures_of(rows)).values())
    placed = " + ".join(map(str, homes.values()))
    name = f"{shape.n:,} x {shape.d} {np.dtype(shape.dtype)}, k = {shape.k}, {placed} partitions"
    for task, *runs in compare(rows, local, shape.k, peer_iterations):
        ours, peer, memory = (seconds for seconds, _ in runs)
        costs = [cost_at(model.cluster_centers_, local) for _, model in runs]
        cut = "> " if task == "default fit" and runs[1][1].n_iter_ == peer_iterations else ""
        cells = [name, task, f"{ours:.2f} s", f"{cut}{peer:.1f} s", f"{cut}{peer / ours:.1f}x"]
        cells += [f"{memory:.2f} s", f"{ours / memory:.1f}x", " / ".join(str(m.n_iter_) for _, m in runs)]
        cells += [f"{costs[0] / other - 1:+.1e}" for other in costs[1:]]
        row(*cells)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the rows")
    parser.add_argument("--shape", choices=SHAPES, action="append", help="all by default")
    parser.add_argument("--peer-iterations", type=int, default=30, help="in dask-ml's default fit")
    warnings.filterwarnings("ignore", "Sending large graph")  # dask-ml's, on every iteration
    arguments, workers = parser.parse_args(), thread_count()
    columns = ["Rows", "Task", "kinfold on Dask", "dask-ml", "Speed-up", "kinfold in memory", "Overhead"]
    columns += ["Iterations, in that order", "Cost against dask-ml", "Cost against memory"]
    header(*columns)
    options = {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with (
        LocalCluster(n_workers=workers, threads_per_worker=1, host="127.0.0.1", **options) as local,
        Client(local),
    ):
        for name in arguments.shape or SHAPES:
            report(
                SHAPES[name]._replace(n=int(SHAPES[name].n * arguments.scale)),
                workers,
                arguments.peer_iterations,
            )


if __name__ == "__main__":
    main()
