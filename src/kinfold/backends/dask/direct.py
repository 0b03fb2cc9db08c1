"""A pass as one call to the workers, where each already holds the partitions of its tasks in memory.

The scheduler batches its messages, which adds about 20 ms to a pass. Tasks are pure, so whatever goes
wrong here, the caller can still hand them to the scheduler, which recovers or reports the cause.
"""

import asyncio
import pickle
from collections import defaultdict
from contextvars import copy_context
from typing import Any

from kinfold.backends.dask.cache import CALLED_WORKER

_SECONDS = 20  # a worker may hang, and a pass this long loses nothing by being scheduled


async def _run_own(plan: dict[str, list[Any]], dask_worker: Any) -> bytes:
    CALLED_WORKER.set(dask_worker)
    tasks, running = plan.get(dask_worker.address, []), []
    for task in tasks:
        inputs = {key: dask_worker.data[key] for key in task.dependencies}
        running.append(asyncio.wrap_future(dask_worker.executor.submit(copy_context().run, task, inputs)))
    answers = zip((task.key for task in tasks), await asyncio.gather(*running), strict=True)
    return pickle.dumps(dict(answers))  # which the scheduler passes on unopened


def plan_for(tasks: dict[Any, Any], homes: dict[Any, str]) -> dict[str, list[Any]] | None:
    """The tasks by worker, if the inputs of each have one home."""
    plan = defaultdict(list)
    for task in tasks.values():
        places = {homes.get(key, "") for key in task.dependencies}
        if len(places) != 1 or not (address := places.pop()):
            return None
        plan[address].append(task)
    return dict(plan)


def run_directly(client: Any, plan: dict[str, list[Any]]) -> dict[Any, Any]:
    """The answers that came back, by key."""
    try:  # asking every worker, since a call to one that has gone would wait for it to return
        replies = client.run(_run_own, plan, on_error="ignore", callback_timeout=_SECONDS)
    except (OSError, TimeoutError):
        return {}
    return {key: answer for reply in replies.values() for key, answer in pickle.loads(reply).items()}
