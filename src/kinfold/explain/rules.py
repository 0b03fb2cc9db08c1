"""A few if-then rules for each cluster, grown one condition at a time and then measured on more rows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kinfold.arrays import Array
from kinfold.explain import wording
from kinfold.explain.facets import Facet, Levels
from kinfold.explain.result import NumberProfile, Profile, Rule
from kinfold.explain.sample import Sample, ratio

MAX_RULES = 3
MAX_TESTS = 3  # in one rule; a range counts once
_LEARNING_ROWS = 4_000
_OWN_TESTS, _COMMON_TESTS = 10, 6  # what a cluster chooses from: its strongest effects, and the table's
_BINS = 200
_WORTH_A_CONDITION = 0.015
_MIN_LATER_COVERAGE, _MIN_LATER_PRECISION = 0.08, 0.6


@dataclass(frozen=True, eq=False)
class _Test:
    """Something to put a threshold on: a number, or the 0/1 indicator of a level."""

    profile: Profile
    level: int
    values: Array  # on every row of the sample; NaN fails every condition
    learning: Array  # on the learning rows
    bins: Array  # of those: 0 for NaN, then rising with the value


@dataclass(frozen=True)
class _Condition:
    test: _Test
    above: bool
    threshold: float

    def holds(self, values: Array) -> Array:
        return values > self.threshold if self.above else values <= self.threshold


def find_rules(
    facets: Sequence[Facet], profiles: Sequence[Profile], sample: Sample, n_clusters: int
) -> list[tuple[Rule, ...]]:
    """Return the rules of the first `n_clusters` groups, the best of each first."""
    sources = [
        (facet, profile, level)
        for facet, profile in zip(facets, profiles, strict=True)
        for level in range(len(facet.levels) if isinstance(facet, Levels) else 1)
    ]
    if not sources or len(sample.totals) < 2:
        return [()] * n_clusters
    effects = np.column_stack([profile.effects for profile in profiles])
    strength = np.where(effects > 0, effects, -0.99 * effects)  # of two levels, name the one that is there
    common = np.argsort(-(sample.totals @ strength), kind="stable")[:_COMMON_TESTS].tolist()
    learning, places = sample.thinned(max(_LEARNING_ROWS, 30 * n_clusters))
    tests: dict[int, _Test] = {}
    rules = []
    for group in range(n_clusters):
        own = np.argsort(-strength[group], kind="stable")[:_OWN_TESTS].tolist()
        for index in {*own, *common} - tests.keys():
            facet, profile, level = sources[index]
            tests[index] = _prepare(facet, profile, level, places, learning.groups)
        chosen = [tests[index] for index in dict.fromkeys(own + common)]
        found = _cover(chosen, learning.groups == group, learning.weights)
        rules.append(tuple(_worth_telling(found, sample, group)))
    return rules


def _prepare(facet: Facet, profile: Profile, level: int, places: Array, groups: Array) -> _Test:
    values = facet.indicator(level) if isinstance(facet, Levels) else facet.values
    learning = values[places]
    known = np.isfinite(learning)
    edges = np.unique(learning[known])
    if len(edges) > _BINS:
        # Each group's own ends are edges too, so that a real gap is always a possible cut.
        lows, highs = np.full((2, groups.max() + 1), np.nan)
        np.fmin.at(lows, groups, learning)
        np.fmax.at(highs, groups, learning)
        ends = np.concatenate([edges[:: len(edges) // _BINS + 1], np.nextafter(lows, -np.inf), highs])
        edges = np.unique(ends[np.isfinite(ends)])
    return _Test(profile, level, values, learning, np.where(known, np.searchsorted(edges, learning) + 1, 0))


def _cover(tests: list[_Test], inside: Array, weights: Array) -> list[list[_Condition]]:
    """Sequential covering: each rule aims at the rows of the cluster that earlier rules missed."""
    width = max(int(test.bins.max()) for test in tests) + 2
    cells = np.column_stack([test.bins + width * index for index, test in enumerate(tests)])
    good, bad = weights * inside, weights * ~inside
    total = good.sum()
    rules: list[list[_Condition]] = []
    while len(rules) < MAX_RULES and good.sum() > _MIN_LATER_COVERAGE * total:
        conditions, rows = _grow(tests, cells, width, good, bad)
        hits, misses = good[rows].sum(), bad[rows].sum()
        weak = hits < _MIN_LATER_COVERAGE * total or hits < _MIN_LATER_PRECISION * (hits + misses)
        if not conditions or (rules and (weak or np.count_nonzero(good[rows]) < 3)):
            break
        rules.append(conditions)
        good[rows] = 0
    return rules


def _grow(
    tests: list[_Test], cells: Array, width: int, good: Array, bad: Array
) -> tuple[list[_Condition], Array]:
    """Add conditions by information gain, and return the stage with the best F score and its rows."""
    rows = np.flatnonzero(good + bad)
    conditions: list[_Condition] = []
    best, best_score = (conditions, rows), 0.0
    for _ in range(2 * MAX_TESTS):
        gains = _gains(cells[rows], width, good[rows], bad[rows])
        used = {condition.test for condition in conditions}
        if len(used) == MAX_TESTS:
            gains[[test not in used for test in tests]] = 0
        if gains.max() <= 0:
            break
        index, above, cut = np.unravel_index(np.argmax(gains >= gains.max() * (1 - 1e-9)), gains.shape)
        new = _condition(tests[index], rows, bool(above), int(cut) + 1)
        conditions = [old for old in conditions if (old.test, old.above) != (new.test, new.above)] + [new]
        rows = rows[new.holds(new.test.learning[rows])]
        hits, misses = good[rows].sum(), bad[rows].sum()
        score = 1.5 * hits / (hits + misses + 0.5 * good.sum())  # precision counts twice as much as coverage
        if score > best_score + _WORTH_A_CONDITION * best_score:
            best, best_score = (conditions, rows), score
        if hits == 0 or misses <= 0.02 * hits:
            break
    return best


def _gains(cells: Array, width: int, good: Array, bad: Array) -> Array:
    """Return FOIL's gain (tests, 2, cuts) for keeping the rows at or below, and above, each bin."""
    n_tests = cells.shape[1]
    sides = []
    for weights in (good, good + bad):
        counts = np.bincount(cells.ravel(), np.repeat(weights, n_tests), n_tests * width)
        below = counts.reshape(n_tests, width)[:, 1:].cumsum(axis=1)
        sides.append(np.stack([below, below[:, -1:] - below], axis=1))
    hits, matches = sides
    lift = ratio(hits, matches) * (good + bad).sum() / good.sum()
    cuts_rows = (matches > 0).all(axis=1, keepdims=True)
    gains: Array = hits * np.log(np.where(cuts_rows & (lift > 1 + 1e-9), lift, 1))
    return gains


def _condition(test: _Test, rows: Array, above: bool, cut: int) -> _Condition:
    values, bins = test.learning[rows], test.bins[rows]
    low, high = float(values[(bins > 0) & (bins <= cut)].max()), float(values[bins > cut].min())
    if isinstance(test.profile, NumberProfile) and test.profile.is_date:
        # Dates read "before" and "from" the next second, which should be a whole day, hour or minute.
        starts = (math.ceil((low + 1) / unit) * unit for unit in (wording.DAY, 3600, 60, 1))
        return _Condition(test, above, next((start - 1e-3 for start in starts if start <= high), low))
    # Where no real gap lies at the cut, a rounder number is worth one row in a hundred.
    under, over = np.sort(values[values <= low]), np.sort(values[values >= high])
    slack = min(len(under), len(over)) // 100
    if over[slack] - under[-1 - slack] > 2 * (high - low):
        low, high = float(under[-1 - slack]), float(over[slack])
    return _Condition(test, above, _roundest(low, high))


def _roundest(low: float, high: float) -> float:
    """Return the number with the fewest digits that is at least `low` and less than `high`."""
    coarsest = -math.floor(math.log10(max(abs(low), abs(high)))) - 1
    for digits in range(coarsest, coarsest + 13):
        for near in (low / 2 + high / 2, low):
            if low <= (rounded := round(near, digits)) < high:
                return rounded + 0.0  # never -0
    return low


def _worth_telling(found: list[list[_Condition]], sample: Sample, group: int) -> Iterator[Rule]:
    """Yield the best rule, and then each that adds rows to those before it."""
    measured = [_measure(conditions, sample, group) for conditions in found]
    covered = np.zeros(len(sample), bool)
    for rule, matches in sorted(measured, key=lambda pair: -pair[0].coverage * pair[0].precision):
        added = sample.sum_by_group(matches & ~covered)[group] / sample.totals[group]
        if added >= _MIN_LATER_COVERAGE or not covered.any():
            covered |= matches
            yield rule


def _measure(conditions: list[_Condition], sample: Sample, group: int) -> tuple[Rule, Array]:
    matches = np.logical_and.reduce([condition.holds(condition.test.values) for condition in conditions])
    found = sample.sum_by_group(matches)
    by_test: dict[_Test, list[_Condition]] = {}
    for condition in conditions:
        by_test.setdefault(condition.test, []).append(condition)
    texts = tuple(_describe(sorted(bounds, key=lambda bound: not bound.above)) for bounds in by_test.values())
    precision, coverage = float(found[group] / found.sum()), float(found[group] / sample.totals[group])
    return Rule(texts, precision, coverage), matches


def _describe(bounds: list[_Condition]) -> str:
    """Write the one or two bounds on a test, the lower first."""
    profile, level, above = bounds[0].test.profile, bounds[0].test.level, bounds[0].above
    column = profile.title
    if isinstance(profile, NumberProfile):
        return f"{column} is " + " and ".join(_bound(profile, bound) for bound in bounds)
    if (
        not above
        and len(profile.levels) == 2
        and profile.aspect != "word"
        and profile.overall.sum() > 1 - 1e-9
    ):
        level, above = 1 - level, True
    text = wording.shorten(profile.levels[level], 60)
    if profile.aspect == "word":
        return f"{column} {'has' if above else 'lacks'} the word “{text}”"
    link = {"day": "on a ", "month": "in ", "hour": "in the "}.get(profile.aspect, "")
    return f"{column} is {'' if above else 'not '}{link}{text}"


def _bound(profile: NumberProfile, bound: _Condition) -> str:
    if profile.is_date:
        start = round(bound.threshold)
        when = wording.moment(start, with_time=start % wording.DAY != 0)
        return f"{when} or later" if bound.above else f"before {when}"
    return f"{'over' if bound.above else 'at most'} {wording.exact(bound.threshold, profile.overall)}"
