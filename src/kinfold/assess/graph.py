"""Small dense graphs in NumPy. SciPy has these, but importing them takes longer than using them."""

import numpy as np

from kinfold.arrays import Array


def squared_distances(first: Array, second: Array) -> Array:
    """Return (len(first), len(second)) for points that lie about the origin."""
    squares: Array = first @ second.T
    squares *= -2
    squares += np.einsum("ij,ij->i", first, first)[:, None]
    squares += np.einsum("ij,ij->i", second, second)
    np.maximum(squares, 0, out=squares)
    return squares


def spanning_tree(distances: Array) -> Array:
    """Return the (n - 1, 2) edges of a minimum spanning tree, by Prim's method."""
    n = len(distances)
    edges = np.zeros((max(n - 1, 0), 2), dtype=np.intp)
    outside, reach, source = np.ones(n, dtype=bool), np.full(n, np.inf), np.zeros(n, dtype=np.intp)
    newest = 0
    for edge in edges:
        outside[newest], reach[newest] = False, np.inf
        closer = outside & (distances[newest] < reach)
        reach[closer], source[closer] = distances[newest, closer], newest
        newest = int(reach.argmin())
        edge[:] = source[newest], newest
    return edges


def components(n: int, edges: Array) -> Array:
    """Number n nodes from 0 so that connected ones are alike. edges is (m, 2)."""
    root = np.arange(n)
    while len(edges := edges[root[edges[:, 0]] != root[edges[:, 1]]]):
        ends = root[edges]
        np.minimum.at(root, ends.max(axis=1), ends.min(axis=1))
        while not np.array_equal(root, jumped := root[root]):
            root = jumped
    return np.unique(root, return_inverse=True)[1]


def path_lengths(near: Array, steps: Array, start: int) -> Array:
    """Return the shortest way from `start` to each node, or infinity, by Bellman and Ford's method.

    Node i is `steps[i, j]` from node `near[i, j]`, in either direction.
    """
    lengths = np.where(np.arange(len(near)) == start, 0.0, np.inf)
    while True:
        shorter = np.minimum(lengths, (lengths[near] + steps).min(axis=1))
        np.minimum.at(shorter, near.ravel(), (shorter[:, None] + steps).ravel())
        if np.array_equal(shorter, lengths):
            return lengths
        lengths = shorter
