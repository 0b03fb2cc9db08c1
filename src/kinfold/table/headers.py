"""What the name of a column hints at. Most of the hints are English."""

import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_OWNERS = "account|acct|client|cust|customer|emp|employee|item|member|order|patient|product|record|row|user"
ID = re.compile(rf"(?:{_OWNERS}|case|device|session|store|student|subject|transaction)?(?:id|ids|uid)")
SURE = _words(
    "barcode ean guid iban identifier imei isbn rowname rownames sku ssn upc uuid vin "
    "编号 序号 学号 工号 订单号"
)
POSTAL = _words("cep fips pincode plz postal postalcode postcode zip zipcode 邮编")
PHONE = _words("cell fax mobile msisdn phone tel telefon telephone 电话 手机 手机号")
LIKELY = _words("# account code idx index invoice key no nr num number ref reference serial ticket")
ADDRESS = _words("addr address email ip link mail street url website 地址 邮箱")
NAME = _words("firstname fullname lastname name nom nombre surname username 姓名")
PERSON = _words(
    "buyer client contact customer employee family first full given last manager member middle owner "
    "passenger patient person player student user"
)
ENTITIES = _words(
    "case client customer employee firm flight household individual participant patient person respondent "
    "student subject user"
)
THING = _words(
    "answer article book category comment description film headline item job message movie note product "
    "query review song subject summary task text title"
)
_CLASSES = _words(
    "branch category channel class cluster code color colour country department dept ethnicity gender group "
    "kind occupation race region segment sex state status type zone"
)
# These name classes only by themselves: `time on site` and `distance to store` are measures.
_LONE_CLASSES = _words(
    "batch block chain county district industry province religion sector site store team village"
)
_MEASURES = _words(
    "amount avg balance count days distinct has is length mean of per price rate score share sum total"
)
QUANTITIES = _MEASURES | _words(
    "age at cost date day epoch gdp gross hour income ms population rank revenue salary sales seconds time "
    "timestamp ts value year years yr"
)
# childid, ccode and distcod, but not paid or decode.
GLUED_ID = re.compile(r"idn[or]|\w{2,}(?<![aou])(?<!val|hum|lip|sol|rap|cov|rig)(?<!ac|gr|br)(?<!b)id")
GLUED_CODE = re.compile(r"\w{1,8}(?<!en)(?<!de)code?")
_CALENDAR = _words("day hour month period qtr quarter wave week weekday year yr")
_PROPER = _words("actor artist author city country county director hometown manager owner state town writer")
_TALLIES = _words("cases count counts freq frequency n")


def words_in(name: str) -> list[str]:
    """The words of a name: `CUST_ID`, `customerID` and `Customer ID (2)` all end in `id`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[^\x00-\x7f])(?=ID)", " ", name)
    spaced = re.sub("(?=(?:编号|序号|订单号|邮编|电话|手机号|地址|邮箱|姓名)$)", " ", spaced)
    return re.findall(r"[^\W\d_]+|#", re.sub(r"\(.*\)", " ", spaced).lower())


def hinted(words: list[str], hints: frozenset[str]) -> bool:
    """Whether a name starts or ends with a hint, and does not name a measure such as `id count`."""
    return bool(words) and (words[0] in hints or words[-1] in hints) and _MEASURES.isdisjoint(words)


def names_classes(name: str) -> bool:
    """Whether the name says that whole numbers are codes for classes, as `region` and `type_id` do."""
    words = [word for word in words_in(name) if word not in ("id", "no", "number")]
    if not words or not _MEASURES.isdisjoint(words):
        return False
    return words[-1] in _CLASSES or (len(words) == 1 and words[0] in _LONE_CLASSES)


def names_a_period(name: str) -> bool:
    """Whether the name is that of a place in the calendar, as `week` and `order_month` are."""
    words = [word for word in words_in(name) if word not in ("no", "nr", "num", "number")]
    return bool(words) and words[-1] in _CALENDAR and len(words) <= 2 and _MEASURES.isdisjoint(words)


def names_a_year(name: str) -> bool:
    words = words_in(name)
    return any(word.startswith(("year", "yr")) or word.endswith(("year", "yr")) for word in words) and (
        _MEASURES.isdisjoint(words)
    )


def names_a_state(name: str) -> bool:
    """Whether the name of a yes-or-no column is no noun, as `married`, `is_active` and `Do you smoke?`."""
    words = words_in(name) or [""]
    return name.endswith("?") or words[0] in ("is", "has", "was", "can") or words[-1].endswith("ed")


def names_proper_nouns(name: str) -> bool:
    """Whether the cells name people or places, which are alike only if equal, whatever words they share."""
    return not _PROPER.isdisjoint([word.removesuffix("s") for word in words_in(name) if word != "name"][-1:])


def names_a_tally(name: str) -> bool:
    return " ".join(words_in(name)) in _TALLIES
