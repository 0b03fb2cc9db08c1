"""What the commands print. Every string goes through `_text`, so that none is taken for markup."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from kinfold.cli.text import plain
from kinfold.study.atomic import OUTPUT_FILES
from kinfold.study.progress import Progress, silent

if TYPE_CHECKING:
    from kinfold.expenses.review import Review
    from kinfold.study.assign import Assignment
    from kinfold.study.compare import Comparison
    from kinfold.study.result import Result

_MOST_CLUSTERS, _MOST_WARNINGS, _MOST_COLUMNS = 20, 8, 6
_MOST_EXPENSES = 10
_LONGEST_CELL = 200
_PIPED_WIDTH = 160
_VERDICT_STYLES = {"natural": "bold green", "reproducible": "bold yellow", "arbitrary": "bold red"}


@contextmanager
def showing_progress() -> Iterator[Progress]:
    """A bar that clears itself away, on a terminal only."""
    if not sys.stderr.isatty():
        yield silent
        return
    from rich import progress as bars

    columns = (bars.TextColumn("{task.description}"), bars.BarColumn(), bars.TimeElapsedColumn())
    with bars.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda step, done: bar.update(
            task, description=step, completed=done, total=None if done is None else 1
        )


def show_study(result: "Result", folder: Path) -> None:
    scores, verdict, groups = result.scores, result.verdict, result.explanation.groups
    if result.comparison:
        _show_comparison(result.comparison)
    clusters = "1 cluster" if result.k == 1 else f"{result.k} clusters"
    _say(f"{result.table}: {result.rows:,} rows in {clusters}, {verdict.name}", _VERDICT_STYLES[verdict.name])
    _say(verdict.sentence)
    rows = [
        (each.id, each.name, f"{each.size:,}", f"{each.share:.0%}", _score(scores.stability.get(each.id)))
        for each in groups
    ]
    _table(("Id>", "Name", "Rows>", "Share>", "Stability>"), rows, _MOST_CLUSTERS)
    for line in _findings(result):
        _say(line)
    _close(result, folder)


def show_review(result: "Result", review: "Review", folder: Path) -> None:
    _show_suggestions(f"{result.table}: {result.rows:,} rows; ", review.totals.rows)
    _say(f"Columns read: {', '.join(f'{name} ({role})' for role, name in review.roles.scored)}.")
    if review.first and not result.options.no_sample_rows:
        rows = [
            (each.row + 1, _score(each.personal_score), each.text or each.category or "", each.reasons)
            for each in review.first[:_MOST_EXPENSES]
        ]
        _table(("Row>", "Score>", "Review first", "Reasons"), rows, _MOST_EXPENSES)
    _close(result, folder)


def _show_suggestions(lead: str, counts: Mapping[str, int]) -> None:
    _say(lead + ", ".join(f"{count:,} {suggestion}" for suggestion, count in counts.items()), "bold")
    _say("These are suggestions from stated assumptions, with no labels behind them.")


def _close(result: "Result", folder: Path) -> None:
    for warning in result.warnings[:_MOST_WARNINGS]:
        _say(f"Warning: {warning}", "yellow")
    if len(result.warnings) > _MOST_WARNINGS:
        _say(f"The report has {len(result.warnings) - _MOST_WARNINGS} more.", "yellow")
    report, _, *others = OUTPUT_FILES
    _say(f"Wrote {folder / report}, with {result.labels_name}, {', '.join(others)} beside it.", "bold")


def _findings(result: "Result") -> Iterator[str]:
    scores, choice = result.scores, result.choice
    figures = []
    if scores.silhouette is not None:
        figures.append(f"Silhouette {'about ' if scores.estimated else ''}{scores.silhouette:.3f}.")
    if result.truth:
        figures.append(f"ARI against {result.truth.column}: {result.truth.ari:.3f}.")
    if choice:
        others = {"Coarser": choice.coarser, "Finer": choice.finer}
        figures += [f"{name}: -k {k}." for name, k in others.items() if k]
    if result.explanation.outlier_count:
        figures.append(f"Outliers flagged: {result.explanation.outlier_count:,}.")
    if figures:
        yield " ".join(figures)
    if left_out := [column.name for column in result.columns if not column.used]:
        more = f" and {len(left_out) - _MOST_COLUMNS} more" if len(left_out) > _MOST_COLUMNS else ""
        yield f"Not clustered on: {', '.join(left_out[:_MOST_COLUMNS])}{more}."
    if result.sample_size:
        yield (
            f"The column plan, k, verdict and scores come from a sample of {result.sample_size:,} rows; "
            "centers, sizes and labels from all rows."
        )
    yield from result.lineage.sentences if result.lineage else ()
    yield from result.notes


def _show_comparison(comparison: "Comparison") -> None:
    ranked = sorted(comparison.candidates, key=lambda each: (each is not comparison.best, -each.evidence))
    rows = [
        (each.method, each.scale, each.k, _score(each.evidence), _score(each.agreement)) for each in ranked
    ]
    _table(("Method", "Scale", "k>", "Evidence>", "Agreement>"), rows, _MOST_CLUSTERS // 2)
    _say(f"{comparison.reason} {comparison.finding}")
    _say("")


def show_assignment(assignment: "Assignment", names: Mapping[int, str], path: Path) -> None:
    if assignment.suggestions:
        _show_suggestions("", assignment.suggestions)
    sizes = [(id_, names.get(id_, "Noise"), size) for id_, size in sorted(assignment.sizes.items())]
    if assignment.blank:
        sizes.append((-1, "Unassigned (blank)", assignment.blank))
    rows = [(id_, name, f"{size:,}", f"{size / assignment.rows:.0%}") for id_, name, size in sizes]
    _table(("Id>", "Name", "Rows>", "Share>"), rows, _MOST_CLUSTERS)
    for notice in assignment.notices():
        _say(notice, "yellow")
    _say(f"Wrote {path}. Rows: {assignment.rows:,}. Outliers flagged: {assignment.outliers:,}.", "bold")


def show_inspection(found: Mapping[str, Any]) -> None:
    used = sum(column["used"] for column in found["columns"])
    _say(f"{found['table']}: {found['rows']:,} rows; {used} of {len(found['columns'])} columns used", "bold")
    rows = [
        (each["name"], each["kind"], each["missing"], each["unparsed"], each["treatment"], each["reason"])
        for each in found["columns"]
    ]
    _table(("Column", "Kind", "Blank>", "Unparsed>", "Treatment", "Why"), rows, len(rows))
    for warning in found["warnings"]:
        _say(f"Warning: {warning}", "yellow")


def show_names(names: Mapping[int, str]) -> None:
    _table(("Id>", "Name"), sorted(names.items()), len(names))


def _score(value: float | None) -> str:
    return "" if value is None else f"{value:.2f}"


def _text(value: object, style: str = "") -> Text:
    return Text(plain(str(value)), style)


def _console() -> Console:
    return Console(width=None if sys.stdout.isatty() else _PIPED_WIDTH)


def _say(line: str, style: str = "") -> None:
    _console().print(_text(line, style), soft_wrap=True)


def _table(headers: Iterable[str], rows: Sequence[Sequence[object]], most: int) -> None:
    """A header that ends in > is set to the right."""
    table = Table(box=None)
    for header in headers:
        right = header.endswith(">")
        table.add_column(
            header.rstrip(">"), justify="right" if right else "left", no_wrap=right, overflow="fold"
        )
    for row in rows[:most]:
        table.add_row(*(_text(str(cell)[:_LONGEST_CELL]) for cell in row))
    _say("")
    _console().print(table)
    if len(rows) > most:
        _say(f" ... and {len(rows) - most} more")
    _say("")
