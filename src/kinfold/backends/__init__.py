"""Where rows live and how they are measured."""

from typing import Any

from kinfold.arrays import Array
from kinfold.backends.protocol import Metric, Nearest, Rows
from kinfold.errors import InputError

__all__ = ["Metric", "Nearest", "Rows", "as_rows"]


def as_rows(
    data: Any, weights: Array | None = None, metric: Metric = "euclidean", device: str = "cpu"
) -> Rows:
    """Wrap a 2-D array or SciPy sparse matrix. A C-ordered float array is neither copied nor changed."""
    if device != "cpu":
        raise InputError(f"Cannot run on device {device!r}: this release has only 'cpu'.")
    from kinfold.backends.cpu.rows import CpuRows

    return CpuRows.of(data, weights, metric)
