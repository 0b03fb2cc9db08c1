"""Transactions rolled up to one row per key: count, recency, totals, means and category shares."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import polars as pl

from kinfold.errors import InputError
from kinfold.table.headers import names_a_period
from kinfold.table.join import keys_of
from kinfold.table.parse.cells import as_text, by_distinct
from kinfold.table.parse.columns import detect_column, parse_column
from kinfold.table.parse.formats import Format, Kind, Parsed
from kinfold.table.read.names import find_column, match_column, unique_names
from kinfold.table.source import ReadOptions, Table
from kinfold.table.stored import load, require

Measure: TypeAlias = Literal[
    "count", "usual", "total", "mean", "spend", "recency", "span", "distinct", "share", "words"
]
_KINDS: dict[str, Kind] = {"number": "number", "date": "date", "category": "text", "text": "text"}
# What each measure is taken from. The others take one column of any kind.
_SOURCE_KINDS: dict[Measure, tuple[Kind, ...]] = {
    "count": (),
    "total": ("number",),
    "mean": ("number",),
    "spend": ("number", "number"),
    "recency": ("date",),
    "span": ("date",),
    "words": ("text",),
}
_LEAST_COVER = 0.5  # of the rows, by the levels that get a share
_MOST_SHARES = 12
_LEAST_SHARE = 0.01
_PANEL_KEYS = 10
_DAY = 86_400
_CODE = re.compile(
    r"(?i)(?:^|[ _.-])(?:id|no|nr|code|key|ref|reference|sku|zip|postcode)\.?$|(?-i:[a-z](?:ID|Id|No|Code)$)"
)
_QUANTITY = re.compile(r"(?i)^(?:\w+[ _])?(?:quantity|qty|units)(?:[ _]?(?:ordered|sold))?$")
_PRICE = re.compile(r"(?i)^(?:(?:unit|item)[ _]?)?price(?:[ _]?(?:each|per[ _]unit))?$")
_RATE = re.compile(r"(?i)price|rate\b|ratio\b|rating|score|percent|pct|discount|\bage\b|year")


@dataclass(frozen=True)
class Output:
    """One column of the rolled-up table."""

    name: str
    measure: Measure
    sources: tuple[str, ...] = ()
    level: str = ""  # of a share
    latest: float = 0  # of a recency: the last date in training, in seconds since 1970


@dataclass(frozen=True)
class Rollup:
    """A roll-up as first made, so that new files get the same columns."""

    per: str
    formats: Mapping[str, Format]
    outputs: tuple[Output, ...]

    def apply(self, table: Table, options: ReadOptions) -> Table:
        """One row per key, in order of first appearance. A column that the table lacks gives no output."""
        key = find_column(table, self.per, "--per")
        parsed = {}
        for source, stored in self.formats.items():
            if name := match_column(table, source):
                parsed[source] = parse_column(table, name, stored, options)
        return _rolled_up(self, table, key, parsed)

    @property
    def weights(self) -> dict[str, float]:
        """Column weights that make all the shares of one category count as much as one number."""
        shares = [output for output in self.outputs if output.measure == "share"]
        counts = Counter(output.sources for output in shares)
        return {share.name: counts[share.sources] ** -0.5 for share in shares if counts[share.sources] > 1}

    def to_data(self) -> dict[str, Any]:
        return {
            "per": self.per,
            "formats": {source: stored.to_data() for source, stored in self.formats.items()},
            "outputs": [{**vars(output), "sources": list(output.sources)} for output in self.outputs],
        }

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "Rollup":
        formats = {source: Format.from_data(stored) for source, stored in data["formats"].items()}
        outputs = tuple(load(Output, {"type": "Output", **each}, {}, "a roll-up") for each in data["outputs"])
        for output in outputs:
            kinds = tuple(formats[source].kind for source in output.sources)
            needed = _SOURCE_KINDS.get(output.measure)
            require(len(kinds) == 1 if needed is None else kinds == needed, "a roll-up's measure")
        return cls(str(data["per"]), formats, outputs)


def fit_rollup(
    table: Table,
    per: str,
    options: ReadOptions,
    ignore: Collection[str] = (),
    types: Mapping[str, str] | None = None,
    carry: Collection[str] = (),
) -> tuple[Rollup, Table]:
    """Choose the measures from the columns' kinds, and roll the table up.

    Columns in `carry`, like those that never vary within a key, keep their name and take each key's most
    usual value. No other measure is taken from them, so a label held out afterwards leaks nowhere.
    """
    key, types = find_column(table, per, "--per"), types or {}
    keys = keys_of(table, key)
    if keys.count() == keys.drop_nulls().n_unique():
        raise InputError(
            f"No value of {key!r} occurs twice in {table.name}, so there is nothing to roll up. "
            "Give --per the column that identifies a customer, or leave it out."
        )
    parsed: dict[str, Parsed] = {}
    kept: list[Output] = []
    derived = [Output("transactions", "count")]
    # Where nearly every key has as many rows, as in a panel of years, a total only restates the mean.
    sizes = keys.drop_nulls().unique_counts()
    is_panel = len(sizes) >= _PANEL_KEYS and (sizes == sizes.mode().min()).sum() >= 0.9 * len(sizes)
    for name in table.frame.columns:
        if name == key or name in ignore:
            continue
        column = detect_column(table, name, options, _KINDS.get(types.get(name, "")))
        if column.problem:
            raise InputError(column.problem)
        parsed[name] = column
        if name in carry or _is_fixed_by(keys, column.values):
            kept.append(Output(name, "usual", (name,)))
        else:
            derived += _measures(name, column, keys, types.get(name))
    derived += _spend([output.sources[0] for output in derived if output.measure == "mean"])
    derived = [output for output in derived if not (is_panel and output.measure == "total")]
    names, _ = unique_names([key, *(output.name for output in kept + derived)])
    outputs = tuple(replace(each, name=name) for each, name in zip(kept + derived, names[1:], strict=True))
    parsed = {name: parsed[name] for output in outputs for name in output.sources}
    rollup = Rollup(key, {name: column.format for name, column in parsed.items()}, outputs)
    return rollup, _rolled_up(rollup, table, key, parsed)


def _is_fixed_by(keys: pl.Series, values: pl.Series) -> bool:
    """Whether the column describes the customer and not the transaction. A few customers may have moved."""
    pairs = pl.DataFrame({"key": keys, "value": values}).drop_nulls()
    counts = (
        pairs.group_by("key")
        .agg(rows=pl.len(), distinct=pl.col("value").n_unique())
        .filter(pl.col("rows") > 1)
    )
    return values.count() == 0 or (
        counts.height > 0 and (counts["distinct"] > 1).sum() <= 0.02 * counts.height
    )


def _measures(name: str, column: Parsed, keys: pl.Series, given: str | None) -> list[Output]:
    values, sources = column.values.drop_nulls(), (name,)
    if column.format.kind == "date":
        latest = float(values.dt.epoch("s").to_numpy().max())
        recency = Output(f"days since last {name}", "recency", sources, latest=latest)
        return [recency, Output(f"days from first to last {name}", "span", sources)]
    distinct = values.n_unique()
    is_code = given is None and (column.format.padded or _CODE.search(name) is not None)
    if column.format.kind == "number" and not is_code:
        if given is None and distinct == len(values) > 20 and _counts_rows(values):
            return []
        if given is None and names_a_period(name) and _are_calendar_numbers(values):
            return [Output(f"distinct {name}", "distinct", sources)]  # week 3 and week 4 are not week 7
        mean = Output(f"mean {name}", "mean", sources)
        is_rate = _RATE.search(name) or column.format.unit == "%"
        return [mean] if is_rate else [Output(f"total {name}", "total", sources), mean]
    if given == "text":
        return [Output(name, "words", sources)]
    if distinct == len(values) and given is None:
        return []  # one for each transaction: it would only repeat their count
    levels = _common_levels(column.values.filter(keys.is_not_null()))
    cover = _levels(values).is_in([level for level, _ in levels]).sum() / len(values)
    if given == "category" or (not is_code and (distinct == 2 or cover >= _LEAST_COVER)):
        return [Output(f"share of {name} = {shown}", "share", sources, level) for level, shown in levels]
    return [Output(f"distinct {name}", "distinct", sources)]


def _counts_rows(values: pl.Series) -> bool:
    numbers = values.to_numpy()
    return bool((numbers % 1 == 0).all() and numbers.max() - numbers.min() < 1.1 * len(numbers))


def _are_calendar_numbers(values: pl.Series) -> bool:
    numbers = values.unique().to_numpy()
    return bool((numbers % 1 == 0).all() and numbers.min() >= 0)


def _levels(values: pl.Series) -> pl.Series:
    return by_distinct(as_text(values), lambda each: each.str.to_lowercase().str.replace_all(r"\s+", " "))


def _common_levels(values: pl.Series) -> list[tuple[str, str]]:
    """The folded levels worth a share, each with a spelling to show."""
    cells = pl.DataFrame({"level": _levels(values), "shown": as_text(values)}).drop_nulls()
    counts = cells.group_by("level").agg(pl.len(), pl.col("shown").mode().min())
    common = counts.filter(pl.col("len") >= _LEAST_SHARE * cells.height).sort(
        "len", "level", descending=[True, False]
    )
    # Of two levels, one share tells all.
    return common.head(1 if counts.height == 2 else _MOST_SHARES).select("level", "shown").rows()


def _spend(numbers: list[str]) -> list[Output]:
    """Order lines hold a quantity and a price, and what was spent is their product."""
    quantities, prices = (
        [name for name in numbers if pattern.match(name)] for pattern in (_QUANTITY, _PRICE)
    )
    if len(quantities) != 1 or len(prices) != 1:
        return []
    sources = (quantities[0], prices[0])
    return [Output(f"total {' × '.join(sources)}", "spend", sources)]


def _aggregate(output: Output, values: list[pl.Expr], now: float) -> pl.Expr:
    if output.measure == "count":
        return pl.len()
    value = values[0] * values[1] if output.measure == "spend" else values[0]
    known = value.drop_nulls()
    match output.measure:
        case "usual":
            return known.mode().min()
        case "total" | "spend":
            # Sorted, so that the order of the rows cannot change the last digit.
            return pl.when(value.count() > 0).then(known.sort().sum())
        case "mean":
            return known.sort().mean()
        case "recency":
            return (now - value.max().dt.epoch("s")) / _DAY
        case "span":
            return (value.max().dt.epoch("s") - value.min().dt.epoch("s")) / _DAY
        case "distinct":
            return known.n_unique()
        case "share":
            return (value == output.level).mean()
        case "words":
            return known.sort().str.join(" ")


def _rolled_up(rollup: Rollup, table: Table, key: str, parsed: Mapping[str, Parsed]) -> Table:
    keys = keys_of(table, key)
    outputs = [output for output in rollup.outputs if all(source in parsed for source in output.sources)]
    shared = {
        source for output in outputs if output.measure in ("share", "distinct") for source in output.sources
    }
    slots = {source: f"value {index}" for index, source in enumerate(parsed)}
    rows = pl.DataFrame(
        {"key": keys, "saved": table.cells(key)}
        | {
            slots[name]: _levels(each.values) if name in shared else each.values
            for name, each in parsed.items()
        }
    ).drop_nulls("key")
    if rows.is_empty():
        raise InputError(
            f"Column {key!r} of {table.name} is blank in every row, so --per has nothing to go by."
        )
    measures = []
    for index, output in enumerate(outputs):
        now = output.latest
        if output.measure == "recency":
            # Counted from the end of the data, or of training if that is later.
            now = max([now, *parsed[output.sources[0]].values.drop_nulls().dt.epoch("s").top_k(1)])
        values = [pl.col(slots[source]) for source in output.sources]
        measures.append(_aggregate(output, values, now).alias(str(index)))
    grouped = rows.group_by("key", maintain_order=True).agg(pl.col("saved").first(), *measures).drop("key")
    names = [rollup.per, *(output.name for output in outputs)]
    notes = [*table.notes, *(warning for column in parsed.values() for warning in column.warnings)]
    if keys.null_count():
        notes.append(f"Set aside {keys.null_count():,} of {len(keys):,} rows, which have no {key!r}.")
    return Table(pl.DataFrame(dict(zip(names, grouped, strict=True))), table.name, tuple(notes))
