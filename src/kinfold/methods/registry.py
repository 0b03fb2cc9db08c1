"""The methods by name: what each can do, and the one way to run them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import import_module

import numpy as np

from kinfold import kmeans
from kinfold.arrays import Array
from kinfold.backends import Metric, as_rows
from kinfold.errors import InputError
from kinfold.methods.assigner import Assigner
from kinfold.methods.centers import Centers
from kinfold.methods.clustering import Clustering, Found, Request, SizeLimits


@dataclass(frozen=True)
class Method:
    """One value of --method."""

    title: str
    fit: Callable[[Request], Found]
    metric: Metric = "euclidean"
    centered: bool = False  # runs on the k-means engine, so it takes row weights and size limits
    has_bic: bool = False  # given a range of k, it chooses by its own likelihood
    finds_k: bool = False  # takes no k, and may call rows noise

    def run(self, request: Request) -> Found:
        """Fit, even a single row, which SciPy and scikit-learn refuse."""
        return self.fit(request) if len(request.matrix) > 1 else _fit_centers(request)


def _fit_centers(request: Request) -> Found:
    rows, k = as_rows(request.matrix, request.weights, request.metric, request.device), request.ks[0]
    if request.quick:
        return Found(Centers(kmeans.quick_fit(rows, k, request.rng).centers, request.metric))
    if request.steered and request.start is not None:
        return Found(Centers(kmeans.refine(rows, request.start).centers, request.metric))
    return Found(Centers(kmeans.search(rows, k, request.rng, start=request.start).centers, request.metric))


def _on_first_use(module: str) -> Callable[[Request], Found]:
    """SciPy and scikit-learn take a second to import, which k-means must not pay."""

    def fit(request: Request) -> Found:
        found: Found = import_module(f"kinfold.methods.{module}").fit(request)
        return found

    return fit


METHODS = {
    "kmeans": Method("k-means", _fit_centers, centered=True),
    "kmedians": Method("k-medians", _fit_centers, "manhattan", centered=True),
    "spherical": Method("spherical k-means", _fit_centers, "cosine", centered=True),
    "gmm": Method("a Gaussian mixture", _on_first_use("gaussians"), has_bic=True),
    "ward": Method("Ward's method", _on_first_use("ward")),
    "hdbscan": Method("HDBSCAN", _on_first_use("density"), finds_k=True),
}


def check_request(
    name: str,
    k: int | range | None = None,
    weighted: bool = False,
    sizes: SizeLimits | None = None,
    consensus: bool = False,
    device: str = "cpu",
) -> None:
    """Refuse options that the method could not honour, before any work is done."""
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}. Choose one of: {', '.join(METHODS)}.")
    method = METHODS[name]
    able = ", ".join(other for other in METHODS if METHODS[other].centered)
    limits = "--min-size and --max-size"
    if method.finds_k and k is not None:
        raise InputError(
            f"--method {name} finds the number of clusters itself. Drop -k, or change the method."
        )
    if weighted and not method.centered:
        raise InputError(f"--method {name} cannot weight rows. Drop --row-weight, or use one of: {able}.")
    if device != "cpu" and (not method.centered or method.metric == "manhattan"):
        raise InputError(f"--method {name} runs on the CPU only. Drop --device, or use kmeans or spherical.")
    if sizes and not method.centered:
        raise InputError(f"--method {name} cannot keep to {limits}. Drop them, or use one of: {able}.")
    if sizes and weighted:
        raise InputError(f"{limits} count whole rows, so they cannot go with --row-weight. Drop one.")
    if sizes and consensus:
        raise InputError(f"The vote of --consensus would break {limits}. Drop one.")
    if consensus and method.finds_k:
        raise InputError(
            f"--consensus needs refits with the same number of clusters, which --method {name} cannot "
            "promise. Drop --consensus, or change the method."
        )


def fit_method(
    name: str,
    matrix: Array,
    k: int | range | None,
    weights: Array | None,
    rng: np.random.Generator,
    *,
    start: Array | None = None,
    steered: bool = False,
    sizes: SizeLimits | None = None,
    device: str = "cpu",
) -> Clustering:
    """Cluster the rows of a finite matrix, numbering the clusters from the largest.

    `k` is None for a method that finds it, and may be a range for one with its own BIC. It must not
    exceed the number of distinct rows. `start` holds k centers from which a centered method continues;
    if they are `steered`, it only refines them.
    """
    check_request(name, k, weights is not None, sizes, device=device)
    method = METHODS[name]
    ks = k if isinstance(k, range) else range(k or 1, (k or 1) + 1)
    if (k is None and not method.finds_k) or (len(ks) > 1 and not method.has_bic):
        raise ValueError(f"{name} needs a single k, not {k}")
    if sizes:
        sizes.check(len(matrix), ks[0])
    found = method.run(Request(matrix, ks, weights, method.metric, rng, start, device, steered=steered))
    clustering = Clustering.of(name, found, matrix, weights)
    if clustering.k < ks[0]:
        short = f"{ks[0]} clusters were asked for, but {method.title} puts rows in only {clustering.k}."
        clustering = replace(clustering, notes=(*clustering.notes, short))
    if sizes:
        from kinfold.methods.sizes import limit_sizes  # its kernel is compiled only for those who use it

        return limit_sizes(clustering, matrix, sizes, rng)
    return clustering


def refit(
    name: str,
    matrix: Array,
    k: int,
    weights: Array | None,
    rng: np.random.Generator,
    sizes: SizeLimits | None,
) -> Assigner:
    """Fit a resample from scratch and at low cost, for its rule only."""
    method = METHODS[name]
    rule = method.run(Request(matrix, range(k, k + 1), weights, method.metric, rng, quick=True)).assigner
    if sizes:
        from kinfold.methods.sizes import limited_rule

        return limited_rule(rule, matrix, sizes)
    return rule
