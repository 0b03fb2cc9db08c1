"""From what the user gave to a table that is ready to encode."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from kinfold.study.intake import Intake, read_options
from kinfold.study.options import Options, flag
from kinfold.study.our_columns import added_columns
from kinfold.study.room import check_room
from kinfold.table.encoding import Encoding
from kinfold.table.parts.reading import read_whole
from kinfold.table.plan import Encoded, PlanOptions
from kinfold.table.planner import fit_encoding, reuse_encoding
from kinfold.table.read.names import find_column, match_column
from kinfold.table.source import Table

if TYPE_CHECKING:  # `kinfold inspect` has no model, and need not wait for the engine to load
    from kinfold.study.model import Model

_COLUMN_OPTIONS = ("use", "ignore", "type", "weight", "truth", "describe", "row_weight", "label")


@dataclass(frozen=True, eq=False)
class Loaded:
    """A table with one row for each thing to cluster."""

    source: object
    table: Table
    intake: Intake
    options: Options  # with each column spelt as the table spells it

    @property
    def plan(self) -> PlanOptions:
        options, present = self.options, set(self.table.frame.columns)
        key = [self.intake.rollup.per] if self.intake.rollup else []
        aside = dict.fromkeys(self._unnamed(*added_columns(present)), "added by an earlier run of kinfold")
        return PlanOptions(
            use=options.use,
            ignore=tuple(name for name in options.ignore if name in present),
            types={name: kind for name, kind in options.type.items() if name in present},
            weights={**self._share_weights(), **options.weight},
            scale=options.scale,
            held_out=(*filter(None, [options.truth]), *options.describe),
            set_aside=aside | dict.fromkeys(self._unnamed(*key), "the key of --per"),
            row_weight=options.row_weight,
            country=options.country,
            word_vectors=options.word_vectors,
            text_model=options.text_model,
        )

    @property
    def notes(self) -> tuple[str, ...]:
        earlier = self._unnamed(*added_columns(self.table.frame.columns))
        notes = [f"Left out {', '.join(earlier)}: an earlier run of kinfold added them."] * bool(earlier)
        if rollup := self.intake.rollup:
            notes.append(f"The rows were rolled up into one for each {rollup.per!r}.")
        return tuple(notes)

    def encode(self, previous: "Model | None") -> tuple[Encoding, Encoded]:
        if previous is None:
            return fit_encoding(self.table, read_options(self.options), self.plan)
        return reuse_encoding(previous.encoding, self.table, read_options(self.options), self.plan)

    def _share_weights(self) -> dict[str, float]:
        """Under the default scaling, the rolled-up shares of one category count as one number."""
        options, rollup = self.options, self.intake.rollup
        if rollup is None or options.scale != "auto":
            return {}
        kept_out = {*options.ignore, *options.describe, options.truth, options.row_weight}
        wanted = set(options.use or self.table.frame.columns) - kept_out
        return {name: weight for name, weight in rollup.weights.items() if name in wanted}

    def _unnamed(self, *columns: str) -> list[str]:
        options = self.options
        return [name for name in columns if name not in (*options.use, *options.weight, *options.type)]


def load_table(
    source: object, options: Options, previous: "Model | None" = None, fitting: bool = True
) -> Loaded:
    """Read and shape a table that there is memory for: to cluster it, or if not `fitting` to hold it."""

    def features_of(some: Table) -> int:
        return len(shape_table(source, some, options, previous).encode(previous)[0].feature_names)

    rolls_up = options.per is not None or (previous is not None and previous.intake.rollup is not None)
    check_room(source, read_options(options), features_of if fitting and not rolls_up else None)
    return shape_table(source, read_whole(source, read_options(options)), options, previous)


def shape_table(source: object, read: Table, options: Options, previous: "Model | None") -> Loaded:
    """Join and roll up the rows that were read, as the previous model did if there is one."""
    options = _respelt(options, lambda name, _: match_column(read, name) or name)
    if previous is None:
        intake, table = Intake.fit(read, options)
    else:
        intake = previous.intake
        table = intake.reader(options)(read)
        intake.check_joined(previous.encoding, table, options)
    rolled_up = {*read.frame.columns, *(dict(intake.join.columns).values() if intake.join else ())}

    def find(name: str, option: str) -> str:
        # Rolling up obeys --ignore and --type for the columns that it reads, and those are gone afterwards.
        return (
            name
            if option in ("ignore", "type") and name in rolled_up
            else find_column(table, name, flag(option))
        )

    return Loaded(source, table, intake, _respelt(options, find))


def _respelt(options: Options, spell: Callable[[str, str], str]) -> Options:
    changes: dict[str, Any] = {}
    for option in _COLUMN_OPTIONS:
        value = getattr(options, option)
        if isinstance(value, str):
            changes[option] = spell(value, option)
        elif isinstance(value, Mapping):
            changes[option] = {spell(name, option): setting for name, setting in value.items()}
        elif value:
            changes[option] = tuple(dict.fromkeys(spell(name, option) for name in value))
    return replace(options, **changes)
