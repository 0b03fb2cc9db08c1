"""Sources that carry their own names and types: frames, arrays, Parquet and JSON. All their rows are data."""

import json
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date
from typing import Any

import numpy as np
import polars as pl

from kinfold.errors import InputError
from kinfold.table.parse.cells import plain_text
from kinfold.table.read.grid import Piece, check_cells
from kinfold.table.read.names import check_width, is_mostly_padding, tidy_header, unique_names

_FIRST_DAY, _LAST_DAY = ((day - date(1970, 1, 1)).days for day in (date.min, date.max))
_TICKS_PER_DAY = {"d": 1, "ms": 86_400 * 10**3, "us": 86_400 * 10**6, "ns": 86_400 * 10**9}
_REMARK = re.compile(r"^(?:#|//|```).*", re.MULTILINE)  # comments, and the fence of pasted code
_JSON_START = re.compile(r'\s*(?:\[\s*)?\{\s*["}]')


def from_memory(source: Any) -> Piece:
    try:
        return _converted(source)
    except InputError:
        raise
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, TypeError, ValueError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise InputError(
            f"Cannot read the table ({cause}). Give a table whose columns have one length and a name each, "
            "and hold numbers, dates or text."
        ) from error


def _converted(source: Any) -> Piece:
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(source, pandas.Series | pandas.DataFrame):
        frame = pandas.DataFrame(source)
        headers = [
            " ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame.columns
        ]
        return _piece(headers, (_from_pandas(column) for _, column in frame.items()))
    if isinstance(source, pl.LazyFrame):
        return from_polars(source.collect())
    if isinstance(source, pl.DataFrame | pl.Series | dict) or hasattr(source, "__arrow_c_stream__"):
        return from_polars(pl.DataFrame(source, strict=False))
    if isinstance(source, list) and source and all(isinstance(record, dict) for record in source):
        return _from_records(source)
    return _from_array(source)


def from_polars(frame: pl.DataFrame) -> Piece:
    flat = [pair for column in frame for pair in _unnested(column.name, column.alias("cell"))]
    return _piece([name for name, _ in flat], (cells for _, cells in flat))


def _unnested(name: str, cells: pl.Series) -> Iterator[tuple[str, pl.Series]]:
    if cells.dtype == pl.Struct:
        for part in cells.struct.unnest():
            yield from _unnested(f"{name}.{part.name}", part.alias("cell"))
    else:
        yield name, _from_objects(cells.to_list()) if cells.dtype == pl.Object else cells


def _piece(headers: list[str], columns: Iterable[pl.Series]) -> Piece:
    check_width(len(headers), "the table")
    # Callers name a frame's columns as they wrote them, so only blank names are changed.
    names, notes = unique_names([_encodable(header) if tidy_header(header) else "" for header in headers])
    named = dict(zip(names, columns, strict=True))
    for name, cells in named.items():
        if cells.dtype in (pl.Date, pl.Datetime, pl.Duration) and (far := _out_of_time(cells)).any():
            named[name] = cells.clone().scatter(far.arg_true(), None)
            notes.append(f"Column {name!r} has times beyond the years 1 to 9999, which were read as missing.")
    frame = pl.DataFrame(named)
    check_cells(frame, "the table")
    return Piece(frame, tuple(notes))


def _out_of_time(cells: pl.Series) -> pl.Series:
    """Databases export "infinity" as their largest date, which Python cannot hold and Polars panics on."""
    per_day = _TICKS_PER_DAY[getattr(cells.dtype, "time_unit", "d")]
    days = cells.to_physical().cast(pl.Int64) // per_day
    first = -_LAST_DAY if cells.dtype == pl.Duration else _FIRST_DAY
    return ((days < first) | (days > _LAST_DAY)).fill_null(False)


def _encodable(text: str) -> str:
    """Half of a surrogate pair, as a cut emoji leaves in JSON, becomes a question mark."""
    return text.encode(errors="replace").decode()


def _from_pandas(column: Any) -> pl.Series:
    """Column by column, because Polars refuses a whole frame for one mixed column or without pyarrow."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O":
        return _from_numpy(column.to_numpy())
    if getattr(column.dtype, "tz", None):
        return _from_numpy(column.dt.tz_localize(None).to_numpy())
    if getattr(column.dtype, "storage", None) == "pyarrow":
        return pl.Series(column.rename("cell"))
    return _from_objects(column.astype(object).where(column.notna(), None).tolist())


def _from_numpy(values: Any) -> pl.Series:
    if values.dtype.kind in "biuf":
        return pl.Series(values if values.dtype.isnative and values.itemsize <= 8 else values.astype(float))
    if values.dtype.kind in "mM":
        return pl.Series(values.astype(f"{values.dtype.kind}8[us]"))
    return _from_objects(values.tolist())


def _from_objects(values: list[Any]) -> pl.Series:
    """A typed column if the values agree on a type, and otherwise their text."""
    types = set(map(type, values)) - {type(None)}
    if types == {bool}:
        return pl.Series(values, dtype=pl.Boolean)
    if types == {int} and all(abs(value) < 2**63 for value in values if value):
        return pl.Series(values, dtype=pl.Int64)
    if float in types and types <= {int, float}:
        with suppress(OverflowError):
            return pl.Series(np.array(values, dtype=float), nan_to_null=True)
    texts = values if types <= {str} else [plain_text(value) for value in values]
    try:
        return pl.Series(texts, dtype=pl.String)
    except UnicodeError:
        return pl.Series([text and _encodable(text) for text in texts], dtype=pl.String)


def _from_array(source: Any) -> Piece:
    array = source if isinstance(source, np.ndarray) else np.array(source, dtype=object)
    if array.dtype.names and array.ndim == 1:
        return _piece(list(array.dtype.names), (_from_numpy(array[name]) for name in array.dtype.names))
    if array.ndim not in (1, 2) or (array.ndim == 1 and any(isinstance(row, list) for row in array[:1])):
        what = f"a {type(source).__name__}" + (f" of shape {array.shape}" if array.ndim else "")
        raise InputError(
            f"Cannot read {what} as a table. Give a path, a pandas, Polars or Arrow table, "
            "or a dense array with one row for each item."
        )
    if np.ma.is_masked(array):
        array = np.where(np.ma.getmaskarray(array), np.array(None), array.astype(object))
    columns = np.asarray(array).T if array.ndim == 2 else [np.asarray(array)]
    return _piece([""] * len(columns), map(_from_numpy, columns))


def is_json(text: str) -> bool:
    return _JSON_START.match(_REMARK.sub("", text[:10_000])) is not None


def from_json(text: str, name: str) -> Piece:
    """JSON Lines, or one list of objects."""
    text = _REMARK.sub("", text)
    is_list = text.lstrip().startswith("[")
    records: list[Any] = []
    for number, line in enumerate([text] if is_list else text.split("\n"), 1):
        try:
            records += json.loads(line) if is_list else [json.loads(line)] if line.strip() else []
        except (ValueError, RecursionError) as error:
            where, cause = (
                (name, error) if is_list else (f"Line {number:,} of {name}", getattr(error, "msg", error))
            )
            raise InputError(f"{where} is not valid JSON ({cause}). Write one whole object a line.") from None
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise InputError(
                f"Record {number} of {name} is {str(record)[:40]!r}. Write each row as a JSON object."
            )
    return _from_records(records)


def _from_records(records: list[dict[Any, Any]]) -> Piece:
    flat = list(_record_columns(records, ""))
    return _piece([name for name, _ in flat], (cells for _, cells in flat))


def _record_columns(records: list[dict[Any, Any]], prefix: str) -> Iterator[tuple[str, pl.Series]]:
    keys = dict.fromkeys(key for record in records for key in record)
    check_width(len(keys), "the table")
    if is_mostly_padding(len(keys) * len(records), sum(map(len, records))):
        raise InputError(
            f"The {len(records):,} records have {len(keys):,} different keys, and each has few of them, "
            "which is past the limit on blank cells. Keep the keys that records share."
        )
    for key in keys:
        values = [record.get(key) for record in records]
        if set(map(type, values)) - {type(None)} == {dict} and prefix.count(".") < 20:
            yield from _record_columns([value or {} for value in values], f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", _from_objects(values)
