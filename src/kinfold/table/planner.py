"""Plan every column of a table, and encode it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from kinfold.arrays import Array
from kinfold.errors import InputError
from kinfold.table.drafts import Draft, RowWeights, draft_column, with_text
from kinfold.table.encoding import Encoding
from kinfold.table.features.dates import check_country
from kinfold.table.identifiers import ROW_LABELS
from kinfold.table.parse.columns import detect_column
from kinfold.table.plan import ColumnPlan, Encoded, PlanOptions, Scale
from kinfold.table.read.names import find_column, match_column
from kinfold.table.recipe import Recipe, feature_slices
from kinfold.table.redundancy import count_once
from kinfold.table.source import ReadOptions, Table

_DOUBLE_PRECISION_ROWS = 20_000
_LISTED = 8


def plan_columns(table: Table, read: ReadOptions, options: PlanOptions) -> tuple[ColumnPlan, ...]:
    """How each column would be used, even when none would be."""
    options = _resolved(table, options)
    drafts = _drafts(table, read, options, _row_weights(table, read, options.row_weight))
    return _plans(drafts, [draft.recipe for draft in drafts if draft.recipe])


def fit_encoding(table: Table, read: ReadOptions, options: PlanOptions) -> tuple[Encoding, Encoded]:
    """Learn an encoding from a table, and return it with the table encoded by it."""
    options = _resolved(table, options)
    rows = _row_weights(table, read, options.row_weight)
    drafts = _drafts(table, read, options, rows)
    recipes = tuple(draft.recipe for draft in drafts if draft.recipe)
    if not recipes:
        reasons = "; ".join(f"{draft.name!r}: {draft.reason}" for draft in drafts[:_LISTED])
        raise InputError(
            f"No column of {table.name} can be used ({reasons}{'; ...' * (len(drafts) > _LISTED)}). "
            "Name the columns to cluster on with --use, or give their kind with --type."
        )
    # Unscaled numbers may be huge beside their spread, which float32 would round away.
    single = table.frame.height > _DOUBLE_PRECISION_ROWS and options.scale != "none"
    encoding = Encoding(_plans(drafts, recipes), recipes, cast(Scale, options.scale), single)
    return encoding, _encoded(encoding, drafts, rows, options, _idle_options(drafts, options))


def reuse_encoding(
    encoding: Encoding, table: Table, read: ReadOptions, options: PlanOptions
) -> tuple[Encoding, Encoded]:
    """Like `fit_encoding`, but with the features of an earlier encoding."""
    options = _resolved(table, options)
    parsed = encoding.parse(table, read)
    earlier = {plan.name: plan for plan in encoding.columns}
    recipes = {match_column(table, recipe.name): recipe for recipe in encoding.recipes}
    rows = _row_weights(table, read, options.row_weight)
    drafts = []
    for name in table.frame.columns:
        refusal = _refusal(name, options)
        if (recipe := recipes.get(name)) is None:
            reason = earlier[name].reason if name in earlier else "not in the previous model"
            drafts.append(draft_column(table, name, read, options, rows, refusal or reason))
        elif refusal is None:
            plan = earlier[recipe.name]
            drafts.append(
                Draft(plan.name, parsed[plan.name], plan.kind, plan.reason, True, recipe, plan.treatment)
            )
        else:
            raise InputError(
                f"The previous model uses column {name!r}, which is now {refusal}. "
                "Drop that option, or fit without --previous."
            )
    encoding = replace(encoding, columns=_plans(drafts, encoding.recipes))
    return encoding, _encoded(encoding, drafts, rows, options, [])


def _resolved(table: Table, options: PlanOptions) -> PlanOptions:
    """The options with each column named as the table names it, and no contradictions."""
    options = replace(
        options,
        use=tuple(find_column(table, name, "--use") for name in options.use),
        ignore=tuple(find_column(table, name, "--ignore") for name in options.ignore),
        held_out=tuple(find_column(table, name, "--truth or --describe") for name in options.held_out),
        types={find_column(table, name, "--type"): kind for name, kind in options.types.items()},
        weights={find_column(table, name, "--weight"): weight for name, weight in options.weights.items()},
        row_weight=options.row_weight and find_column(table, options.row_weight, "--row-weight"),
    )
    for flag, names in (("--use", options.use), ("--weight", options.weights)):
        for name in names:
            if options.weights.get(name) != 0 and (refusal := _refusal(name, options)):
                raise InputError(
                    f"Column {name!r} is given to {flag}, but is {refusal}. Drop one of the two."
                )
    if options.country is not None:
        check_country(options.country)
    return options


def _refusal(name: str, options: PlanOptions) -> str | None:
    """Why the user's options keep a column out, if they do."""
    if name in options.held_out:
        return "held out of the fit"
    if name == options.row_weight:
        return "the row weight"
    if name in options.ignore:
        return "named by --ignore"
    if name in options.set_aside:
        return options.set_aside[name]
    if options.use and name not in options.use:
        return "not among the --use columns"
    return "given a --weight of 0" if options.weights.get(name) == 0 else None


def checked_weights(table: Table, name: str, weights: Array) -> Array:
    """The parsed --row-weight column, unless it has a blank or a negative number."""
    if len(bad := np.flatnonzero(~(weights >= 0))):
        cell = table.cells(name)[int(bad[0])]
        raise InputError(
            f"The --row-weight column {name!r} holds {'a blank' if cell is None else repr(cell)} in data row "
            f"{bad[0] + 1}. Give every row a weight of 0 or more."
        )
    return weights


def _row_weights(table: Table, read: ReadOptions, name: str | None) -> RowWeights:
    if name is None:
        return RowWeights()
    parsed = detect_column(table, name, read, "number")
    if parsed.problem:
        raise InputError(parsed.problem)
    weights = checked_weights(table, name, parsed.values.to_numpy())
    if not weights.any():
        raise InputError(f"The --row-weight column {name!r} is 0 in every row. Give some rows a weight.")
    return RowWeights(weights)


def _drafts(table: Table, read: ReadOptions, options: PlanOptions, rows: RowWeights) -> list[Draft]:
    names = table.frame.columns
    drafts = [draft_column(table, name, read, options, rows, _refusal(name, options)) for name in names]
    if not any(draft.wanted for draft in drafts):  # short titles look like names, but may be all there is
        drafts = [
            replace(each, kind="text", wanted=True) if each.reason == ROW_LABELS else each for each in drafts
        ]
    alone = all(draft.kind == "text" for draft in drafts if draft.wanted)
    drafts = [
        with_text(each, options, rows, alone) if each.wanted and not each.recipe else each for each in drafts
    ]
    if options.scale != "auto":
        return drafts
    # A weight that the user gave is the weight that the column gets.
    free = [draft.recipe for draft in drafts if draft.recipe and draft.name not in options.weights]
    values = {draft.name: rows.of(draft.parsed.values) for draft in drafts if draft.recipe}
    shared = count_once(free, values, rows.copies)
    return [_sharing(draft, *shared[draft.name]) if draft.name in shared else draft for draft in drafts]


def _sharing(draft: Draft, recipe: Recipe, twins: list[str], echoes: list[str]) -> Draft:
    steps = [draft.treatment, *(f"{level!r} counted once, in another column" for level in echoes)]
    if twins:
        more = f" and {len(twins) - 3} more" * (len(twins) > 3)
        steps.append(f"weight shared with near-duplicate {', '.join(map(repr, twins[:3]))}{more}")
    return replace(draft, recipe=recipe, treatment=", ".join(steps))


def _plans(drafts: Sequence[Draft], recipes: Sequence[Recipe]) -> tuple[ColumnPlan, ...]:
    places = dict(zip((recipe.name for recipe in recipes), feature_slices(recipes), strict=True))
    return tuple(draft.plan(places.get(draft.name, slice(0, 0))) for draft in drafts)


def _idle_options(drafts: Sequence[Draft], options: PlanOptions) -> list[str]:
    """Warnings about options that came to nothing."""
    kinds = {draft.kind for draft in drafts if draft.recipe}
    if "text" not in kinds and (options.word_vectors is not None or options.text_model is not None):
        flag = "--word-vectors" if options.text_model is None else "--text-model"
        raise InputError(f"{flag} was given, but no column is used as text. Name one with --type COL=text.")
    warnings = [
        f"Column {draft.name!r} was asked for, but cannot be used: {draft.reason}."
        for draft in drafts
        if not draft.recipe and options.insists_on(draft.name) and _refusal(draft.name, options) is None
    ]
    if options.country is not None and "date" not in kinds:
        warnings.append("--country had no effect, because no column is used as a date.")
    return warnings


def _encoded(
    encoding: Encoding, drafts: Sequence[Draft], rows: RowWeights, options: PlanOptions, warnings: list[str]
) -> Encoded:
    encoded = encoding.encode_values({draft.name: draft.values for draft in drafts})
    shown = [draft.parsed for draft in drafts if draft.recipe or draft.name in options.held_out]
    for parsed in shown:
        if parsed.problem:
            raise InputError(parsed.problem)
    read_warnings = (warning for parsed in shown for warning in parsed.warnings)
    return replace(encoded, weights=rows.given, warnings=(*read_warnings, *warnings, *encoded.warnings))
