"""What only shows when kinfold runs as a process of its own."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

import kinfold
from tests.end_to_end.tables import customers

posix = pytest.mark.skipif(os.name != "posix", reason="needs resource limits and terminals")


def run(folder, *arguments, setup="", **settings):
    script = f"import sys, atexit\n{setup}\nfrom kinfold.cli import main\nmain()"
    settings = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | settings
    return subprocess.run([sys.executable, "-c", script, *arguments], cwd=folder, check=False, **settings)


def imported_by(folder, *arguments):
    done = run(folder, *arguments, setup="atexit.register(lambda: print(*sys.modules, file=sys.stderr))")
    assert done.returncode == 0, done.stderr
    return set(done.stderr.decode().split())


@pytest.fixture
def folder(tmp_path):
    customers(300).write_csv(tmp_path / "t.csv")
    kinfold.fit(tmp_path / "t.csv", k=2).save(tmp_path / "o")
    return tmp_path


def snapshot(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*")}


def test_help_and_a_default_fit_import_only_what_they_need(folder):
    assert not imported_by(folder, "fit", "--help") & {"numpy", "numba", "polars"}
    heavy = {"sklearn", "pandas", "scipy.stats", "scipy.optimize", "plotly.graph_objs"}
    assert not imported_by(folder, "fit", "t.csv") & heavy


def test_the_package_runs_as_a_module():
    done = subprocess.run([sys.executable, "-m", "kinfold", "--version"], capture_output=True, check=True)
    assert done.stdout.decode().strip() == f"kinfold {kinfold.__version__}"


@posix
@pytest.mark.parametrize("out", [None, "labels.csv", "new.parquet", "new.xlsx"])
def test_running_out_of_space_leaves_earlier_results_whole(folder, out):
    before = snapshot(folder / "o")
    command = (
        ("assign", "o/model.kinfold", "t.csv", "--out", f"o/{out}") if out else ("fit", "t.csv", "--out", "o")
    )
    # The limit comes in once the output's scratch folder is made, so that only the output meets it.
    setup = (
        "import resource\n"
        "def limit(event, details):\n"
        "    if event == 'tempfile.mkdtemp': resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))\n"
        "sys.addaudithook(limit)"
    )
    done = run(folder, *command, setup=setup)
    assert done.returncode == 1
    assert done.stderr.decode().startswith("Error: Cannot write")
    assert b"Traceback" not in done.stderr
    assert snapshot(folder / "o") == before


@posix
@pytest.mark.parametrize(("name", "code"), [("SIGINT", 130), ("SIGTERM", 143), ("SIGHUP", 129)])
def test_a_signal_while_writing_leaves_earlier_results_whole(folder, name, code):
    before = snapshot(folder / "o")
    setup = (
        "import signal\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "signal.signal(signal.SIGHUP, signal.SIG_DFL)\n"
        "def stop(event, details):\n"
        "    if event == 'open' and 'labels.csv' in str(details[0]):\n"
        f"        signal.raise_signal(signal.{name})\n"
        "sys.addaudithook(stop)"
    )
    done = run(folder, "fit", "t.csv", "-k", "3", "--out", "o", setup=setup)
    assert (done.returncode, b"Traceback" in done.stderr) == (code, False)
    assert snapshot(folder / "o") == before


@posix
def test_a_closed_pipe_and_the_c_locale_still_give_the_files(folder):
    customers(100).rename({"spend": "消费"}).write_csv(folder / "表.csv")
    locale = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    reading, writing = os.pipe()
    os.close(reading)
    done = run(folder, "fit", "表.csv", "-k", "2", "--out", "é", stdout=writing, env=locale)
    os.close(writing)
    assert done.stderr == b""
    assert "消费" in (folder / "é" / "labels.csv").read_text(encoding="utf-8")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize(
    "command", ["--help", "inspect t.csv --json", "assign o/model.kinfold t.csv --out a.csv"]
)
def test_standard_output_on_a_full_disk_gets_one_line(folder, command):
    with Path("/dev/full").open("wb") as full:
        done = run(folder, *command.split(), stdout=full, text=True)
    assert (done.returncode, done.stderr) == (1, "Error: [Errno 28] No space left on device\n")
    assert (folder / "a.csv").exists() == command.startswith("assign")


@posix
def test_closed_streams_still_give_the_files(folder):
    done = run(folder, "fit", "t.csv", "-k", "2", "--out", "new", preexec_fn=lambda: os.closerange(1, 3))
    assert done.returncode == 0
    assert (folder / "new" / "labels.csv").read_bytes() == (folder / "o" / "labels.csv").read_bytes()


@posix
def test_progress_shows_on_a_terminal(folder):
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "kinfold", "fit", "t.csv", "-k", "2"]
    terminal = os.environ | {"TERM": "xterm"}
    shown = b""
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=theirs, env=terminal) as child:
        os.close(theirs)
        with suppress(OSError):  # how Linux says that the other end has closed
            while chunk := os.read(ours, 4096):
                shown += chunk
        os.close(ours)
        printed = child.stdout.read()
    assert child.returncode == 0
    assert b"Writing the report" in shown
    assert b"\x1b" not in printed
