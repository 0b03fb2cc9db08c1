"""A connection to a scheduler, and running a function on its workers."""

import logging
import os
import pickle
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import cloudpickle
import distributed
from distributed.comm.core import CommClosedError

from kinfold._version import __version__
from kinfold.backends.dask.scheduling import spare_bytes
from kinfold.backends.threads import one_thread
from kinfold.errors import InputError
from kinfold.study.progress import Progress
from kinfold.study.scheduled.local import local_cluster
from kinfold.study.scheduled.scratch import Scratch

Answer = TypeVar("Answer")

_CONNECTING_SECONDS = 10
_SECONDS_WITHOUT_WORKERS = 60  # long enough for one to be started, or started again
_LEAST_ROOM = 64 * 2**20


@dataclass(frozen=True, eq=False)
class Workers:
    client: Any
    scratch: Scratch
    progress: Progress
    threads: int
    room: float  # bytes that a worker can spare for each of its threads

    def share(self, value: object) -> Any:
        """A future of the value. Unlike scattered data, it outlives the workers that hold it."""
        return self.client.submit(pickle.loads, cloudpickle.dumps(value), pure=False)

    def map(self, step: str, task: Callable[..., Answer], items: Sequence[Any], *shared: Any) -> list[Answer]:
        """[task(item, *shared) for item in items]. The first failure stops the rest."""
        self.progress(step, 0.0)
        common = self.share((task, shared))
        packed = [pickle.dumps(item) for item in items]  # or Dask would search each for futures
        futures = self.client.map(_call, packed, common=common, pure=False, key=task.__name__.strip("_"))
        try:
            for done, future in enumerate(distributed.as_completed(futures, loop=self.client.loop), 1):
                if future.status != "finished":
                    future.result()
                self.progress(step, done / len(futures))
            return list(self.client.gather(futures))
        finally:
            for future in futures:
                future.release()


def _call(item: bytes, common: tuple[Callable[..., Answer], tuple[Any, ...]]) -> Answer:
    task, shared = common
    with one_thread():
        return task(pickle.loads(item), *shared)


@contextmanager
def connected(scheduler: Any, scratch: Scratch, progress: Progress) -> Iterator[Workers]:
    """`scheduler` is "local", an address, or a client, which is left open."""
    progress("Starting the workers" if scheduler == "local" else "Connecting to the scheduler", None)
    with ExitStack() as stack:
        stack.enter_context(_quietly())
        if scheduler == "local":
            address = stack.enter_context(local_cluster(scratch.folder("cluster")))
        else:
            address = scheduler if isinstance(scheduler, str) else scheduler.scheduler.address
        client = stack.enter_context(_client(address, getattr(scheduler, "security", None)))
        stack.enter_context(_explained(client, address))
        stack.enter_context(client.as_current())
        client.wait_for_workers(1)
        _check_workers(client, scratch)
        workers = client.scheduler_info(n_workers=-1)["workers"].values()
        spare = (spare_bytes(each) / each["nthreads"] for each in workers)
        room = max(min(spare, default=0), _LEAST_ROOM)
        yield Workers(client, scratch, progress, sum(each["nthreads"] for each in workers) or 1, room)


@contextmanager
def _quietly() -> Iterator[None]:
    """Whatever goes wrong reaches the user as an error; Dask's own account of it would only bury that."""
    loggers = [logging.getLogger(name) for name in ("distributed", "distributed.client", "tornado")]
    levels = [logger.level for logger in loggers]
    try:
        for logger in loggers:
            logger.setLevel(logging.CRITICAL + 1)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="distributed")
            yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)


def _client(address: str, security: Any) -> Any:
    try:
        return distributed.Client(
            address, timeout=_CONNECTING_SECONDS, set_as_default=False, security=security
        )
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {address} ({error}). "
            "Check the address and that `dask scheduler` runs there, or give --scheduler local."
        ) from error


@contextmanager
def _explained(client: Any, address: str) -> Iterator[None]:
    """Put the cluster's own failures in words. Dask would wait for ever with no worker to run tasks."""
    finished, deserted = threading.Event(), threading.Event()

    def watch() -> None:
        seen = time.monotonic()
        while not finished.wait(min(1, _SECONDS_WITHOUT_WORKERS)):
            with suppress(Exception):  # a lost scheduler is the main thread's to report
                workers = client.scheduler_info(n_workers=-1)["workers"].values()
                if any(each["status"] != "paused" for each in workers):
                    seen = time.monotonic()
                elif time.monotonic() - seen > _SECONDS_WITHOUT_WORKERS:
                    deserted.set()
                    client.close()
                    return

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    except Exception as error:
        cause = error.__cause__ if isinstance(error, InputError) else error
        if deserted.is_set():
            raise InputError(
                f"The scheduler at {address} has had no worker for {_SECONDS_WITHOUT_WORKERS} seconds, "
                "or only ones paused for want of memory. "
                f"Start some with `dask worker {address} --memory-limit 2GB`."
            ) from error
        if isinstance(cause, distributed.KilledWorker):
            raise InputError(
                "One partition brought down several workers in turn, most likely for want of memory. "
                "Give each a higher --memory-limit or fewer threads, and see their logs."
            ) from error
        if client.status != "running" or isinstance(cause, CancelledError | CommClosedError):
            raise InputError(
                f"The connection to the scheduler at {address} was lost. See its log, and run this again."
            ) from error
        raise
    finally:
        finished.set()


def _check_workers(client: Any, scratch: Scratch) -> None:
    def look(folder: str) -> tuple[str | None, bool]:  # nested, so that it can travel to one without kinfold
        try:
            from kinfold._version import __version__ as version
        except ImportError:
            return None, False
        return version, os.access(folder, os.W_OK)

    found = client.run(look, str(scratch.path), on_error="ignore")
    found[client.scheduler.address] = client.run_on_scheduler(look, "")[0], True  # it unpacks each task
    for address, (version, sees) in found.items():
        if version != __version__:
            raise InputError(
                f"Dask at {address} has {f'kinfold {version}' if version else 'no kinfold'}. "
                f"Install kinfold {__version__} with the `dask` extra on the scheduler and every worker."
            )
        if not sees:
            raise InputError(
                f"The worker at {address} cannot write to {scratch.path.parent}. {scratch.remedy}, "
                "which every worker has under the same path and writes to as the same user."
            )
