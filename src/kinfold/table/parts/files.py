"""Which files a path stands for. This module imports nothing heavy, because `kinfold --help` reads it."""

import glob
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from kinfold.errors import InputError
from kinfold.paths import user_path

_WILDCARD = re.compile(r"[*?[]")
_BESIDE_DATA = re.compile(r"(?i)[._]|~\$|readme\b|.*\.(?:crc|md)$")  # _SUCCESS, checksums, lock files
_NO_KEY = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class PartFile:
    path: Path  # absolute, since a worker has a working folder of its own
    name: str  # for messages
    keys: tuple[tuple[str, str | None], ...] = ()  # columns that only its folders state, as in year=2024/


def is_in_parts(source: object) -> bool:
    """A file that really has such a name is not a pattern."""
    if not isinstance(source, str | os.PathLike):
        return False
    path = os.path.expanduser(source)  # noqa: PTH111 (these never raise, whatever the name)
    return os.path.isdir(path) or (not os.path.lexists(path) and bool(_WILDCARD.search(path)))  # noqa: PTH112


def files_of(source: str | os.PathLike[str]) -> list[PartFile]:
    """The files of a folder, a pattern or a single path, with part-9 before part-10."""
    path = user_path(source)
    if not is_in_parts(source):
        return [PartFile(path.absolute(), path.name)]
    root, pattern = _split(path)
    matches = [root / each for each in glob.glob(pattern, root_dir=root, recursive=True)]  # noqa: PTH207
    # A pattern that asks for names with a leading underscore gets them.
    wanted = [each for each in matches if pattern.startswith("_") or not _BESIDE_DATA.match(each.name)]
    if "**" in pattern:  # which searches folders as naming one does
        wanted = [each for each in wanted if not _lies_aside(each.relative_to(root), root)]
    files = sorted((file for match in wanted for file in _within(match)), key=_is_by_link, reverse=True)
    # A link such as latest/ is a second way to a folder, and adds no rows.
    found = {(file.parent.resolve(), file.name): file.relative_to(root) for file in files}.values()
    if not found:
        raise InputError(f"No table file is found at {source}. Check the path.")
    return [PartFile((root / each).absolute(), str(each), _keys(each)) for each in sorted(found, key=_order)]


def name_of(source: str | os.PathLike[str]) -> str:
    """What reports and messages call the table, without the folders above it."""
    path = user_path(source)
    if not is_in_parts(source):
        return path.name
    root, pattern = _split(path)
    return root.resolve().name if path == root else str(Path(root.name, pattern))


def stem_of(source: str) -> str:
    """A short name for output: sales for sales.csv.gz, sales-*.csv and sales/*.parquet."""
    name = Path(source).name
    if is_in_parts(source):
        root, pattern = _split(user_path(source))
        lead = _WILDCARD.split(pattern)[0].rstrip("-_.= ") if root == Path() else ""
        name = lead or root.resolve().name
    return Path(name.removesuffix(".gz")).stem


def _split(path: Path) -> tuple[Path, str]:
    """The deepest folder that exists, and the pattern below it."""
    root = next((each for each in (path, *path.parents) if each.is_dir()), Path())
    return root, "*" if root == path else str(path.relative_to(root))


def _is_output(folder: Path) -> bool:
    """The output of an earlier run is no part of the table."""
    return (folder / "model.kinfold").exists()


def _lies_aside(relative: Path, root: Path) -> bool:
    """Whether a folder on the way down from `root` holds no data, as Spark's _temporary does not."""
    return any(_BESIDE_DATA.match(each.name) or _is_output(root / each) for each in relative.parents[:-1])


def _within(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
    elif not _is_output(path):
        try:
            entries = [each for each in path.iterdir() if not _BESIDE_DATA.match(each.name)]
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
        for entry in entries:
            yield from _within(entry)


def _is_by_link(file: Path) -> tuple[bool, int, str]:
    return any(folder.is_symlink() for folder in file.parents), len(file.parts), str(file)


def _order(path: Path) -> tuple[list[int | str], str]:
    pieces = re.split(r"([0-9]+)", str(path))
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)], str(path)


def _keys(path: Path) -> tuple[tuple[str, str | None], ...]:
    pairs = (folder.partition("=") for folder in path.parent.parts)
    return tuple(
        (unquote(key), None if value == _NO_KEY else unquote(value))
        for key, sign, value in pairs
        if key and sign
    )
