"""How much more memory this process can take before the system refuses it or kills it."""

import math
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

ADVICE = "Run `kinfold fit` with --scheduler local, which takes it in parts, or use fewer rows."

_PROC, _CGROUPS = Path("/proc"), Path("/sys/fs/cgroup")
# By version of cgroups: the files of the limit and of the use, and the prefix of the counts in memory.stat.
_V2, _V1 = ("memory.max", "memory.current", ""), ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_")


def available_memory() -> float:
    """Bytes: the least that the machine, a container and `ulimit` leave. Infinite where none can be told."""
    return max(0.0, min(_on_machine(), *_in_cgroups(), *_under_ulimit()))


def _figures(path: Path) -> dict[str, int]:
    """The "name value" lines of a kernel's file."""
    try:
        lines = re.findall(r"(?m)^(\w+):?\s+(\d+)( kB)?$", path.read_text())
    except OSError:
        return {}
    return {name: int(value) * (1024 if unit else 1) for name, value, unit in lines}


def _on_machine() -> float:
    if "MemAvailable" in (machine := _figures(_PROC / "meminfo")):
        return machine["MemAvailable"] + machine.get("SwapFree", 0)
    with suppress(AttributeError, ValueError, OSError):
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return math.inf


def _in_cgroups() -> Iterator[float]:
    """A limit may be set on any group above ours. Cached files count as used, but give way."""
    yield math.inf
    try:
        groups = re.findall(r"(?m)^\d+:(memory|):/(.*)$", (_PROC / "self/cgroup").read_text())
    except OSError:
        return
    for controller, group in groups:
        limit, used, prefix = _V1 if controller else _V2
        for folder in (_CGROUPS / controller / each for each in (Path(group), *Path(group).parents)):
            with suppress(OSError, ValueError):  # no such group here, or the word "max"
                room = int((folder / limit).read_text()) - int((folder / used).read_text())
                counts = _figures(folder / "memory.stat")
                yield room + sum(counts.get(f"{prefix}{kind}_file", 0) for kind in ("active", "inactive"))


def _under_ulimit() -> Iterator[float]:
    if sys.platform == "win32":
        return
    import resource

    for kind, figure in ((resource.RLIMIT_AS, "VmSize"), (resource.RLIMIT_DATA, "VmData")):
        if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
            yield limit - _figures(_PROC / "self/status").get(figure, 0)
