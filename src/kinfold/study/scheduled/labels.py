"""Labelled rows that workers wrote, as a folder of Parquet files in input order."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from kinfold.study.atomic import part_name
from kinfold.study.labelled import renamed
from kinfold.study.scheduled.scratch import Scratch, write_parquet


@dataclass(frozen=True, eq=False)
class Labels:
    scratch: Scratch  # keeps the files for as long as they are wanted
    folder: Path
    parts: int
    names: Mapping[int, str]  # as written

    def scan(self, names: Mapping[int, str]) -> pl.LazyFrame:
        return scan_parts(self.folder).with_columns(renamed(names))

    def copy_to(self, folder: Path, names: Mapping[int, str]) -> None:
        """On the same disk, and under the names as written, no byte is copied."""
        folder.mkdir()
        for name in map(part_name, range(self.parts)):
            source, target = self.folder / name, folder / name
            if names != self.names:
                write_parquet(pl.read_parquet(source, glob=False).with_columns(renamed(names)), target)
                continue
            try:
                os.link(source, target)
            except OSError:
                shutil.copyfile(source, target)


def scan_parts(folder: Path) -> pl.LazyFrame:
    return pl.scan_parquet(sorted(folder.iterdir()), glob=False, hive_partitioning=False)
