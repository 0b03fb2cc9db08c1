"""What every chart shares. A chart is plain data in Plotly's schema, so a report never imports Plotly."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from kinfold.arrays import Array
from kinfold.explain.wording import shorten
from kinfold.report.palette import INK, LINE, SOFT

Json: TypeAlias = dict[str, Any]

_FONT = 'system-ui, -apple-system, "Segoe UI", Roboto, Arial, sans-serif'
# Plotly reads tags in any label, %{...} in a hover template and $...$ as TeX.
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "{": "&#123;", "$": "&#36;"})


@dataclass(frozen=True, eq=False)
class Chart:
    title: str  # plain text; every string inside data and layout has been through `label`
    data: list[Json]
    layout: Json
    note: str = ""

    @property
    def spec(self) -> Json:
        return {"data": self.data, "layout": self.layout}


def label(text: str, limit: int = 80) -> str:
    """Make any text safe to show in a chart."""
    return shorten(text, limit).translate(_ENTITIES)


def numbers(values: Iterable[float | None] | Array, digits: int = 6) -> list[float | None]:
    """Round for JSON, which has no NaN."""
    return [
        float(f"{value:.{digits}g}") if value is not None and math.isfinite(value) else None
        for value in (values.tolist() if isinstance(values, np.ndarray) else values)
    ]


def axis(title: str = "", **more: object) -> Json:
    return {
        "title": {"text": title, "standoff": 8, "font": {"size": 12, "color": SOFT}},
        "tickfont": {"size": 11, "color": SOFT},
        "gridcolor": LINE,
        "zeroline": False,
        "automargin": True,
        "fixedrange": True,
    } | more


def named_axis(names: Sequence[str], title: str = "", **more: object) -> Json:
    """An axis with a name at 0, 1, 2...: unlike Plotly's categories, equal names stay apart."""
    step = 1 + len(names) // 101
    ticks = {"tickvals": list(range(0, len(names), step)), "ticktext": list(names[::step])}
    return axis(title, type="linear", showgrid=False, range=[-0.6, len(names) - 0.4], **ticks) | more


def layout(height: int, x: Json, y: Json, **more: object) -> Json:
    return {
        "height": height,
        "xaxis": x,
        "yaxis": y,
        "margin": {"l": 8, "r": 8, "t": 12, "b": 8},
        "font": {"family": _FONT, "size": 12, "color": INK},
        "paper_bgcolor": "#fff",
        "plot_bgcolor": "#fff",
        "hovermode": "closest",
        "hoverlabel": {"bgcolor": "#fff", "align": "left", "font": {"color": INK, "family": _FONT}},
        "showlegend": False,
        "dragmode": False,
    } | more


def hover(texts: Iterable[str] | str) -> Json:
    return {"hoverinfo": "text", "hovertext": texts if isinstance(texts, str) else list(texts)}
