"""How much each source column does to separate the clusters, and when that should worry the reader."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kinfold.arrays import Array
from kinfold.explain import wording
from kinfold.explain.result import Cluster, Influence, Profile, ShareProfile
from kinfold.explain.sample import Sample, ratio

_DOMINANT = 0.6
_REDUNDANT, _RELATED = 0.9, 0.75  # correlations
_COLUMNS_COMPARED = 200


@dataclass(frozen=True, eq=False)
class Spread:
    """The encoded rows of a sample, taken apart into what the groups explain and what they do not."""

    mean: Array  # (d,)
    rows: Array  # (m, d), less the mean
    centers: Array  # (g, d), less the mean
    between: Array  # (d,), weighted sums of squares
    total: Array  # (d,)

    @classmethod
    def of(cls, matrix: Array, sample: Sample) -> Self:
        rows = matrix[sample.rows].astype(np.float64, copy=False)
        mean = sample.weights @ rows / sample.weights.sum()
        rows -= mean
        sums = np.column_stack([sample.sum_by_group(feature) for feature in rows.T])
        centers = ratio(sums, sample.totals[:, None])
        total = np.einsum("i,ij,ij->j", sample.weights, rows, rows)
        return cls(mean, rows, centers, sample.totals @ centers**2, total)


def measure_influence(spread: Spread, features: Mapping[str, slice]) -> tuple[Influence, ...]:
    """Split the between-cluster sum of squares among the source columns, largest part first."""
    between = np.array([spread.between[block].sum() for block in features.values()])
    total = np.array([spread.total[block].sum() for block in features.values()])
    if between.sum() <= 1e-12 * total.sum():  # one cluster: what is left is rounding
        between[:] = 0
    shares, explained = ratio(between, between.sum()), ratio(between, total).clip(0, 1)
    found = map(Influence, features, shares.tolist(), explained.tolist())
    return tuple(sorted(found, key=lambda each: -round(each.share, 9)))


def dominance_warnings(
    influence: Sequence[Influence], spread: Spread, features: Mapping[str, slice], sample: Sample
) -> Iterator[str]:
    """Warn when one column, or one fact repeated in several columns, makes the split."""
    first = influence[0]
    # Of two columns one always has half; the more there are, the less it takes to be out of proportion.
    if len(influence) > 1 and first.share >= (0.85 if len(influence) == 2 else _DOMINANT):
        yield (
            f"One column, {first.column!r}, makes {wording.percent(first.share)} of the separation, so the "
            "clusters mostly restate it. If that is not what you want, lower its --weight or --ignore it."
        )
        return
    for group in _alike(influence, spread, features, sample, _REDUNDANT):
        share = sum(each.share for each in group)
        if share >= 0.5 and 1 < len(group) < len(influence):
            columns = wording.listing([repr(each.column) for each in group], 8)
            yield (
                f"{columns} say much the same thing, and together make {wording.percent(share)} of the "
                "separation. To see what else divides the rows, keep one of them and --ignore the others."
            )


def kin_of(
    influence: Sequence[Influence], spread: Spread, features: Mapping[str, slice], sample: Sample
) -> dict[str, str]:
    """Map each column to the most influential one that is closely related to it."""
    groups = _alike(influence, spread, features, sample, _RELATED)
    return {each.column: group[0].column for group in groups for each in group}


def _alike(
    influence: Sequence[Influence],
    spread: Spread,
    features: Mapping[str, slice],
    sample: Sample,
    least: float,
) -> Iterator[list[Influence]]:
    """Group columns whose most telling features agree, inside the clusters as well as across them.

    Far-apart clusters make any two columns correlate, so agreement across them is not enough.
    """
    influence = influence[:_COLUMNS_COMPARED]
    blocks = [features[each.column] for each in influence]
    leading = [block.start + int(spread.between[block].argmax()) for block in blocks]
    scale = np.sqrt(ratio(sample.weights[:, None], spread.total[leading]))
    whole = spread.rows[:, leading] * scale
    inner = whole - spread.centers[:, leading][sample.groups] * scale
    across, within = whole.T @ whole, inner.T @ inner
    own = np.diag(within)
    alike = (abs(across) >= least) & (np.sign(across) * within >= 0.3 * (own[:, None] + own) - 1e-9)
    free = np.ones(len(influence), bool)
    for index in range(len(influence)):
        if free[index]:
            yield [influence[member] for member in np.flatnonzero(alike[index] & free).tolist()]
            free &= ~alike[index]


def missingness_warnings(profiles: Sequence[Profile], clusters: Sequence[Cluster]) -> Iterator[str]:
    """Warn when the rows of a cluster mostly share a blank that other rows do not."""
    blanks = [each for each in profiles if isinstance(each, ShareProfile) and each.aspect == "blank"]
    told: set[str] = set()
    for group, cluster in enumerate(clusters):
        if found := [each for each in blanks if each.effects[group, 0] >= 0.5 and each.column not in told]:
            told.update(each.column for each in found)
            worst = max(found, key=lambda each: each.effects[group, 0])
            others = f" (likewise {wording.listing([repr(p.column) for p in found if p is not worst])})"
            yield (
                f"Cluster {cluster.id} mainly reflects missing values: {worst.column!r} is blank in "
                f"{wording.percent(worst.shares[group, 0])} of its rows, against "
                f"{wording.percent(worst.overall[0])} overall{others if len(found) > 1 else ''}. "
                "Fill the blanks in, or --ignore the column."
            )
