"""Dates to elapsed time, a day-off flag and the time of day."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from kinfold.arrays import Array
from kinfold.errors import InputError
from kinfold.table.features.block import Block
from kinfold.table.features.distribution import Distribution
from kinfold.table.features.numbers import NumberCoder, fit_number
from kinfold.table.stored import require

_VARIANCE = 0.25  # of all a date's features together, where a number has 1
_DAY_OFF_HEIGHT, _CLOCK_RADIUS = 1.5, 0.8  # against elapsed time in standard deviations
_DAY, _MINUTE = 86_400_000, 60_000  # milliseconds
_ODD_AFTER = 25 * 365 * _DAY
_ANGLES = np.arange(_DAY // _MINUTE) * (2 * np.pi * _MINUTE / _DAY)
_CLOCK = _CLOCK_RADIUS * np.column_stack([np.sin(_ANGLES), np.cos(_ANGLES)])  # 23:59 lies beside 00:00


@dataclass(frozen=True, eq=False)
class DateCoder:
    elapsed: NumberCoder
    day_off: bool
    time_of_day: bool
    country: str | None
    average: Array  # (width,) stands in for blanks
    height: float

    def __post_init__(self) -> None:
        require(self.average.shape == (len(self.labels),) and 0 < self.height <= 1, "a date's features")
        require(np.abs(self.average).max() <= _DAY_OFF_HEIGHT, "a date's average")
        require(abs(self.elapsed.median) < 2**62, "a date's median")

    @property
    def labels(self) -> tuple[str, ...]:
        clock = (": time of day (sine)", ": time of day (cosine)")
        return (": elapsed", *(": day off",) * self.day_off, *clock * self.time_of_day)

    def encode(self, values: pl.Series) -> Block:
        stamps = values.dt.epoch("ms")
        elapsed = self.elapsed.encode(stamps.cast(pl.Float64))
        known = stamps.fill_null(int(self.elapsed.median)).to_numpy()
        table = np.empty((len(values), len(self.labels)), order="F")
        table[:, :1] = elapsed.table
        if self.day_off:
            table[:, 1] = _DAY_OFF_HEIGHT * days_off(known // _DAY, self.country)
        if self.time_of_day:
            minutes = known % _DAY // _MINUTE
            table[:, -2], table[:, -1] = _CLOCK[:, 0][minutes], _CLOCK[:, 1][minutes]
        table[elapsed.silent] = self.average
        table *= self.height
        return Block(table, elapsed.silent, odd=elapsed.odd)


def fit_date(column: Distribution, country: str | None) -> tuple[DateCoder, str]:
    """Fit on milliseconds since 1970, and return the coder and its treatment in words."""
    elapsed = _fit_elapsed(column)
    stamps = column.values.astype(np.int64)
    shares = column.weights / column.total
    averages, variance, steps = [0.0], 1.0, ["elapsed time"]

    off = float(shares[days_off(stamps // _DAY, country)].sum())
    day_off = 0 < off < 1 - 1e-9 and not _names_months(stamps // _DAY)
    if day_off:
        averages.append(_DAY_OFF_HEIGHT * off)
        variance += _DAY_OFF_HEIGHT**2 * off * (1 - off)
        steps.append("working day or " + (f"day off in {country}" if country else "weekend"))

    by_minute = np.bincount(stamps % _DAY // _MINUTE, shares, minlength=len(_CLOCK))
    time_of_day = bool(np.count_nonzero(by_minute) > 1)
    if time_of_day:
        average = np.average(_CLOCK, axis=0, weights=by_minute)
        averages += average.tolist()
        variance += _CLOCK_RADIUS**2 - float(average @ average)
        steps.append("time of day")

    height = float(np.sqrt(_VARIANCE / variance))
    coder = DateCoder(elapsed, day_off, time_of_day, country, np.array(averages), height)
    return coder, ", ".join(steps) + ", together a quarter of a number's weight"


def _fit_elapsed(column: Distribution) -> NumberCoder:
    """Next month's rows lie outside the training dates too, so only a date decades away counts as odd."""
    coder = fit_number(column, "auto")[0]
    early, late = (coder.scores.of(coder.median + sign * _ODD_AFTER) for sign in (-1, 1))
    return replace(coder, odd_below=min(coder.odd_below, early), odd_above=max(coder.odd_above, late))


def days_off(days: Array, country: str | None) -> Array:
    """Which days, counted from 1970, fall on a weekend or on one of the country's public holidays."""
    if country is None:
        return np.asarray((days + 3) % 7 >= 5)  # Monday is 0, and 1970 began on a Thursday
    present = np.unique(days)
    return np.isin(days, present[_closed(present.astype("datetime64[D]"), country)])


def check_country(country: str) -> None:
    """Refuse a code that has no calendar."""
    _closed(np.array([], dtype="datetime64[D]"), country)


def _closed(dates: Array, country: str) -> Array:
    import holidays

    code, _, region = country.upper().partition("-")
    try:
        calendar = holidays.country_holidays(code, subdiv=region or None)
    except (NotImplementedError, TypeError, AttributeError):
        raise InputError(
            f"No public holidays are known for --country {country!r}. "
            "Give a country code such as US or GB, or one with a region such as CA-ON."
        ) from None
    inside = np.clip(dates, np.datetime64("0002-01-01"), np.datetime64("9998-12-31"))
    return np.array([not calendar.is_working_day(date) for date in inside.tolist()], dtype=bool)


def _names_months(days: Array) -> bool:
    """Whether all dates are the first, or all the last, of a month: their weekdays then mean nothing."""
    dates = days[np.flatnonzero(np.diff(days, prepend=days[0] - 1))].astype("datetime64[D]")
    return any((day == day.astype("datetime64[M]")).all() for day in (dates, dates + np.timedelta64(1, "D")))
