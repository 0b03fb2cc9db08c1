"""Numbers as people write them: 1.234,50 €, (12), 7%, 3.5K, 12 kg, 08:30."""

import polars as pl

_CODES = (
    "USD|EUR|GBP|CHF|JPY|CNY|RMB|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|RUB|TRY|KRW|SGD|HKD|AED"
)
CURRENCY = rf"(?:(?:US|CA|AU|NZ|HK|[ACRS])?\p{{Sc}}|{_CODES}|[Kk]r\.?|Rs\.?|Fr\.|zł|Kč|元|円)"
_GROUPED = "|".join(
    rf"[1-9][0-9]{{0,2}}(?:[{group}][0-9]{{2,3}})*[{group}][0-9]{{3}}(?:[{decimal}][0-9]*)?"
    for group, decimal in ((",", "."), (".", ","), (" '’", ".,"))
)
_DIGITS = rf"(?:{_GROUPED}|[0-9]+(?:[.,][0-9]*)?(?:[eE][-+]?[0-9]+)?|[.,][0-9]+)"
_SIGN = "[-+−–]"
_MAGNITUDES = {"e3": "[kK]", "e6": r"(?:MM?|mn?|Mio\.?)", "e9": r"(?:B|[bB]n|Mrd\.?)", "e-2": "%"}
_BEFORE = rf"(?:{_SIGN} ?)?(?:{CURRENCY} ?{_SIGN}? ?)?"
_AFTER = rf"(?: ?(?:{'|'.join(_MAGNITUDES.values())}))?(?: ?{CURRENCY})?"
_AMOUNT = rf"{_BEFORE}{_DIGITS}{_AFTER}"
NUMBER = rf"^'?(?:{_AMOUNT}|(?:{CURRENCY} ?)?{_DIGITS}{_AFTER}-|(?:{CURRENCY} ?)?\( ?{_AMOUNT} ?\){_AFTER})$"
# One mark before exactly three digits: a thousands mark to some, a decimal mark to others.
AMBIGUOUS = r"^(?:[^0-9]{0,5}[^0-9.,])?[1-9][0-9]{0,2}[.,][0-9]{3}[^0-9]{0,12}$"
CLOCK = r"^([0-9]{1,3}):([0-5][0-9](?:\.[0-9]+)?)(?::([0-5][0-9](?:\.[0-9]+)?))? ?(?:([aApP])\.?[mM]\.?)?$"
HOURS = "hours"
# A unit counts without a space before it only if it is one of these: 12B is a seat.
_TIGHT_UNITS = (
    r"(?i)^(?:[kmµμ]?g|[kcmµμn]?m[23]?|[mc]?l|lbs?|oz|ft|in|mi|m?s|min|h|hrs?|yrs?|°[CF]?|[kmgt]b|k?wh?)$"
)


def to_numbers(cells: pl.Series, decimal: str, unit: str = "") -> pl.Series:
    """Float64 values of trimmed text, null where a cell is not a number.

    `decimal` settles cells like 1,234. Any other cell can be read in only one way, and is.
    """
    group = "," if decimal == "." else "."
    usual = rf"^-?(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{group}][0-9]{{3}})+)(?:[{decimal}][0-9]+)?$"
    bare = cells.str.strip_prefix(unit).str.strip_suffix(unit).str.strip_chars() if unit else cells
    is_usual = bare.str.contains(usual)
    plain = bare.str.replace_all(group, "", literal=True).str.replace(decimal, ".", literal=True)
    values = (plain + "e-2" if unit == "%" else plain).cast(pl.Float64, strict=False)
    rest = (~(is_usual & cells.str.ends_with("%") if unit == "%" else is_usual)).arg_true()
    return values.scatter(rest, _any_numbers(cells.gather(rest), decimal, unit)) if len(rest) else values


def _any_numbers(cells: pl.Series, decimal: str, unit: str) -> pl.Series:
    text = cells.str.normalize("NFKC").str.replace_all(" {2,}", " ")
    if unit and unit != "%":
        text = text.str.replace(rf"([0-9]) ?{pl.escape_regex(unit)}s?$", "${1}")
    cell, digits = pl.col("cell"), pl.col("digits")
    comma_is_decimal = (
        pl.when(digits.str.contains(AMBIGUOUS))
        .then(decimal == ",")
        .otherwise(digits.str.contains(r"^[^,]*,[^,.]*$|^[^,]*\.[^,]*\.[^,]*$"))
    )
    plain = (
        pl.when(comma_is_decimal)
        .then(digits.str.replace_many([".", " ", "'", "’", ","], ["", "", "", "", "."]))
        .otherwise(digits.str.replace_many([",", " ", "'", "’"], ["", "", "", ""]))
    )
    # Scaling the text, not the value, makes 12.3% the very same float as 0.123.
    exponent = pl.coalesce(
        *(
            pl.when(cell.str.contains(rf"[0-9.,)] ?{suffix}(?: ?{CURRENCY})?[ )-]*$")).then(pl.lit(power))
            for power, suffix in _MAGNITUDES.items()
        ),
        pl.lit(""),
    )
    size = (plain + exponent).cast(pl.Float64, strict=False)
    value = pl.when(cell.str.contains(r"^[^0-9]*[-−–(]|-$")).then(-size).otherwise(size)
    found = cell.str.replace(r"^([^0-9]*[A-Za-z])\.", "${1}").str.extract(r"[.,]?[0-9](?:.*[0-9])?", 0)
    frame = text.to_frame("cell").lazy().with_columns(digits=found)
    is_zero = cell.str.contains(f"^(?:{CURRENCY} *-|- *{CURRENCY})$")  # as accounting formats show it
    number = pl.when(cell.str.contains(NUMBER)).then(value).when(is_zero).then(0.0)
    values = frame.select(cell=number).collect().to_series()
    return values.fill_null(_clock_hours(text)) if unit == HOURS else values


def _clock_hours(text: pl.Series) -> pl.Series:
    parts = text.str.extract_groups(CLOCK).struct.unnest()
    hour, minute, second = (pl.nth(index).cast(pl.Float64) for index in range(3))
    half = pl.nth(3).str.to_lowercase()
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p").cast(pl.Int8))
    return parts.select(cell=(hour * 3600 + minute * 60 + second.fill_null(0)) / 3600).to_series()


def find_unit(written: pl.Series, present: int, column: str) -> str:
    """The currency, % or unit of the cells that are not bare numbers, out of `present` cells in all."""
    text = written.filter(written.str.contains("[^-0-9.,]")).str.normalize("NFKC")
    if 2 * text.str.contains(CLOCK).sum() > present:
        return HOURS
    if text.str.contains("%", literal=True).any():
        return "%"
    if symbols := currencies(text):
        return symbols[0]
    tails = text.str.extract(rf"^{_SIGN}?{_DIGITS}( ?[\p{{L}}°][\p{{L}}°/.]{{0,11}}[23]?)$", 1).drop_nulls()
    tails = tails.filter(tails.str.starts_with(" ") | tails.str.contains(_TIGHT_UNITS))
    units = tails.str.strip_chars().str.replace(r"^(\p{L}{2,})s$", "${1}")
    if units.n_unique() != 1 or units.str.contains("^(?:[kKMB]|MM|[mbB]n|Mio.?|Mrd.?)$").any():
        return ""
    unit = str(units[0])
    if unit == "m" and text.str.contains("[0-9] ?k$").any():
        return ""  # millions among thousands
    return unit if 2 * len(units) >= present or f"({unit})" in column else ""


def currencies(text: pl.Series) -> list[str]:
    """The currencies that amounts are written in."""
    amounts, symbols = text.filter(text.str.contains(CURRENCY)), []
    amounts = amounts.filter(amounts.str.contains(NUMBER))
    while len(amounts):
        symbols.append(amounts.head(1).str.extract(CURRENCY, 0).item())
        same = rf"(?:^|[^A-Z]){pl.escape_regex(symbols[-1])}|{pl.escape_regex(symbols[-1])}\W*$"
        amounts = amounts[1:].filter(~amounts[1:].str.contains(same))
    return sorted(set(symbols))
