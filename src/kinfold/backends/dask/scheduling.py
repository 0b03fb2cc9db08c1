"""Where tasks run: on the current Dask client, or without one on this machine's threads."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from typing import Any

import numpy as np
from dask import threaded
from dask.base import get_scheduler, optimize, persist
from dask.core import flatten
from dask.optimization import cull
from dask.task_spec import TaskRef
from distributed import Client, Future, futures_of
from distributed.system import MEMORY_LIMIT

from kinfold.backends.dask.direct import plan_for, run_directly
from kinfold.errors import InputError

_ROOMY = 0.4  # of the spare memory: rows that take less can all be in memory at once
_IDLE_WORKER_BYTES = 300 * 2**20  # with Dask, Polars and Numba loaded


def spare_bytes(worker: dict[str, Any]) -> float:
    """What a worker's limit leaves for data, from the scheduler's record of it."""
    return float(worker["memory_limit"] or np.inf) - _IDLE_WORKER_BYTES


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # The client keeps this very error while its future lives, and our frames would keep that future.
        error.__traceback__ = None
        if isinstance(error, InputError):
            raise copy(error) from None
        raise InputError(
            f"Dask could not compute a partition: {type(error).__name__}: {error}\n"
            "Check that every partition can be read, and that the workers are up and can each hold several."
        ) from error


class Threads:
    """Without a client nothing spills, so rows too large for memory are computed anew in each pass."""

    def __init__(self) -> None:
        self._graph: dict[Any, Any] = {}

    def is_held(self, array: Any) -> bool:
        return False  # a second view of a block costs nothing here

    def hold(self, *arrays: Any) -> tuple[Any, ...]:
        with _explained():
            nbytes = arrays[0].nbytes
            if np.isnan(nbytes):
                nbytes = arrays[0].copy().compute_chunk_sizes().nbytes
            return persist(*arrays) if nbytes <= _ROOMY * MEMORY_LIMIT else optimize(*arrays)

    def references(self, array: Any) -> list[Any]:
        self._graph.update(array.__dask_graph__())
        return [TaskRef(key) for key in flatten(array.__dask_keys__())]

    def neighbours(self, data: Sequence[tuple[Any, Any]], nbytes: Sequence[int]) -> list[list[int]]:
        return [[number] for number in range(len(data))]

    def run(self, tasks: dict[Any, Any], keys: list[Any]) -> list[Any]:
        with _explained():
            return list(threaded.get(cull(self._graph | tasks, keys)[0], keys))

    def tell_all(self, function: Callable[[str], None], argument: str) -> None:
        function(argument)


class Cluster:
    """Dask keeps the partitions, spills them when they do not fit, and computes a lost one again."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._last: list[Any] = []
        self._homes: dict[Any, str] = {}  # of what lies on a worker that has no need to spill it

    def is_held(self, array: Any) -> bool:
        graph = array.__dask_graph__()
        return all(isinstance(graph[key], Future) for key in flatten(array.__dask_keys__()))

    def hold(self, *arrays: Any) -> tuple[Any, ...]:
        with _explained():
            fresh = iter(persist(*(one for one in arrays if not self.is_held(one)), scheduler=self._client))
        return tuple(array if self.is_held(array) else next(fresh) for array in arrays)

    def references(self, array: Any) -> list[Any]:
        futures = {future.key: future for future in futures_of(array)}
        return [futures[key] for key in flatten(array.__dask_keys__())]

    def neighbours(self, data: Sequence[tuple[Any, Any]], nbytes: Sequence[int]) -> list[list[int]]:
        """Partitions, as (rows, weights), that one task can visit, since a task has its own price."""
        with _explained():
            holders = self._client.who_has([part for pair in data for part in pair if part is not None])
            workers = self._client.scheduler_info(n_workers=-1)["workers"]
        homes = defaultdict(list)
        for number, (block, _) in enumerate(data):
            homes[min(holders.get(block.key) or [""])].append(number)
        groups = []
        for address, numbers in homes.items():
            worker, count = workers.get(address), len(numbers)
            if worker and sum(nbytes[n] for n in numbers) <= _ROOMY * spare_bytes(worker):
                count = min(count, worker["nthreads"])
                keys = [part.key for n in numbers for part in data[n] if part is not None]
                self._homes |= {key: address for key in keys if address in holders.get(key, ())}
            groups += [numbers[first::count] for first in range(count)]
        return groups

    def run(self, tasks: dict[Any, Any], keys: list[Any]) -> list[Any]:
        with _explained():
            if plan := plan_for(tasks, self._homes):
                if len(answers := run_directly(self._client, plan)) == len(tasks):
                    return [answers[key] for key in keys]
                self._homes = {}
            # The last pass is released only now: the client sends a batch every 10 ms, and a release
            # just ahead of these tasks would make them wait for the next one.
            self._last = futures = self._client.get(tasks, keys, sync=False)
            return self._client.gather(futures)

    def tell_all(self, function: Callable[[str], None], argument: str) -> None:
        """Call the function on every worker, without waiting. Safe in a finalizer."""
        client = self._client

        async def tell() -> None:
            with suppress(OSError):
                if client.status == "running":
                    await client.run(function, argument, on_error="ignore")

        if client.status == "running":
            client.loop.add_callback(tell)


Scheduler = Threads | Cluster


def current_scheduler() -> Scheduler:
    client = getattr(get_scheduler(), "__self__", None)
    return Cluster(client) if isinstance(client, Client) else Threads()
