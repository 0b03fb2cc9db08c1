"""Whatever a reader is given, it gives a table or a message."""

import datetime as dt
import gzip
import io
import os
import random
import re
import sys
import zipfile
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter

from kinfold.errors import InputError
from kinfold.study.export import write_csv
from kinfold.table.parse.columns import detect_column
from kinfold.table.read import read_table
from kinfold.table.read.isolation import ParserError, isolated
from kinfold.table.source import ReadOptions

FRAME = pl.DataFrame(
    {"size": [1.5, 2.5] * 4, "word": ["é", "b"] * 4, "day": [dt.date(2024, 1, 1 + day) for day in range(8)]}
)
SCRAPS = [*(bytes([each]) for each in b'",\n{[\\\x00\xff-'), b"", b"1e999", b"\\ud83d", b"9" * 30]


def saved(write):
    write(FRAME, buffer := io.BytesIO())
    return buffer.getvalue()


def is_read(source, folder):
    """Whether it is read. Then every column can be parsed and written too."""
    try:
        table = read_table(source)
    except InputError:
        return False
    for name in table.frame.columns:
        detect_column(table, name, ReadOptions())
    write_csv([table.frame], folder / "written.csv")
    return True


@pytest.mark.parametrize(
    ("content", "keeps_length"),
    [
        (saved(pl.DataFrame.write_ndjson), False),
        (saved(pl.DataFrame.write_json), False),
        (gzip.compress(saved(pl.DataFrame.write_csv), mtime=0), True),
    ],
    ids=["lines", "list", "gzip"],
)
def test_mangled_files(tmp_path, content, keeps_length):
    rng, outcomes = random.Random(0), set()
    for _ in range(120):
        at, scrap = rng.randrange(len(content)), rng.choice(SCRAPS)
        (tmp_path / "t").write_bytes(content[:at] + scrap + content[at + keeps_length * len(scrap) :])
        outcomes.add(is_read(tmp_path / "t", tmp_path))
    assert outcomes == {True, False}


def test_a_parquet_file_that_was_cut_short_is_refused(tmp_path):
    content = saved(pl.DataFrame.write_parquet)
    for length in range(4, len(content), 23):
        (tmp_path / "t").write_bytes(content[:length])
        assert not is_read(tmp_path / "t", tmp_path)


def test_a_panic_in_polars_is_a_refusal(tmp_path, monkeypatch):
    def panic(*_):
        raise pl.exceptions.PanicException("assertion failed")

    FRAME.write_parquet(tmp_path / "t")
    monkeypatch.setattr(pl, "scan_parquet", panic)
    with pytest.raises(InputError, match="seems damaged"):
        read_table(tmp_path / "t")


def test_a_workbook_that_aborts_its_parser_is_refused_quietly(tmp_path, capfd):
    source = zipfile.ZipFile(io.BytesIO(saved(pl.DataFrame.write_excel)))
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w") as book:
        for name in source.namelist():  # the declared range no longer tells of the last row
            book.writestr(name, re.sub(rb'<c r="C9"', b'<c r="C4294967295"', source.read(name)))
    with pytest.raises(InputError, match="as a workbook"):
        read_table(tmp_path / "t.xlsx")
    assert capfd.readouterr() == ("", "")


def test_a_parser_is_held_to_its_memory():
    assert isolated(partial(sum, [1, 2]), 2**31) == 3
    with pytest.raises(ParserError):
        isolated(partial(bytearray, 2**32) if sys.platform == "linux" else os.abort, 2**31)


def test_a_stray_cell_in_a_sheets_last_column_leaves_the_table_readable(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        FRAME.write_excel(book, "data")
        book.get_worksheet_by_name("data").write("XFD3", "stray")
    assert read_table(tmp_path / "t.xlsx").frame[:, :3].equals(FRAME)


def test_lines_padded_to_a_spreadsheets_last_column_read_like_clean_ones(tmp_path):
    (tmp_path / "clean").write_text(clean := FRAME.write_csv(), encoding="utf-8")
    (tmp_path / "padded").write_text(clean.replace("\n", "," * 16_381 + "\n"), encoding="utf-8")
    assert read_table(tmp_path / "padded").frame.equals(read_table(tmp_path / "clean").frame)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (pl.Series([2**31 - 1, 1]).cast(pl.Date), [None, dt.date(1970, 1, 2)]),
        (
            pl.Series([2**62, 0]).cast(pl.Datetime("ms", "UTC")),
            [None, dt.datetime(1970, 1, 1, tzinfo=dt.UTC)],
        ),
        (pl.Series([-(2**62), -1000]).cast(pl.Duration("ms")), [None, dt.timedelta(seconds=-1)]),
    ],
    ids=["date", "datetime", "duration"],
)
def test_endless_times_are_missing_and_reported(tmp_path, cells, expected):
    table = read_table(cells.alias("until"))
    assert table.cells("until").to_list() == expected
    assert "'until' has times beyond" in table.notes[0]
    assert is_read(cells.alias("until"), tmp_path)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (pd.Series(["cut \ud83d", None], dtype=object), ["cut ?", None]),
        (pd.Series([10**400, 1.5], dtype=object), [str(10**400), "1.5"]),
        (pl.Series([range(2), None], dtype=pl.Object), ["range(0, 2)", None]),
    ],
    ids=["surrogate", "huge", "object"],
)
def test_odd_cells_become_text(source, expected):
    assert read_table(source).frame.to_series().to_list() == expected


@pytest.mark.parametrize(
    "source",
    [
        pd.Series([{(1, 2): 3}]),
        pa.table({"a": pa.array([1], pa.decimal256(60, 2))}),
        [np.zeros((2, 2)), np.zeros((2, 3))],
        {"a": ["\ud800"]},
        *("", "a\x00b", "\ud800", "~nobody-at-all/t.csv", "a" * 5000),
    ],
    ids=lambda source: ascii(source)[:12],
)
def test_what_cannot_be_converted_or_opened_is_refused(source, tmp_path):
    assert not is_read(source, tmp_path)


@pytest.mark.parametrize(("codec", "towns"), [("cp1250", "Poznań Wrocław"), ("cp1253", "Αθήνα Πάτρα")])
def test_another_code_page_shows_its_words_and_names_the_remedy(tmp_path, codec, towns):
    rows = "".join(f"{town};{size}\n" for size, town in enumerate(towns.split() * 3))
    (tmp_path / "t").write_text(f"town;size\n{rows}", encoding=codec)
    table = read_table(tmp_path / "t")
    assert repr(table.cells("town")[0]) in table.notes[0]
    assert re.search(f"--encoding, such as .*{codec}", table.notes[0])
    assert read_table(tmp_path / "t", ReadOptions(encoding=codec)).cells("town")[0] == towns.split()[0]


def test_an_encoding_for_what_is_not_text_is_reported():
    assert "--encoding had no effect" in read_table(FRAME, ReadOptions(encoding="cp1250")).notes[0]
