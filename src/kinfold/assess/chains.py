"""Chains of close neighbours."""

import numpy as np

from kinfold.arrays import Array
from kinfold.assess.graph import components, squared_distances

NEIGHBOURS = 10
SPARSEST = 0.03  # the share of rows, with the farthest neighbours, that may be stepping stones
REACH = 1.3  # rows are linked within this many times their distance to those neighbours
THREAD_REACH = 2.6  # and within this many along a thread, where such a hole should hold 13 rows
THIN = 0.25  # the variance across a row's neighbours, over that along them
IN_LINE = 0.9  # the cosine between a step and the thread at both its ends


def chain(points: Array) -> Array:
    """Number more than twice NEIGHBOURS rows (n, d) so that those which short steps connect are alike."""
    points = (points / (points.std() or 1)).astype(np.float32)
    distances = squared_distances(points, points)
    radius = np.partition(distances, NEIGHBOURS, axis=1)[:, NEIGHBOURS]
    reach = np.where(
        radius <= np.quantile(radius, 1 - SPARSEST), REACH**2 * np.maximum(radius, np.median(radius)), -1
    )
    linked = distances <= np.minimum(reach[:, None], reach)
    label = _connected(linked)
    if np.count_nonzero(np.bincount(label) >= NEIGHBOURS) > 1:
        label = _mended(points, distances, np.maximum(radius, np.median(radius)), label)
    return label


def _connected(linked: Array) -> Array:
    """Join each row to one neighbour first: in many dimensions nearly every pair is linked."""
    n = len(linked)
    rough = components(
        n, np.column_stack([np.arange(n), np.where(linked.any(axis=1), linked.argmax(axis=1), np.arange(n))])
    )
    joined: Array = components(rough.max() + 1, rough[np.argwhere(linked & (rough[:, None] < rough))])[rough]
    return joined


def _mended(points: Array, distances: Array, radius: Array, label: Array) -> Array:
    """Join pieces that continue each other end to end. Along a thread, chance leaves far wider holes."""
    close = (distances <= THREAD_REACH**2 * np.minimum(radius[:, None], radius)) & (label[:, None] < label)
    ends, pairs = np.unique(np.argwhere(close), return_inverse=True)
    if not len(ends):
        return label
    pairs = pairs.reshape(-1, 2)
    around = points[np.argpartition(distances[ends], 2 * NEIGHBOURS, axis=1)[:, : 2 * NEIGHBOURS]]
    _, lengths, axes = np.linalg.svd(around - around.mean(axis=1, keepdims=True), full_matrices=False)
    thin = np.square(lengths[:, 1:2]).sum(axis=1) <= THIN * np.square(lengths[:, 0])
    pairs = pairs[thin[pairs].all(axis=1)]
    steps = points[ends[pairs[:, 0]]] - points[ends[pairs[:, 1]]]
    ahead = np.abs(np.einsum("pd,ped->pe", steps, axes[:, 0][pairs])).min(axis=1)
    joins = label[ends[pairs[ahead >= IN_LINE * np.linalg.norm(steps, axis=1)]]]
    mended: Array = components(label.max() + 1, joins)[label]
    return mended
