"""k-means, k-medians and spherical k-means as scikit-learn estimators."""

import warnings
from dataclasses import replace
from typing import Any, ClassVar, Self

from sklearn.exceptions import ConvergenceWarning
from sklearn.utils._param_validation import StrOptions

from kinfold.backends import Metric
from kinfold.estimators.base import CenterModel, generator_for
from kinfold.kmeans.lloyd import check_fittable, restart
from kinfold.kmeans.sampling import folded, stand_in
from kinfold.kmeans.searching import search

_SEEDING_ROWS = 200  # for each center, where the rows are remote


class KMeans(CenterModel):
    """k-means, with the parameters and attributes of `sklearn.cluster.KMeans`.

    By default (`init="k-means++"`, `n_init="auto"`) the fit is a search, which usually beats ten restarts.
    Any other `init`, or an integer `n_init`, runs Lloyd's algorithm from that many starts.

    Args:
        n_clusters: How many centers.
        init: "k-means++", "random", an array of centers, or a function (X, n_clusters, random_state).
        n_init: "auto" or a number of starts. "auto" means 10 for "random" and for a function.
        max_iter: The most Lloyd iterations on all rows, for each start.
        tol: A start ends once the centers' squared moves total this times the columns' mean variance.
            The search ends once an iteration lowers the cost by less than tol / 20 of it.
        verbose: Print the outcome.
        random_state: A seed or a `RandomState`. A seed gives the same bits on any number of threads.
        copy_x: Has no effect, since X is never changed.
        algorithm: "lloyd" and "elkan" both give Lloyd's exact result, with pruning that suits the shape.
        device: "cpu", "cuda" or "cuda:N". A CUDA tensor or CuPy array is fitted on its own card.
        seeding_power: "k-means++" draws rows by distance to this power: 0 is uniform, and infinity is
            farthest-first. None is the power in the cost, which is 2 (1 for `KMedians`).

    Attributes:
        cluster_centers_: (n_clusters, n_features), in the precision of X.
        labels_: The nearest center of each row. After a fit on Dask it is lazy, and is not pickled.
        inertia_: The weighted sum of the rows' costs.
        n_iter_: Iterations on all rows in the best start.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **CenterModel._parameter_constraints,
        "copy_x": ["boolean"],
        "algorithm": [StrOptions({"lloyd", "elkan"})],
    }

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: Any = None,
        copy_x: bool = True,
        algorithm: str = "lloyd",
        device: str = "cpu",
        seeding_power: float | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.device = device
        self.seeding_power = seeding_power

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the centers of an array, frame, sparse matrix or Dask collection. Weight w is w copies."""
        self._check_parameters()
        X = self._check_input(X, reset=True)
        rows, k, rng = self._rows(X, sample_weight), int(self.n_clusters), generator_for(self.random_state)
        check_fittable(rows)
        count = self._count_starts(rows, if_random=10)
        if self.algorithm == "elkan" and k == 1:
            message = "algorithm='elkan' doesn't make sense for a single cluster. Using 'lloyd' instead."
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        fitted = folded(rows, k) if isinstance(self.init, str) else rows
        if isinstance(self.init, str) and (self.init, self.n_init) == ("k-means++", "auto"):
            fit = search(fitted, k, rng, power=self.seeding_power, max_iter=self.max_iter, tol=self.tol)
        else:
            by_distance = isinstance(self.init, str) and self.init == "k-means++"
            pool = stand_in(fitted, k, _SEEDING_ROWS * (k + 100), rng) if by_distance else fitted
            starts = (self._first_centers(X, rng, lambda: pool) for _ in range(count))
            fit = restart(fitted, starts, self.max_iter, self.tol)
        if fitted is not rows:
            fit = replace(fit, labels=rows.nearest(fit.centers))
        if self.verbose:
            outcome = "Converged" if fit.converged else "Stopped"
            print(f"{outcome} at iteration {fit.n_iter}, inertia {fit.cost}.")
        if (distinct := int((fit.weights > 0).sum())) < k:
            message = (
                f"Number of distinct clusters ({distinct}) found smaller than n_clusters ({k}). "
                "Possibly due to duplicate points in X."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        self.cluster_centers_ = fit.centers.astype(rows.dtype)
        self.labels_, self.inertia_, self.n_iter_ = fit.labels, fit.cost, fit.n_iter
        return self


class KMedians(KMeans):
    """`KMeans` under the Manhattan distance. Each center is its cluster's weighted median, by column."""

    _metric: ClassVar[Metric] = "manhattan"


class SphericalKMeans(KMeans):
    """`KMeans` on directions. The cost is 1 - cosine and the centers have length 1.

    It works on a normalised copy of X. A row of zeros has no direction: it gets a label but moves no center.
    """

    _metric: ClassVar[Metric] = "cosine"
