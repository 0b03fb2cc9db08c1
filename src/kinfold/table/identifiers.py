"""Columns that say which thing a row is, and nothing about what it is like.

Each test returns its reason or None. It sees a column's distinct values, so row order cannot sway it.
"""

import re

import numpy as np
import polars as pl

from kinfold.arrays import Array
from kinfold.table import headers
from kinfold.table.features.categories import MOST_LEVELS
from kinfold.table.headers import hinted, names_classes, words_in

_PATTERNS = {
    "email addresses": r"^[^@\s]+@[^@\s]+\.\w+$",
    "web addresses": r"^(?:https?://|www\.)\S+$",
    "phone numbers": r"^\+?(?:[\s().-]*\d){7,15}(?:\s*(?:x|ext\.?)\s*\d+)?$",
    "postal codes": r"^(?:[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}|[A-Z]\d[A-Z] ?\d[A-Z]\d)$",
    "street addresses": r"(?i)^\d+\w? .*\b(?:st|street|ave|avenue|rd|road|lane|ln|drive|dr|blvd|way)\b",
}
_INITIALS = re.compile(r"(?i)[cefgopst]id")  # PID, but not bid or mid
_FEW = 20  # distinct values that could as well be the levels of a category
ROW_LABELS = "a different label in nearly every row"
_BY_NAME = "an identifier, by its name"


def among_numbers(name: str, distinct: Array, n_rows: int, padded: bool) -> str | None:
    """`distinct` is ascending, and `n_rows` counts the cells that are not blank."""
    if not np.array_equal(distinct, np.floor(distinct)) or distinct[:3].tolist() == [0, 1]:
        return None
    words, count = words_in(name), len(distinct)
    low, high = float(distinct[0]), float(distinct[-1])
    if reason := _by_name(name, count):
        return reason
    if hinted(words, headers.PHONE) and np.median(distinct) >= 1e6:
        return "phone numbers"
    if len(words) == 1 and words[0] in headers.ENTITIES and count >= 5 and low >= 0:
        return f"an identifier: the number of each {words[0]}"
    if count > _FEW and (_INITIALS.fullmatch(name) or any(map(headers.GLUED_CODE.fullmatch, words[-1:]))):
        return _BY_NAME
    if low < 0 or not headers.QUANTITIES.isdisjoint(words):
        return None
    if count > MOST_LEVELS and count <= n_rows / 2 and len(words) == 1 and names_classes(name):
        return f"an identifier: the number of each {words[0]}"
    if count == n_rows == high - low + 1 and (
        count >= 10 or hinted(words, headers.LIKELY | {"row", "unnamed"})
    ):
        return "a row number: it counts up by one"
    if count <= _FEW:
        return (
            "an identifier: a different whole number in every row" if _likely(words, count, n_rows) else None
        )
    return _by_spread(words, distinct, n_rows, padded)


def among_strings(name: str, sample: pl.Series, count: int, n_rows: int) -> str | None:
    """`sample` is drawn from the `count` distinct values."""
    words = words_in(name)
    if sample.str.contains(r"(?i)^(?:yes|no|y|n|true|false)$").all():
        return None
    if reason := _by_name(name, count):
        return reason
    mostly_distinct = count > max(4, n_rows / 2)
    if hinted(words, headers.NAME) and (
        not headers.PERSON.isdisjoint(words) or words[-1] not in ("name", "nom", "nombre")
    ):
        return "people's names"
    if count <= _FEW and not mostly_distinct:
        return None
    for what, pattern in _PATTERNS.items():
        if _share(sample, pattern) > 0.8:
            return what
    if (
        words
        and words[-1] in headers.ADDRESS
        and _share(sample, r"[\d@.]") > 0.5
        and _share(sample, "^.{150}") < 0.1
    ):
        return "addresses"
    if hinted(words, headers.NAME) and headers.THING.isdisjoint(words) and mostly_distinct:
        return "a name for each row"
    if _share(sample, r"^[!-~]*\d[!-~]*$") > 0.8 and (
        mostly_distinct or count > 100 or hinted(words, headers.LIKELY)
    ):
        return f"an identifier: {count:,} different codes"
    is_label = _share(sample, r"^(?:[!-~]+|(?:\p{Lu}[\p{L}.'-]*,? ){1,2}(?:\p{Lu}[\p{L}.'-]*|\d+))$") > 0.8
    if is_label and count > 0.9 * n_rows and headers.THING.isdisjoint(words):
        return ROW_LABELS
    return None


def _by_name(name: str, count: int) -> str | None:
    words = words_in(name)
    if hinted([word for word in words if word != "code"], headers.POSTAL):
        return "postal codes"
    patterns = (headers.ID, headers.GLUED_ID) if count > _FEW else (headers.ID,)
    ids = {word for word in words if any(pattern.fullmatch(word) for pattern in patterns)}
    named = hinted(words, headers.SURE | ids)
    return _BY_NAME if named and not (names_classes(name) and count <= _FEW) else None


def _likely(words: list[str], count: int, n_rows: int) -> bool:
    return count == n_rows >= 5 and hinted(words[-1:], headers.LIKELY - {"index"})


def _by_spread(words: list[str], distinct: Array, n_rows: int, padded: bool) -> str | None:
    count, low, high = len(distinct), float(distinct[0]), float(distinct[-1])
    if padded and high >= 100:
        return "codes written with leading zeros"
    first, third = np.quantile(distinct, [0.25, 0.75])
    # Measurements this dense would often coincide, as birthdays do. Numbers handed out to rows never do.
    expected_repeats = n_rows - (third - first) * 2 * -np.expm1(-n_rows / (2 * (third - first)))
    if expected_repeats > 12 and n_rows - count <= 0.02 * expected_repeats:
        return "an identifier: closely packed whole numbers that do not repeat"
    same_length = len(str(int(low))) == len(str(int(high)))
    unrounded = high < 2**53 and np.gcd.reduce(distinct.astype(np.int64)) == 1
    is_epoch = any(low / unit >= 1e9 and high / unit < 2e9 for unit in (1, 1e3, 1e6))
    crowded = count > 50 or high < 1.1 * low  # or else a few large amounts could share a length by chance
    if same_length and crowded and low >= 1e8 and unrounded and count > 0.9 * n_rows and not is_epoch:
        return "an identifier: long numbers, all of one length"
    if words and words[-1] in headers.LIKELY:
        counts_up = count > 0.9 * (high - low) and low <= 1 and n_rows < 10 * count
        serial = low >= 1000 and high < 10 * low
        even = count > 0.9 * n_rows and high < 2 * third and words[-1] != "index"  # counts have long tails
        if (
            counts_up
            or serial
            or even
            or words == ["nr"]
            or words[-1] not in ("#", "index", "no", "nr", "num", "number")
        ):
            return _BY_NAME
    return None


def _share(sample: pl.Series, pattern: str) -> float:
    return float(sample.str.contains(pattern).sum()) / len(sample)
