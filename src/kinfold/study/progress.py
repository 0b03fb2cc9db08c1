"""How long work says where it has got to."""

from collections.abc import Callable
from typing import TypeAlias

# Called with the step now starting, and the rough fraction of the whole that is done, if that is known.
Progress: TypeAlias = Callable[[str, float | None], None]


def silent(step: str, done: float | None) -> None:
    """Show nothing."""
