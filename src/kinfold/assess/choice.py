"""Choosing the number of clusters."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kinfold.arrays import Array
from kinfold.assess import criteria
from kinfold.assess.automatic import choose_automatically, has_strays, pass_over_strays, peaks
from kinfold.assess.findings import Block, Choice, SweepPoint
from kinfold.assess.sampling import Sample, row_keys, sample_table
from kinfold.assess.scores import as_copies
from kinfold.assess.sweep import Sweep
from kinfold.assess.widening import FIRST_TOP, close_in, widen
from kinfold.backends import as_rows
from kinfold.backends.cpu.prepare import unit_rows
from kinfold.errors import InputError
from kinfold.methods import METHODS, fit_method

SWEPT_ROWS = 8_000
SWEPT_ROWS_OTHER_METHODS = 5_000
ROWS_PER_CLUSTER = 20  # in the sample, for the largest k that the user asks for
WIDEST = 250
EVERY_K_UP_TO = 40  # a longer range is swept in steps, and then closely around its best k

# The field of SweepPoint that each criterion reads, its sign, and the reason it gives.
CRITERIA = {
    "silhouette": ("silhouette", 1, "it has the highest silhouette"),
    "elbow": ("elbow", 1, "the cost curve bends most there"),
    "calinski-harabasz": ("calinski_harabasz", 1, "it has the highest Calinski-Harabasz index"),
    "davies-bouldin": ("davies_bouldin", -1, "it has the lowest Davies-Bouldin index"),
    "bic": ("bic", -1, "it has the lowest BIC"),
    "gap": ("gap", 1, "it is the first whose gap statistic the next does not clearly beat"),
}


def choose_k(
    matrix: Array,
    rng: np.random.Generator,
    *,
    ks: range | None = None,
    select: str = "auto",
    method: str = "kmeans",
    weights: Array | None = None,
    blocks: Sequence[Block] = (),
) -> Choice:
    """Sweep k over the rows of a finite matrix, or over a sample of many rows, and choose.

    `ks` is the user's range; a single k is kept, and the sweep then shows its surroundings. Without a range
    the sweep starts at 2..10, and `auto` widens it as far as there are signs of groups. `select` is `auto`
    or one of CRITERIA. `blocks` says which features are categories and dates.
    """
    if select != "auto" and select not in CRITERIA:
        raise InputError(f"There is no criterion {select!r}. Choose one of: auto, {', '.join(CRITERIA)}.")
    sweep, distinct = _start(matrix, weights, ks, method, blocks, rng)
    if ks and ks[0] > distinct:
        raise InputError(
            f"{ks[0]} clusters were asked for, but after encoding the table has only {distinct} distinct "
            f"row{'s' * (distinct != 1)}. Ask for at most {distinct}, or use more columns."
        )
    # Unasked, clusters of fewer than three rows on average are not tried.
    ceiling = min(distinct, max(2, len(sweep.matrix) // 3), WIDEST)
    allowed = range(ks[0], min(ks[-1], distinct) + 1) if ks else range(min(2, distinct), ceiling + 1)
    fixed = ks is not None and len(ks) == 1
    sweep.add(_surroundings(allowed[0], ceiling) if fixed else _first_ks(allowed, ks is None))

    gaps: dict[int, tuple[float, float]] = {}
    if len(allowed) == 1:
        k, reason = allowed[0], "it was asked for" if fixed else "the rows allow no other"
    elif METHODS[method].has_bic and select in ("auto", "bic"):
        k, reason = (
            fit_method(method, sweep.matrix, allowed, None, rng).k,
            "the mixture's own BIC is lowest there",
        )
        k = max(k, allowed[0])
        sweep.add(near for near in (k - 1, k, k + 1) if near in allowed)
    else:
        if select == "auto":
            pass_over_strays(sweep)
        if ks is None:
            widen(sweep, ceiling)
        if select == "gap":
            costs = {k: part.cost for k, part in sweep.partitions.items()}
            gaps = criteria.gap_statistic(sweep.matrix, sweep.sample.weights, sweep.metric, costs, rng)
        else:
            close_in(sweep, lambda: _choose(sweep, allowed, select, gaps)[0])
        k, reason = _choose(sweep, allowed, select, gaps)

    shown = [tried for tried in sorted(sweep.partitions) if tried in allowed or (fixed and tried > 1)]
    coarser, finer = _alternatives(sweep, shown, k)
    return Choice(
        k=k,
        select=select,
        reason=f"k = {k}, because {reason}.",
        coarser=coarser,
        finer=finer,
        sweep=_points(sweep, shown, gaps),
        sample=sweep.sample.indices,
        estimated=sweep.sample.estimated,
        warnings=() if fixed else _warnings(sweep, k, shown, ks, ceiling, distinct, gaps),
        steered=k in sweep.steered,
    )


def _start(
    matrix: Array,
    weights: Array | None,
    ks: range | None,
    method: str,
    blocks: Sequence[Block],
    rng: np.random.Generator,
) -> tuple[Sweep, int]:
    """Return a sweep at k = 1, and how many distinct rows it can tell apart."""
    metric = METHODS[method].metric

    def keys(rows: Array) -> Array:
        return row_keys(np.round(unit_rows(rows)[0], 6) if metric == "cosine" else rows)

    size = SWEPT_ROWS if METHODS[method].centered else SWEPT_ROWS_OTHER_METHODS
    size = max(size, ROWS_PER_CLUSTER * ks[-1]) if ks and METHODS[method].centered else size
    sample = sample_table(as_rows(matrix, weights, metric), weights, size, rng)
    distinct = len(np.unique(keys(matrix[sample.indices])))
    if sample.estimated and distinct < (ks[-1] if ks else 2):
        # The sample may have missed rare rows, and the count has to be true: take each distinct row once.
        mass = np.ones(len(matrix)) if weights is None else weights
        _, first, same = np.unique(keys(matrix), return_index=True, return_inverse=True)
        order = np.argsort(first)
        totals = np.bincount(same, mass)[order]
        sample = Sample(first[order][totals > 0], totals[totals > 0], estimated=True)
        distinct = len(sample.indices)
    return Sweep(matrix[sample.indices].astype(np.float64), sample, method, blocks, rng), distinct


def _first_ks(allowed: range, automatic: bool) -> list[int]:
    if automatic:
        return [k for k in allowed if k <= FIRST_TOP]
    steps = np.geomspace(allowed[0], allowed[-1], EVERY_K_UP_TO).round().astype(int).tolist()
    return list(allowed) if len(allowed) <= EVERY_K_UP_TO else [*allowed[:FIRST_TOP], *steps]


def _surroundings(k: int, ceiling: int) -> list[int]:
    near = range(2, max(FIRST_TOP, k + 2) + 1) if k <= FIRST_TOP + 2 else (k - 1, k + 1)
    return [k, *(other for other in near if other <= max(ceiling, k))]


def _choose(
    sweep: Sweep, allowed: range, select: str, gaps: dict[int, tuple[float, float]]
) -> tuple[int, str]:
    ks = [k for k in sorted(sweep.partitions) if k in allowed]
    if select == "auto":
        return choose_automatically(sweep, ks)
    name, sign, reason = CRITERIA[select]
    if select == "gap":
        return criteria.first_settled(gaps, ks), reason
    scores = {point.k: getattr(point, name) for point in _points(sweep, ks, gaps)}
    defined = [k for k in ks if scores[k] is not None]
    exact = criteria.is_exact(sweep.partitions[ks[-1]].cost, sweep.partitions[1].cost)
    if exact and scores[ks[-1]] is None and ks[-1] < len(sweep.matrix):
        return ks[-1], "every row then lies on its center"
    if not defined:
        return ks[0], "the criterion is undefined for so few rows"
    return max(defined, key=lambda k: sign * scores[k]), reason


def _points(sweep: Sweep, ks: Sequence[int], gaps: dict[int, tuple[float, float]]) -> tuple[SweepPoint, ...]:
    curve = sorted({1, *ks}) if ks[0] <= 2 else ks
    sags = dict(zip(curve, criteria.elbow(curve, [sweep.partitions[k].cost for k in curve]), strict=True))
    weights = sweep.sample.weights
    copies = 1.0 if weights is None else float(np.sum(as_copies(weights) / weights)) / len(weights)
    total = sweep.partitions[1].cost * copies
    points = []
    for k in ks:
        part = sweep.partitions[k]
        counted = replace(part, cost=part.cost * copies, mass=part.mass * copies)
        gap, gap_error = gaps.get(k, (None, None))
        points.append(
            SweepPoint(
                k=k,
                inertia=part.cost,
                silhouette=sweep.silhouette(k),
                elbow=float(sags[k]) if len(curve) > 2 else None,
                calinski_harabasz=criteria.calinski_harabasz(counted, total),
                davies_bouldin=criteria.davies_bouldin(part, sweep.metric),
                bic=None if METHODS[sweep.method].has_bic else criteria.bic(counted, total, sweep.metric),
                gap=gap,
                gap_error=gap_error,
                centers=part.centers,
                labels=part.labels,
            )
        )
    return tuple(points)


def _alternatives(sweep: Sweep, ks: Sequence[int], k: int) -> tuple[int | None, int | None]:
    """On each side of k, the silhouette's best peak, or failing that its best value."""
    tops = set(peaks(sweep, ks))

    def best(side: list[int]) -> int | None:
        side = [other for other in side if abs(other - k) > k / 8] or side  # 99 is no alternative to 100
        sound = [other for other in side if not has_strays(sweep, other)] or side
        return max(sound, key=lambda o: sweep.standing(o) * (1.1 if o in tops else 1), default=None)

    coarser = [other for other in ks if 1 < other < k]
    if k > FIRST_TOP:  # whoever finds 40 clusters too many will not be content with 35
        coarser = [other for other in coarser if other <= k / 2] or coarser
    return best(coarser), best([other for other in ks if other > k])


def _warnings(
    sweep: Sweep,
    k: int,
    shown: Sequence[int],
    ks: range | None,
    ceiling: int,
    distinct: int,
    gaps: dict[int, tuple[float, float]],
) -> tuple[str, ...]:
    warnings = []
    if distinct == 1:
        warnings.append("All rows are equal after encoding, so they form one cluster.")
    elif distinct < (ks[-1] if ks else FIRST_TOP) and distinct == shown[-1]:
        warnings.append(f"The table has only {distinct} distinct rows after encoding, so k stops there.")
    if ks and k == ks[0] > 2:
        warnings.append(
            f"The best k, {k}, is the lowest of those tried. A lower one may be better: widen -k."
        )
    elif ks and ks[0] > 2 and 1 < (groups := int(sweep.gaps(k).groups.max()) + 1) < ks[0]:
        warnings.append(f"Gaps part the rows into only {groups} groups. A lower k may be better: widen -k.")
    elif k == shown[-1] < (distinct if ks else ceiling) or (not ks and k == WIDEST):
        warnings.append(
            f"The best k, {k}, is the highest of those tried. A higher one may be better: widen -k."
        )
    if 1 in gaps and 2 in gaps and criteria.first_settled(gaps, [1, 2]) == 1:
        warnings.append("By the gap statistic a single cluster is enough: it finds no evidence of groups.")
    return tuple(warnings)
