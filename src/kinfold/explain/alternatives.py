"""How the chosen clusters relate to the answers at other values of k, on one common set of rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from kinfold.arrays import Array
from kinfold.explain.sample import ratio

_PART = 0.3  # of a cluster: less than this is a shifted border, not a split


@dataclass(frozen=True, eq=False)
class Flows:
    """The rows that pass from one k to the next, in bundles that share a source, a target and a cluster."""

    source: Array  # parts are numbered so that related ones lie side by side
    target: Array
    cluster: Array  # the chosen cluster's id
    lane: Array  # where that cluster mostly lies among the parts
    share: Array


def flows(labellings: Sequence[Array], chosen: Array) -> list[Flows]:
    """Return the flows between each labelling and the next, coarsest first."""
    ordered = [np.unique(labels, return_inverse=True)[1] for labels in labellings]
    # Each part moves to where its rows lie at the neighbouring k, there and back, so that few bundles cross.
    forth = list(pairwise(range(len(ordered))))
    for fixed, moved in [*forth, *((after, before) for before, after in reversed(forth)), *forth]:
        parts = ordered[moved]
        order = np.argsort(np.bincount(parts, ordered[fixed]) / np.bincount(parts), kind="stable")
        ordered[moved] = np.argsort(order)[parts]
    ids, clusters = np.unique(chosen, return_inverse=True)
    lanes = np.bincount(clusters, np.sum(ordered, axis=0)) / np.bincount(clusters)
    found = []
    for before, after in pairwise(ordered):
        shape = before.max() + 1, after.max() + 1, len(ids)
        bundles, counts = np.unique(
            np.ravel_multi_index((before, after, clusters), shape), return_counts=True
        )
        source, target, cluster = np.unravel_index(bundles, shape)
        found.append(Flows(source, target, ids[cluster], lanes[cluster], counts / len(chosen)))
    return found


def merges(chosen: Array, coarser: Array) -> list[list[int]]:
    """Return the sets of chosen clusters that mostly fall into one coarser cluster."""
    ids, shares = _shares(chosen, coarser)
    homes = shares.argmax(axis=1)
    return [ids[homes == home].tolist() for home in dict.fromkeys(homes) if (homes == home).sum() > 1]


def splits(chosen: Array, other: Array) -> dict[int, int]:
    """Return the chosen clusters that another labelling breaks up, each with its number of parts."""
    ids, shares = _shares(chosen, other)
    sizes = np.unique(chosen[chosen >= 0], return_counts=True)[1]
    is_parent = (shares * sizes[:, None]).argmax(axis=0) == np.arange(len(ids))[:, None]
    parts = (is_parent | (shares >= _PART)).sum(axis=1)
    return {id_: count for id_, count in zip(ids.tolist(), parts.tolist(), strict=True) if count > 1}


def _shares(chosen: Array, other: Array) -> tuple[Array, Array]:
    """Return the chosen ids, and the share of each that lies in each of the other clusters."""
    ids, rows = np.unique(chosen[chosen >= 0], return_inverse=True)
    others, columns = np.unique(other[chosen >= 0], return_inverse=True)
    counts = np.zeros((len(ids), len(others)))
    np.add.at(counts, (rows, columns), 1)
    return ids, ratio(counts, counts.sum(axis=1, keepdims=True))
