"""A view of the encoded rows in which ties make no gaps.

Between two values of a rating, a count or a category there is nothing, and zeros, imputed blanks and
clipped tails pile up on one value. None of that is a group. Each tie is therefore spread over the room
it stands for, so that a gap survives only in a finely measured column or where columns agree on it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from statistics import NormalDist

import numpy as np

from kinfold.arrays import Array
from kinfold.assess.findings import Block
from kinfold.assess.valley import find_cuts

SCALE_POINTS = 11  # up to a 0-10 rating, only the order of the values is trusted
HEAVY_END = 0.1  # the share of rows on the lowest or highest value that makes a column ordinal
HEAVY_SPIKES = 0.35  # likewise, on spikes anywhere
ROUNDS = 3
LOGISTIC_SCALE = 0.57  # a logistic curve of this scale lies close to the unit normal


@dataclass(frozen=True, eq=False)
class View:
    """Smoothed rows, centered, in about the units of the encoding."""

    points: Array  # (n, d), in the order of the rows given
    origin: Array  # (d,) the mean that was taken off
    measured: Array  # the features that kept their own shape, so that one alone can show a gap
    names: tuple[str, ...]  # the source column of each feature; empty for text, and without blocks
    tied: bool  # some column was redrawn throughout, so the view is one of many


def smooth(matrix: Array, blocks: Sequence[Block], rng: np.random.Generator) -> View:
    """Spread the ties of matrix (n, d). Without blocks, every feature counts as a number."""
    kinds, names = (
        np.full(matrix.shape[1], "number", dtype=object),
        np.full(matrix.shape[1], "", dtype=object),
    )
    for block in blocks:
        ranked = block.kind == "category" and block.features.stop - block.features.start == 1
        kinds[block.features] = "number" if ranked else block.kind
        names[block.features] = "" if block.kind == "text" else block.column
    columns = np.array(matrix.T, dtype=np.float64, order="C")
    varies = np.ptp(columns, axis=1) > 0
    if not varies.any():
        return View(np.zeros((len(matrix), 1)), np.zeros(1), np.arange(0), (), tied=False)
    spread = columns.std(axis=1)
    for block in blocks:
        if kinds[block.features.start] == "category":
            columns[block.features] = _utilities(columns[block.features], rng)
    # Weekdays and months lie on circles, with gaps by construction.
    keep = varies & (kinds != "date") if np.any(varies & (kinds != "date")) else varies
    columns, kinds, spread = columns[keep], kinds[keep], spread[keep]

    bounds, spikes = {}, {}
    for j in np.flatnonzero(kinds != "category").tolist():
        values, level, counts = np.unique(columns[j], return_inverse=True, return_counts=True)
        if len(values) == len(level):
            continue
        beside = np.maximum(np.append(0, counts[:-1]), np.append(counts[1:], 0))
        spike = counts > 1.5 * beside + 2 * np.sqrt(beside)  # far more rows than on both neighbouring values
        coarse = kinds[j] == "date" or len(values) <= min(SCALE_POINTS, len(level) / 2)
        filled = _fill_cells(values, level, counts, rng)
        if not coarse and spike[[0, -1]].any() and _has_groups(filled, level, spike):
            spike[[0, -1]] = False  # beside other groups, a pile at an end is one more, clipped or flat
        if coarse or _is_piled(counts, spike):
            cuts = np.concatenate([[0], np.cumsum(counts)]) / len(level)
            columns[j] = _normal_quantile(cuts[level] + rng.random(len(level)) * np.diff(cuts)[level])
            edges = _normal_quantile(cuts)
            bounds[j] = edges[level], edges[level + 1]
        else:
            columns[j] = filled
            if spike.any():  # only the excess moves, or a hole would be left where the spike stood
                spikes[j] = spike[level] & (rng.random(len(level)) * counts[level] >= beside[level])
    _follow_other_columns(columns, bounds, spikes, rng)

    measured = (kinds != "category") & ~np.isin(np.arange(len(columns)), list(bounds))
    columns -= columns.mean(axis=1, keepdims=True)
    columns[~measured] *= (spread[~measured] / columns[~measured].std(axis=1))[:, None]
    origin = matrix.mean(axis=0)[keep]
    return View(columns.T, origin, np.flatnonzero(measured), tuple(names[keep]), tied=not measured.all())


def _utilities(one_hot: Array, rng: np.random.Generator) -> Array:
    """Give each level (levels, n) a score, so that a row's own level has the winning one.

    Levels race as exponential clocks. Drawn given the winner, the clocks are again independent,
    so a category that is unrelated to everything becomes one smooth cloud.
    """
    chosen = (one_hot == one_hot.max(axis=1, keepdims=True)) & (np.ptp(one_hot, axis=1, keepdims=True) > 0)
    finish = chosen.mean(axis=1, keepdims=True) * rng.exponential(size=one_hot.shape[1])
    clocks = finish + np.where(chosen, 0, rng.exponential(size=one_hot.shape))
    scores: Array = -(clocks**0.28)  # this power of an exponential is close to normal
    return scores


def _has_groups(filled: Array, level: Array, spike: Array) -> bool:
    """Whether the values between the piles at the ends are finely measured, and fall into groups."""
    rest = ~spike[level]
    fine = not spike[1:-1].any() and len(spike) >= np.count_nonzero(rest) / 10
    return bool(fine and find_cuts(np.sort(filled[rest])))


def _is_piled(counts: Array, spike: Array) -> bool:
    share = counts * spike / counts.sum()
    return bool(max(share[0], share[-1]) >= HEAVY_END or share.sum() >= HEAVY_SPIKES)


def _fill_cells(values: Array, level: Array, counts: Array, rng: np.random.Generator) -> Array:
    """Spread tied rows halfway to the next values, though not far into a real gap."""
    steps = np.pad(np.diff(values), 1, mode="edge")
    reach = np.minimum(steps, 3 * np.median(steps)) / 2
    tied = counts[level] > 1
    filled: Array = values[level] + tied * rng.uniform(-reach[level], reach[level + 1])
    return filled


def _follow_other_columns(
    columns: Array, bounds: dict[int, tuple[Array, Array]], spikes: dict[int, Array], rng: np.random.Generator
) -> None:
    """Redraw the tied rows of columns (d, n), in place, where the other columns expect them.

    Spread blindly, the rows that top every one of several related ratings would form a lump.
    These are a few Gibbs rounds of a Gaussian copula.
    """
    d, n = columns.shape
    for round_ in range(ROUNDS if bounds else int(bool(spikes))):
        mean, spread = columns.mean(axis=1), columns.std(axis=1)
        scores = (columns - mean[:, None]) / spread[:, None]
        ridge = 0.02 + d / n
        precision = np.linalg.inv(scores @ scores.T / n + ridge * np.eye(d))
        for j in [*bounds, *(spikes if round_ == 0 else ())]:
            expected = scores[j] - precision[j] @ scores / precision[j, j]
            if j in spikes:
                columns[j, spikes[j]] = _borrow(columns[j], expected, spikes[j], rng)
            else:
                noise = np.sqrt(max(1 - expected.var(), 0.02))
                columns[j] = _draw_between(*bounds[j], expected, noise, rng)
            scores[j] = (columns[j] - mean[j]) / spread[j]


def _borrow(column: Array, expected: Array, wanting: Array, rng: np.random.Generator) -> Array:
    """Give each wanting row the value of another row of which about the same is expected."""
    donors = np.flatnonzero(~wanting)
    donors = donors[np.argsort(expected[donors], kind="stable")]
    place = np.searchsorted(expected[donors], expected[wanting]) + rng.integers(-5, 5, wanting.sum())
    borrowed: Array = column[donors[np.clip(place, 0, len(donors) - 1)]]
    return borrowed


def _draw_between(low: Array, high: Array, mean: Array, spread: float, rng: np.random.Generator) -> Array:
    """Draw from bell curves cut to [low, high]. Logistic ones, since their quantiles have a closed form."""
    width = 2 * LOGISTIC_SCALE * spread
    first, last = np.tanh((low - mean) / width), np.tanh((high - mean) / width)
    place = np.clip(first + rng.random(len(mean)) * (last - first), -1 + 1e-12, 1 - 1e-12)
    drawn: Array = np.clip(mean + width * np.arctanh(place), low, high)
    return drawn


@cache
def _normal_table() -> tuple[Array, Array]:
    scores = np.linspace(-4, 4, 161)
    return np.array([NormalDist().cdf(score) for score in scores]), scores


def _normal_quantile(shares: Array) -> Array:
    return np.asarray(np.interp(shares, *_normal_table()))
