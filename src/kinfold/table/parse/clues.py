"""What a file's unambiguous cells say about its ambiguous ones, such as 1,234 and 01/02/2024."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

_MAJORITY = 0.9


def _shows_decimal(mark: str, other: str) -> str:
    shapes = (
        rf"[0-9]+[{mark}](?:[0-9]{{1,2}}|[0-9]{{4,}})",
        rf"(?:0|[0-9]{{4,}})[{mark}][0-9]{{3}}",
        rf"[0-9]{{1,3}}(?:[{other}'’\s][0-9]{{2,3}})+[{mark}][0-9]+",
        rf"[0-9]{{1,3}}(?:[{other}][0-9]{{2,3}})+[{other}][0-9]{{3}}",
    )
    return rf"^[^0-9]{{0,6}}(?:{'|'.join(shapes)})[^0-9]{{0,12}}$"


_DAY_ONLY, _MONTH = "(?:1[3-9]|2[0-9]|3[01])", "(?:0?[1-9]|1[0-2])"
_YEAR = "[-/. ]+(?:[0-9]{4}|[0-9]{2})(?:$|[ T,])"
DECIMAL_SIGNS = {".": _shows_decimal(".", ","), ",": _shows_decimal(",", ".")}
ORDER_SIGNS = {
    "dmy": rf"^[^0-9]{{0,12}}{_DAY_ONLY}[-/. ]+{_MONTH}{_YEAR}",
    "mdy": rf"^[^0-9]{{0,12}}{_MONTH}[-/. ]+{_DAY_ONLY}{_YEAR}",
}


def count_votes(cells: pl.Series, signs: Mapping[str, str]) -> Counter[str]:
    """How many text cells can be read only in each way."""
    counts = cells.to_frame("cell").select(
        pl.first().str.contains(signs[way]).sum().alias(way) for way in signs
    )
    return +Counter(counts.row(0, named=True))


def winner(votes: Counter[str]) -> str | None:
    """The way of reading that nearly all votes are for, if there is one."""
    return next((way for way, count in votes.items() if count >= _MAJORITY * votes.total()), None)


@dataclass(frozen=True, eq=False)
class _File:
    frames: Callable[[], Iterable[pl.DataFrame]]

    @cached_property
    def votes(self) -> dict[str, Counter[str]]:
        """One pass over the whole file, made only when some column is in doubt."""
        votes: dict[str, Counter[str]] = defaultdict(Counter)
        for frame in self.frames():
            for column in frame:
                if column.dtype in (pl.String, pl.Categorical, pl.Enum):
                    cells = column.alias("cell").cast(pl.String)
                    votes[column.name] += count_votes(cells, DECIMAL_SIGNS | ORDER_SIGNS)
        return votes

    def __getstate__(self) -> dict[str, object]:
        """Another process gets the votes, and not the rows."""
        return {"votes": self.votes}


@dataclass(frozen=True, eq=False)
class Clues:
    """The evidence around one column: from its whole file, even when only a batch is at hand."""

    file: _File
    column: str
    separator: str | None

    def own(self, ways: Iterable[str]) -> Counter[str]:
        return +Counter({way: self.file.votes[self.column][way] for way in ways})

    def others(self, ways: Iterable[str]) -> Counter[str]:
        rest = [votes for column, votes in self.file.votes.items() if column != self.column]
        return +Counter({way: sum(votes[way] for votes in rest) for way in ways})


def clues_of(
    columns: Sequence[str], frames: Callable[[], Iterable[pl.DataFrame]], separator: str | None
) -> dict[str, Clues]:
    file = _File(frames)
    return {column: Clues(file, column, separator) for column in columns}
