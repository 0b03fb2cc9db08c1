"""How kinfold compiles and caches its Numba functions."""

import logging
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import intrinsic, overload

from kinfold.backends.kernel_cache import cache_for

Function = TypeVar("Function", bound=Callable[..., Any])

# Numba's cache watches only the file that defines a function, yet a kernel holds code from the files it
# calls into. A digest of them all in the cached name makes an edit or an upgrade compile afresh.
_DIGEST = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("cpu/*.py"))))

# Without reference counting, threads that share an array do not fight over its counter.
_BARE = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

_ONCE = "Compiling kernels for this CPU, once. Later runs skip this."
_EVERY_TIME = (
    "Compiling kernels for this CPU. To keep them for later runs, set NUMBA_CACHE_DIR to a writable folder."
)

# Casts for indices. An unsigned one spares Numba's test for a negative index. To mypy they are all int.
intp = cast(Callable[[Any], int], np.intp)
uintp = cast(Callable[[Any], int], np.uintp)
uint32 = cast(Callable[[Any], int], np.uint32)


class _Announcer(event.Listener):  # type: ignore[misc]
    """Logs, once, why the first run is slow."""

    said = False

    def on_start(self, started: Any) -> None:
        compiled = started.data["dispatcher"]
        if not self.said and compiled.py_func.__module__.startswith("kinfold."):
            self.said = True
            logging.getLogger("kinfold").info(_ONCE if compiled.stats.cache_path else _EVERY_TIME)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())


def _cached(function: Function, **options: Any) -> Function:
    function.__qualname__ += f"_{_DIGEST:08x}"
    compiled = numba.njit(nogil=True, **options)(function)
    compiled._cache = cache_for(function)  # all that cache=True does, which takes no cache of ours
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL."""
    return _cached(function, error_model="numpy", no_cfunc_wrapper=True)


def bare_kernel(function: Function) -> Function:
    """A kernel that cannot allocate, and so is quicker to compile and to call."""
    return _cached(function, **_BARE)


def routine(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_BARE)(function))


def inline(function: Function) -> Function:
    """A routine for inner loops: LLVM always inlines it, so vectors stay in registers."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, forceinline=True, **_BARE)(function))


def primitive(typer: Callable[..., Any]) -> Callable[..., Any]:
    """Define an operation in LLVM IR. `typer` maps argument types to (signature, code generator)."""
    return cast(Callable[..., Any], intrinsic(typer))


def by_type(versions: dict[type, Callable[..., Any]]) -> Callable[..., Any]:
    """One inlined routine that is `versions[type(first argument)]`, a named tuple's class."""

    def chosen(*args: Any) -> Any:
        raise TypeError("only kernels can call this")

    @overload(chosen, strict=False, jit_options={"forceinline": True, **_BARE})  # type: ignore[untyped-decorator]
    def _(*args: Any) -> Any:
        return versions[args[0].instance_class]

    return chosen
