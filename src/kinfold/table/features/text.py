"""Text to a few features: a vector for each text, projected on its main directions and made unit length."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import cast

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from kinfold.arrays import Array
from kinfold.errors import InputError
from kinfold.table.features.block import Block, factorize, total_by
from kinfold.table.features.sentences import sentence_model
from kinfold.table.features.word_vectors import read_word_vectors
from kinfold.table.features.words import STOP_WORDS, Sparse, inverse_frequencies, term_frequencies, words_of
from kinfold.table.plan import PlanOptions
from kinfold.table.stored import require

_VARIANCE = 0.5  # of all a text's features together, where a number has 1
_TALLEST = 2.0  # a column that nearly always says the same must not be blown up to that variance
_DIMENSIONS, _DIMENSIONS_ALONE = 16, 64
_MOST_WORDS = 30_000
_FITTED_TEXTS, _FITTED_CHARACTERS = 20_000, 20_000_000
_CHARACTERS_AT_ONCE = 2_000_000
_SOLVED_WHOLE = 200  # rows or columns, up to which a full SVD is the quicker


@dataclass(frozen=True, eq=False)
class Vocabulary:
    words: tuple[str, ...]

    def __post_init__(self) -> None:
        require(0 < len(self.words) == len(set(self.words)), "a vocabulary")

    @cached_property
    def _words(self) -> pl.Series:
        return pl.Series(self.words, dtype=pl.String)

    @property
    def size(self) -> int:
        return len(self.words)

    def rows(self, texts: pl.Series) -> Sparse:
        return term_frequencies(words_of(texts), len(texts), self._words)


@dataclass(frozen=True)
class Sentences:
    model: str
    fingerprint: str
    size: int

    def rows(self, texts: pl.Series) -> Sparse:
        from scipy.sparse import csr_array

        model = sentence_model(self.model)
        if (model.fingerprint, model.dimensions) != (self.fingerprint, self.size):
            raise InputError(
                f"The sentence model {self.model!r} has changed since the fit. Restore it, or fit again."
            )
        # A sparse product adds in a fixed order; a dense one would round by the shape of the batch.
        return csr_array(model.vectors(texts))


@dataclass(frozen=True, eq=False)
class TextCoder:
    source: Vocabulary | Sentences
    projection: Array  # (source.size, width) float32
    average: Array  # (width,) stands in for a blank, or a text with no known word
    height: float

    def __post_init__(self) -> None:
        require(self.average.ndim == 1 and len(self.average) > 0, "a text's features")
        require(self.projection.shape == (self.source.size, len(self.average)), "a text's projection")
        require(self.projection.dtype == np.float32, "a text's precision")
        require(np.abs(self.average).max() <= 1 + 1e-9 and 0 < self.height <= _TALLEST, "a text's weight")

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(f": topic {number + 1}" for number in range(len(self.average)))

    def encode(self, values: pl.Series) -> Block:
        texts, lines = _one_by_one(values) if mostly_distinct(values) else factorize(values)
        table = np.zeros((len(texts) + 1, len(self.average)))
        silent = np.ones(len(table), dtype=bool)
        table[-1] = self.average * self.height
        batches = np.cumsum(texts.str.len_bytes().to_numpy() + 100, dtype=np.int64) // _CHARACTERS_AT_ONCE
        edges = np.flatnonzero(np.diff(batches, prepend=-1, append=-1))
        for start, stop in zip(edges[:-1].tolist(), edges[1:].tolist(), strict=True):
            rows = self.source.rows(texts[start:stop])
            self._place(rows @ self._precise_projection, table[start:stop])
            silent[start:stop] = np.diff(rows.indptr) == 0
        return Block(table, silent[lines], lines)

    @cached_property
    def _precise_projection(self) -> Array:
        return self.projection.astype(np.float64)

    def _place(self, points: Array, out: Array) -> None:
        lengths = _lengths(points)
        np.multiply(points, self.height / np.where(lengths > 0, lengths, 1.0)[:, None], out=out)
        out[lengths == 0] = self.average * self.height


def mostly_distinct(values: pl.Series) -> bool:
    """Whether so few texts repeat that finding them would cost more than it saves."""
    return 2 * cast(int, values.approx_n_unique()) > len(values)


def _one_by_one(values: pl.Series) -> tuple[pl.Series, Array]:
    """Like `factorize`, with every text taken as different from the others."""
    texts, present = values.drop_nulls(), values.is_not_null().to_numpy()
    return texts, np.where(present, present.cumsum() - 1, len(texts))


@dataclass(frozen=True, eq=False)
class _Basis:
    """How one source sees the sample: `rows @ projection` places each text."""

    source: Vocabulary | Sentences
    rows: Sparse
    projection: Array
    treatment: str


def fit_text(
    name: str, values: pl.Series, weights: Array | None, options: PlanOptions, alone: bool
) -> tuple[TextCoder, str] | None:
    """Return the coder and its treatment in words, or None when the words do not tell the rows apart."""
    texts, counts = _sample(values, weights)
    dimensions = _DIMENSIONS_ALONE if alone else _DIMENSIONS
    if options.text_model is not None:
        basis: _Basis | None = _by_sentences(texts, counts, dimensions, options.text_model)
    elif options.word_vectors is not None:
        basis = _by_word_vectors(name, texts, counts, dimensions, Path(options.word_vectors))
    else:
        basis = _by_tf_idf(texts, counts, dimensions)
    if basis is None:
        return None
    projection = np.ascontiguousarray(basis.projection, dtype=np.float32)
    points = _unit_rows(basis.rows @ projection)
    shares = counts * points.any(axis=1)
    average = np.average(points, axis=0, weights=shares)
    variance = 1 - float(np.square(average).sum())
    if variance < 1e-9:
        return None
    coder = TextCoder(basis.source, projection, average, 1.0)
    treatment = f"{basis.treatment}, reduced to {len(average)} features"
    return replace(coder, height=min(float(np.sqrt(_VARIANCE / variance)), _TALLEST)), treatment


def _tally(values: pl.Series, weights: Array | None) -> tuple[pl.Series, Array]:
    """The sorted distinct texts, and the weight of each."""
    if weights is None and mostly_distinct(values):
        runs = values.drop_nulls().sort().rle().struct
        return runs["value"], runs["len"].to_numpy().astype(np.float64)
    texts, lines = factorize(values)
    return texts, total_by(lines, weights, len(texts))


def _sample(values: pl.Series, weights: Array | None) -> tuple[pl.Series, Array]:
    """Distinct texts with weights that stand for the whole column, drawn by content (priority sampling)."""
    texts, counts = _tally(values, weights)
    size = min(_FITTED_TEXTS, max(2000, int(_FITTED_CHARACTERS / texts.str.len_bytes().to_numpy().mean())))
    if len(texts) <= size:
        return texts, counts
    priorities = counts / (1 - np.random.default_rng(0).random(len(texts)))  # the texts are sorted
    threshold = np.partition(priorities, -size - 1)[-size - 1]
    drawn = priorities > threshold
    return texts.filter(drawn), np.maximum(counts[drawn] / threshold, 1.0)


def _by_tf_idf(texts: pl.Series, counts: Array, dimensions: int) -> _Basis | None:
    words = words_of(texts).filter(~pl.col("word").is_in(STOP_WORDS))
    candidates = words["word"].unique().sort()
    frequencies = term_frequencies(words, len(texts), candidates)
    # A word in one row links it to no other, and would put that row's text in the model.
    holders = counts @ (frequencies > 0)
    kept = np.sort(np.argsort(-holders, kind="stable")[: min(_MOST_WORDS, np.count_nonzero(holders >= 2))])
    if len(kept) < 2:
        return None
    coverage = _coverage(words, candidates.gather(kept), counts)
    rows = frequencies[:, kept].sorted_indices()
    # A square root holds common words down harder than the usual logarithm, under which each takes a cluster.
    idf = 1 / np.sqrt(holders[kept] + holders[kept].mean())
    directions, energies = _main_directions(rows.multiply(idf).tocsr(), counts, dimensions + 1)
    projection = idf[:, None] * directions[:, :dimensions] * _prominence(energies, dimensions)
    treatment = f"TF-IDF on {len(kept):,} words that cover {coverage:.0%} of the text"
    return _Basis(Vocabulary(tuple(candidates.gather(kept))), rows, projection, treatment)


def _by_word_vectors(name: str, texts: pl.Series, counts: Array, dimensions: int, path: Path) -> _Basis:
    words = words_of(texts)
    listed, vectors = read_word_vectors(path, set(words["word"].unique()))
    vocabulary = pl.Series(listed, dtype=pl.String)
    rows = term_frequencies(words, len(texts), vocabulary)
    weighted = inverse_frequencies(rows, counts)[:, None] * vectors
    sums = rows @ weighted
    coverage = _coverage(words, vocabulary, counts) if len(words) else 0.0
    points = _unit_rows(sums[sums.any(axis=1)])
    if len(points) == 0 or np.allclose(points, points[0]):
        raise InputError(
            f"The vectors in {path.name!r} cover {coverage:.0%} of the words of column {name!r}, so its "
            f"features would all be {'the same' if len(points) else 'zero'}. Give vectors that suit it, "
            "or leave out --word-vectors to use TF-IDF."
        )
    treatment = f"IDF-weighted word vectors from {path.name}, which cover {coverage:.0%} of the text"
    projection = weighted @ _main_directions(sums, counts, dimensions)[0]
    return _Basis(Vocabulary(tuple(listed)), rows, projection, treatment)


def _by_sentences(texts: pl.Series, counts: Array, dimensions: int, name: str) -> _Basis:
    where = str(Path(name).resolve()) if Path(name).is_dir() else name
    model = sentence_model(where)
    vectors = model.vectors(texts)
    source = Sentences(where, model.fingerprint, model.dimensions)
    return _Basis(
        source, vectors, _main_directions(vectors, counts, dimensions)[0], f"sentence vectors by {name}"
    )


def _coverage(words: pl.DataFrame, vocabulary: pl.Series, counts: Array) -> float:
    """The share of all occurrences of words that the vocabulary holds."""
    known = words["word"].is_in(vocabulary.implode()).to_numpy()
    return float(np.average(known, weights=counts[words["text"].to_numpy()]))


def _prominence(energies: Array, dimensions: int) -> Array:
    """Weigh each direction by its lead over the first one dropped: in sparse text, most are noise."""
    noise = 0.98 * energies[dimensions] if len(energies) > dimensions else 0.0
    excess = energies[:dimensions] - noise
    # The first direction is mostly what all texts share, so it counts no more than the second.
    return np.asarray(np.minimum(excess / excess[:2].min(), 1.0))


def _main_directions(rows: Sparse, counts: Array, dimensions: int) -> tuple[Array, Array]:
    """The leading right singular vectors of the unit-length rows, as columns, and their squared values."""
    from scipy.sparse import csr_array, diags_array
    from scipy.sparse.linalg import svds

    rows = csr_array(rows)
    lengths = np.sqrt(rows.power(2).sum(axis=1))
    weighted = diags_array(np.sqrt(counts) / np.where(lengths > 0, lengths, 1.0)) @ rows
    with threadpool_limits(1, "blas"):  # the same bits on any number of cores
        if min(rows.shape) <= _SOLVED_WHOLE:
            _, strengths, directions = np.linalg.svd(weighted.toarray(), full_matrices=False)
        else:
            _, strengths, directions = svds(weighted, dimensions, tol=1e-3, rng=0)
    leading = np.argsort(-strengths, kind="stable")[:dimensions]
    leading = leading[strengths[leading] > 1e-6 * strengths.max()]
    # What is left of a word that these directions miss is rounding noise, which unit length would magnify.
    directions = np.where(np.abs(directions[leading]) > 1e-9, directions[leading], 0.0)
    return directions.T, np.square(strengths[leading])


def _unit_rows(points: Array) -> Array:
    """Rows scaled to length 1; zeros stay zeros."""
    lengths = _lengths(points)[:, None]
    return np.asarray(np.divide(points, lengths, out=np.zeros_like(points), where=lengths > 0))


def _lengths(points: Array) -> Array:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", points, points)))
