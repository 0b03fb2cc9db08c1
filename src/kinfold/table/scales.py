"""Labels that stand in an order: answers such as "Agree", and bands such as "35-49K"."""

import re
from collections.abc import Sequence

MOST_STEPS = 48
FEWEST_STEPS = 4  # three labels are a category, as three numbers are
# Steps are parted by < and ways to word one step by |.
_WORDED = (
    "strongly disagree|completely disagree|totally disagree < disagree < somewhat disagree|tend to disagree "
    "< slightly disagree < neutral|neither|neither agree nor disagree|neither disagree nor agree|undecided "
    "< slightly agree < somewhat agree|tend to agree < agree < strongly agree|completely agree|totally agree",
    "extremely dissatisfied < very dissatisfied|very unsatisfied < dissatisfied|unsatisfied "
    "< somewhat dissatisfied < neutral|neither|neither satisfied nor dissatisfied < somewhat satisfied "
    "< satisfied < very satisfied < extremely satisfied",
    "extremely unlikely < very unlikely < unlikely < somewhat unlikely "
    "< neutral|neither|neither likely nor unlikely < somewhat likely < likely < very likely "
    "< extremely likely",
    "never < almost never < very rarely < rarely|seldom < occasionally < sometimes < often|frequently "
    "< very often|very frequently < usually|most of the time < almost always < always",
    "never < yearly|annually < quarterly < monthly < fortnightly < weekly < daily",
    "none < very low < low < medium|moderate|average < high < very high",
    "none|absent|normal < minimal < mild < moderate < severe < very severe",
    "not at all < slightly|a little < somewhat < moderately < quite a bit < very|very much|a lot < extremely",
    "terrible|very poor|very bad < poor|bad < below average < fair < average|typical|ok|okay|neutral "
    "< above average < good < very good < excellent < outstanding",
)
_SCALES = [
    {word: place for place, step in enumerate(scale.split(" < ")) for word in step.split("|")}
    for scale in _WORDED
]
_NO_ANSWER = re.compile(
    r"(?:don['’]?t|do not) know|not (?:sure|applicable|stated)|no (?:answer|opinion)|prefer not to \w+"
    r"|refused|unknown|unsure"
)
_AMOUNT = r"[$£€]? ?([0-9]{1,3}(?:,[0-9]{3})+|[0-9]+(?:\.[0-9]{1,2})?) ?(k\b|m\b)?"
_UNIT = r" ?(?:%|[a-z]+)?"
_BETWEEN = re.compile(rf"[\[(]?{_AMOUNT}(?: ?[-–] ?| to |, |,(?=.*[\])]$)){_AMOUNT}[\])]?{_UNIT}")
_BELOW = re.compile(
    rf"(?:<=?|≤|under|below|less than|fewer than|up to) ?{_AMOUNT}{_UNIT}"
    rf"|{_AMOUNT}{_UNIT} (?:or|and) (?:less|fewer|under|below|younger)"
)
_ABOVE = re.compile(
    rf"(?:>=?|≥|over|above|more than) ?{_AMOUNT}{_UNIT}"
    rf"|{_AMOUNT}{_UNIT} ?(?:\+{_UNIT}|(?:or|and) (?:more|over|above|older|up))"
)
_EXACTLY = re.compile(rf"{_AMOUNT}{_UNIT}")
_FACTORS = {None: 1.0, "k": 1e3, "m": 1e6}


def steps_of(labels: Sequence[str]) -> list[int | None] | None:
    """Return each folded label's step from 0, with None for "don't know"; or None if they have no order."""
    if len(labels) > MOST_STEPS:
        return None
    plain = [label.replace("_", " ") for label in labels]
    answers = [label for label in plain if not _NO_ANSWER.fullmatch(label)]
    worded = next((scale for scale in _SCALES if scale.keys() >= set(answers)), None)
    places = _bands(answers) if worded is None else {label: float(worded[label]) for label in answers}
    order = sorted(set(places.values()))
    if len(order) < FEWEST_STEPS:
        return None
    return [order.index(places[label]) if label in places else None for label in plain]


def _bands(labels: Sequence[str]) -> dict[str, float]:
    """Each label's place, if all are stretches of one line that do not overlap."""
    bounds = {label: found for label in labels if (found := _bounds(label))}
    ordered = sorted(bounds, key=bounds.__getitem__)
    ends = [end for label in ordered for end in bounds[label]]
    if len(bounds) < len(labels) or ends != sorted(ends) or ends[::2] == ends[1::2]:
        return {}
    return {label: float(place) for place, label in enumerate(ordered)}


def _bounds(label: str) -> tuple[float, float] | None:
    if found := _BETWEEN.fullmatch(label):
        low, low_suffix, high, suffix = found.groups()
        top = _value(high, suffix)
        shared = _value(low, low_suffix or suffix)  # 35-49K starts at 35K, but 500-1K at 500
        return shared if shared <= top else _value(low, low_suffix), top
    if found := _BELOW.fullmatch(label):
        return -float("inf"), _value(*filter(None, found.groups()))
    if found := _ABOVE.fullmatch(label):
        return _value(*filter(None, found.groups())), float("inf")
    if found := _EXACTLY.fullmatch(label):
        return _value(*found.groups()), _value(*found.groups())
    return None


def _value(digits: str, suffix: str | None = None) -> float:
    return float(digits.replace(",", "")) * _FACTORS[suffix]
