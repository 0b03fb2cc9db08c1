"""Write a set of files so that a folder holds all of the old ones or all of the new ones."""

import os
import re
import shutil
import tempfile
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from kinfold.errors import InputError

OUTPUT_FILES = ("report.html", "labels.csv", "model.kinfold", "summary.json")
LABELS_FOLDER = "labels"  # in place of labels.csv, when workers write the rows
_PART = re.compile(r"labelled-[0-9]+\.parquet")

# The lock is held for a few renames, so one this old was left by a process that was killed.
_STALE_LOCK_SECONDS = 10.0


def part_name(number: int) -> str:
    return f"labelled-{number:06}.parquet"


def holds_only_parts(path: Path) -> bool:
    """Whether this is a folder with nothing in it but labelled rows that kinfold wrote."""
    return (
        path.is_dir() and not path.is_symlink() and all(_PART.fullmatch(each.name) for each in path.iterdir())
    )


def study_files(folder: Path, in_parts: bool) -> tuple[str, ...]:
    """What a study writes or replaces. Old labels of the other form go too, lest they pass for new."""
    labels = folder / LABELS_FOLDER
    with _reporting(folder):
        is_ours = holds_only_parts(labels) and any(labels.iterdir())
    return (*OUTPUT_FILES, LABELS_FOLDER) if in_parts or is_ours else OUTPUT_FILES


def check_targets(
    folder: Path, names: Collection[str], inputs: Collection[Path], parts: bool = False
) -> None:
    """Refuse, before any work is done, a destination that cannot be written or that is one of the inputs.

    With `parts`, a name may be a folder of labelled rows.
    """
    with _reporting(folder):
        nearest = next(each for each in (folder, *folder.absolute().parents) if each.exists())
        if not nearest.is_dir():
            raise InputError(f"Cannot write to {folder}: {nearest} is a file. Choose another --out.")
        if not os.access(nearest, os.W_OK):
            raise InputError(f"Cannot write to {folder}: permission denied. Choose another --out.")
        for target in (folder / name for name in names if (folder / name).exists()):
            if not (target.is_file() or (parts and holds_only_parts(target))):
                kind = "a folder with other files in it" if parts and target.is_dir() else "not a plain file"
                raise InputError(f"Cannot write {target}: it is {kind}. Choose another --out.")
            if not os.access(target, os.W_OK):
                raise InputError(f"Cannot write {target}: it is read-only. Choose another --out.")
            touched = [path.resolve().parent for path in inputs] if target.is_dir() else inputs
            if any(path.exists() and target.samefile(path) for path in touched):
                raise InputError(f"Writing {target} would overwrite an input file. Choose another --out.")


@contextmanager
def publishing(
    folder: Path, names: Collection[str], inputs: Collection[Path] = (), parts: bool = False
) -> Iterator[Path]:
    """Yield a scratch folder to write `names` into, and move them into `folder` if the block succeeds.

    A name that the block does not write is taken out of `folder`.
    """
    check_targets(folder, names, inputs, parts)
    with _reporting(folder):
        folder.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=".kinfold-", dir=folder))
        try:
            yield scratch
            for name in names:
                if (scratch / name).exists():
                    _settle(scratch / name, folder / name)
            with _lock(folder):
                _swap(scratch, folder, list(names))
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def publishing_file(path: Path, inputs: Collection[Path] = ()) -> Iterator[Path]:
    """Like `publishing`, for one file. A link to it stays a link."""
    with _reporting(path.parent):
        target = Path(os.path.realpath(path)) if path.is_symlink() else path
    with publishing(target.parent, [target.name], inputs) as scratch:
        yield scratch / target.name


@contextmanager
def _reporting(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror or error}. Earlier results are untouched. "
            "Check the path and the free space, or choose another --out."
        ) from error


def _settle(new: Path, old: Path) -> None:
    """Flush to disk, where a full one may only now be noticed. A file made private stays private."""
    for path in new.iterdir() if new.is_dir() else [new]:
        with path.open("rb+") as file:
            os.fsync(file.fileno())
    with suppress(FileNotFoundError):
        if old.is_dir() == new.is_dir():
            shutil.copymode(old, new)


@contextmanager
def _lock(folder: Path) -> Iterator[None]:
    """Making a directory is atomic everywhere, network drives and Windows included."""
    lock = folder / ".kinfold-lock"
    while True:
        try:
            lock.mkdir()
            break
        except FileExistsError:
            with suppress(FileNotFoundError):
                if abs(time.time() - lock.stat().st_mtime) > _STALE_LOCK_SECONDS:
                    lock.rmdir()
            time.sleep(0.01)
    try:
        yield
    finally:
        with suppress(FileNotFoundError):
            lock.rmdir()


def _swap(scratch: Path, folder: Path, names: list[str]) -> None:
    if len(names) == 1 and (scratch / names[0]).is_file() and not (folder / names[0]).is_dir():
        (scratch / names[0]).replace(folder / names[0])
        return
    # Every old file leaves before any new one arrives, so not even a power cut can leave a mixture.
    old = Path(tempfile.mkdtemp(dir=scratch))
    moves = [(folder / name, old / name) for name in names if (folder / name).exists()]
    moves += [(scratch / name, folder / name) for name in names if (scratch / name).exists()]
    started = []
    try:
        for source, target in moves:
            started.append((source, target))
            source.replace(target)
    except BaseException:
        for source, target in reversed(started):
            if not source.exists():
                target.replace(source)
        raise
