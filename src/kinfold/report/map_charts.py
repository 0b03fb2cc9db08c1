"""The rows on the plane of two principal components, and what its axes are made of."""

from collections.abc import Mapping

import numpy as np

from kinfold.arrays import Array
from kinfold.explain import wording
from kinfold.explain.result import NOISE, Explanation, Projection
from kinfold.report.chart import Chart, Json, axis, hover, label, layout, named_axis, numbers
from kinfold.report.palette import GREY, INK, LEVEL_SHADES, Look

LOADINGS = 10
_CELLS = 36  # along each side of the grid that stands in for single rows
_LABELLED = 100


def pca(explanation: Explanation, looks: Mapping[int, Look], sample_rows: bool, hover_columns: int) -> Chart:
    """Draw each row with its cells on hover or, without sample rows, only the crowd in each grid square."""
    scatter, projection = explanation.scatter, explanation.projection
    hovered = list(scatter.cells)[:hover_columns]
    is_line = projection.explained_variance[1] == 0
    points = scatter.points.copy()
    cell = np.ptp(points, axis=0) / _CELLS
    if is_line:
        # With nothing to put on a second axis, each cluster gets a lane and its rows are spread across it.
        lanes = {id_: lane for lane, id_ in enumerate(looks)}
        spread = (np.arange(len(points)) * 0.618 % 1 - 0.5) * 0.6 * sample_rows
        points[:, 1] = np.array([lanes[id_] for id_ in scatter.clusters.tolist()]) + spread
    data = []
    tags: list[Json] = []
    for id_, look in sorted(looks.items()):  # noise first, underneath
        if not (mine := np.flatnonzero(scatter.clusters == id_)).size:
            continue
        trace: Json = {"type": "scatter", "mode": "markers", "name": label(look.label)}
        trace |= (
            _rows(explanation, points, mine, hovered) if sample_rows else _squares(points[mine], cell, look)
        )
        trace["marker"] |= {"color": look.colour, "symbol": look.symbol}
        data.append(trace)
        if id_ != NOISE and not is_line and len(looks) <= _LABELLED:
            middle = np.median([trace["x"], trace["y"]], axis=1)
            under = sum((abs(middle - (tag["x"], tag["y"])) < cell).all() for tag in tags)
            tags.append(_tag(look, middle, small=len(looks) > 20) | {"xshift": 22 * int(under)})
    x, y = (
        axis(f"Component {place + 1} ({wording.percent(share)} of the variance)", fixedrange=False)
        for place, share in enumerate(projection.explained_variance)
    )
    if is_line:
        y = named_axis([look.tag for look in looks.values()], "Cluster")
    height = min(500, 140 + 50 * len(looks)) if is_line else 500
    title = "The rows along their one axis" if is_line else "The rows in two dimensions"
    return Chart(title, data, layout(height, x, y, annotations=tags, dragmode="zoom"))


def _rows(explanation: Explanation, points: Array, mine: Array, columns: list[str]) -> Json:
    scatter, titles = explanation.scatter, explanation.titles
    lines = [f"{label(titles[column])}: %{{customdata[{place + 1}]}}" for place, column in enumerate(columns)]
    size, opacity = (8, 0.8) if len(points) <= 500 else (6, 0.65) if len(points) <= 2000 else (4.5, 0.55)
    return {
        "x": numbers(points[mine, 0], 4),
        "y": numbers(points[mine, 1], 4),
        "customdata": [
            [row + 1, *(label(scatter.cells[column][place]) for column in columns)]
            for place, row in zip(mine.tolist(), scatter.rows[mine].tolist(), strict=True)
        ],
        "hovertemplate": "<br>".join(["<b>%{fullData.name}</b>", "Row %{customdata[0]}", *lines])
        + "<extra></extra>",
        "marker": {"size": size, "opacity": opacity},
    }


def _squares(points: Array, cell: Array, look: Look) -> Json:
    step = np.where(cell > 0, cell, 1)
    squares, counts = np.unique(np.round(points / step), axis=0, return_counts=True)
    x, y = (squares * step).T
    marker = {
        "size": numbers(np.minimum(16, 4 + 2 * np.sqrt(counts)), 2),
        "opacity": 0.65,
        "line": {"width": 0},
    }
    return {"x": numbers(x, 4), "y": numbers(y, 4), "marker": marker} | hover(label(look.label))


def _tag(look: Look, middle: Array, small: bool) -> Json:
    """The id at a cluster's middle, so that colour is never the only clue."""
    font = {"size": 9 if small else 13, "color": INK}
    box = {"bgcolor": "rgba(255,255,255,0.88)", "bordercolor": look.colour, "borderpad": 0 if small else 3}
    return {
        "x": float(middle[0]),
        "y": float(middle[1]),
        "text": f"<b>{look.tag}</b>",
        "showarrow": False,
        "font": font,
    } | box


def loadings(projection: Projection, titles: Mapping[str, str]) -> Chart:
    top = projection.loadings[:LOADINGS]
    data = [
        {"type": "bar", "orientation": "h", "name": f"Component {place + 1}", "marker": {"color": shade}}
        | {"y": list(range(len(top))), "x": numbers((each.weights[place] for each in top), 3)}
        | hover(f"{label(each.column)}: {each.weights[place]:.2f}" for each in top)
        for place, shade in enumerate((LEVEL_SHADES[0], GREY))
        if projection.explained_variance[place] > 0
    ]
    names = [label(titles[each.column], 26) + ("" if each.signed else " *") for each in top]
    y = named_axis(names, range=[len(top) - 0.4, -0.6])
    x = axis("Loading", zeroline=True, zerolinecolor=GREY)
    legend = {"orientation": "h", "y": 1, "yanchor": "bottom", "x": 1, "xanchor": "right"}
    note = "" if all(each.signed for each in top) else "* size only"
    shape = layout(110 + 39 * len(top), x, y, showlegend=True, legend=legend, bargap=0.35)
    return Chart("What the axes are made of", data, shape, note)
