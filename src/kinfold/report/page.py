"""One self-contained HTML page for a result."""

from collections.abc import Callable
from functools import cache
from html import escape
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from kinfold.explain import wording
from kinfold.methods import METHODS
from kinfold.report import palette
from kinfold.report.view import FULL_ROOM, View
from kinfold.study.result import Result

if TYPE_CHECKING:
    from kinfold.expenses.review import Review

MAX_BYTES = 8_000_000
_LONGEST_TEXT = 900


def render(result: Result, sample_rows: bool) -> str:
    """Return the report of a fit or a comparison. Without `sample_rows`, it shows no single row anywhere."""
    template = "fit.html" if result.comparison is None else "compare.html"
    return _within_limit(lambda room: _fill(template, View(result, sample_rows, room)))


def render_expenses(result: Result, review: "Review", sample_rows: bool) -> str:
    """Return the report of an expense review. Without `sample_rows`, it shows no row and no person."""
    return _within_limit(lambda room: _fill("expenses.html", View(result, sample_rows, room), review=review))


def notebook_html(page: str) -> str:
    """Wrap a page for a notebook, in a frame that keeps its styles and scripts to itself."""
    return (
        '<iframe title="kinfold report" sandbox="allow-scripts allow-downloads" '
        f'style="width:100%;height:760px;border:1px solid #dfe3e8" srcdoc="{escape(page)}"></iframe>'
    )


def _within_limit(write: Callable[[int], str]) -> str:
    """Write the page with less and less room. Only many clusters with long text need a second try."""
    room = FULL_ROOM
    while len((page := write(room)).encode(errors="replace")) >= MAX_BYTES and room > 2:
        room //= 2
    return page


def _fill(template: str, view: View, **more: object) -> str:
    result = view.result
    parts = {"result": result, "explanation": result.explanation, "scores": result.scores}
    # The template notes each chart that it places, and only those go into the page.
    return _environment().get_template(template).render(view=view, placed=[], **parts, **more)


def _bounded(value: object) -> object:
    """Headers and cells may be of any length."""
    if type(value) is str and len(value) > _LONGEST_TEXT:
        return wording.shorten(value, _LONGEST_TEXT)
    return value


def _breakable(text: str) -> Markup:
    """Let a header such as net_sales_per_visit wrap between its words."""
    return Markup("_<wbr>").join(text.split("_"))


def _count(number: float, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _score(value: float | None) -> str:
    return wording.BLANK if value is None else f"{round(value, 2) + 0.0:.2f}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("kinfold.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_bounded,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {
        "ensure_ascii": False,
        "allow_nan": False,
        "separators": ",:",
    }
    environment.filters |= {
        "percent": wording.percent,
        "number": wording.number,
        "short": wording.shorten,
        "breakable": _breakable,
        "counted": _count,
        "score": _score,
        "shade": palette.effect_colour,
    }
    environment.globals |= {"plotly": Markup(get_plotlyjs()), "methods": METHODS}
    return environment
