"""A folder for work in progress, which this process and the workers share."""

import shutil
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path

import polars as pl

from kinfold.errors import InputError

_KEPT: set["Scratch"] = set()


class Scratch:
    """It goes when it is closed, when nothing refers to it, or at exit."""

    def __init__(self, near: Path | None) -> None:
        """`near` is where the output will go. Without one, the folder is in the temporary directory."""
        home = near and next(each for each in (near.absolute(), *near.absolute().parents) if each.is_dir())
        self.remedy = "Choose another --out" if near else "Set TMPDIR to another folder"
        try:
            self.path = Path(tempfile.mkdtemp(prefix=".kinfold-", dir=home)).absolute()
        except OSError as error:
            place = home or "the temporary directory"
            raise InputError(f"Cannot write to {place}: {error.strerror}. {self.remedy}.") from error
        self.close = weakref.finalize(self, _remove, self.path)

    def keep_until_exit(self) -> None:
        """For files that something refers to only by their path."""
        _KEPT.add(self)

    def folder(self, name: str) -> Path:
        (self.path / name).mkdir()
        return self.path / name


def write_parquet(frame: pl.DataFrame, path: Path) -> None:
    """Write a file of the scratch folder. A task that runs again replaces what it wrote before."""
    try:
        with path.open("wb") as file:
            frame.write_parquet(file, compression="snappy")
    except (OSError, pl.exceptions.ComputeError) as error:
        raise InputError(
            f"Cannot write {path}: {error}. Earlier results are untouched. "
            "Free some space or choose another --out."
        ) from error


def _remove(path: Path) -> None:
    # Renamed first, so that a task that is still running cannot add a file meanwhile.
    with suppress(OSError):
        path = path.rename(f"{path}-closed")
    shutil.rmtree(path, ignore_errors=True)
