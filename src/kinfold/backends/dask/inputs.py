"""Turning a user's Dask array or frame into row blocks of floats. Nothing here computes."""

from typing import Any

import dask.array as da
import numpy as np
from dask import config

from kinfold.arrays import Array
from kinfold.errors import InputError

_NUMBERS = "biuf"


def _values(partition: Any, dtype: Any, columns: list[Any] | None) -> Array:
    if columns is not None and (found := list(partition.columns)) != columns:
        raise InputError(f"A partition has the columns {found}, but all must have {columns}, in that order.")
    return partition.to_numpy(dtype, na_value=np.nan)


def _as_array(table: Any, dtype: Any, columns: list[Any] | None = None) -> Any:
    # Dask would merge the partitions of a few columns of a wide file, and labels would no longer line up.
    with config.set({"optimization.tune.active": False}):
        return table.map_partitions(_values, dtype, columns, meta=_values(table._meta, dtype, columns))


def _frame_as_array(frame: Any, header: Any) -> Any:
    if others := [name for name, dtype in header.dtypes.items() if dtype.kind not in _NUMBERS]:
        raise InputError(f"The columns {others} do not hold numbers. Encode them or leave them out.")
    plain = [getattr(dtype, "numpy_dtype", dtype) for dtype in header.dtypes]
    dtype = np.float32 if np.result_type(*plain) == np.float32 else np.float64
    return _as_array(frame, dtype, list(header.columns))


def row_blocks(data: Any, header: Any) -> Any:
    """An array with the same partitions of rows, each holding every column."""
    if not header.shape[1]:
        raise InputError("The input has no columns. Give at least one.")
    if not isinstance(data, da.Array):
        return _frame_as_array(data, header)
    if not isinstance(data._meta, np.ndarray):
        raise InputError(
            f"The Dask array holds blocks of type {type(data._meta).__name__}. Give it dense NumPy blocks."
        )
    if data.dtype.kind not in _NUMBERS:
        raise InputError(f"The Dask array holds {data.dtype}. Convert it to real numbers with astype.")
    return data.rechunk({1: -1}) if data.numblocks[1] > 1 else data


def weight_blocks(weights: Any, blocks: Any) -> Any:
    """Weights as a 1-D Dask array, in whatever chunks they come."""
    if hasattr(weights, "map_partitions") and weights.ndim == 1:
        weights = _as_array(weights, np.float64)
    elif not isinstance(weights, da.Array):
        weights = np.asarray(weights, np.float64)
        if weights.ndim == 0:
            return blocks.map_blocks(_filled, float(weights), drop_axis=1, meta=np.empty(0))
        weights = da.from_array(weights, chunks=2**20, name=False)
    if weights.ndim != 1:
        raise InputError(f"Sample weights must be 1D array or scalar, not of {weights.ndim} dimensions.")
    return weights.astype(np.float64)


def _filled(block: Array, weight: float) -> Array:
    return np.full(len(block), weight)
