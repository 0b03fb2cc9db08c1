"""First centers, drawn from the rows."""

import math

import numpy as np

from kinfold.arrays import Array
from kinfold.backends.protocol import Rows


def natural_power(rows: Rows) -> float:
    """The power of distance that the rows' cost is."""
    return 1.0 if rows.metric == "manhattan" else 2.0


def seed_by_distance(rows: Rows, k: int, rng: np.random.Generator, power: float | None = None) -> Array:
    """Draw each center by weight * distance ** power from those before it.

    The cost's own power (the default) gives greedy k-means++: the best of several draws. Power 0 is
    uniform over distinct rows, and infinity is farthest-first.
    """
    exponent = 1.0 if power is None else power / natural_power(rows)
    trials = 2 + int(math.log(k)) if exponent == 1 else 1
    seeding = rows.start_seeding()
    chosen = [seeding.add_best(rows.draw(1, rng))]
    for uniforms in rng.random((k - 1, trials)):
        chosen.append(seeding.add_best(seeding.draw(exponent, uniforms)))
    return rows.take(np.array(chosen))


def seed_at_random(rows: Rows, k: int, rng: np.random.Generator) -> Array:
    """k different rows, drawn by weight."""
    return rows.take(rows.draw(k, rng, replace=False))
