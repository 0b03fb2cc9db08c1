"""Kernels that measure rows directly, with no screen."""

import triton
import triton.language as tl

from kinfold.backends.gpu.tiles import Block, Frame, exact_costs, load_rows, own_segment


@triton.jit(do_not_specialize=["n", "segment"])
def column_moments(
    block: Block,
    frame: Frame,
    out: tl.tensor,
    n: tl.tensor,
    segment: tl.tensor,
    D: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """out[program] = the sum, the sum of squares and the largest size of value - origin: (3, D)."""
    start, end = own_segment(n, segment)
    for lowest in range(0, D, COLUMNS):
        columns = lowest + tl.arange(0, COLUMNS)
        origin = tl.load(frame.origin + columns, columns < D, 0.0).to(tl.float64)
        sums = tl.zeros((ROWS, COLUMNS), tl.float64)
        squares, peaks = sums, sums
        for first in range(start, end, ROWS):
            rows = first + tl.arange(0, ROWS)
            gaps = load_rows(block, rows, rows < end, columns, D).to(tl.float64) - origin[None, :]
            gaps = tl.where((rows < end)[:, None], gaps, 0.0)
            sums, squares, peaks = sums + gaps, squares + gaps * gaps, tl.maximum(peaks, tl.abs(gaps))
        places = out + tl.program_id(0).to(tl.int64) * (3 * D) + columns
        tl.store(places, tl.sum(sums, 0), columns < D)
        tl.store(places + D, tl.sum(squares, 0), columns < D)
        tl.store(places + 2 * D, tl.max(peaks, 0), columns < D)


@triton.jit(do_not_specialize=["n"])
def row_costs(
    block: Block,
    points: tl.tensor,
    labels: tl.tensor,
    out: tl.tensor,
    n: tl.tensor,
    D: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """Each row's float64 squared distance to its own center."""
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    chosen = tl.load(labels + rows, rows < n, 0)
    tl.store(out + rows, exact_costs(block, rows, rows < n, points, chosen, D, COLUMNS), rows < n)


@triton.jit
def _all_costs(
    block: Block,
    rows: tl.tensor,
    valid: tl.tensor,
    others: tl.tensor,
    present: tl.tensor,
    stride: tl.tensor,
    D: tl.constexpr,
    MANHATTAN: tl.constexpr,
) -> tl.tensor:
    """(rows, others) in the precision of the others, which point into a matrix with a row for each column."""
    costs = tl.zeros((rows.shape[0], others.shape[0]), others.dtype.element_ty)
    for j in tl.range(D, loop_unroll_factor=4):
        gaps = load_rows(block, rows, valid, j + tl.arange(0, 1), D).to(costs.dtype)
        gaps -= tl.load(others + j * stride.to(tl.int64), present, 0.0)[None, :]
        costs += tl.abs(gaps) if MANHATTAN else gaps * gaps
    return costs


@triton.jit(do_not_specialize=["n", "k"])
def cost_table(
    block: Block,
    columns: tl.tensor,
    out: tl.tensor,
    n: tl.tensor,
    k: tl.tensor,
    D: tl.constexpr,
    ROWS: tl.constexpr,
    LANES: tl.constexpr,
    MANHATTAN: tl.constexpr,
) -> None:
    """out (n, k) = the rows' costs at the points whose transpose is `columns`."""
    across = tl.cdiv(k, LANES)
    rows = tl.program_id(0) // across * ROWS + tl.arange(0, ROWS)
    chosen = tl.program_id(0) % across * LANES + tl.arange(0, LANES)
    costs = _all_costs(block, rows, rows < n, columns + chosen, chosen < k, k, D, MANHATTAN)
    places = out + rows.to(tl.int64)[:, None] * k + chosen[None, :]
    tl.store(places, costs, (rows < n)[:, None] & (chosen < k)[None, :])


@triton.jit(do_not_specialize=["n", "k"])
def silhouette_sums(
    block: Block,
    columns: tl.tensor,
    labels: tl.tensor,
    edges: tl.tensor,
    totals: tl.tensor,
    out: tl.tensor,
    n: tl.tensor,
    k: tl.tensor,
    D: tl.constexpr,
    ROWS: tl.constexpr,
    LANES: tl.constexpr,
    METRIC: tl.constexpr,
) -> None:
    """out (n, 2) = a row's summed distance to its own cluster, and its least mean distance to another.

    Rows are sorted by label, `columns` is their transpose, and cluster c of weight totals[c] ends at
    edges[c + 1].
    """
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    own = tl.load(labels + rows, rows < n, 0)
    inside, outside = tl.zeros((ROWS,), tl.float64), tl.full((ROWS,), float("inf"), tl.float64)
    for c in range(k):
        sums, end = tl.zeros((ROWS,), tl.float64), tl.load(edges + c + 1)
        for first in range(tl.load(edges + c), end, LANES):
            others = first + tl.arange(0, LANES)
            costs = _all_costs(
                block, rows, rows < n, columns + others, others < end, n, D, METRIC == "manhattan"
            )
            distances = tl.sqrt(costs) if METRIC == "euclidean" else costs
            if block.weights is not None:
                distances *= tl.load(block.weights + others, others < end, 0.0).to(costs.dtype)[None, :]
            sums += tl.sum(tl.where((others < end)[None, :], distances, 0.0), 1)
        total = tl.load(totals + c)
        inside = tl.where(own == c, sums, inside)
        if total > 0:
            outside = tl.where(own == c, outside, tl.minimum(outside, sums / total))
    tl.store(out + 2 * rows, inside, rows < n)
    tl.store(out + 2 * rows + 1, outside, rows < n)
