"""Mini-batch k-means as a scikit-learn estimator."""

import warnings
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils._param_validation import Interval

from kinfold.backends import Rows
from kinfold.estimators.base import CenterModel, generator_for
from kinfold.kmeans.effort import largest_sample
from kinfold.kmeans.lloyd import as_centers, label
from kinfold.kmeans.minibatch import Stream, learn_from_batches
from kinfold.kmeans.sampling import draw_batch, fetched, folded, stand_in


class MiniBatchKMeans(CenterModel):
    """k-means on small batches, with the parameters and attributes of `sklearn.cluster.MiniBatchKMeans`.

    Parameters not listed here are those of `kinfold.KMeans`.

    Args:
        max_iter: The most passes over the rows.
        batch_size: Rows in a batch.
        compute_labels: Whether to end by labelling all rows. If not, `inertia_` is an estimate.
        max_no_improvement: Stop after this many batches without a lower smoothed cost. None never does.
        init_size: Rows to seed from; three batches by default.
        n_init: Seedings to try, of which only the best is run. "auto" means 3 for "random" and a function.
        reassignment_ratio: A center given less than this share of the fullest one's weight starts anew.

    Attributes:
        n_steps_: Batches learned from.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **CenterModel._parameter_constraints,
        "batch_size": [Interval(Integral, 1, None, closed="left")],
        "compute_labels": ["boolean"],
        "max_no_improvement": [Interval(Integral, 0, None, closed="left"), None],
        "init_size": [Interval(Integral, 1, None, closed="left"), None],
        "reassignment_ratio": [Interval(Real, 0, None, closed="left")],
    }

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        max_iter: int = 100,
        batch_size: int = 1024,
        verbose: int = 0,
        compute_labels: bool = True,
        random_state: Any = None,
        tol: float = 0.0,
        max_no_improvement: int | None = 10,
        init_size: int | None = None,
        n_init: int | str = "auto",
        reassignment_ratio: float = 0.01,
        device: str = "cpu",
        seeding_power: float | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.verbose = verbose
        self.compute_labels = compute_labels
        self.random_state = random_state
        self.tol = tol
        self.max_no_improvement = max_no_improvement
        self.init_size = init_size
        self.n_init = n_init
        self.reassignment_ratio = reassignment_ratio
        self.device = device
        self.seeding_power = seeding_power

    def _seeding_rows(self, rows: Rows) -> int:
        size = self.init_size or 3 * min(self.batch_size, rows.n)
        if self.init_size is not None and size < self.n_clusters:
            message = (
                f"init_size={size} should be larger than n_clusters={self.n_clusters}. "
                "Setting it to min(3*n_clusters, n_samples)"
            )
            warnings.warn(message, RuntimeWarning, stacklevel=4)
        return min(rows.n, size if size >= self.n_clusters else 3 * self.n_clusters)

    def _begin(self, X: Any, rows: Rows, count: int, rng: np.random.Generator) -> None:
        """Start a stream from the best of `count` seedings."""
        size = self._seeding_rows(rows)

        def pool() -> Rows:
            return draw_batch(rows, size, rng) if size < rows.n else fetched(rows)

        starts = [self._first_centers(X, rng, pool) for _ in range(count)]
        if count > 1:
            trial = pool()
            starts.sort(key=lambda centers: label(trial, centers).cost)
        self._stream = Stream(
            as_centers(rows, starts[0]), rng, self.reassignment_ratio, np.zeros(self.n_clusters)
        )
        self.n_steps_ = 0

    def _publish(self, rows: Rows) -> Self:
        self.cluster_centers_ = self._stream.centers.astype(rows.dtype)
        if self.compute_labels:
            fit = label(rows, self.cluster_centers_)
            self.labels_, self.inertia_ = fit.labels, fit.cost
        return self

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the centers of X from batches drawn by weight."""
        self._check_parameters()
        X = self._check_input(X, reset=True)
        rows = self._rows(X, sample_weight)
        if not self.compute_labels:
            rows.variance()  # batches alone could miss a NaN
        count = self._count_starts(rows, if_random=3)
        k, rng = self.n_clusters, generator_for(self.random_state)
        # Each batch of remote rows would cost a whole pass, so they come from one sample.
        fitted = folded(stand_in(rows, k, max(largest_sample(k), 10 * self.batch_size), rng), k)
        self._begin(X, fitted, count, rng)
        size = min(self.batch_size, fitted.n)
        limits = self.max_iter, self.tol, self.max_no_improvement
        self.n_steps_, mean_cost = learn_from_batches(self._stream, fitted, size, *limits)
        self.n_iter_ = -(-self.n_steps_ * size // fitted.n)
        self.inertia_ = mean_cost * (
            rows.n if sample_weight is None else fitted.weights_at(np.arange(fitted.n)).sum()
        )
        if self.verbose:
            print(f"Stopped after {self.n_steps_} batches, smoothed inertia {self.inertia_}.")
        return self._publish(rows)

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn from X as one batch."""
        self._check_parameters()
        first = not hasattr(self, "cluster_centers_")
        X = self._check_input(X, reset=first)
        rows = self._rows(X, sample_weight)
        if first:
            self._begin(X, rows, self._count_starts(rows, if_random=1), generator_for(self.random_state))
        elif not np.array_equal(
            self.cluster_centers_, self._stream.centers.astype(self.cluster_centers_.dtype)
        ):
            self._stream.centers = np.array(self.cluster_centers_, np.float64)  # the caller has moved them
        self._stream.learn([rows], is_done=lambda cost, moved: True)
        self.n_steps_ += 1
        return self._publish(rows)
