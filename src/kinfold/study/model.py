"""The saved model: all that it takes to give a new row its cluster, and no training row."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from kinfold.errors import InputError
from kinfold.methods import Ensemble, assigner_from_data
from kinfold.paths import user_path
from kinfold.study.archive import Section, read_archive, refusing_damage, write_archive
from kinfold.study.assign import Assignable, Assignment
from kinfold.study.atomic import publishing_file
from kinfold.study.drift import Baseline
from kinfold.study.intake import Intake
from kinfold.study.options import ASSIGN_OPTIONS, Options
from kinfold.study.placement import Placer
from kinfold.study.progress import silent
from kinfold.study.scheduled.assign_entry import ScheduledAssignment
from kinfold.study.scheduled.labels import scan_parts
from kinfold.table.encoding import Encoding

_LARGEST_ID = 1_000_000


class AssignWarning(UserWarning):
    """Something to know about a batch of assigned rows: drift, new categories, cells that did not parse."""


@dataclass(frozen=True, eq=False, repr=False)
class Model(Assignable):
    """Assigns new rows. `kinfold.fit` makes one and `kinfold.load` reads one."""

    value_labels: Mapping[str, Mapping[str, str]]  # by column, what to call each coded value
    next_id: int  # no cluster of this model or of its forerunners had this id or a higher one
    settings: Mapping[str, list[str]]  # the options that `--previous` carries on, as command-line words

    @property
    def k(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        return f"<kinfold model with clusters {dict(sorted(self.names.items()))}>"

    def assign(self, table: Any, *, out: str | os.PathLike[str] | None = None, **options: object) -> Any:
        """Return the table with each row's cluster, as the kind of frame given; a path or array gives Polars.

        The options are those of `kinfold assign`. Drift and other notices arrive as `AssignWarning`s.
        With `scheduler`, `out` names a folder for the rows, which then come back as a lazy scan of it.
        """
        given = Options.parse(options, ASSIGN_OPTIONS)
        if out is not None and given.scheduler is None:
            raise InputError("`out` goes with `scheduler`. Without one, write the frame that is returned.")
        run = (Assignment if given.scheduler is None else ScheduledAssignment)(self, table, given)
        if out is None:
            frame = run.collect()
        else:
            run.write(user_path(out), silent)
            frame = scan_parts(user_path(out).absolute())
        for notice in run.notices():
            warnings.warn(notice, AssignWarning, stacklevel=2)
        return frame

    def rename(self, names: Mapping[int, str]) -> Self:
        """Return the model with new names for the clusters with these ids."""
        for id_, name in names.items():
            if id_ not in self.names:
                raise InputError(f"There is no cluster {id_!r}. Choose from {sorted(self.names)}.")
            if not isinstance(name, str) or not name.strip():
                raise InputError(f"Cluster {id_} cannot be called {name!r}. Give it a name in words.")
        merged = {id_: names.get(id_, name).strip() for id_, name in self.names.items()}
        for name in names.values():
            if list(merged.values()).count(name.strip()) > 1:
                raise InputError(f"Two clusters would be called {name!r}. Give each its own name.")
        return replace(self, names=merged)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, replacing any that is there only once it is complete."""
        with publishing_file(user_path(path)) as scratch:
            write_archive(scratch, self.to_data())

    def to_data(self) -> dict[str, Section]:
        clusters = {
            "names": [{"id": id_, "name": name} for id_, name in self.names.items()],
            "next_id": self.next_id,
            "caveats": list(self.caveats),
        }
        return {
            "clusters": (clusters, {"fences": self.placer.fences}),
            "labels": ({column: dict(codes) for column, codes in self.value_labels.items()}, {}),
            "settings": (dict(self.settings), {}),
            "intake": self.intake.to_data(),
            "encoding": self.encoding.to_data(),
            "assigner": self.placer.assigner.to_data(),
            "refits": self.placer.ensemble.to_data(),
            "drift": self.baseline.to_data(),
        }

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        file = user_path(path)
        sections = read_archive(file)
        with refusing_damage(file):
            return cls.from_data(sections)

    @classmethod
    def from_data(cls, sections: Mapping[str, Section]) -> Self:
        encoding = Encoding.from_data(*sections["encoding"])
        dimensions = len(encoding.feature_names)
        assigner = assigner_from_data(*sections["assigner"], dimensions)
        ensemble = Ensemble.from_data(*sections["refits"], dimensions, assigner.k)
        clusters, arrays = sections["clusters"]
        names = {each["id"]: each["name"] for each in clusters["names"]}
        fences, next_id = arrays["fences"].astype(float).reshape(assigner.k), clusters["next_id"]
        sound = (
            len(names) == assigner.k
            and all(type(id_) is int and 0 <= id_ < next_id <= _LARGEST_ID for id_ in names)
            and all(isinstance(text, str) for text in (*names.values(), *clusters["caveats"]))
            and type(next_id) is int
            and (fences > 0).all()
        )
        if not sound:
            raise ValueError("its clusters' ids, names or fences are not valid")
        return cls(
            intake=Intake.from_data(sections["intake"]),
            encoding=encoding,
            placer=Placer(assigner, ensemble, np.array(list(names)), fences),
            baseline=Baseline.from_data(sections["drift"], encoding.columns, dimensions),
            names=names,
            caveats=tuple(clusters["caveats"]),
            value_labels=Options.parse({"label": sections["labels"][0]}).label,
            next_id=next_id,
            settings={name: list(map(str, words)) for name, words in sections["settings"][0].items()},
        )
