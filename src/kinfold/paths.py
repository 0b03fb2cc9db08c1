"""Paths as users give them."""

import os
from pathlib import Path

from kinfold.errors import InputError


def user_path(given: str | os.PathLike[str]) -> Path:
    """The path with ~ expanded. A name such as ~sales.csv, which `Path.expanduser` raises on, is kept."""
    try:
        is_sound = b"\x00" not in os.fsencode(given) and os.fspath(given) != ""
    except (TypeError, UnicodeError):
        is_sound = False
    if not is_sound:  # an empty one would mean the current folder, and comes from an unset shell variable
        raise InputError(f"{given!r:.200} is not a path. Give the name of a file or folder.")
    return Path(os.path.expanduser(os.fsdecode(given)))  # noqa: PTH111
