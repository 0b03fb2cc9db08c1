"""Telling other libraries' arrays apart, without importing those libraries."""

from typing import Any

import numpy as np

from kinfold.errors import InputError

NO_LAZY_SILHOUETTE = (
    "The silhouette compares every pair of rows, so it does not run on Dask. "
    "Compute a sample of the rows and their labels, and pass those."
)


def _package(data: Any) -> str:
    return type(data).__module__.partition(".")[0]


def is_lazy(data: Any) -> bool:
    """Whether this is a Dask collection."""
    return _package(data) == "dask"


def is_on_gpu(data: Any) -> bool:
    """Whether this is a CUDA tensor or a CuPy array."""
    return _package(data) == "cupy" or (getattr(type(data), "is_cuda", None) is not None and data.is_cuda)


def on_host(data: Any) -> Any:
    """A NumPy copy of data on a GPU; anything else as it is."""
    if not is_on_gpu(data):
        return data
    if _package(data) == "cupy":
        return data.get()
    data = data.detach().cpu()
    return (data.float() if data.is_floating_point() and data.itemsize < 4 else data).numpy()


def is_resident(data: Any) -> bool:
    """Whether this is a back end's own array or frame, which that back end checks and NumPy must not load."""
    return is_lazy(data) or is_on_gpu(data)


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
