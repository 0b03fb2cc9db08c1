"""One column's decision: used or left out, why, and with which coder."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from kinfold.arrays import Array
from kinfold.errors import InputError
from kinfold.table.features.categories import describe_category, fit_category
from kinfold.table.features.dates import fit_date
from kinfold.table.features.numbers import NumberCoder, fit_number
from kinfold.table.features.ranks import RankCoder, fit_ranks
from kinfold.table.features.text import fit_text
from kinfold.table.kinds import YEARS, Finding, find_kind, is_constant
from kinfold.table.ledger import other_side
from kinfold.table.parse.columns import detect_column
from kinfold.table.parse.formats import Kind as FormatKind
from kinfold.table.parse.formats import Parsed
from kinfold.table.plan import ColumnPlan, Kind, PlanOptions
from kinfold.table.recipe import Coder, Recipe, levels_of
from kinfold.table.source import ReadOptions, Table

_READ_AS: dict[str | None, FormatKind] = {
    "number": "number",
    "date": "date",
    "category": "text",
    "text": "text",
}
MOSTLY_EMPTY = "mostly empty"
_CONSTANT = "the same in every row"
_YEAR_WEIGHT = 0.5  # a year weighs what a date does


@dataclass(frozen=True, eq=False)
class RowWeights:
    """The rows that the encoding learns from: those of weight 0 are not among them."""

    given: Array | None = None

    def of(self, values: pl.Series) -> pl.Series:
        return values if self.given is None else values.filter(self.given > 0)

    @property
    def copies(self) -> Array | None:
        """Weights as numbers of copies. Shares, which sum to less than the rows, are scaled up to them."""
        if self.given is None:
            return None
        positive = self.given[self.given > 0]
        return np.asarray(positive * max(1.0, len(positive) / np.sort(positive).sum()))


@dataclass(frozen=True, eq=False)
class Draft:
    name: str
    parsed: Parsed
    kind: Kind
    reason: str
    wanted: bool = False  # nothing so far speaks against using it
    recipe: Recipe | None = None
    treatment: str = "left out"

    def plan(self, features: slice) -> ColumnPlan:
        used, parsed = self.recipe is not None, self.parsed
        return ColumnPlan(
            self.name, self.kind, used, self.reason, self.treatment, parsed.missing, parsed.unparsed, features
        )

    @property
    def values(self) -> pl.Series:
        """The parsed values, with an unused category's levels folded as a used one's will be."""
        if self.kind != "category" or self.recipe is not None:
            return self.parsed.values
        found = levels_of(self.parsed.values, None)
        return found.spelt(found.spellings)

    def left_out(self, reason: str) -> "Draft":
        return replace(self, reason=reason, wanted=False)


def draft_column(
    table: Table, name: str, read: ReadOptions, options: PlanOptions, rows: RowWeights, refusal: str | None
) -> Draft:
    """Parse a column, judge it and, without a `refusal`, fit its coder. Text waits for `with_text`."""
    asked = options.types.get(name)
    parsed = detect_column(table, name, read, _READ_AS.get(asked))
    values, weights = rows.of(parsed.values), rows.copies
    if values.count() == 0:
        if parsed.problem and refusal is None:
            raise InputError(parsed.problem)
        return Draft(name, parsed, parsed.format.kind, refusal or "empty")

    pair = other_side(table, name) if parsed.format.kind == "number" and asked != "category" else None
    if pair is not None:
        values = values.fill_null(0.0)
    codes = pair is None and asked is None and (options.scale == "auto" or name in options.held_out)
    insisted = options.insists_on(name) or name in options.held_out
    finding = find_kind(name, values, parsed.format, weights, insisted=insisted, codes=codes)
    if asked is not None:
        kind: Kind = "category" if asked == "category" else parsed.format.kind
        finding = replace(finding, kind=kind, reason="set by --type")
    draft = Draft(name, parsed, finding.kind, finding.reason, wanted=True)
    if refusal is not None or finding.kind == "identifier":
        return draft.left_out(refusal or finding.reason)
    empty = float(np.average(values.is_null().to_numpy(), weights=weights))
    if empty > 0.5 and not insisted:
        return draft.left_out(f"{MOSTLY_EMPTY}: {empty:.0%} of its cells are blank")
    if parsed.problem:
        raise InputError(parsed.problem)
    if finding.kind == "text":
        return draft
    fitted = _fitted(draft, finding, values, weights, options, insisted)
    return fitted if pair is None else _with_blanks_as_zero(fitted, pair)


def _with_blanks_as_zero(draft: Draft, pair: str) -> Draft:
    if draft.recipe is None or not isinstance(draft.recipe.coder, NumberCoder):
        return draft
    recipe = replace(draft.recipe, coder=replace(draft.recipe.coder, median=0.0))
    treatment = draft.treatment.replace("take the median", f"are 0, as the amount is then in {pair!r}")
    return replace(draft, recipe=recipe, treatment=treatment)


def with_text(draft: Draft, options: PlanOptions, rows: RowWeights, alone: bool) -> Draft:
    """Fit a text column, which gets more features when text is all there is."""
    fitted = fit_text(draft.name, rows.of(draft.parsed.values), rows.copies, options, alone)
    if fitted is None:
        return draft.left_out("text with no shared words that tell its rows apart")
    return _using(draft, *fitted, options)


def _fitted(
    draft: Draft,
    finding: Finding,
    values: pl.Series,
    weights: Array | None,
    options: PlanOptions,
    insisted: bool,
) -> Draft:
    constant = _CONSTANT + " that is not blank" * values.has_nulls()
    if finding.kind == "category" or finding.distribution is None:
        found = levels_of(values, weights)
        if len(found.keys) < 2:
            return draft.left_out(constant)
        ranked = options.scale == "auto" and draft.name not in options.types
        if ranked and (ranks := fit_ranks(found)):
            return _using(replace(draft, reason="labels with an order"), *ranks, options)
        coder = fit_category(found, insisted)
        if coder is None:
            return draft.left_out(f"{len(found.keys):,} levels, none of them in 1% of the rows")
        return _using(draft, coder, describe_category(coder), options)
    if is_constant(finding.distribution):
        return draft.left_out(constant + ", but for rounding" * (len(finding.distribution.values) > 1))
    if finding.kind == "date":
        return _using(draft, *fit_date(finding.distribution, options.country), options)
    weight = _YEAR_WEIGHT if finding.reason == YEARS and options.scale == "auto" else 1.0
    return _using(draft, *fit_number(finding.distribution, options.scale), options, weight)


def _using(draft: Draft, coder: Coder, treatment: str, options: PlanOptions, weight: float = 1.0) -> Draft:
    weight = float(options.weights.get(draft.name, weight))
    if draft.parsed.values.has_nulls():
        usual = "median" if isinstance(coder, NumberCoder | RankCoder) else "average"
        treatment += f", blanks take the {usual}"
    if weight != 1:
        treatment += f", weight {weight:g}"
    recipe = Recipe(draft.name, draft.parsed.format, coder, np.full(len(coder.labels), weight))
    return replace(draft, recipe=recipe, treatment=treatment)
