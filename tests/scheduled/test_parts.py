from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from kinfold import InputError
from kinfold.table.parts.files import files_of, stem_of
from kinfold.table.parts.reading import read_in_batches, read_whole
from kinfold.table.source import ReadOptions


def read(source):
    whole = read_whole(source, ReadOptions()).frame
    assert_frame_equal(pl.concat(each.frame for each in read_in_batches(source, ReadOptions())), whole)
    return whole


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_parts_read_as_the_one_file_would(table, save_parts, suffix, tmp_path):
    folder = save_parts(table, suffix, name="odd [name]")
    for extra in ("_SUCCESS", ".part-1.crc", "README.md"):
        (folder / extra).write_text("not data")
    for beside in ("out/labels", "_temporary"):
        (folder / beside).mkdir(parents=True)
        getattr(table, f"write_{suffix}")(folder / beside / f"rows.{suffix}")
    (folder / "out" / "model.kinfold").touch()
    getattr(table, f"write_{suffix}")(tmp_path / "one")
    for source in (folder, f"{folder}/part-*", f"{folder}/**/*.{suffix}"):
        assert_frame_equal(read(source), read(tmp_path / "one"))


def test_a_link_to_a_folder_of_the_table_adds_no_rows(tmp_path):
    (tmp_path / "year=2026").mkdir()
    (tmp_path / "year=2026" / "a.csv").write_text("x,y\n1,2\n3,4\n")
    for name in ("latest", "z"):
        (tmp_path / name).symlink_to("year=2026")
    assert read(tmp_path).shape == (2, 3)


@pytest.mark.parametrize("tiny", ["", "name,city\n", "name,city\nAda,Oslo\n"])
def test_a_part_too_short_to_show_its_header(tmp_path, tiny):
    (tmp_path / "a.csv").write_text(tiny)
    (tmp_path / "b.csv").write_text("name,city\n" + "Bo,Rome\nCy,Oslo\n" * 5)
    assert read(tmp_path).shape == (10 + ("Ada" in tiny), 2)


def test_columns_may_differ_in_order_and_width(tmp_path):
    pl.DataFrame({"^a.*$": pl.Series([1], dtype=pl.Int8), "b": [None]}).write_parquet(tmp_path / "1.parquet")
    pl.DataFrame({"b": [date(2024, 1, 2)], "^a.*$": [2.5]}).write_parquet(tmp_path / "2.parquet")
    assert read(tmp_path).rows() == [(1.0, None), (2.5, date(2024, 1, 2))]
    pl.DataFrame({"b": [7], "^a.*$": [2.5]}).write_parquet(tmp_path / "3.parquet")
    with pytest.raises(InputError, match=r"'b' is .*Int64 in 3\.parquet"):
        read(tmp_path)


def test_folder_names_give_columns(tmp_path):
    for folder in ("city=S%C3%A3o Paulo", "city=__HIVE_DEFAULT_PARTITION__"):
        (tmp_path / folder).mkdir()
        pl.DataFrame({"x": [1]}).write_parquet(tmp_path / folder / "0.parquet")
    for source in (tmp_path, tmp_path / "*" / "*.parquet"):
        assert read(source).to_dict(as_series=False) == {"x": [1, 1], "city": ["São Paulo", None]}


def test_a_pattern_that_the_shell_spelt_out_gets_advice(cli):
    run = cli("fit", "a.csv", "b.csv", ok=False)
    assert run.code == 2 and "'parts/*.parquet'" in run.error


def test_a_real_name_is_no_pattern(tmp_path):
    for name in ("a[1].csv", "a1.csv"):
        (tmp_path / name).touch()
    assert [each.name for each in files_of(tmp_path / "a[1].csv")] == ["a[1].csv"]


@pytest.mark.parametrize("source", ["sales.csv.gz", "sales-*.csv", "sales/", "sales/part-*.parquet"])
def test_the_output_is_named_after_the_table(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sales").mkdir()
    assert stem_of(source) == "sales"
