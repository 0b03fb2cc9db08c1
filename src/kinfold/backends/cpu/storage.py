"""Dense and sparse rows, and the few operations in which they differ. All are exact in float64."""

from typing import NamedTuple

import numpy as np

from kinfold.arrays import Array
from kinfold.backends.cpu.simd import (
    Vec,
    absolute,
    double_zeros,
    fma,
    lane_of,
    load,
    load_as,
    load_first,
    maximum,
    prefetch,
    store,
    total,
    width,
    zeros_for,
)
from kinfold.backends.jit import by_type, inline, intp, uint32, uintp


class Dense(NamedTuple):
    values: Array  # (any, d), C order
    picks: Array  # row i is values[picks[i]]; empty when it is values[i]
    weights: Array  # empty when all are 1
    n: int
    manhattan: bool


class Sparse(NamedTuple):
    values: Array  # CSR, with no column twice in a row
    columns: Array
    starts: Array
    picks: Array
    weights: Array
    n: int
    manhattan: bool


Store = Dense | Sparse


class Centers(NamedTuple):
    """Centers laid out for exact costs."""

    points: Array  # (k, d) float64
    sizes: Array  # (2, k): the high and low parts of each cost from the zero vector; sparse rows only
    panels: Array  # (p, d, lanes): the points again, one in each lane; p is 0 where nothing reads them


@inline
def source(rows: Store, i: int) -> int:
    return rows.picks[i] if len(rows.picks) else intp(i)


@inline
def weight_of(rows: Store, i: int) -> float:
    return rows.weights[i] if len(rows.weights) else 1.0


@inline
def _grow(cost: Vec, gap: Vec, manhattan: bool) -> Vec:
    return cost + absolute(gap) if manhattan else fma(gap, gap, cost)


@inline
def _size(value: float, manhattan: bool) -> float:
    return abs(value) if manhattan else value * value


@inline
def add_exactly(high: Vec, low: Vec, value: Vec) -> tuple[Vec, Vec]:
    """Knuth's two-sum: `low` gathers what rounding takes from `high`."""
    both = high + value
    part = both - high
    return both, low + ((high - (both - part)) + (value - part))


@inline
def gap_between(values: Array, i: int, points: Array, c: int, manhattan: bool) -> float:
    """The cost between values[i] and the float64 points[c]."""
    d = values.shape[1]
    row, center, j, head = i * d, c * d, 0, 0.0
    cost = double_zeros()
    if d >= 4 * width(cost):
        wide = zeros_for(points)
        while j + width(wide) <= d:
            wide = _grow(wide, load_as(values, row + j, wide) - load(points, center + j), manhattan)
            j += width(wide)
        head = total(wide)
        if j == d:
            return head
    while j < d:
        gap = load_first(values, row + j, d - j, cost) - load_first(points, center + j, d - j, cost)
        cost = _grow(cost, gap, manhattan)
        j += width(cost)
    return head + total(cost)


def _dense_cost(rows: Dense, i: int, centers: Centers, c: int) -> float:
    return gap_between(rows.values, source(rows, i), centers.points, c, rows.manhattan)


def _sparse_cost(rows: Sparse, i: int, centers: Centers, c: int) -> float:
    row, stored = source(rows, i), 0.0
    high, low = centers.sizes[0, c], centers.sizes[1, c]
    for at in range(uintp(rows.starts[row]), uintp(rows.starts[row + 1])):
        center = centers.points[c, uint32(rows.columns[at])]
        stored += _size(rows.values[at] - center, rows.manhattan)
        high, low = add_exactly(high, low, -_size(center, rows.manhattan))
    return stored + max(high + low, 0.0)


def _dense_panel(rows: Dense, ids: tuple[int, ...], centers: Centers, p: int) -> tuple[Vec, ...]:
    values, panels, manhattan = rows.values, centers.panels, rows.manhattan
    first, second = values[source(rows, ids[0])], values[source(rows, ids[1])]
    third, fourth = values[source(rows, ids[2])], values[source(rows, ids[3])]
    a = b = c = e = zeros_for(panels)
    d = values.shape[1]
    if manhattan:
        for j in range(d):
            column = load(panels, (p * d + j) * width(a))
            a, b = a + absolute(column - first[j]), b + absolute(column - second[j])
            c, e = c + absolute(column - third[j]), e + absolute(column - fourth[j])
    else:
        for j in range(d):
            column = load(panels, (p * d + j) * width(a))
            w, x, y, z = column - first[j], column - second[j], column - third[j], column - fourth[j]
            a, b, c, e = fma(w, w, a), fma(x, x, b), fma(y, y, c), fma(z, z, e)
    return a, b, c, e


@inline
def _sparse_lanes(rows: Sparse, i: int, centers: Centers, p: int) -> Vec:
    # The last column of a sparse panel holds each center's cost from the zero vector.
    panels, row = centers.panels, source(rows, i)
    depth = panels.shape[1]
    cost = load(panels, ((p + 1) * depth - 1) * panels.shape[2])
    own, last = 0.0, uintp(len(rows.columns) - 1)
    for at in range(uintp(rows.starts[row]), uintp(rows.starts[row + 1])):
        column, value = (
            load(panels, (p * depth + uint32(rows.columns[at])) * width(cost)),
            float(rows.values[at]),
        )
        prefetch(panels, (p * depth + uint32(rows.columns[min(at + uintp(12), last)])) * width(cost))
        if rows.manhattan:
            cost = cost + (absolute(column - value) - absolute(column))
        else:
            cost, own = fma(column, -2.0 * value, cost), own + np.float64(value) * value
    return maximum(cost + own, 0.0)


def _sparse_panel(rows: Sparse, ids: tuple[int, ...], centers: Centers, p: int) -> tuple[Vec, ...]:
    a, b = _sparse_lanes(rows, ids[0], centers, p), _sparse_lanes(rows, ids[1], centers, p)
    return a, b, _sparse_lanes(rows, ids[2], centers, p), _sparse_lanes(rows, ids[3], centers, p)


def _dense_doubt(rows: Dense, i: int, centers: Centers, c: int, cost: float) -> float:
    return 0.0


def _sparse_doubt(rows: Sparse, i: int, centers: Centers, c: int, cost: float) -> float:
    row = source(rows, i)
    rounding = 7 * np.finfo(centers.panels.dtype).eps * (rows.starts[row + 1] - rows.starts[row] + 8)
    return rounding * (centers.sizes[0, c] + cost) + 1e12 * np.finfo(centers.panels.dtype).tiny


def _dense_add(rows: Dense, i: int, weight: float, origin: Array, sums: Array, c: int) -> None:
    d, like = rows.values.shape[1], double_zeros()
    row, at = source(rows, i) * d, c * sums.shape[1]
    j = 0
    while j + width(like) < d:
        shifted = load_as(rows.values, row + j, like) - load_as(origin, j, like)
        store(sums, at + j, fma(shifted, weight, load_as(sums, at + j, like)))
        j += width(like)
    shifted = load_first(rows.values, row + j, d - j, like) - load_as(origin, j, like)
    store(sums, at + j, fma(shifted, weight, load_as(sums, at + j, like)))


def _sparse_add(rows: Sparse, i: int, weight: float, origin: Array, sums: Array, c: int) -> None:
    row = source(rows, i)
    for at in range(uintp(rows.starts[row]), uintp(rows.starts[row + 1])):
        sums[c, uint32(rows.columns[at])] += weight * rows.values[at]


def _dense_fetch(rows: Dense, i: int) -> None:
    d = rows.values.shape[1]
    for j in range(0, min(d, 128), 64 // rows.values.itemsize):  # the hardware follows a longer row by itself
        prefetch(rows.values, source(rows, i) * d + j)


def _sparse_fetch(rows: Sparse, i: int) -> None:
    at = rows.starts[source(rows, i)]
    prefetch(rows.values, at)
    prefetch(rows.columns, at)


def _fill_panel(rows: Store, centers: Centers, p: int) -> None:
    panel = centers.panels[p]
    points = centers.points[p * panel.shape[1] : (p + 1) * panel.shape[1]]
    for first in range(0, points.shape[1], 64):  # a stretch of the panel that stays in cache
        for lane in range(len(points)):
            for j in range(uintp(first), uintp(min(first + 64, points.shape[1]))):
                panel[j, lane] = points[lane, j]


_copy_to_panel = inline(_fill_panel)


def _fill_sparse_panel(rows: Sparse, centers: Centers, p: int) -> None:
    _copy_to_panel(rows, centers, p)
    panel, (k, d) = centers.panels[p], centers.points.shape
    for c in range(p * panel.shape[1], min(k, (p + 1) * panel.shape[1])):
        highs = lows = zeros_for(centers.points)
        for j in range(0, d, width(highs)):
            part = load_first(centers.points, c * d + j, d - j, highs)
            highs, lows = add_exactly(highs, lows, absolute(part) if rows.manhattan else part * part)
        high, low = 0.0, total(lows)
        for lane in range(width(highs)):
            high, low = add_exactly(high, low, lane_of(highs, lane))
        centers.sizes[0, c], centers.sizes[1, c], panel[d, c % panel.shape[1]] = high, low, high + low


# (rows, i, centers, c): the cost of row i at center c.
row_cost = by_type({Dense: _dense_cost, Sparse: _sparse_cost})
# (rows, four row numbers, centers, p): a vector for each row, of its costs at the centers of panel p.
panel_costs = by_type({Dense: _dense_panel, Sparse: _sparse_panel})
# (rows, i, centers, c, cost): how far rounding may have put a panel cost out, up to `cost` near c.
panel_doubt = by_type({Dense: _dense_doubt, Sparse: _sparse_doubt})
# (rows, i, weight, origin, sums, c): sums[c] += weight * (row - origin); sparse rows have origin 0.
add_row = by_type({Dense: _dense_add, Sparse: _sparse_add})
# (rows, i): ask for the start of a row ahead of its use.
fetch_row = by_type({Dense: _dense_fetch, Sparse: _sparse_fetch})
# (rows, centers, p): bring panel p and its sizes into line with centers.points.
lay_out = by_type({Dense: _fill_panel, Sparse: _fill_sparse_panel})
