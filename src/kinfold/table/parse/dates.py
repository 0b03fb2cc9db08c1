"""Dates and times as people write them. Times stay as on the clock: an offset from UTC is not applied."""

import re
from functools import partial

import polars as pl

from kinfold.table.parse.cells import blank_where, by_distinct
from kinfold.table.slicing import by_slice

DATETIME = pl.Datetime("us")
# English, German, French, Spanish, Italian, Portuguese and Dutch.
_MONTH_NAMES = (
    "jan january januar jän jänner janv janvier ene enero gen gennaio janeiro januari",
    "feb february februar fév févr février febrero febbraio fev fevereiro februari",
    "mar march mär mrz märz mars marzo março mrt maart",
    "apr april avr avril abr abril aprile",
    "may mai mayo mag maggio maio mei",
    "jun june juni juin junio giu giugno junho",
    "jul july juli juil juillet julio lug luglio julho",
    "aug august août ago agosto augustus",
    "sep sept september septembre septiembre set settembre setembro",
    "oct october okt oktober octobre octubre ott ottobre out outubro",
    "nov november novembre noviembre novembro",
    "dec december dez dezember déc décembre dic diciembre dicembre dezembro",
)
_MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_WEEKDAY = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? "
_TIME = (
    r"(?:t|,? |, ?| at )(?<hour>[0-9]{1,2})(?:[:.h](?<minute>[0-9]{2}))?"
    r"(?:[:.](?<second>[0-9]{2})(?:[.,](?<fraction>[0-9]+))?)? ?(?:(?<half>[ap])\.?m\.?)?"
    r" ?(?:z|utc|gmt|[a-z]{1,3}[sde]t)? ?(?:[-+][0-9]{1,2}(?::?[0-9]{2})?)?"
    r"(?: \([\p{L} ]+\)| [a-z]{3,5}| ?\[?[a-z]+/[a-z_/]+\]?)?$"
)
# As Unix tools and Java write it, with the year last: Mar 4 08:30:00 UTC 2024.
_YEAR_LAST = r"^([a-z]{3}) +([0-9]{1,2}) ([0-9:]{8})(?: [a-z]{1,5}| [-+][0-9]{4})? ([0-9]{4})$"
_FIELD = r"[0-9]{1,4}|\p{L}{3,10}"
_STAMP = (
    rf"^(?<a>{_FIELD})(?<mark>[-/., ]+)(?<b>{_FIELD})"
    rf"(?:(?<again>[-/., ]+)(?<c>[0-9]{{1,4}}))?\.?(?:$|{_TIME})"
)
_COMPACT = r"^((?:19|20)[0-9]{2})([01][0-9])([0-3][0-9])"
# Day and month could be either way round, and it matters.
_EITHER_WAY = r"^[^0-9]{0,12}0?([1-9]|1[0-2])[-/. ]+0?([1-9]|1[0-2])[-/. ]+(?:[0-9]{4}|[0-9]{2})(?:$|[ T,])"
_LAST_SHORT_YEAR = 49  # 49 is 2049 and 50 is 1950, as in spreadsheets
_SERIAL_OF_1970 = 25_569

_DAY_LAYOUTS = {"ymd": ("%Y", "%m", "%d"), "dmy": ("%d", "%m", "%Y"), "mdy": ("%m", "%d", "%Y")}
_COMMON = re.compile(
    r"(?:(?P<year>\d{4})(?P<iso>[-/.])\d\d?(?P=iso)\d\d?|\d\d?(?P<mark>[-/.])\d\d?(?P=mark)\d{4})"
    r"(?:(?P<gap>[ T])\d\d?:\d\d(?P<second>:\d\d(?:\.\d+)?)?(?P<half> [AP]M)?"
    r"(?P<zone>Z| UTC| ?[-+]\d\d(?::?\d\d)?|))?"
)
_LAYOUTS_TRIED = 3  # summer time, winter time and a bare date


def to_dates(cells: pl.Series, order: str) -> pl.Series:
    """Datetimes of trimmed text, null where a cell is not a date. `order` settles cells like 01/02/03."""
    values = pl.repeat(None, len(cells), dtype=DATETIME, eager=True).alias("cell")
    rest = cells.is_not_null().arg_true()
    for _ in range(_LAYOUTS_TRIED):
        left = cells if len(rest) == len(cells) else cells.gather(rest)
        if left.is_empty() or (layout := _strptime_layout(left[0], order)) is None:
            break
        found = by_slice(left, partial(_by_layout, layout))
        if found.count() == len(cells):
            return found
        values, rest = values.scatter(rest, found), rest.filter(found.is_null())
    if rest.is_empty():
        return values
    return values.scatter(rest, by_distinct(cells.gather(rest), lambda distinct: _any_dates(distinct, order)))


def _by_layout(layout: str, cells: pl.Series) -> pl.Series:
    found = cells.str.to_datetime(layout, time_unit="us", strict=False, cache=False).alias("cell")
    return blank_where(found, found.dt.year() < 1000)  # strptime takes 24 for the year 24


def _strptime_layout(cell: str, order: str) -> str | None:
    """A common layout that fits the cell. It reads ten times faster than the general parser, and the same."""
    match = _COMMON.fullmatch(cell)
    if not match or (order == "ymd" and not match["year"]):
        return None
    day = (match["iso"] or match["mark"]).join(_DAY_LAYOUTS["ymd" if match["year"] else order])
    clock = ("%I:%M" if match["half"] else "%H:%M") + (":%S%.f" if match["second"] else "")
    time = match["gap"] + clock + (" %p" if match["half"] else "") + match["zone"] if match["gap"] else ""
    return day + time


def _any_dates(cells: pl.Series, order: str) -> pl.Series:
    text = (
        pl.col("cell")
        .str.normalize("NFKC")
        .str.to_lowercase()
        .str.replace_many(
            ["年", "月", "日", "년", "월", "일", " de ", " of "], [*"--", "", *"--", "", " ", " "]
        )
        .str.replace(_WEEKDAY, "")
        .str.replace(_YEAR_LAST, "${1} ${2} ${4} ${3}")
        .str.replace(r"([0-9])(?:st|nd|rd|th|er)\b", "${1}")
        .str.replace(_COMPACT + "t?([0-9]{2})([0-9]{2})([0-9]{2})(z?)$", "${1}-${2}-${3} ${4}:${5}:${6}")
        .str.replace(_COMPACT + "($|[ t])", "${1}-${2}-${3}${4}")
        .str.replace(r"^([0-9]{1,2})([a-z]{3})([0-9]{2})", "${1}-${2}-${3}")
    )
    parts = cells.to_frame("cell").lazy().select(text.str.extract_groups(_STAMP)).unnest("cell")
    stamps = parts.select(cell=_day(order) + _time_of_day()).collect()
    return stamps.to_series().cast(DATETIME)


def _day(order: str) -> pl.Expr:
    a, b, c = (pl.col(field) for field in "abc")
    a_month, b_month = (field.replace_strict(_MONTHS, default=None).cast(pl.String) for field in (a, b))
    one = pl.lit("1")
    a_is_year = (a.str.len_chars() == 4) | (a.cast(pl.Int32, strict=False) > 31) | (order == "ymd")
    mark = pl.col("mark").str.strip_chars()
    # Neither the version 1.2.10 nor the amount 2019.10 is a date.
    marked = (mark == pl.col("again").str.strip_chars()) & mark.is_in(["-", "/", "."])
    is_version = (mark == ".") & (pl.concat_str(a, b, c).str.len_chars() < 6)
    whole = marked & ~is_version

    def date(year: pl.Expr, month: pl.Expr, day: pl.Expr) -> pl.Expr:
        short = pl.when(year.cast(pl.Int32, strict=False) <= _LAST_SHORT_YEAR).then(pl.lit("20"))
        length = year.str.len_chars()
        century = pl.when(length == 2).then(short.otherwise(pl.lit("19"))).when(length == 4).then(pl.lit(""))
        return pl.concat_str(century + year, month, day, separator="-")

    month_only = c.is_null() & mark.is_in(["-", "/"])
    text = (
        pl.when(a_month.is_not_null())
        .then(pl.when(c.is_null()).then(date(b, a_month, one)).otherwise(date(c, a_month, b)))
        .when(b_month.is_not_null() & c.is_not_null())
        .then(
            pl.when(a_is_year & (c.str.len_chars() < 3))
            .then(date(a, b_month, c))
            .otherwise(date(c, b_month, a))
        )
        .when(month_only & a.str.contains("^(?:19|20)..$") & (b.str.len_chars() == 2))
        .then(date(a, b, one))
        .when(month_only & b.str.contains("^(?:19|20)..$"))
        .then(date(b, a, one))
        .when(whole & a_is_year)
        .then(date(a, b, c))
        .when(whole)
        .then(date(c, a, b) if order == "mdy" else date(c, b, a))
    )
    return text.str.to_date("%Y-%m-%d", strict=False).cast(DATETIME)


def _time_of_day() -> pl.Expr:
    hour, minute, second = (pl.col(part).cast(pl.Int64).fill_null(0) for part in ("hour", "minute", "second"))
    half = pl.col("half")
    hour = (
        pl.when(half.is_null() | (hour > 12))
        .then(hour)
        .otherwise(hour % 12 + 12 * (half == "p").cast(pl.Int8))
    )
    micro = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)
    is_time = pl.col("hour").is_null() | pl.col("minute").is_not_null() | half.is_not_null()
    valid = is_time & (hour <= 24) & (minute < 60) & (second <= 60)
    return pl.when(valid).then(pl.duration(hours=hour, minutes=minute, seconds=second, microseconds=micro))


def either_way(cells: pl.Series) -> pl.Series:
    """The cells that are one date with the day first and another with the month first."""
    found = cells.filter(cells.str.contains(_EITHER_WAY)).unique()
    return found.filter(found.str.extract(_EITHER_WAY, 1) != found.str.extract(_EITHER_WAY, 2))


def from_numbers(values: pl.Series) -> pl.Series:
    """Datetimes of 20240131, of spreadsheet day numbers, and of seconds or milliseconds since 1970."""
    value = pl.col("cell")
    compact = value.cast(pl.Int64, strict=False).cast(pl.String).str.to_date("%Y%m%d", strict=False)
    milliseconds = (
        pl.when(value.is_between(10_000, 80_000))
        .then(((value - _SERIAL_OF_1970) * 86_400).round() * 1000)
        .when(value.is_between(3e8, 5e9))
        .then((value * 1000).round())
        .when(value.is_between(3e11, 5e12))
        .then(value)
    )
    stamp = (milliseconds.cast(pl.Int64) * 1000).cast(DATETIME)
    is_compact = value.is_between(19_000_101, 20_991_231) & (value % 1 == 0)
    dates = pl.when(is_compact).then(compact.cast(DATETIME)).otherwise(stamp)
    return by_distinct(values, lambda each: each.to_frame("cell").select(cell=dates).to_series())
