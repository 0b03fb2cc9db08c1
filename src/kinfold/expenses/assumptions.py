"""The stated assumptions behind a score, read from TOML or from a model, and checked alike."""

import os
import re
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, fields
from datetime import date
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Self

from kinfold.errors import InputError
from kinfold.expenses.options import default_assumptions
from kinfold.limits import MAX_ASSUMPTION_WORDS, MAX_ASSUMPTIONS_BYTES
from kinfold.paths import user_path
from kinfold.table.features.dates import check_country

_POINTS = (-20, 20)
_RANGES = {"likely_personal": (0, 1), "likely_business": (0, 1), "evening_from": (1, 24)}
_LONGEST_TEXT = 100


class _FaultError(ValueError):
    """What is wrong with a setting. The caller knows which file it came from."""


@dataclass(frozen=True)
class Score:
    start: float
    likely_personal: float
    likely_business: float

    def __post_init__(self) -> None:
        if self.likely_business >= self.likely_personal:
            raise _FaultError(
                f"likely_business ({self.likely_business:g}) must be below "
                f"likely_personal ({self.likely_personal:g})"
            )


@dataclass(frozen=True)
class Days:
    weekend: float
    holiday: float
    year_end: float
    friday_evening: float
    country: str
    holidays: tuple[str, ...]
    year_end_from: str
    year_end_to: str
    evening_from: float

    def __post_init__(self) -> None:
        for name in ("year_end_from", "year_end_to"):
            if not _is_date(f"2000-{getattr(self, name)}"):
                raise _FaultError(f'{name} is {getattr(self, name)!r}, and must be a day written "MM-DD"')
        for day in self.holidays:
            if not (_is_date(day) or _is_date(f"2000-{day}")):
                raise _FaultError(f'holidays holds {day!r}, which is neither "MM-DD" nor "YYYY-MM-DD"')


@dataclass(frozen=True)
class Amount:
    small: float
    large: float
    refund: float


@dataclass(frozen=True)
class Group:
    """Words that lean one way."""

    name: str
    points: float
    words: tuple[str, ...]

    def __post_init__(self) -> None:
        if not self.words or not all(any(map(str.isalnum, word)) for word in self.words):
            raise _FaultError(f"the group {self.name!r} needs words, each with a letter or a digit")


@dataclass(frozen=True)
class Assumptions:
    score: Score
    days: Days
    amount: Amount
    category: tuple[Group, ...]
    words: tuple[Group, ...]

    def to_data(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        """Raises ValueError, naming the setting that is at fault."""
        _check_keys(data, [each.name for each in fields(cls)], "the file")
        category, words = _groups(data, "category"), _groups(data, "words")
        if (count := sum(len(group.words) for group in (*category, *words))) > MAX_ASSUMPTION_WORDS:
            raise _FaultError(f"it lists {count:,} words, and the limit is {MAX_ASSUMPTION_WORDS:,}")
        return cls(
            _section(Score, data["score"], "[score]"),
            _section(Days, data["days"], "[days]"),
            _section(Amount, data["amount"], "[amount]"),
            category,
            words,
        )


def read_assumptions(path: str | os.PathLike[str] | None, country: str | None = None) -> Assumptions:
    """The shipped assumptions, with the user's file and then `country` over them."""
    data = tomllib.loads(default_assumptions())
    try:
        for name, given in ({} if path is None else _read(user_path(path))).items():
            both_tables = isinstance(given, dict) and isinstance(data.get(name), dict)
            data[name] = data[name] | given if both_tables else given
        if country is not None and isinstance(data["days"], dict):
            data["days"]["country"] = country
        assumptions = Assumptions.from_data(data)
    except _FaultError as fault:
        raise InputError(
            f"Cannot use the assumptions in {path}: {fault}. "
            "`kinfold expenses --print-assumptions` shows a valid file."
        ) from None
    if assumptions.days.country:
        check_country(assumptions.days.country)
    return assumptions


def _read(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_ASSUMPTIONS_BYTES + 1)
        if len(content) > MAX_ASSUMPTIONS_BYTES:
            raise _FaultError(f"it is larger than {MAX_ASSUMPTIONS_BYTES:,} bytes")
        return tomllib.loads(content.decode("utf-8-sig"))
    except OSError as error:
        raise _FaultError(f"it cannot be read ({error.strerror})") from None
    except UnicodeDecodeError:
        raise _FaultError("it must be saved as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise _FaultError(f"it is not valid TOML ({error})") from None


def _groups(data: Mapping[str, Any], kind: str) -> tuple[Group, ...]:
    if not isinstance(data[kind], list | tuple):
        raise _FaultError(f"each group of {kind} must begin with [[{kind}]], in double brackets")
    return tuple(_section(Group, each, f"[[{kind}]] number {n}") for n, each in enumerate(data[kind], 1))


def _section(kind: Any, data: object, where: str) -> Any:
    if not isinstance(data, Mapping):
        raise _FaultError(f"{where} must be a table of settings")
    types = {each.name: each.type for each in fields(kind)}
    _check_keys(data, types, where)
    return kind(**{name: _value(data[name], types[name], name, where) for name in types})


def _check_keys(data: Collection[str], known: Collection[str], where: str) -> None:
    for name in data:
        if name not in known:
            hint = "".join(f" (did you mean {near}?)" for near in get_close_matches(name, known, n=1))
            raise _FaultError(f"{where} has no setting {name!r}{hint}; it takes {', '.join(known)}")
    if lacking := [name for name in known if name not in data]:
        raise _FaultError(f"{where} lacks {' and '.join(lacking)}")


def _value(value: Any, kind: object, name: str, where: str) -> object:
    if kind is float:
        low, high = _RANGES.get(name, _POINTS)
        if type(value) in (int, float) and low <= value <= high:
            return float(value)
        wanted = f"a number from {low} to {high}"
    elif kind is str:
        if _is_text(value):
            return value
        wanted = f"text in quotes, of at most {_LONGEST_TEXT} characters"
    else:
        if name == "holidays" and isinstance(value, list):  # TOML has dates of its own, without quotes
            value = [str(each) if type(each) is date else each for each in value]
        if isinstance(value, list | tuple) and all(map(_is_text, value)):
            return tuple(value)
        wanted = 'a list of short texts in quotes, as ["a", "b"]'
    raise _FaultError(f"{name} in {where} is {repr(value)[:_LONGEST_TEXT]}, and must be {wanted}")


def _is_text(value: object) -> bool:
    return isinstance(value, str) and len(value) <= _LONGEST_TEXT


def _is_date(text: str) -> bool:
    try:
        date.fromisoformat(text)
    except ValueError:
        return False
    return re.fullmatch(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", text) is not None
