"""Putting the partitions in the kernels' form, once, and learning their sizes."""

from collections.abc import Callable
from typing import Any, NamedTuple
from uuid import uuid4

import dask.array as da
import numpy as np
from dask.task_spec import Task

from kinfold.arrays import Array
from kinfold.backends.cpu.prepare import TYPICAL_ROWS, check_shape, frozen, unit_rows
from kinfold.backends.dask.partitions import Partitions
from kinfold.backends.dask.scheduling import Scheduler, current_scheduler
from kinfold.backends.protocol import Metric
from kinfold.errors import InputError


class _Survey(NamedTuple):
    n: int
    ready: bool  # the kernels can read the block as it is
    middle: Array  # a typical row
    aimless: bool  # under the cosine, some row has no direction


def checked(block: Any, d: int) -> Array:
    """The block, if it has the columns that its collection declares."""
    if np.ma.is_masked(block):
        block = block.astype(np.float64).filled(np.nan)
    block = np.asarray(block)
    if block.ndim != 2 or block.shape[1] != d:
        raise InputError(f"A partition has shape {block.shape}, but all must be rows of {d} columns.")
    if len(block):
        check_shape(block.shape)
    return block


def _prepare(block: Any, d: int, dtype: np.dtype[Any], metric: Metric) -> Array:
    block = frozen(checked(block, d), dtype)
    return unit_rows(block)[0] if metric == "cosine" else block


def _survey(given: Any, d: int, dtype: np.dtype[Any], metric: Metric) -> _Survey:
    block = checked(given, d)
    ready = block is given and block.dtype == dtype and block.flags.c_contiguous
    some = np.sort(block[:: 1 + len(block) // TYPICAL_ROWS], axis=0)
    aimless = metric == "cosine" and not block.any(axis=1).all()
    return _Survey(len(block), ready, some[len(some) // 2 :][:1].astype(np.float64), aimless)


def _weigh(weights: Array) -> tuple[int, float]:
    return len(weights), float(weights.sum()) if (weights >= 0).all() else np.nan


def _voting(block: Array, weights: Array | None = None) -> Array:
    """A row with no direction is equally far from every center, so it has no say in where they go."""
    return np.where(block.any(axis=1), 1.0 if weights is None else weights, 0.0)


def _each(scheduler: Scheduler, function: Callable[..., Any], array: Any, *arguments: Any) -> list[Any]:
    name = f"{function.__name__.strip('_')}-{uuid4().hex}"
    tasks = [
        Task((name, i), function, block, *arguments) for i, block in enumerate(scheduler.references(array))
    ]
    return scheduler.run({task.key: task for task in tasks}, [task.key for task in tasks])


def _sized(array: Any, sizes: tuple[int, ...]) -> Any:
    return da.Array(array.dask, array.name, (sizes, *array.chunks[1:]), meta=array)


def _aligned(scheduler: Scheduler, weights: Any, sizes: tuple[int, ...]) -> tuple[Any, Array]:
    """The weights in chunks of these sizes, and each chunk's total."""
    lengths, totals = zip(*_each(scheduler, _weigh, weights), strict=True)
    if sum(lengths) != sum(sizes) or not 0 < sum(totals) < np.inf:
        raise InputError(
            f"Give one weight for each of the {sum(sizes)} rows: finite, not negative, and not all zero."
        )
    if lengths == sizes:
        return _sized(weights, sizes), np.array(totals)
    return _aligned(scheduler, scheduler.hold(_sized(weights, lengths).rechunk((sizes,)))[0], sizes)


def hold(source: Any, weights: Any, dtype: np.dtype[Any], metric: Metric) -> Partitions:
    """Persist the rows. Where the user has already done so in the right form, theirs are used."""
    scheduler, form = current_scheduler(), (source.shape[1], dtype, metric)
    prepared = source.map_blocks(_prepare, *form, meta=np.empty((0, 0), dtype))
    as_given = scheduler.is_held(source) and source.dtype == dtype and metric != "cosine"
    blocks, *given = scheduler.hold(source if as_given else prepared, *([] if weights is None else [weights]))
    surveys = _each(scheduler, _survey, blocks, *form)
    if not all(survey.ready or not survey.n for survey in surveys):
        (blocks,) = scheduler.hold(prepared)
    sizes = tuple(survey.n for survey in surveys)
    if not any(sizes):
        raise InputError("The input has no rows. Give at least one.")
    blocks, masses = _sized(blocks, sizes), np.array(sizes, np.float64)
    if given:
        weights, masses = _aligned(scheduler, given[0], sizes)
    if any(survey.aimless for survey in surveys):
        pairs = (blocks, "ij", weights, "i") if given else (blocks, "ij")
        votes = da.blockwise(_voting, "i", *pairs, concatenate=True, align_arrays=False, meta=np.empty(0))
        (votes,) = scheduler.hold(votes)
        if any(total for _, total in _each(scheduler, _weigh, votes)):
            weights, masses = _aligned(scheduler, votes, sizes)
    middles = np.sort(np.concatenate([survey.middle for survey in surveys]), axis=0)
    return Partitions(scheduler, blocks, weights, masses, middles[len(middles) // 2], metric)
