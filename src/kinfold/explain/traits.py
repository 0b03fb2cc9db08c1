"""What sets each cluster apart, in a few words."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from kinfold.arrays import Array
from kinfold.explain import wording
from kinfold.explain.result import MEDIAN, NumberProfile, Profile, ShareProfile, Trait
from kinfold.explain.sample import ratio
from kinfold.table.headers import names_a_state, names_a_year

MAX_TRAITS = 8
BRIEF = 30  # characters of a level in a name
_MIN_EFFECT = 0.15  # below this Cliff's delta is conventionally negligible
_CANDIDATES = 24
_VAGUE = 0.95  # "high" and "low" never pin a row down as a level does
_YES = frozenset({"yes", "y", "true", "t"})
_NO = frozenset({"no", "n", "false", "f", "none"})


@dataclass(frozen=True, eq=False)
class Finding:
    trait: Trait
    score: float  # how well it describes the cluster
    brief: str  # for a name; empty where the phrase holds for too few of the cluster's rows
    echo: object  # equal for columns that say the same thing about every group
    fits: Array  # (groups,), from 0 to 1: how true the phrase is of each group


def findings_of(profiles: Sequence[Profile], group: int, influence: Mapping[str, float]) -> list[Finding]:
    """Return the best findings about one group, best first, none repeating another."""
    top = max(influence.values(), default=0.0) or 1.0
    found = [
        # Between equal effects prefer the column that did more to form the clusters.
        (finding.score * (0.85 + 0.15 * influence[profile.column] / top), finding)
        for profile in profiles
        if not profile.scant[group]
        for finding in _findings(profile, group)
    ]
    found.sort(key=lambda pair: (-round(pair[0], 2), len(pair[1].trait.phrase)))
    unique: dict[object, Finding] = {}
    for _, finding in found[:_CANDIDATES]:
        unique.setdefault(finding.echo, finding)
    return list(unique.values())[:MAX_TRAITS]


def level_phrase(profile: ShareProfile, level: int, limit: int = 60) -> str:
    """Say that a row has this level, word or day."""
    column, text = profile.title, wording.shorten(profile.levels[level], limit)
    match profile.aspect:
        case "word":
            return f"“{text}” in {column}"
        case "blank":
            return f"blank {column}"
        case "day" | "hour":
            return f"{text} {column}"
        case "month":
            return f"{column} in {text}"
    if text.lower() in _YES and not names_a_state(profile.column):
        return f"with {column}"
    if text.lower() in _NO and not names_a_state(profile.column):
        return f"no {column}"
    if not text.isdecimal():
        return f"{column}: {text}"
    # "Region 3" reads well; "Q2 3" and "smoker 0" do not.
    is_flag = set(profile.levels) <= {"0", "1"}
    return f"{column} = {text}" if is_flag or column[-1:].isdecimal() else f"{column} {text}"


def _findings(profile: Profile, group: int) -> Iterator[Finding]:
    if isinstance(profile, NumberProfile):
        yield from _of_numbers(profile, group)
        return
    effects = profile.effects[group]
    is_word = profile.aspect == "word"
    most = {"word": 3, "range": 1}.get(profile.aspect, 2)
    for level in np.argsort(-effects, kind="stable")[:most].tolist():
        # Most words are rare, so a few points can mean twice as common.
        stands_out = is_word and profile.shares[group, level] >= max(0.1, 2 * profile.overall[level])
        if effects[level] >= _MIN_EFFECT or stands_out:
            yield _of_level(profile, group, level)
    # That a cluster lacks one level is no news once it is said to have another.
    has_own = not is_word and (profile.shares[group] >= 0.8).any()
    if profile.aspect in ("category", "word") and len(effects) > 2 and not (has_own or profile.ordered):
        level = int(effects.argmin())
        if effects[level] <= -0.3 and profile.shares[group, level] < 0.05:
            yield _of_absence(profile, group, level)


def _of_numbers(profile: NumberProfile, group: int) -> Iterator[Finding]:
    effect, own, usual = float(profile.effects[group]), profile.quantiles[group], profile.overall
    is_time = profile.is_date or (wording.are_years(usual) and names_a_year(profile.column))
    score, word = abs(effect), (("low", "high"), ("early", "late"))[is_time][effect > 0]
    # A cluster between two others has no effect against the rest, yet a narrow range does describe it.
    narrowness = 1 - float(ratio(own[-2:] - own[1::-1], usual[-2:] - usual[1::-1], 1.0).max())
    if score < 0.4 and narrowness > 0.55 and own[0] > usual[0] and own[-1] < usual[-1]:
        score, word = narrowness / 2, "mid"
    elif score < _MIN_EFFECT:
        return
    value, overall = (wording.measure(each[MEDIAN], usual, profile.is_date) for each in (own, usual))
    alike = word != "mid" and (own[MEDIAN] - usual[MEDIAN]) * effect <= 0  # as in a column of mostly zeros
    if profile.coarse or alike:
        value = "mean " + wording.measure(profile.means[group], usual, profile.is_date)
        overall = wording.measure(profile.overall_mean, usual, profile.is_date)
    trait = Trait(profile.column, f"{word} {profile.title}", value, overall, effect)
    fits = 1 - 2 * abs(profile.effects) if word == "mid" else 0.5 + np.sign(effect) * profile.effects
    yield Finding(trait, score, trait.phrase, profile.column, fits.clip(0, 1) * _VAGUE)


def _of_level(profile: ShareProfile, group: int, level: int) -> Finding:
    trait = _share_trait(profile, group, level, level_phrase(profile, level))
    names_it = profile.shares[group, level] >= (0.25 if profile.aspect == "word" else 0.5)
    brief = level_phrase(profile, level, BRIEF) if names_it else ""
    shares = profile.shares[:, level]
    return Finding(trait, trait.effect, brief, shares.round(6).tobytes(), np.nan_to_num(shares))


def _of_absence(profile: ShareProfile, group: int, level: int) -> Finding:
    trait = _share_trait(profile, group, level, f"rarely {level_phrase(profile, level)}")
    shares = profile.shares[:, level]
    return Finding(trait, -trait.effect / 2, "", shares.round(6).tobytes(), 1 - np.nan_to_num(shares))


def _share_trait(profile: ShareProfile, group: int, level: int, phrase: str) -> Trait:
    value, overall = wording.percent(profile.shares[group, level]), wording.percent(profile.overall[level])
    return Trait(profile.column, phrase, value, overall, float(profile.effects[group, level]))
