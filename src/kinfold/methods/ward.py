"""Ward's hierarchical clustering, on SciPy."""

import numpy as np
from scipy.cluster import hierarchy

from kinfold.arrays import Array
from kinfold.methods.clustering import Found, Request, sample_note, sample_rows
from kinfold.methods.dendrogram import Dendrogram
from kinfold.methods.prototypes import fidelity_note, fit_prototypes

_MOST_ROWS = 5_000  # the tree needs every pairwise distance: 100 MB at this size
_DRAWN_LEAVES = 48


def fit(request: Request) -> Found:
    sample = sample_rows(request.matrix, _MOST_ROWS, request.rng)
    tree = grow(sample)
    labels = cut(tree, request.ks[0])
    rule = fit_prototypes(sample, labels, request.rng, noise=False)
    notes = sample_note("Ward's tree", sample, request.matrix) + fidelity_note("Ward", rule, sample, labels)
    return Found(rule, notes, _top(tree, labels))


def grow(matrix: Array) -> Array:
    """Return the merge tree in SciPy's linkage format."""
    tree: Array = hierarchy.ward(matrix)
    return tree


def cut(tree: Array, k: int) -> Array:
    """Undo the last k - 1 merges, but none that joined equal rows."""
    return _branches(tree, min(k, 1 + int(np.count_nonzero(tree[:, 2]))))[1]


def _branches(tree: Array, count: int) -> tuple[Array, Array]:
    """Return the ids of the top `count` branches, and for each row the index of its branch."""
    n = len(tree) + 1
    kept = tree[: n - count, :2].astype(np.intp)
    root = np.arange(n + len(kept))
    root[kept] = n + np.arange(len(kept))[:, None]
    while not np.array_equal(root, above := root[root]):
        root = above
    nodes, branch_of = np.unique(root[:n], return_inverse=True)
    return nodes, branch_of.astype(np.int32)


def _top(tree: Array, labels: Array) -> Dendrogram:
    n, k = len(labels), int(labels.max()) + 1
    count = min(n, max(_DRAWN_LEAVES, k))
    nodes, leaf_of = _branches(tree, count)
    merges = tree[n - count :].copy()
    # The leaves keep their order and come before the merges, as the linkage format wants.
    merges[:, :2] = np.searchsorted(np.concatenate([nodes, np.arange(2 * n - count, 2 * n)]), merges[:, :2])
    leaf_clusters = np.empty(count, dtype=np.int32)
    leaf_clusters[leaf_of] = labels
    heights = np.concatenate([[0.0], tree[:, 2], [1.1 * tree[-1, 2]]])
    return Dendrogram(merges, np.bincount(leaf_of), leaf_clusters, float(heights[n - k : n - k + 2].mean()))
