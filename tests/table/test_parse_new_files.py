"""A stored format, applied to new files."""

import datetime as dt

import polars as pl
import pytest

from kinfold.errors import InputError
from kinfold.table.parse.columns import detect_column, parse_column
from kinfold.table.read import read_batches, text
from tests.table.parsing_helpers import DEFAULTS, detect, reparse, stored


def test_the_stored_order_reads_a_lone_new_date():
    trained = detect(["25/03/2024", "02/05/2024"])
    for cells in (
        ["03/04/2024"],
        ["2024-04-03"],
        [dt.date(2024, 4, 3)],
        [45385],
        ["04/03/2024", "04/30/2024"],
    ):
        assert reparse(trained, cells)[0] == dt.datetime(2024, 4, 3)
    with pytest.raises(InputError, match="--date-order"):
        reparse(detect(["2024-03-25"]), ["03/04/2024"])


def test_a_new_file_in_another_dialect(csv):
    trained = stored(detect_column(csv("x;y\n1.234,5;a\n7,25;b\n"), "x", DEFAULTS))
    for content, expected in [
        ("x;y\n1.234;a\n", 1234),
        ("y,x\na,1.234\n", 1.234),
        ("x;y\n1.234;2.5\n", 1.234),
    ]:
        assert parse_column(csv(content), "x", trained, DEFAULTS).values.to_list() == [expected]


def test_types_may_change_between_files():
    assert reparse(detect(pl.Series([1.5, 2], dtype=pl.Float32, strict=False)), ["$3", None]) == [3, None]
    assert reparse(detect([None, None]), ["late text"]) == ["late text"]
    assert reparse(detect([1, 2], "text"), ["01", "2.0", "x"]) == ["1", "2", "x"]
    assert reparse(detect(["5 kg", "6 kg"]), ["7 kg", "8"]) == [7, 8]
    for cells in (["heavy"], ["7 lb"], [dt.date(2024, 1, 1)]):
        with pytest.raises(InputError, match=f"'x' should hold numbers, but holds '{cells[0]}'"):
            reparse(detect(["5 kg", "6 kg"]), cells)


def test_a_training_cell_that_did_not_parse_is_no_error_alone():
    assert reparse(detect([*map(str, range(18, 80)), "refused"]), ["refused"]) == [None]


def test_a_batch_is_read_by_the_evidence_of_its_whole_file(tmp_path, monkeypatch):
    trained = stored(detect(["25/03/2024"]))
    (tmp_path / "new.csv").write_text("x,y\n" + "04/03/2024,1\n" * 900 + "04/30/2024,1\n")
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 4000)
    batches = list(read_batches(tmp_path / "new.csv"))
    assert len(batches) > 1
    assert {parse_column(batch, "x", trained, DEFAULTS).values[0] for batch in batches} == {
        dt.datetime(2024, 4, 3)
    }
