"""The shared thread pool. Kernels release the GIL, so plain threads run them side by side."""

import math
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TypeVar

import numpy as np

from kinfold.arrays import Array

Item = TypeVar("Item")
Result = TypeVar("Result")

# A gate is the memory that a team of threads shares. Its counters lie a cache line apart.
TICKET, DONE, STOP = 0, 8, 16

# Work is counted in rough CPU cycles.
_WORTH_A_THREAD = 250_000
_WORTH_WATCHING = 2_000_000_000

_local = threading.local()


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1024, "kinfold", initializer=lambda: setattr(_local, "busy", True))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child inherits no threads


@cache
def _container_quota() -> float:
    try:
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        return math.ceil(int(quota) / int(period))
    except (OSError, ValueError):
        return math.inf


def thread_count() -> int:
    """OMP_NUM_THREADS, or else the CPUs this process may use. Inside a parallel job it is 1."""
    if getattr(_local, "busy", False):
        return 1
    asked = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if asked.isdecimal() and int(asked) > 0:
        return int(asked)
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return int(min(cpus, _container_quota()))


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep kernels on the calling thread, where another pool already shares out the CPUs."""
    before, _local.busy = getattr(_local, "busy", False), True
    try:
        yield
    finally:
        _local.busy = before


def team_size(work: float) -> int:
    """How many threads a job of this many cycles can keep busy."""
    return 1 if work < 2 * _WORTH_A_THREAD else min(thread_count(), int(work // _WORTH_A_THREAD))


def run_team(job: Callable[[Array], object], work: float, repeats: int = 1) -> None:
    """Call job(gate) on a team of threads, which take tickets from the gate until none is left.

    Any one thread can finish the job alone, so a busy machine delays it but cannot block it.
    """
    gate = np.zeros(24, np.int64)
    size = team_size(work)
    # Python hears Ctrl-C only between kernels, so the main thread stays out of a long one.
    watching = work * repeats > _WORTH_WATCHING and threading.current_thread() is threading.main_thread()
    if size == 1 and not watching:
        job(gate)
        return
    held = [job]  # a cancelled future may wait in the pool's queue, and must not keep the job's arrays alive
    futures = [_pool().submit(lambda: held[0](gate)) for _ in range(size if watching else size - 1)]
    try:
        if watching:
            wait(futures, return_when="FIRST_COMPLETED")
        else:
            job(gate)
        for future in futures:
            if not future.cancel():
                future.result()
    finally:
        gate[STOP] = 1
        held.clear()


def run_all(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """[function(item) for item in items], on several threads. Each call then keeps to one thread."""
    todo = list(items)
    size = min(thread_count(), len(todo))
    if size <= 1:
        return [function(item) for item in todo]
    results: dict[int, Result] = {}
    queue = iter(range(len(todo)))

    def drain() -> None:
        for index in queue:
            results[index] = function(todo[index])

    futures = [_pool().submit(drain) for _ in range(size)]
    try:
        for future in wait(futures, return_when="FIRST_EXCEPTION").done:
            future.result()
    finally:
        list(queue)  # after an error or Ctrl-C, start nothing more
    return [results[index] for index in range(len(todo))]
