"""Tables that are one bent thread.

No line shows the density along a curve: it has shadows at the turns, and open space between its arms.
"""

import numpy as np

from kinfold.arrays import Array
from kinfold.assess.chains import NEIGHBOURS, THIN, chain
from kinfold.assess.graph import path_lengths, squared_distances

ROWS = 600
PROBES = 60
BENT = 4.0  # the variance across the whole thread, over that across a stretch of it
SLICES = 12
LONG, WINDING = 8.5, 2.5  # the spread along a band, and across its windings, in widths of the band


def find_thread(points: Array) -> tuple[Array, Array]:
    """Return the positions of some rows (n, d), and which of them lie on one unbroken, bent thread."""
    rows = np.arange(0, len(points), len(points) // ROWS + 1)
    if len(rows) < 6 * NEIGHBOURS or points.shape[1] == 1:
        return rows, np.zeros(len(rows), dtype=bool)
    centered = points[rows] - points[rows].mean(axis=0)
    variances, axes = np.linalg.eigh(centered.T @ centered / len(rows))
    local, across = centered @ axes[:, -3:], variances[-2]
    if across <= 1e-9 * variances[-1] or not (_is_thin(local, across) or _is_band(local, across)):
        return rows, np.zeros(len(rows), dtype=bool)
    label = chain(local)
    return rows, label == np.bincount(label).argmax()


def _is_thin(points: Array, across: float) -> bool:
    """Whether most rows' neighbours lie along a line, though the table as a whole does not."""
    order = np.argsort(squared_distances(points[:: len(points) // PROBES], points), axis=1)
    # Two round groups side by side are thin as well, but only at one of these scales.
    stretch = max(2 * NEIGHBOURS, len(points) // 10)
    near, far = (_variances(points[order[:, :count]]) for count in (stretch // 2, stretch))
    thin = np.mean((near[:, -2] < 2 * THIN * near[:, -1]) & (far[:, -2] < THIN * far[:, -1])) >= 0.5
    return bool(thin and across > BENT * np.median(near[:, -2]))


def _is_band(points: Array, across: float) -> bool:
    """Whether a walk from one end, by steps between neighbours, is far longer than its path is wide.

    This sees a noisy curve whose arms lie too close together for any neighbourhood to be thin.
    """
    distances = squared_distances(points, points)
    count = min(NEIGHBOURS, 6 + len(points) // 60)
    near = np.argpartition(distances, count, axis=1)[:, : count + 1]
    steps = np.sqrt(np.take_along_axis(distances, near, axis=1))
    if np.isinf(walked := path_lengths(near, steps, 0)).any():
        return False
    walked = path_lengths(near, steps, int(walked.argmax()))
    slices = np.argsort(walked, kind="stable")[: len(points) // SLICES * SLICES].reshape(SLICES, -1)
    along = walked[slices] - walked[slices].mean(axis=1, keepdims=True)
    offsets = points[slices] - points[slices].mean(axis=1, keepdims=True)
    forward = np.square(np.einsum("sm,smd->sd", along, offsets)).sum(axis=1)
    sideways = np.square(offsets).sum(axis=(1, 2)) - forward / (np.square(along).sum(axis=1) + 1e-300)
    width = np.median(sideways) / slices.shape[1]
    return bool(walked.var() > LONG**2 * width and across > WINDING**2 * width)


def _variances(around: Array) -> Array:
    """The ascending principal variances of each set of rows (sets, rows, d)."""
    around = around - around.mean(axis=1, keepdims=True)
    variances: Array = np.linalg.eigvalsh(around.transpose(0, 2, 1) @ around) / around.shape[1]
    return variances
