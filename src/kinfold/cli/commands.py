"""The commands. Each imports what it needs when it runs, so that `--help` is instant."""

import json
from pathlib import Path
from typing import Annotated

import typer

from kinfold._version import __version__
from kinfold.cli.signature import taking
from kinfold.study.atomic import OUTPUT_FILES, check_targets
from kinfold.study.option_values import cluster_names
from kinfold.study.options import ASSIGN_OPTIONS, COMPARE_OPTIONS, INSPECT_OPTIONS, OPTIONS, Options

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

_Table = Annotated[
    str, typer.Argument(metavar="TABLE", help="A CSV, TSV, Excel, ODS, Parquet or JSON Lines file.")
]
_ModelFile = Annotated[str, typer.Argument(metavar="MODEL", help="A model.kinfold that `fit` wrote.")]
_Folder = Annotated[
    str | None, typer.Option("--out", metavar="DIR", help="Where the four files go. Default: TABLE-kinfold.")
]


def _show_version(asked: bool) -> None:
    if asked:
        print(f"kinfold {__version__}")
        raise typer.Exit


@app.callback()
def _kinfold(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Turn a table into clusters, learn whether they are real, and assign new rows to them."""


@app.command()
@taking(OPTIONS)
def fit(table: _Table, options: Options, out: _Folder = None) -> None:
    """Cluster a table, and write a report, labelled rows, a model and a summary."""
    _run_study(table, options, out, comparing=False)


@app.command()
@taking(ASSIGN_OPTIONS)
def assign(
    model: _ModelFile,
    table: _Table,
    out: Annotated[str, typer.Option("--out", metavar="FILE", help="A .csv, .xlsx or .parquet file.")],
    options: Options,
) -> None:
    """Give each row of a new table its cluster, and say if the table has drifted."""
    from kinfold.cli.display import show_assignment, showing_progress
    from kinfold.study.assign import Assignment
    from kinfold.study.model import Model

    target = Path(out).expanduser()
    with showing_progress() as progress:
        loaded = Model.load(model)
        assignment = Assignment(loaded, table, options)
        assignment.write(target, progress, Path(model).expanduser())
    show_assignment(assignment, loaded.names, target)


@app.command()
@taking(INSPECT_OPTIONS)
def inspect(
    table: _Table,
    options: Options,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show how each column would be read and used, and why."""
    from kinfold.cli.display import show_inspection
    from kinfold.study.inspection import inspect_table

    found = inspect_table(table, options)
    if as_json:
        print(json.dumps(found, indent=2), flush=True)
    else:
        show_inspection(found)


@app.command()
@taking(COMPARE_OPTIONS)
def compare(table: _Table, options: Options, out: _Folder = None) -> None:
    """Try methods, scalings and criteria, and write the files of the one that the evidence recommends."""
    _run_study(table, options, out, comparing=True)


@app.command()
def rename(
    model: _ModelFile,
    names: Annotated[
        list[str] | None, typer.Argument(metavar="ID=NAME...", help="For example, 0='Big spenders'.")
    ] = None,
) -> None:
    """Change the names of clusters in a saved model, and list them."""
    from kinfold.cli.display import show_names
    from kinfold.study.model import Model

    renamed = Model.load(model).rename(cluster_names(names or []))
    if names:
        renamed.save(model)
    show_names(renamed.names)


def _run_study(table: str, options: Options, out: str | None, comparing: bool) -> None:
    from kinfold.cli.display import show_study, showing_progress

    stem = Path(Path(table).name.removesuffix(".gz")).stem
    folder = Path(f"{stem}-kinfold" if out is None else out).expanduser()
    check_targets(folder, OUTPUT_FILES, options.input_files(table))
    with showing_progress() as progress:
        from kinfold.api import Study
        from kinfold.study.pipeline import run_comparison, run_fit

        study = Study((run_comparison if comparing else run_fit)(table, options, progress))
        progress("Writing the report", 0.9)
        study.save(folder)
    show_study(study.result, folder)
