"""The commands. Each imports what it needs when it runs, so that `--help` is instant."""

import json
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from kinfold._version import __version__
from kinfold.cli.guard import guarding_memory
from kinfold.cli.signature import taking
from kinfold.expenses.options import STUDY_OPTIONS, LedgerOptions, default_assumptions
from kinfold.paths import user_path
from kinfold.study.atomic import LABELS_FOLDER, check_targets, study_files
from kinfold.study.option_values import cluster_names
from kinfold.study.options import ASSIGN_OPTIONS, COMPARE_OPTIONS, INSPECT_OPTIONS, OPTIONS, Options
from kinfold.table.parts.files import stem_of

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

_Table = Annotated[
    str,
    typer.Argument(
        metavar="TABLE",
        help="A CSV, TSV, Excel, ODS, Parquet or JSON Lines file; a folder of them; or a pattern in quotes.",
    ),
]
_ModelFile = Annotated[str, typer.Argument(metavar="MODEL", help="A model.kinfold that `fit` wrote.")]
_Folder = Annotated[
    str | None, typer.Option("--out", metavar="DIR", help="Where the four files go. Default: TABLE-kinfold.")
]


class _OneTable(TyperCommand):
    """A shell spells out a pattern that is not in quotes."""

    allow_extra_args = True

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if extra := super().parse_args(ctx, args):
            ctx.fail(
                f"Unexpected extra argument {extra[0]!r}. For a table in several files, give their folder, "
                "or a pattern in quotes: 'parts/*.parquet'."
            )
        return extra


def _show_version(asked: bool) -> None:
    if asked:
        print(f"kinfold {__version__}")
        raise typer.Exit


@app.callback()
def _kinfold(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Turn a table into clusters, learn whether they are real, and assign new rows to them."""


@app.command(cls=_OneTable)
@taking(OPTIONS)
def fit(table: _Table, options: Options, out: _Folder = None) -> None:
    """Cluster a table, and write a report, labelled rows, a model and a summary."""
    if options.scheduler is None:
        _run_study(table, options, out, comparing=False)
    else:
        _run_scheduled(table, options, out)


@app.command(cls=_OneTable)
@taking(ASSIGN_OPTIONS)
def assign(
    model: _ModelFile,
    table: _Table,
    out: Annotated[
        str,
        typer.Option(
            "--out", metavar="FILE", help="A .csv, .xlsx or .parquet file; with --scheduler, a folder."
        ),
    ],
    options: Options,
) -> None:
    """Give each row of a new table its cluster, and say if the table has drifted."""
    from kinfold.cli.display import show_assignment, showing_progress
    from kinfold.expenses.model import load_model
    from kinfold.study.assign import Assignment
    from kinfold.study.scheduled.assign_entry import ScheduledAssignment

    target = user_path(out)
    with showing_progress() as progress:
        loaded = load_model(model)
        assignment = (Assignment if options.scheduler is None else ScheduledAssignment)(
            loaded, table, options
        )
        assignment.write(target, progress, user_path(model))
    show_assignment(assignment, loaded.names, target)


@app.command(cls=_OneTable)
@taking(INSPECT_OPTIONS)
def inspect(
    table: _Table,
    options: Options,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show how each column would be read and used, and why."""
    from kinfold.cli.display import show_inspection
    from kinfold.study.inspection import inspect_table

    with guarding_memory():
        found = inspect_table(table, options)
    if as_json:
        print(json.dumps(found, indent=2), flush=True)
    else:
        show_inspection(found)


@app.command(cls=_OneTable)
@taking(COMPARE_OPTIONS)
def compare(table: _Table, options: Options, out: _Folder = None) -> None:
    """Try methods, scalings and criteria, and write the files of the one that the evidence recommends."""
    _run_study(table, options, out, comparing=True)


def _print_assumptions(asked: bool) -> None:
    if asked:
        print(default_assumptions(), end="", flush=True)
        raise typer.Exit


def _ledger(name: str, text: str, metavar: str = "COL", **more: Any) -> Any:
    return typer.Option(name, help=text, metavar=metavar, rich_help_panel="The ledger", **more)


@app.command(cls=_OneTable)
@taking(STUDY_OPTIONS)
def expenses(
    table: _Table,
    options: Options,
    out: _Folder = None,
    date: Annotated[str | None, _ledger("--date", "The day of the purchase. Default: found.")] = None,
    time: Annotated[str | None, _ledger("--time", "The time, if it is apart. Default: found.")] = None,
    amount: Annotated[str | None, _ledger("--amount", "The amount spent. Default: found.")] = None,
    category: Annotated[str | None, _ledger("--category", "The kind of expense. Default: found.")] = None,
    text: Annotated[list[str] | None, _ledger("--text", "Free text. May repeat. Default: found.")] = None,
    employee: Annotated[
        str | None, _ledger("--employee", "Who spent it, for totals. Default: found.")
    ] = None,
    with_employee: Annotated[
        bool, _ledger("--with-employee", "Let employee and role shape the split, though no score.", " ")
    ] = False,
    assumptions: Annotated[str | None, _ledger("--assumptions", "Your own, in TOML.", "FILE")] = None,
    _: Annotated[
        bool,
        _ledger(
            "--print-assumptions", "Print the default ones.", " ", callback=_print_assumptions, is_eager=True
        ),
    ] = False,
) -> None:
    """Suggest which rows of a ledger are personal and which are business, from stated assumptions."""
    from kinfold.cli.display import show_review, showing_progress

    folder = _checked_folder(table, options, out)
    ledger = LedgerOptions(
        date, time, amount, category, tuple(text or ()), employee, with_employee, assumptions
    )
    with showing_progress() as progress:
        from kinfold.api import ExpenseStudy
        from kinfold.expenses.recipe import run_expenses

        with guarding_memory():
            study = ExpenseStudy(run_expenses(table, options, ledger, progress))
        progress("Writing the report", 0.9)
        study.save(folder)
    show_review(study.result, study.review, folder)


@app.command()
def rename(
    model: _ModelFile,
    names: Annotated[
        list[str] | None, typer.Argument(metavar="ID=NAME...", help="For example, 0='Big spenders'.")
    ] = None,
) -> None:
    """Change the names of clusters in a saved model, and list them."""
    from kinfold.cli.display import show_names
    from kinfold.expenses.model import load_model

    renamed = load_model(model).rename(cluster_names(names or []))
    if names:
        renamed.save(model)
    show_names(renamed.names)


def _checked_folder(table: str, options: Options, out: str | None) -> Path:
    folder = user_path(f"{stem_of(table)}-kinfold" if out is None else out)
    names = study_files(folder, in_parts=options.scheduler is not None)
    check_targets(folder, names, options.input_files(table), parts=LABELS_FOLDER in names)
    return folder


def _run_scheduled(table: str, options: Options, out: str | None) -> None:
    from kinfold.cli.display import show_study, showing_progress

    folder = _checked_folder(table, options, out)
    with showing_progress() as progress:
        from kinfold.api import ScheduledStudy
        from kinfold.study.scheduled.entry import run_scheduled_fit

        outcome = run_scheduled_fit(table, options, progress, folder)
        with closing(outcome.labels.scratch):
            progress("Writing the report", 0.9)
            ScheduledStudy(outcome).save(folder)
    show_study(outcome.result, folder)


def _run_study(table: str, options: Options, out: str | None, comparing: bool) -> None:
    from kinfold.cli.display import show_study, showing_progress

    folder = _checked_folder(table, options, out)
    with showing_progress() as progress:
        from kinfold.api import Study
        from kinfold.study.pipeline import run_comparison, run_fit

        with guarding_memory():
            study = Study((run_comparison if comparing else run_fit)(table, options, progress))
        progress("Writing the report", 0.9)
        study.save(folder)
    show_study(study.result, folder)
