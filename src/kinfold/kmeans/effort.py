"""How much searching a problem gets. It follows from the shape alone, so a seed fixes the result."""

from typing import NamedTuple

from kinfold.backends.protocol import Rows
from kinfold.kmeans.polishing import swap_cycles

GROWTH = 4  # from one sample to the next
MANY_CENTERS = 32  # from here on, restarts all end at much the same cost, and only moving centers helps

# CPU cycles for each center that any search may spend, however few the rows.
_BREATHING_ALLOWANCE, _SWAPPING_ALLOWANCE = 6e5, 3e6


class Swaps(NamedTuple):
    trials: int
    patience: int  # failures in a row that end the swapping
    enough: bool  # no other search is needed


def largest_sample(k: int) -> int:
    return max(250_000, 250 * k)


def most_fetched(k: int) -> int:
    """The remote rows that a search may bring to this machine: enough to tell close optima apart."""
    return max(largest_sample(k), 2000 * k)


def sample_sizes(rows: Rows, k: int) -> list[int]:
    """Ascending. A sparse sample must be large before it is cheaper than its dense centers."""
    smallest, sizes = max(2000, 30 * k, 20 * rows.d / max(rows.density, 1)), []
    size = min(rows.n // GROWTH, largest_sample(k))
    while size >= smallest and k > 1:
        sizes.append(size)
        size //= GROWTH
    return sizes[::-1]


def _is_sparse(rows: Rows) -> bool:
    """Then each step is dear however few the rows, since the centers are dense."""
    return rows.density < rows.d / 10


def rivals_for(rows: Rows, k: int, effort: float) -> int:
    """Independent searches on the first sample, which the next one judges."""
    return 3 if effort >= 1 and 1 < k < MANY_CENTERS and not _is_sparse(rows) else 1


def _breaths_in_bulk(rows: Rows, whole: int, k: int, first: bool) -> float:
    """By microseconds on a large GPU, where a breath has a fixed price of many passes over a sample."""
    per_row = rows.d * 1.6e-6 + k * (rows.d * 4e-9 + 3.5e-7)
    breath = 4000 + 0.015 * k * rows.d + 25 * rows.n * per_row
    share = min(k, 32) * (500 + whole * per_row / 2)
    return max(share / breath, 40_000 / breath, 4) if first else share / breath


def breaths_for(rows: Rows, whole: int, k: int, effort: float, first: bool = False) -> int:
    """For a sample of `whole` rows, the `first` or a later one. Each gets a like share of time."""
    if rows.bulk:
        return int(effort * min(_breaths_in_bulk(rows, whole, k, first), 2 * k + 2, 40))
    per_row, fixed = 12 * (10 + rows.density * (0.5 + k / 32)), 4e5 + 120 * k * rows.d
    cycles = fixed + rows.n * per_row
    share = min(max(k / 10, 0.6), 10 if rows.density < 32 else 4)
    share *= (fixed + whole * per_row) / cycles if _is_sparse(rows) else whole / rows.n
    least = 2 if _is_sparse(rows) else 4
    return int(effort * min(max(least, share, _BREATHING_ALLOWANCE * k / cycles), 2 * k + 2, 40))


def swaps_for(rows: Rows, k: int, effort: float) -> Swaps:
    patience = int(effort * k * k * (3 if k > 3 else 1.5)) + 1
    # The more rows a cluster has, the less single rows matter.
    affordable = effort * _SWAPPING_ALLOWANCE * k * min(1, 60 * k / rows.n) ** 2 / swap_cycles(rows, k)
    enough = affordable >= patience
    return Swaps(int(min(affordable, 4 * patience) if enough else affordable / 20), patience, enough)
