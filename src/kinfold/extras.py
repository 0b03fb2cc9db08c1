"""Importing what only an extra installs."""

from collections.abc import Iterator
from contextlib import contextmanager

from kinfold.errors import InputError


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import in the block into the command that mends it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f"{purpose} needs the package {error.name}, from the `{extra}` extra. "
            f'Run pip install ".[{extra}]" in kinfold\'s folder, '
            f'or pip install "kinfold[{extra}]" in the environment that already holds kinfold.'
        ) from error
