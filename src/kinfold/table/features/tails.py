"""Tell apart three things that lie far from a column's bulk: lone outliers, a long tail and far groups."""

from dataclasses import dataclass

import numpy as np

from kinfold.table.features.distribution import Distribution

_TRIMMED_SHARE = 0.01
_GROUP_SHARE, _GROUP_ROWS = 0.005, (5, 20)  # the smallest group: this share of rows, within these counts
_VALLEY_DEPTH = 8.0  # a group is this many times denser than the valley before it
_VALLEY_WIDTH = 0.1  # as a share of the span of the central 80% of values
_SKEWED, _HEAVY_TAILED = 1.0, 6.0  # skewness; kurtosis, which is 3 for a normal curve
_KNEE = 1.5  # typical distances from the origin, within which compression is slight
_MOST_WINDOWS = 4096


@dataclass(frozen=True)
class FarGroup:
    """Rows that lie together beyond a valley. Bounds are in the column's units, nearest the bulk first."""

    valley_start: float
    valley_end: float
    end: float


def fences(column: Distribution) -> tuple[float, float]:
    """The 1st and 99th percentiles, widened by half their range, on a column with two values or more."""
    # In a short column the 1st percentile is the typo itself, so up to four rows always count as outside.
    few = min(_GROUP_ROWS[0] - 1, (column.total + 12) // 20)
    trimmed = max(_TRIMMED_SHARE * (column.total - 1), few)
    low, high = column.values[column.index_at(np.array([trimmed, column.total - 1 - np.floor(trimmed)]))]
    if low == high:  # nearly every row has one value: the rest are all that the column says
        low, high = column.values[0], column.values[-1]
    margin = high / 2 - low / 2
    return float(low - margin), float(high + margin)


def far_groups(column: Distribution) -> tuple[FarGroup | None, FarGroup | None]:
    """The groups, if any, below and above the bulk."""
    below = _group_above(column.mirrored())
    return below and FarGroup(-below.valley_start, -below.valley_end, -below.end), _group_above(column)


def long_tail(column: Distribution) -> tuple[float, float] | None:
    """Return (origin, unit) for asinh((x - origin) / unit) when a fenced column has a long tail."""
    skewness, kurtosis = column.shape()
    if skewness > _SKEWED:
        origin = _foot(column)
    elif skewness < -_SKEWED:
        origin = -_foot(column.mirrored())
    elif kurtosis > _HEAVY_TAILED:
        origin = column.quantile(0.5)
    else:
        return None
    offsets = np.abs(column.values - origin)
    order = np.argsort(offsets, kind="stable")
    order = order[offsets[order] > 1e-9 * offsets.max()]
    return origin, _KNEE * Distribution(offsets[order], column.weights[order]).quantile(0.5)


def _foot(column: Distribution) -> float:
    """Where a right-skewed column starts, a few refunds aside. Unlike zero, it moves with the units."""
    quartile, median = column.quantile(0.25), column.quantile(0.5)
    return max(float(column.values[0]), quartile - 2 * (median - quartile))


def _group_above(column: Distribution) -> FarGroup | None:
    """In a tail, equal numbers of rows take ever more room; where they take far less again is a group."""
    smallest = float(np.clip(_GROUP_SHARE * column.total, *_GROUP_ROWS))
    if column.total < 4 * smallest:
        return None
    # Narrow windows find a small group past an empty gap, wide ones a large group past a thin bridge.
    sizes = (smallest, max(smallest, 0.02 * column.total))
    found = [group for rows in sizes if (group := _dense_again(column, rows))]
    if not found:
        return None
    return FarGroup(found[0].valley_start, found[0].valley_end, max(group.end for group in found))


def _dense_again(column: Distribution, rows: float) -> FarGroup | None:
    values, last = column.values, len(column.values) - 1
    # Windows of `rows` rows slide from the median, or from as far in as they reach, to the top.
    step = max(1.0, rows // 4)
    count = int(min((column.total / 2 - rows) // step + 1, _MOST_WINDOWS))
    ranks = column.total - rows - step * np.arange(count)[::-1]
    starts, ends = column.index_at(ranks), column.index_at(ranks + rows - 1)
    # Ties are no evidence: prices repeat all along a tail. So a window spans four distinct values at least.
    spread_ends = np.maximum(ends, starts + 3)
    widths = np.where(spread_ends <= last, values[np.minimum(spread_ends, last)] - values[starts], np.inf)
    room = values[ends] - values[starts]
    valleys = np.maximum.accumulate(room)
    span = column.quantile(0.9) - column.quantile(0.1)
    slack = 1 + 1e-9  # whole numbers meet a threshold exactly, and must fall the same side in any units
    dense = (valleys > slack * _VALLEY_DEPTH * widths) & (valleys > slack * _VALLEY_WIDTH * span)
    if span == 0 or not dense.any():
        return None
    first, outermost = np.flatnonzero(dense)[[0, -1]]
    valley = np.argmax(room[:first] * slack >= valleys[first])
    end = values[ends[outermost]] + widths[outermost]
    return FarGroup(float(values[starts[valley]]), float(values[ends[valley]]), float(end))
