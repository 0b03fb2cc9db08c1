"""One timed call of one library, in a process of its own: contenders.py TASK LIBRARY WORKLOAD."""

import json
import sys
import time
import warnings
from importlib import import_module

import numpy as np
import workloads

ITERATIONS = 30
MODULES = {"kinfold": "kinfold", "intelex": "sklearnex.cluster"}


def estimator(library, name="KMeans", **parameters):
    if library == "elkan":
        parameters["algorithm"] = "elkan"
    return getattr(import_module(MODULES.get(library, "sklearn.cluster")), name)(**parameters)


def lloyd(library, rows, k, start):
    """Each function here returns the call to time, which returns centers if their cost matters."""
    if library == "faiss":
        import faiss

        def train():
            model = faiss.Kmeans(rows.shape[1], k, niter=ITERATIONS, max_points_per_centroid=len(rows))
            model.train(rows, init_centroids=start.astype(np.float32))
            return model.centroids

        return train
    if library == "superkmeans":
        from superkmeans import SuperKMeans

        def train():
            whole = {"sampling_fraction": 1.0, "max_points_per_cluster": len(rows), "hierarchical": False}
            model = SuperKMeans(k, rows.shape[1], iters=ITERATIONS, early_termination=False, **whole)
            model.train(np.asarray(rows, np.float32))

        return train
    model = estimator(library, n_clusters=k, init=start, n_init=1, max_iter=ITERATIONS, tol=0)
    return lambda: model.fit(rows).cluster_centers_


def default(library, rows, k, start):
    if library == "fastkmeanspp":
        model = import_module(library).KMeans(k, random_state=0)
    else:
        model = estimator(
            library, n_clusters=k, random_state=0, n_init="auto" if library == "kinfold" else 10
        )
    return lambda: model.fit(rows).cluster_centers_


def plain(library, rows, k, start):
    model = estimator(library, n_clusters=k, random_state=0)
    return lambda: model.fit(rows).cluster_centers_


def minibatch(library, rows, k, start):
    model = estimator(library, "MiniBatchKMeans", n_clusters=k, random_state=0)
    return lambda: model.fit(rows).cluster_centers_


def _using(method):
    def task(library, rows, k, start):
        model = estimator(library, n_clusters=k, init=start, n_init=1, max_iter=2).fit(rows)
        return lambda: getattr(model, method)(rows)

    return task


def silhouette(library, rows, k, start):
    score = import_module("kinfold" if library == "kinfold" else "sklearn.metrics").silhouette_score
    labels = estimator("sklearn", n_clusters=k, init=start, n_init=1, max_iter=2).fit(rows).labels_
    return lambda: score(rows, labels)


TASKS = {task.__name__: task for task in (lloyd, default, plain, minibatch, silhouette)}
TASKS |= {"predict": _using("predict"), "transform": _using("transform")}


def cost_of(rows, centers):
    """In float64, by scikit-learn, for every library alike."""
    from sklearn.metrics import pairwise_distances_argmin_min

    distances = pairwise_distances_argmin_min(rows.astype(np.float64), np.asarray(centers, np.float64))[1]
    return float(distances @ distances)


def main(task, library, workload):
    warnings.simplefilter("ignore")
    rows, k, start = workloads.load(workload)
    call, times = TASKS[task](library, rows, k, start), []
    if library == "kinfold":
        call()  # compiles the kernels or loads them, as importing does for the others
    while sum(times) < 1.5 and len(times) < 50:
        began = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - began)
    fitted = np.shape(result) == start.shape
    print(json.dumps({"seconds": min(times), "cost": cost_of(rows, result) if fitted else None}))


if __name__ == "__main__":
    main(*sys.argv[1:])
