"""Passes over held partitions."""

from collections.abc import Callable
from functools import reduce
from typing import Any, TypeVar
from uuid import uuid4

import numpy as np
from dask.task_spec import DataNode, Task, TaskRef

from kinfold.arrays import Array
from kinfold.backends.dask.scheduling import Scheduler
from kinfold.backends.dask.tasks import Place, visit
from kinfold.backends.protocol import Metric

Answer = TypeVar("Answer")

# More answers than this, or more bytes of them, are merged on the workers.
_GATHERED, _GATHERED_BYTES = 512, 1 << 24
_FAN_IN = 16


def _merge(combine: Callable[[Answer, Answer], Answer], *answers: list[Answer]) -> list[Answer]:
    return [reduce(combine, (answer for (answer,) in answers))]


class Partitions:
    """The partitions that have rows, numbered in order."""

    def __init__(
        self, scheduler: Scheduler, blocks: Any, weights: Any, masses: Array, origin: Array, metric: Metric
    ) -> None:
        sizes = np.array(blocks.chunks[0], np.int64)
        used = np.flatnonzero(sizes)
        self.scheduler, self.origin, self.masses, self._metric = scheduler, origin, masses[used], metric
        self.weighted, self.edges = weights is not None, np.r_[0, sizes[used].cumsum()]
        self._places = [Place(i, int(self.edges[i]), int(n)) for i, n in enumerate(sizes[used])]
        every = scheduler.references(blocks)
        every_weight = scheduler.references(weights) if self.weighted else [None] * len(every)
        self._data = [(every[i], every_weight[i]) for i in used]
        nbytes = (sizes[used] * blocks.shape[1] * blocks.dtype.itemsize).tolist()
        self._groups = scheduler.arrange(self._data, nbytes)

    def _visits(
        self, task: Callable[..., Any], shared: Any, groups: list[list[int]], own: dict[int, Any]
    ) -> list[Any]:
        name, visits = f"{task.__name__}-{uuid4().hex}", []
        for group in groups:
            stops = [(self._places[i], own.get(i, ())) for i in group]
            data = (part for i in group for part in self._data[i])
            visits.append(Task((name, group[0]), visit, task, self._metric, shared, stops, *data))
        return visits

    def map(
        self, task: Callable[..., Answer], *shared: Any, own: dict[int, Any] | None = None
    ) -> list[Answer]:
        """task(rows, place, *shared) for each partition in order, or only for those with `own` arguments."""
        groups = [[i for i in group if own is None or i in own] for group in self._groups]
        groups = [group for group in groups if group]
        visits = self._visits(task, shared, groups, own or {})
        answers = self.scheduler.run({one.key: one for one in visits}, [one.key for one in visits])
        found = {
            i: answer for pair in zip(groups, answers, strict=True) for i, answer in zip(*pair, strict=True)
        }
        return [found[i] for i in sorted(found)]

    def fold(
        self,
        task: Callable[..., Answer],
        combine: Callable[[Answer, Answer], Answer],
        nbytes: int,
        *shared: Any,
    ) -> Answer:
        """Every partition's answer, of about `nbytes`, combined in an order that ignores the workers."""
        count = len(self._places)
        if count <= _FAN_IN or (count <= _GATHERED and count * nbytes <= _GATHERED_BYTES):
            return reduce(combine, self.map(task, *shared))
        arguments = DataNode(f"arguments-{uuid4().hex}", shared)  # sent once to each worker
        level = self._visits(task, TaskRef(arguments.key), [[i] for i in range(count)], {})
        tasks = [arguments, *level]
        while len(level) > 1:
            name, below = f"merge-{uuid4().hex}", [TaskRef(one.key) for one in level]
            starts = range(0, len(below), _FAN_IN)
            level = [Task((name, i), _merge, combine, *below[i : i + _FAN_IN]) for i in starts]
            tasks += level
        return self.scheduler.run({one.key: one for one in tasks}, [level[0].key])[0][0]

    def spread(
        self, task: Callable[..., Answer], homes: Array, *values: Array, shared: tuple[Any, ...] = ()
    ) -> tuple[list[Answer], Array]:
        """Send each item's values to its home partition.

        Returns the answers, and the order that puts their joined items back as they were asked.
        """
        order = homes.argsort(kind="stable")
        numbers, firsts = np.unique(homes[order], return_index=True)
        pieces = zip(*(np.split(value[order], firsts[1:]) for value in values), strict=True)
        own = dict(zip(numbers.tolist(), pieces, strict=False))
        return self.map(task, *shared, own=own), order.argsort()
