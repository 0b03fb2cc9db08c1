"""Where compiled kernels are kept between runs. Trouble with the cache costs time, never the run."""

import os
import stat
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba.core import config
from numba.core.caching import FunctionCache, NullCache
from numba.core.sigutils import normalize_signature


class _Forgiving(FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        found = super().load_overload(signature, context)
        # Numba numbers its files without a lock, so two first runs can file different signatures as one.
        return found if found and found.signature.args == normalize_signature(signature)[0] else None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # such as a full disk
            super().save_overload(signature, compiled)


def cache_for(function: Callable[..., Any]) -> Any:
    """Numba tries NUMBA_CACHE_DIR, the package and the user's cache. A service may lack them all."""
    with suppress(RuntimeError):
        return _Forgiving(function)
    before = config.CACHE_DIR
    try:
        config.CACHE_DIR = str(_private_folder())
        return _Forgiving(function)
    except (OSError, RuntimeError):
        return NullCache()
    finally:
        config.CACHE_DIR = before


def _private_folder() -> Path:
    """The cache is code that will run, so nobody else may be able to write to it."""
    user = os.getuid() if hasattr(os, "getuid") else None  # Windows has a temporary folder for each user
    folder = Path(tempfile.gettempdir()) / f"kinfold-kernels-{user or 0}"
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if user is not None and (
        found.st_uid != user or not stat.S_ISDIR(found.st_mode) or found.st_mode & 0o022
    ):
        raise PermissionError(f"{folder} is open to others")
    return folder
