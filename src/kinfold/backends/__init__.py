"""Where rows live and how they are measured."""

from typing import Any

import numpy as np

from kinfold.backends.protocol import Metric, Nearest, Rows
from kinfold.errors import InputError
from kinfold.extras import needs_extra

__all__ = ["Metric", "Nearest", "Rows", "as_rows", "header_of", "is_lazy", "is_resident"]


def is_lazy(data: Any) -> bool:
    """Whether this is a Dask collection. Asking imports nothing."""
    return type(data).__module__.partition(".")[0] == "dask"


def is_resident(data: Any) -> bool:
    """Whether this is a back end's own array or frame, which that back end checks and NumPy must not load."""
    return is_lazy(data)


def header_of(data: Any) -> Any:
    """An array or frame in memory with no rows and the columns of resident data."""
    if getattr(data, "ndim", None) != 2:
        raise InputError(
            f"Expected 2D array or frame, got a {type(data).__name__} of {getattr(data, 'ndim', 0)} "
            "dimensions. Reshape it into rows and columns."
        )
    if hasattr(data, "columns"):
        return data._meta
    if np.isnan(data.shape[1]):
        raise InputError("The number of columns is unknown. Call compute_chunk_sizes() on the array first.")
    return np.empty((0, data.shape[1]))


def as_rows(data: Any, weights: Any = None, metric: Metric = "euclidean", device: str = "cpu") -> Rows:
    """Wrap a 2-D array, sparse matrix or Dask collection. A C-ordered float array is used as it is."""
    if device != "cpu":
        raise InputError(f"Cannot run on device {device!r}: this release has only 'cpu'.")
    if is_lazy(data):
        with needs_extra("dask", "Clustering a Dask collection"):
            from kinfold.backends.dask.rows import DaskRows

        return DaskRows.of(data, header_of(data), weights, metric)
    from kinfold.backends.cpu.rows import CpuRows

    return CpuRows.of(data, weights, metric)
