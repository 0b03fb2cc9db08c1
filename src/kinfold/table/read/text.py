"""Bytes to text, a block at a time."""

import io
import re
from collections.abc import Callable, Iterator
from typing import IO

from kinfold.errors import InputError
from kinfold.limits import MAX_LINE_CHARACTERS

BLOCK_CHARACTERS = 2**21
_PROBE_BYTES = 2**16
# A longer list makes the detector worse: Genève comes out as Genčve with cp1250 on it, Genθve with cp1253.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "gb18030", "big5", "cp932", "cp949"),
)


def text_blocks(opener: Callable[[], IO[bytes]], name: str, codec: str) -> Callable[[], Iterator[str]]:
    """A way to stream the text. Every block ends with a line feed, whatever the file's line ends."""

    def blocks() -> Iterator[str]:
        with opener() as raw, io.TextIOWrapper(raw, codec) as file:
            try:
                size = BLOCK_CHARACTERS
                while block := file.read(size):
                    block = (block + file.readline(MAX_LINE_CHARACTERS)).removeprefix("\ufeff")
                    size = _block_size(block[block.rfind("\n", 0, -1) + 1 :])
                    yield block if block.endswith("\n") else _last_line(block, file, name)
            except UnicodeError as error:
                raise InputError(
                    f"{name} is not {codec} text throughout ({error}). "
                    "Give its --encoding, or save it as UTF-8."
                ) from None

    return blocks


def _block_size(line: str) -> int:
    """Each block costs a little for every column, so lines of many cells, and long ones, get larger blocks.

    Memory goes by cells, so the first kind never get more of them than a block of single characters has.
    """
    cells = 1 + sum(map(line.count, ",;|\t "))
    wide = min(cells // 10, len(line) // (2 * cells), 4)
    return BLOCK_CHARACTERS * max(1, wide, min(len(line) // 256, 32))


def _last_line(block: str, file: IO[str], name: str) -> str:
    if file.read(1):
        raise InputError(f"{name} has a line of over {MAX_LINE_CHARACTERS:,} characters. Save a row a line.")
    return block + "\n"


def detect_encoding(opener: Callable[[], IO[bytes]], name: str) -> str:
    import chardet

    # Plain ASCII says nothing about an encoding, and much of it misleads the detector.
    telling = b""
    with opener() as file:
        while len(telling) < _PROBE_BYTES and (
            stretch := file.read(_PROBE_BYTES) + file.readline(_PROBE_BYTES)
        ):
            if b"\x00" in stretch:
                telling += stretch  # UTF-16, or not text
            elif not stretch.isascii():
                telling += b"".join(line for line in stretch.splitlines(keepends=True) if not line.isascii())
    found = chardet.detect(
        telling, max_bytes=3 * _PROBE_BYTES, include_encodings=_ENCODINGS, compat_names=False
    )
    if found["encoding"] is None:
        raise InputError(
            f"{name} is not a table that kinfold reads. Give CSV, TSV, xlsx, xls, ods, Parquet or "
            "JSON Lines; if it is text, give its --encoding."
        )
    return found["encoding"]


def guess_note(codec: str, head: str) -> str:
    """Bytes do not tell one code page from another, but the user can tell from a few words."""
    words = [
        word for word in dict.fromkeys(re.split(r'[\s,;|"]+', head[:_PROBE_BYTES])) if not word.isascii()
    ]
    seen = f", which gives {', '.join(repr(word[:30]) for word in words[:3])}" if words else ""
    return (
        f"The text was read as {codec}{seen}. If letters look wrong, give its --encoding, "
        "such as cp1250 (Central European), cp1253 (Greek) or cp1254 (Turkish)."
    )
