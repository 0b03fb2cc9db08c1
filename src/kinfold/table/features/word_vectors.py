"""Read a GloVe or word2vec text file."""

import gzip
from collections.abc import Iterator, Set
from pathlib import Path

import numpy as np

from kinfold.arrays import Array
from kinfold.errors import InputError

_SPARE_WORDS = 30_000  # these files list common words first; kept for words that only new rows hold


def read_word_vectors(path: Path, wanted: Set[str]) -> tuple[list[str], Array]:
    """Return lower-case words and their vectors: those wanted, and the file's commonest."""
    found: dict[str, Array] = {}
    try:
        for number, (word, numbers) in enumerate(_entries(path)):
            if word not in found and (number < _SPARE_WORDS or word in wanted):
                found[word] = np.array(numbers.split(), dtype=np.float32)
        vectors = np.stack(list(found.values()))
        if vectors.shape[1] == 0 or not np.isfinite(vectors).all():
            raise ValueError("not numbers")
    except (OSError, EOFError) as error:
        raise InputError(f"Cannot read --word-vectors {str(path)!r}: {error}. Check the path.") from None
    except ValueError:
        raise InputError(
            f"--word-vectors {str(path)!r} is not a GloVe or word2vec text file: each line must hold a word "
            "and then the same number of numbers. Save a binary word2vec file as text first."
        ) from None
    return list(found), vectors


def _entries(path: Path) -> Iterator[tuple[str, str]]:
    opener = gzip.open if path.suffix == ".gz" else open
    with opener(path, "rt", encoding="utf-8-sig", newline="\n") as lines:
        for number, line in enumerate(lines):
            word, _, numbers = line.rstrip().partition(" ")
            is_header = number == 0 and word.isdigit() and numbers.isdigit()
            # Some published files hold phrases with spaces, which no single word could match.
            is_phrase = numbers[:1] not in "+-0123456789" and numbers[:2].strip(".0123456789") != ""
            if word and not is_header and not is_phrase:
                yield word.lower(), numbers
