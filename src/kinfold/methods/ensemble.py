"""Refits kept with a model: their votes give each row its confidence, or its consensus label."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import Self

import numpy as np

from kinfold.arrays import Array
from kinfold.backends.threads import run_all
from kinfold.methods.assigner import NOISE, Assigner, new_ids, runs_of
from kinfold.methods.centers import Centers, PricedCenters
from kinfold.methods.mixture import Mixture
from kinfold.methods.prototypes import Prototypes
from kinfold.methods.stored import Data, Stored, damaged, prefixed

_MOST_MEMBERS = 200
_PLAIN: dict[str, type[Assigner]] = {
    rule.kind: rule for rule in (Centers, PricedCenters, Mixture, Prototypes)
}


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Independent refits, each with its clusters translated into the model's."""

    members: tuple[Assigner, ...]
    meanings: tuple[Array, ...]  # for each member, the model's cluster (or NOISE) for each of its own
    k: int

    def confidence(self, matrix: Array, labels: Array) -> Array:
        """Return the share of refits that give each row the label it has, noise included."""

        def votes(run: slice) -> Array:
            return _votes_for(labels[run, None].astype(np.int16), self.ballots(matrix[run]))

        share: Array = np.concatenate(run_all(votes, runs_of(matrix, len(self.members)))) / len(self.members)
        return share

    def ballots(self, block: Array) -> Array:
        """Return the (rows, members) clusters that the members vote for."""
        ballots = np.empty((len(self.members), len(block)), dtype=np.int16)
        for ballot, member, meaning in zip(ballots, self.members, self.meanings, strict=True):
            np.append(meaning, NOISE).astype(ballot.dtype).take(member.labels(block), out=ballot, mode="wrap")
        return ballots.T

    def renumbered(self, order: Array) -> Self:
        """Follow the model's clusters to new ids, where order[new] = old."""
        ids = new_ids(order, self.k)
        return replace(self, meanings=tuple(ids[meaning] for meaning in self.meanings), k=len(order))

    def to_data(self) -> Data:
        members = []
        arrays: dict[str, Array] = {}
        for index, (member, meaning) in enumerate(zip(self.members, self.meanings, strict=True)):
            data, own = member.to_data()
            members.append(data)
            arrays |= prefixed(f"refit{index}", {**own, "meaning": meaning})
        return {"members": members}, arrays

    @classmethod
    def from_data(cls, data: object, arrays: Mapping[str, Array], dimensions: int, k: int) -> Self:
        """Rebuild an ensemble for k clusters and rows of `dimensions` features, or raise InputError."""
        return cls.from_stored(Stored(data, arrays, dimensions), k)

    @classmethod
    def from_stored(cls, stored: Stored, k: int) -> Self:
        listed = stored.field("members")
        if not isinstance(listed, list) or not 0 < len(listed) <= _MOST_MEMBERS:
            raise damaged(f"its refits are not a list of 1 to {_MOST_MEMBERS}")
        parts = [stored.part(f"refit{index}", data) for index, data in enumerate(listed)]
        members = [_PLAIN[part.choice("kind", _PLAIN)].from_stored(part) for part in parts]
        meanings = [
            part.ids("meaning", member.k, range(NOISE, k))
            for part, member in zip(parts, members, strict=True)
        ]
        return cls(tuple(members), tuple(meanings), k)


@dataclass(frozen=True, eq=False)
class Vote(Assigner):
    """A row goes to the cluster that most refits give it. The nearer center wins a tie."""

    kind = "vote"

    voters: Ensemble

    def scores(self, block: Array) -> Array:
        ballots, distances = self.voters.ballots(block), self.distances(block)
        votes = np.column_stack([_votes_for(cluster, ballots) for cluster in range(self.k)])
        furthest = reduce(np.maximum, distances.T)  # `max` is slow along short rows
        tie_break = distances / (2 * furthest[:, None] + np.finfo(float).tiny)
        scores: Array = tie_break - votes
        return scores

    def renumbered(self, order: Array) -> Self:
        return replace(self, centers=self.centers[order], voters=self.voters.renumbered(order))

    def to_data(self) -> Data:
        (data, arrays), (voters, their_arrays) = self._data(), self.voters.to_data()
        return {**data, "voters": voters}, arrays | prefixed("voters", their_arrays)

    @classmethod
    def from_stored(cls, stored: Stored) -> Self:
        centers, metric = cls._read_centers(stored)
        voters = Ensemble.from_stored(stored.part("voters", stored.field("voters")), len(centers))
        return cls(centers, metric, voters)


def _votes_for(clusters: Array | int, ballots: Array) -> Array:
    votes: Array = (ballots == clusters).sum(axis=1, dtype=np.uint8)  # a byte holds _MOST_MEMBERS
    return votes


def assigner_from_data(data: object, arrays: Mapping[str, Array], dimensions: int) -> Assigner:
    """Rebuild any assigner from its `to_data`, for rows of `dimensions` features, or raise InputError."""
    stored = Stored(data, arrays, dimensions)
    kinds: dict[str, type[Assigner]] = {**_PLAIN, Vote.kind: Vote}
    return kinds[stored.choice("kind", kinds)].from_stored(stored)
