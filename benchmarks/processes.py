"""Measures one Python process. Keep the caller small: a child inherits its peak memory."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Usage:
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: str
    notices: str  # standard error


def run(*arguments, python=sys.executable, **variables):
    """Run to the end, with bytecode cached and OpenBLAS free to pick its best kernels, as for a user."""
    dropped = ("OPENBLAS_", "PYTHONDONTWRITEBYTECODE")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
    command = [python, *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as errors:
        streams = {"stdout": subprocess.PIPE, "stderr": errors, "text": True}
        began = time.perf_counter()
        with subprocess.Popen(command, env=environment | variables, **streams) as process:
            output = process.stdout.read()
            _, status, used = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        errors.seek(0)
        notices = errors.read()
    if status:
        raise RuntimeError(f"{command} ended with status {os.waitstatus_to_exitcode(status)}:\n{notices}")
    megabytes = used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Usage(seconds, used.ru_utime + used.ru_stime, megabytes, output, notices)
