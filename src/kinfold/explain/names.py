"""A short name for each cluster that no other cluster shares."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from kinfold.explain import wording
from kinfold.explain.result import MEDIAN, NumberProfile, Profile
from kinfold.explain.traits import Finding

_NOTHING_STANDS_OUT = "close to average"
_OWN_WORDS = (
    "high low mid early late with no rarely blank close all weekday weekend night morning afternoon evening"
)
_ROOM = 52


def name_clusters(
    ids: Sequence[int],
    findings: Sequence[Sequence[Finding]],
    profiles: Sequence[Profile],
    kept: Mapping[int, str],
) -> list[str]:
    """Name each cluster by its two best findings, saying more only where two names would be alike."""
    ladders = [_ladder(group, id_, findings[group], profiles) for group, id_ in enumerate(ids)]
    if len(ids) == 1:
        ladders = [[("all rows",), *ladders[0]]]
    taken = {_gist(name.split(", ")) for name in kept.values()}
    free = [ladder for ladder, id_ in zip(ladders, ids, strict=True) if id_ not in kept]
    while True:
        counts = Counter(_gist(ladder[0]) for ladder in free) + Counter(taken)
        alike = [ladder for ladder in free if counts[_gist(ladder[0])] > 1 and len(ladder) > 1]
        if not alike:
            break
        for ladder in alike:
            del ladder[0]
    columns = tuple(profile.column for profile in profiles)
    return [
        kept.get(id_) or as_sentence(", ".join(ladder[0]), columns)
        for ladder, id_ in zip(ladders, ids, strict=True)
    ]


def as_sentence(phrase: str, columns: Sequence[str]) -> str:
    """Start with a capital, unless the first word is a header: those keep their spelling."""
    is_ours = phrase.split(" ")[0] in _OWN_WORDS.split() and not any(
        phrase.startswith((f"{column}:", f"{column} ")) for column in columns
    )
    return phrase[0].upper() + phrase[1:] if is_ours else phrase


def _gist(phrases: Sequence[str]) -> frozenset[str]:
    """What a name says, whatever its order and capitals."""
    return frozenset(part for phrase in phrases for part in phrase.casefold().split(", "))


def _ladder(
    group: int, id_: int, findings: Sequence[Finding], profiles: Sequence[Profile]
) -> list[tuple[str, ...]]:
    """Ever more particular names for one cluster, each a tuple of phrases. The last is unique."""
    usable: dict[str, Finding] = {}
    for finding in findings:
        if finding.brief:
            usable.setdefault(finding.trait.column, finding)
    phrases = tuple(finding.brief for finding in usable.values())
    scores = [finding.score for finding in usable.values()]
    worth_two = (
        len(phrases) > 1 and scores[1] >= min(0.3, scores[0] * 0.6) and len("".join(phrases[:2])) <= _ROOM
    )
    first = phrases[: 2 if worth_two else 1] or (_NOTHING_STANDS_OUT,)
    ladder = [first, *(phrases[:count] for count in (2, 3) if len(first) < count <= len(phrases))]
    numbers = [
        p for p in profiles if isinstance(p, NumberProfile) and np.isfinite(p.quantiles[group, MEDIAN])
    ]
    numbers.sort(key=lambda profile: profile.column not in list(usable)[:2])
    if near := [_near(profile, group) for profile in numbers[:2]]:
        placed = {profile.column for profile in numbers}
        ladder.append((*[f.brief for column, f in usable.items() if column not in placed][:1], *near))
    return [*ladder, (*first, f"cluster {id_}")]


def _near(profile: NumberProfile, group: int) -> str:
    median = profile.quantiles[group, MEDIAN]
    spread = profile.overall[-1] - profile.overall[0]
    if not profile.is_date and spread > 0:
        median = round(float(median), 1 - int(np.floor(np.log10(min(spread, abs(median) or spread)))))
    value = wording.measure(median, profile.overall, profile.is_date)
    return f"{wording.shorten(profile.column, 24)} near {value}"
