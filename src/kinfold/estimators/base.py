"""What every k-means estimator shares: checking input, first centers, and using fitted centers."""

import warnings
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_array, check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import _check_sample_weight, validate_data

from kinfold.arrays import Array
from kinfold.backends import Metric, Rows, as_rows, header_of, is_lazy, is_resident, on_host
from kinfold.kmeans.lloyd import label
from kinfold.kmeans.seeding import seed_at_random, seed_by_distance

_FLOATS = [np.float64, np.float32]
_PLAIN = (int, float, str, bool, type(None))


def generator_for(random_state: Any) -> np.random.Generator:
    """scikit-learn's forms of `random_state`. An instance, or NumPy's global one, is advanced."""
    if isinstance(random_state, Integral):
        return np.random.default_rng(int(random_state))
    return np.random.default_rng(check_random_state(random_state).randint(2**31, size=2))


class CenterModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    _metric: ClassVar[Metric] = "euclidean"
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "n_clusters": [Interval(Integral, 1, None, closed="left")],
        "init": [StrOptions({"k-means++", "random"}), callable, "array-like"],
        "n_init": [StrOptions({"auto"}), Interval(Integral, 1, None, closed="left")],
        "max_iter": [Interval(Integral, 1, None, closed="left")],
        "tol": [Interval(Real, 0, None, closed="left")],
        "verbose": ["verbose"],
        "random_state": ["random_state"],
        "device": [str],
        "seeding_power": [Interval(Real, 0, np.inf, closed="both"), None],
    }
    _accepted: ClassVar[set[tuple[Any, ...]]] = set()

    n_clusters: int
    init: Any
    n_init: int | str
    device: str
    seeding_power: float | None
    cluster_centers_: Array

    def _check_parameters(self) -> None:
        """scikit-learn's checks take as long as a small fit, so plain values that passed are remembered."""
        values = [getattr(self, name) for name in self._parameter_constraints]
        kinds = [type(value) for value in values]
        key = (type(self), *kinds, *(value if type(value) in _PLAIN else None for value in values))
        if key not in self._accepted and not get_config()["skip_parameter_validation"]:
            self._validate_params()
            if len(self._accepted) < 10_000 and all(kind in (*_PLAIN, np.ndarray) for kind in kinds):
                self._accepted.add(key)

    def _check_input(self, X: Any, reset: bool) -> Any:
        """A float array, a CSR matrix or resident data. The first pass reports NaN and infinity."""
        plain = type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype in _FLOATS
        if plain and not hasattr(self, "feature_names_in_"):
            if reset:
                self.n_features_in_ = X.shape[1]
            if X.shape[1] == self.n_features_in_:
                return X
        if is_resident(X):
            validate_data(self, header_of(X), reset=reset, skip_check_array=True)
            return X
        return validate_data(
            self, X, reset=reset, accept_sparse="csr", dtype=_FLOATS, ensure_all_finite=False
        )

    def _rows(self, X: Any, sample_weight: Any = None) -> Rows:
        if sample_weight is not None and not is_resident(X):
            sample_weight = _check_sample_weight(on_host(sample_weight), X, dtype=np.float64)
        return as_rows(X, sample_weight, self._metric, self.device)

    def _new_rows(self, X: Any, sample_weight: Any = None) -> Rows:
        if not hasattr(self, "cluster_centers_"):
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' before using it."
            )
        return self._rows(self._check_input(X, reset=False), sample_weight)

    def _count_starts(self, rows: Rows, if_random: int) -> int:
        if rows.n < self.n_clusters:
            raise ValueError(f"n_samples={rows.n} should be >= n_clusters={self.n_clusters}.")
        if isinstance(self.init, str) or callable(self.init):
            if isinstance(self.n_init, str):
                return 1 if self.init == "k-means++" else if_random
            return self.n_init
        if self.n_init not in ("auto", 1):
            message = (
                "Explicit initial center position passed: performing only one init in "
                f"{type(self).__name__} instead of n_init={self.n_init}."
            )
            warnings.warn(message, RuntimeWarning, stacklevel=3)
        return 1

    def _first_centers(self, X: Any, rng: np.random.Generator, pool: Callable[[], Rows]) -> Array:
        """Centers by `init`. Those that are drawn come from pool()."""
        k, init = self.n_clusters, self.init
        if isinstance(init, str):
            if init == "random":
                return seed_at_random(pool(), k, rng)
            return seed_by_distance(pool(), k, rng, self.seeding_power)
        if callable(init):
            init = init(X, k, random_state=np.random.RandomState(rng.integers(2**32)))
        init = on_host(init)
        if not (
            type(init) is np.ndarray and init.ndim == 2 and init.dtype in _FLOATS and np.isfinite(init).all()
        ):
            init = check_array(init, dtype=_FLOATS)
        for axis, (what, size) in enumerate([("clusters", k), ("features of the data", X.shape[1])]):
            if init.shape[axis] != size:
                raise ValueError(
                    f"The shape of the initial centers {init.shape} does not "
                    f"match the number of {what} {size}."
                )
        return np.asarray(init, np.float64)

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Fit, and return each row's cluster."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Fit, and return each row's distance to each center."""
        return self.fit(X, sample_weight=sample_weight)._new_rows(X).distances(self.cluster_centers_)

    def predict(self, X: Any) -> Any:
        """The nearest center of each row."""
        return self._new_rows(X).nearest(self.cluster_centers_)

    def transform(self, X: Any) -> Any:
        """Each row's distance to each center, by the fitted metric."""
        return self._new_rows(X).distances(self.cluster_centers_)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the rows' cost at the fitted centers."""
        return -label(self._new_rows(X, sample_weight), self.cluster_centers_).cost

    def __getstate__(self) -> dict[str, Any]:
        """Lazy labels would drag along the training rows, and labels on a GPU would need one to load."""
        state = super().__getstate__()
        return {
            name: on_host(value) for name, value in state.items() if name != "labels_" or not is_lazy(value)
        }

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
