"""What the choice of k and the verdict take, and what they give."""

from dataclasses import dataclass
from typing import Literal

from kinfold.arrays import Array

VerdictName = Literal["natural", "reproducible", "arbitrary"]


@dataclass(frozen=True)
class Block:
    """The features that one source column became."""

    column: str
    kind: str  # number, category, date or text
    features: slice
    observations: int | None = None  # for a panel's periods: how many independent rows the table is worth


@dataclass(frozen=True, eq=False)
class SweepPoint:
    """One k of the sweep. A score is None where it is undefined, or was not asked for."""

    k: int
    inertia: float  # in the fitted metric, scaled to the whole table
    silhouette: float | None
    elbow: float | None  # how far the cost curve sags below its chord, from 0 to 1
    calinski_harabasz: float | None
    davies_bouldin: float | None
    bic: float | None  # lower is better
    gap: float | None  # needs fits to reference data, so only `select="gap"` computes it
    gap_error: float | None
    centers: Array  # (k, d)
    labels: Array  # of the rows in Choice.sample


@dataclass(frozen=True, eq=False)
class Choice:
    """The number of clusters, and what it was chosen from."""

    k: int
    select: str
    reason: str  # one sentence
    coarser: int | None  # both are in the sweep
    finer: int | None
    sweep: tuple[SweepPoint, ...]  # ascending; a wide sweep skips values far from the chosen k
    sample: Array  # positions of the rows that were swept
    estimated: bool  # the sweep's figures come from a sample
    warnings: tuple[str, ...]
    steered: bool = False  # the centers were steered off the lowest cost, so must only be refined

    @property
    def centers(self) -> Array:
        """The sweep's centers at the chosen k: a start for the fit on every row."""
        return next(point.centers for point in self.sweep if point.k == self.k)


@dataclass(frozen=True)
class Evidence:
    """The figures behind a verdict."""

    groups: tuple[tuple[int, ...], ...]  # clusters that no gap parts; one tuple means one cloud
    valley: float | None  # density in the clearest gap, over the density on its thinner side
    stability: float | None  # size-weighted mean Jaccard score of the clusters
    rows: int  # how many rows were examined


@dataclass(frozen=True)
class Verdict:
    """Whether the clusters are real."""

    name: VerdictName
    sentence: str
    evidence: Evidence
    hint: str | None  # set when the table has groups that these clusters cut across
