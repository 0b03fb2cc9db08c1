"""The cluster of `--scheduler local`.

It runs under a process of its own, for two reasons. Workers that a user's script started would each run that
script again. And it lives only while its standard input is open, so it ends however kinfold does.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kinfold.backends.threads import thread_count
from kinfold.errors import InputError
from kinfold.study.memory import available_memory

_FOR_THE_REST = 2**30  # the scheduler, and this process with its sample
_LEAST_LIMIT, _LARGEST_LIMIT = 700 * 2**20, 2**36
_CLOSING_SECONDS = 20
_LOOPBACK = "127.0.0.1"


@contextmanager
def local_cluster(scratch: Path) -> Iterator[str]:
    """Yield the address of a new scheduler, with a worker for each CPU that memory allows."""
    room = min(0.8 * available_memory() - _FOR_THE_REST, thread_count() * _LARGEST_LIMIT)
    count = int(max(1, min(thread_count(), room // _LEAST_LIMIT)))
    limit = int(max(room / count, _LEAST_LIMIT))
    variables = {"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "POLARS_MAX_THREADS": "1"}
    log = scratch / "cluster.log"
    with (
        log.open("w") as errors,
        subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(count), str(limit), str(scratch)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            env=os.environ | variables,
            text=True,
            start_new_session=True,  # Ctrl-C is for kinfold, which then closes the cluster in order
        ) as process,
    ):
        assert process.stdin and process.stdout
        try:
            if not (address := process.stdout.readline().strip()):
                cause = log.read_text(errors="replace").strip().rpartition("\n")[2]
                raise InputError(f"The local cluster did not start ({cause}). Give a scheduler's address.")
            yield address
        finally:
            process.stdin.close()
            try:
                process.wait(_CLOSING_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()


def _serve(count: int, limit: int, folder: str) -> None:
    # Only the address goes to the pipe, which nobody reads afterwards.
    with os.fdopen(os.dup(1), "w") as pipe:
        os.dup2(2, 1)
        import dask
        from distributed import LocalCluster

        settings = {
            "distributed.worker.profile.enabled": False,
            "distributed.deploy.lost-worker-timeout": "60s",  # a busy machine is slow to restart one
            "temporary-directory": folder,
        }
        with (
            dask.config.set(settings),
            LocalCluster(
                n_workers=count,
                threads_per_worker=1,
                memory_limit=limit,
                host=_LOOPBACK,
                dashboard_address=f"{_LOOPBACK}:0",  # Dask serves metrics even with no dashboard
                scheduler_kwargs={"dashboard": False},
            ) as cluster,
        ):
            print(cluster.scheduler_address, file=pipe, flush=True)
            sys.stdin.read()


if __name__ == "__main__":
    _serve(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3])
