"""Profiles laid out as rows of shaded cells: the heatmap, on the page and as a figure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kinfold.arrays import Array
from kinfold.explain import wording
from kinfold.explain.result import MEDIAN, NumberProfile, Profile, ShareProfile

_NOTABLE = 0.15
_DEFINING, _MOST_DEFINING = 0.5, 8


@dataclass(frozen=True, eq=False)
class GridRow:
    column: str  # its title
    detail: str  # the level, word or statistic
    overall: str
    values: list[str]  # one for each group shown
    effects: list[float]


def grid_rows(profiles: Sequence[Profile], groups: Sequence[int], levels: int) -> Iterator[GridRow]:
    """Yield a row for each number, and for about `levels` telling levels of each other column."""
    seen = set()
    for profile in profiles:
        if isinstance(profile, NumberProfile):
            yield _number_row(profile, groups)
            continue
        for level in telling_levels(profile, 0 if profile.ordered else levels):
            # "No internet service" in six columns is one fact. Shares of all or none can match by chance.
            shares = profile.shares[:, level].round(6)
            repeats = len(profile.levels) > 2 or profile.aspect == "blank"
            if shares.tobytes() in seen and repeats and not np.isin(shares, (0, 1)).all():
                continue
            seen.add(shares.tobytes())
            text = profile.levels[level]
            yield _row(
                profile,
                groups,
                f"“{text}”" if profile.aspect == "word" else text,
                wording.percent(profile.overall[level]),
                [wording.percent(share) for share in profile.shares[groups, level]],
                profile.effects[groups, level],
            )


def _number_row(profile: NumberProfile, groups: Sequence[int]) -> GridRow:
    medians = profile.quantiles[:, MEDIAN]
    # In a column of mostly zeros every median is zero, and only the means differ.
    flat = profile.coarse or not (abs(medians - profile.overall[MEDIAN]) > 0).any()
    values, overall = (profile.means, profile.overall_mean) if flat else (medians, profile.overall[MEDIAN])
    written = [
        wording.measure(value, profile.overall, profile.is_date) for value in (overall, *values[groups])
    ]
    return _row(profile, groups, "mean" if flat else "", written[0], written[1:], profile.effects[groups])


def _row(
    profile: Profile, groups: Sequence[int], detail: str, overall: str, values: list[str], effects: Array
) -> GridRow:
    """A figure from the few rows of a cluster that are not blank says how few, and is not shaded."""
    scant = profile.scant[groups]
    values = [f"{value} (n = {n})" if n else value for value, n in zip(values, scant, strict=True)]
    return GridRow(profile.title, detail, overall, values, np.where(scant, 0.0, effects).tolist())


def telling_levels(profile: ShareProfile, limit: int) -> list[int]:
    if not profile.levels:
        return []
    strength: Array = abs(profile.effects[profile.scant == 0]).max(axis=0, initial=0)
    if profile.aspect == "range":  # of "3 or above" and "2 or below", one tells all
        return [int(strength[: len(strength) // 2].argmax())]
    if len(profile.levels) == 2 and profile.aspect in ("category", "day"):
        # One share implies the other. "Yes", "true" and "1" sort last, as does "weekend".
        candidates = [max((0, 1), key=lambda level: profile.levels[level].lower())]
    else:
        # The level that marks a cluster out must be there, even if three others mark another more strongly.
        own = set(profile.effects.argmax(axis=1)[profile.effects.max(axis=1) >= _DEFINING].tolist())
        ranked = sorted(range(len(strength)), key=lambda level: (level not in own, -strength[level]))
        candidates = ranked[: max(limit, min(len(own), _MOST_DEFINING))]
    if profile.aspect not in ("category", "word"):
        candidates = [level for level in candidates if strength[level] >= _NOTABLE]
    return sorted(candidates)
