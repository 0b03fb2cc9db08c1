"""Frozen dataclasses to JSON plus arrays and back, checking every field against its declared type."""

import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from kinfold.arrays import Array
from kinfold.errors import InputError

_hints = cache(get_type_hints)


def require(holds: object, what: str) -> None:
    """Refuse a saved encoding unless something that fitting guarantees is true of it."""
    if not holds:
        raise InputError(
            f"The model's encoding is damaged: {what} is not valid. Use another copy, or fit the model again."
        )


def dump(value: Any, arrays: dict[str, Array]) -> Any:
    """Return `value` as JSON data, moving its arrays into `arrays`."""
    if isinstance(value, np.ndarray):
        key = f"encoding_{len(arrays)}"
        arrays[key] = value
        return key
    if isinstance(value, tuple):
        return [dump(item, arrays) for item in value]
    if isinstance(value, slice):
        return [value.start, value.stop]
    if not is_dataclass(value):
        return value
    return {"type": type(value).__name__} | {
        field.name: dump(getattr(value, field.name), arrays) for field in fields(value)
    }


def load(hint: Any, data: Any, arrays: Mapping[str, Array], what: str) -> Any:
    """Rebuild a value of type `hint`. A dataclass checks how its fields agree in `__post_init__`."""
    origin, members = get_origin(hint), get_args(hint)
    if hint == Array:
        array = arrays.get(data) if isinstance(data, str) else None
        require(array is not None and array.dtype.kind in "fu" and np.isfinite(array).all(), what)
        return array
    if origin in (Union, UnionType):
        return load(_member(members, data), data, arrays, what)
    if origin is tuple:
        require(isinstance(data, list), what)
        return tuple(load(members[0], item, arrays, what) for item in data)
    if hint is slice:
        bounds = load(tuple[int, ...], data, arrays, what)
        require(len(bounds) == 2, what)
        return slice(*bounds)
    if isinstance(hint, type) and is_dataclass(hint):
        require(isinstance(data, dict) and data.keys() == {"type", *_hints(hint)}, what)
        return hint(**{name: load(kind, data[name], arrays, name) for name, kind in _hints(hint).items()})
    if hint is float and type(data) is int and abs(data) < 2**63:
        return float(data)
    require(data in members if origin is Literal else type(data) is hint, what)
    require(hint is not float or math.isfinite(data), what)
    return data


def _member(members: tuple[Any, ...], data: Any) -> Any:
    """The member of a union that `data` claims to be."""
    if data is None and NoneType in members:
        return NoneType
    tag = data.get("type") if isinstance(data, dict) else None
    return next((member for member in members if member.__name__ == tag), members[0])
