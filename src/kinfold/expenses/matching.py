"""Find the words of a group in cells."""

import re
from collections.abc import Sequence

import polars as pl

from kinfold.table.features.words import UNSPACED, beyond_ascii
from kinfold.table.parse.cells import by_distinct

# Digits and marks end a word, because card statements run them together: STARBUCKS#0412, UBER_EATS.
_EDGE = rf"[\P{{L}}{UNSPACED}]"


def folded(cells: pl.Series) -> pl.Series:
    """Lower case, no accents, single spaces."""
    plain = beyond_ascii(cells, _without_accents).str.to_lowercase()
    return plain.str.replace_all(r"\s{2,}|[\s--[ ]]", " ").str.strip_chars()


def _without_accents(cells: pl.Series) -> pl.Series:
    return cells.str.normalize("NFKD").str.replace_all(r"[\x{300}-\x{36f}]", "").str.normalize("NFC")


def first_word(texts: pl.Series, words: Sequence[str]) -> pl.Series:
    """For each folded text, the first of the words that it holds, or null."""
    wanted = folded(pl.Series(words, dtype=pl.String))
    unspaced = wanted.str.contains(f"[{UNSPACED}]")

    def find(distinct: pl.Series) -> pl.Series:
        found = pl.repeat(None, len(distinct), dtype=pl.String, eager=True)
        for some, pattern in (
            (wanted.filter(~unspaced), f"(?:^|{_EDGE})(WORDS)(?:s|es)?(?:$|{_EDGE})"),
            (wanted.filter(unspaced), "(WORDS)"),
        ):
            if len(some):
                choices = "|".join(some.str.escape_regex())
                found = found.fill_null(distinct.str.extract(pattern.replace("WORDS", choices), 1))
        return found

    return by_distinct(texts, find)


def header_words(name: str) -> str:
    """A header as folded words between single spaces: TxnDate and txn_date are both "txn date"."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W\d_]+", folded(pl.Series([parted]))[0]))
