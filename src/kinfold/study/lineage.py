"""Carry cluster ids from one model to its refit, and say what became of each cluster."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from kinfold.arrays import Array
from kinfold.assess.agreement import match_labels

_PART = 0.25  # the share of a cluster that counts as a real part of it


@dataclass(frozen=True, eq=False)
class Lineage:
    """This table's rows under the previous model and under the new one."""

    old_names: dict[int, str]  # by id, in the order of the rows of `counts`
    ids: tuple[int, ...]  # of the new clusters, in the order of the columns of `counts`
    counts: Array  # (old, new); rows unlike any that the previous model had seen are left out
    unfamiliar: int  # how many such rows there are
    moved: int  # of the counted rows, those that change id
    added: tuple[int, ...]
    retired: tuple[int, ...]
    splits: dict[int, tuple[int, ...]]  # an old id, and the new clusters that share its rows
    merges: dict[int, tuple[int, ...]]  # a new id, and the old clusters that it gathers

    @property
    def sentences(self) -> list[str]:
        kept = len(self.ids) - len(self.added)
        lines = [
            f"Against the previous model, {kept} of {len(self.old_names)} clusters "
            f"keep their id and name, and {self.moved:,} of {self.counts.sum():,} rows moved."
        ]
        lines += [f"Cluster {old} split into {_listed(parts)}." for old, parts in self.splits.items()]
        lines += [f"Clusters {_listed(parts)} merged into {new}." for new, parts in self.merges.items()]
        lines += [f"Cluster {new} is new." for new in self.added]
        lines += [
            f"Cluster {old} ({self.old_names[old]}) is gone; its id is retired." for old in self.retired
        ]
        return lines


def trace(
    old_names: Mapping[int, str], next_id: int, old: Array, reach: Array, new: Array, k: int
) -> Lineage:
    """Give an id to each of k new clusters.

    For each row, `old` is the position in `old_names` of its previous cluster and `new` is its new label,
    either being -1 for noise. `reach` is its distance from the previous cluster, where 1 is that cluster's
    outer edge.
    """
    old_ids = list(old_names)
    familiar = (old >= 0) & (reach <= 1)
    both = familiar & (new >= 0)
    cells, shape = old[both].astype(np.intp) * k + new[both], (len(old_ids), k)
    counts = np.bincount(cells, minlength=shape[0] * k).reshape(shape)
    sizes = np.bincount(new[new >= 0], minlength=k)
    # A new group is nearest to some old cluster too, and may outnumber it. Central rows decide who inherits.
    claims = np.bincount(cells, np.square(1 - reach[both]), shape[0] * k).reshape(shape)
    of_old = (counts > 0) & (counts >= _PART * counts.sum(axis=1, keepdims=True))
    mostly_familiar = counts.sum(axis=0) > sizes / 2
    related = of_old | ((counts >= 2 * _PART * sizes) & (counts > 0))

    heirs = match_labels(np.where(related, claims, 0))
    inherited = {int(heir): old_ids[i] for i, heir in enumerate(heirs) if heir >= 0 and related[i, heir]}
    fresh = iter(range(next_id, next_id + k))
    ids = tuple(inherited[j] if j in inherited else next(fresh) for j in range(k))

    parts = related & (mostly_familiar | np.isin(np.arange(k), list(inherited)))
    return Lineage(
        old_names=dict(old_names),
        ids=ids,
        counts=counts,
        unfamiliar=int((~familiar).sum()),
        moved=int(counts[np.not_equal.outer(old_ids, ids)].sum()),
        added=tuple(each for each in ids if each not in old_names),
        retired=tuple(each for each in old_ids if each not in ids),
        splits=_several(old_ids, ids, parts),
        merges=_several(ids, old_ids, (counts > counts.sum(axis=1, keepdims=True) / 2).T),
    )


def _several(keys: Iterable[int], others: Iterable[int], links: Array) -> dict[int, tuple[int, ...]]:
    targets = np.array(list(others))
    linked = {key: tuple(sorted(targets[row].tolist())) for key, row in zip(keys, links, strict=True)}
    return {key: found for key, found in linked.items() if len(found) > 1}


def _listed(ids: tuple[int, ...]) -> str:
    return f"{', '.join(map(str, ids[:-1]))} and {ids[-1]}"
