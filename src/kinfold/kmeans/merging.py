"""Removing centers where that costs least, by Ward's rule. It needs no pass over the rows."""

import math

import numpy as np

from kinfold.arrays import Array
from kinfold.backends.cpu.storage import gap_between
from kinfold.backends.jit import bare_kernel, routine


@routine
def _find_partner(
    centers: Array, weights: Array, twins: Array, manhattan: bool, a: int, partners: Array, prices: Array
) -> None:
    prices[a], partners[a] = math.inf, a
    for b in range(len(centers)):
        if b != a and b != twins[a] and weights[b] >= 0:
            share = weights[a] * weights[b] / max(weights[a] + weights[b], 1e-300)
            price = share * gap_between(centers, a, centers, b, manhattan)
            if price < prices[a]:
                prices[a], partners[a] = price, b


@bare_kernel
def _merge(
    centers: Array, weights: Array, twins: Array, manhattan: bool, count: int, partners: Array, prices: Array
) -> None:
    """Merge `count` pairs in place. A center that is gone gets weight -1."""
    k = len(centers)
    a = b = -1
    for _ in range(count):
        for c in range(k):
            if weights[c] >= 0 and (a < 0 or c == a or partners[c] == a or partners[c] == b):
                _find_partner(centers, weights, twins, manhattan, c, partners, prices)
        a = -1
        for c in range(k):
            if weights[c] >= 0 and (a < 0 or prices[c] < prices[a]):
                a = c
        a, b = min(a, partners[a]), max(a, partners[a])
        share = weights[b] / max(weights[a] + weights[b], 1e-300)
        for j in range(centers.shape[1]):
            centers[a, j] += share * (centers[b, j] - centers[a, j])
        weights[a] += weights[b]
        weights[b] = -1.0


def merge_cheapest(centers: Array, weights: Array, count: int, twins: Array, manhattan: bool) -> Array:
    """The centers after `count` merges. Center c never merges with twins[c], which may be -1."""
    centers, weights = centers.copy(), weights.copy()
    _merge(centers, weights, twins, manhattan, count, np.empty(len(centers), np.intp), np.empty(len(centers)))
    return centers[weights >= 0]
