"""Categories to one feature a level."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from kinfold.arrays import Array
from kinfold.table.features.block import Block, factorize, total_by
from kinfold.table.stored import require

MOST_LEVELS = 48  # features for one column, which bounds the matrix whatever the column holds
_RARE_SHARE = 0.01
_HEIGHT = float(np.sqrt(0.5))  # puts two levels one standard deviation of a number apart


@dataclass(frozen=True, eq=False)
class Levels:
    """A column's levels, with case and spacing folded."""

    keys: pl.Series  # folded, sorted
    spellings: pl.Series  # the commonest way that each is written
    weights: Array
    lines: Array  # (n,) each row's level; len(keys) where blank
    tidy: pl.Series | None  # the column itself, when it already uses just these spellings

    @classmethod
    def of(cls, values: pl.Series, weights: Array | None) -> "Levels":
        written, lines = factorize(values)
        keys, merged = factorize(fold(written))
        totals = total_by(lines, weights, len(written))
        order = np.lexsort((-totals, merged))
        commonest = order[np.unique(merged[order], return_index=True)[1]]
        spellings = written.gather(commonest).str.replace_all(r"\s+", " ").str.strip_chars()
        lines = np.append(merged, len(keys)).astype(np.int32)[lines]
        tidy = values if spellings.gather(merged).equals(written) else None
        return cls(keys, spellings, np.bincount(merged, totals, minlength=len(keys)), lines, tidy)

    def spelt(self, spellings: pl.Series) -> pl.Series:
        """The column, with each level written one way."""
        if self.tidy is not None and spellings.equals(self.spellings):
            return self.tidy
        return spellings.extend_constant(None, 1).gather(self.lines)


@dataclass(frozen=True, eq=False)
class CategoryCoder:
    """One-hot on the common levels. A rare level is all zeros; a blank or new one is the average row."""

    levels: tuple[str, ...]
    shares: Array  # (levels,) of the rows that are not blank
    rare: Array  # fingerprints of the other training levels, so that the model does not hold their text
    echoes: tuple[str, ...] = ()  # levels that another column already states; neutral, like a blank

    def __post_init__(self) -> None:
        require(self.levels and self.shares.shape == (len(self.levels),), "a column's levels")
        require(self.shares.min() >= 0 and self.shares.max() <= 1, "a level's share")
        require(self.rare.ndim == 1 and self.rare.dtype == np.uint64, "a column's rare levels")
        require(len(self._line_of) == len(self.levels) + len(self.echoes), "a repeated level")

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(f"={level}" for level in self.levels)

    def encode_familiar(self, values: pl.Series) -> Block | None:
        """The usual case, which needs no folding. None unless each cell is blank or spelt as in training."""
        codes = values.cast(self._spellings, strict=False).to_physical()
        if codes.null_count() > values.null_count():
            return None
        width = len(self.levels)
        lines = codes.fill_null(width).to_numpy()
        return Block(self._table(), codes.is_null().to_numpy(), np.where(lines < width, lines, width + 1))

    def encode(self, found: Levels) -> Block:
        width = len(self.levels)
        rare, neutral = width, width + 1
        known = self._positions(found.keys)
        lines = np.where(known < 0, rare, np.where(known < width, known, neutral))
        unseen = known < 0
        unseen[unseen] = ~np.isin(_fingerprints(found.keys.filter(unseen)), self.rare)
        lines[unseen] = neutral
        return Block(
            self._table(),
            silent=np.append(unseen, True)[found.lines],
            lines=np.append(lines, neutral).astype(np.uint8)[found.lines],
            unseen=np.append(unseen, False)[found.lines],
        )

    def spelt(self, found: Levels) -> pl.Series:
        """The column, with known levels written as they were in training."""
        known = self._positions(found.keys)
        trained = pl.Series(self.levels + self.echoes).gather(np.maximum(known, 0))
        return found.spelt(trained.zip_with(pl.Series(known >= 0), found.spellings))

    def with_echoes(self, echoes: Array) -> "CategoryCoder":
        """The coder without features for the levels in this mask."""
        names = np.array(self.levels, dtype=object)
        shares = np.minimum(self.shares[~echoes] / (1 - self.shares[echoes].sum()), 1.0)
        return CategoryCoder(tuple(names[~echoes]), shares, self.rare, tuple(names[echoes]))

    def _table(self) -> Array:
        """The features of each level, then of a rare one, then of a blank."""
        width = len(self.levels)
        return np.vstack([np.eye(width), np.zeros(width), self.shares], dtype=np.float64) * _HEIGHT

    @cached_property
    def _spellings(self) -> pl.Enum:
        return pl.Enum(self.levels + self.echoes)

    @cached_property
    def _line_of(self) -> dict[str, int]:
        return {key: line for line, key in enumerate(fold(pl.Series(self.levels + self.echoes)))}

    def _positions(self, keys: pl.Series) -> Array:
        return np.array([self._line_of.get(key, -1) for key in keys], dtype=np.int64)


def fit_category(found: Levels, insisted: bool) -> CategoryCoder | None:
    """Return None when no level is common enough to matter, unless the user insisted on the column."""
    shares = found.weights / found.weights.sum()
    commonest = np.argsort(-shares, kind="stable")[:MOST_LEVELS]
    common = commonest[shares[commonest] >= _RARE_SHARE]
    if len(common) == 0 and not insisted:
        return None
    kept = np.zeros(len(shares), dtype=bool)
    kept[common if len(common) else commonest] = True
    rare = np.sort(_fingerprints(found.keys.filter(~kept)))
    return CategoryCoder(tuple(found.spellings.filter(kept)), shares[kept], rare)


def describe_category(coder: CategoryCoder) -> str:
    steps = [f"one-hot on {len(coder.levels)} {'level' if len(coder.levels) == 1 else 'levels'}"]
    if len(coder.rare):
        steps.append(f"{len(coder.rare):,} rare {'level' if len(coder.rare) == 1 else 'levels'} pooled")
    return ", ".join(steps)


def fold(text: pl.Series) -> pl.Series:
    """Text with differences of case, spacing, Unicode form and a closing full stop removed."""
    plain = text.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"[\u00ad\u200b\ufeff]", "")
    return plain.str.replace_all(r"\s+", " ").str.strip_chars().str.replace(r"(\p{L}) ?[.。]$", "${1}")


def numbers_as_levels(values: pl.Series) -> pl.Series:
    """Write numbers so that 2, 2.0 and the float32 nearest 0.1 or 2 each name one level."""
    distinct = values.unique().drop_nulls()
    names = [str(int(x)) if x.is_integer() and abs(x) < 2**63 else f"{x:.7g}" for x in distinct]
    return values.replace_strict(distinct, pl.Series(names, dtype=pl.String), default=None)


def _fingerprints(keys: pl.Series) -> Array:
    """Hashes that, unlike those of Polars, stay the same from one version to the next."""
    digests = b"".join(hashlib.blake2b(key.encode(), digest_size=8).digest() for key in keys)
    return np.frombuffer(digests, dtype="<u8")
