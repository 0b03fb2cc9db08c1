"""How a file's rows become the rows to cluster: a join first, then one row for each key."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from kinfold.errors import InputError
from kinfold.study.archive import Section
from kinfold.study.options import Options
from kinfold.table.encoding import Encoding
from kinfold.table.join import Join, fit_join
from kinfold.table.parts.reading import read_whole
from kinfold.table.read.names import match_column
from kinfold.table.rollup import Rollup, fit_rollup
from kinfold.table.source import ReadOptions, Table


def read_options(options: Options) -> ReadOptions:
    return ReadOptions(options.sheet, options.encoding, options.decimal, options.date_order, options.missing)


@dataclass(frozen=True, eq=False)
class Intake:
    """The join and the roll-up as first made. A model repeats them on new files."""

    join: Join | None
    rollup: Rollup | None

    @classmethod
    def fit(cls, table: Table, options: Options) -> tuple[Self, Table]:
        """Return the intake, and the shaped table."""
        join = rollup = None
        if (options.join is None) != (options.on is None):
            raise InputError(
                "--join and --on go together: the other table, and the key that both tables hold."
            )
        if options.on is not None:
            join, table = fit_join(table, _other_table(options), options.on)
        if options.per is not None:
            carry = (*options.use, *options.describe, *filter(None, (options.truth, options.row_weight)))
            rollup, table = fit_rollup(
                table, options.per, read_options(options), options.ignore, options.type, carry
            )
        return cls(join, rollup), table

    def reader(self, options: Options) -> Callable[[Table], Table]:
        """Return what shapes a new table, or each batch of one. Only a roll-up needs all rows at once."""
        self.check(options)
        other = None if options.join is None else _other_table(options)

        def shape(table: Table) -> Table:
            if self.join and other:
                table = self.join.apply(table, other)
            return self.rollup.apply(table, read_options(options)) if self.rollup else table

        return shape

    def check_joined(self, encoding: Encoding, table: Table, options: Options) -> None:
        """A table that already holds the joined columns needs no --join; any other does."""
        if self.join is None or options.join is not None:
            return
        if lacking := [
            each.name for each in encoding.columns if each.used and not match_column(table, each.name)
        ]:
            raise InputError(
                f"The model was fitted with a second table joined on {self.join.on!r}, and {table.name} "
                f"lacks the columns {lacking}. Give that table with --join."
            )

    def check(self, options: Options) -> None:
        """Refuse options that disagree with the saved ones."""
        saved = {"on": self.join and self.join.on, "per": self.rollup and self.rollup.per}
        if options.join is not None and not self.join:
            raise InputError("The model was fitted without --join, so it uses no second table. Leave it out.")
        for name, value in saved.items():
            if getattr(options, name) not in (None, value):
                how = f"with --{name} {value!r}" if value else f"without --{name}"
                raise InputError(
                    f"--{name} is {getattr(options, name)!r}, but the model was fitted {how}. "
                    "Leave it out, or fit a new model."
                )

    def to_data(self) -> Section:
        return {
            "join": self.join and self.join.to_data(),
            "rollup": self.rollup and self.rollup.to_data(),
        }, {}

    @classmethod
    def from_data(cls, section: Section) -> Self:
        join, rollup = section[0]["join"], section[0]["rollup"]
        return cls(Join.from_data(join) if join else None, Rollup.from_data(rollup) if rollup else None)


def _other_table(options: Options) -> Table:
    """--sheet names a sheet of the main table; the other options hold for both."""
    reading = ReadOptions(None, options.encoding, options.decimal, options.date_order, options.missing)
    return read_whole(options.join, reading)
