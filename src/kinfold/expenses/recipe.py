"""The expense review from end to end: find the columns, split the ledger in two, and score each row."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from kinfold.errors import InputError
from kinfold.expenses.assumptions import read_assumptions
from kinfold.expenses.columns import Roles, find_roles
from kinfold.expenses.model import ExpenseModel, with_scores
from kinfold.expenses.options import LedgerOptions
from kinfold.expenses.review import Review, review
from kinfold.expenses.scorer import SCORE_COLUMNS, Scorer
from kinfold.paths import user_path
from kinfold.study.fitting import check_options
from kinfold.study.intake import read_options
from kinfold.study.options import Options
from kinfold.study.our_columns import added_columns
from kinfold.study.outcome import Outcome
from kinfold.study.pipeline import run_loaded
from kinfold.study.prepare import load_table
from kinfold.study.progress import Progress
from kinfold.table.plan import ColumnPlan


@dataclass(frozen=True, eq=False)
class ExpenseOutcome(Outcome):
    review: Review


def run_expenses(
    source: object, options: Options, ledger: LedgerOptions, progress: Progress
) -> ExpenseOutcome:
    command = ledger.appended_to(options.command("expenses", source))
    check_options(options)
    assumptions = read_assumptions(ledger.assumptions, options.country)
    progress("Reading the ledger", 0.0)
    loaded = load_table(source, options)
    table, options, reading = loaded.table, loaded.options, read_options(options)
    earlier = added_columns(table.frame.columns)
    barred = {*options.ignore, options.truth or "", *earlier, *(SCORE_COLUMNS if earlier else ())}
    roles = find_roles(table, reading, ledger, assumptions, barred, loaded.intake.join)
    scorer = Scorer.fit(table, reading, roles, assumptions)
    scored = scorer.score(table, reading)
    if scored.facts.n_unique() < 2:
        raise InputError(
            f"A review compares expenses, and {table.name} has no two that differ. Give a longer ledger, "
            "or score this one with `kinfold assign` and the model of a longer one."
        )

    split = _split_options(options, roles, ledger.with_employee, assumptions.days.country)
    outcome = run_loaded(replace(loaded, options=split), command, progress)
    reading_notes = (each for each in outcome.result.warnings if each in table.notes)
    parsing = (each for some in scored.warnings.values() for each in some)
    cautions = tuple(dict.fromkeys((*roles.doubts, *_gaps(roles, scorer), *reading_notes, *parsing)))
    result = replace(
        outcome.result,
        columns=tuple(_explained(plan, roles, options) for plan in outcome.result.columns),
        warnings=(*cautions, *(_of_split(each) for each in outcome.result.warnings if each not in cautions)),
    )
    own_file = [] if ledger.assumptions is None else [user_path(ledger.assumptions).absolute()]
    return ExpenseOutcome(
        result=result,
        model=ExpenseModel(**vars(outcome.model), scorer=scorer),
        rows=with_scores(outcome.rows, scored.scores),
        source=source,
        input_files=(*outcome.input_files, *own_file),
        review=review(table, roles, scorer, scored, outcome.rows.get_column("cluster"), cautions),
    )


def _split_options(options: Options, roles: Roles, with_employee: bool, country: str) -> Options:
    """Two clusters of what was spent and when. Who spent it would otherwise decide the split."""
    if with_employee and not roles.identity:
        raise InputError("--with-employee was given, but no column names one. Name it with --employee.")
    held_back = (*options.ignore, *options.describe, options.truth)
    use = options.use or (*(name for name in roles.spending if name not in held_back), *options.weight)
    identity = roles.identity if with_employee else ()
    kinds: dict[str | None, str] = {roles.date: "date", roles.amount: "number", roles.category: "category"}
    kinds.update((dict.fromkeys(roles.text, "text") | dict.fromkeys(identity, "category")).items())
    use = tuple(dict.fromkeys((*use, *identity)))
    if not use:
        raise InputError("--ignore and --describe leave no column to split the ledger on. Drop one of them.")
    return options.updated(
        k=2,
        use=use,
        type={name: kinds[name] for name in use if name in kinds} | dict(options.type),
        country=country if country and roles.date in use else None,
    )


def _of_split(warning: str) -> str:
    """Here --ignore would take a column from the scores too, so it is no remedy for a lopsided split."""
    return f"For the split only, not the scores: {warning.replace(' or --ignore it', '')}"


def _gaps(roles: Roles, scorer: Scorer) -> Iterator[str]:
    """Assumptions that this ledger gives no chance to apply."""
    if roles.date is None:
        yield "No date column was found, so days off count for nothing. If there is one, name it with --date."
    if scorer.by_month:
        yield (
            f"{roles.date!r} names only months, so days off count for nothing. "
            "If another column has the day, name it with --date."
        )
    if roles.category is None and not roles.text:
        yield (
            "No category or text column was found, so the scores rest on dates and amounts alone. "
            "If there is one, name it with --category or --text."
        )
    if scorer.scale.sign < 0:
        yield f"Most of {roles.amount!r} is below zero, so that was read as spending, the rest as refunds."


def _explained(plan: ColumnPlan, roles: Roles, given: Options) -> ColumnPlan:
    """The recipe chose columns through --use and --type, which the user never typed."""
    if plan.name in (*given.use, *given.type, *given.ignore, *given.describe, given.truth):
        return plan
    parts = {roles.employee: "employee", roles.role: "employee's role"} | {
        name: role for role, name in roles.scored
    }
    if plan.used:
        return replace(plan, reason=f"the {parts[plan.name]}") if plan.name in parts else plan
    if plan.name in (*roles.identity, roles.employee_name):
        return replace(plan, reason="it says who spent the money; see --with-employee")
    if given.use or plan.name in roles.spending:
        return plan
    return replace(plan, reason="not the date, amount, category or text of an expense")
