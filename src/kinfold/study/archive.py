"""The model file: a zip of one JSON document and plain arrays. Nothing in it is ever run or unpacked."""

import io
import json
import math
import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from kinfold._version import __version__
from kinfold.arrays import Array
from kinfold.errors import InputError
from kinfold.limits import MAX_MODEL_JSON_BYTES, MAX_UNPACKED_MODEL_BYTES

FORMAT_VERSION = 1
_DOCUMENT = "model.json"

Section: TypeAlias = tuple[dict[str, Any], Mapping[str, Array]]


def write_archive(path: Path, sections: Mapping[str, Section]) -> None:
    """Write the sections. The same model always gives the same bytes."""
    document = {"format_version": FORMAT_VERSION, "kinfold_version": __version__}
    document |= {name: data for name, (data, _) in sections.items()}
    with zipfile.ZipFile(path, "w") as archive:
        _add(archive, _DOCUMENT, json.dumps(document, indent=1, ensure_ascii=False).encode())
        for section, (_, arrays) in sections.items():
            for name, array in arrays.items():
                np.save(buffer := io.BytesIO(), array, allow_pickle=False)
                _add(archive, f"{section}/{name}.npy", buffer.getvalue())
        if excess := _excess(archive):
            raise InputError(f"The model is too large to save: {excess}. Use fewer columns or word vectors.")


def read_archive(path: Path) -> dict[str, Section]:
    """Read the sections, refusing a file that is missing, damaged, too large or from a later release."""
    with refusing_damage(path):
        if not path.is_file():
            hint = "inside it" if path.is_dir() else "that `kinfold fit` wrote"
            raise InputError(f"There is no model file at {path}. Give the path of the model.kinfold {hint}.")
    with refusing_damage(path), zipfile.ZipFile(path) as archive:
        if excess := _excess(archive):
            raise InputError(f"{path} is too large to be a kinfold model: {excess}. Fit the model again.")
        document = json.loads(_unpacked(archive, _DOCUMENT))
        json.dumps(document, ensure_ascii=False).encode()  # JSON can spell text that is not Unicode
        _check_version(path, document["format_version"])
        arrays: dict[str, dict[str, Array]] = {}
        for member in archive.namelist():
            section, _, name = member.partition("/")
            if section in document and name.endswith(".npy"):
                arrays.setdefault(section, {})[name.removesuffix(".npy")] = _array(_unpacked(archive, member))
        return {
            name: (data, arrays.get(name, {})) for name, data in document.items() if isinstance(data, dict)
        }


@contextmanager
def refusing_damage(path: Path) -> Iterator[None]:
    """Turn whatever malformed content raises into one clear refusal."""
    try:
        yield
    except InputError:
        raise
    except PermissionError as error:
        raise InputError(f"Cannot read {path}: permission denied. Make it readable.") from error
    except (
        zipfile.BadZipFile,
        zlib.error,
        tokenize.TokenError,  # this and SyntaxError come from NumPy's reader of array headers
        SyntaxError,
        ArithmeticError,
        AttributeError,
        EOFError,
        LookupError,
        OSError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise InputError(
            f"{path} is damaged or is not a kinfold model ({cause[:200]}). "
            "Copy the file again, or make a new one with `kinfold fit`."
        ) from error


def _add(archive: zipfile.ZipFile, name: str, content: bytes) -> None:
    archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)


def _unpacked(archive: zipfile.ZipFile, name: str) -> bytes:
    """No more than the declared size. `ZipFile.read` inflates far more first, and bzip2 or LZMA all of it."""
    member = archive.getinfo(name)
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} is packed by a method that kinfold does not use")
    with archive.open(member) as file:
        return file.read(member.file_size)


def _excess(archive: zipfile.ZipFile) -> str | None:
    sizes = (
        ("it unpacks to", sum(each.file_size for each in archive.infolist()), MAX_UNPACKED_MODEL_BYTES),
        (f"its {_DOCUMENT} holds", archive.getinfo(_DOCUMENT).file_size, MAX_MODEL_JSON_BYTES),
    )
    for what, size, limit in sizes:
        if size > limit:
            return f"{what} {size / 2**20:,.0f} MB, and the limit is {limit / 2**20:,.0f} MB"
    return None


def _check_version(path: Path, version: object) -> None:
    if not isinstance(version, int) or version < 1:
        raise ValueError(f"its format version is {version!r}")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} is in model format version {version}, which is newer than the version {FORMAT_VERSION} "
            f"that kinfold {__version__} reads. Upgrade kinfold to use it."
        )


def _array(content: bytes) -> Array:
    """Read one .npy, after checking that its header promises no more than it holds."""
    file = io.BytesIO(content)
    np.lib.format.read_magic(file)
    shape, _, dtype = np.lib.format.read_array_header_1_0(file)
    if math.prod(shape) * dtype.itemsize != len(content) - file.tell():
        raise ValueError("an array does not have the size it declares")
    if dtype.kind not in "iu" and dtype.char not in "fd":
        raise ValueError(f"an array holds {dtype}, not plain numbers")
    array: Array = np.load(io.BytesIO(content), allow_pickle=False)
    return array.astype(dtype.newbyteorder("="), copy=False)
