"""Installs the committed tree as a stranger would, outside the checkout. `make test-install` runs this.

It takes minutes and downloads gigabytes, so its name keeps it out of a plain `pytest`. It needs uv.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.end_to_end.tables import customers
from tests.expenses.ledgers import ledger

ROOT = Path(__file__).parents[2]
UV = sys.executable, "-m", "uv"
NOBODY = 65534
EXTRAS = {
    "text": ("fit", "ledger.csv", "--type", "description=text", "--text-model", "Xenova/all-MiniLM-L6-v2"),
    "dask": ("fit", "customers.csv", "-k", "3", "--scheduler", "local"),
    "gpu": ("fit", "customers.csv", "-k", "3", "--device", "cuda"),
}


def call(*command, **settings):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **settings)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@dataclass(frozen=True)
class Install:
    """A virtual environment, beside a folder of tables to work in."""

    folder: Path
    source: str

    @classmethod
    def make(cls, folder, python, source):
        call(*UV, "venv", "--no-python-downloads", "--python", python, folder / "venv")
        (folder / "work").mkdir()
        customers(1000).write_csv(folder / "work" / "customers.csv")
        ledger().write_csv(folder / "work" / "ledger.csv")
        return cls(folder, source)

    def choose(self, extra=""):
        """Leave nothing installed but what this extra needs."""
        wanted = f"kinfold{extra and f'[{extra}]'} @ {self.source}"
        call(*UV, "pip", "install", "--exact", "--python", self.folder / "venv", wanted, cwd=self.folder)

    def kinfold(self, *arguments, variables=(), **settings):
        kept = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "NUMBA"))}
        settings |= {"cwd": self.folder / "work", "env": kept | dict(variables), "text": True}
        command = [self.folder / "venv" / "bin" / "kinfold", *arguments]
        return subprocess.run(command, capture_output=True, check=False, **settings)

    def assert_compiles_once(self, **settings):
        first, second = (self.kinfold("fit", "customers.csv", **settings) for _ in range(2))
        assert (first.returncode, first.stderr.count("Compiling"), "once" in first.stderr) == (0, 1, True), (
            first
        )
        assert (second.returncode, second.stderr, second.stdout) == (0, "", first.stdout)


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone")
    call("git", "clone", ROOT, folder)
    return folder


@pytest.fixture(scope="module")
def wheel(clone):
    """Built from the source archive, which is thereby tested too."""
    call(*UV, "build", cwd=clone)
    return next(clone.glob("dist/*.whl"))


@pytest.fixture(scope="module", params=["3.11-wheel", "3.11-git", "3.13-wheel", "3.13-git"])
def install(request, clone, wheel, tmp_path_factory):
    python, way = request.param.split("-")
    source = wheel.as_uri() if way == "wheel" else f"git+{clone.as_uri()}"
    folder = tmp_path_factory.mktemp("install")
    yield Install.make(folder, python, source)
    shutil.rmtree(folder)


def test_the_wheel_holds_every_file_of_the_package(clone, wheel):
    tracked = call("git", "ls-files", cwd=clone / "src").stdout.split()
    assert "kinfold/py.typed" in tracked
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name} == set(tracked)


def test_every_command_works_with_no_extra(install):
    install.choose()
    install.assert_compiles_once()
    model = "customers-kinfold/model.kinfold"
    for arguments in [
        ("assign", model, "customers.csv", "--out", "labelled.xlsx"),
        ("inspect", "labelled.xlsx"),
        ("rename", model, "0=First"),
        ("compare", "customers.csv", "-k", "3", "--scale", "auto"),
        ("expenses", "ledger.csv", "--country", "GB"),
    ]:
        done = install.kinfold(*arguments)
        assert done.returncode == 0, done


@pytest.mark.parametrize("extra", EXTRAS)
def test_a_missing_extra_names_its_install_command(install, extra):
    install.choose()
    done = install.kinfold(*EXTRAS[extra])
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1), done
    assert f'pip install ".[{extra}]"' in done.stderr


@pytest.mark.parametrize("extra", EXTRAS)
def test_an_extra_brings_all_that_it_needs(install, extra):
    """Without a card, tests/conftest.py has Triton's interpreter stand in for one."""
    install.choose(extra)
    done = install.kinfold(*EXTRAS[extra])
    assert done.returncode == 0, done
    assert "Traceback" not in done.stderr
    assert "leaked" not in done.stderr


@pytest.mark.parametrize("home", ["own", "read-only"])
def test_a_read_only_install_compiles_once(wheel, home):
    """Root may write anywhere, so it hands over to another user, who can reach the system's Python."""
    root = os.geteuid() == 0
    with tempfile.TemporaryDirectory() as name:
        folder, python = Path(name), shutil.which("python3", path=os.defpath) if root else sys.executable
        install = Install.make(folder, python, wheel.as_uri())
        install.choose()
        (folder / "tmp").mkdir()
        (folder / "own").mkdir()
        (folder / "read-only").mkdir()
        for each in (folder / "read-only", *(folder / "venv").glob("lib/**/")):
            each.chmod(0o555)
        folder.chmod(0o755)
        for each in ("work", "tmp", "own") if root else ():
            os.chown(folder / each, NOBODY, NOBODY)
        variables = {
            "HOME": folder / home,
            "XDG_CACHE_HOME": folder / home / "cache",
            "TMPDIR": folder / "tmp",
        }
        user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if root else {}

        install.assert_compiles_once(variables=variables, **user)
        assert not list(folder.glob("venv/**/*.nbi"))
        assert list(folder.glob("own/**/*.nbi" if home == "own" else "tmp/**/*.nbi"))
