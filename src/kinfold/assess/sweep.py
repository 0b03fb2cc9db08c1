"""One growing sweep over k on one sample. Every score is computed once, when first asked for."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from kinfold import kmeans
from kinfold.arrays import Array
from kinfold.assess.criteria import Partition, partition_of
from kinfold.assess.findings import Block
from kinfold.assess.gaps import Gaps, measure_gaps
from kinfold.assess.lines import split_along_lines
from kinfold.assess.sampling import REMOTE_SHARE, Sample
from kinfold.assess.scores import table_silhouette
from kinfold.assess.terrain import Terrain, rows_for, survey
from kinfold.backends import as_rows
from kinfold.methods import METHODS, refit
from kinfold.methods.centers import cluster_centers


@dataclass(eq=False)
class Sweep:
    """Clusterings of the same rows by one method. For the k-means family the cost never rises with k."""

    matrix: Array  # the sample's rows
    sample: Sample
    method: str
    blocks: Sequence[Block]
    rng: np.random.Generator
    partitions: dict[int, Partition] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.metric = METHODS[self.method].metric
        self.rows = as_rows(self.matrix, self.sample.weights, self.metric)
        self._fits: dict[int, kmeans.Fit] = {}
        self._silhouettes: dict[int, float | None] = {}
        self._gaps: dict[int, Gaps] = {}
        self._terrains: dict[bool, Terrain] = {}
        self.steered: set[int] = set()  # the ks at which a fit was preferred to a cheaper one
        self._tree: Array | None = None
        self._keep_fits(kmeans.sweep(self.rows, [1], self.rng))

    def add(self, wanted: Iterable[int]) -> None:
        """Fit the ks that are still missing."""
        ks = sorted(set(wanted) - set(self.partitions))
        if not METHODS[self.method].centered:
            for k in ks:
                used, labels = np.unique(self._other_labels(k), return_inverse=True)
                self._keep(k, cluster_centers(self.matrix, labels, len(used)), labels)
            return
        while ks:
            below = max(k for k in self._fits if k < ks[0])
            above = min((k for k in self._fits if k > below), default=ks[-1] + 1)
            run, ks = [k for k in ks if k < above], [k for k in ks if k > above]
            previous = self._fits[below]
            for fit in kmeans.sweep(self.rows, run, self.rng, start=previous):
                previous = self._with_remote_group(previous, fit)
                self._keep_fits([previous])
            if above in self._fits and self._fits[above].cost > self._fits[run[-1]].cost:
                del self._fits[above]
                ks.insert(0, above)

    def restart(self, rows: Array, labels: Array) -> bool:
        """Start a swept k again from these labelled rows. Keep the result if gaps part all its clusters."""
        k = int(labels.max()) + 1
        if k not in self._fits:
            return False
        fit = kmeans.refine(self.rows, cluster_centers(self.matrix[rows], labels, k, self.metric))
        return measure_gaps(self.terrain(k), fit.labels, k).complete and self._replace([fit])

    def restart_without(self, aside: Array) -> None:
        """Sweep again without the rows of a mask, then let them join the clusters."""
        if ks := [k for k in sorted(self._fits) if 1 < k < np.count_nonzero(~aside)]:
            fits = kmeans.sweep(self.rows.subset(np.flatnonzero(~aside)), ks, self.rng)
            self._replace([kmeans.refine(self.rows, fit.centers) for fit in fits])

    @cached_property
    def hidden_groups(self) -> list[Array]:
        """Labellings of the rows of `terrain(1)` by gaps that show along a single line, finest first."""
        return split_along_lines(self.terrain(1))

    def silhouette(self, k: int) -> float | None:
        """The mean silhouette at a swept k."""
        if k not in self._silhouettes:
            self._silhouettes[k] = self.score(self.partitions[k].labels)
        return self._silhouettes[k]

    def standing(self, k: int) -> float:
        """The silhouette for comparing ks, which is 0 where it is undefined."""
        return self.silhouette(k) or 0.0

    def score(self, labels: Array) -> float | None:
        """The mean silhouette of any labelling of the sample."""
        weights, size = self.sample.weights, len(labels)
        return table_silhouette(
            self.matrix, labels, self.rng, metric=self.metric, weights=weights, size=size
        ).score

    def gaps(self, k: int) -> Gaps:
        """The valleys between the clusters at a swept k."""
        if k not in self._gaps:
            self._gaps[k] = measure_gaps(self.terrain(k), self.partitions[k].labels, k)
        return self._gaps[k]

    def terrain(self, k: int) -> Terrain:
        """The rows on which k clusters are examined: few for a few clusters, all of them for many."""
        many = rows_for(k) > rows_for(1) < len(self.matrix)
        if many not in self._terrains:
            weights, rare = self.sample.weights, np.arange(0)
            if self.sample.estimated and weights is not None:
                rare = np.argsort(weights, kind="stable")[: int(len(weights) * REMOTE_SHARE)]
            size = len(self.matrix) if many else rows_for(1)
            self._terrains[many] = survey(
                self.matrix, weights, self.blocks, self.metric, self.rng, size=size, rare=rare
            )
        return self._terrains[many]

    def _with_remote_group(self, previous: kmeans.Fit, fit: kmeans.Fit) -> kmeans.Fit:
        """Return the fit, unless a center on the row farthest from the previous fit does better.

        In a sample a small far group has little weight, so a search that draws rows by cost can miss it.
        """
        if not self.sample.estimated:
            return fit
        if len(fit.centers) > len(previous.centers) + 1:
            size = [len(fit.centers)]
            return fit if fit.cost <= previous.cost else kmeans.sweep(self.rows, size, self.rng, previous)[0]
        farthest = self.rows.distances(previous.centers).min(axis=1).argmax()
        centers = np.vstack([previous.centers, self.matrix[farthest]])
        promising = kmeans.refine(self.rows, centers, max_iter=1).cost < fit.cost
        return kmeans.refine(self.rows, centers) if promising else fit

    def _replace(self, fits: list[kmeans.Fit]) -> bool:
        """Prefer these fits to cheaper ones, unless the cost would then rise with k."""
        costs = [fit.cost for _, fit in sorted((self._fits | {len(f.centers): f for f in fits}).items())]
        if falling := costs == sorted(costs, reverse=True):
            self._keep_fits(fits)
            self.steered.update(len(fit.centers) for fit in fits)
        return falling

    def _keep_fits(self, fits: Iterable[kmeans.Fit]) -> None:
        for fit in fits:
            self._fits[len(fit.centers)] = fit
            self._keep(len(fit.centers), fit.centers, fit.labels)

    def _keep(self, k: int, centers: Array, labels: Array) -> None:
        self.partitions[k] = partition_of(self.matrix, self.sample.weights, self.metric, centers, labels)
        self._silhouettes.pop(k, None)
        self._gaps.pop(k, None)

    def _other_labels(self, k: int) -> Array:
        if self.method != "ward":
            return refit(self.method, self.matrix, k, None, self.rng, None).assign(self.matrix).labels
        from kinfold.methods import ward  # imports SciPy

        if self._tree is None:  # one tree serves every k
            self._tree = ward.grow(self.matrix)
        return ward.cut(self._tree, k)
