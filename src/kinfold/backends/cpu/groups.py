"""Assignment with a bound for each group of centers, for many columns and many centers.

A row keeps an upper bound on its distance and a lower bound for each group (Yinyang k-means). Groups in
doubt are screened in int16, which does twice the multiplications of float32 in a cycle. That yields lower
bounds only: a center that they fail to rule out challenges the row's own at full precision.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from kinfold.arrays import Array
from kinfold.backends.cpu.simd import (
    Vec,
    append_lanes,
    bits_of,
    counting_from,
    filled,
    fma,
    load,
    load_as,
    load_first,
    look_up,
    minimum,
    not_above,
    sqrt,
    store,
    to_floats,
    total,
    width,
    zeros_for,
)
from kinfold.backends.cpu.state import BLOCK, GROW, SHRINK, Run, Scratch, lanes_below, relabel
from kinfold.backends.cpu.storage import Centers, Dense, fetch_row, row_cost, source
from kinfold.backends.cpu.target import LANES, TILE, WIDE
from kinfold.backends.cpu.tiles import FAR, gather_square, index_mask, multiply_wide, rank, score_of
from kinfold.backends.jit import inline, intp, routine, uint32, uintp

_LENGTH = 32000.0  # every row and center is rounded at this length, so a dot product fits in int32
_ROUNDER = 1.5 * 2**23  # adding this leaves a float32's nearest integer in its last bits

# Places in Scratch.floats: three values for each row of a block, four for each lane, then a group's scores.
_LEAST, _NORM, _REACH = 0, BLOCK, 2 * BLOCK
_TILE_NORM, _TILE_REACH, _BEST, _SECOND, SCORES = (3 * BLOCK + TILE * part for part in range(5))
_BEST_SLOT = BLOCK  # in Scratch.ints, after the slot that each row of the block now prefers


class Groups(NamedTuple):
    size: int  # slots in a group, a multiple of WIDE
    upper: Array  # (n padded to TILE,) float32
    lower: Array  # (tiles, groups, TILE) float32: to the group's centers, the row's own excepted
    group_drift: Array  # (groups,) float32
    slot_of: Array  # (k,) int32
    center_at: Array  # (slots,) int32; -1 for padding
    packed: Array  # (slots / WIDE, (d + 1) // 2, WIDE) int32, each a pair of int16
    norms: Array  # (slots,) float32: squared lengths, rounded down
    lengths: Array  # (slots,) float32


@inline
def _round_row(values: Array, row: int, run: Run, buffer: Array, out: Array, at: int) -> tuple[float, float]:
    """Put (values[row] - origin) at the standard length into out[at:].

    Returns its squared length rounded down, infinite if out of range, and its length.
    """
    d, like = values.shape[1], zeros_for(values)
    squares, whole = like, d - d % width(like)
    for j in range(0, whole, width(like)):
        shifted = (load(values, row * d + j) - load_as(run.origin, j, like)) * run.scale
        squares = fma(shifted, shifted, squares)
        store(buffer, j, shifted)
    for j in range(whole, d + -d % TILE, width(like)):
        shifted = (load_first(values, row * d + j, d - j, like) - load_as(run.origin, j, like)) * run.scale
        squares = fma(shifted, shifted, squares)
        store(buffer, j, shifted)
    norm = total(squares)
    usable = 1e-30 < norm < 10 * FAR
    length: Any = np.float32(math.sqrt(norm) if usable else 0.0)
    factor = np.float32(_LENGTH) / length if usable else np.float32(0.0)
    for j in range(0, d, TILE):
        store(out, at + j, bits_of(fma(load(buffer, j), factor, _ROUNDER)))
    return norm * (1 - (d / 4 + 64) * 2.0**-24) - 1e-22 if norm < 10 * FAR else np.inf, length


def place_center(screen: Groups, run: Run, centers: Centers, c: int, scratch: Scratch) -> None:
    slot, packed, pairs = screen.slot_of[c], screen.packed, scratch.shorts[0]
    norm, length = _round_row(centers.points, c, run, scratch.tile, scratch.shorts, 0)
    for j in range(packed.shape[1]):
        packed[slot // WIDE, j, slot % WIDE] = pairs[2 * j] & 0xFFFF | pairs[2 * j + 1] << 16
    screen.norms[slot], screen.lengths[slot] = FAR if norm == np.inf else norm, length


def spend_drift(screen: Groups, run: Run) -> None:
    for g in range(len(screen.group_drift)):
        screen.group_drift[g] = 0.0
    for c in range(len(screen.slot_of)):
        g = screen.slot_of[c] // screen.size
        screen.group_drift[g] = max(screen.group_drift[g], run.drift[c])


@inline
def _list_doubtful(screen: Groups, run: Run, start: int, stop: int, fresh: bool, scratch: Scratch) -> int:
    """Widen the block's bounds by the drift, and list the rows (from the block's start) left in doubt."""
    count, groups = 0, len(screen.group_drift)
    for i in range(start, stop, TILE):
        mask = lanes_below(stop - i)
        if not fresh:
            upper = (load(screen.upper, i) + look_up(run.drift, load(run.labels, i))) * GROW
            store(screen.upper, i, upper)
            least = filled(upper, np.inf)
            for g in range(groups):
                lower = fma(load(screen.lower, i * groups + g * TILE), SHRINK, -screen.group_drift[g])
                store(screen.lower, i * groups + g * TILE, lower)
                least = minimum(least, lower)
            store(scratch.floats, _LEAST + i - start, least)
            mask &= not_above(least, upper)
        count = append_lanes(scratch.ids[0], count, mask, counting_from(i - start))
    return count


@routine
def _stage(
    screen: Groups, rows: Dense, run: Run, centers: Centers, start: int, fresh: bool, scratch: Scratch
) -> int:
    """Measure each doubtful row against its own center, and round those still in doubt: ids[0]."""
    ids, floats, kept = scratch.ids[0], scratch.floats, 0
    count = _list_doubtful(screen, run, start, min(start + run.block, rows.n), fresh, scratch)
    for at in range(count):
        r = intp(uint32(ids[at]))
        i = start + r
        fetch_row(rows, start + ids[min(at + 4, count - 1)])
        slot, cost = -1, np.inf
        if not fresh:
            slot, cost = screen.slot_of[run.labels[i]], row_cost(rows, i, centers, run.labels[i])
        screen.upper[i] = math.sqrt(cost) * run.scale * GROW
        if fresh or not floats[_LEAST + r] > screen.upper[i]:
            place = r * scratch.shorts.shape[1]
            norm, length = _round_row(rows.values, source(rows, i), run, scratch.tile, scratch.shorts, place)
            # A row too far out for float32 scores minus infinity, so every center challenges it.
            floats[_NORM + r] = norm if norm < FAR / 1000 else -np.inf
            floats[_REACH + r] = length * (-2.0 / _LENGTH**2)
            scratch.ints[r], scratch.doubles[r] = slot, cost
            ids[kept] = r
            kept += 1
    return kept


@inline
def _lower_bound(screen: Groups, i: int, g: int, value: float) -> None:
    place = uintp(i) // uintp(TILE), uintp(g), uintp(i) % uintp(TILE)
    screen.lower[place] = min(screen.lower[place], value)


@routine
def _challenge(
    screen: Groups, rows: Dense, run: Run, centers: Centers, i: int, r: int, slot: int, scratch: Scratch
) -> None:
    """Let the center in this slot take row i if it is nearer. The loser bounds its own group."""
    own, held, center = intp(scratch.ints[r]), scratch.doubles[r], screen.center_at[slot]
    if slot == own or center < 0:
        return
    cost = row_cost(rows, i, centers, center)
    if cost < held or (cost == held and own >= 0 and center < screen.center_at[own]):
        scratch.ints[r], scratch.doubles[r] = slot, cost
        screen.upper[i] = math.sqrt(cost) * run.scale * GROW
        slot, cost = own, held
    if slot >= 0:
        _lower_bound(screen, i, uint32(slot) // uint32(screen.size), math.sqrt(cost) * run.scale * SHRINK)


@inline
def _fill_tile(screen: Groups, run: Run, ids: Array, scratch: Scratch) -> None:
    stride, floats, lanes = scratch.shorts.shape[1], scratch.floats, scratch.ids[2]
    for lane in range(TILE):
        r = intp(uint32(ids[uintp(min(lane, len(ids) - 1))]))
        lanes[lane] = r
        floats[_TILE_NORM + lane], floats[_TILE_REACH + lane] = floats[_NORM + r], floats[_REACH + r]
    for lane in range(0, TILE, LANES):
        for j in range(0, stride // 2, LANES):
            gather_square(scratch.shorts, lanes, lane, j, run.origin, 1.0, scratch.tile)


@inline
def _score_group(screen: Groups, d: int, g: int, mask: int, scratch: Scratch) -> tuple[Vec, Vec]:
    """Store lower bounds on the tile's squared distances to a group, and return the two lowest keys."""
    floats = scratch.floats
    # Rounding moves each vector by at most sqrt(d) / 2; the products start from what that can hide.
    slack = filled(zeros_for(scratch.ints), int(1.02 * _LENGTH * math.sqrt(d) + d + 4096))
    best = second = bits_of(filled(zeros_for(floats), np.inf))
    index = 0
    while index < screen.size:
        first = g * screen.size + index
        for product in multiply_wide(scratch.tile, (d + 1) // 2, screen.packed, first, slack):
            slot = uintp(g * screen.size + index)
            base = load(floats, _TILE_NORM) + screen.norms[slot]
            score = fma(to_floats(product) * screen.lengths[slot], load(floats, _TILE_REACH), base)
            store(floats, SCORES + index * TILE, score)
            best, second = rank(best, second, score, index, mask)
            index += 1
    return best, second


@routine
def _visit(
    screen: Groups,
    rows: Dense,
    run: Run,
    centers: Centers,
    start: int,
    ids: Array,
    groups: tuple[int, int],
    scratch: Scratch,
) -> None:
    """Score these staged rows against a range of groups, renewing their bounds and preferred slots."""
    floats, ints, mask = scratch.floats, scratch.ints, index_mask(screen.size)
    for first in range(0, len(ids), TILE):
        some = ids[first : first + TILE]
        _fill_tile(screen, run, some, scratch)
        for g in range(groups[0], groups[1]):
            best, second = _score_group(screen, rows.values.shape[1], g, mask, scratch)
            store(floats, _BEST, sqrt(score_of(best, mask)) * SHRINK)
            store(floats, _SECOND, sqrt(score_of(second, mask)) * SHRINK)
            store(ints, _BEST_SLOT, best & mask)
            for lane in range(len(some)):
                r = intp(uint32(some[lane]))
                i, slot = uintp(start + r), g * screen.size + ints[_BEST_SLOT + lane]
                place = i // uintp(TILE), uintp(g), i % uintp(TILE)
                rival = floats[(_SECOND if slot == ints[r] else _BEST) + lane]
                screen.lower[place] = rival
                if rival > screen.upper[i]:
                    continue
                screen.lower[place] = np.inf
                _challenge(screen, rows, run, centers, start + r, r, slot, scratch)
                rival = floats[_SECOND + lane]
                if not rival > screen.upper[i]:
                    least, reach = np.inf, np.float64(screen.upper[i]) ** 2 * GROW
                    for other in range(g * screen.size, (g + 1) * screen.size):
                        score = floats[SCORES + (other - g * screen.size) * TILE + lane]
                        if score > reach:
                            least = min(least, score)
                        elif other != slot:
                            _challenge(screen, rows, run, centers, start + r, r, other, scratch)
                    rival = math.sqrt(least) * SHRINK
                screen.lower[place] = min(screen.lower[place], rival)


@inline
def _list_for_group(screen: Groups, g: int, start: int, stop: int, ids: Array) -> int:
    count, groups = 0, len(screen.group_drift)
    for i in range(start, stop, TILE):
        mask = not_above(load(screen.lower, i * groups + g * TILE), load(screen.upper, i))
        count = append_lanes(ids, count, mask & lanes_below(stop - i), counting_from(i - start))
    return count


def assign_grouped(
    screen: Groups, rows: Dense, run: Run, centers: Centers, start: int, fresh: bool, scratch: Scratch
) -> int:
    stop, groups = min(start + run.block, rows.n), len(screen.group_drift)
    staged = scratch.ids[0][: _stage(screen, rows, run, centers, start, fresh, scratch)]
    ids = scratch.ids[1]
    # When most rows need most groups, one tile serves them all. A few groups tell which case this is.
    asked = needed = 0
    if not fresh:
        for g in range(0, groups, max(1, groups // 4)):
            asked, needed = asked + len(staged), needed + _list_for_group(screen, g, start, stop, ids)
    if needed >= 0.75 * asked:
        _visit(screen, rows, run, centers, start, staged, (intp(0), groups), scratch)
    else:
        for g in range(groups):
            some = ids[: _list_for_group(screen, g, start, stop, ids)]
            _visit(screen, rows, run, centers, start, some, (g, g + 1), scratch)
    at = start
    for r in staged:
        if scratch.ints[r] < 0:
            return -1
        at = relabel(run, start + r, screen.center_at[scratch.ints[r]], at, fresh)
    return at
