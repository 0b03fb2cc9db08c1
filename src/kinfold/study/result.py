"""Everything that a study found. The report, the terminal and summary.json show this and compute nothing."""

from dataclasses import dataclass

from kinfold.arrays import Array
from kinfold.assess.findings import Choice, Verdict
from kinfold.explain.result import Explanation
from kinfold.methods import Dendrogram
from kinfold.study.atomic import LABELS_FOLDER
from kinfold.study.compare import Comparison
from kinfold.study.lineage import Lineage
from kinfold.study.options import Options
from kinfold.table.plan import ColumnPlan


@dataclass(frozen=True, eq=False)
class Truth:
    """The clusters against a column of known classes, which nothing before this comparison has seen."""

    column: str
    ari: float
    clusters: tuple[int, ...]  # ids, -1 for noise
    classes: tuple[str, ...]  # with the user's labels in place of codes; past 30, the rarest are pooled
    counts: Array  # (clusters, classes), rows or their weight


@dataclass(frozen=True, eq=False)
class Scores:
    """How tight and how stable the clusters are. A silhouette is None where it is undefined."""

    inertia: float  # in the fitted metric
    silhouette: float | None
    silhouette_2d: float | None  # of the same labels in the PCA plane
    estimated: bool  # the silhouettes come from a sample
    silhouettes: dict[int, float]  # by cluster id; empty where undefined
    stability: dict[int, float]  # Jaccard score by cluster id
    size_loss: float | None  # the fraction that size limits added to the inertia


@dataclass(frozen=True, eq=False)
class Result:
    """One study. Cluster ids have gaps after `--previous`, so look figures up by id, never by position."""

    table: str  # its name
    rows: int
    options: Options  # method, scale, seed, no_sample_rows and the rest
    command: str  # reproduces the study
    version: str
    columns: tuple[ColumnPlan, ...]
    choice: Choice | None  # None for a method that finds k by itself
    swept_ids: Array | None  # the final cluster id of each row in `choice.sample`
    verdict: Verdict
    scores: Scores
    explanation: Explanation
    truth: Truth | None
    dendrogram: Dendrogram | None  # its leaf_clusters are cluster ids
    lineage: Lineage | None  # against --previous
    warnings: tuple[str, ...]  # what the reader should check
    notes: tuple[str, ...]  # what was done, where that is not obvious
    comparison: Comparison | None = None
    # Under --scheduler, the rows behind every figure but centers, inertia, sizes and counts of flagged rows.
    sample_size: int | None = None

    @property
    def k(self) -> int:
        return len(self.explanation.clusters)

    @property
    def labels_name(self) -> str:
        """Where the labelled rows are saved."""
        return "labels.csv" if self.options.scheduler is None else f"{LABELS_FOLDER}/"
