"""Removing centers where that costs least, by Ward's rule. It needs no pass over the rows."""

import math
from typing import NamedTuple

import numpy as np

from kinfold.arrays import Array
from kinfold.backends.cpu.rows import CpuRows
from kinfold.backends.cpu.storage import gap_between
from kinfold.backends.jit import bare_kernel, inline, routine

_NEIGHBOURS = 12
_FEW_GAPS = 2e6  # up to this k * k * d, every center is every other's neighbour
_TABLE_CELLS = 1 << 22


class _Field(NamedTuple):
    centers: Array
    weights: Array
    twins: Array
    neighbours: Array  # (k or 1, any): the partners worth pricing, as the centers were at first
    heirs: Array  # the center that each has been merged into, or itself
    partners: Array
    prices: Array


@inline
def _share(weights: Array, a: int, b: int) -> float:
    return weights[a] * weights[b] / max(weights[a] + weights[b], 1e-300)


@bare_kernel
def _shortlist(gaps: Array, power: int, weights: Array, first: int, neighbours: Array, prices: Array) -> None:
    """The cheapest partners of centers first, first + 1..., whose distances to all are `gaps`."""
    for r in range(len(gaps)):
        a = first + r
        for at in range(len(prices)):
            prices[at], neighbours[a, at] = math.inf, a
        for b in range(len(weights)):
            gap, at = np.float64(gaps[r, b]), len(prices) - 1
            price = _share(weights, a, b) * (gap * gap if power == 2 else gap)
            if price < prices[at] and b != a:
                while at and price < prices[at - 1]:
                    prices[at], neighbours[a, at], at = prices[at - 1], neighbours[a, at - 1], at - 1
                prices[at], neighbours[a, at] = price, b


def _neighbours(centers: Array, weights: Array, manhattan: bool) -> Array:
    k = len(centers)
    if k * centers.size <= _FEW_GAPS or k <= 2 * _NEIGHBOURS:
        return np.arange(k)[None]
    neighbours, step = np.empty((k, _NEIGHBOURS), np.intp), max(1, _TABLE_CELLS // k)
    for first in range(0, k, step):
        rows = CpuRows.of(centers[first : first + step], None, "manhattan" if manhattan else "euclidean")
        _shortlist(rows.distances(centers), 2 - manhattan, weights, first, neighbours, np.empty(_NEIGHBOURS))
    return neighbours


@routine
def _find_partner(field: _Field, manhattan: bool, a: int) -> None:
    """Among the neighbours of all that has been merged into a."""
    field.prices[a], field.partners[a] = math.inf, a
    for member in range(len(field.neighbours)):
        if field.heirs[member] == a or len(field.neighbours) == 1:
            for at in range(field.neighbours.shape[1]):
                b = field.heirs[field.neighbours[member, at]]
                if b != a and b != field.twins[a]:
                    gap = gap_between(field.centers, a, field.centers, b, manhattan)
                    price = _share(field.weights, a, b) * gap
                    if price < field.prices[a]:
                        field.prices[a], field.partners[a] = price, b


@bare_kernel
def _merge(field: _Field, manhattan: bool, count: int) -> None:
    """Merge `count` pairs in place."""
    centers, weights, heirs, partners = field.centers, field.weights, field.heirs, field.partners
    for c in range(len(centers)):
        _find_partner(field, manhattan, c)
    while count:
        a = -1
        for c in range(len(centers)):
            if heirs[c] == c and (a < 0 or field.prices[c] < field.prices[a]):
                a = c
        if partners[a] < 0:  # a merge never lowers a price, so an outdated one can wait until it is the least
            _find_partner(field, manhattan, a)
            continue
        a, b = min(a, partners[a]), max(a, partners[a])
        share = weights[b] / max(weights[a] + weights[b], 1e-300)
        for j in range(centers.shape[1]):
            centers[a, j] += share * (centers[b, j] - centers[a, j])
        weights[a] += weights[b]
        for c in range(len(centers)):
            heirs[c] = a if heirs[c] == b else heirs[c]
            partners[c] = -1 if c == a or partners[c] == a or partners[c] == b else partners[c]
        count -= 1


def merge_cheapest(centers: Array, weights: Array, count: int, twins: Array, manhattan: bool) -> Array:
    """The centers after `count` merges, of fewer than half. Center c never merges with twins[c], if any."""
    k, neighbours = len(centers), _neighbours(centers, weights, manhattan)
    field = _Field(centers.copy(), weights.copy(), twins, neighbours, np.arange(k), np.arange(k), np.empty(k))
    _merge(field, manhattan, count)
    return field.centers[field.heirs == np.arange(k)]
