"""Whether a clustering is natural, reproducible or arbitrary."""

from collections.abc import Sequence

import numpy as np

from kinfold.arrays import Array
from kinfold.assess.agreement import cross_table
from kinfold.assess.findings import Block, Evidence, Verdict, VerdictName
from kinfold.assess.gaps import LIKELY, Gaps, measure_gaps
from kinfold.assess.graph import components
from kinfold.assess.islands import are_bent, find_islands
from kinfold.assess.lines import split_column
from kinfold.assess.terrain import Terrain, rows_for, survey
from kinfold.methods import METHODS

STABLE = 0.75  # Hennig's bar for a valid cluster
PURE = 0.9  # the share of rows that must lie with their cluster's main island
RARE_ROWS = 40  # of each small cluster, examined even when a fair sample would miss them
FEW_ROWS = 30
LEAST_ROWS_EACH = 3  # on average; a cluster of one row comes back whenever that row is drawn
TOO_FEW_ROWS = 12  # resamples of fewer rows are so alike that any cut comes back


def judge(
    matrix: Array,
    labels: Array,
    jaccard: Array,
    rng: np.random.Generator,
    *,
    method: str = "kmeans",
    weights: Array | None = None,
    blocks: Sequence[Block] = (),
) -> Verdict:
    """Judge the clusters 0..k-1 of a finite matrix. Rows labelled -1 are noise.

    `jaccard` (k,) holds each cluster's stability under resampling. `blocks` says which features are
    categories and dates.
    """
    k = len(jaccard)
    mass = np.bincount(labels + 1, weights, k + 1)[1:]
    if np.count_nonzero(mass) < 2:
        found = "All rows fall in one cluster" if labels.min() >= 0 else "Fewer than two clusters stand out"
        together = (tuple(range(k)),) if k else ()
        return Verdict(
            "arbitrary",
            f"{found}, so there is no split to judge.",
            Evidence(together, None, None, len(labels)),
            None,
        )

    rare = _rare_rows(labels, weights)
    terrain = survey(matrix, weights, blocks, METHODS[method].metric, rng, size=rows_for(k), rare=rare)
    gaps = measure_gaps(terrain, labels, k)
    seen = labels[terrain.rows]
    islands = find_islands(terrain)
    groups = gaps.groups
    # Between groups of unequal spread, a cut that follows the gap still shaves the wider one.
    crossed = _share_cut_across(seen, islands) >= (1 - PURE if gaps.proved else (1 - PURE) / 2)
    if islands.max() > 0 and (crossed or len(np.unique(groups[mass > 0])) <= islands.max()):
        groups = _island_groups(seen, islands, gaps)

    evidence = Evidence(
        groups=tuple(
            tuple(np.flatnonzero((groups == g) & (mass > 0)).tolist()) for g in np.unique(groups[mass > 0])
        ),
        valley=_clearest_valley(gaps, groups),
        stability=float(np.average(jaccard, weights=mass)),
        rows=int(np.count_nonzero(terrain.even)),
    )
    name, sentence = _pronounce(evidence, int(np.count_nonzero(mass)), len(labels) / k)
    # Clusters may also respect bent shapes, but only by carving each into pieces.
    carved = len(evidence.groups) < k and not gaps.abundant and not METHODS[method].finds_k
    if terrain.points.shape[1] > 1 and (crossed or (carved and are_bent(terrain, islands))):
        return Verdict(name, sentence, evidence, _shape_hint(method))
    return Verdict(name, sentence, evidence, None if name == "natural" else _column_hint(terrain))


def _rare_rows(labels: Array, weights: Array | None) -> Array:
    """Up to RARE_ROWS evenly spaced rows of each cluster that is small enough to be missed."""
    counted = labels >= 0 if weights is None else (labels >= 0) & (weights > 0)
    sizes = np.bincount(labels[counted])
    rare = [np.arange(0)]
    for cluster in np.flatnonzero((sizes > 0) & (sizes < 0.01 * len(labels))):
        rare.append(np.flatnonzero(counted & (labels == cluster))[:: -(-sizes[cluster] // RARE_ROWS)])
    return np.concatenate(rare)


def _share_cut_across(labels: Array, islands: Array) -> float:
    """The share of rows parted from their island and put with another. Joining whole islands is no fault."""
    both = (labels >= 0) & (islands >= 0)
    if not both.any():
        return 0.0
    counts = cross_table(labels[both], islands[both]).counts
    mixed, scattered = (counts.sum() - counts.max(axis=axis).sum() for axis in (1, 0))
    whole = counts >= PURE * counts.sum(axis=0)
    strangers = counts * (counts < counts.max(axis=1, keepdims=True)) * ~whole
    return float(min(mixed, scattered, strangers.sum()) / counts.sum())


def _island_groups(labels: Array, islands: Array, gaps: Gaps) -> Array:
    """Group the clusters that share an island. A cluster that is on none goes with a neighbour."""
    both = (labels >= 0) & (islands >= 0)
    table = cross_table(labels[both], islands[both])
    cluster, island = np.nonzero(table.counts >= (1 - PURE) / 2 * table.counts.sum(axis=1, keepdims=True))
    links = [*zip(table.rows[cluster], gaps.k + island, strict=True)]
    for cluster in np.setdiff1d(gaps.pairs, table.rows):
        touching = np.flatnonzero((gaps.pairs == cluster).any(axis=1))
        links.append(tuple(gaps.pairs[touching[gaps.strength[touching].argmin()]]))
    return components(gaps.k + len(table.columns), np.array(links, dtype=np.intp).reshape(-1, 2))[: gaps.k]


def _clearest_valley(gaps: Gaps, groups: Array) -> float | None:
    parting = (groups[gaps.pairs[:, 0]] != groups[gaps.pairs[:, 1]]) & (gaps.strength >= LIKELY)
    return float(gaps.depth[parting].min()) if parting.any() else None


def _pronounce(evidence: Evidence, k: int, rows_each: float) -> tuple[VerdictName, str]:
    groups, stability, rows = len(evidence.groups), evidence.stability or 0.0, evidence.rows
    refits = f"{stability:.0%} overlap on average"
    if groups > 1:
        parted = f"Real gaps separate the {k} clusters"
        if groups < k:
            parted = f"Real gaps divide the rows into {groups} groups"
        thinning = 1 - (evidence.valley or 0.0)
        gap = (
            "the clearest is empty"
            if thinning > 0.995
            else f"rows thin out by {thinning:.0%} in the clearest"
        )
        again = "them" if groups == k else f"these {k} clusters"
        caution = f", but {rows} rows are few, so check this on more data" if rows <= FEW_ROWS else ""
        found = "find" if stability >= STABLE else "only partly find"
        return "natural", f"{parted} ({gap}), and refits {found} {again} again ({refits}){caution}."
    if rows < TOO_FEW_ROWS:
        return (
            "arbitrary",
            f"{rows} rows are too few to tell groups from chance, so the clusters describe only them.",
        )
    if rows_each < LEAST_ROWS_EACH:
        return (
            "arbitrary",
            f"With {k} clusters most hold only a row or two, so they describe only those rows.",
        )
    cloud = "No real gap separates these clusters"
    if rows <= FEW_ROWS:
        cloud = f"{rows} rows are too few to show any but a very wide gap, and there is none"
    if stability >= STABLE:
        return "reproducible", f"{cloud}, but refits make the same cuts ({refits})."
    return "arbitrary", f"{cloud}, and refits cut it differently (only {refits})."


def _shape_hint(method: str) -> str:
    return (
        f"The rows form separate shapes, such as rings or crescents, and {METHODS[method].title} "
        "cuts through them. Run `kinfold compare` to try methods that follow shapes."
    )


def _column_hint(terrain: Terrain) -> str | None:
    if (split := split_column(terrain)) is None or not terrain.view.names[split[0]]:
        return None
    if terrain.thread[1].mean() > PURE:  # a column shows only the shadows of a curve's turns
        return None
    return (
        f"Column {terrain.view.names[split[0]]!r} has separate groups by itself, but other columns outweigh "
        "it. Give it a larger --weight, or run `kinfold compare`."
    )
