"""Take the sample's centers on to all rows."""

from dataclasses import dataclass, replace
from operator import getitem
from typing import Any
from uuid import uuid4

import dask.array as da
import numpy as np
from dask.task_spec import Task, TaskRef

from kinfold import kmeans
from kinfold.arrays import Array
from kinfold.backends import as_rows
from kinfold.backends.threads import one_thread
from kinfold.methods.centers import Centers
from kinfold.study.pipeline import Draft
from kinfold.study.scheduled.dataset import Dataset, Partition, Reader, numbered_as
from kinfold.table.encoding import Encoding
from kinfold.table.parse.columns import parse_column
from kinfold.table.parse.formats import Format
from kinfold.table.planner import checked_weights
from kinfold.table.source import ReadOptions, Table

_SETTLED = 1e-4  # of the columns' variance: a move of the centers that is not worth another pass


@dataclass(frozen=True, eq=False)
class Encoder:
    """Turns a partition into the rows that have a say in the fit."""

    reader: Reader
    encoding: Encoding
    reading: ReadOptions
    weight: tuple[str, Format] | None  # the --row-weight column

    def encode(self, partition: Partition) -> tuple[Array, Array | None, Array]:
        """The rows, their weights, and their places in the partition."""
        table = self.reader.read(partition)
        with numbered_as(partition.positions):
            encoded, weights = self.encoding.encode(table, self.reading), self._weights(table)
        kept = np.flatnonzero(replace(encoded, weights=weights).has_say)
        matrix = encoded.matrix if len(kept) == len(encoded.matrix) else encoded.matrix[kept]
        return matrix, None if weights is None else weights[kept], kept

    def _weights(self, table: Table) -> Array | None:
        if self.weight is None:
            return None
        name, written = self.weight
        return checked_weights(
            table, name, parse_column(table, name, written, self.reading).values.to_numpy()
        )


@dataclass(frozen=True, eq=False)
class Settled:
    """The clusters of all rows, largest first."""

    assigner: Centers
    weights: Array  # (k,)
    cost: float


def settle(dataset: Dataset, encoder: Encoder, draft: Draft) -> Settled:
    dataset.workers.progress("Fitting the clusters on every row", None)
    start = draft.clustering.assigner
    rows = as_rows(*_arrays(dataset, encoder), start.metric)
    if draft.choice and draft.choice.steered:  # a search would undo the choice, for cheaper centers
        fit = kmeans.refine(rows, start.centers, tol=_SETTLED)
    else:
        fit = kmeans.search(rows, start.k, draft.problem.rng("all rows"), start=start.centers)
    order = np.argsort(-fit.weights, kind="stable")[: np.count_nonzero(fit.weights)]
    return Settled(Centers(fit.centers[order], start.metric), fit.weights[order], fit.cost)


def _arrays(dataset: Dataset, encoder: Encoder) -> tuple[Any, Any]:
    """Lazy rows and weights. The engine computes them once, so no pass reads the files again."""
    encoding, token = encoder.encoding, uuid4().hex
    width, shared = len(encoding.feature_names), dataset.workers.share(encoder)
    partitions = dataset.partitions(width)
    sizes = (np.nan,) * len(partitions)
    encoded = [Task((f"encode-{token}", each.number), _encode, each, shared) for each in partitions]

    def array(name: str, index: int, chunks: tuple[Any, ...], dtype: Any) -> Any:
        keys = [(name, each.number, 0)[: 1 + len(chunks)] for each in partitions]
        picks = [
            Task(key, getitem, TaskRef(task.key), index) for key, task in zip(keys, encoded, strict=True)
        ]
        graph = {task.key: task for task in (*encoded, *picks)}
        return da.Array(graph, name, chunks, meta=np.empty((0,) * len(chunks), dtype))

    weights = array(f"weights-{token}", 1, (sizes,), np.float64) if encoder.weight else None
    return array(f"rows-{token}", 0, (sizes, (width,)), encoding.dtype), weights


def _encode(partition: Partition, encoder: Encoder) -> tuple[Array, Array | None]:
    with one_thread():
        return encoder.encode(partition)[:2]


def rows_of_clusters(
    dataset: Dataset, encoder: Encoder, assigner: Centers, wanted: Array, most: int
) -> Array:
    """The ascending positions of up to `most` rows of each wanted cluster, spread over the table."""
    partitions = dataset.partitions(assigner.centers.shape[1])
    found = dataset.workers.map(
        "Looking for small clusters", _find, partitions, encoder, assigner, wanted, most
    )
    return np.sort(np.concatenate([_spread(np.concatenate(each), most) for each in zip(*found, strict=True)]))


def _find(partition: Partition, encoder: Encoder, assigner: Centers, wanted: Array, most: int) -> list[Array]:
    matrix, _, kept = encoder.encode(partition)
    labels = assigner.assign(matrix).labels if len(kept) else kept
    return [partition.first + _spread(kept[labels == cluster], most) for cluster in wanted]


def _spread(positions: Array, most: int) -> Array:
    return positions.take(np.linspace(0, len(positions) - 1, min(most, len(positions)), dtype=np.intp))
