"""Atomic counters, by which the threads of a team share out work from inside a kernel."""

import sys
from typing import Any

from numba import types

from kinfold.arrays import Array
from kinfold.backends.cpu.simd import I32, I64, address, call
from kinfold.backends.jit import inline, primitive
from kinfold.backends.threads import DONE, STOP, TICKET


@primitive
def count_up(_: Any, gate: Any, at: Any) -> Any:
    """Add 1 to gate[at] and return what it was."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.atomic_rmw("add", address(context, builder, gate, *args), I64(1), "acq_rel")

    return types.int64(gate, types.intp), generate


@primitive
def _peek(_: Any, gate: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(address(context, builder, gate, *args), "acquire", 8, typ=I64)

    return types.int64(gate, types.intp), generate


@primitive
def _give_way(_: Any) -> Any:
    name = "SwitchToThread" if sys.platform == "win32" else "sched_yield"
    return types.int32(), lambda context, builder, *_: call(builder, name, I32, [])


@inline
def next_ticket(gate: Array) -> int:
    """The next task's number; a huge one once the job is called off."""
    return 1 << 62 if _peek(gate, STOP) else count_up(gate, TICKET)


@inline
def wait_for(gate: Array, tasks: int) -> bool:
    """Wait until this many tasks are done. False if the job ends instead."""
    spins = 0
    while _peek(gate, DONE) < tasks and not _peek(gate, STOP):
        spins += 1
        if spins > 2000:  # the thread we wait for may need this core
            _give_way()
    return not _peek(gate, STOP)
