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
from distributed import Client, Future, futures_of, wait
from distributed.system import MEMORY_LIMIT

from kinfold.backends.dask.balance import moves_for
from kinfold.backends.dask.direct import plan_for, run_directly
from kinfold.errors import InputError

Pair = tuple[Any, Any]  # a partition's rows, and its weights or None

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

    def arrange(self, data: list[Pair], nbytes: Sequence[int]) -> list[list[int]]:
        return [[number] for number in range(len(data))]

    def run(self, tasks: dict[Any, Any], keys: list[Any]) -> list[Any]:
        with _explained():
            return list(threaded.get(cull(self._graph | tasks, keys)[0], keys))

    def tell_all(self, function: Callable[[str], None], argument: str) -> None:
        function(argument)


def _home(holders: dict[Any, Any], block: Any) -> str:
    return str(min(holders.get(block.key) or [""]))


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

    def _whereabouts(self, data: Sequence[Pair]) -> tuple[dict[Any, Any], dict[str, Any]]:
        """The holders of each key, and the scheduler's record of each worker."""
        with _explained():
            holders = self._client.who_has([part for pair in data for part in pair if part is not None])
            return holders, self._client.scheduler_info(n_workers=-1)["workers"]

    def arrange(self, data: list[Pair], nbytes: Sequence[int]) -> list[list[int]]:
        """Even out the partitions, in place, and group those that one task can visit: a task has a price."""
        holders, workers = self._whereabouts(data)
        rooms = {address: _ROOMY * spare_bytes(worker) for address, worker in workers.items()}
        threads = {address: worker["nthreads"] for address, worker in workers.items()}
        if moves := moves_for([_home(holders, block) for block, _ in data], nbytes, threads, rooms):
            with _explained(), self._client.as_current():
                for number, address in moves.items():
                    data[number] = self._copy(data[number][0], address), self._copy(data[number][1], address)
                wait([part for number in moves for part in data[number] if part is not None])
            holders, _ = self._whereabouts(data)
        homes = defaultdict(list)
        for number, (block, _) in enumerate(data):
            homes[_home(holders, block)].append(number)
        groups = []
        for address, numbers in homes.items():
            count = len(numbers)
            if sum(nbytes[n] for n in numbers) <= rooms.get(address, 0):
                count = min(count, threads[address])
                keys = [part.key for n in numbers for part in data[n] if part is not None]
                self._homes |= {key: address for key in keys if address in holders.get(key, ())}
            groups += [numbers[first::count] for first in range(count)]
        return groups

    def _copy(self, part: Any, address: str) -> Any:
        if part is None:
            return None
        return self._client.submit(np.asarray, part, workers=[address], allow_other_workers=True, pure=False)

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
