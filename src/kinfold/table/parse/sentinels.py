"""Values such as -999 that stand in for a missing one."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from kinfold.arrays import Array

_CUSTOMARY = re.compile(
    r"-?(?:9{2,}(?:\.9+)?|9+[78]|8{2,}|7{2,})|-9|-999\.25|-?3276[78]|65535|-?214748364[78]"
)
_MOST = 3  # a survey may have one each for "refused", "does not know" and "not asked"
_FEWEST_OTHERS = 5
_PLAUSIBLE_DATES = ("1900-01-01", "1970-01-01")
_NO_DATES = (
    *_PLAUSIBLE_DATES,
    "0001-01-01",
    "1753-01-01",
    "1899-12-30",
    "1899-12-31",
    "2999-12-31",
    "9999-12-31",
)
_DECADE = 10 * 365 * 86_400


@dataclass(frozen=True)
class Sentinels:
    sure: tuple[float, ...] = ()
    doubtful: tuple[float, ...] = ()


def _is_customary(value: float) -> bool:
    # Seven digits undo a trip through float32.
    return _CUSTOMARY.fullmatch(f"{value:.7g}" if abs(value) < 1e4 else f"{value:.12g}") is not None


def is_unmistakable(value: float, low: float, high: float) -> bool:
    """Whether `value` is a customary sentinel that lies far outside the range of the other values."""
    gap, spread = max(low - value, value - high), high - low
    if spread == 0 or gap <= 0 or not _is_customary(value):
        return False
    if value < 0:
        return gap > spread or (low >= 0 and value <= -99)
    # 99 is a common price or score, so it must be further out than 999.
    return gap > (3 if value > 100 else 8) * spread


def among_numbers(values: Array) -> Sentinels:
    """Look at both ends of finite values, working inwards."""
    suspects: dict[float, int] = {}
    rest = values
    while len(rest) and len(suspects) < _MOST:
        ends = [float(end) for end in (rest.min(), rest.max()) if _is_customary(end) or end in (-1, 9)]
        if not ends:
            break
        keep = rest != ends[0]
        suspects[ends[0]], rest = len(rest) - int(keep.sum()), rest[keep]
    if len(rest) < _FEWEST_OTHERS:
        return Sentinels()
    low, high = float(rest.min()), float(rest.max())
    apart = [value for value in suspects if _stands_apart(value, suspects[value], rest, low, high)]
    ordinary = [low, high, *(value for value in suspects if value not in apart)]
    low, high = min(ordinary), max(ordinary)
    sure = [value for value in apart if suspects[value] > 1 and is_unmistakable(value, low, high)]
    doubtful = [value for value in apart if value not in sure] or _far_repeats(rest, low, high)
    return Sentinels(tuple(sorted(sure)), tuple(sorted(doubtful)))


def _stands_apart(value: float, count: int, rest: Array, low: float, high: float) -> bool:
    if low == high:
        return abs(value) >= 99 and count > 1
    if value < 0 <= low:
        # -1 among 0 and 1 is a level of a scale.
        return value < -1 or (count > 1 and high > 3 and count > int(np.count_nonzero(rest == 0)))
    return (count > 1 or abs(value) > 99) and max(low - value, value - high) > 0.7 * (high - low)


def _far_repeats(values: Array, low: float, high: float) -> list[float]:
    """An end value that repeats, ten times further from the others than they are from each other."""
    for end in (low, high):
        rest = values[values != end]
        if end != 1 and len(rest) >= _FEWEST_OTHERS and len(values) - len(rest) > 2:
            least, most = rest.min(), rest.max()
            if max(least - end, end - most) > 10 * (most - least) > 0:
                return [end]
    return []


def _days(dates: tuple[str, ...]) -> list[int]:
    return [int(np.datetime64(date, "D").astype(int)) for date in dates]


def among_dates(seconds: pl.Series) -> Sentinels:
    """The days that databases write for "no date", when they lie a decade or more from all others."""
    is_suspect = (seconds // 86_400).is_in(_days(_NO_DATES))
    suspects, rest = seconds.filter(is_suspect), seconds.filter(~is_suspect).to_numpy()
    if suspects.is_empty() or not len(rest):
        return Sentinels()
    far = suspects.filter(~suspects.is_between(rest.min() - _DECADE, rest.max() + _DECADE))
    # One real birthday may fall on 1 January 1970 or 1900.
    lone = far.filter(far.is_unique() & (far // 86_400).is_in(_days(_PLAUSIBLE_DATES)))
    return Sentinels(tuple(sorted(set(far) - set(lone))), tuple(sorted(lone)))
