"""A team of threads runs assignment passes, and the plain Lloyd steps between them, in one kernel call.

A round has five phases: place the centers, total their drift and lay them out, assign blocks of rows,
tally the moves, decide whether to go on. One thread alone adds to a cluster's sums, block after block, so
the result has the same bits on any number of threads.
"""

import math
from typing import NamedTuple

import numpy as np

from kinfold.arrays import Array
from kinfold.backends.cpu import groups, margins
from kinfold.backends.cpu.groups import Groups
from kinfold.backends.cpu.margins import Margins, ScreenedMargins
from kinfold.backends.cpu.simd import absolute, double_zeros, fma, load_as, load_first, store, total, width
from kinfold.backends.cpu.state import (
    BLOCK,
    COUNT,
    GROW,
    PEAK_SUM,
    PEAK_WEIGHT,
    SHIFT,
    TOUCHED,
    WEIGHT,
    Run,
    Scratch,
)
from kinfold.backends.cpu.storage import Centers, Store, add_row, fetch_row, gap_between, lay_out, weight_of
from kinfold.backends.cpu.sync import count_up, next_ticket, wait_for
from kinfold.backends.jit import bare_kernel, by_type, inline, routine, uint32, uintp
from kinfold.backends.threads import DONE, STOP

Screen = Margins | ScreenedMargins | Groups

# Entries of the status array, which the kernel reads and writes.
FRESH, TAKEN, CHANGED, SLOW, INVALID = range(5)

_place = by_type(
    {Margins: margins.place_nothing, ScreenedMargins: margins.place_center, Groups: groups.place_center}
)
_spend_drift = by_type(
    {Margins: margins.spend_drift, ScreenedMargins: margins.spend_drift, Groups: groups.spend_drift}
)
_assign = by_type(
    {Margins: margins.assign_exactly, ScreenedMargins: margins.assign_screened, Groups: groups.assign_grouped}
)


class Plan(NamedTuple):
    steps: int  # -1 asks for labels alone, with no sums
    shift: float
    gain: float
    push: float
    unit: bool  # centers have length 1
    single: bool  # centers are rounded to float32, as the caller will receive them
    keep: bool  # a fresh pass adds to the sums of earlier batches
    parts: int  # tasks that the centers are split into


@routine
def _place_centers(
    screen: Screen,
    rows: Store,
    run: Run,
    centers: Centers,
    span: tuple[int, int],
    fresh: bool,
    scratch: Scratch,
) -> None:
    for c in range(span[0], span[1]):
        cost = gap_between(run.target, c, centers.points, c, rows.manhattan)
        run.drift[c] = (cost if rows.manhattan else math.sqrt(cost)) * run.scale * GROW
        if fresh or cost != 0.0:
            for j in range(run.target.shape[1]):
                centers.points[c, j] = run.target[c, j]
            _place(screen, run, centers, c, scratch)


@inline
def _aim(run: Run, centers: Centers, plan: Plan, c: int) -> None:
    """Set a cluster's target to its mean, and note how far away that is."""
    cluster, target, sums, point = run.clusters[c], run.target[c], run.sums[c], centers.points[c]
    if cluster[COUNT] == 0:
        cluster[WEIGHT] = cluster[PEAK_WEIGHT] = cluster[PEAK_SUM] = cluster[SHIFT] = 0.0
        for j in range(len(target)):
            sums[j], target[j] = 0.0, point[j]
        return
    weight, origin = cluster[WEIGHT], run.origin
    for j in range(len(target)):
        target[j] = origin[j] + sums[j] / weight
    if plan.push != 1.0:
        for j in range(len(target)):
            target[j] += (plan.push - 1.0) * (target[j] - point[j])
    if plan.unit:
        squares = double_zeros()
        for j in range(0, len(target), width(squares)):
            part = load_first(target, j, len(target) - j, squares)
            squares = fma(part, part, squares)
        length = math.sqrt(total(squares))
        for j in range(len(target)):
            target[j] = target[j] / length if length > 1e-12 else point[j]
    if plan.single:
        for j in range(len(target)):
            target[j] = np.float32(target[j])
    cluster[SHIFT] = gap_between(run.target, c, centers.points, c, False)
    # Rows that came and went leave their rounding behind. PEAK_SUM turns negative once that matters.
    size = double_zeros()
    for j in range(0, len(target), width(size)):
        size = size + absolute(load_as(sums, j, size))
    held = total(size)
    cluster[PEAK_WEIGHT], cluster[PEAK_SUM] = max(cluster[PEAK_WEIGHT], weight), max(cluster[PEAK_SUM], held)
    if cluster[PEAK_WEIGHT] > 1e6 * weight or cluster[PEAK_SUM] > 1e6 * (held + weight / run.scale):
        cluster[PEAK_SUM] = -1.0


@routine
def _add_entries(rows: Store, run: Run, ids: Array, entries: Array, count: int) -> None:
    for at in range(count):
        fetch_row(rows, uint32(ids[uintp(min(at + 16, count - 1))]))
        i, leaving = uint32(ids[at]), entries[at] >> 31
        c, sign, weight = uint32(entries[at] ^ leaving), float(2 * leaving + 1), weight_of(rows, i)
        if weight > 0:
            add_row(rows, i, sign * weight, run.origin, run.sums, c)
            run.clusters[c, WEIGHT] += sign * weight
            run.clusters[c, COUNT] += sign
            run.clusters[c, TOUCHED] = 1.0


@routine
def _tally(
    rows: Store, run: Run, centers: Centers, plan: Plan, span: tuple[int, int], fresh: bool, scratch: Scratch
) -> None:
    """Bring the sums and targets of a span of clusters up to date with the labels."""
    (low, high), clusters, ids, entries = span, run.clusters, scratch.ids[0], scratch.ids[1]
    if fresh and not plan.keep:
        for c in range(low, high):
            for j in range(0, run.sums.shape[1], width(double_zeros())):
                store(run.sums[c], j, double_zeros())
            for j in range(clusters.shape[1]):
                clusters[c, j] = 0.0
    count = 0
    for block in range(len(run.n_moves)):
        start = block * run.block
        if run.n_moves[block] < 0:
            return
        # Entries gather over several blocks, so that rows can be fetched well ahead. A leaver's is ~cluster.
        for at in range(start, min(start + run.block, rows.n) if fresh else start + run.n_moves[block]):
            i = uint32(at if fresh else run.moves[uintp(at), 0])
            c = run.labels[i]
            ids[uintp(count)], entries[uintp(count)] = i, c
            count += uintp(c - low) < uintp(high - low)
            if not fresh:
                c = run.moves[uintp(at), 1]
                ids[uintp(count)], entries[uintp(count)] = i, ~c
                count += uintp(c - low) < uintp(high - low)
            if count >= BLOCK:
                _add_entries(rows, run, ids, entries, count)
                count = 0
    _add_entries(rows, run, ids, entries, count)
    for c in range(low, high):
        if fresh or clusters[c, TOUCHED] or clusters[c, SHIFT] != 0.0:
            _aim(run, centers, plan, c)
            clusters[c, TOUCHED] = 0.0


@inline
def _goes_on(run: Run, centers: Centers, plan: Plan, status: Array, n: int) -> bool:
    """After a pass: is there a plain step to take, or must the driver decide?"""
    changed = 0
    for count in run.n_moves:
        if count < 0:
            status[INVALID] = 1
            return False
        changed += count
    status[CHANGED], status[FRESH] = n if status[FRESH] else changed, 0
    if plan.steps < 0:
        return False
    shift = gain = 0.0
    empty = False
    for c in range(len(run.clusters)):
        cluster = run.clusters[c]
        if cluster[PEAK_SUM] < 0:  # add everything up again, against the same centers
            status[FRESH] = 1
        empty |= cluster[COUNT] == 0
        shift, gain = shift + cluster[SHIFT], gain + cluster[SHIFT] * cluster[WEIGHT]
    if status[FRESH]:
        for c in range(len(run.target)):
            for j in range(run.target.shape[1]):
                run.target[c, j] = centers.points[c, j]
        return True
    if empty or status[CHANGED] == 0 or status[SLOW] or status[TAKEN] >= plan.steps:
        return False
    status[TAKEN] += 1
    status[SLOW] = shift <= plan.shift or gain <= plan.gain
    return True


@bare_kernel
def run_rounds(
    gate: Array,
    screen: Screen,
    rows: Store,
    run: Run,
    centers: Centers,
    plan: Plan,
    status: Array,
    scratch: Scratch,
) -> None:
    """Assign the rows to run.target, then take Lloyd steps as far as the plan allows."""
    k, parts, blocks = len(run.target), plan.parts, len(run.n_moves)
    assigning = parts + 1 + len(centers.panels)  # the first task of each phase
    tallying = assigning + blocks
    deciding = tallying + parts
    while True:
        ticket = next_ticket(gate)
        task = ticket % (deciding + 1)
        phase = 0
        for first in (parts, assigning, tallying, deciding):
            phase = first if task >= first else phase
        if not wait_for(gate, ticket - task + phase):
            return
        fresh, part = status[FRESH] != 0, task - phase
        span = k * part // parts, k * (part + 1) // parts
        if phase == 0:
            _place_centers(screen, rows, run, centers, span, fresh, scratch)
        elif task == parts:
            _spend_drift(screen, run)
        elif phase == parts:
            lay_out(rows, centers, part - 1)
        elif phase == assigning:
            start = part * run.block
            run.n_moves[part] = _assign(screen, rows, run, centers, start, fresh, scratch) - start
        elif phase == tallying:
            if plan.steps >= 0:
                _tally(rows, run, centers, plan, span, fresh, scratch)
        elif not _goes_on(run, centers, plan, status, rows.n):
            count_up(gate, STOP)
        count_up(gate, DONE)
