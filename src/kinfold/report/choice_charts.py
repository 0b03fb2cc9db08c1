"""Charts of the choices made: the k curves, the splits as k grows, Ward's tree, and rival methods."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from kinfold.arrays import Array
from kinfold.assess.findings import Choice, SweepPoint
from kinfold.explain.alternatives import Flows, flows
from kinfold.methods import Dendrogram
from kinfold.report.chart import Chart, Json, axis, hover, label, layout, named_axis, numbers
from kinfold.report.palette import GREY, INK, SOFT, Look, faded
from kinfold.study.compare import Comparison

_CURVES = {
    "silhouette": ("Silhouette", "higher is better"),
    "inertia": ("Spread within clusters", "look for the elbow"),
    "calinski_harabasz": ("Calinski-Harabasz", "higher is better"),
    "davies_bouldin": ("Davies-Bouldin", "lower is better"),
    "bic": ("BIC", "lower is better"),
    "gap": ("Gap statistic", "look for where it stops rising"),
}
_STAGES, _BUNDLES = 6, 150
_NODE, _GAPS = 0.04, 0.18  # half a node's width, in stages; the height left between nodes
_ALONG = np.linspace(0, 1, 9)
_EASED = _ALONG**2 * (3 - 2 * _ALONG)


def curves(choice: Choice, k: int) -> Iterator[tuple[str, Chart]]:
    """Yield a curve for each criterion that was computed, with the chosen, coarser and finer k marked."""
    for field, (title, note) in _CURVES.items():
        scores = {point.k: score for point in choice.sweep if (score := getattr(point, field)) is not None}
        if len(scores) < 2:
            continue
        marked = [each in (k, choice.coarser, choice.finer) for each in scores]
        marker = {
            "size": [
                11 if each == k else 9 if mark else 4 for each, mark in zip(scores, marked, strict=True)
            ],
            "color": [
                "#fff" if mark and each != k else INK for each, mark in zip(scores, marked, strict=True)
            ],
            "line": {"color": INK, "width": 1.5},
            "opacity": 1,
        }
        trace: Json = {
            "type": "scatter",
            "mode": "lines+markers",
            "x": list(scores),
            "y": numbers(scores.values(), 9),
        }
        trace |= {"line": {"color": SOFT, "width": 1.5}, "marker": marker}
        trace |= {"hovertemplate": "k = %{x}<br>%{y:,.5~r}<extra></extra>"}
        x = axis("Clusters (k)", showgrid=False) | ({"dtick": 1} if max(scores) - min(scores) < 13 else {})
        yield field, Chart(title, [trace], layout(210, x, axis(exponentformat="B")), note)


def splits(choice: Choice, chosen: Array, looks: Mapping[int, Look]) -> Chart:
    """Follow the rows from k to k, each coloured by the cluster that it has in this report."""
    k = sum(id_ >= 0 for id_ in looks)
    stages = _stages(choice, k)
    labellings = [chosen if point.k == k else point.labels for point in stages]
    ribbons: dict[int, list[tuple[Array, Array]]] = {id_: [] for id_ in looks}
    nodes: list[tuple[Array, Array]] = []
    for stage, flow in enumerate(flows(labellings, chosen)):
        starts, ends = _tops(flow.source, flow.target, flow), _tops(flow.target, flow.source, flow)
        for each in np.argsort(-flow.share, kind="stable")[:_BUNDLES]:
            edge = starts[each] + (ends[each] - starts[each]) * _EASED
            outline = stage + np.r_[_ALONG, _ALONG[::-1]], np.r_[edge, edge[::-1] + flow.share[each]]
            ribbons[int(flow.cluster[each])].append(outline)
        nodes += [*_nodes(0, flow.source, starts, flow)] if stage == 0 else []
        nodes += _nodes(stage + 1, flow.target, ends, flow)
    data = [
        _filled(outlines, faded(looks[id_].colour, 0.7))
        | {"name": label(looks[id_].label), "hoverinfo": "name"}
        for id_, outlines in ribbons.items()
        if outlines
    ]
    data.append(_filled(nodes, INK) | {"hoverinfo": "skip"})
    names = [f"<b>k = {k}</b>" if point.k == k else f"k = {point.k}" for point in stages]
    x = named_axis(names, side="top", range=[-0.2, len(names) - 0.8])
    shape = layout(340 if k <= 12 else 560, x, axis(visible=False, range=[1.01 + _GAPS, -0.01]))
    shape["hoverlabel"]["namelength"] = -1
    return Chart("How clusters split as k grows", data, shape, "each dark bar is a cluster at that k")


def _stages(choice: Choice, k: int) -> list[SweepPoint]:
    """The chosen k, its two alternatives, and their nearest neighbours in the sweep."""
    ranked = sorted(choice.sweep, key=lambda p: (p.k not in (k, choice.coarser, choice.finer), abs(p.k - k)))
    return sorted(ranked[:_STAGES], key=lambda point: point.k)


def _tops(own: Array, other: Array, flow: Flows) -> Array:
    """Stack the bundles inside their nodes, by cluster first so that colours run on through a node."""
    order = np.lexsort((other, flow.cluster, flow.lane, own))
    tops = np.empty(len(own))
    tops[order] = np.cumsum(flow.share[order]) - flow.share[order]
    gaps: Array = own * _GAPS / own.max() if own.max() else np.full(len(own), _GAPS / 2)
    return tops + gaps


def _nodes(stage: int, own: Array, tops: Array, flow: Flows) -> Iterator[tuple[Array, Array]]:
    for node in range(own.max() + 1):
        top, height = tops[own == node].min(), flow.share[own == node].sum()
        yield stage + _NODE * np.array([-1, 1, 1, -1]), top + height * np.array([0, 0, 1, 1])


def _filled(outlines: Sequence[tuple[Array, Array]], colour: str) -> Json:
    x, y = (np.concatenate([np.r_[outline[side], np.nan] for outline in outlines]) for side in (0, 1))
    trace = {"type": "scatter", "mode": "lines", "fill": "toself", "hoveron": "fills", "line": {"width": 0}}
    return trace | {"x": numbers(x, 4), "y": numbers(y, 4), "fillcolor": colour}


def dendrogram(tree: Dendrogram, looks: Mapping[int, Look]) -> Chart:
    owners = tree.leaf_clusters.tolist()  # of each leaf, then of each merge; None above the cut
    branches: dict[int | None, Json] = {}
    for (left, right), (x, y) in zip(tree.merges[:, :2].astype(int).tolist(), tree.segments(), strict=True):
        owners.append(owner := owners[left] if owners[left] == owners[right] else None)
        line = {"color": looks[owner].colour if owner is not None and owner in looks else GREY, "width": 2}
        empty = {"type": "scatter", "mode": "lines", "x": [], "y": [], "line": line, "hoverinfo": "skip"}
        branch = branches.setdefault(owner, empty)
        branch["x"] += [*x, None]
        branch["y"] += [*numbers(y), None]
    leaves = [(looks.get(owners[leaf]), int(tree.leaf_sizes[leaf])) for leaf in tree.leaf_order()]
    tips: Json = {"type": "scatter", "mode": "markers", "x": list(range(len(leaves))), "y": [0] * len(leaves)}
    tips |= {"marker": {"color": [look.colour if look else GREY for look, _ in leaves], "size": 7}}
    tips |= hover(f"{label(look.label) if look else ''}<br>Rows: {size:,}" for look, size in leaves)
    cut = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": tree.cut_height, "y1": tree.cut_height}
    cut |= {"line": {"color": INK, "width": 1, "dash": "dash"}}
    shape = layout(340, axis(visible=False), axis("Cost of merging"), shapes=[cut])
    return Chart(
        "Ward's tree", [*branches.values(), tips], shape, "the dashed line cuts it into the clusters"
    )


def agreement(comparison: Comparison) -> Chart:
    names = [f"{each.method}, {each.scale}, k = {each.k}" for each in comparison.candidates]
    places = [str(place + 1) for place in range(len(names))]
    trace = {"type": "heatmap", "z": [numbers(row, 3) for row in comparison.agreement], "zmin": 0, "zmax": 1}
    trace |= {"colorscale": [[0, "#fff"], [1, "#14548c"]], "xgap": 1, "ygap": 1}
    trace |= {"colorbar": {"thickness": 10, "outlinewidth": 0, "len": 0.6}}
    trace |= {
        "hoverinfo": "text",
        "hovertext": [
            [f"{one}<br>{other}<br>Agreement {value:.2f}" for other, value in zip(names, row, strict=True)]
            for one, row in zip(names, comparison.agreement.tolist(), strict=True)
        ],
    }
    y = named_axis([f"{name} · {place}" for name, place in zip(names, places, strict=True)])
    shape = layout(90 + 15 * len(names), named_axis(places, "Run"), y | {"range": [len(names) - 0.5, -0.5]})
    return Chart("How far the runs agree", [trace], shape, "1 is the same clusters, 0 is chance")
