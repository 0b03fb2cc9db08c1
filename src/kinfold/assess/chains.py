"""Chains of close neighbours, and tables that are one bent thread."""

import numpy as np

from kinfold.arrays import Array
from kinfold.assess.graph import components, squared_distances

NEIGHBOURS = 10
SPARSEST = 0.03  # the share of rows, with the farthest neighbours, that may be stepping stones
REACH = 1.3  # rows are linked within this many times their distance to those neighbours
THREAD_REACH = 2.6  # and within this many along a thread, where such a hole should hold 13 rows
THIN = 0.25  # the variance across a row's neighbours, over that along them
IN_LINE = 0.9  # the cosine between a step and the thread at both its ends
THREAD_ROWS = 600
THREAD_PROBES = 60
BENT = 4.0  # the variance across the whole thread, over that across a stretch of it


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


def find_thread(points: Array) -> tuple[Array, Array]:
    """Return the positions of some rows (n, d), and which of them lie on one unbroken, bent thread.

    No line shows the density along a curve: it has shadows at the turns, and open space between its arms.
    """
    rows = np.arange(0, len(points), len(points) // THREAD_ROWS + 1)
    if len(rows) < 6 * NEIGHBOURS or points.shape[1] == 1:
        return rows, np.zeros(len(rows), dtype=bool)
    centered = points[rows] - points[rows].mean(axis=0)
    variances, axes = np.linalg.eigh(centered.T @ centered / len(rows))
    local = centered @ axes[:, -3:]
    order = np.argsort(squared_distances(local[:: len(rows) // THREAD_PROBES], local), axis=1)
    # Two round groups side by side are thin as well, but only at one of these scales.
    stretch = max(2 * NEIGHBOURS, len(rows) // 10)
    near, far = (_variances(local[order[:, :count]]) for count in (stretch // 2, stretch))
    thin = np.mean((near[:, -2] < 2 * THIN * near[:, -1]) & (far[:, -2] < THIN * far[:, -1])) >= 0.5
    if not thin or variances[-2] <= max(BENT * np.median(near[:, -2]), 1e-9 * variances[-1]):
        return rows, np.zeros(len(rows), dtype=bool)
    label = chain(local)
    return rows, label == np.bincount(label).argmax()


def _variances(around: Array) -> Array:
    """The ascending principal variances of each set of rows (sets, rows, d)."""
    around = around - around.mean(axis=1, keepdims=True)
    variances: Array = np.linalg.eigvalsh(around.transpose(0, 2, 1) @ around) / around.shape[1]
    return variances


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
