"""Checks for the commands that install things, take minutes or never end, and so are not run."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


def check_pip(words):
    """`tests/install/` runs these for real."""
    line = " ".join(words)
    for extras in re.findall(r"\[(.*?)\]", line):
        assert set(extras.split(",")) <= set(PROJECT["project"]["optional-dependencies"]), line
    assert set(re.findall(r"--group (\S+)", line)) <= set(PROJECT["dependency-groups"]), line
    assert not any(re.fullmatch(r"kinfold(\[.*\])?", word) for word in words), "kinfold is not on PyPI"


def check_make(words):
    subprocess.run(["make", "--dry-run", *words[1:]], cwd=ROOT, check=True, capture_output=True)


def check_apt(words):
    assert words[1] == "install" and words[2:], words


def check_dask(words):
    """Click reads every option before it obeys `--help`."""
    subprocess.run([sys.executable, "-m", "dask", *words[1:], "--help"], check=True, capture_output=True)


def check_benchmark(words):
    name = words[2].replace(".", "/") + ".py" if words[1] == "-m" else words[1]
    source = (ROOT / name).read_text()
    assert all(word.split("=")[0] in source for word in words if word.startswith("--")), words


CHECKS = {
    r"pip install ": check_pip,
    r"make\b": check_make,
    r"apt-get ": check_apt,
    r"dask (scheduler|worker)\b": check_dask,
    r"python (-m )?benchmarks[./]": check_benchmark,
}
