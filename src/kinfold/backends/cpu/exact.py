"""Rows against all centers at full precision: for near ties, sparse rows, Manhattan distance and scores."""

import numpy as np

from kinfold.arrays import Array
from kinfold.backends.cpu.simd import not_above, sqrt, store, width
from kinfold.backends.cpu.storage import Centers, Store, lay_out, panel_costs, panel_doubt, row_cost
from kinfold.backends.cpu.sync import next_ticket
from kinfold.backends.jit import bare_kernel, inline, routine

CHUNK = 256  # rows in one task


@bare_kernel
def lay_out_all(rows: Store, centers: Centers) -> None:
    for p in range(len(centers.panels)):
        lay_out(rows, centers, p)


@inline
def four_from(i: int, stop: int) -> tuple[int, int, int, int]:
    """Four row numbers; past the end, the last one repeats."""
    return i, min(i + 1, stop - 1), min(i + 2, stop - 1), min(i + 3, stop - 1)


@routine
def fill_costs(rows: Store, ids: tuple[int, int, int, int], centers: Centers, costs: Array) -> int:
    """Put four rows' costs at every center into `costs`, and return the stride between rows."""
    count, _, lanes = centers.panels.shape
    stride = count * lanes
    for p in range(count):
        a, b, c, e = panel_costs(rows, ids, centers, p)
        store(costs, p * lanes, a)
        store(costs, p * lanes + stride, b)
        store(costs, p * lanes + 2 * stride, c)
        store(costs, p * lanes + 3 * stride, e)
    return stride


@routine
def two_lowest(rows: Store, i: int, centers: Centers, costs: Array) -> tuple[int, float, int, float, float]:
    """From row i's panel costs: its label and cost, its runner-up and cost, and the costs' error.

    The label is -1 if no cost is finite.
    """
    k, doubt = len(centers.points), -1.0
    while True:
        label, runner_up, best, second, in_range = -1, -1, np.inf, np.inf, True
        for c in range(k):
            cost = costs[c]
            in_range &= cost < np.inf
            runner_up = label if cost < best else c if cost < second else runner_up
            second = best if cost < best else cost if cost < second else second
            label = c if cost < best else label
            best = cost if cost < best else best
        if doubt >= 0:  # the close calls have been measured again
            return label, best, runner_up, second, doubt
        doubt = panel_doubt(rows, i, centers, label, second if k > 1 else best) if in_range else 0.0
        if in_range and (doubt == 0.0 or second - best > 2 * doubt):
            return label, best, runner_up, second, doubt
        for c in range(k):
            if not in_range or costs[c] <= second + 2 * doubt:
                costs[c] = row_cost(rows, i, centers, c)


@bare_kernel
def find_two_nearest(
    gate: Array, rows: Store, centers: Centers, costs: Array, labels: Array, lowest: Array
) -> None:
    """Fill labels (2, n) and lowest (2, n) with each row's best center and its runner-up."""
    while True:
        task = next_ticket(gate)
        if task >= -(-rows.n // CHUNK):
            return
        stop = min(rows.n, (task + 1) * CHUNK)
        for first in range(task * CHUNK, stop, 4):
            stride = fill_costs(rows, four_from(first, stop), centers, costs)
            for i in range(first, min(first + 4, stop)):
                found = two_lowest(rows, i, centers, costs[(i - first) * stride :])
                labels[0, i], lowest[0, i], labels[1, i], lowest[1, i], _ = found


@bare_kernel
def fill_distances(
    gate: Array, rows: Store, centers: Centers, root: bool, buffer: Array, out: Array, overflow: Array
) -> None:
    """Fill out (n, k) with costs, or their square roots. overflow[0] is set if one is not finite."""
    k, (count, _, lanes) = out.shape[1], centers.panels.shape
    largest = np.finfo(centers.panels.dtype).max
    while True:
        task = next_ticket(gate)
        if task >= -(-rows.n // CHUNK):
            return
        stop = min(rows.n, (task + 1) * CHUNK)
        # A whole vector stored in the last panel spills into the next row, so that panel goes first.
        for p in range(count - 1, -1, -1):
            for first in range(task * CHUNK, stop, 4):
                costs = panel_costs(rows, four_from(first, stop), centers, p)
                for r in range(min(4, stop - first)):
                    cost, at = costs[r], (first + r) * k + p * lanes
                    if not_above(cost * -1.0, -largest):
                        overflow[0] = True
                    if root:
                        cost = sqrt(cost)
                    if at + width(cost) <= stop * k:
                        store(out, at, cost)
                    else:
                        store(buffer, 0, cost)
                        for c in range(p * lanes, k):
                            out[first + r, c] = buffer[c - p * lanes]
