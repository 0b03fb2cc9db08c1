"""Arguments, progress and terminal output."""

import atexit
import gc
import io
import logging
import os
import signal
import sys
from pathlib import Path
from typing import TextIO

from kinfold.cli.commands import app
from kinfold.cli.guard import OUT_OF_MEMORY
from kinfold.cli.text import plain
from kinfold.errors import InputError


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr)  # looked up now, since a progress bar replaces it


def _nowhere() -> TextIO:
    return Path(os.devnull).open("w", encoding="utf-8")


def _prepare_streams() -> None:
    sys.stdout, sys.stderr = sys.stdout or _nowhere(), sys.stderr or _nowhere()  # None when closed
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a terminal may not know the table's script


def _skip_last_collection() -> None:
    if "triton" not in sys.modules:  # which would print its uncollected objects as leaks
        gc.freeze()


def main() -> None:
    logging.getLogger("kinfold").setLevel(logging.INFO)
    logging.getLogger("kinfold").addHandler(_Notices())
    _prepare_streams()
    # Imports make a million long-lived objects and little garbage; by default they are scanned over and over.
    gc.set_threshold(500_000)
    atexit.register(_skip_last_collection)
    # Leaving by an exception lets half-written files be cleared away.
    for ending in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(ending) != signal.SIG_IGN:  # as under nohup
            signal.signal(ending, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name="kinfold")
    except InputError as error:
        sys.exit(f"Error: {plain(str(error))}")
    except OSError as error:  # standard output on a full disk, for one
        sys.stdout = _nowhere()  # or Python would try to flush it again, and complain
        sys.exit(f"Error: {plain(str(error))}")
    except MemoryError:
        sys.exit(OUT_OF_MEMORY)
    except getattr(sys.modules.get("torch"), "OutOfMemoryError", ()):
        sys.exit("Error: The GPU ran out of memory. Stop other programs that use it, or drop --device.")
