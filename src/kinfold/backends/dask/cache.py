"""A worker's pruning state, by run and partition. Any entry can be dropped: it is only a head start."""

import threading
from contextvars import ContextVar
from typing import Any

from distributed import get_worker
from distributed.system import MEMORY_LIMIT

# Of a worker's memory limit. Dask cannot spill the cache, and pauses for good a worker that stays above 0.8,
# so a worker that is nearly full keeps nothing. Its passes soon wait on the disk, where pruning saves little.
_SHARE, _NEARLY_FULL = 0.15, 0.6

CALLED_WORKER: ContextVar[Any] = ContextVar("worker")  # Dask names the worker only to a scheduled task


def _room() -> float:
    try:
        worker = CALLED_WORKER.get(None) or get_worker()
    except ValueError:  # a task on the client's own threads
        return _SHARE * MEMORY_LIMIT
    limit = worker.memory_manager.memory_limit or MEMORY_LIMIT
    return _SHARE * limit if worker.monitor.get_process_memory() < _NEARLY_FULL * limit else 0.0


class Cache:
    def __init__(self) -> None:
        self._runs: dict[str, dict[int, tuple[Any, int]]] = {}  # the least recently used comes first
        self._lock = threading.RLock()  # the garbage collector may call `forget` at any time
        self.nbytes = 0

    def pop(self, run: str, partition: int) -> Any:
        """The state or None. It leaves the cache, so a task that fails or runs twice cannot spoil it."""
        with self._lock:
            state, size = self._runs.get(run, {}).pop(partition, (None, 0))
            self.nbytes -= size
        return state

    def offer(self, run: str, partition: int, state: Any, size: int) -> None:
        """Keep the state if it fits. Passes go round in a cycle, so a run never evicts its own."""
        room = _room()
        with self._lock:
            self.pop(run, partition)
            kept = self._runs[run] = self._runs.pop(run, {})
            for other in list(self._runs):
                if other != run and self.nbytes + size > room:
                    self.forget(other)
            if self.nbytes + size <= room:
                kept[partition] = state, size
                self.nbytes += size

    def forget(self, run: str) -> None:
        with self._lock:
            freed = sum(size for _, size in self._runs.pop(run, {}).values())
            self.nbytes -= freed


CACHE = Cache()


def forget(run: str) -> None:
    """Drop a finished run's state from this process."""
    CACHE.forget(run)
