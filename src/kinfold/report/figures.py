"""A report's charts as Plotly figures, to restyle or to paste elsewhere."""

from typing import Any

from kinfold.report.chart import label
from kinfold.report.view import View
from kinfold.study.result import Result


def figures(result: Result, sample_rows: bool) -> dict[str, Any]:
    """Return each chart by name, as a `plotly.graph_objects.Figure`."""
    from plotly.graph_objects import Figure  # slow to import, and writing a report does not need it

    found = {}
    for name, chart in View(result, sample_rows).charts.items():
        # On the page, the caption and the key to the clusters are HTML around the chart.
        title = {
            "text": label(chart.title),
            "subtitle": {"text": label(chart.note)},
            "y": 1,
            "pad": {"t": 24},
        }
        found[name] = Figure(chart.spec).update_layout(
            template="none",
            title=title | {"yanchor": "top"},
            height=chart.layout["height"] + 80,
            margin={"t": 90},
            showlegend=chart.layout["showlegend"] or name == "pca",
        )
    return found
