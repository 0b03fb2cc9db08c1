"""What the assignment kernels keep between passes, and their working memory."""

import threading
from typing import NamedTuple

import numpy as np

from kinfold.arrays import Array
from kinfold.backends.cpu.target import TILE, aligned_zeros, padded
from kinfold.backends.jit import inline, uintp

BLOCK = 2048  # the most rows in one task

# Bounds are float32, so every update leans to the safe side by more than its rounding.
SHRINK, GROW = 1 - 2.0**-21, 1 + 2.0**-21

# Columns of Run.clusters.
WEIGHT, COUNT, PEAK_WEIGHT, PEAK_SUM, SHIFT, TOUCHED = range(6)


class Run(NamedTuple):
    origin: Array  # a typical row, padded with zeros; screens and sums work relative to it
    scale: float  # a power of two that brings distances near 1; bounds are in these units
    block: int  # rows in one task
    labels: Array  # (n padded to TILE,) int32
    drift: Array  # (k padded to TILE,) float32: how far each center has just moved
    moves: Array  # (n + 1, 2): each block's (row, old label) pairs of this pass, from the block's first row
    n_moves: Array  # (blocks,); -1 for a block with a row that is not finite
    sums: Array  # (k, d padded) float64, of weight * (row - origin)
    clusters: Array  # (k, 16) float64; two cache lines each keep threads apart
    target: Array  # (k, d): where the centers go next


class Scratch(NamedTuple):
    """One thread's working memory."""

    ids: Array  # (5, BLOCK + 2 * TILE) int32: lists of rows and labels
    tile: Array  # float32
    floats: Array  # float32
    ints: Array  # int32
    doubles: Array  # float64
    shorts: Array  # (rows, stride) int16


_local = threading.local()
_KEPT_BYTES = 1 << 23


def scratch(depth: int, floats: int, doubles: int, shorts: tuple[int, int]) -> Scratch:
    """This thread's scratch, with a tile of at least this depth and buffers of at least these sizes."""
    sizes = padded(depth, TILE) * TILE, floats, doubles
    kept: Scratch | None = getattr(_local, "scratch", None)
    roomy = (
        kept and len(kept.tile) >= sizes[0] and len(kept.floats) >= floats and len(kept.doubles) >= doubles
    )
    if kept and roomy and (not shorts[0] or kept.shorts.shape == shorts):
        return kept
    made = Scratch(
        aligned_zeros((5, BLOCK + 2 * TILE), np.int32),
        aligned_zeros((max(sizes[0], 2048),), np.float32),
        aligned_zeros((max(sizes[1], 2048),), np.float32),
        aligned_zeros((2 * BLOCK,), np.int32),
        aligned_zeros((max(sizes[2], 2048),), np.float64),
        aligned_zeros(shorts, np.int16),
    )
    _local.scratch = made if sum(array.nbytes for array in made) <= _KEPT_BYTES else None
    return made


@inline
def relabel(run: Run, i: int, label: int, at: int, fresh: bool) -> int:
    """Set a row's label and, if that is a move, log it at moves[at]. Returns the next free place."""
    if not fresh:
        old = run.labels[i]
        run.moves[uintp(at), 0], run.moves[uintp(at), 1] = i, old
        at += old != label
    run.labels[i] = label
    return at


@inline
def lanes_below(count: int) -> int:
    """A mask of the first `count` lanes of a tile."""
    return (1 << min(count, TILE)) - 1
