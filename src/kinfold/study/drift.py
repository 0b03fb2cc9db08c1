"""Notice when new rows stop looking like the training rows, and say in which columns.

Everything compared is a share of rows: above a cut on one feature, blank, new in kind, or far from every
cluster. A share has drifted when its change is both too large for chance and large enough to matter. The
first test keeps small batches quiet, the second keeps huge ones quiet. Counts add up over batches.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kinfold.arrays import Array
from kinfold.study.archive import Section
from kinfold.study.placement import Placement
from kinfold.table.plan import ColumnPlan, Encoded

_CUT_QUANTILES = (0.0, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98, 1.0)
_BASELINE_ROWS = 20_000
_FALSE_ALARM = 1e-3  # a bound on the chance of any notice for a like batch
_LEAST_CHANGE = 0.05
_LEAST_EFFECT = 0.3  # Cohen's h: 50% to 65%, or 1% to 6%
_LEAST_TEXT_EFFECT = 1.0  # text features are learned from the training rows, and always suit those better
_CLOSED_LIST = 0.01  # below this expected share of new levels, a new level is a surprise
_NAMED_COLUMNS = 8


@dataclass(frozen=True, eq=False)
class Counts:
    """How many rows show each thing that is watched. c is the number of columns in use."""

    rows: int
    above: Array  # (d, cuts)
    blank: Array  # (c,)
    new: Array  # (c,), with a level not seen in training
    far: int  # from their cluster
    excess: Array  # (c,), each column's part in the distance of those far rows

    def __add__(self, other: Self) -> Self:
        return type(self)(**{name: value + getattr(other, name) for name, value in vars(self).items()})


@dataclass(frozen=True)
class Drift:
    """What changed in a batch that no longer fits."""

    columns: dict[str, str]  # how each one changed
    far: tuple[float, float] | None  # share of rows far from every cluster, now and in training

    @property
    def notice(self) -> str:
        named = [f"{name} ({change})" for name, change in list(self.columns.items())[:_NAMED_COLUMNS]]
        if len(self.columns) > _NAMED_COLUMNS:
            named.append(f"{len(self.columns) - _NAMED_COLUMNS} more")
        far = ""
        if self.far:
            now, was = self.far
            far = f" {now:.0%} of them lie far from every cluster, against {was:.0%} in training."
        return (
            f"Drift: these rows differ from the training rows in {', '.join(named)}.{far} "
            "Consider a refit with `kinfold fit --previous`."
        )


@dataclass(frozen=True, eq=False)
class Baseline:
    """The training rows, as cuts and counts."""

    columns: tuple[ColumnPlan, ...]  # those in use
    cuts: Array  # (d, cuts)
    counts: Counts

    @classmethod
    def measure(cls, columns: Sequence[ColumnPlan], encoded: Encoded, order: Array, far: Array) -> Self:
        """`order` is the shuffled training rows, and `far` marks rows that are far from their cluster."""
        used = tuple(column for column in columns if column.used)
        rows = order[:_BASELINE_ROWS]
        features = np.sort(encoded.matrix[rows].T, axis=1)
        cuts = _cuts(features, used)
        blank = np.array([_is_blank(each, encoded)[rows].sum() for each in used])
        new = np.array([_singletons(each, encoded) * len(rows) for each in used])
        counts = Counts(
            len(rows), _above(features.T, cuts), blank, new, int(far[rows].sum()), np.zeros(len(used))
        )
        return cls(used, cuts, counts)

    def count(self, encoded: Encoded, placed: Placement, centers: Array) -> Counts:
        """Count one batch."""
        kept, far = ~encoded.blank, placed.far
        squares = np.square(encoded.matrix[far] - centers[placed.closest[far]])
        parts = (squares / np.maximum(squares.sum(axis=1, keepdims=True), np.finfo(float).tiny)).sum(axis=0)
        nulls = [_is_blank(each, encoded)[kept] for each in self.columns]
        return Counts(
            rows=int(kept.sum()),
            above=_above(encoded.matrix if kept.all() else encoded.matrix[kept], self.cuts),
            blank=np.array([each.sum() for each in nulls]),
            new=np.array([len(encoded.unseen.get(each.name, ())) for each in self.columns]),
            far=int(far.sum()),
            excess=np.array([parts[each.features].sum() for each in self.columns]),
        )

    def flag_surprises(self, placed: Placement, encoded: Encoded) -> Placement:
        """Make outliers of rows with a new level in a column whose list of levels had seemed complete."""
        flags = placed.outlier.copy()
        for column, expected in zip(self.columns, self.counts.new, strict=True):
            if column.name in encoded.unseen and expected < _CLOSED_LIST * self.counts.rows:
                flags[encoded.unseen[column.name]] = True
        return replace(placed, outlier=flags & ~placed.blank)

    def compare(self, batch: Counts) -> Drift | None:
        """Return what drifted, or None for a batch like the training rows."""
        if batch.rows == 0:
            return None
        above, blank, new, far = (self._effects(batch, name) for name in ("above", "blank", "new", "far"))
        found: dict[str, tuple[float, str]] = {}
        for j, column in enumerate(self.columns):
            new_share, blank_share = batch.new[j] / batch.rows, batch.blank[j] / batch.rows
            if new[j] > 0:
                found[column.name] = new[j], f"{min(new_share, 1):.0%} new values"
            elif blank[j]:
                was = self.counts.blank[j] / self.counts.rows
                found[column.name] = abs(blank[j]), f"{blank_share:.0%} blank, was {was:.0%}"
            elif shift := _shift(column, above[column.features]):
                found[column.name] = shift
        if far > 0 and not found:  # each column looks as it did, and only their combination is new
            blamed = np.flatnonzero(batch.excess >= batch.excess.max() / 2)
            found = {self.columns[j].name: (batch.excess[j], "unusual values") for j in blamed}
        if not found:
            return None
        ranked = sorted(found, key=lambda name: -found[name][0])
        shares = (batch.far / batch.rows, self.counts.far / self.counts.rows)
        return Drift({name: found[name][1] for name in ranked}, shares if far > 0 else None)

    def _effects(self, batch: Counts, name: str) -> Array:
        """Signed Cohen's h for each share that drifted, and 0 for the rest."""
        n, m = batch.rows, self.counts.rows
        now, was = np.minimum(getattr(batch, name) / n, 1), np.asarray(getattr(self.counts, name)) / m
        pooled = (n * now + m * was) / (n + m)
        # The log likelihood ratio of two shares against one: by chance it passes t at most about exp(-t).
        evidence = (n + m) * _entropy(pooled) - n * _entropy(now) - m * _entropy(was)
        tests = self.cuts.size + 2 * len(self.columns) + 1
        effect = 2 * (np.arcsin(np.sqrt(now)) - np.arcsin(np.sqrt(was)))
        matters = (np.abs(effect) >= _LEAST_EFFECT) & (np.abs(now - was) >= _LEAST_CHANGE)
        return np.where(matters & (evidence > np.log(tests / _FALSE_ALARM)), effect, 0.0)

    def to_data(self) -> Section:
        counts = self.counts
        arrays = {"cuts": self.cuts, "above": counts.above, "blank": counts.blank, "new": counts.new}
        return {"rows": counts.rows, "far": counts.far}, arrays

    @classmethod
    def from_data(cls, section: Section, columns: Sequence[ColumnPlan], dimensions: int) -> Self:
        data, arrays = section
        used = tuple(column for column in columns if column.used)
        rows, far = int(data["rows"]), int(data["far"])
        cuts, above = (arrays[name].astype(float).reshape(dimensions, -1) for name in ("cuts", "above"))
        blank, new = (arrays[name].astype(float).reshape(len(used)) for name in ("blank", "new"))
        shares = np.concatenate([above.ravel(), blank, new, [far]]) / max(rows, 1)
        if rows < 1 or cuts.shape != above.shape or not ((shares >= 0) & (shares <= 1)).all():
            raise ValueError("its drift baseline is inconsistent")
        return cls(used, cuts, Counts(rows, above, blank, new, far, np.zeros(len(used))))


def _cuts(features: Array, columns: Sequence[ColumnPlan]) -> Array:
    """Cut sorted (d, rows) features just beside a value, so that rounding cannot move equal values across."""
    quantiles = np.array(_CUT_QUANTILES)
    nudge = 1e-6 * (features[:, -1:] - features[:, :1]).astype(np.float64)
    at = np.round(quantiles * (features.shape[1] - 1)).astype(int)
    cuts: Array = features[:, at] + nudge * np.where(quantiles < 0.5, -1, 1)
    for each in columns:
        if each.kind == "category" and len(cuts[each.features]) > 1:  # ordered labels have one feature
            # A blank or new level is a little of every level, and must count as none.
            cuts[each.features] = (features[:, -1:] - nudge)[each.features]
    return cuts


def _above(matrix: Array, cuts: Array) -> Array:
    """One sort of each feature is several times faster than a pass over the matrix for each cut."""
    below = [np.sort(feature).searchsorted(own, "right") for feature, own in zip(matrix.T, cuts, strict=True)]
    return np.asarray(len(matrix) - np.array(below))


def _is_blank(column: ColumnPlan, encoded: Encoded) -> Array:
    # Polars would read a name such as ^a.*$ as a pattern.
    return encoded.values.get_column(column.name).alias("cell").is_null().to_numpy()


def _singletons(column: ColumnPlan, encoded: Encoded) -> float:
    """The share of rows whose level occurs once: Good and Turing's estimate of how often a new one comes."""
    if column.kind != "category":
        return 0.0
    levels = encoded.values.get_column(column.name).alias("level").drop_nulls()
    return int((levels.unique_counts() == 1).sum()) / len(encoded.matrix)


def _entropy(share: Array) -> Array:
    both = np.clip([share, 1 - share], np.finfo(float).tiny, 1)
    entropy: Array = -(both * np.log(both)).sum(axis=0)
    return entropy


def _shift(column: ColumnPlan, effects: Array) -> tuple[float, str] | None:
    strength = float(np.abs(effects).max(initial=0))
    if column.kind == "date" or not strength:  # later rows have later dates; that is no news
        return None
    if column.kind == "text":
        return (strength, "different wording") if strength >= _LEAST_TEXT_EFFECT else None
    if column.kind == "category" or len(effects) > 1:
        return strength, "a different mix"
    return (
        strength,
        "higher" if effects.min() >= 0 else "lower" if effects.max() <= 0 else "a different spread",
    )
