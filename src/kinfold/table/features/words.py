"""Text to words, and words to counts."""

import re
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from kinfold.arrays import Array

Sparse: TypeAlias = Any  # a SciPy CSR array with sorted indices; SciPy is imported only for text

# Scripts written without spaces. Single characters and adjacent pairs stand in for their words.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_LETTER = rf"[\p{{L}}\p{{M}}--[{UNSPACED}]]"
_WORD = rf"{_LETTER}[\p{{L}}\p{{M}}\p{{N}}--[{UNSPACED}]]+"

# English only: in other languages, their low IDF is what keeps such words down.
STOP_WORDS = re.findall(
    r"\w+",
    """about after all also am an and any are as at be because been before being between both but by can
    could did do does each for from had has have he her here him his how if in into is it its just may me
    more most my no nor not of on once only or other our out over same she should so some such than that
    the their them then there these they this those through to too under until up very was we were what
    when where which while who whom why will with would you your""",
)


def beyond_ascii(texts: pl.Series, convert: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """`convert(texts)`, for a slow function that takes each text by itself and leaves ASCII as it is."""
    places = (~_is_ascii(texts)).arg_true()
    return texts.clone().scatter(places, convert(texts.gather(places))) if len(places) else texts


def words_of(texts: pl.Series) -> pl.DataFrame:
    """One line for each occurrence of a word: `text`, an index into `texts`, and `word`."""
    normal = beyond_ascii(texts, lambda some: some.str.normalize("NFKC"))
    frame = normal.str.to_lowercase().to_frame("word").with_row_index("text")
    word = pl.col("word")
    runs = _exploded(frame.filter(~_is_ascii(normal)), word.str.extract_all(f"[{UNSPACED}]+"))
    return pl.concat(
        [
            _exploded(frame, word.str.extract_all(_WORD)),
            _exploded(runs, word.str.extract_all(".")),
            _exploded(runs, word.str.extract_all("..")),
            _exploded(runs, word.str.slice(1).str.extract_all("..")),
        ]
    )


def term_frequencies(words: pl.DataFrame, n_texts: int, vocabulary: pl.Series) -> Sparse:
    """(n_texts, vocabulary) of 1 + log(count), so that a repeated word does not drown the others."""
    from scipy.sparse import csr_array

    known = words.join(vocabulary.to_frame("word").with_row_index("term"), on="word")
    places = known["text"].to_numpy(), known["term"].to_numpy()
    counts = csr_array((np.ones(len(known)), places), shape=(n_texts, len(vocabulary)))
    counts.sum_duplicates()
    counts.data = 1 + np.log(counts.data)
    return counts


def inverse_frequencies(frequencies: Sparse, weights: Array) -> Array:
    """Each word's smoothed IDF. A word that no text holds gets the highest of the others."""
    holders = weights @ (frequencies > 0)
    rarest = holders[holders > 0].min(initial=weights.sum())
    return np.asarray(1 + np.log((1 + weights.sum()) / (1 + np.maximum(holders, rarest))))


def _is_ascii(texts: pl.Series) -> pl.Series:
    return texts.str.len_bytes() == texts.str.len_chars()


def _exploded(frame: pl.DataFrame, lists: pl.Expr) -> pl.DataFrame:
    return frame.with_columns(lists).explode("word").drop_nulls()
