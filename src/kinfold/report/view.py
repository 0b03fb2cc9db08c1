"""Which parts of a result a report shows, and its charts."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kinfold.assess.findings import SweepPoint
from kinfold.explain import alternatives
from kinfold.explain.names import as_sentence
from kinfold.explain.result import FEWEST_ROWS, Cluster, Influence, NumberProfile, Profile, Trait
from kinfold.report import choice_charts, map_charts, profile_charts
from kinfold.report.chart import Chart, axis
from kinfold.report.grid import GridRow, grid_rows
from kinfold.report.palette import Look, looks_of
from kinfold.study.result import Result
from kinfold.table.plan import ColumnPlan

FULL_ROOM = 64
_QUOTED = re.compile(r"""(?<!\w)(?:'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")""")  # as repr writes a string
_ADVISED = re.compile(r"--missing=(.+)$")  # advice names a cell as it would be typed, without quotes
_DISTRIBUTIONS = 6
_PAGE_CHARACTERS = 120
_LEVELS, _OUTCOME_LEVELS = 3, 8


@dataclass(frozen=True, eq=False)
class Alternative:
    """One of the answers on offer, and how it differs from the chosen one."""

    title: str
    point: SweepPoint
    merges: list[list[int]]
    splits: dict[int, int]


@dataclass(frozen=True, eq=False)
class View:
    """`room` caps every list that grows with the table; the page lowers it until the file is small enough."""

    result: Result
    sample_rows: bool
    room: int = FULL_ROOM

    @cached_property
    def looks(self) -> dict[int, Look]:
        return looks_of(self.result.explanation.groups, min(100, 20 + 2 * self.room))

    @cached_property
    def shown(self) -> dict[int, Look]:
        """The largest groups, by their place in the profiles."""
        groups = self.result.explanation.groups
        places = [
            place for place, group in enumerate(groups) if self.sample_rows or group.size >= FEWEST_ROWS
        ]
        largest = sorted(places, key=lambda place: -groups[place].share)[: self.room]
        return {place: self.looks[groups[place].id] for place in sorted(largest)}

    @cached_property
    def shown_ids(self) -> list[int]:
        return [self.result.explanation.groups[place].id for place in self.shown]

    @cached_property
    def detailed(self) -> list[Cluster]:
        return [cluster for cluster in self.result.explanation.clusters if cluster.id in self.shown_ids]

    @cached_property
    def grid(self) -> list[GridRow]:
        """Whole columns, most influential first, until the heatmap is full."""
        rows: list[GridRow] = []
        for row in grid_rows(self.result.explanation.profiles, list(self.shown), _LEVELS):
            if len(rows) >= self.room * 5 // 8 and row.column != rows[-1].column:
                break
            rows.append(row)
        return rows

    @cached_property
    def outcomes(self) -> list[GridRow]:
        rows = grid_rows(self.result.explanation.described, list(self.shown), _OUTCOME_LEVELS)
        return list(rows)[: self.room]

    def headline_traits(self, cluster: Cluster) -> list[Trait]:
        """For a card: three traits of different columns, led by those that the name mentions."""
        best: dict[str, Trait] = {}
        for trait in sorted(cluster.traits, key=lambda each: each.phrase.lower() not in cluster.name.lower()):
            best.setdefault(trait.column, trait)
        return list(best.values())[:3]

    def headline_outcomes(self, id_: int) -> list[tuple[GridRow, str]]:
        """For a card: the most telling row of up to two described columns, with this cluster's value."""
        best: dict[str, GridRow] = {}
        for row in sorted(self.outcomes, key=lambda row: -max(map(abs, row.effects))):
            best.setdefault(row.column, row)
        return [(row, row.values[self.shown_ids.index(id_)]) for row in list(best.values())[:2]]

    @property
    def slices(self) -> list[tuple[int, ...]]:
        """Where there are natural groups, the sets of clusters that only cut one of them up."""
        verdict = self.result.verdict
        return [ids for ids in verdict.evidence.groups if len(ids) > 1 and verdict.name == "natural"]

    def discreet(self, message: str) -> str:
        """A warning may quote cells. Without sample rows, only quoted headers stay."""
        if self.sample_rows:
            return message
        if advised := _ADVISED.search(message):
            message = re.sub(rf"(?<=[ =]){re.escape(advised[1])}(?= \(|$)", "…", message)
        return _QUOTED.sub(lambda quote: quote[0] if quote[0] in self._quoted_headers else "'…'", message)

    @cached_property
    def _quoted_headers(self) -> set[str]:
        return {repr(plan.name) for plan in self.result.columns}

    @cached_property
    def cross_table(self) -> tuple[list[str], dict[int, list[float]]]:
        """The known classes, and the count of each in the clusters that are shown."""
        truth = self.result.truth
        assert truth is not None
        kept = np.flatnonzero((truth.counts.sum(axis=0) >= FEWEST_ROWS) | self.sample_rows)
        rows = zip(truth.clusters, truth.counts[:, kept].tolist(), strict=True)
        return [truth.classes[at] for at in kept], {id_: row for id_, row in rows if id_ in self.shown_ids}

    def phrase(self, trait: Trait) -> str:
        return as_sentence(trait.phrase, [trait.column])

    @cached_property
    def columns(self) -> list[tuple[ColumnPlan, Influence | None]]:
        """Every column with its influence: the used ones first, most influential at the top."""
        plans = {plan.name: plan for plan in self.result.columns}
        used = [(plans[each.column], each) for each in self.result.explanation.influence]
        return [*used, *((plan, None) for plan in plans.values() if not plan.used)]

    @cached_property
    def example_columns(self) -> list[int]:
        """The places in `shown_columns` of as many columns as fit across a page, described ones included."""
        explanation = self.result.explanation
        described = {profile.column for profile in explanation.described}
        rows = [row for cluster in self.detailed for row in cluster.typical + cluster.borderline]
        places = list(enumerate(explanation.shown_columns))
        kept, width = [], 0
        for place, column in places[:1] + [p for p in places[1:] if p[1] in described][:2] + places[1:]:
            if place in kept:
                continue
            longest_word = max(map(len, explanation.titles[column].split()), default=0)
            width += 3 + min(28, max(longest_word, *(len(row.cells[place]) for row in rows)))
            if width > _PAGE_CHARACTERS:
                break
            kept.append(place)
        return sorted(kept)

    @cached_property
    def alternatives(self) -> list[Alternative]:
        choice, chosen = self.result.choice, self.result.swept_ids
        if choice is None or chosen is None:
            return []
        points = {point.k: point for point in choice.sweep}
        found = []
        if choice.coarser in points:
            point = points[choice.coarser]
            found.append(Alternative("Coarser", point, alternatives.merges(chosen, point.labels), {}))
        if self.result.k in points:
            found.append(Alternative("Chosen", points[self.result.k], [], {}))
        if choice.finer in points:
            point = points[choice.finer]
            found.append(Alternative("Finer", point, [], alternatives.splits(chosen, point.labels)))
        return found

    @cached_property
    def charts(self) -> dict[str, Chart]:
        return dict(self._charts())

    def _charts(self) -> Iterator[tuple[str, Chart]]:
        result, explanation = self.result, self.result.explanation
        yield "sizes", profile_charts.sizes(explanation, self.looks)
        if self.grid and self.shown:
            yield "heatmap", profile_charts.heatmap(self.grid, list(self.shown.values()))
        for prefix, profiles in (("distribution", explanation.profiles), ("outcome", explanation.described)):
            for profile in [each for each in profiles if _has_distribution(each)][:_DISTRIBUTIONS]:
                yield f"{prefix}:{profile.column}", profile_charts.distribution(profile, self.shown)
        yield "pca", map_charts.pca(explanation, self.looks, self.sample_rows, self.room // 16)
        yield "loadings", map_charts.loadings(explanation.projection, explanation.titles)
        if result.choice is not None and result.swept_ids is not None and len(result.choice.sweep) > 1:
            yield from ((f"k:{name}", chart) for name, chart in choice_charts.curves(result.choice, result.k))
            yield "splits", choice_charts.splits(result.choice, result.swept_ids, self.looks)
        if result.dendrogram is not None:
            yield "dendrogram", choice_charts.dendrogram(result.dendrogram, self.looks)
        for name, scores in (
            ("silhouette", result.scores.silhouettes),
            ("stability", result.scores.stability),
        ):
            if scores:
                looks, values = [self.looks[id_] for id_ in scores], list(scores.values())
                y = axis(range=[min(0, *values) * 1.5, 1], zeroline=True)
                texts = [f"{value:.2f}" for value in values]
                yield name, profile_charts.by_cluster(name.capitalize(), values, texts, looks, y)
        yield "influence", profile_charts.influence(explanation.influence, explanation.titles)
        if result.comparison is not None:
            yield "agreement", choice_charts.agreement(result.comparison)


def _has_distribution(profile: Profile) -> bool:
    if isinstance(profile, NumberProfile):
        return not math.isnan(profile.overall_mean)
    return profile.aspect == "category" and bool(profile.levels)
