import gzip
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import kinfold
from kinfold.study import memory
from kinfold.table.parts.files import files_of
from kinfold.table.parts.glance import Glance
from kinfold.table.source import ReadOptions

MB = 10**6
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@pytest.mark.parametrize("form", ["plain", "quoted", "utf-16", "gzip", "lines"])
def test_a_glance_counts_the_rows_of_text(form, tmp_path):
    rows = 150_000
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(rows, 2)))
    frame = frame.with_columns(remark=pl.lit("a\nb\nc" if form == "quoted" else "abc"))
    text = frame.write_ndjson() if form == "lines" else frame.write_csv()
    data = text.encode("utf-16" if form == "utf-16" else "ascii")
    (tmp_path / "one").write_bytes(gzip.compress(data, 1) if form == "gzip" else data)
    some, estimate = Glance.at(files_of(tmp_path)).rows(ReadOptions())
    assert some.frame.columns == frame.columns
    assert estimate == pytest.approx(rows, rel=0.05)


def test_the_encoded_width_counts(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    levels = np.array([f"{a}{b}" for a in "abcde" for b in "vwxyz"])
    frame = pl.DataFrame(
        {name: rng.choice(levels, 10_000) for name in "abcd"} | {"x": rng.normal(size=10_000)}
    )
    frame.write_parquet(path := tmp_path / "one.parquet")
    monkeypatch.setattr("kinfold.study.room.available_memory", lambda: 6 * MB)
    with pytest.raises(kinfold.InputError, match=r"about 10,000.*6 MB is free.*--scheduler local"):
        kinfold.fit(path)
    assert kinfold.fit(path, k=2, use="x").k == 2


@pytest.mark.parametrize(
    ("line", "folder", "limit", "used", "cached"),
    [
        ("0::/a/b", "a", "memory.max", "memory.current", "inactive_file"),
        ("4:memory:/a/b", "memory/a", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_active_file"),
    ],
)
def test_a_limit_on_any_group_above_counts(line, folder, limit, used, cached, tmp_path, monkeypatch):
    files = {
        "self/cgroup": f"3:cpu:/\n{line}\n",
        "meminfo": "MemAvailable:   9000000 kB\n",
        f"{folder}/b/{limit}": "max\n",
        f"{folder}/{limit}": f"{500 * MB}\n",
        f"{folder}/{used}": f"{400 * MB}\n",
        f"{folder}/memory.stat": f"anon 1\n{cached} {250 * MB}\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(memory, "_PROC", tmp_path)
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    assert memory.available_memory() == 350 * MB


@on_linux
def test_a_small_file_of_very_many_rows_is_refused_under_ulimit(tmp_path):
    pl.select(a=pl.zeros(1_000_000), b=pl.ones(1_000_000)).write_parquet(tmp_path / "0.parquet")
    for number in range(1, 60):
        (tmp_path / f"{number}.parquet").hardlink_to(tmp_path / "0.parquet")
    command = ["sh", "-c", 'ulimit -v 6000000; exec "$0" -m kinfold fit "*.parquet"', sys.executable]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 1
    assert "about 60,000,000" in run.stderr and "--scheduler local" in run.stderr


@on_linux
def test_the_guard_stops_a_run_that_outgrows_its_estimate():
    script = (
        "import time, kinfold.cli.guard as guard\n"
        "guard.available_memory = iter([2**30, 2**29, 2**20]).__next__\n"
        "with guard.guarding_memory(): time.sleep(60)"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.returncode == 1 and "--scheduler local" in run.stderr
