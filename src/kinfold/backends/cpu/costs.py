"""Kernels on each row's cost: measuring it, drawing rows by it, and trying new centers against it."""

import numpy as np

from kinfold.arrays import Array
from kinfold.backends.cpu.exact import four_from
from kinfold.backends.cpu.simd import filled, fma, maximum, not_above, store, zeros_for
from kinfold.backends.cpu.storage import Centers, Store, fetch_row, panel_costs, row_cost, weight_of
from kinfold.backends.cpu.sync import next_ticket
from kinfold.backends.jit import bare_kernel, inline, uint32, uintp

CHUNK = 512  # rows in one task. Chunks are totalled apart, so totals do not depend on the threads.


def chunks(n: int) -> int:
    return -(-n // CHUNK)


@bare_kernel
def measure(gate: Array, rows: Store, centers: Centers, labels: Array, costs: Array, totals: Array) -> None:
    """Total each chunk's weighted cost, and fill `costs` unless it is empty."""
    while True:
        task = next_ticket(gate)
        if task >= len(totals):
            return
        chunk_total, stop = 0.0, min(rows.n, (task + 1) * CHUNK)
        for i in range(task * CHUNK, stop):
            fetch_row(rows, min(i + 16, rows.n - 1))
            cost = row_cost(rows, i, centers, labels[uintp(i)])
            chunk_total += weight_of(rows, i) * cost
            if len(costs):
                costs[uintp(i)] = cost
        totals[task] = chunk_total


@bare_kernel
def total_by_cluster(rows: Store, labels: Array, costs: Array, totals: Array) -> None:
    for i in range(rows.n):
        totals[uint32(labels[i])] += weight_of(rows, i) * costs[i]


@bare_kernel
def draw_in_clusters(rows: Store, labels: Array, costs: Array, marks: Array, drawn: Array) -> None:
    """drawn[c] becomes the row at which cluster c's running cost reaches marks[c], if that is positive."""
    for i in range(rows.n):
        c = uint32(labels[i])
        if marks[c] > 0:
            marks[c] -= weight_of(rows, i) * costs[i]
            drawn[c] = i


@inline
def _uniform(seed: int, i: int) -> float:
    """SplitMix64, so a row's draw needs no stream and no array."""
    x = np.uint64(seed) + np.uint64(i) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((x ^ (x >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@bare_kernel
def sample_rows(
    rows: Store,
    labels: Array,
    costs: Array,
    per_cost: float,
    per_cluster: Array,
    seed: int,
    kept: Array,
    weights: Array,
) -> int:
    """Poisson sampling into `kept` and `weights`. Returns the count, which may be more than they hold."""
    count, last = 0, len(kept) - 1
    for i in range(rows.n):
        weight = weight_of(rows, i)
        chance = weight * (per_cost * costs[i] + per_cluster[uint32(labels[i])])
        if _uniform(seed, i) < chance:
            kept[min(count, last)], weights[min(count, last)] = i, weight / min(chance, 1.0)
            count += 1
    return count


@bare_kernel
def try_candidates(
    gate: Array, rows: Store, centers: Centers, costs: Array, gains: Array, takers: Array
) -> None:
    """For one panel of candidates: gains (chunks, lanes) is what each would save, in each chunk.

    Bit c of takers[i] is set if candidate c may be nearer to row i than its center is.
    """
    while True:
        task = next_ticket(gate)
        if task >= len(gains):
            return
        gain, stop = zeros_for(centers.panels), min(rows.n, (task + 1) * CHUNK)
        for first in range(task * CHUNK, stop, 4):
            i = first
            for cost in panel_costs(rows, four_from(first, stop), centers, 0):
                if i < stop:
                    held = costs[uintp(i)]
                    gain = fma(maximum(filled(cost, held) - cost, 0.0), weight_of(rows, i), gain)
                    takers[uintp(i)] = not_above(cost, held * 1.001)
                i += 1
        store(gains, task * gains.shape[1], gain)


@bare_kernel
def add_center(
    gate: Array, rows: Store, centers: Centers, c: int, takers: Array, costs: Array, totals: Array
) -> None:
    """Lower each row's cost to its cost at candidate c, and total each chunk's weighted cost."""
    while True:
        task = next_ticket(gate)
        if task >= len(totals):
            return
        chunk_total = 0.0
        for i in range(uintp(task * CHUNK), uintp(min(rows.n, (task + 1) * CHUNK))):
            if takers[i] >> c & 1:
                cost = row_cost(rows, i, centers, c)
                if not cost >= costs[i]:  # a NaN goes into the total, where the caller sees it
                    costs[i] = cost
            chunk_total += weight_of(rows, i) * costs[i]
        totals[task] = chunk_total


@bare_kernel
def draw_by_cost(rows: Store, costs: Array, running: Array, uniforms: Array, drawn: Array) -> None:
    """Draw rows by weighted cost, given the chunks' running total of it, which must end above 0."""
    for at in range(len(uniforms)):
        mark, low, high = uniforms[at] * running[len(running) - 1], 0, len(running) - 1
        while low < high:
            middle = (low + high) // 2
            low, high = (low, middle) if running[middle] > mark else (middle + 1, high)
        if low:
            mark -= running[low - 1]
        for i in range(low * CHUNK, min(rows.n, (low + 1) * CHUNK)):
            share = weight_of(rows, i) * costs[i]
            if share > 0:
                drawn[at] = i
                mark -= share
                if mark < 0:
                    break
