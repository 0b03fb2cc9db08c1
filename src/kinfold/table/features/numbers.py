"""Numbers to one scaled feature."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from kinfold.arrays import Array
from kinfold.table.features.block import Block
from kinfold.table.features.distribution import Distribution
from kinfold.table.features.tails import FarGroup, far_groups, fences, long_tail
from kinfold.table.plan import OddCells
from kinfold.table.stored import require

_CLIP = 3.0  # standard deviations, like the next
_ODD = 4.0
_LARGEST = 1e100  # keeps squared distances finite, whatever a new row holds
_NARROWEST_VALLEY = 10.0  # standard deviations of the bulk


@dataclass(frozen=True)
class Squeeze:
    """The empty stretch from `start` to `end` keeps only the share `kept` of its length."""

    start: float
    end: float
    kept: float

    def __post_init__(self) -> None:
        require(self.start < self.end and 0 <= self.kept <= 1, "a narrowed gap")

    def __call__(self, values: Array) -> Array:
        """Narrow the stretch, leaving the values on zero's side of it in place."""
        inside, near_end = np.clip(values, self.start, self.end), np.clip(0.0, self.start, self.end)
        return np.asarray((values - inside) + near_end + (inside - near_end) * self.kept)


@dataclass(frozen=True)
class Scores:
    """A never-falling map from a column's units to standard deviations, with no clipping."""

    origin: float
    unit: float
    compressed: bool  # by asinh
    squeezes: tuple[Squeeze, ...] = ()
    mean: float = 0.0
    deviation: float = 1.0

    def __post_init__(self) -> None:
        require(
            self.unit > 0 and self.deviation > 1 / _LARGEST and abs(self.mean) < _LARGEST, "a column's spread"
        )

    def __call__(self, values: Array) -> Array:
        with np.errstate(over="ignore"):
            scores = np.clip((values - self.origin) / self.unit, -_LARGEST, _LARGEST)
        if self.compressed:
            np.arcsinh(scores, out=scores)
        for squeeze in self.squeezes:
            scores = squeeze(scores)
        scores -= self.mean
        scores /= self.deviation
        return np.asarray(scores)

    def of(self, value: float) -> float:
        return float(self(np.array([value]))[0])


@dataclass(frozen=True)
class NumberCoder:
    """Under auto the feature is the clipped score; otherwise it is (x - shift) / spread."""

    median: float  # stands in for blanks
    scores: Scores
    lowest: float  # bounds on the feature under auto, in standard deviations
    highest: float
    odd_below: float  # scores beyond these are odd under every scale
    odd_above: float
    auto: bool = True
    shift: float = 0.0
    spread: float = 1.0

    def __post_init__(self) -> None:
        require(-_LARGEST <= self.lowest <= self.highest <= _LARGEST and self.spread > 0, "a column's scale")

    @property
    def labels(self) -> tuple[str, ...]:
        return ("",)

    def encode(self, values: pl.Series) -> Block:
        numbers = values.to_numpy()
        silent = np.isnan(numbers)
        if values.has_nulls():
            numbers = np.where(silent, self.median, numbers)
        scores = self.scores(numbers)
        rows = np.flatnonzero((scores < self.odd_below) | (scores > self.odd_above))
        odd = OddCells(rows, scores[rows])
        if self.auto:
            feature = np.clip(scores, self.lowest, self.highest, out=scores)
        else:
            with np.errstate(over="ignore"):
                feature = np.clip((numbers - self.shift) / self.spread, -_LARGEST, _LARGEST)
        return Block(feature[:, None], silent, odd=odd)


def fit_number(column: Distribution, scale: str) -> tuple[NumberCoder, str]:
    """Return the coder and its treatment in words, for a column that is not constant."""
    coder, treatment = _fit_auto(column)
    if scale == "auto":
        return coder, treatment
    shift, spread, treatment = _textbook(column, scale)
    return replace(coder, auto=False, shift=shift, spread=spread), treatment


def _textbook(column: Distribution, scale: str) -> tuple[float, float, str]:
    if scale == "standard":
        return *column.moments(), "less the mean, over the standard deviation"
    if scale == "minmax":
        low, high = float(column.values[0]), float(column.values[-1])
        return low, high - low, "scaled to run from 0 to 1"
    if scale == "robust":
        spread = column.quantile(0.75) - column.quantile(0.25)
        return column.quantile(0.5), spread or 1.0, "less the median, over the interquartile range"
    return 0.0, 1.0, "used as it is"


def _fit_auto(column: Distribution) -> tuple[NumberCoder, str]:
    low, high = fences(column)
    scores = _shaped(column, low, high)
    # Groups are looked for after compression too, where the chance gaps of a long tail have closed.
    shaped = column.mapped(scores(column.values))
    below, above = far_groups(shaped)
    low = min(scores.of(low), below.end if below else np.inf)
    high = max(scores.of(high), above.end if above else -np.inf)
    kept = [low, high, below.end if below else 0.0, above.end if above else 0.0]

    fenced = shaped.mapped(np.clip(shaped.values, low, high))
    rest = Scores(0.0, 1.0, False, _squeezes(fenced, below, above))
    mean, deviation = fenced.mapped(rest(fenced.values)).moments()
    rest = replace(rest, mean=mean, deviation=deviation)
    low, high, group_low, group_high = rest(np.array(kept)).tolist()
    coder = NumberCoder(
        median=column.quantile(0.5),
        scores=replace(scores, squeezes=rest.squeezes, mean=mean, deviation=deviation),
        lowest=max(low, min(-_CLIP, group_low if below else 0.0)),
        highest=min(high, max(_CLIP, group_high if above else 0.0)),
        odd_below=min(low, -_ODD),
        odd_above=max(high, _ODD),
    )
    steps = ["long tail compressed"] * scores.compressed + ["standardised", "extremes capped"]
    steps += ["a far group kept apart"] * (max(-coder.lowest, coder.highest) > _CLIP)
    return coder, ", ".join(steps)


def _shaped(column: Distribution, low: float, high: float) -> Scores:
    """Compress only a tail that is the bulk's own: skew that comes from separate far groups is structure."""
    fenced = column.mapped(np.clip(column.values, low, high))
    tail = long_tail(fenced)
    if tail is None or long_tail(_bulk(fenced, *far_groups(column))) is None:
        return Scores(column.quantile(0.5), high / 2 - low / 2, compressed=False)
    return Scores(*tail, compressed=True)


def _bulk(column: Distribution, below: FarGroup | None, above: FarGroup | None) -> Distribution:
    return column.between(below.valley_start if below else -np.inf, above.valley_start if above else np.inf)


def _squeezes(column: Distribution, below: FarGroup | None, above: FarGroup | None) -> tuple[Squeeze, ...]:
    """Narrow a vast gap before a small group, which would otherwise flatten the rest of the column."""
    deviation = _bulk(column, below, above).moments()[1]
    squeezes = []
    for group in filter(None, (below, above)):
        start, end = sorted((group.valley_start, group.valley_end))
        beyond = column.between(*sorted((group.valley_end, group.end)))
        share = float(beyond.weights.sum()) / column.total
        if deviation > 0 and 0 < share < 0.1:
            # The group then adds as much variance as the bulk has, which is ample to win it a cluster.
            width = deviation * max(_NARROWEST_VALLEY, 1 / np.sqrt(share))
            if width < end - start:
                squeezes.append(Squeeze(start, end, float(width / (end - start))))
    return tuple(squeezes)
