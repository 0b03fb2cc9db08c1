"""Rows that follow one another in time. A series that drifts lingers and hurries, and so leaves clumps."""

from collections.abc import Sequence

import numpy as np

from kinfold.arrays import Array
from kinfold.assess.findings import Block

FEWEST_ROWS = 50  # enough to show a wide gap, and too few to show where a series lingered
DRIFTING = 2.5  # a random walk moves 4 times as far, squared, in four steps as in one; noise no farther
FORGOTTEN = 0.5  # the share of the squared distance between any two rows


def separate_observations(matrix: Array, blocks: Sequence[Block]) -> int:
    """How many of the rows (n, d) count as separate observations. Outside a panel or a series, all."""
    n = len(matrix)
    if panels := [each.observations for each in blocks if each.observations is not None]:
        return min(n, max(panels[0], FEWEST_ROWS))
    if n <= FEWEST_ROWS or (clock := _clock(matrix, blocks)) is None:
        return n
    others = [each.features.start for each in blocks if each.kind == "number" and each is not clock]
    series = matrix[:, others][np.argsort(matrix[:, clock.features.start], kind="stable")]

    def moved(lag: int) -> float:
        # The median passes over rare jumps: steady states with jumps between them are real groups.
        return float(np.median(np.square(series[lag:] - series[:-lag]).sum(axis=1)))

    if moved(4) <= DRIFTING * moved(1):
        return n
    lag, apart = 2, 2 * series.var(axis=0).sum()
    while n // lag > FEWEST_ROWS and moved(lag) < FORGOTTEN * apart:
        lag *= 2
    return max(n // lag, FEWEST_ROWS)


def _clock(matrix: Array, blocks: Sequence[Block]) -> Block | None:
    """The first date, or else a number that rises by an even step from each row to the next."""
    if dates := [each for each in blocks if each.kind == "date"]:
        return dates[0]
    numbers = [each for each in blocks if each.kind == "number"]
    steps = np.diff(np.sort(matrix[:, [each.features.start for each in numbers]], axis=0), axis=0)
    low, high = np.quantile(steps, [0.15, 0.85], axis=0)
    return next((each for each, even in zip(numbers, high < 1.2 * low, strict=True) if even), None)
