import sys
from dataclasses import dataclass

import pytest

from kinfold.cli import main


@dataclass(frozen=True)
class Run:
    code: int
    out: str
    error: str


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    """Run the command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run(*arguments, ok=True):
        monkeypatch.setattr(sys, "argv", ["kinfold", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        printed, code = capsys.readouterr(), stop.value.code
        result = Run(1, printed.out, code) if isinstance(code, str) else Run(code, printed.out, printed.err)
        assert (result.code == 0) == ok, result
        return result

    return run
