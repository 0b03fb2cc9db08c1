"""A short name for each cluster that no other cluster shares."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from typing import TypeAlias

import numpy as np

from kinfold.arrays import Array
from kinfold.explain import wording
from kinfold.explain.result import MEDIAN, NumberProfile, Profile
from kinfold.explain.sample import ratio
from kinfold.explain.traits import BRIEF, Finding, level_phrase

Name: TypeAlias = dict[str, str]  # a phrase for each column that it mentions

_OWN_WORDS = (
    "high low mid early late with no rarely blank close all weekday weekend night morning afternoon evening"
)
_ROOM = 56
_MOST_PHRASES, _ROUNDS, _PROFILES_TRIED = 3, 4, 40
_TELLS_APART = 0.15
_CLEARLY_BETTER = 0.1


def name_clusters(
    ids: Sequence[int],
    findings: Sequence[Sequence[Finding]],
    profiles: Sequence[Profile],
    kin: Mapping[str, str],
    kept: Mapping[int, str],
) -> list[str]:
    """Name each cluster by its two best findings; where names are alike, add what tells the clusters apart.

    `kin` gives columns that say much the same thing one key, and `kept` fixes some names by id.
    """
    names = [_first_name(found, kin, group) for group, found in enumerate(findings)]
    fixed = {group: kept[id_] for group, id_ in enumerate(ids) if id_ in kept}
    for attempt in range(_ROUNDS):
        for group, rivals in _clashes(names, fixed):
            name = names[group] = _told_apart(names[group], group, rivals, findings[group], profiles)
            if attempt == 0 and len(name) == _MOST_PHRASES:
                del name[list(name)[1]]  # two phrases may be enough, if the second is the one that differs
    numbered = {group for group, _ in _clashes(names, fixed)}
    plain = "all rows" if len(ids) == 1 else "close to average"
    return [
        fixed.get(group)
        or as_sentence(", ".join(name.values()) or plain, name) + (f" ({id_})" if group in numbered else "")
        for group, (id_, name) in enumerate(zip(ids, names, strict=True))
    ]


def as_sentence(phrase: str, columns: Iterable[str]) -> str:
    """Start with a capital, unless the first word is a header: those keep their spelling."""
    is_ours = phrase.split(" ")[0] in _OWN_WORDS.split() and not any(
        phrase.startswith((f"{column}:", f"{column} ")) for column in columns
    )
    return phrase[0].upper() + phrase[1:] if is_ours else phrase


def _first_name(findings: Sequence[Finding], kin: Mapping[str, str], group: int) -> Name:
    usable: dict[str, Finding] = {}
    for finding in findings:
        if finding.brief:
            usable.setdefault(kin.get(finding.trait.column, finding.trait.column), finding)
    best = list(usable.values())[:2]
    if len(best) == 2:
        says_it_all = _aptness(best[:1], group) > 0.99
        least = 0.5 if says_it_all else min(0.3, best[0].score * 0.6)
        if best[1].score < least or len(best[0].brief + best[1].brief) > _ROOM:
            del best[1]
    # The strongest traits may be just as true of a sibling, such as the other half of one species.
    pairs = [
        list(pair) for pair in combinations(usable.values(), 2) if len(pair[0].brief + pair[1].brief) <= _ROOM
    ]
    if pairs:
        aptness = np.array([_aptness(pair, group) for pair in pairs])
        if aptness.max() > _aptness(best, group) + _CLEARLY_BETTER:
            best = pairs[int(np.argmax(aptness >= aptness.max() - _CLEARLY_BETTER / 4))]
    return {finding.trait.column: finding.brief for finding in best}


def _aptness(findings: Sequence[Finding], group: int) -> float:
    """How much truer the phrases together are of this group than of any other."""
    fits: Array = np.prod([finding.fits for finding in findings], axis=0)
    return float(fits[group] - np.delete(fits, group).max(initial=0))


def _clashes(names: Sequence[Name], fixed: Mapping[int, str]) -> list[tuple[int, list[int]]]:
    """Return each free group with the others that have its name, in any order or capitals."""
    by_gist = defaultdict(list)
    for group, name in enumerate(names):
        text = fixed.get(group) or ", ".join(name.values()) or "close to average"
        by_gist[frozenset(text.casefold().split(", "))].append(group)
    return [
        (group, [other for other in alike if other != group])
        for alike in by_gist.values()
        for group in alike
        if len(alike) > 1 and group not in fixed
    ]


def _told_apart(
    name: Name, group: int, rivals: list[int], findings: Sequence[Finding], profiles: Sequence[Profile]
) -> Name:
    """Add a phrase, or make one more exact, where the group differs most from its rivals."""
    unsaid = {each.trait.column: each.brief for each in reversed(findings) if each.trait.column not in name}
    best, best_gap = name, _TELLS_APART
    for profile in profiles[:_PROFILES_TRIED]:
        if profile.column not in name and len(name) == _MOST_PHRASES:
            continue
        if isinstance(profile, NumberProfile):
            low, median, high = profile.quantiles[[group, *rivals], MEDIAN - 1 : MEDIAN + 2].T
            apart, width = abs(median[1:] - median[0]), (high - low)[1:] / 2 + (high - low)[0] / 2
            if not (gap := float(ratio(apart, apart + width).mean())) > best_gap:
                continue
            phrase = unsaid.get(profile.column) or _near(profile, group)
        elif profile.levels:
            gaps = np.nan_to_num(profile.shares[group] - profile.shares[rivals].mean(axis=0))
            gap, phrase = float(gaps.max()), level_phrase(profile, int(gaps.argmax()), BRIEF)
        else:
            continue
        if gap > best_gap and name.get(profile.column) != phrase:
            best, best_gap = {**name, profile.column: phrase}, gap
    return best


def _near(profile: NumberProfile, group: int) -> str:
    median = float(profile.quantiles[group, MEDIAN])
    spread = profile.overall[-1] - profile.overall[0]
    if not profile.is_date and spread > 0:
        median = round(median, 1 - int(np.floor(np.log10(min(spread, abs(median) or spread)))))
    value = wording.measure(median, profile.overall, profile.is_date)
    return f"{profile.title} near {value}"
