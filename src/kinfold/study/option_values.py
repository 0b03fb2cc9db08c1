"""The kinds of value that options take: how each is checked, and how it is written on a command line."""

import math
import operator
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sized
from dataclasses import dataclass
from typing import Any

from kinfold.errors import InputError
from kinfold.limits import MAX_TABLE_K

COLUMN_KINDS = ("number", "category", "date", "text")


def _one_word(value: object) -> list[str]:
    return [str(value)]


@dataclass(frozen=True)
class ValueKind:
    """`parse(flag, value)` takes a Python value or command-line text; `words` is its inverse."""

    metavar: str
    parse: Callable[[str, Any], Any]
    words: Callable[[Any], Iterable[str]] = _one_word
    repeats: bool = False


def _refusal(flag: str, value: object, wanted: str) -> InputError:
    return InputError(f"{flag} cannot be {value!r}. Give {wanted}.")


def _text(flag: str, value: object) -> str:
    if isinstance(value, os.PathLike):
        return str(os.fspath(value))
    if isinstance(value, Iterable) and not isinstance(value, str):
        raise InputError(f"{flag} takes one name, not a {type(value).__name__}. Give the name as text.")
    return _unicode(flag, value)


def _unicode(flag: str, value: object) -> str:
    """Bytes that the locale could not decode arrive as lone surrogates, which no file can store."""
    if any("\ud800" <= character <= "\udfff" for character in str(value)):
        raise _refusal(flag, value, "text in UTF-8, under a locale such as C.UTF-8")
    return str(value)


def _each(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _whole(value: Any) -> int | None:
    try:
        return int(value) if isinstance(value, str) else operator.index(value)
    except (TypeError, ValueError):
        return None


def text(metavar: str) -> ValueKind:
    return ValueKind(metavar, _text)


def names(metavar: str) -> ValueKind:
    def parse(flag: str, value: object) -> tuple[str, ...]:
        return tuple(dict.fromkeys(_text(flag, each) for each in _each(value)))

    return ValueKind(metavar, parse, list, repeats=True)


def source(metavar: str) -> ValueKind:
    """A path, or in Python the table or model itself."""

    def parse(flag: str, value: object) -> object:
        return os.fspath(value) if isinstance(value, os.PathLike) else value

    return ValueKind(metavar, parse, lambda value: [value if isinstance(value, str) else metavar])


def one_of(choices: tuple[str, ...]) -> ValueKind:
    def parse(flag: str, value: object) -> object:
        if not isinstance(value, str) or value not in choices:
            raise _refusal(flag, value, f"one of {', '.join(map(repr, choices))}")
        return value

    return ValueKind("|".join(choices), parse)


def count(least: int) -> ValueKind:
    def parse(flag: str, value: object) -> int:
        number = _whole(value)
        if number is None or number < least:
            raise _refusal(flag, value, f"a whole number, {least} or more")
        return number

    return ValueKind("N", parse)


def _scheduler(flag: str, value: Any) -> object:
    """In Python, a connected Dask client will do as well."""
    if hasattr(value, "submit") and getattr(value, "scheduler", None):
        return value
    if not (isinstance(value, str) and re.fullmatch(r"local|(?:[a-z]+://)?[\w.:\[\]-]+:[0-9]{1,5}", value)):
        raise _refusal(flag, value, "local, or the address that `dask scheduler` prints, as tcp://HOST:8786")
    return value


def _switch(flag: str, value: object) -> bool:
    if isinstance(value, Sized) or value not in (True, False):
        raise _refusal(flag, value, "True or False")
    return bool(value)


def _k_range(flag: str, value: Any) -> tuple[int, int]:
    if isinstance(value, range) and value.step == 1:
        value = (value.start, value.stop - 1)
    ends = [_whole(each) for each in (value.split("..") if isinstance(value, str) else _each(value))]
    low, high = (ends[0], ends[-1]) if len(ends) in (1, 2) else (None, None)
    if low is None or high is None or not 1 <= low <= high <= MAX_TABLE_K:
        raise _refusal(
            flag, value, f"a whole number from 1 to {MAX_TABLE_K:,}, or a rising range such as 2..6"
        )
    return low, high


def _k_words(ends: tuple[int, int]) -> list[str]:
    return ["..".join(map(str, dict.fromkeys(ends)))]


def _pairs(flag: str, value: Any, example: str) -> list[tuple[str, Any]]:
    """Split at the last equals sign, because a column's name may hold one."""
    if isinstance(value, Mapping):
        return [(str(name), setting) for name, setting in value.items()]
    split = [(each, *_unicode(flag, each).rpartition("=")) for each in _each(value)]
    for each, name, _, setting in split:
        if not name or not setting:
            raise _refusal(flag, each, f"it as in {example}")
    return [(name, setting) for _, name, _, setting in split]


def _pair_words(pairs: Mapping[str, object]) -> list[str]:
    return [f"{name}={setting}" for name, setting in pairs.items()]


def _types(flag: str, value: object) -> dict[str, str]:
    kind = one_of(COLUMN_KINDS)
    return {
        name: kind.parse(f"{flag} of {name!r}", each) for name, each in _pairs(flag, value, "zip=category")
    }


def _weights(flag: str, value: object) -> dict[str, float]:
    weights = {}
    for name, setting in _pairs(flag, value, "income=2"):
        try:
            weights[name] = float(setting)
        except (TypeError, ValueError, OverflowError):
            weights[name] = math.nan
        if not math.isfinite(weights[name]):
            raise _refusal(f"{flag} of {name!r}", setting, "a number")
    return weights


def _labels(flag: str, value: object) -> dict[str, dict[str, str]]:
    example = "Region:1=Lisbon"
    labels: dict[str, dict[str, str]] = {}
    for name, setting in _pairs(flag, value, example):
        if isinstance(setting, Mapping):
            labels[name] = {_unicode(flag, code): _unicode(flag, label) for code, label in setting.items()}
            continue
        column, _, code = name.rpartition(":")
        if not column:
            raise _refusal(flag, f"{name}={setting}", f"it as in {example}")
        labels.setdefault(column, {})[code] = str(setting)
    return labels


def _label_words(labels: Mapping[str, Mapping[str, str]]) -> list[str]:
    return [f"{column}:{word}" for column, codes in labels.items() for word in _pair_words(codes)]


def cluster_names(words: Iterable[str]) -> dict[int, str]:
    """Read ID=NAME pairs."""
    names = {}
    for word in words:
        id_, _, name = word.partition("=")
        if (number := _whole(id_)) is None or not name:
            raise _refusal("A new name", word, "it as in 0='Big spenders'")
        names[number] = _unicode("A new name", name)
    return names


FLAG = ValueKind("", _switch)
SCHEDULER = ValueKind(
    "local|ADDRESS", _scheduler, lambda value: [value if isinstance(value, str) else "ADDRESS"]
)
K_RANGE = ValueKind("N|A..B", _k_range, _k_words)
TYPES = ValueKind(f"COL={'|'.join(COLUMN_KINDS)}", _types, _pair_words, repeats=True)
WEIGHTS = ValueKind("COL=W", _weights, _pair_words, repeats=True)
LABELS = ValueKind("COL:VALUE=NAME", _labels, _label_words, repeats=True)
