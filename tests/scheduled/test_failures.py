import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import kinfold
from tests.scheduled.conftest import names_in


def everything():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.fixture
def refusal(cli):
    """The message of a fit that fails, and leaves every file as it was."""

    def run(*arguments):
        before = everything()
        error = cli("fit", *arguments, ok=False).error
        assert everything() == before
        return error

    return run


@pytest.mark.parametrize(
    "option",
    ["--method gmm", "--method kmedians", "--per id", "--consensus", "--min-size 5", "--device cuda"],
)
def test_what_needs_all_rows_at_once_is_refused_before_a_cluster_starts(refusal, table, option, monkeypatch):
    monkeypatch.setattr("subprocess.Popen", None)
    table.write_parquet("one.parquet")
    error = refusal("one.parquet", "--scheduler", "local", *option.split())
    assert option.split()[0] in error and "--scheduler" in error


def test_other_requests_that_cannot_work(refusal, cli, table, monkeypatch):
    table.write_parquet("one.parquet")
    assert "tcp://HOST:8786" in refusal("one.parquet", "--scheduler", "lokal")
    assert "none.parquet" in refusal("none.parquet", "--scheduler", "local")
    assert "No table file" in refusal("none/*.parquet", "--scheduler", "local")
    with pytest.raises(kinfold.InputError, match="reads files"):
        kinfold.fit(table, scheduler="local")
    kinfold.fit(table.head(200), k=2).model.save("model.kinfold")
    run = cli("assign", "model.kinfold", "one.parquet", "--out", "a.csv", "--scheduler", "local", ok=False)
    assert "folder of Parquet" in run.error

    monkeypatch.setitem(sys.modules, "distributed", None)
    for name in ("fitting", "assigning", "centers", "dataset", "workers"):
        monkeypatch.delitem(sys.modules, f"kinfold.study.scheduled.{name}", raising=False)
    assert "`dask` extra" in refusal("one.parquet", "--scheduler", "local")


def test_an_unreachable_scheduler(refusal, table, monkeypatch):
    monkeypatch.setattr("kinfold.study.scheduled.workers._CONNECTING_SECONDS", 0.3)
    table.write_parquet("one.parquet")
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # held, and not listening
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        assert f"Cannot reach a Dask scheduler at {address}" in refusal("one.parquet", "--scheduler", address)


def test_a_scheduler_without_workers(refusal, table, monkeypatch):
    from distributed import LocalCluster

    monkeypatch.setattr("kinfold.study.scheduled.workers._SECONDS_WITHOUT_WORKERS", 0.2)
    table.write_parquet("one.parquet")
    quiet = {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(n_workers=0, host="127.0.0.1", **quiet) as empty:
        assert "no worker" in refusal("one.parquet", "--scheduler", empty.scheduler_address)


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[:-100], lambda data: b"", lambda data: data[:4] + bytes(5000) + data[5004:]],
    ids=["cut short", "emptied", "in a page"],
)
def test_a_damaged_partition_is_named(refusal, address, table, save_parts, damage):
    path = save_parts(table) / "part-10.parquet"
    path.write_bytes(damage(path.read_bytes()))
    Path("parts-kinfold").mkdir()
    Path("parts-kinfold/labels.csv").write_text("earlier")
    for more in (["--scheduler", address], []):
        assert "part-10.parquet, which seems damaged" in refusal("parts", *more)


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_different_columns_are_named(refusal, address, table, save_parts, suffix):
    getattr(table.rename({"y": "z"}), f"write_{suffix}")(save_parts(table, suffix) / f"part-0.{suffix}")
    for more in (["--scheduler", address], []):
        assert f"part-0.{suffix} lacks 'y' and adds 'z'" in refusal("parts", *more)


def test_a_bad_cell_outside_the_sample_stops_the_fit(refusal, address, table, save_parts):
    table[7001, "x"] = float("inf")
    save_parts(table)
    assert "first in data row 7002" in refusal("parts", "--scheduler", address)


def test_local_runs_from_a_script_with_no_main_guard(table, save_parts, tmp_path):
    save_parts(table.gather_every(10))
    (tmp_path / "temporary").mkdir()
    (tmp_path / "script.py").write_text(
        "import kinfold, psutil\n"
        "rows = kinfold.fit('parts', k=3, scheduler='local').table\n"
        "print(rows.collect().height, psutil.Process().children(recursive=True))\n"
    )
    variables = os.environ | {"TMPDIR": str(tmp_path / "temporary"), "OMP_NUM_THREADS": "1"}
    run = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, env=variables, capture_output=True, text=True
    )
    assert (run.stdout, run.stderr) == ("1200 []\n", "")
    assert not names_in(tmp_path / "temporary")


def test_local_listens_on_loopback_and_ends_on_ctrl_c(table, tmp_path):
    table.write_parquet(tmp_path / "one.parquet")
    command = [sys.executable, "-m", "kinfold", "fit", "one.parquet", "--scheduler", "local"]
    with psutil.Popen(
        command,
        cwd=tmp_path,
        env=os.environ | {"OMP_NUM_THREADS": "1"},
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        while not list(tmp_path.glob(".kinfold-*/cells")):
            assert run.poll() is None
            time.sleep(0.01)
        started = run.children(recursive=True)
        hosts = {
            each.laddr.ip for one in started for each in one.net_connections() if each.status == "LISTEN"
        }
        run.send_signal(signal.SIGINT)
        assert run.stderr.read().strip() == b""
    assert hosts == {"127.0.0.1"}
    assert run.returncode == 130
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in psutil.wait_procs(started, timeout=3)[1])
    assert names_in(tmp_path) == ["one.parquet"]
