"""Stop with advice just before the system would kill the process for its memory."""

import math
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from kinfold.study.memory import ADVICE, available_memory

OUT_OF_MEMORY = f"Error: there is not enough memory for this table. {ADVICE}"

_FASTEST_GROWTH = 8 * 2**30  # bytes a second
_SHORTEST_WAIT, _MARGIN = 0.002, 2**26
_SHOW_CURSOR = "\x1b[?25h\n"  # the progress bar hides it


@contextmanager
def guarding_memory() -> Iterator[None]:
    """For the table that an estimate lets through. The block must write no file: nothing can unwind it,
    since Python would not interrupt the one long call that takes the last of the memory."""
    finished, at_start = threading.Event(), available_memory()
    margin = min(_MARGIN, at_start / 16)

    def watch() -> None:
        room = at_start
        while room >= margin:
            if finished.wait(max(_SHORTEST_WAIT, (room - margin) / _FASTEST_GROWTH)):
                return
            room = available_memory()
        print(_SHOW_CURSOR * sys.stderr.isatty() + OUT_OF_MEMORY, file=sys.stderr, flush=True)
        os._exit(1)

    if math.isfinite(at_start):
        threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
