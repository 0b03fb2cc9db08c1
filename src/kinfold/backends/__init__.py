"""Where rows live and how they are measured."""

import re
from typing import Any

from kinfold.backends.kinds import header_of, is_lazy, is_on_gpu, is_resident, on_host
from kinfold.backends.protocol import Metric, Nearest, Rows
from kinfold.errors import InputError
from kinfold.extras import needs_extra

__all__ = [
    "Metric",
    "Nearest",
    "Rows",
    "as_rows",
    "header_of",
    "is_lazy",
    "is_on_gpu",
    "is_resident",
    "on_host",
]


def as_rows(data: Any, weights: Any = None, metric: Metric = "euclidean", device: str = "cpu") -> Rows:
    """Wrap a 2-D array, sparse matrix or Dask collection. A C-ordered float array is used as it is.

    Data that is already on a GPU is measured there, whatever the device.
    """
    if not re.fullmatch(r"cpu|cuda(:[0-9]{1,3})?", device):
        raise InputError(f"There is no device {device!r}. Use 'cpu', 'cuda', or a numbered card: 'cuda:1'.")
    if is_lazy(data):
        if device != "cpu":
            raise InputError(f"Dask's workers compute on the CPU, not on {device!r}. Drop the device.")
        with needs_extra("dask", "Clustering a Dask collection"):
            from kinfold.backends.dask.rows import DaskRows

        return DaskRows.of(data, header_of(data), weights, metric)
    if device != "cpu" or is_on_gpu(data):
        with needs_extra("gpu", "Running on a GPU"):
            from kinfold.backends.gpu.rows import GpuRows

        return GpuRows.of(data, weights, metric, device)
    from kinfold.backends.cpu.rows import CpuRows

    return CpuRows.of(data, weights, metric)
