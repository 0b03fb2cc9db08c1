"""The options of an expense review. This module imports nothing heavy, because `kinfold --help` reads it."""

import os
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files

from kinfold.study.options import ENCODING_OPTIONS, READING_OPTIONS, flag

# The options of `fit` that a review takes too. It always makes two clusters of single transactions.
STUDY_OPTIONS = (
    "consensus",
    "seed",
    *ENCODING_OPTIONS,
    "truth",
    "describe",
    *(name for name in READING_OPTIONS if name != "per"),
    "label",
    "no_sample_rows",
)


@dataclass(frozen=True)
class LedgerOptions:
    """What the user says about a ledger. A column that is not named is looked for."""

    date: str | None = None
    time: str | None = None
    amount: str | None = None
    category: str | None = None
    text: tuple[str, ...] = ()
    employee: str | None = None
    with_employee: bool = False
    assumptions: str | os.PathLike[str] | None = None

    @property
    def columns(self) -> Iterator[tuple[str, str]]:
        """Each named column, after its role."""
        for role in ("date", "time", "amount", "category", "employee"):
            if (name := getattr(self, role)) is not None:
                yield role, name
        yield from (("text", name) for name in self.text)

    def appended_to(self, command: str) -> str:
        words = [word for role, name in self.columns for word in (flag(role), name)]
        if self.with_employee:
            words.append("--with-employee")
        if self.assumptions is not None:
            words += ["--assumptions", os.fspath(self.assumptions)]
        return f"{command} {shlex.join(words)}".rstrip()


def default_assumptions() -> str:
    """The text of the TOML file that kinfold ships."""
    return files("kinfold.expenses").joinpath("assumptions.toml").read_text(encoding="utf-8")
