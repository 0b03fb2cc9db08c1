"""Finished clusters, and the two things made from them: a result to read and a model to keep."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from kinfold._version import __version__
from kinfold.arrays import Array
from kinfold.assess.findings import Choice, Verdict
from kinfold.assess.scores import table_silhouette
from kinfold.assess.stability import Stability
from kinfold.assess.verdict import judge
from kinfold.explain.account import Membership, explain
from kinfold.explain.facets import Source
from kinfold.explain.result import Explanation, Projection
from kinfold.explain.wording import listing
from kinfold.methods import NOISE, Clustering
from kinfold.study.drift import Baseline
from kinfold.study.fitting import Problem
from kinfold.study.lineage import Lineage
from kinfold.study.model import Model
from kinfold.study.placement import Placement, Placer
from kinfold.study.prepare import Loaded
from kinfold.study.previous import labels_of, settings_of
from kinfold.study.result import Result, Scores, Truth
from kinfold.study.truth import against_truth
from kinfold.table.drafts import MOSTLY_EMPTY
from kinfold.table.encoding import Encoding
from kinfold.table.layouts import layout_warnings
from kinfold.table.plan import Encoded

_NEARLY_ALL = 0.9
_MANY_ODD = 0.05


def blank_cautions(count: int) -> list[str]:
    rows = "1 row has" if count == 1 else f"{count:,} rows have"
    return (
        [f"{rows} nothing to go on in any column used, and so no cluster (-1, Unassigned)."] if count else []
    )


@dataclass(frozen=True, eq=False)
class Fitted:
    """`encoded` and `placed` are in input order; `problem` and `clustering` hold the rows of `order`."""

    loaded: Loaded
    previous: Model | None
    encoding: Encoding
    encoded: Encoded
    order: Array
    problem: Problem
    choice: Choice | None
    clustering: Clustering
    lineage: Lineage | None
    stability: Stability
    placer: Placer
    placed: Placement

    def result(self, command: str) -> Result:
        loaded, choice, tree = self.loaded, self.choice, self.clustering.dendrogram
        verdict, explanation = self._verdict(), self._explanation()
        if tree:
            tree = replace(tree, leaf_clusters=np.append(self.placer.ids, NOISE)[tree.leaf_clusters])
        return Result(
            table=loaded.table.name,
            rows=len(self.encoded.matrix),
            options=loaded.options,
            command=command,
            version=__version__,
            columns=self.encoding.columns,
            choice=choice,
            swept_ids=self.placed.labels[self.order[choice.sample]] if choice else None,
            verdict=verdict,
            scores=self._scores(explanation.projection),
            explanation=explanation,
            truth=self._truth(),
            dendrogram=tree,
            lineage=self.lineage,
            warnings=(
                *loaded.table.notes,
                *self.encoded.warnings,
                *(choice.warnings if choice else ()),
                *self._unused_join(),
                *layout_warnings(self.encoding.columns, self.encoded),
                *self._cautions(),
                *self._idle_labels(),
                *filter(None, [verdict.hint]),
                *explanation.warnings,
            ),
            notes=(*loaded.notes, *self.clustering.notes, *self._lone_rows()),
        )

    def model(self, names: Mapping[int, str]) -> Model:
        ids, previous = self.placer.ids.tolist(), self.previous
        return Model(
            intake=self.loaded.intake,
            encoding=self.encoding,
            placer=self.placer,
            baseline=Baseline.measure(self.encoding.columns, self.encoded, self.order, self.placed.far),
            names={id_: names[id_] for id_ in ids},
            caveats=self._caveats(),
            value_labels=self._value_labels(),
            next_id=max(max(ids) + 1, previous.next_id if previous else 0),
            settings=settings_of(self.loaded.options, previous),
        )

    def _value_labels(self) -> dict[str, dict[str, str]]:
        return labels_of(self.loaded.options, self.previous)

    def _verdict(self) -> Verdict:
        problem = self.problem
        verdict = judge(
            problem.matrix,
            self.clustering.labels,
            self.stability.jaccard,
            problem.rng("verdict"),
            method=problem.options.method,
            weights=problem.weights,
            blocks=problem.blocks,
        )
        groups = tuple(tuple(self.placer.ids[list(group)].tolist()) for group in verdict.evidence.groups)
        return replace(verdict, evidence=replace(verdict.evidence, groups=groups))

    def _explanation(self) -> Explanation:
        rows, earlier = self.placed, self.previous.names if self.previous else {}
        return explain(
            self.encoding.columns,
            self.encoded,
            Membership(rows.labels, rows.runner_up, rows.distance, rows.runner_up_distance, rows.outlier),
            self.order,
            described=self.loaded.options.describe,
            value_labels=self._value_labels(),
            names={id_: name for id_, name in earlier.items() if id_ in self.placer.ids},
            discreet=self.loaded.options.no_sample_rows,
        )

    def _truth(self) -> Truth | None:
        if (column := self.loaded.options.truth) is None:
            return None
        names = self._value_labels().get(column, {})
        return against_truth(column, names, self.encoded, self.placed.labels, self.order)

    def _scores(self, plane: Projection) -> Scores:
        problem, clustering, ids = self.problem, self.clustering, self.placer.ids.tolist()
        full, flat = (
            table_silhouette(
                points, clustering.labels, problem.rng("silhouette"), metric=metric, weights=problem.weights
            )
            for points, metric in (
                (problem.matrix, clustering.assigner.metric),
                (plane.transform(problem.matrix), "euclidean"),
            )
        )
        return Scores(
            inertia=clustering.cost,
            silhouette=full.score,
            silhouette_2d=flat.score,
            estimated=full.estimated,
            silhouettes={}
            if full.by_cluster is None
            else dict(zip(ids, full.by_cluster.tolist(), strict=True)),
            stability=dict(zip(ids, self.stability.jaccard.tolist(), strict=True)),
            size_loss=clustering.size_loss,
        )

    def _cautions(self) -> list[str]:
        cautions = blank_cautions(int(self.encoded.blank.sum()))
        if self.previous and (share := self.encoded.has_odd_cell.mean()) >= _MANY_ODD:
            cautions.append(
                f"{share:.0%} of the rows lie outside the range that the saved encoding was made for, which "
                "may blur the groups among them. To encode afresh, fit without --previous."
            )
        options, k = self.loaded.options, self.clustering.k
        if options.consensus and self.choice and k < self.choice.k:
            cautions.append(
                f"The vote left {k} clusters, not {self.choice.k}: the refits do not agree on the rest. "
                f"To keep all {self.choice.k}, drop --consensus."
            )
        mass = np.bincount(self.clustering.labels + 1, self.problem.weights)
        if self.clustering.k > 1 and (share := mass[1:].max() / mass.sum()) >= _NEARLY_ALL:
            cautions.append(
                f"One cluster holds {share:.0%} of the rows, so the split says little about most."
            )
        return cautions

    def _unused_join(self) -> Iterator[str]:
        join, describe = self.loaded.intake.join, self.loaded.options.describe
        joined = set(dict(join.columns).values() if join else ()) - set(describe)
        columns = [each for each in self.encoding.columns if each.name in joined and not each.used]
        if sparse := [repr(each.name) for each in columns if each.reason.startswith(MOSTLY_EMPTY)]:
            yield (
                f"Of the joined columns, {listing(sparse, 4)} had too many blanks to cluster on. "
                "To see one in each cluster all the same, give it to --describe."
            )

    def _lone_rows(self) -> Iterator[str]:
        if lone := int((np.bincount(self.clustering.labels + 1)[1:] == 1).sum()):
            which = "One cluster is a single row" if lone == 1 else f"{lone:,} clusters are single rows"
            yield f"{which}. The saved model keeps such a row as its cluster's center."

    def _idle_labels(self) -> Iterator[str]:
        options, used = self.loaded.options, {each.name for each in self.encoding.columns if each.used}
        for column, names in options.label.items():
            cells = self.encoded.values.get_column(column).alias("cell").unique()
            present = set(Source(column, "category", cells, {}).texts(cells))
            if column not in (*used, *options.describe, options.truth):
                yield f"--label had no effect on {column!r}, which is not shown. Add it with --describe."
            elif absent := [code for code in names if code not in present]:
                yield f"--label names values that {column!r} does not hold: {', '.join(map(repr, absent))}."

    def _caveats(self) -> tuple[str, ...]:
        if (sizes := self.clustering.sizes) is None:
            return ()
        caveat = f"The model was fitted with clusters of {sizes}. Those limits do not bind these rows."
        parted = " The fit parted equal rows to meet them, so some training rows get another cluster here."
        return (caveat if self.clustering.reproduces else caveat + parted,)
