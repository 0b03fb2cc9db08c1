"""The entry point: from a table and its labels to a whole explanation."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from kinfold.arrays import Array
from kinfold.explain import rows as single
from kinfold.explain.facets import Source
from kinfold.explain.influence import (
    Spread,
    dominance_warnings,
    kin_of,
    measure_influence,
    missingness_warnings,
)
from kinfold.explain.names import name_clusters
from kinfold.explain.profiles import profile_of
from kinfold.explain.projection import project
from kinfold.explain.result import FEWEST_ROWS, NOISE, Cluster, Example, Explanation, Influence, Profile
from kinfold.explain.rows import Membership as Membership
from kinfold.explain.rules import find_rules
from kinfold.explain.sample import Sample
from kinfold.explain.titles import titles_of
from kinfold.explain.traits import findings_of
from kinfold.table.plan import ColumnPlan, Encoded

NOISE_NAME = "Noise"
_MOST_ROWS, _FEWEST_ROWS, _CELLS = 40_000, 2_000, 4_000_000
_SHOWN_COLUMNS = 12


def explain(
    columns: Sequence[ColumnPlan],
    encoded: Encoded,
    membership: Membership,
    order: Array,
    *,
    described: Sequence[str] = (),
    value_labels: Mapping[str, Mapping[str, str]] | None = None,
    names: Mapping[int, str] | None = None,
    discreet: bool = False,
) -> Explanation:
    """Explain a clustering.

    `order` lists the input rows in a seeded random order; it is the only source of chance here.
    `described` names held-out columns to profile, `value_labels` gives names to coded values by column, and
    `names` fixes the names of some clusters by id. With `discreet`, no name or level tells of a row or two.
    """
    features = {plan.name: plan.features for plan in columns if plan.used}
    profiled = [plan for plan in columns if plan.used or plan.name in described]
    sources = _sources(profiled, encoded, value_labels or {}, FEWEST_ROWS if discreet else 1)
    titles = titles_of(list(sources))
    ids, sizes, group_of = _groups(membership.labels, encoded.blank)
    everyone = _rows_that_count(order, group_of, encoded, len(ids))
    limit = np.clip(_CELLS // encoded.matrix.shape[1], _FEWEST_ROWS, _MOST_ROWS)
    sample, _ = everyone.thinned(max(int(limit), 40 * len(ids)))

    spread = Spread.of(encoded.matrix, sample)
    influence = measure_influence(spread, features)
    ranked = [each.column for each in influence]
    facets = [facet for column in ranked for facet in sources[column].facets(sample.rows)]
    profiles = [profile_of(facet, sample, titles[facet.column]) for facet in facets]
    # An outcome may be rare, and its rates get quoted, so described columns use every row.
    outcomes = [
        profile_of(facet, everyone, titles[name])
        for name in described
        for facet in sources[name].facets(everyone.rows)
    ]
    cells = single.Cells(sources, {profile.column: profile for profile in reversed([*profiles, *outcomes])})

    kin = kin_of(influence, spread, features, sample)
    small = [id_ for id_, size in zip(ids, sizes, strict=True) if discreet and size < FEWEST_ROWS]
    fixed = {**{id_: f"Small group {id_}" for id_ in small}, **(names or {})}
    groups = _describe(ids, sizes, sample, profiles, influence, kin, fixed)
    k = sum(id_ != NOISE for id_ in ids)
    shown = (*ranked[:_SHOWN_COLUMNS], *described[:_SHOWN_COLUMNS])
    blanks = sum(
        sources[column].cells.is_null().to_numpy()[sample.rows].astype(int) for column in shown[: len(ranked)]
    )
    typical, borderline = _examples(spread, sample, np.asarray(blanks), membership, shown, cells)
    clusters = tuple(
        replace(groups[group], rules=rules, typical=typical[group], borderline=borderline[group])
        for group, rules in enumerate(find_rules(facets, profiles, sample, k))
    )

    flagged = np.flatnonzero(membership.outlier & ~encoded.blank)
    oddest = single.oddest_rows(
        flagged, group_of[flagged], sizes, membership, encoded, spread, cells, features
    )
    projection = project(spread, sample.weights, features)
    return Explanation(
        clusters=clusters,
        noise=groups[k] if k < len(groups) else None,
        unassigned=int(encoded.blank.sum()),
        profiles=tuple(profiles),
        described=tuple(outcomes),
        influence=influence,
        outliers=tuple(oddest),
        outlier_count=len(flagged),
        projection=projection,
        scatter=single.scatter_of(sample, spread.rows @ projection.axes.T, membership.labels, ranked, cells),
        shown_columns=shown,
        titles=titles,
        sampled_rows=len(sample) if len(sample) < len(everyone) else None,
        warnings=(
            *dominance_warnings(influence, spread, features, sample),
            *missingness_warnings(profiles, clusters),
        ),
    )


def _sources(
    columns: Sequence[ColumnPlan], encoded: Encoded, labels: Mapping[str, Mapping[str, str]], fewest: int
) -> dict[str, Source]:
    def source(plan: ColumnPlan) -> Source:
        cells = encoded.values.get_column(plan.name).alias("cell")
        return Source(plan.name, plan.kind, cells, labels.get(plan.name, {}), fewest)

    return {plan.name: source(plan) for plan in columns}


def _examples(
    spread: Spread,
    sample: Sample,
    blanks: Array,
    membership: Membership,
    shown: Sequence[str],
    cells: single.Cells,
) -> tuple[list[tuple[Example, ...]], list[tuple[Example, ...]]]:
    """Return each group's typical rows, and its borderline rows that are not among those."""
    typical = single.typical_rows(spread, sample, blanks)
    borderline = single.borderline_rows(spread, sample, membership)
    wanted = [row for rows in typical + borderline for row in rows]
    written = single.examples(wanted, shown, cells, membership)
    others = [[row for row in rows if row not in typical[group]] for group, rows in enumerate(borderline)]
    return (
        [tuple(written[row] for row in rows) for rows in typical],
        [tuple(written[row] for row in rows) for rows in others],
    )


def _groups(labels: Array, blank: Array) -> tuple[list[int], list[int], Array]:
    """Return the ids in use with noise last, their sizes, and each row's place in that list."""
    counts = np.bincount(labels[~blank] + 1)
    ids = sorted((np.flatnonzero(counts) - 1).tolist(), key=lambda id_: id_ == NOISE)
    place = np.zeros(max(labels.max(), 0) + 2, np.intp)
    place[ids] = np.arange(len(ids))
    return ids, [int(counts[id_ + 1]) for id_ in ids], place[labels]


def _rows_that_count(order: Array, group_of: Array, encoded: Encoded, n_groups: int) -> Sample:
    weights = np.ones(len(group_of)) if encoded.weights is None else encoded.weights
    rows = order[encoded.has_say[order]]
    return Sample.of(rows, group_of[rows], weights[rows], n_groups)


def _describe(
    ids: list[int],
    sizes: list[int],
    sample: Sample,
    profiles: Sequence[Profile],
    influence: Sequence[Influence],
    kin: Mapping[str, str],
    kept: Mapping[int, str],
) -> list[Cluster]:
    """Return each group with its name and traits, and as yet no rules or rows."""
    shares = {each.column: each.share for each in influence}
    findings = [findings_of(profiles, group, shares) for group in range(len(ids))]
    names = name_clusters(ids, findings, profiles, kin, {**kept, NOISE: NOISE_NAME})
    return [
        Cluster(id_, name, size, float(share), tuple(each.trait for each in found), (), (), ())
        for id_, name, size, share, found in zip(
            ids, names, sizes, sample.totals / sample.totals.sum(), findings, strict=True
        )
    ]
