"""Medians, spreads, shares and effect sizes of one facet in every group."""

import numpy as np

from kinfold.arrays import Array
from kinfold.explain.facets import Facet, Levels, Numbers
from kinfold.explain.result import QUANTILES, NumberProfile, Profile, ShareProfile
from kinfold.explain.sample import Sample, ratio

_SCALE_POINTS = 11
_RELIABLE_ROWS = 30


def profile_of(facet: Facet, sample: Sample, title: str) -> Profile:
    return _numbers(facet, sample, title) if isinstance(facet, Numbers) else _shares(facet, sample, title)


def _numbers(facet: Numbers, sample: Sample, title: str) -> NumberProfile:
    n_groups = len(sample.totals)
    known = np.flatnonzero(np.isfinite(facet.values))
    order = known[np.argsort(facet.values[known])]
    values, groups, weights = facet.values[order], sample.groups[order], sample.weights[order]
    totals = np.bincount(groups, weights, n_groups)
    sums = np.bincount(groups, weights * values, n_groups)
    by_group = np.argsort(groups.astype(np.int16 if n_groups < 2**15 else np.int32), kind="stable")
    ends = np.cumsum(np.bincount(groups, minlength=n_groups))[:-1]
    distinct = 1 + int(np.count_nonzero(np.diff(values)))
    return NumberProfile(
        column=facet.column,
        title=title,
        is_date=facet.is_date,
        quantiles=np.array([_quantiles(values[part], weights[part]) for part in np.split(by_group, ends)]),
        overall=_quantiles(values, weights),
        means=ratio(sums, totals, np.nan),
        overall_mean=float(ratio(sums.sum(), totals.sum(), np.nan)),
        effects=_cliffs_deltas(values, groups, weights, totals),
        coarse=not facet.is_date and distinct <= min(_SCALE_POINTS, len(values) / 10),
        scant=_scant(groups, sample),
    )


def _scant(groups_with_value: Array, sample: Sample) -> Array:
    known, rows = (
        np.bincount(each, minlength=len(sample.totals)) for each in (groups_with_value, sample.groups)
    )
    return np.where((known < _RELIABLE_ROWS) & (2 * known < rows), known, 0)


def _quantiles(values: Array, weights: Array) -> Array:
    """Quantiles of sorted values. Weight w acts as w copies, and a median of two is their mean."""
    if not len(values):
        return np.full(len(QUANTILES), np.nan)
    reached = np.cumsum(weights)
    marks = np.array(QUANTILES) * reached[-1]
    below, above = np.searchsorted(reached, [marks * (1 - 1e-11), marks * (1 + 1e-11)])
    middle: Array = values[below] / 2 + values[above] / 2
    return middle


def _cliffs_deltas(values: Array, groups: Array, weights: Array, totals: Array) -> Array:
    """Each group against the rest, from sorted values. Pairs within a group cancel out."""
    if not len(values):
        return np.zeros(len(totals))
    tie = np.concatenate([[0], np.cumsum(values[1:] != values[:-1])])
    tied = np.bincount(tie, weights)
    lower_less_higher = 2 * np.cumsum(tied) - tied - tied.sum()
    wins = np.bincount(groups, weights * lower_less_higher[tie], len(totals))
    return ratio(wins, totals * (totals.sum() - totals)).clip(-1, 1)


def _shares(facet: Levels, sample: Sample, title: str) -> ShareProfile:
    shape = len(sample.totals), len(facet.levels)
    cells = sample.groups[facet.rows] * shape[1] + facet.codes
    counts = np.bincount(cells, sample.weights[facet.rows], shape[0] * shape[1]).reshape(shape).astype(float)
    known = sample.sum_by_group(facet.known)[:, None]
    shares = ratio(counts, known, np.nan)
    elsewhere = ratio(counts.sum(axis=0) - counts, known.sum() - known, np.nan)
    overall = ratio(counts.sum(axis=0), known.sum(), np.nan)
    effects, scant = np.nan_to_num(shares - elsewhere), _scant(sample.groups[facet.known], sample)
    return ShareProfile(
        facet.column, title, facet.aspect, facet.levels, shares, overall, effects, facet.ordered, scant
    )
