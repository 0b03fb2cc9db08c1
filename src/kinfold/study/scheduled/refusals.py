"""What cannot work under --scheduler. It is refused before Dask is even imported."""

import os
import stat

from kinfold.errors import InputError
from kinfold.study.intake import Intake
from kinfold.study.options import Options, flag
from kinfold.table.parts.files import files_of
from kinfold.table.read.sources import explained

_METHODS = ("kmeans", "spherical")  # their centers merge from sums
_NEED_ALL_ROWS = {
    "min_size": "size limits are met by moving rows between clusters, which takes all rows at once",
    "max_size": "size limits are met by moving rows between clusters, which takes all rows at once",
    "consensus": "the vote would come from the sample alone",
    "per": "the rows of one key may lie in any partition",
}


def check_fit(options: Options) -> None:
    if options.method not in _METHODS:
        raise InputError(
            f"--method {options.method} cannot be fitted across partitions. With --scheduler, use "
            f"{' or '.join(_METHODS)}; or fit a sample without it, and run `kinfold assign --scheduler`."
        )
    if options.device != "cpu":
        raise InputError(
            f"--scheduler runs on the workers' CPUs. Drop it, or drop --device {options.device}."
        )
    for name, reason in _NEED_ALL_ROWS.items():
        if name in options.given:
            raise InputError(f"{flag(name)} cannot go with --scheduler: {reason}. Drop one of the two.")


def checked_source(source: object, intake: Intake | None) -> str | os.PathLike[str]:
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"--scheduler reads files, not a {type(source).__name__}. Give the path of a file or folder, or "
            "a pattern. For a Dask array or frame of numbers, use kinfold.KMeans."
        )
    if intake and intake.rollup:
        raise InputError(
            f"The model was fitted with --per, which cannot go with --scheduler: {_NEED_ALL_ROWS['per']}. "
            "Drop --scheduler."
        )
    for file in files_of(source):
        with explained(file.name):
            if not stat.S_ISREG(file.path.stat().st_mode):
                raise InputError(
                    f"{file.name} is a pipe or a device, which workers cannot read. Save it to a file."
                )
    return source
