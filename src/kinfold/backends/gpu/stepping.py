"""Kernels for the rest of a Lloyd step: place the centers, tally moved rows, aim, and decide to go on.

Sums are 64-bit integers. They give the same bits in whichever order the atomics land, and a row that
leaves a cluster takes away exactly what it brought, so only rows that move are ever added again.
"""

from typing import Any, NamedTuple

import triton
import triton.language as tl

from kinfold.backends.gpu.tiles import (
    CHANGED,
    DONE,
    DRIFT,
    GAIN,
    INVALID,
    MOVES,
    PUSH,
    SCAN,
    SHIFT,
    SLOW,
    STEPS,
    TAKEN,
    Block,
    Centers,
    Frame,
    Marks,
    dequeue,
    enqueue,
    in_frame,
    load_rows,
    own_segment,
)

_COLUMNS = tl.constexpr(256)


class Sums(NamedTuple):
    """Each cluster's weighted sum of value - origin, with its weight as column d."""

    digits: Any  # (limbs, copies, k, WIDTH) int64; copies spread the atomics of a few clusters
    units: Any  # (d + 2,) float64 powers of two: first digits to a unit, by column; then digits to a digit


class Aims(NamedTuple):
    targets: Any  # (k, d) float64: where the centers go next
    shifts: Any  # (k,): the squared way there
    weights: Any  # (k,)


@triton.jit
def place(
    aims: Aims, frame: Frame, centers: Centers, status: tl.tensor, D: tl.constexpr, PADDED: tl.constexpr
) -> None:
    """Move this program's center to its target."""
    if tl.load(status + DONE) != 0:
        return
    c = tl.program_id(0).to(tl.int64)
    moves = tl.zeros((1, _COLUMNS), tl.float64)
    squares, errors = moves, moves
    for first in range(0, PADDED, _COLUMNS):
        columns = first + tl.arange(0, _COLUMNS)
        places, inside = c * D + columns[None, :], columns[None, :] < D
        target = tl.load(aims.targets + places, inside, 0.0)
        move = target - tl.load(centers.points + places, inside, 0.0)
        scaled = in_frame(target, frame, columns, D)
        half = scaled.to(tl.float16)
        error = (scaled - half.to(tl.float32)).to(tl.float64)
        moves, squares, errors = moves + move * move, squares + scaled * scaled, errors + error * error
        tl.debug_barrier()  # every thread has read the old point
        tl.store(centers.points + places, target, inside)
        tl.store(centers.halves.cells + c * PADDED + columns[None, :], half, columns[None, :] < PADDED)
    # The row's rounding to float16, the tensor cores' sums, and this center's own rounding.
    slack = 2.01 * (tl.sqrt(tl.sum(squares)) * (2.0**-11 + PADDED * 2.0**-23) + tl.sqrt(tl.sum(errors)))
    drift = tl.sqrt(tl.sum(moves)) * tl.load(frame.scale) * (1 + 2.0**-20)
    tl.store(centers.halves.squares + c, tl.sum(squares).to(tl.float32))
    tl.store(centers.slack + c, slack.to(tl.float32))
    tl.store(centers.drift + c, drift.to(tl.float32))
    tl.atomic_max(status + DRIFT, drift, sem="relaxed")


@triton.jit
def _shift_digits(
    sums: Sums,
    amounts: tl.tensor,
    joined: tl.tensor,
    left: tl.tensor,
    stride: tl.tensor,
    D: tl.constexpr,
    LIMBS: tl.constexpr,
) -> None:
    """Add amounts at the offsets `joined`, and take them away at `left` where that is not negative."""
    for limb in tl.static_range(LIMBS):
        digits = amounts.to(tl.int64)
        tl.atomic_add(sums.digits + limb * stride + joined, digits, digits != 0, sem="relaxed")
        tl.atomic_add(sums.digits + limb * stride + left, -digits, (digits != 0) & (left >= 0), sem="relaxed")
        amounts = (amounts - digits.to(tl.float64)) * tl.load(sums.units + D + 1)


@triton.jit(do_not_specialize=["n", "k", "segment", "copies"])
def tally(
    block: Block,
    frame: Frame,
    sums: Sums,
    marks: Marks,
    status: tl.tensor,
    n: tl.tensor,
    k: tl.tensor,
    segment: tl.tensor,
    copies: tl.tensor,
    D: tl.constexpr,
    WIDTH: tl.constexpr,
    LIMBS: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """Bring the sums up to date with the labels."""
    if tl.load(status + DONE) != 0:
        return
    start, end = own_segment(n, segment)
    queue, count = marks.queue + start, 0
    for first in range(start, end, SCAN):
        some = first + tl.arange(0, SCAN)
        moved = tl.load(marks.labels + some, some < end, 0) != tl.load(marks.counted + some, some < end, 0)
        count = enqueue(queue, count, some, moved)
    if count == 0:
        return
    tl.atomic_add(status + MOVES, tl.cast(count, tl.float64), sem="relaxed")
    tl.debug_barrier()

    stride = copies * k * WIDTH
    for first in range(0, count, ROWS):
        rows, real = dequeue(queue, first, count, ROWS)
        labels, before = tl.load(marks.labels + rows), tl.load(marks.counted + rows)
        copy = (rows & (copies - 1)) * k
        joined, left = (copy + labels) * WIDTH, tl.where(before < 0, -WIDTH, (copy + before) * WIDTH)
        weights = real.to(tl.float64)
        if block.weights is not None:
            weights *= tl.load(block.weights + rows)
        _shift_digits(sums, weights * tl.load(sums.units + D), joined + D, left + D, stride, D, LIMBS)
        for lowest in range(0, D, COLUMNS):
            columns = lowest + tl.arange(0, COLUMNS)
            gaps = load_rows(block, rows, real, columns, D).to(tl.float64)
            gaps -= tl.load(frame.origin + columns, columns < D, 0.0).to(tl.float64)[None, :]
            amounts = gaps * weights[:, None] * tl.load(sums.units + columns, columns < D, 0.0)[None, :]
            offsets = columns[None, :]
            _shift_digits(sums, amounts, joined[:, None] + offsets, left[:, None] + offsets, stride, D, LIMBS)
        tl.debug_barrier()  # every thread has read the old clusters
        tl.store(marks.counted + rows, labels, real)


@triton.jit
def _total(
    sums: Sums,
    columns: tl.tensor,
    D: tl.constexpr,
    WIDTH: tl.constexpr,
    LIMBS: tl.constexpr,
    COPIES: tl.constexpr,
) -> tl.tensor:
    """These columns of this program's cluster, in float64."""
    c, k = tl.program_id(0), tl.num_programs(0)
    total = tl.zeros(columns.shape, tl.float64)
    for limb in tl.static_range(LIMBS - 1, -1, -1):
        places = ((limb * COPIES + tl.arange(0, COPIES)) * k + c)[:, None] * WIDTH + columns[None, :]
        digits = tl.sum(tl.load(sums.digits + places, (columns <= D)[None, :], 0), 0)
        total = total / tl.load(sums.units + D + 1) + digits.to(tl.float64)
    return total / tl.load(sums.units + columns, columns <= D, 1.0)


@triton.jit
def aim(
    sums: Sums,
    frame: Frame,
    centers: Centers,
    aims: Aims,
    status: tl.tensor,
    D: tl.constexpr,
    WIDTH: tl.constexpr,
    LIMBS: tl.constexpr,
    COPIES: tl.constexpr,
    COLUMNS: tl.constexpr,
    UNIT: tl.constexpr,
) -> None:
    """Set this program's target to its cluster's mean, of length 1 if UNIT, in the rows' precision."""
    if tl.load(status + DONE) != 0:
        return
    c, push = tl.program_id(0).to(tl.int64), tl.load(status + PUSH)
    weight = tl.sum(_total(sums, D + tl.arange(0, 1), D, WIDTH, LIMBS, COPIES))
    squares = tl.zeros((COLUMNS,), tl.float64)
    for first in range(0, D, COLUMNS):
        columns = first + tl.arange(0, COLUMNS)
        mean = _total(sums, columns, D, WIDTH, LIMBS, COPIES) / tl.where(weight > 0, weight, 1.0)
        mean = tl.where(columns < D, mean + tl.load(frame.origin + columns, columns < D, 0.0), 0.0)
        mean += (push - 1.0) * (mean - tl.load(centers.points + c * D + columns, columns < D, 0.0))
        tl.store(aims.targets + c * D + columns, mean, columns < D)
        squares += mean * mean
    length = tl.sqrt(tl.sum(squares)) if UNIT else 1.0
    shifts = tl.zeros((COLUMNS,), tl.float64)
    for first in range(0, D, COLUMNS):
        tl.debug_barrier()  # threads may share columns
        columns = first + tl.arange(0, COLUMNS)
        point = tl.load(centers.points + c * D + columns, columns < D, 0.0)
        target = tl.load(aims.targets + c * D + columns, columns < D, 0.0) / tl.maximum(length, 1e-12)
        target = target.to(frame.origin.dtype.element_ty).to(tl.float64)
        target = tl.where((weight > 0) & (length > 1e-12), target, point)
        shifts += (target - point) * (target - point)
        tl.debug_barrier()
        tl.store(aims.targets + c * D + columns, target, columns < D)
    tl.store(aims.shifts + c, tl.sum(shifts))
    tl.store(aims.weights + c, weight)


@triton.jit(do_not_specialize=["k"])
def decide(aims: Aims, status: tl.tensor, k: tl.tensor) -> None:
    """After a pass: is there a plain step to take, or must the driver decide? One program."""
    if tl.load(status + DONE) != 0:
        return
    shifts = tl.zeros((SCAN,), tl.float64)
    gains, lightest = shifts, shifts + 1.0
    for first in range(0, k, SCAN):
        clusters = first + tl.arange(0, SCAN)
        shift = tl.load(aims.shifts + clusters, clusters < k, 0.0)
        weight = tl.load(aims.weights + clusters, clusters < k, 1.0)
        shifts, gains, lightest = shifts + shift, gains + shift * weight, tl.minimum(lightest, weight)
    moves, taken = tl.load(status + MOVES), tl.load(status + TAKEN)
    stuck = (tl.min(lightest) == 0) | (moves == 0) | (tl.load(status + INVALID) != 0)
    done = stuck | (tl.load(status + SLOW) != 0) | (taken >= tl.load(status + STEPS))
    slow = (tl.sum(shifts) <= tl.load(status + SHIFT)) | (tl.sum(gains) <= tl.load(status + GAIN))
    tl.debug_barrier()  # every thread has read the old status
    tl.store(status + CHANGED, moves)
    tl.store(status + MOVES, 0.0)
    tl.store(status + DRIFT, 0.0)
    tl.store(status + DONE, done.to(tl.float64))
    tl.store(status + TAKEN, taken + 1, ~done)
    tl.store(status + SLOW, slow.to(tl.float64), ~done)
