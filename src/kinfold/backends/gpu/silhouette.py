"""Mean distances between all pairs of rows, with no distance matrix."""

import numpy as np
import torch
from triton import cdiv

from kinfold.arrays import Array
from kinfold.backends.cpu.pairs import finish_means
from kinfold.backends.gpu.card import launch, to_card, to_host
from kinfold.backends.gpu.measuring import silhouette_sums
from kinfold.backends.gpu.storage import Storage
from kinfold.backends.gpu.tiles import Block
from kinfold.backends.protocol import Metric

_ROWS, _LANES = 64, 64


def silhouette_means(
    storage: Storage, labels: Array, metric: Metric, dtype: torch.dtype
) -> tuple[Array, Array]:
    """In the kernels' units of cost. Raises OverflowError."""
    (n, d), card = storage.values.shape, storage.card
    weights = np.ones(n) if storage.weights is None else to_host(storage.weights)
    totals, edges = np.bincount(labels, weights), np.r_[0, np.bincount(labels).cumsum()]
    ordered, order = to_card(labels, card).sort(stable=True)
    block = Block(storage.take(order), None, None if storage.weights is None else storage.weights[order])
    clusters = ordered, to_card(edges.astype(np.int32), card), to_card(totals, card)
    columns, out = block.cells.T.to(dtype).contiguous(), torch.empty(n, 2, dtype=torch.float64, device=card)
    sizes = n, len(totals), d, _ROWS, _LANES
    launch(silhouette_sums, card, cdiv(n, _ROWS), block, columns, *clusters, out, *sizes, metric)
    inside, outside = to_host(torch.empty_like(out).index_copy_(0, order, out)).T
    return finish_means(inside, outside, weights, totals, labels)
