"""Assignment with one bound a row, for few columns or few centers.

A row's margin is at most its second distance less its first. Moving centers use it up, and only then is
the row scored again: first in float32 with a bound on the error, then exactly if that leaves a near tie.
"""

import math
from typing import NamedTuple

from kinfold.arrays import Array
from kinfold.backends.cpu.exact import fill_costs, two_lowest
from kinfold.backends.cpu.simd import (
    Vec,
    append_lanes,
    bits_of,
    counting_from,
    filled,
    fma,
    load,
    look_up,
    maximum,
    minimum,
    not_above,
    prefetch,
    sqrt,
    store,
    unequal,
    width,
    zeros_for,
)
from kinfold.backends.cpu.state import GROW, SHRINK, Run, Scratch, lanes_below, relabel
from kinfold.backends.cpu.storage import Centers, Dense, Store
from kinfold.backends.cpu.target import LANES, NARROW, TILE, WIDE
from kinfold.backends.cpu.tiles import (
    FAR,
    gather_four,
    gather_rest,
    gather_square,
    index_mask,
    multiply_narrow,
    multiply_wide,
    rank,
    score_of,
)
from kinfold.backends.jit import inline, intp, routine, uint32, uintp

_DOUBTFUL, _OLD, _SOURCES, _UNSURE, _MOVERS = range(5)  # the lists in Scratch.ids
_LONG_ROW = 48


class Margins(NamedTuple):
    """Margins with no screen: doubtful rows go straight to exact costs."""

    margins: Array  # (n padded to TILE,) float32


class ScreenedMargins(NamedTuple):
    margins: Array
    packed: Array  # (any, d, WIDE) float32: -2 * (center - origin) * scale
    norms: Array  # (k padded to NARROW,): squared lengths of (center - origin) * scale; FAR for padding


def place_nothing(screen: Margins, run: Run, centers: Centers, c: int, scratch: Scratch) -> None:
    pass


def place_center(screen: ScreenedMargins, run: Run, centers: Centers, c: int, scratch: Scratch) -> None:
    d, norm = centers.points.shape[1], 0.0
    for j in range(d):
        value = (centers.points[c, j] - run.origin[j]) * run.scale
        screen.packed[c // WIDE, j, c % WIDE] = -2.0 * value
        norm += value * value
    if not norm < 10 * FAR:
        norm = FAR
        for j in range(d):
            screen.packed[c // WIDE, j, c % WIDE] = 0.0
    screen.norms[c] = norm


def spend_drift(screen: Margins | ScreenedMargins, run: Run) -> None:
    """Turn each center's drift into what it costs its rows' margins: its own plus the largest other."""
    k, drift = len(run.target), run.drift
    largest = second = 0.0
    for c in range(k):
        largest, second = max(largest, drift[c]), max(second, min(largest, drift[c]))
    for c in range(k):
        drift[c] = (drift[c] + (second if drift[c] == largest else largest)) * GROW


@routine
def _list_doubtful(margins: Array, run: Run, start: int, stop: int, fresh: bool, lists: Array) -> int:
    count = 0
    for i in range(start, stop, TILE):
        mask = lanes_below(stop - i)
        if not fresh:
            labels = load(run.labels, i)
            margin = load(margins, i) * SHRINK - look_up(run.drift, labels)
            store(margins, i, margin)
            mask &= not_above(margin, 0.0)
            append_lanes(lists[_OLD], count, mask, labels)
        count = append_lanes(lists[_DOUBTFUL], count, mask, counting_from(i))
    return count


@inline
def _fill_tile(values: Array, ids: Array, run: Run, tile: Array) -> Vec:
    """Gather values[ids[:TILE]], and return their squared lengths."""
    d, line = values.shape[1], width(zeros_for(values)) * 8 // LANES  # values in a cache line
    for lane in range(0, TILE, LANES):
        j, ahead, column = 0, lane + LANES, 0
        while j + LANES <= d:
            # The CPU cannot foresee long rows read side by side, so the next ones are asked for in order.
            for _ in range(LANES * LANES // line if d >= _LONG_ROW else 0):
                prefetch(values, uint32(ids[uintp(ahead)]) * d + column)
                column += line
                if column + line > d:
                    ahead, column = ahead + 1, 0
            gather_square(values, ids, lane, j, run.origin, run.scale, tile)
            j += LANES
        if d - j > 8:
            gather_rest(values, ids, lane, j, run.origin, run.scale, tile)
            j = d
        while j < d:
            gather_four(values, ids, lane, j, run.origin, run.scale, tile)
            j += 4
    even = odd = zeros_for(tile)
    for j in range(0, d, 2):  # a column past the last is zero
        a, b = load(tile, j * TILE), load(tile, j * TILE + TILE)
        even, odd = fma(a, a, even), fma(b, b, odd)
    return even + odd


@inline
def _rank_centers(screen: ScreenedMargins, tile: Array, norm: Vec, mask: int) -> tuple[Vec, Vec]:
    k, d = len(screen.norms), screen.packed.shape[1]
    best = second = bits_of(filled(norm, FAR))
    c = 0
    while c + WIDE <= k:
        for product in multiply_wide(tile, d, screen.packed, c, norm):
            best, second = rank(best, second, product + screen.norms[uintp(c)], c, mask)
            c += 1
    if WIDE > NARROW and c < k:
        for product in multiply_narrow(tile, d, screen.packed, c, norm):
            best, second = rank(best, second, product + screen.norms[uintp(c)], c, mask)
            c += 1
    return best, second


@routine
def _screen(
    screen: ScreenedMargins, rows: Dense, run: Run, count: int, at: int, fresh: bool, scratch: Scratch
) -> tuple[int, int]:
    """Label the doubtful rows that float32 can decide, and list the others as unsure.

    Returns how many those are, and the next free place in the log of moves.
    """
    lists, k, d = scratch.ids, len(screen.norms), rows.values.shape[1]
    ids, sources, movers = lists[_DOUBTFUL], lists[_SOURCES if len(rows.picks) else _DOUBTFUL], lists[_MOVERS]
    for place in range(count if len(rows.picks) else 0):
        sources[place] = rows.picks[uint32(ids[place])]
    store(sources, count, filled(load(sources, 0), sources[0]))  # spare lanes repeat a real row
    mask = index_mask(k)
    # A score is off by at most g * (|row| + |center|)^2, which is under 5 g * (|row|^2 + distance^2).
    g = (1.25 * d + 10) * 2.0**-24
    relative = 6 * g + (mask + 8) * 2.0**-22
    n_unsure = n_movers = 0
    for first in range(0, count, TILE):
        norm = _fill_tile(rows.values, sources[first:], run, scratch.tile)
        for ahead in range(first + 2 * TILE, min(first + 3 * TILE, count)):
            prefetch(rows.values, uint32(sources[uintp(ahead)]) * d)
        best, second = _rank_centers(screen, scratch.tile, norm, mask)
        # The constant covers underflow, and the square puts a row that may overflow in doubt.
        error = fma(norm, fma(maximum(norm, 1.0), 1e-28, 5.5 * g), 1e-30)
        upper = sqrt(fma(score_of(best, mask), 1 + relative, error))
        lower = sqrt(maximum(minimum(score_of(second, mask), FAR / 10) * (1 - relative) - error, 0.0))
        real, unsure = lanes_below(count - first), not_above(lower, upper)
        if unsure:
            n_unsure = append_lanes(lists[_UNSURE], n_unsure, real & unsure, load(ids, first))
        if fresh:  # the rows are consecutive
            store(screen.margins, ids[first], lower - upper)
            store(run.labels, ids[first], best & mask)
        else:
            store(scratch.floats, first, lower - upper)
            store(scratch.ints, first, best & mask)
            moved = unequal(best & mask, load(lists[_OLD], first)) & real & ~unsure
            n_movers = append_lanes(movers, n_movers, moved, counting_from(first))
    for place in range(0 if fresh else count):
        screen.margins[uint32(ids[place])] = scratch.floats[place]
    for mover in range(n_movers):
        place = uint32(movers[mover])
        at = relabel(run, uint32(ids[place]), scratch.ints[place], at, fresh)
    return n_unsure, at


@routine
def _settle(
    margins: Array, rows: Store, run: Run, centers: Centers, ids: Array, at: int, fresh: bool, costs: Array
) -> int:
    """Label these rows by exact costs. Returns the next free place in the log, or -1 for a bad row."""
    last = len(ids) - 1
    for first in range(0, len(ids), 4):
        a, b = intp(ids[first]), intp(ids[min(first + 1, last)])
        c, e = intp(ids[min(first + 2, last)]), intp(ids[min(first + 3, last)])
        stride = fill_costs(rows, (a, b, c, e), centers, costs)
        for r in range(min(4, len(ids) - first)):
            i = intp(ids[first + r])
            label, best, _, second, doubt = two_lowest(rows, i, centers, costs[r * stride :])
            if label < 0:
                return -1
            upper, lower = best + doubt, max(second - doubt, 0.0)
            if not rows.manhattan:
                upper, lower = math.sqrt(upper), math.sqrt(lower)
            margins[i] = min((lower * SHRINK - upper) * run.scale, 1e16)
            at = relabel(run, i, label, at, fresh)
    return at


def assign_exactly(
    screen: Margins, rows: Store, run: Run, centers: Centers, start: int, fresh: bool, scratch: Scratch
) -> int:
    count = _list_doubtful(screen.margins, run, start, min(start + run.block, rows.n), fresh, scratch.ids)
    doubtful = scratch.ids[_DOUBTFUL][:count]
    return _settle(screen.margins, rows, run, centers, doubtful, start, fresh, scratch.doubles)


def assign_screened(
    screen: ScreenedMargins,
    rows: Dense,
    run: Run,
    centers: Centers,
    start: int,
    fresh: bool,
    scratch: Scratch,
) -> int:
    count = _list_doubtful(screen.margins, run, start, min(start + run.block, rows.n), fresh, scratch.ids)
    count, at = _screen(screen, rows, run, count, start, fresh, scratch)
    return _settle(
        screen.margins, rows, run, centers, scratch.ids[_UNSURE][:count], at, fresh, scratch.doubles
    )
