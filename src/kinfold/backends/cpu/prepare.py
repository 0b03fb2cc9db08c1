"""Getting a user's array or sparse matrix into the form that the kernels read."""

import math
from typing import Any

import numpy as np

from kinfold.arrays import Array
from kinfold.backends.cpu.storage import Dense, source
from kinfold.backends.jit import bare_kernel, uint32, uintp
from kinfold.errors import InputError

TYPICAL_ROWS = 15


def not_finite(values: Array) -> InputError:
    """Why a cost measured on these values was not finite."""
    if np.isnan(values).any():
        return InputError("Input X contains NaN. Fill in or drop the missing values first.")
    return InputError("Input X contains infinity or a value too large to square. Replace or rescale it.")


def frozen(array: Any, dtype: Any = None) -> Array:
    """A read-only C-ordered view. Kernels then compile once, whether or not the input was writable."""
    view = np.ascontiguousarray(array, dtype)
    view = view.view() if view.flags.aligned else view.copy()
    view.flags.writeable = False
    return view


def sparse_arrays(matrix: Any) -> tuple[Array, Array, Array]:
    return frozen(matrix.data), frozen(matrix.indices, np.int32), frozen(matrix.indptr, np.int64)


@bare_kernel
def _columns_are_sound(columns: Array, starts: Array, last_seen: Array) -> bool:
    for i in range(len(starts) - 1):
        for at in range(starts[i], starts[i + 1]):
            column = uint32(columns[uintp(at)])
            if column >= len(last_seen) or last_seen[column] == i:
                return False
            last_seen[column] = i
    return True


def check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or 0 in shape or max(shape) >= 2**31 - 2**13:
        raise InputError(f"Expected rows and columns, from 1 to 2 billion of each, but got shape {shape}.")


def checked_weights(weights: Any, n: int) -> Array:
    checked = np.asarray(weights, np.float64)
    if checked.shape != (n,) or not (0 < checked.sum() < np.inf and checked.min() >= 0):
        raise InputError("Give one weight for each row: finite, not negative, and not all zero.")
    return checked


def checked_centers(centers: Array, d: int) -> Array:
    centers = np.asarray(centers, np.float64)
    if centers.ndim != 2 or centers.shape[1] != d or not len(centers):
        raise InputError(f"Centers of shape {centers.shape} do not fit rows of {d} columns.")
    return centers


def as_matrix(data: Any) -> Any:
    """A C-ordered float array, or a float CSR matrix with no column twice in a row."""
    sparse = hasattr(data, "tocsr")
    data = data.tocsr() if sparse else np.asarray(data)
    check_shape(data.shape)
    dtype = np.float32 if data.dtype == np.float32 else np.float64
    if not sparse:
        return frozen(data, dtype)
    data = data.astype(dtype, copy=False)
    seen = np.full(data.shape[1], -1, np.int32)
    if not _columns_are_sound(*sparse_arrays(data)[1:], seen):
        data = data.copy()
        data.check_format()
        data.sum_duplicates()
    return data


def unit_rows(matrix: Any) -> tuple[Any, Array]:
    """A copy with every row at length 1, and which rows have no direction and so stay zero."""
    if isinstance(matrix, np.ndarray):
        squares = np.einsum("ij,ij->i", matrix, matrix, dtype=np.float64)
    else:
        owners = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
        squares = np.bincount(owners, np.square(matrix.data, dtype=np.float64), matrix.shape[0])
    if not np.isfinite(squares).all():
        raise not_finite(squares)
    lengths = np.where(squares == 0, 1.0, np.sqrt(squares))
    if isinstance(matrix, np.ndarray):
        return frozen(np.divide(matrix, lengths[:, None], out=np.empty_like(matrix))), squares == 0
    unit = matrix.copy()
    unit.data /= lengths[owners]
    return unit, squares == 0


@bare_kernel
def find_typical_row(rows: Dense, some: Array, origin: Array) -> float:
    """Set origin to the column medians of a few rows, and return how far such rows typically stray."""
    count, d = some.shape[0], rows.values.shape[1]
    for r in range(count):
        row = rows.values[source(rows, r * rows.n // count)]
        for j in range(d):
            some[r, j] = row[j]
    for last in range(count - 1, count // 2 - 1, -1):
        for r in range(last):
            for j in range(d):
                a, b = some[r, j], some[r + 1, j]
                some[r, j], some[r + 1, j] = a if a < b else b, b if a < b else a
    spread = widest = 0.0
    for j in range(d):
        origin[j] = some[count // 2, j]
        spread = max(spread, some[3 * count // 4, j] - origin[j])
        widest = max(widest, some[count - 1, j] - some[0, j])
    return spread if spread > 0 else widest


def fits_float32(scale: float) -> bool:
    """Whether squared gaps are safe in float32, among rows whose frame has this scale."""
    return 1e-9 < scale < 1e9


def scale_for(spread: float) -> float:
    """The power of two, within float32's range, that brings this spread near 1."""
    return 2.0 ** -min(max(math.frexp(spread)[1], -120), 120) if 0 < spread < math.inf else 1.0
