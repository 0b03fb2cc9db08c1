"""Columns that say which thing a row is, and nothing about what it is like.

Each test returns its reason or None. It sees a column's distinct values, so row order cannot sway it.
"""

import re

import numpy as np
import polars as pl

from kinfold.arrays import Array


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_OWNERS = "account|acct|client|cust|customer|emp|employee|item|member|order|patient|product|record|row|user"
_ID = re.compile(rf"(?:{_OWNERS}|case|device|session|store|student|subject|transaction)?(?:id|ids|uid)")
_SURE = _words(
    "barcode ean guid iban identifier imei isbn rowname rownames sku ssn upc uuid vin "
    "编号 序号 学号 工号 订单号"
)
_POSTAL = _words("cep fips pincode plz postal postalcode postcode zip zipcode 邮编")
_PHONE = _words("cell fax mobile msisdn phone tel telefon telephone 电话 手机 手机号")
_LIKELY = _words("# account code idx index invoice key no nr num number ref reference serial ticket")
_ADDRESS = _words("addr address email ip link mail street url website 地址 邮箱")
_NAME = _words("firstname fullname lastname name nom nombre surname username 姓名")
_PERSON = _words(
    "buyer client contact customer employee family first full given last manager member middle owner "
    "passenger patient person player student user"
)
_ENTITIES = _words(
    "case client customer employee firm flight household individual participant patient person respondent "
    "student subject user"
)
_THING = _words(
    "answer article book category comment description film headline item job message movie note product "
    "query review song subject summary task text title"
)
_CLASSES = _words(
    "branch category channel class cluster code color colour country department dept ethnicity gender group "
    "kind occupation race region segment sex state status type zone"
)
_MEASURES = _words(
    "amount avg balance count days distinct has is length mean of per price rate score share sum total"
)
_QUANTITIES = _MEASURES | _words(
    "age at cost date day epoch gdp gross hour income ms population rank revenue salary sales seconds time "
    "timestamp ts value year years yr"
)
_GLUED_ID = re.compile(
    r"idn[or]|\w{2,}(?<![aou])(?<!val|hum|lip|sol|rap|cov|rig)(?<!ac|gr|br)(?<!b)id"
)  # childid, not paid
_PATTERNS = {
    "email addresses": r"^[^@\s]+@[^@\s]+\.\w+$",
    "web addresses": r"^(?:https?://|www\.)\S+$",
    "phone numbers": r"^\+?(?:[\s().-]*\d){7,15}(?:\s*(?:x|ext\.?)\s*\d+)?$",
    "postal codes": r"^(?:[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}|[A-Z]\d[A-Z] ?\d[A-Z]\d)$",
    "street addresses": r"(?i)^\d+\w? .*\b(?:st|street|ave|avenue|rd|road|lane|ln|drive|dr|blvd|way)\b",
}
_FEW = 20  # distinct values that could as well be the levels of a category
ROW_LABELS = "a different label in nearly every row"
_BY_NAME = "an identifier, by its name"


def names_classes(name: str) -> bool:
    """Whether the name says that whole numbers are codes for classes, as `region` and `type_id` do."""
    words = [word for word in _split(name) if word not in ("id", "no", "number")]
    return bool(words) and words[-1] in _CLASSES and _MEASURES.isdisjoint(words)


def among_numbers(name: str, distinct: Array, n_rows: int, padded: bool) -> str | None:
    """`distinct` is ascending, and `n_rows` counts the cells that are not blank."""
    if not np.array_equal(distinct, np.floor(distinct)) or distinct[:3].tolist() == [0, 1]:
        return None
    words, count = _split(name), len(distinct)
    low, high = float(distinct[0]), float(distinct[-1])
    if reason := _by_name(name, count):
        return reason
    if _hinted(words, _PHONE) and np.median(distinct) >= 1e6:
        return "phone numbers"
    if len(words) == 1 and words[0] in _ENTITIES and count >= 5 and low >= 0:
        return f"an identifier: the number of each {words[0]}"
    if low < 0 or not _QUANTITIES.isdisjoint(words):
        return None
    if count == n_rows == high - low + 1 and (count >= 10 or _hinted(words, _LIKELY | {"row", "unnamed"})):
        return "a row number: it counts up by one"
    if count <= _FEW:
        return (
            "an identifier: a different whole number in every row" if _likely(words, count, n_rows) else None
        )
    return _by_spread(words, distinct, n_rows, padded)


def among_strings(name: str, sample: pl.Series, count: int, n_rows: int) -> str | None:
    """`sample` is drawn from the `count` distinct values."""
    words = _split(name)
    if sample.str.contains(r"(?i)^(?:yes|no|y|n|true|false)$").all():
        return None
    if reason := _by_name(name, count):
        return reason
    mostly_distinct = count > max(4, n_rows / 2)
    if _hinted(words, _NAME) and (
        not _PERSON.isdisjoint(words) or words[-1] not in ("name", "nom", "nombre")
    ):
        return "people's names"
    if count <= _FEW and not mostly_distinct:
        return None
    for what, pattern in _PATTERNS.items():
        if _share(sample, pattern) > 0.8:
            return what
    if (
        words
        and words[-1] in _ADDRESS
        and _share(sample, r"[\d@.]") > 0.5
        and _share(sample, "^.{150}") < 0.1
    ):
        return "addresses"
    if _hinted(words, _NAME) and _THING.isdisjoint(words) and mostly_distinct:
        return "a name for each row"
    if _share(sample, r"^[!-~]*\d[!-~]*$") > 0.8 and (
        mostly_distinct or count > 100 or _hinted(words, _LIKELY)
    ):
        return f"an identifier: {count:,} different codes"
    is_label = _share(sample, r"^(?:[!-~]+|(?:\p{Lu}[\p{L}.'-]*,? ){1,2}(?:\p{Lu}[\p{L}.'-]*|\d+))$") > 0.8
    if is_label and count > 0.9 * n_rows and _THING.isdisjoint(words):
        return ROW_LABELS
    return None


def _by_name(name: str, count: int) -> str | None:
    words = _split(name)
    if _hinted([word for word in words if word != "code"], _POSTAL):
        return "postal codes"
    named = _hinted(
        words,
        _SURE
        | {word for word in words if _ID.fullmatch(word) or (count > _FEW and _GLUED_ID.fullmatch(word))},
    )
    return _BY_NAME if named and not (names_classes(name) and count <= _FEW) else None


def _likely(words: list[str], count: int, n_rows: int) -> bool:
    return count == n_rows >= 5 and _hinted(words[-1:], _LIKELY - {"index"})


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
    if words and words[-1] in _LIKELY:
        counts_up = count > 0.9 * (high - low) and low <= 1 and n_rows < 10 * count
        serial = low >= 1000 and high < 10 * low
        even = count > 0.9 * n_rows and high < 2 * third and words[-1] != "index"  # counts have long tails
        if counts_up or serial or even or words[-1] not in ("#", "index", "no", "nr", "num", "number"):
            return _BY_NAME
    return None


def _split(name: str) -> list[str]:
    """The words of a name: `CUST_ID`, `customerID` and `Customer ID (2)` all end in `id`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[^\x00-\x7f])(?=ID)", " ", name)
    spaced = re.sub("(?=(?:编号|序号|订单号|邮编|电话|手机号|地址|邮箱|姓名)$)", " ", spaced)
    return re.findall(r"[^\W\d_]+|#", re.sub(r"\(.*\)", " ", spaced).lower())


def _hinted(words: list[str], hints: frozenset[str]) -> bool:
    """Whether a name starts or ends with a hint, and does not name a measure such as `id count`."""
    return bool(words) and (words[0] in hints or words[-1] in hints) and _MEASURES.isdisjoint(words)


def _share(sample: pl.Series, pattern: str) -> float:
    return float(sample.str.contains(pattern).sum()) / len(sample)
