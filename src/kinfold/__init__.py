"""kinfold turns a table into clusters, says whether they are real, and assigns new rows."""

from importlib import import_module
from typing import TYPE_CHECKING

from kinfold._version import __version__ as __version__
from kinfold.errors import InputError as InputError

if TYPE_CHECKING:
    from kinfold.api import ExpenseStudy as ExpenseStudy
    from kinfold.api import Study as Study
    from kinfold.api import compare as compare
    from kinfold.api import fit as fit
    from kinfold.api import load as load
    from kinfold.api import review_expenses as review_expenses
    from kinfold.assess.silhouette import silhouette_samples as silhouette_samples
    from kinfold.assess.silhouette import silhouette_score as silhouette_score
    from kinfold.estimators.full_batch import KMeans as KMeans
    from kinfold.estimators.full_batch import KMedians as KMedians
    from kinfold.estimators.full_batch import SphericalKMeans as SphericalKMeans
    from kinfold.estimators.minibatch import MiniBatchKMeans as MiniBatchKMeans
    from kinfold.estimators.table_encoder import TableEncoder as TableEncoder
    from kinfold.study.model import AssignWarning as AssignWarning

# Names load on first use: the estimators must not pull in Polars, nor `kinfold --help` Numba.
_HOMES = {
    "AssignWarning": "study.model",
    "ExpenseStudy": "api",
    "Study": "api",
    "compare": "api",
    "fit": "api",
    "load": "api",
    "review_expenses": "api",
    "silhouette_samples": "assess.silhouette",
    "silhouette_score": "assess.silhouette",
    "KMeans": "estimators.full_batch",
    "KMedians": "estimators.full_batch",
    "SphericalKMeans": "estimators.full_batch",
    "MiniBatchKMeans": "estimators.minibatch",
    "TableEncoder": "estimators.table_encoder",
}
__all__ = ["InputError", "__version__"]
__all__ += list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'kinfold' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"kinfold.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted(__all__)
