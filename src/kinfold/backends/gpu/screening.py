"""Kernels that label rows: a float16 screen on tensor cores, then float64 for what it leaves in doubt.

The screen gives each center a lower bound on its cost: |x|^2 + |c|^2 - 2 x.c, less all that rounding can
have added. A row is settled if the second lowest bound exceeds the upper bound of the lowest. Both kernels
walk one segment of rows a program, so they need neither atomics nor a count from the host.
"""

from typing import Any

import triton
import triton.language as tl

from kinfold.backends.gpu.tiles import (
    BOX,
    DONE,
    DRIFT,
    FAR,
    INVALID,
    NO_CENTER,
    SCAN,
    Block,
    Centers,
    Frame,
    Halves,
    Marks,
    dequeue,
    enqueue,
    exact_costs,
    in_frame,
    load_rows,
    own_segment,
)

_ROUNDING = tl.constexpr(2.0**-17)  # more than float32 sums of squares can lose
_SHRINK = tl.constexpr(1 - 2.0**-20)  # more than a few float32 operations can gain
_SLOTS = tl.constexpr(4)  # candidates that wait in a row before they are measured


@triton.jit(do_not_specialize=["n"])
def halve(
    block: Block,
    frame: Frame,
    out: Halves,
    n: tl.tensor,
    D: tl.constexpr,
    PADDED: tl.constexpr,
    ROWS: tl.constexpr,
) -> None:
    """Write rows as the screen sees them, for rows too long to convert each time."""
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    squares = tl.zeros((ROWS,), tl.float64)
    for first in range(0, PADDED, 256):
        columns = first + tl.arange(0, 256)
        scaled = in_frame(load_rows(block, rows, rows < n, columns, D), frame, columns, D)
        squares += tl.sum(scaled * scaled, 1)
        places = out.cells + rows.to(tl.int64)[:, None] * PADDED + columns[None, :]
        tl.store(places, scaled.to(tl.float16), (rows < n)[:, None] & (columns < PADDED)[None, :])
    tl.store(out.squares + rows, squares.to(tl.float32), rows < n)


@triton.jit
def _fetch(
    block: Block, halves: Halves, frame: Frame, rows: tl.tensor, D: tl.constexpr, PADDED: tl.constexpr
) -> tuple[Any, Any, Any]:
    """Short rows in float16, or pointers to long ones; their squares; their lengths, underflow included."""
    if halves is None:
        columns = tl.arange(0, PADDED)
        scaled = in_frame(load_rows(block, rows, rows >= 0, columns, D), frame, columns, D)
        tile, squares = scaled.to(tl.float16), tl.sum(scaled * scaled, 1)
    else:
        tile, squares = halves.cells + rows.to(tl.int64) * PADDED, tl.load(halves.squares + rows)
    return tile, squares, tl.sqrt(squares) + D**0.5 * 2.0**-14


@triton.jit
def _lower_bounds(
    tile: tl.tensor,
    squares: tl.tensor,
    lengths: tl.tensor,
    centers: Centers,
    chosen: tl.tensor,
    PADDED: tl.constexpr,
    DEPTH: tl.constexpr,
) -> tl.tensor:
    """(rows, chosen centers)."""
    columns = tl.arange(0, DEPTH)
    places = centers.halves.cells + chosen[None, :] * PADDED + columns[:, None]
    if len(tile.shape) == 2:
        dots = tl.dot(tile, tl.load(places))
    else:
        dots = tl.zeros((tile.shape[0], chosen.shape[0]), tl.float32)
        for first in range(0, PADDED, DEPTH):
            dots = tl.dot(tl.load(tile[:, None] + first + columns[None, :]), tl.load(places + first), dots)
    bounds = (tl.load(centers.halves.squares + chosen) * _SHRINK)[None, :] - 2.0 * dots
    bounds -= lengths[:, None] * tl.load(centers.slack + chosen)[None, :]
    return bounds + (squares * (1 - _ROUNDING))[:, None]


@triton.jit
def _margin(near: tl.tensor, far: tl.tensor) -> tl.tensor:
    """From an upper bound on the least cost and a lower bound on the next."""
    return tl.sqrt(tl.clamp(far, 0.0, FAR)) * _SHRINK - tl.sqrt(near)


@triton.jit(do_not_specialize=["n", "k", "segment"])
def screen(
    block: Block,
    halves: Halves,
    frame: Frame,
    centers: Centers,
    marks: Marks,
    status: tl.tensor,
    n: tl.tensor,
    k: tl.tensor,
    segment: tl.tensor,
    D: tl.constexpr,
    PADDED: tl.constexpr,
    ROWS: tl.constexpr,
    LANES: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    """Label the rows whose margin the centers' drift has used up.

    A row left in doubt gets as its margin minus an upper bound on its least cost.
    """
    if tl.load(status + DONE) != 0:
        return
    start, end = own_segment(n, segment)
    queue, count, most = marks.queue + start, 0, tl.load(status + DRIFT).to(tl.float32)
    for first in range(start, end, SCAN):
        some = first + tl.arange(0, SCAN)
        spent = tl.load(centers.drift + tl.load(marks.labels + some, some < end, 0)) + most
        left = tl.load(marks.margins + some, some < end, 0.0) * _SHRINK - spent
        tl.store(marks.margins + some, left, (some < end) & (left > 0))
        count = enqueue(queue, count, some, (some < end) & ~(left > 0))
    tl.debug_barrier()

    lanes = tl.arange(0, LANES)
    for first in range(0, count, ROWS):
        rows, real = dequeue(queue, first, count, ROWS)
        tile, squares, lengths = _fetch(block, halves, frame, rows, D, PADDED)
        best = tl.full((ROWS,), NO_CENTER, tl.int32)
        second, base = best, tl.zeros((ROWS,), tl.int32)
        for lowest in range(0, k, LANES):
            # Positive floats sort as their bits do, and the lane in the last bits makes each key unique.
            # Less the least key and 1, the least itself wraps around to the top. Two negative bounds
            # come out in the wrong order, but such a row is in doubt anyway.
            bounds = _lower_bounds(tile, squares, lengths, centers, lowest + lanes, PADDED, DEPTH)
            keys = (bounds.to(tl.int32, bitcast=True) & -LANES) | lanes[None, :]
            least = tl.min(keys, 1)
            above = (keys + (~least)[:, None]).to(tl.uint32, bitcast=True)
            following = tl.min(above, 1).to(tl.int32, bitcast=True) - ~least
            second = tl.minimum(tl.minimum(second, following), tl.maximum(best, least))
            base, best = tl.where(least < best, lowest, base), tl.minimum(best, least)
        labels = tl.minimum(base + (best & (LANES - 1)), k - 1)
        near = best.to(tl.float32, bitcast=True) * (1 + LANES * 2.0**-21) + squares * (4 * _ROUNDING)
        near += 2.01 * lengths * tl.load(centers.slack + labels)
        unclamped = squares + tl.load(centers.halves.squares + labels) < 0.99 * BOX * BOX
        near = tl.where(unclamped, near, float("inf"))
        margins = _margin(near, (second & -LANES).to(tl.float32, bitcast=True))
        tl.store(marks.labels + rows, labels, real)
        tl.store(marks.margins + rows, tl.where(margins > 0, margins, -near), real)


@triton.jit
def _measure(
    block: Block,
    points: tl.tensor,
    rows: tl.tensor,
    slots: tl.tensor,
    filled: tl.tensor,
    found: tl.tuple,
    D: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> tuple[Any, Any, Any]:
    """Update each row's (label, least cost, next cost) by its waiting candidates, which ascend."""
    labels, least, following = found
    for slot in range(tl.max(filled, 0)):
        chosen = tl.sum(tl.where(tl.arange(0, _SLOTS)[None, :] == slot, slots, 0), 1)
        costs = exact_costs(block, rows, slot < filled, points, chosen, D, COLUMNS)
        costs = tl.where(slot < filled, costs, float("inf"))
        following = tl.minimum(following, tl.maximum(least, costs))
        labels, least = tl.where(costs < least, chosen, labels), tl.where(costs < least, costs, least)
    return labels, least, following


@triton.jit(do_not_specialize=["n", "k", "segment"])
def settle(
    block: Block,
    halves: Halves,
    frame: Frame,
    centers: Centers,
    marks: Marks,
    status: tl.tensor,
    n: tl.tensor,
    k: tl.tensor,
    segment: tl.tensor,
    D: tl.constexpr,
    PADDED: tl.constexpr,
    ROWS: tl.constexpr,
    LANES: tl.constexpr,
    DEPTH: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """Screen the rows in doubt again, and measure in float64 each center that may be their nearest."""
    if tl.load(status + DONE) != 0:
        return
    start, end = own_segment(n, segment)
    queue, count = marks.queue + start, 0
    for first in range(start, end, SCAN):
        some = first + tl.arange(0, SCAN)
        count = enqueue(queue, count, some, ~(tl.load(marks.margins + some, some < end, 1.0) > 0))
    tl.debug_barrier()

    for first in range(0, count, ROWS):
        rows, real = dequeue(queue, first, count, ROWS)
        tile, squares, lengths = _fetch(block, halves, frame, rows, D, PADDED)
        near = tl.where(real, -tl.load(marks.margins + rows), float("-inf"))
        filled, slots = tl.zeros((ROWS,), tl.int32), tl.zeros((ROWS, _SLOTS), tl.int32)
        nothing = tl.full((ROWS,), float("inf"), tl.float64)
        found, far = (filled, nothing, nothing), nothing.to(tl.float32)
        for lowest in range(0, k, LANES):
            chosen = lowest + tl.arange(0, LANES)
            bounds = _lower_bounds(tile, squares, lengths, centers, chosen, PADDED, DEPTH)
            possible = (bounds <= near[:, None]) & (chosen < k)[None, :]  # a row with a NaN gets none
            far = tl.minimum(far, tl.min(tl.where(possible, float("inf"), bounds), 1))
            candidates = tl.where(possible, chosen[None, :], NO_CENTER)
            picks = tl.min(candidates, 1)
            while tl.min(picks, 0) < NO_CENTER:
                if tl.max(filled, 0) == _SLOTS:
                    found = _measure(block, centers.points, rows, slots, filled, found, D, COLUMNS)
                    filled = tl.zeros_like(filled)
                slots = tl.where(tl.arange(0, _SLOTS)[None, :] == filled[:, None], picks[:, None], slots)
                filled += (picks < NO_CENTER).to(tl.int32)
                picks = tl.min(tl.where(candidates > picks[:, None], candidates, NO_CENTER), 1)
        labels, least, following = _measure(block, centers.points, rows, slots, filled, found, D, COLUMNS)
        if tl.max((real & ~(least < float("inf"))).to(tl.int32), 0) != 0:
            tl.store(status + INVALID, 1.0)
        scale = tl.load(frame.scale).to(tl.float64)
        far = tl.minimum(far, (following * scale * scale).to(tl.float32))
        margins = _margin((least * scale * scale).to(tl.float32), far)
        tl.debug_barrier()  # every thread has read the old margins
        tl.store(marks.labels + rows, labels, real)
        tl.store(marks.margins + rows, tl.where(margins > 0, margins, 0.0), real)
