"""Arguments, progress and terminal output."""

import atexit
import gc
import io
import logging
import signal
import sys

from kinfold.cli.commands import app
from kinfold.cli.text import plain
from kinfold.errors import InputError


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr)  # looked up now, since a progress bar replaces it


def main() -> None:
    logging.getLogger("kinfold").setLevel(logging.INFO)
    logging.getLogger("kinfold").addHandler(_Notices())
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a terminal may not know the table's script
    # Imports make a million long-lived objects and little garbage; by default they are scanned over and over.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    # Leaving by an exception lets half-written files be cleared away.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name="kinfold")
    except InputError as error:
        sys.exit(f"Error: {plain(str(error))}")
    except MemoryError:
        sys.exit("Error: there is not enough memory for this table. Use fewer rows or columns.")
