"""What the kernels read, and the pieces that they share."""

from typing import Any, NamedTuple

import triton
import triton.language as tl

# Entries of a run's status. Kernels keep it on the card, so steps follow each other without the host.
STEPS, SHIFT, GAIN, PUSH, TAKEN, SLOW, CHANGED, MOVES, DRIFT, INVALID, DONE = map(tl.constexpr, range(11))
STATUS_SIZE = 11

NO_CENTER = tl.constexpr(2**31 - 1)
BOX = tl.constexpr(60000.0)  # scaled values are clamped to this, within float16's range
FAR = tl.constexpr(1e30)  # a scaled cost beyond all that the screen sees
SCAN = tl.constexpr(1024)  # rows whose state is looked at in one go


class Block(NamedTuple):
    """Rows on the card. The members are tensors for the host and pointers in a kernel."""

    cells: Any  # (n, d)
    factors: Any  # (n,) that bring each row to length 1, for the cosine; or None
    weights: Any  # (n,) float64, or None


class Frame(NamedTuple):
    """The screen sees (value - origin) * scale in float16. The frame affects speed, never labels."""

    origin: Any  # (d,) in the rows' precision
    scale: Any  # (1,) likewise: a power of two


class Halves(NamedTuple):
    """Points as the screen sees them."""

    cells: Any  # (count, d padded) float16
    squares: Any  # (count,) float32: squared lengths before rounding


class Centers(NamedTuple):
    points: Any  # (k, d) float64
    halves: Halves  # padded to whole tiles by centers that are far from everything
    slack: Any  # a screened cost errs by at most this times the row's length
    drift: Any  # (k,) scaled distance from the points before


class Marks(NamedTuple):
    """Each row's state, (n,) each."""

    labels: Any
    margins: Any  # how much nearer the row surely is to its center than to any other, scaled; 0 if unknown
    counted: Any  # the cluster whose sums hold the row, or -1
    queue: Any  # each program lists here the rows of its segment that it has work for


@triton.jit
def load_rows(
    block: Block, rows: tl.tensor, valid: tl.tensor, columns: tl.tensor, D: tl.constexpr
) -> tl.tensor:
    places = block.cells + rows.to(tl.int64)[:, None] * D + columns[None, :]
    values = tl.load(places, valid[:, None] & (columns < D)[None, :], 0.0)
    if block.factors is not None:
        values *= tl.load(block.factors + rows, valid, 0.0)[:, None]
    return values


@triton.jit
def in_frame(values: tl.tensor, frame: Frame, columns: tl.tensor, D: tl.constexpr) -> tl.tensor:
    """As float32. Clamping brings no two points further apart, so lower bounds survive it. NaN stays."""
    scaled = (values - tl.load(frame.origin + columns, columns < D, 0.0)[None, :]) * tl.load(frame.scale)
    return tl.clamp(scaled.to(tl.float32), -BOX, BOX, propagate_nan=tl.PropagateNan.ALL)


@triton.jit
def exact_costs(
    block: Block,
    rows: tl.tensor,
    valid: tl.tensor,
    points: tl.tensor,
    chosen: tl.tensor,
    D: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> tl.tensor:
    """The float64 squared distance from each row to its chosen point."""
    squares = tl.zeros((rows.shape[0], COLUMNS), tl.float64)
    for first in range(0, D, COLUMNS):
        columns = first + tl.arange(0, COLUMNS)
        gaps = load_rows(block, rows, valid, columns, D).to(tl.float64)
        gaps -= load_rows(Block(points, None, None), chosen, valid, columns, D)
        squares += gaps * gaps
    return tl.sum(squares, 1)


@triton.jit
def enqueue(queue: tl.tensor, count: tl.tensor, rows: tl.tensor, wanted: tl.tensor) -> tl.tensor:
    """Append the wanted rows and return the new count. Threads must meet at a barrier before reading."""
    flags = wanted.to(tl.int32)
    tl.store(queue + count + tl.cumsum(flags, 0) - 1, rows, wanted)
    return count + tl.sum(flags, 0)


@triton.jit
def dequeue(queue: tl.tensor, first: tl.tensor, count: tl.tensor, ROWS: tl.constexpr) -> tuple[Any, Any]:
    """A tile of rows, and which of them are real. The others repeat the last row."""
    places = first + tl.arange(0, ROWS)
    return tl.load(queue + tl.minimum(places, count - 1)), places < count


@triton.jit
def own_segment(n: tl.tensor, segment: tl.tensor) -> tuple[Any, Any]:
    """This program's first row and its end."""
    start = tl.program_id(0) * segment
    return start, start + tl.minimum(segment, n - start)
