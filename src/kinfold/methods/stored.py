"""Checked access to the part of a model file that describes an assigner."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from kinfold.arrays import Array
from kinfold.errors import InputError

Data: TypeAlias = tuple[dict[str, Any], dict[str, Array]]  # JSON, and arrays by name

# Far beyond any encoded value, yet its square still fits a float64.
_LARGEST_VALUE = 1e150


def damaged(cause: str) -> InputError:
    return InputError(f"The model is damaged: {cause}. Use an intact copy, or fit the model again.")


def prefixed(prefix: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """Name a part's arrays so that `Stored.part` finds them again."""
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


@dataclass(frozen=True, eq=False)
class Stored:
    """Untrusted JSON and arrays. Each accessor returns a sound value or raises InputError."""

    data: object
    arrays: Mapping[str, Array]
    dimensions: int  # of the encoded rows that the assigner will be given
    prefix: str = ""

    def field(self, name: str) -> object:
        if not isinstance(self.data, dict) or name not in self.data:
            raise damaged(f"its clusters lack the field {self.prefix + name!r}")
        return self.data[name]

    def choice(self, name: str, allowed: Collection[str]) -> str:
        value = self.field(name)
        if not isinstance(value, str) or value not in allowed:
            raise damaged(f"{self.prefix + name!r} is {value!r:.60}, not one of {', '.join(allowed)}")
        return value

    def part(self, name: str, data: object) -> "Stored":
        return Stored(data, self.arrays, self.dimensions, f"{self.prefix}{name}.")

    def numbers(self, name: str, *shapes: tuple[int | None, ...]) -> Array:
        """Return a finite float64 array of one of the shapes, where None is any length above 0."""
        array = np.ascontiguousarray(self._array(name, "f", shapes), dtype=np.float64)
        if not (np.abs(array) < _LARGEST_VALUE).all():
            raise damaged(f"the array {self.prefix + name!r} holds a value that is not a usable number")
        return array

    def ids(self, name: str, length: int, allowed: range) -> Array:
        array = self._array(name, "i", ((length,),))
        if array.min() < allowed.start or array.max() >= allowed.stop:
            raise damaged(f"the array {self.prefix + name!r} names a cluster that does not exist")
        return array.astype(np.int32)

    def _array(self, name: str, kind: str, shapes: tuple[tuple[int | None, ...], ...]) -> Array:
        name = self.prefix + name
        if name not in self.arrays:
            raise damaged(f"the array {name!r} is missing")
        array = self.arrays[name]
        if array.dtype.kind != kind or not array.size or not any(_fits(array, shape) for shape in shapes):
            raise damaged(f"the array {name!r} has the wrong type or shape ({array.dtype}, {array.shape})")
        return array


def _fits(array: Array, shape: tuple[int | None, ...]) -> bool:
    return array.ndim == len(shape) and all(
        wanted in (None, found) for wanted, found in zip(shape, array.shape, strict=True)
    )
