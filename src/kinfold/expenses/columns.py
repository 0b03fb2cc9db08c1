"""Which column of a ledger is which: by the user's word, else by its header, else by its cells."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from kinfold.errors import InputError
from kinfold.expenses.assumptions import Assumptions
from kinfold.expenses.matching import first_word, folded, header_words
from kinfold.expenses.options import LedgerOptions
from kinfold.study.options import flag
from kinfold.table.join import Join
from kinfold.table.kinds import find_kind
from kinfold.table.parse.columns import detect_column
from kinfold.table.parse.formats import Parsed
from kinfold.table.read.names import find_column
from kinfold.table.source import ReadOptions, Table


def _any_of(words: str) -> re.Pattern[str]:
    """Matches a header that holds one of the words. A hyphen stands for a space, and * for any letters."""
    choices = "|".join(words.split()).replace("-", " ?").replace("*", r"\w*")
    return re.compile(rf"\b(?:{choices})s?\b")


# For each role, header words from the most telling to the least.
_DATE = (
    _any_of("trans* txn purchase* expense spent incurred receipt beleg*"),
    _any_of("date *datum fecha data day when timestamp 日期"),
)
_AMOUNT = (
    _any_of("amount amt *betrag montant importe importo bedrag valor *金额"),
    _any_of("total gross debit spend spent cost charge value paid-out money-out withdrawal summe"),
    _any_of("net price sum paid expense claimed usd eur gbp"),
)
_CATEGORY = (
    _any_of("category categories categori* *kategorie kostenart mcc-description *类别"),
    _any_of("expense-type spend-type cost-type expense-class expense-area gl-account account-name nature"),
)
_VAGUE_CATEGORY = _any_of("type class classification account kind group")
_TEXT = _any_of(
    "descri* desc memo note narrative detail purpose comment reason item particulars text *beschreibung "
    "*zweck *text libelle concepto omschrijving 描述 备注"
)
_MERCHANT = _any_of("merchant vendor supplier payee store shop retailer beneficiary handler fournisseur")
_PERSON = _any_of(
    "employee emp staff card-holder holder claimant submitter spender requester requestor traveler "
    "traveller purchaser buyer user user-name person member officer worker owner who by first-name "
    "last-name full-name surname mitarbeiter* employe salarie empleado medewerker 员工"
)
_ROLE = _any_of("role job title position grade department dept team division abteilung")
_PRIVATE = _any_of("address e-mail phone manager approver approved authorised authorized supervisor")
_KEY = _any_of("id no nr num number code ref reference key")
_LATE_DATE = _any_of("post* due paid payment approv* submit* report* statement settle* start")
_CAREER = _any_of("hire-date hired date-of-hire birth* dob salary")
_SIDE_AMOUNT = _any_of("balance limit rate quantity qty tip fee credit original foreign budget")
_TAX = re.compile(
    r"^(?!.*\b(?:pre|before|after|(?:in|ex)c?l?(?:uding)?) ).*\b(?:tax|vat|[gh]st|mwst|tva|iva)\b"
)
_CURRENCY = _any_of("currency ccy wahrung devise moneda valuta")
_BOOKKEEPING = _any_of("status currency payment card transaction-type city country state")
_FAMILIAR = 0.1  # of the rows hold a word of the assumptions, if an unknown header is over expense words


@dataclass(frozen=True)
class Roles:
    """A ledger's columns, as the table spells them."""

    date: str | None
    time: str | None  # a time of day that has a column to itself
    amount: str
    category: str | None
    text: tuple[str, ...]
    employee: str | None
    employee_name: str | None  # shown beside `employee`, where that is a number
    role: str | None
    doubts: tuple[str, ...]  # sentences

    @property
    def scored(self) -> list[tuple[str, str]]:
        """Each column that says what was spent and when, and not by whom, after its role."""
        single = {"date": self.date, "time": self.time, "amount": self.amount, "category": self.category}
        named = (*single.items(), *(("text", name) for name in self.text))
        return [(role, name) for role, name in named if name is not None]

    @property
    def spending(self) -> tuple[str, ...]:
        return tuple(name for _, name in self.scored)

    @property
    def identity(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.employee, self.role)))


@dataclass(frozen=True, eq=False)
class _Column:
    name: str
    header: str
    parsed: Parsed

    @cached_property
    def kind(self) -> str:
        values, form = self.parsed.values, self.parsed.format
        return find_kind(self.name, values, form, None, insisted=False, codes=False).kind

    @cached_property
    def levels(self) -> int:
        return self.parsed.values.drop_nulls().n_unique()

    def holds(self, kind: str) -> bool:
        return self.parsed.format.kind == kind

    def says(self, *patterns: re.Pattern[str]) -> bool:
        return any(pattern.search(self.header) for pattern in patterns)

    def rank(self, patterns: Sequence[re.Pattern[str]]) -> int:
        return next((rank for rank, pattern in enumerate(patterns) if self.says(pattern)), len(patterns))

    def share_with(self, words: Sequence[str]) -> float:
        values = self.parsed.values
        return first_word(folded(values), words).count() / values.count()


def find_roles(
    table: Table,
    read: ReadOptions,
    given: LedgerOptions,
    assumptions: Assumptions,
    barred: Collection[str],
    join: Join | None,
) -> Roles:
    """Settle the roles. A `barred` column gets one only if the user names it."""
    named = _named(table, given)
    taken = {name for names in named.values() for name in names}
    columns = [
        _Column(name, header_words(name), detect_column(table, name, read))
        for name in table.frame.columns
        if name not in taken and name not in barred
    ]
    free = [each for each in columns if each.parsed.values.count() or each.parsed.problem]
    doubts: list[str] = []
    # An employee table's start date, salary or notes are about the person, and must reach no score.
    of_people = join is not None and (
        _PERSON.search(header_words(join.on)) or [join.on] == named.get("employee")
    )
    personal = {name for _, name in join.columns} if join and of_people else set()

    def own() -> list[_Column]:
        return [each for each in free if each.name not in personal and not each.says(_CAREER)]

    def settle(role: str, candidates: Iterable[_Column]) -> str | None:
        if role in named:
            return named[role][0]
        if (best := next(iter(candidates), None)) is not None:
            free.remove(best)
        return best.name if best else None

    date = settle("date", _dates(own()))
    time = settle("time", (each for each in own() if date and _is_clock(each)))
    amounts = _amounts(own())
    if (amount := settle("amount", amounts)) is None:
        raise InputError(
            f"No column of {table.name} looks like the amount spent. Name it with --amount, "
            f"from {', '.join(map(repr, table.frame.columns[:20]))}."
        )
    if "amount" not in named and len(amounts) > 1 and amounts[0].rank(_AMOUNT) == amounts[1].rank(_AMOUNT):
        doubts.append(
            f"{amount!r} was taken as the amount, and {amounts[1].name!r} could be it too. --amount chooses."
        )
    doubts += _cautions(columns, date)
    employee = settle("employee", sorted(_people(free), key=lambda each: not each.says(_KEY)))
    employee_name = settle("name", (each for each in _people(free) if _is_name(each)))
    role = settle("role", (each for each in free if each.says(_ROLE) and not each.says(_TEXT, *_CATEGORY)))

    familiar = [word for group in (*assumptions.category, *assumptions.words) for word in group.words]
    category = settle("category", _categories(_wordy(own()), familiar, "text" in named))
    text = named.get("text") or _texts(_wordy(own()), familiar, category)
    return Roles(date, time, amount, category, tuple(text), employee, employee_name, role, tuple(doubts))


def _named(table: Table, given: LedgerOptions) -> dict[str, list[str]]:
    roles: dict[str, str] = {}
    for role, wanted in given.columns:
        name = find_column(table, str(wanted), flag(role))
        if roles.setdefault(name, role) != role:
            raise InputError(
                f"Column {name!r} is given to both {flag(roles[name])} and {flag(role)}. Drop one of the two."
            )
    return {role: [name for name in roles if roles[name] == role] for role in roles.values()}


def _cautions(columns: Sequence[_Column], date: str | None) -> Iterator[str]:
    for each in columns:
        if each.name == date and each.says(_LATE_DATE):
            yield (
                f"{date!r} was taken as the day of the purchase. If it is a later day, such as that of the "
                "booking, days off are misjudged. --date chooses."
            )
        if each.says(_CURRENCY) and not each.says(_SIDE_AMOUNT) and each.holds("text") and each.levels > 1:
            yield (
                f"{each.name!r} holds {each.levels} currencies. Amounts are compared and added as written, "
                "so give --amount a column that is in one currency."
            )


def _dates(columns: Sequence[_Column]) -> list[_Column]:
    """The day of the purchase tells of a day off; the day on which it was booked or approved does not."""
    dates = [each for each in columns if each.holds("date")]
    return sorted(dates, key=lambda each: (each.says(_LATE_DATE, _PERSON), each.rank(_DATE)))


def _is_clock(column: _Column) -> bool:
    return column.parsed.format.unit == "hours" and not column.says(_any_of("duration hours elapsed"))


def _amounts(columns: Sequence[_Column]) -> list[_Column]:
    numbers = [
        each
        for each in columns
        if each.holds("number") and each.parsed.format.unit not in ("%", "hours") and not each.says(_KEY)
    ]
    likely = [
        each for each in numbers if each.says(*_AMOUNT) or (not each.says(_PERSON) and each.kind == "number")
    ]
    main = [each for each in likely if not each.says(_TAX, _SIDE_AMOUNT)]

    def doubt(column: _Column) -> tuple[bool, int, bool]:
        has_cents = bool((column.parsed.values % 1 != 0).any() or column.parsed.format.unit)
        return column.says(_TAX), column.rank(_AMOUNT), not has_cents

    return sorted(main or [each for each in likely if each.says(*_AMOUNT)], key=doubt)


def _people(columns: Sequence[_Column]) -> list[_Column]:
    return [
        each
        for each in columns
        if (each.says(_PERSON) or each.header == "name")
        and not each.says(_PRIVATE, _ROLE, _TEXT, _MERCHANT, *_CATEGORY)
        and not each.holds("date")
    ]


def _is_name(column: _Column) -> bool:
    return column.holds("text") and not column.says(_KEY)


def _wordy(columns: Sequence[_Column]) -> list[_Column]:
    """Columns of words that are about the expense, and not about a person or the payment."""
    return [
        each
        for each in columns
        if each.holds("text")
        and not each.says(_PRIVATE, _TAX, _KEY, _ROLE)
        and (each.says(_TEXT, _MERCHANT, *_CATEGORY) or not each.says(_PERSON, _BOOKKEEPING))
    ]


def _categories(columns: Sequence[_Column], familiar: Sequence[str], has_text: bool) -> list[_Column]:
    if headed := [each for each in columns if each.says(*_CATEGORY)]:
        return sorted(headed, key=lambda each: each.rank(_CATEGORY))

    def is_coarser(column: _Column) -> bool:
        """A "description" is the category if it repeats, and another column tells the rows apart better."""
        levels, rows = column.levels, column.parsed.values.count()
        finer = has_text or any(each.levels > levels for each in columns)
        return finer and levels <= rows / 2 and not column.says(_MERCHANT)

    shares = {
        each: each.share_with(familiar) if familiar else 0.0
        for each in columns
        if each.says(_VAGUE_CATEGORY) or is_coarser(each)
    }
    return sorted((each for each in shares if shares[each] >= _FAMILIAR), key=lambda each: -shares[each])


def _texts(columns: Sequence[_Column], familiar: Sequence[str], category: str | None) -> list[str]:
    """A column headed like the category, but for a number, divides the books further and is no text."""
    columns = [each for each in columns if category is None or each.header != header_words(category)] or [
        each for each in columns if not each.says(_TEXT)
    ]
    if headed := [each.name for each in columns if each.says(_TEXT, _MERCHANT)]:
        return headed
    return [
        each.name
        for each in columns
        if each.kind == "text" or (familiar and each.share_with(familiar) >= _FAMILIAR)
    ]
