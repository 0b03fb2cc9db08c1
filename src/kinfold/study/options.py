"""Every option of a study, declared once.

The command line, the keyword arguments of `kinfold.fit` and the reproducing command all come from the fields
below. This module imports nothing heavy, because `kinfold --help` reads it.
"""

# ruff: noqa: RUF009 (_option returns a dataclass field)

import os
import shlex
from collections.abc import Collection, Iterator, Mapping
from dataclasses import Field, dataclass, field, fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Self

from kinfold.errors import InputError
from kinfold.paths import user_path
from kinfold.study import option_values as values
from kinfold.study.option_values import ValueKind
from kinfold.table.parts.files import files_of

CLUSTERING = "Clustering"
COLUMNS = "Columns"
READING = "Reading the table"
OUTPUT = "Report"

METHODS = ("kmeans", "kmedians", "spherical", "gmm", "ward", "hdbscan")
CRITERIA = ("auto", "silhouette", "elbow", "calinski-harabasz", "davies-bouldin", "gap", "bic")
SCALES = ("auto", "standard", "minmax", "robust", "none")


def _about(group: str, kind: ValueKind, text: str) -> dict[str, object]:
    return {"group": group, "kind": kind, "help": text}


def _option(group: str, kind: ValueKind, text: str, default: object = None) -> Any:
    return field(default=default, metadata=_about(group, kind, text))


def _mapping(group: str, kind: ValueKind, text: str) -> Any:
    return field(default_factory=dict, metadata=_about(group, kind, text))


@dataclass(frozen=True, eq=False)
class Options:
    """Checked options. Build them with `Options.parse`, which takes Python values and command-line text."""

    k: tuple[int, int] | None = _option(
        CLUSTERING, values.K_RANGE, "Number of clusters, or a range to choose from. Default: chosen."
    )
    select: str = _option(CLUSTERING, values.one_of(CRITERIA), "How k is chosen.", "auto")
    method: str = _option(CLUSTERING, values.one_of(METHODS), "The clustering method.", "kmeans")
    min_size: int | None = _option(CLUSTERING, values.count(1), "Fewest rows that a cluster may hold.")
    max_size: int | None = _option(CLUSTERING, values.count(1), "Most rows that a cluster may hold.")
    consensus: bool = _option(CLUSTERING, values.FLAG, "Label each row by its vote over many fits.", False)
    previous: Any = _option(
        CLUSTERING, values.source("MODEL"), "Reuse this model's encoding, and keep its ids and names."
    )
    seed: int = _option(CLUSTERING, values.count(0), "Seed of every random draw.", 0)
    device: str = _option(CLUSTERING, values.one_of(("cpu", "cuda")), "Where k-means runs.", "cpu")
    scheduler: Any = _option(
        CLUSTERING,
        values.SCHEDULER,
        "Run on Dask, for a table beyond memory: local, or a scheduler's address.",
    )

    use: tuple[str, ...] = _option(COLUMNS, values.names("COL"), "Cluster only on the columns so named.", ())
    ignore: tuple[str, ...] = _option(COLUMNS, values.names("COL"), "Leave this column out.", ())
    type: Mapping[str, str] = _mapping(COLUMNS, values.TYPES, "Read a column as this kind.")
    weight: Mapping[str, float] = _mapping(COLUMNS, values.WEIGHTS, "Make a column count more or less.")
    scale: str = _option(COLUMNS, values.one_of(SCALES), "How numbers are put on one scale.", "auto")
    truth: str | None = _option(COLUMNS, values.text("COL"), "Known classes: held out, compared afterwards.")
    describe: tuple[str, ...] = _option(
        COLUMNS, values.names("COL"), "An outcome: held out, profiled per cluster.", ()
    )
    row_weight: str | None = _option(COLUMNS, values.text("COL"), "How many times each row counts.")
    country: str | None = _option(COLUMNS, values.text("CODE"), "Count its public holidays as days off.")
    word_vectors: str | None = _option(COLUMNS, values.text("FILE"), "GloVe or word2vec vectors for text.")
    text_model: str | None = _option(COLUMNS, values.text("NAME"), "A sentence model for text.")

    join: Any = _option(READING, values.source("FILE"), "Add the columns of this table; needs --on.")
    on: str | None = _option(READING, values.text("COL"), "The key that --join matches.")
    per: str | None = _option(READING, values.text("COL"), "Make one row for each value of this column.")
    sheet: str | None = _option(READING, values.text("NAME"), "The sheet of a workbook.")
    encoding: str | None = _option(READING, values.text("NAME"), "The character encoding of a text file.")
    decimal: str | None = _option(READING, values.one_of((".", ",")), "The decimal mark.")
    date_order: str | None = _option(
        READING, values.one_of(("dmy", "mdy", "ymd")), "The order of day, month and year."
    )
    missing: tuple[str, ...] = _option(READING, values.names("VALUE"), "A value that means missing.", ())

    label: Mapping[str, Mapping[str, str]] = _mapping(
        OUTPUT, values.LABELS, "Show a coded value by name, as in Region:1=Lisbon."
    )
    no_sample_rows: bool = _option(OUTPUT, values.FLAG, "Leave single rows out of the report.", False)

    given: frozenset[str] = frozenset()  # the names of the options that the user set, even to their default

    @classmethod
    def parse(cls, given: Mapping[str, object], allowed: Collection[str] | None = None) -> Self:
        """Check and convert options. None means not given; `allowed` narrows the names for one command."""
        known = {name: OPTIONS[name] for name in allowed or OPTIONS}
        for name in given.keys() - known.keys():
            hint = "".join(f" Did you mean {near!r}?" for near in get_close_matches(name, known, n=1))
            raise InputError(f"There is no option {name!r} here.{hint} The options are: {', '.join(known)}.")
        parsed = {
            name: kind_of(known[name]).parse(flag(name), value)
            for name, value in given.items()
            if value is not None
        }
        return cls(**parsed, given=frozenset(name for name, value in parsed.items() if not _is_empty(value)))

    def updated(self, **changes: object) -> Self:
        """Return the options with some of them set, or with None unset."""
        return self.parse({name: getattr(self, name) for name in self.given} | changes)

    def words(self, name: str) -> list[str]:
        """One option's value as command-line text, with a word for each time that its flag repeats."""
        return list(kind_of(OPTIONS[name]).words(getattr(self, name)))

    def input_files(self, table: object) -> tuple[Path, ...]:
        """The files that a run on this table reads, and so must never overwrite."""
        tables = [each for each in (table, self.join) if isinstance(each, str | os.PathLike)]
        others = [each for each in (self.previous, self.word_vectors) if isinstance(each, str | os.PathLike)]
        return (
            *(file.path for each in tables for file in files_of(each)),
            *(user_path(each).absolute() for each in others),
        )

    def command(self, verb: str, table: object) -> str:
        """The shell command that repeats this study; a table held in memory appears as a placeholder."""
        name = os.fspath(table) if isinstance(table, str | os.PathLike) else "TABLE"
        return shlex.join(
            ["kinfold", verb, f"./{name}" if name.startswith("-") else name, *self._arguments()]
        )

    def _arguments(self) -> Iterator[str]:
        for name, option in OPTIONS.items():
            if name not in self.given and name != "seed":
                continue
            if kind_of(option) is values.FLAG:
                yield flag(name)
                continue
            for word in self.words(name):
                yield from (flag(name), word)


OPTIONS = {each.name: each for each in fields(Options) if each.metadata}

# The options that each command takes, beside `fit`, which takes them all.
ENCODING_OPTIONS = ("use", "ignore", "type", "weight", "scale", "country", "word_vectors", "text_model")
READING_OPTIONS = tuple(name for name, each in OPTIONS.items() if each.metadata["group"] == READING)
ASSIGN_OPTIONS = (*READING_OPTIONS, "scheduler")
INSPECT_OPTIONS = tuple(
    name for name, each in OPTIONS.items() if each.metadata["group"] in (COLUMNS, READING)
)
COMPARE_OPTIONS = tuple(
    name for name in OPTIONS if name not in ("min_size", "max_size", "consensus", "previous", "scheduler")
)


def flag(name: str) -> str:
    """How an option is spelt on the command line."""
    return "-k" if name == "k" else "--" + name.replace("_", "-")


def kind_of(option: Field[Any]) -> ValueKind:
    kind: ValueKind = option.metadata["kind"]
    return kind


def _is_empty(value: object) -> bool:
    return value is False or (isinstance(value, tuple | dict) and not value)
