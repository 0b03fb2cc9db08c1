"""Charts of what the clusters are like."""

from collections.abc import Mapping, Sequence

import numpy as np

from kinfold.explain import wording
from kinfold.explain.result import Explanation, Influence, NumberProfile, Profile, ShareProfile
from kinfold.report.chart import Chart, Json, axis, hover, label, layout, named_axis, numbers
from kinfold.report.grid import GridRow, telling_levels
from kinfold.report.palette import EFFECT_SCALE, GREY, LEVEL_SHADES, SOFT, Look, faded, ink_on, ramp

_ALL = Look("All", "All rows", GREY, "circle")
_INFLUENCE_BARS = 15
_ORDERED_LEVELS, _LEGEND_CHARACTERS = 12, 48
_SKEWED = 30  # the 95th percentile over the 25th, past which boxes are unreadable on a plain axis


def by_cluster(
    title: str, values: Sequence[float], texts: Sequence[str], looks: Sequence[Look], y: Json
) -> Chart:
    """One bar for each cluster."""
    trace: Json = {"type": "bar", "x": list(range(len(looks))), "y": numbers(values, 12)}
    trace |= {"marker": {"color": [look.colour for look in looks]}, "cliponaxis": False}
    trace |= {"text": list(texts), "textposition": "outside" if len(looks) <= 12 else "none"}
    trace |= hover(f"{label(look.label)}<br>{text}" for look, text in zip(looks, texts, strict=True))
    x = named_axis([look.tag for look in looks], "Cluster")
    return Chart(title, [trace], layout(230, x, y, bargap=0.35, margin={"l": 8, "r": 8, "t": 24, "b": 8}))


def sizes(explanation: Explanation, looks: Mapping[int, Look]) -> Chart:
    counts = [group.size for group in explanation.groups]
    return by_cluster("Cluster sizes", counts, [f"{n:,}" for n in counts], list(looks.values()), axis("Rows"))


def heatmap(rows: Sequence[GridRow], looks: Sequence[Look]) -> Chart:
    trace = {
        "type": "heatmap",
        "z": [numbers(row.effects, 3) for row in rows],
        "text": [[label(value) for value in row.values] for row in rows],
        "texttemplate": "%{text}",
        "hovertemplate": "%{y}<br>%{x}<br>%{text}, effect %{z:+.2f}<extra></extra>",
        "colorscale": [[place / 2, colour] for place, colour in enumerate(EFFECT_SCALE)],
        "colorbar": {"title": {"text": "Effect"}},
        "zmin": -1,
        "zmax": 1,
        "xgap": 1,
        "ygap": 1,
    }
    names = [label(f"{row.column}: {row.detail}" if row.detail else row.column, 40) for row in rows]
    x = named_axis([label(look.label, 30) for look in looks])
    return Chart(
        "Profiles", [trace], layout(170 + 26 * len(rows), x, named_axis(names, range=[len(rows), -1]))
    )


def distribution(profile: Profile, shown: Mapping[int, Look]) -> Chart:
    """One column in each of the groups `shown`, which are keyed by their place in the profile."""
    x = named_axis([look.tag for look in (*shown.values(), _ALL)], "Cluster")
    if isinstance(profile, NumberProfile):
        return _boxes(profile, shown, x)
    if len(profile.levels) > 2:
        return _stacks(profile, shown, x)
    (level,) = telling_levels(profile, 1)
    shares = [*profile.shares[list(shown), level], profile.overall[level]]
    title = f"{profile.title}: {wording.shorten(profile.levels[level], 30)}"
    texts = [label(wording.percent(share)) for share in shares]
    return by_cluster(title, shares, texts, [*shown.values(), _ALL], axis(tickformat=".0%"))


def _boxes(profile: NumberProfile, shown: Mapping[int, Look], x: Json) -> Chart:
    boxes = [(look.label, look.colour, profile.quantiles[group]) for group, look in shown.items()]
    boxes.append((_ALL.label, _ALL.colour, profile.overall))
    data = []
    for place, (name, colour, quantiles) in enumerate(boxes):
        if np.isnan(quantiles).any():
            continue
        values = numbers(quantiles * (1000 if profile.is_date else 1), 12)  # Plotly counts milliseconds
        trace: Json = {"type": "box", "name": label(name), "x": [place], "width": 0.6, "hoverinfo": "y"}
        trace |= {"line": {"color": colour, "width": 1.5}, "fillcolor": faded(colour, 0.35)}
        parts = ("lowerfence", "q1", "median", "q3", "upperfence")
        data.append(trace | {part: [value] for part, value in zip(parts, values, strict=True)})
    lowest = min(quantiles[0] for _, _, quantiles in boxes if not np.isnan(quantiles[0]))
    if profile.is_date:
        return Chart(profile.title, data, layout(230, x, axis(type="date")))
    if lowest > 0 and profile.overall[-1] > _SKEWED * profile.overall[1]:
        return Chart(profile.title, data, layout(230, x, axis(type="log", dtick=1)), "log scale")
    return Chart(profile.title, data, layout(230, x, axis(exponentformat="B")))


def _stacks(profile: ShareProfile, shown: Mapping[int, Look], x: Json) -> Chart:
    shares = np.vstack([profile.shares[list(shown)], profile.overall])
    shades = ramp(min(len(profile.levels), _ORDERED_LEVELS)) if profile.ordered else LEVEL_SHADES
    room = len(shades)
    count = len(profile.levels) if len(profile.levels) <= room else room - 1
    kept = np.sort(np.argsort(-np.nan_to_num(shares).max(axis=0), kind="stable")[:count])
    stacks = [(profile.levels[level], shares[:, level]) for level in kept]
    rest = 1 - shares[:, kept].sum(axis=1)
    if (rest > 1e-6).any():
        stacks.append(("(others)", rest))
    data = [
        {"type": "bar", "name": label(name, 24), "x": list(range(len(shares))), "y": numbers(values, 3)}
        | {"marker": {"color": shade, "line": {"color": "#fff", "width": 1}}}
        | {"text": [wording.percent(value) if value >= 0.1 else "" for value in values]}
        | {
            "textposition": "inside" if len(shares) <= 9 else "none",
            "insidetextanchor": "middle",
            "textangle": 0,
        }
        | {"textfont": {"size": 10, "color": ink_on(shade)}}
        | hover(f"{label(name)}: {label(wording.percent(value))}" for value in values)
        for (name, values), shade in zip(stacks, shades, strict=False)
    ]
    legend = {"orientation": "h", "y": 1, "yanchor": "bottom", "traceorder": "normal", "font": {"size": 11}}
    y = axis(tickformat=".0%", range=[0, 1])
    # The legend wraps, and must not squeeze the bars.
    across = max(1, _LEGEND_CHARACTERS // max(min(len(name), 24) + 7 for name, _ in stacks))
    height = 210 + 20 * -(-len(stacks) // across)
    return Chart(profile.title, data, layout(height, x, y, barmode="stack", showlegend=True, legend=legend))


def influence(columns: Sequence[Influence], titles: Mapping[str, str]) -> Chart:
    top = columns[:_INFLUENCE_BARS]
    trace = {"type": "bar", "orientation": "h", "y": list(range(len(top))), "marker": {"color": SOFT}}
    trace |= {"x": numbers(each.share for each in top)}
    trace |= hover(f"{label(each.column)}: {label(wording.percent(each.share))}" for each in top)
    y = named_axis([label(titles[each.column]) for each in top], range=[len(top) - 0.4, -0.6])
    x = axis("Share of the separation", tickformat=".0%", rangemode="tozero")
    return Chart("Influence of each column", [trace], layout(80 + 24 * len(top), x, y))
