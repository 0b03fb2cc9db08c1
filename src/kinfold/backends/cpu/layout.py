"""Choosing a screen for a shape of problem, and allocating it."""

from typing import TYPE_CHECKING

import numpy as np

from kinfold.arrays import Array
from kinfold.backends.cpu import groups
from kinfold.backends.cpu.groups import Groups
from kinfold.backends.cpu.margins import Margins, ScreenedMargins
from kinfold.backends.cpu.state import BLOCK, Scratch, scratch
from kinfold.backends.cpu.stepping import Screen
from kinfold.backends.cpu.storage import Dense
from kinfold.backends.cpu.target import NARROW, TILE, WIDE, aligned_zeros, padded
from kinfold.backends.cpu.tiles import FAR

if TYPE_CHECKING:
    from kinfold.backends.cpu.rows import CpuRows


def _screened(rows: "CpuRows") -> bool:
    return isinstance(rows.store, Dense) and not rows.store.manhattan


def is_grouped(rows: "CpuRows", k: int) -> bool:
    """Whether rounding a row to int16 and keeping several bounds repays its cost."""
    return _screened(rows) and ((rows.d >= 32 and k >= 32 and k * rows.d >= 6000) or max(k, rows.d) > 4096)


def pass_cycles(rows: "CpuRows", k: int) -> float:
    """Roughly what scoring one row against every center costs."""
    if _screened(rows):
        return 10 + rows.d / 2 + k * (rows.d + 4) / 32
    return 20 + k * (2 + rows.density / 4)


def block_rows(rows: "CpuRows", k: int) -> int:
    """Rows in a task: enough tasks to share out, and staged rows that stay in cache."""
    most = min(BLOCK, 2**19 // rows.d) if is_grouped(rows, k) else BLOCK
    return padded(max(1, min(most, max(256, rows.n // 16))), TILE)


def _order_by_nearness(points: Array, size: int) -> Array:
    """An order in which each run of `size` points lies close together, by halving along the widest axis."""
    if len(points) <= size:
        return np.arange(len(points))
    centered = points - points.mean(axis=0)
    centered /= np.abs(centered).max() or 1.0
    # einsum, unlike a matrix product, wakes no BLAS threads to compete with ours.
    along = np.einsum("ij,j->i", centered, centered[np.einsum("ij,ij->i", centered, centered).argmax()])
    for _ in range(2):
        along = np.einsum("ij,j->i", centered, np.einsum("ij,i->j", centered, along))
    order, cut = along.argsort(kind="stable"), -(-len(points) // size) // 2 * size
    return np.concatenate(
        [half[_order_by_nearness(points[half], size)] for half in (order[:cut], order[cut:])]
    )


def _make_groups(rows: "CpuRows", centers: Array, once: bool) -> Groups:
    k, d = centers.shape
    most = 1 if once else max(4, d // 2)  # the bounds take at most half the room of float32 rows
    size = padded(max(-(-k // most), min(k, max(16, 1500 // d))), WIDE)
    count, n = -(-k // size), padded(rows.n, TILE)
    center_at = np.full(count * size, -1, np.int32)
    center_at[:k] = _order_by_nearness(centers, size)
    return Groups(
        size,
        aligned_zeros((n,), np.float32),
        aligned_zeros((n // TILE, count, TILE), np.float32),
        np.zeros(count, np.float32),
        center_at[:k].argsort().astype(np.int32),
        center_at,
        np.zeros((count * size // WIDE, (d + 1) // 2, WIDE), np.int32),
        np.full(count * size, FAR, np.float32),
        np.zeros(count * size, np.float32),
    )


def make_screen(rows: "CpuRows", centers: Array, once: bool) -> Screen:
    if is_grouped(rows, len(centers)):
        return _make_groups(rows, centers, once)
    margins = aligned_zeros((padded(rows.n, TILE),), np.float32)
    if not _screened(rows):
        return Margins(margins)
    slots = padded(len(centers), NARROW)
    norms = np.empty(slots, np.float32)
    norms.fill(FAR)
    return ScreenedMargins(margins, np.zeros((-(-slots // WIDE), rows.d, WIDE), np.float32), norms)


def scratch_for(screen: Screen, block: int, k: int, d: int) -> Scratch:
    if isinstance(screen, Groups):
        return scratch(d, groups.SCORES + screen.size * TILE, BLOCK, (block, padded(d, TILE)))
    return scratch(d if isinstance(screen, ScreenedMargins) else 0, 0, 4 * padded(k, TILE), (0, 0))
