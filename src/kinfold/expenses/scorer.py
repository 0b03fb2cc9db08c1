"""A personal score for each row, from the assumptions and from nothing but that row."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from kinfold.errors import InputError
from kinfold.expenses.assumptions import Amount, Assumptions, Days, Group
from kinfold.expenses.columns import Roles
from kinfold.expenses.matching import first_word, folded
from kinfold.study.options import flag
from kinfold.table.features.dates import days_off
from kinfold.table.parse.cells import as_text, by_distinct
from kinfold.table.parse.columns import detect_column, parse_column
from kinfold.table.parse.formats import Format, Kind, Parsed
from kinfold.table.read.names import find_column
from kinfold.table.source import ReadOptions, Table

SCORE_COLUMNS = ("personal_score", "suggestion", "reasons")
PERSONAL, UNSURE, BUSINESS = SUGGESTIONS = ("likely personal", "unsure", "likely business")

KIND_OF_ROLE: dict[str, Kind] = {
    "date": "date",
    "time": "number",
    "amount": "number",
    "category": "text",
    "text": "text",
}
_FRIDAY, _SATURDAY = 5, 6
_FIELD = r"(?:[0-9]{1,4}|\p{L}{3,10})"
_NO_DAY = rf"^\s*{_FIELD}[-/., 年년]+{_FIELD}[.月월]?\s*$"  # 2024-06, Jun 24
_LEAST_RATIO = 2.0  # where amounts hardly vary, one must be half or twice the median for the full points

_Signal = tuple[pl.Expr, pl.Expr]  # points, 0 where it does not apply, and the reason in words


@dataclass(frozen=True)
class Source:
    """A column that the score reads."""

    role: str
    name: str
    format: Format


@dataclass(frozen=True)
class AmountScale:
    """The training ledger's amounts. A new file is judged against these, never against its own."""

    sign: int  # of spending: a bank statement writes it below zero
    small: float
    median: float
    large: float

    def __post_init__(self) -> None:
        if self.sign not in (1, -1) or not 0 < self.small < self.median < self.large < math.inf:
            raise ValueError("its scale of amounts is not valid")

    @classmethod
    def fit(cls, amounts: pl.Series, column: str) -> Self:
        sign = -1 if (amounts < 0).sum() > (amounts > 0).sum() else 1
        spent = amounts.filter(amounts * sign > 0).abs().to_numpy()
        if len(spent) == 0:
            raise InputError(f"Column {column!r} holds no amount but 0. Name another with --amount.")
        # Clipped so that absurd amounts still leave three finite steps above zero.
        small, median, large = np.quantile(np.clip(spent, 1e-100, 1e100), (0.1, 0.5, 0.9)).tolist()
        return cls(sign, min(small, median / _LEAST_RATIO), median, max(large, median * _LEAST_RATIO))


@dataclass(frozen=True, eq=False)
class Scored:
    scores: pl.DataFrame  # SCORE_COLUMNS
    facts: pl.DataFrame  # what was read: date, by_month, hour, amount (spending above zero), category, text
    warnings: Mapping[str, tuple[str, ...]]  # from parsing, by column


@dataclass(frozen=True, eq=False)
class Scorer:
    assumptions: Assumptions
    sources: tuple[Source, ...]
    scale: AmountScale
    by_month: bool  # the ledger writes each month as its first or its last day

    @classmethod
    def fit(cls, table: Table, read: ReadOptions, roles: Roles, assumptions: Assumptions) -> Self:
        parsed = {name: _detected(table, read, role, name) for role, name in roles.scored}
        sources = tuple(Source(role, name, parsed[name].format) for role, name in roles.scored)
        scale = AmountScale.fit(parsed[roles.amount].values, roles.amount)
        by_month = roles.date is not None and any(each.all() for each in _edges(parsed[roles.date].values))
        return cls(assumptions, sources, scale, by_month)

    def score(self, table: Table, read: ReadOptions) -> Scored:
        names = {each: find_column(table, each.name, "The personal score") for each in self.sources}
        parsed = {each: parse_column(table, name, each.format, read) for each, name in names.items()}
        facts = self._facts({source: column.values for source, column in parsed.items()})
        written = next((table.cells(name) for each, name in names.items() if each.role == "date"), None)
        facts = facts.with_columns(by_month=self._lacks_day(facts["date"], written))
        warnings = {source.name: column.warnings for source, column in parsed.items()}
        return Scored(self._scores(facts), facts, warnings)

    def _lacks_day(self, dates: pl.Series, written: pl.Series | None) -> pl.Series:
        """Which dates stand for a whole month. The weekday that such a date falls on means nothing."""
        first, last = _edges(dates)
        if self.by_month or written is None:
            return (first | last).fill_null(False)
        return (first & as_text(written).str.contains(_NO_DAY)).fill_null(False)

    def _facts(self, values: Mapping[Source, pl.Series]) -> pl.DataFrame:
        def of(role: str, dtype: Any) -> list[pl.Expr]:
            found = [pl.lit(cells) for source, cells in values.items() if source.role == role]
            return found or [pl.lit(None, dtype)]

        date = of("date", pl.Datetime("us"))[0]
        text = pl.concat_str(of("text", pl.String), separator=" · ", ignore_nulls=True)
        facts = pl.select(
            date=date,
            hour=of("time", pl.Float64)[0].fill_null(date.dt.hour() + date.dt.minute() / 60),
            amount=of("amount", pl.Float64)[0] * self.scale.sign,
            category=of("category", pl.String)[0],
            text=pl.when(text != "").then(text),
        )
        if len(odd := facts["hour"].filter(~facts["hour"].is_between(0, 24))):
            name = next(source.name for source in values if source.role == "time")
            raise InputError(
                f"Column {name!r} holds {odd[0]:g}, which is no hour of the day. Write times as 19:30, "
                "or name another column with --time."
            )
        return facts

    def _scores(self, facts: pl.DataFrame) -> pl.DataFrame:
        assumptions, limits = self.assumptions, self.assumptions.score
        facts = facts.with_columns(pl.when(~pl.col("by_month")).then(pl.col("date", "hour"))).drop("by_month")
        signals = [
            _day_signal(facts["date"], assumptions.days),
            _amount_signal(self.scale, assumptions.amount),
            *_word_signals(facts, assumptions.category, assumptions.words),
        ]
        # Rounded first, so that the reasons add up to the score.
        worked = facts.select(
            *(each.fill_null(0.0).round(2).alias(f"points {n}") for n, (each, _) in enumerate(signals)),
            *(reason.alias(f"reason {n}") for n, (_, reason) in enumerate(signals)),
            blank=pl.all_horizontal(pl.all().is_null()),
        )
        points = [pl.col(f"points {n}") for n in range(len(signals))]
        reasons = pl.concat_str(
            (_with_points(pl.col(f"reason {n}"), each) for n, each in enumerate(points)),
            separator="; ",
            ignore_nulls=True,
        )
        blank, score = pl.col("blank"), pl.col("personal_score")
        odds = (-(pl.sum_horizontal(points) + limits.start)).exp()
        return worked.with_columns(
            personal_score=pl.when(blank).then(0.5).otherwise((1 / (1 + odds)).round(3))
        ).select(
            score,
            suggestion=pl.when(
                blank | score.is_between(limits.likely_business, limits.likely_personal, "none")
            )
            .then(pl.lit(UNSURE))
            .when(score >= limits.likely_personal)
            .then(pl.lit(PERSONAL))
            .otherwise(pl.lit(BUSINESS)),
            reasons=pl.when(blank)
            .then(pl.lit("nothing to go on"))
            .otherwise(reasons.replace("", "no assumption applies")),
        )

    def to_data(self) -> dict[str, Any]:
        return {
            "assumptions": self.assumptions.to_data(),
            "columns": [vars(each) | {"format": each.format.to_data()} for each in self.sources],
            "amounts": asdict(self.scale),
            "by_month": self.by_month,
        }

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        sources = tuple(
            Source(each["role"], str(each["name"]), Format.from_data(each["format"]))
            for each in data["columns"]
        )
        roles = {each.role for each in sources}
        if "amount" not in roles or any(KIND_OF_ROLE[each.role] != each.format.kind for each in sources):
            raise ValueError("its expense columns are not valid")
        assumptions, scale = Assumptions.from_data(data["assumptions"]), AmountScale(**data["amounts"])
        return cls(assumptions, sources, scale, bool(data["by_month"]))


def _edges(dates: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Which dates are the first of a month, and which the last, with no time of day."""
    return dates == dates.dt.truncate("1mo"), dates == dates.dt.truncate("1d").dt.month_end()


def _detected(table: Table, read: ReadOptions, role: str, name: str) -> Parsed:
    parsed = detect_column(table, name, read, KIND_OF_ROLE[role])
    if parsed.problem:
        raise InputError(f"{parsed.problem} If it is not the {role}, name that column with {flag(role)}.")
    return parsed


def _with_points(reason: pl.Expr, points: pl.Expr) -> pl.Expr:
    sign = pl.when(points > 0).then(pl.lit("+")).otherwise(pl.lit(""))
    return pl.when(points != 0).then(pl.format("{} ({}{})", reason, sign, points))


def _day_signal(dates: pl.Series, days: Days) -> _Signal:
    date = pl.col("date")
    closed = pl.lit(pl.Series(days_off(dates.dt.epoch("d").fill_null(0).to_numpy(), days.country or None)))
    closed &= date.is_not_null()
    weekend = closed & (date.dt.weekday() >= _SATURDAY)
    day = date.dt.month().cast(pl.Int32) * 100 + date.dt.day()  # 1220 is 20 December
    listed = [_digits(each) for each in days.holidays]
    first, last = _digits(days.year_end_from), _digits(days.year_end_to)
    cases = [
        (weekend, days.weekend, pl.format("weekend, {}", date.dt.to_string("%A"))),
        (
            (closed & ~weekend) | day.is_in(listed) | (date.dt.year() * 10_000 + day).is_in(listed),
            days.holiday,
            pl.lit("holiday"),
        ),
        (
            day.is_between(first, last) if first <= last else (day >= first) | (day <= last),
            days.year_end,
            pl.lit("year-end break"),
        ),
        (
            (date.dt.weekday() == _FRIDAY) & (pl.col("hour") >= days.evening_from),
            days.friday_evening,
            pl.lit("Friday evening"),
        ),
    ]
    cases.sort(key=lambda case: -abs(case[1]))
    return (
        pl.coalesce(pl.when(applies).then(points) for applies, points, _ in cases),
        pl.coalesce(pl.when(applies).then(reason) for applies, _, reason in cases),
    )


def _digits(day: str) -> int:
    return int(day.replace("-", ""))


def _amount_signal(scale: AmountScale, points: Amount) -> _Signal:
    amount = pl.col("amount")

    def way_to(end: float) -> pl.Expr:
        return ((amount / scale.median).log() / math.log(end / scale.median)).clip(0, 1)

    sized = points.small * way_to(scale.small) + points.large * way_to(scale.large)
    return (
        pl.when(amount < 0).then(points.refund).when(amount > 0).then(sized),
        pl.when(amount < 0)
        .then(pl.lit("refund"))
        .when(amount < scale.median)
        .then(pl.lit("smaller amount than usual"))
        .otherwise(pl.lit("larger amount than usual")),
    )


def _word_signals(
    facts: pl.DataFrame, category: Sequence[Group], words: Sequence[Group]
) -> Iterator[_Signal]:
    categories, texts = (by_distinct(facts[name].alias("cell"), folded) for name in ("category", "text"))
    kinds = categories.fill_null(texts)
    for group in category:
        yield _group_signal(group, first_word(kinds, group.words))
    for group in words:
        yield _group_signal(
            group, first_word(texts, group.words).fill_null(first_word(categories, group.words))
        )


def _group_signal(group: Group, found: pl.Series) -> _Signal:
    word = pl.lit(found)
    return pl.when(word.is_not_null()).then(group.points), pl.format("{}: '{}'", pl.lit(group.name), word)
