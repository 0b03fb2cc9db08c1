"""Run a native parser in a process of its own.

On a damaged file such code may panic, or abort on asking for terabytes. No `except` survives that.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from typing import TypeVar

from kinfold.errors import InputError

Value = TypeVar("Value")


class ParserError(Exception):
    """The process failed. The text is the first line of what it raised, and empty if it died."""


def isolated(parse: Callable[[], Value], memory: int) -> Value:
    """Return `parse()`, which must pickle. Linux holds its process to `memory` bytes."""
    done = subprocess.run(
        [sys.executable, "-P", "-c", f"from {__name__} import serve; serve({memory})"],
        input=pickle.dumps(parse),
        capture_output=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "RUST_BACKTRACE": "0"},
        check=False,
    )
    if done.returncode:
        raise ParserError
    outcome: Value | Exception = pickle.loads(done.stdout)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def serve(memory: int) -> None:
    """The other end of `isolated`."""
    parse = pickle.load(sys.stdin.buffer)
    if sys.platform == "linux":
        import resource

        limits = [each for each in resource.getrlimit(resource.RLIMIT_DATA) if each != resource.RLIM_INFINITY]
        resource.setrlimit(resource.RLIMIT_DATA, (min([memory, *limits]),) * 2)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        outcome = parse()
    except InputError as refusal:
        outcome = refusal
    except BaseException as error:  # a Rust panic is no Exception
        outcome = ParserError(str(error).partition("\n")[0][:200])
    pickle.dump(outcome, sys.stdout.buffer)
