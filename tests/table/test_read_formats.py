"""The same table gives the same values from every file format and kind of frame."""

import datetime as dt
import json
import zipfile
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
import xlwt

from kinfold.errors import InputError
from kinfold.table.parse.columns import detect_column
from kinfold.table.read import read_batches, read_table, sources, workbook
from kinfold.table.read.isolation import ParserError
from kinfold.table.source import ReadOptions

FRAME = pl.DataFrame(
    {
        "name": ["Åsa", "李", None, "Bo"],
        "tiny": [1e-12, 1 / 3, None, 5e-12],
        "count": [1, None, 3000, 4],
        "day": [dt.date(2024, 2, 1), dt.date(2024, 3, 2), None, dt.date(2023, 1, 3)],
        "stamp": [
            dt.datetime(2024, 2, 1, 8, 30),
            None,
            dt.datetime(2024, 2, 1),
            dt.datetime(2020, 1, 1, 23, 1, 2),
        ],
        "clock": [dt.time(8, 30), dt.time(17, 15), None, dt.time(1)],
        "paid": [True, False, True, None],
    }
)


def values(source, **options):
    table = read_table(source, ReadOptions(**options))
    return {name: detect_column(table, name, ReadOptions()).values.to_list() for name in table.frame.columns}


@pytest.mark.parametrize("writer", ["csv", "parquet", "ndjson", "json", "excel"])
def test_files_are_known_by_their_content(tmp_path, writer):
    path = tmp_path / "table.xlsx"
    getattr(FRAME, f"write_{writer}")(path)
    assert values(path.rename(tmp_path / "table*.dat")) == values(FRAME)


@pytest.mark.parametrize(
    "convert",
    [
        pl.DataFrame.lazy,
        pl.DataFrame.to_arrow,
        pl.DataFrame.to_pandas,
        pl.DataFrame.to_dicts,
        lambda frame: frame.to_dict(as_series=False),
        lambda frame: frame.to_pandas(use_pyarrow_extension_array=True),
        lambda frame: frame.to_pandas().convert_dtypes().astype({"name": "category"}),
        lambda frame: frame.with_columns(pl.col("stamp").dt.replace_time_zone("Asia/Tokyo")),
        lambda frame: frame.with_columns(pl.col("stamp").dt.replace_time_zone("Asia/Tokyo")).to_pandas(),
    ],
)
def test_frames(convert):
    assert values(convert(FRAME)) == values(FRAME)


def test_pandas_with_mixed_cells_and_odd_names():
    frame = pd.DataFrame(
        [[1, "a", Decimal("1.5")], ["2,5", None, Decimal(2)], [np.nan, "b", None]], columns=[0, 0, ""]
    )
    assert values(frame) == {"0": [1, 2.5, None], "0_2": ["a", None, "b"], "column_3": [1.5, 2, None]}


def test_arrays():
    assert values(np.array([[1, 2], [3, np.nan]], "f4")) == {"column_1": [1, 3], "column_2": [2, None]}
    assert values(np.ma.masked_equal([1, 7, 3], 7)) == {"column_1": [1, None, 3]}
    assert values([[1, "a"], [2.5, "b"]]) == {"column_1": [1, 2.5], "column_2": ["a", "b"]}
    assert values(np.array([(1, "a")], [("n", "i4"), ("s", "U1")])) == {"n": [1], "s": ["a"]}


@pytest.mark.parametrize(
    "source",
    [np.zeros((2, 2, 2)), None, 5, np.zeros((0, 3)), pl.DataFrame(), [[1], [1, 2]], {"a": [1], "b": [1, 2]}],
)
def test_what_is_no_table_is_refused(source):
    with pytest.raises(InputError, match="Give a"):
        read_table(source)


def test_every_row_of_a_frame_is_data():
    frame = pl.DataFrame({"*": ["a", None, "Total"], "^a.*$": ["1,5", None, "1,5"], "ab": [[1], None, [2]]})
    assert values(frame) == {"*": ["a", None, "Total"], "^a.*$": [1.5, None, 1.5], "ab": ["[1]", None, "[2]"]}


def test_json_lines_with_late_keys_mixed_types_and_nesting(tmp_path):
    records = [{"n": 1, "at": {"x": 1}}] * 300 + [{"n": "2.5", "late": "yes"}]
    path = tmp_path / "rows.jsonl"
    path.write_text("// exported\n" + "\n\n".join(map(json.dumps, records)))
    assert {name: column[-2:] for name, column in values(path).items()} == {
        "n": [1, 2.5],
        "at.x": [1, None],
        "late": [None, "yes"],
    }
    path.write_text('{"n": 1}\n{"n": \n{"n": 3}')
    with pytest.raises(InputError, match="Line 2"):
        read_table(path)


def test_parquet_batches(tmp_path, monkeypatch):
    FRAME.write_parquet(tmp_path / "rows.parquet", row_group_size=3)
    monkeypatch.setattr(sources, "_PARQUET_BATCH_CELLS", 2 * FRAME.width)
    frames = [batch.frame for batch in read_batches(tmp_path / "rows.parquet")]
    assert len(frames) == 2
    assert pl.concat(frames).equals(FRAME)


@pytest.fixture
def book(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as file:
        file.add_worksheet("Cover").write_column("A1", ["Yearly figures", "See the next sheet"])
        sheet = file.add_worksheet("Data")
        sheet.write("B2", "Yearly figures")
        sheet.write_row("B4", ["code", "size"])
        sheet.write_column("B5", ["007"] * 1200 + ["x", "Total"])
        sheet.write_column("C5", [1.234] * 1200 + ["broken", 1480.8])
    return tmp_path / "book.xlsx"


def test_a_workbook_with_a_cover_a_title_a_late_word_and_a_total(book):
    table = read_table(book)
    assert (table.frame.height, table.frame.row(0), table.frame.row(-1)) == (
        1201,
        ("007", "1.2340"),
        ("x", "broken"),
    )
    assert all(part in " ".join(table.notes) for part in ("sheet 'Data'", "'Cover'", "row 2", "row 1206"))
    size = detect_column(table, "size", ReadOptions(decimal=","))
    assert (size.values[0], size.unparsed) == (1.234, 1)


def test_choosing_a_sheet(book):
    assert values(book, sheet="cover") == {"Yearly figures": ["See the next sheet"]}
    with pytest.raises(InputError, match="'Cover', 'Data'"):
        read_table(book, ReadOptions(sheet="Sales"))


def test_an_oversized_workbook_is_refused_unopened(book, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_UNPACKED_WORKBOOK_BYTES", 2 * book.stat().st_size)
    with pytest.raises(InputError, match="unpacks to over"):
        read_table(book)


def test_open_document(tmp_path):
    word = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'.format
    number = '<table:table-cell office:value-type="float" office:value="{}"/>'.format
    day = '<table:table-cell office:value-type="date" office:date-value="{}"/>'.format
    rows = [word("day") + word("size"), day("2024-02-01") + number(1.5), day("2024-03-02") + number(2)]
    cells = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(tmp_path / "book.ods", "w") as file:
        file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        file.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        file.writestr(
            "content.xml",
            f'<office:spreadsheet><table:table table:name="A">{cells}</table:table></office:spreadsheet>',
        )
    days = [dt.datetime(2024, 2, 1), dt.datetime(2024, 3, 2)]
    assert values(tmp_path / "book.ods") == {"day": days, "size": [1.5, 2]}


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("tables/bank.csv", (4521, 17)),
        ("tables/marketing_campaign.csv", (2240, 29)),
        ("tables/CC_GENERAL.csv", (8950, 18)),
        ("tables/oxford_purchase_card_2017q1.csv", (1141, 6)),
        ("tables/superstore.xlsx", (9994, 21)),
        ("benchmarks/labelled/sipu/unbalance.data.gz", (6500, 2)),
        ("benchmarks/mssc/page.txt", (5473, 10)),
    ],
)
def test_public_tables(shared_data, name, shape):
    table = read_table(shared_data / name)
    columns = [detect_column(table, column, ReadOptions()) for column in table.frame.columns]
    assert table.frame.shape == shape
    assert not any(column.problem or column.unparsed for column in columns)


def test_a_workbook_tells_numbers_from_text_that_looks_like_them(tmp_path):
    pl.DataFrame({"typed": [1.234, 950], "text": ["1.234", "950"]}, strict=False).write_excel(
        tmp_path / "book.xlsx"
    )
    table = read_table(tmp_path / "book.xlsx")
    assert detect_column(table, "typed", ReadOptions(decimal=",")).values[0] == 1.234
    assert detect_column(table, "text", ReadOptions(decimal=",")).values[0] == 1234
    assert detect_column(table, "typed", ReadOptions()).problem is None


@pytest.mark.parametrize("stray", ["", "x"])
def test_a_far_corner_counts_only_if_it_holds_something(tmp_path, stray):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as file:
        sheet = file.add_worksheet()
        sheet.write_column("A1", ["n", 1, 2])
        sheet.write("XFD1048576", stray, file.add_format({"bold": True}))
    if stray:
        with pytest.raises(InputError, match="reaches to XFD1048576"):
            read_table(tmp_path / "book.xlsx")
    else:
        assert values(tmp_path / "book.xlsx") == {"n": [1, 2]}


def in_this_process(parse, memory):
    try:
        return parse()
    except Exception as error:
        raise ParserError(str(error)) from error


def test_damaged_workbooks_give_a_table_or_a_message(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "isolated", in_this_process)  # a process for each file would be slow
    FRAME.write_excel(tmp_path / "book.xlsx")
    whole, refused = (tmp_path / "book.xlsx").read_bytes(), 0
    for at in range(4, len(whole), 89):
        (tmp_path / "book.xlsx").write_bytes(whole[:at] + b"\xff\x7f\x01" + whole[at + 3 :])
        try:
            assert read_table(tmp_path / "book.xlsx").frame.shape == FRAME.shape
        except InputError:
            refused += 1
    assert refused


@pytest.mark.parametrize("date_1904", [False, True])
def test_times_and_durations_under_either_date_system(tmp_path, date_1904):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx", {"date_1904": date_1904}) as file:
        sheet = file.add_worksheet()
        sheet.write_row("C2", ["clock", "worked"])
        sheet.write_column("C3", [0.25, 0.5, 0.75], file.add_format({"num_format": "hh:mm"}))
        sheet.write_column("D3", [0.5, 1.5, 2], file.add_format({"num_format": "[h]:mm"}))
    assert values(tmp_path / "book.xlsx") == {"clock": [6, 12, 18], "worked": [12, 36, 48]}


def test_an_xls_workbook(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    sheet.write(0, 0, "A title")
    shapes = {dt.date: "DD/MM/YYYY", dt.datetime: "DD/MM/YYYY hh:mm:ss", dt.time: "hh:mm"}
    for row, cells in enumerate([FRAME.columns, *FRAME.rows()], 2):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell, xlwt.easyxf(num_format_str=shapes.get(type(cell), "General")))
    book.save(tmp_path / "book.xls")
    assert values(tmp_path / "book.xls") == values(FRAME)
