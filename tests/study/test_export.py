import csv
import zipfile
from datetime import date, timedelta

import polars as pl
import pytest

from kinfold import InputError
from kinfold.study import export
from kinfold.study.our_columns import OUR_COLUMNS
from kinfold.table.source import ReadOptions, Table

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =A1", "\t=A1", "-A1", '=HYPERLINK("x","y")', "-1+A1", "＝1"]
HARMLESS = ["-5", "+3.5", "-1,234.50", "-1.234,5", "-1e-05", "-$12", "-12 %", "-3.2K", "-", "-5 EUR", "a=b"]


def write(path, *frames):
    ours = {name: pl.lit(0) for name in OUR_COLUMNS}
    batches = (Table(pl.DataFrame(frame).with_columns(**ours)) for frame in frames)
    export.writer_for(path)(batches, path, ReadOptions())
    return path


def csv_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_csv_defuses_formulas_in_cells_and_headers_and_leaves_numbers(tmp_path):
    rows = csv_rows(write(tmp_path / "o.csv", {"=h": FORMULAS}, {"=h": HARMLESS}))
    assert [row[0] for row in rows] == ["'=h", *(f"'{cell}" for cell in FORMULAS), *HARMLESS]


def test_csv_holds_every_type_of_column(tmp_path):
    frame = {
        "list": [[1, 2]],
        "span": [timedelta(days=1)],
        "bytes": [b"\x00\xff"],
        "level": pl.Series(["=x"], dtype=pl.Categorical),
        "number": [-0.1 - 0.2],
    }
    assert csv_rows(write(tmp_path / "o.csv", frame))[1][:5] == [
        "[1, 2]",
        "P1D",
        "00ff",
        "'=x",
        repr(-0.1 - 0.2),
    ]


def test_xlsx_holds_text_as_text_and_numbers_as_numbers(tmp_path):
    texts = [*FORMULAS, "{=A1}", "<r></is></c><c><f>1</f></c></r>", "https://example.org"]
    path = write(tmp_path / "o.xlsx", {"=text": texts, "n": [f"-{i}.5" for i in range(len(texts))]})
    assert b"<f>" not in zipfile.ZipFile(path).read("xl/worksheets/sheet1.xml")
    back = pl.read_excel(path)
    assert back["=text"].to_list() == texts
    assert back["n"].to_list() == [-i - 0.5 for i in range(len(texts))]


def test_xlsx_keeps_dates_and_long_codes(tmp_path):
    back = pl.read_excel(write(tmp_path / "o.xlsx", {"day": [date(2024, 3, 1)], "id": [2**60 + 1]}))
    assert back.row(0)[:2] == (date(2024, 3, 1), str(2**60 + 1))


def test_a_column_becomes_numbers_only_if_no_batch_would_lose_anything(tmp_path):
    names = ["whole", "late fraction", "late word", "zip", "card", "price", "^a.*$"]
    first = dict(
        zip(names, (["1"], ["1"], ["1"], ["01234"], ["1234567890123456789"], ["$5"], [None]), strict=True)
    )
    last = dict(zip(names, (["2"], ["2.5"], ["two"], ["98765"], ["1"], ["$6"], ["7"]), strict=True))
    frames = (pl.DataFrame(each, schema=dict.fromkeys(names, pl.String)) for each in (first, last))
    back = pl.read_parquet(write(tmp_path / "o.parquet", *frames))
    assert back.columns[:7] == names
    assert back.row(0)[:7] == (1, 1.0, "1", "01234", "1234567890123456789", "$5", None)
    assert back.row(1)[:7] == (2, 2.5, "two", "98765", "1", "$6", 7)


def test_what_a_sheet_cannot_hold_is_refused(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="characters"):
        write(tmp_path / "o.xlsx", {"a": ["x" * 40_000]})
    monkeypatch.setattr(export, "_SHEET_ROWS", 3)
    with pytest.raises(InputError, match="at most 3 rows"):
        write(tmp_path / "o.xlsx", {"a": [1, 2]}, {"a": [3]})
