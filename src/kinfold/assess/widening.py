"""Widening the sweep by itself, for as long as there are signs of more groups."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from kinfold import kmeans
from kinfold.assess.automatic import is_drowned
from kinfold.assess.gaps import LIKELY, measure_gaps
from kinfold.assess.sweep import Sweep

FIRST_TOP = 10
STEP = 1.2  # between the rungs of a wide sweep
PROBES = (36, 100)
PROBE_PAIRS = 16
PROBE_ROWS_PER_CLUSTER = 16
FLAT_DIMENSIONS = 4


def widen(sweep: Sweep, ceiling: int) -> None:
    """Add ever larger ks, up to ceiling, while the best lie near the edge; then close in on the best."""
    reach = _probed_reach(sweep, ceiling)
    while (top := max(sweep.partitions)) < ceiling and (
        top < reach or _crowds_the_edge(sweep) or _finest_by_gaps(sweep) == top
    ):
        sweep.add([min(max(top + 1, round(top * STEP)), ceiling)])
    close_in(sweep, lambda: _finest_by_gaps(sweep))
    close_in(sweep, lambda: _best_beyond_first(sweep))
    if (best := _best_beyond_first(sweep)) > FIRST_TOP:
        sweep.add(k for k in (best - 2, best + 2) if k <= ceiling)


def close_in(sweep: Sweep, best: Callable[[], int]) -> None:
    """Halve the unswept stretches beside the best k until there are none."""
    while True:
        ks, k = sorted(sweep.partitions), best()
        beside = ks[max(ks.index(k) - 1, 1) : ks.index(k) + 2]
        if not (middles := {(k + other) // 2 for other in beside if abs(k - other) > 1}):
            return
        sweep.add(middles)


def _best_beyond_first(sweep: Sweep) -> int:
    """The silhouette's highest peak past the first range, where a few coarse clusters cannot outshine it."""
    ks = sorted(sweep.partitions)
    rising = [k for below, k in pairwise(ks) if k >= FIRST_TOP and sweep.standing(k) > sweep.standing(below)]
    return max(rising, key=sweep.standing, default=ks[1])


def _finest_by_gaps(sweep: Sweep) -> int:
    """The largest k past the first range that gaps part completely, where the silhouette cannot lead."""
    ks = [k for k in sorted(sweep.partitions, reverse=True) if k >= FIRST_TOP and is_drowned(sweep, k)]
    return next((k for k in ks if sweep.gaps(k).complete), 1)


def _crowds_the_edge(sweep: Sweep) -> bool:
    """Whether one of the last ks is the best so far, and owes that to gaps and not to ever smaller cells."""
    ks = sorted(sweep.partitions)[1:]
    best = max(ks[len(ks) // 2 :], key=sweep.standing)
    if best not in ks[-2:]:
        return False
    return bool(np.mean(sweep.gaps(best).strength >= LIKELY) >= 0.3)


def _probed_reach(sweep: Sweep, ceiling: int) -> int:
    """Look at far larger ks. From a distance, many small groups pass for one even cloud."""
    best = max(sweep.standing(k) for k in sweep.partitions)
    # In more dimensions groups cannot tile the space, so the first probe already sees their gaps.
    probes = PROBES if sweep.terrain(1).points.shape[1] <= FLAT_DIMENSIONS else PROBES[:1]
    most = min(len(sweep.matrix) // PROBE_ROWS_PER_CLUSTER, ceiling)
    reach = 0
    for k in sorted({min(k, most) for k in probes if min(k, most) > 1.5 * FIRST_TOP}):
        labels = kmeans.quick_fit(sweep.rows, k, sweep.rng).labels
        if (sweep.score(labels) or 0.0) < 0.7 * best:
            continue
        share = float(np.mean(measure_gaps(sweep.terrain(k), labels, k, PROBE_PAIRS).strength >= LIKELY))
        if share >= 0.25:
            reach = max(reach, round(k * min(1.0, 1.5 * share)))
    return reach
