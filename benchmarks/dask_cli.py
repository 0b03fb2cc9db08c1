"""`kinfold fit --scheduler` on a table far larger than the workers' memory: time, and each process's peak.

    python benchmarks/dask_cli.py [--rows 10_000_000 100_000_000] [--workers 2] [--limit 500] [--folder DIR]

Each size gets a new `dask scheduler` and `dask worker` on loopback. The full run needs about 18 GB of disk.
"""

import argparse
import json
import multiprocessing
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import processes
from printing import header, row

COLUMNS, GROUPS, FILE_ROWS = 8, 6, 1_000_000


def write_file(path, number):
    """Round groups, whose mix drifts from file to file as in a sorted table."""
    import numpy as np
    import polars as pl

    centers = np.random.default_rng(0).normal(scale=4, size=(COLUMNS, GROUPS))
    rng = np.random.default_rng([1, number])
    groups = rng.choice(GROUPS, FILE_ROWS, p=rng.dirichlet(np.ones(GROUPS)))
    columns = {f"x{at}": center[groups] + rng.standard_normal(FILE_ROWS) for at, center in enumerate(centers)}
    pl.DataFrame(columns).write_parquet(path, compression="uncompressed")


def write_table(folder, rows):
    """Add files until there are enough. Other processes do it, since a child inherits this one's peak."""
    files = [(folder / f"part-{number}.parquet", number) for number in range(-(-rows // FILE_ROWS))]
    with multiprocessing.get_context("spawn").Pool() as pool:
        pool.starmap(write_file, [(path, number) for path, number in files if not path.exists()])
    return sum(path.stat().st_size for path, _ in files)


@contextmanager
def dask_command(*arguments):
    command = [sys.executable, "-m", "dask", *map(str, arguments), "--host", "127.0.0.1", "--no-dashboard"]
    with subprocess.Popen(
        [*command, "--dashboard-address", "127.0.0.1:0"], stderr=subprocess.DEVNULL
    ) as process:
        try:
            yield
        finally:
            process.terminate()


@contextmanager
def cluster(folder, workers, limit):
    from distributed import Client

    file = Path(tempfile.mkdtemp(dir=folder)) / "scheduler.json"
    with ExitStack() as stack:
        stack.enter_context(dask_command("scheduler", "--port", 0, "--scheduler-file", file))
        while not (file.exists() and file.stat().st_size):
            time.sleep(0.1)
        address = json.loads(file.read_text())["address"]
        sizes = "--nworkers", workers, "--nthreads", 1, "--memory-limit", f"{limit}MB"
        stack.enter_context(dask_command("worker", address, *sizes, "--local-directory", file.parent))
        client = stack.enter_context(Client(address))
        client.wait_for_workers(workers, timeout=120)
        yield client


def peak_megabytes():
    return (
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    )


def measure(folder, rows, workers, limit):
    size, out = write_table(folder / "parts", rows), folder / "out"
    with cluster(folder, workers, limit) as client:
        before = client.run(os.getpid)
        pattern, address = folder / "parts" / "*.parquet", client.scheduler.address
        used = processes.run("-m", "kinfold", "fit", pattern, "--scheduler", address, "--out", out)
        restarts = len(set(client.run(os.getpid).values()) - set(before.values()))
        peaks = ", ".join(f"{peak:.0f}" for peak in client.run(peak_megabytes).values())
    summary = json.loads((out / "summary.json").read_text())
    assert sum(cluster["size"] for cluster in summary["clusters"]) == summary["rows"] >= rows
    shutil.rmtree(out)
    return (
        f"{summary['rows']:,}",
        f"{size / 1e9:.2f} GB",
        f"{size / (workers * limit * 1e6):.1f}",
        summary["k"],
        f"{used.seconds:.0f} s",
        f"{peaks} of {limit} MB",
        restarts,
        f"{used.megabytes * 2**20 / 1e6:.0f} MB",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000_000, 100_000_000])
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--limit", type=int, default=500, help="MB for each worker")
    parser.add_argument("--folder", help="where the table is written; by default the temporary directory")
    given = parser.parse_args()
    header(
        "Rows", "Parquet", "Times the total limit", "k", "Time", "Workers' peaks", "Restarts", "Client's peak"
    )
    with tempfile.TemporaryDirectory(dir=given.folder) as folder:
        (Path(folder) / "parts").mkdir()
        for rows in sorted(given.rows):
            row(*measure(Path(folder), rows, given.workers, given.limit))


if __name__ == "__main__":
    main()
