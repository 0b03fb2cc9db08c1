"""Bytes to text, a block at a time."""

import io
from collections.abc import Callable, Iterator
from typing import IO

from kinfold.errors import InputError

BLOCK_CHARACTERS = 2**23
_PROBE_BYTES = 2**18
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "mac-roman", "gb18030", "big5", "cp932", "cp949"),
)


def text_blocks(
    opener: Callable[[], IO[bytes]], name: str, encoding: str | None
) -> Callable[[], Iterator[str]]:
    """A way to stream the text. Every block ends with a line feed, whatever the file's line ends."""
    codec = encoding or _detect_encoding(opener, name)

    def blocks() -> Iterator[str]:
        with opener() as raw, io.TextIOWrapper(raw, codec) as file:
            try:
                while block := file.read(BLOCK_CHARACTERS):
                    block = (block + file.readline(BLOCK_CHARACTERS * 8)).removeprefix("\ufeff")
                    yield block if block.endswith("\n") else _last_line(block, file, name)
            except UnicodeError as error:
                raise InputError(
                    f"{name} is not {codec} text throughout ({error}). "
                    "Give its --encoding, or save it as UTF-8."
                ) from None

    return blocks


def _last_line(block: str, file: IO[str], name: str) -> str:
    if file.read(1):
        raise InputError(f"{name} has a line of over {BLOCK_CHARACTERS * 8:,} characters. Save a row a line.")
    return block + "\n"


def _detect_encoding(opener: Callable[[], IO[bytes]], name: str) -> str:
    import chardet

    # ASCII says nothing about an encoding, so show the detector the first stretch that has more.
    with opener() as file:
        stretches = iter(lambda: file.read(_PROBE_BYTES) + file.readline(_PROBE_BYTES), b"")
        first = next(stretches, b"")
        telling = first if not first.isascii() else next((s for s in stretches if not s.isascii()), first)
    found = chardet.detect(
        telling, max_bytes=2 * _PROBE_BYTES, include_encodings=_ENCODINGS, compat_names=False
    )
    if found["encoding"] is None:
        raise InputError(
            f"{name} is not a table that kinfold reads. Give CSV, TSV, xlsx, xls, ods, Parquet or "
            "JSON Lines; if it is text, give its --encoding."
        )
    return found["encoding"]
