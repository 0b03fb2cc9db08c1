"""What a refit takes over from the model before it."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from kinfold.arrays import Array
from kinfold.errors import InputError
from kinfold.methods import METHODS, Clustering
from kinfold.study.drift import Drift
from kinfold.study.lineage import Lineage, trace
from kinfold.study.model import Model
from kinfold.study.options import ENCODING_OPTIONS, Options, flag
from kinfold.study.placement import Placement
from kinfold.table.plan import Encoded


def settings_of(options: Options, previous: Model | None) -> dict[str, list[str]]:
    """The options that a later refit inherits or must agree with."""
    kept = [name for name in ("method", "k", *ENCODING_OPTIONS) if name in options.given]
    return {**(previous.settings if previous else {}), **{name: _words(options, name) for name in kept}}


def labels_of(options: Options, previous: Model | None) -> dict[str, dict[str, str]]:
    """The previous model's labels for coded values, with the new ones over them."""
    old, new = previous.value_labels if previous else {}, options.label
    return {column: {**old.get(column, {}), **new.get(column, {})} for column in (*old, *new)}


def inherit(options: Options) -> tuple[Model | None, Options]:
    """Load the previous model, and fill in its method and scale where the user gave none."""
    if options.previous is None:
        return None, options
    model = getattr(options.previous, "model", options.previous)  # a study will do
    if isinstance(model, str | os.PathLike):
        model = Model.load(model)
    if not isinstance(model, Model):
        raise InputError(f"--previous cannot be a {type(model).__name__}. Give a model or the path of one.")
    _check_agreement(options, model)
    inherited = {"method", "scale"}.intersection(model.settings) - options.given
    return model, options.updated(**{name: "".join(model.settings[name]) for name in inherited})


def _words(options: Options, name: str) -> list[str]:
    """A model may be shared, so it keeps the name of a file and not the folder."""
    words = options.words(name)
    return [Path(word).name for word in words] if name in ("word_vectors", "text_model") else words


def _check_agreement(options: Options, model: Model) -> None:
    for name in options.given.intersection(ENCODING_OPTIONS) - {"ignore"}:
        saved = model.settings.get(name, Options().words(name) if name == "scale" else [])
        if set(_words(options, name)) != set(saved):
            was = " ".join(f"{flag(name)} {word}" for word in saved) or f"no {flag(name)}"
            raise InputError(
                f"--previous reuses the saved encoding, which was made with {was}. "
                f"Drop {flag(name)}, or drop --previous to encode afresh."
            )


@dataclass(frozen=True, eq=False)
class Forerunner:
    """The previous model, and what it makes of the new table."""

    model: Model
    placed: Placement
    drift: Drift | None

    @classmethod
    def of(cls, model: Model, encoded: Encoded) -> Self:
        placed = model.placer.place(encoded)
        counts = model.baseline.count(encoded, placed, model.placer.assigner.centers)
        return cls(model, placed, model.baseline.compare(counts))

    @property
    def k_was_given(self) -> bool:
        return self.model.settings.get("k") == [str(self.model.k)]

    def start(self, method: str, k: int) -> Array | None:
        """The old centers, if they can seed this fit."""
        assigner = self.model.placer.assigner
        suits = METHODS[method].centered and METHODS[method].metric == assigner.metric and assigner.k == k
        return assigner.centers if suits else None

    def lineage(self, clustering: Clustering, order: Array) -> Lineage:
        placed, model = self.placed, self.model
        reach = np.where(placed.outlier, np.inf, placed.reach)[order]
        return trace(
            model.names, model.next_id, placed.positions[order], reach, clustering.labels, clustering.k
        )
