import json

import polars as pl
import pytest

from kinfold.errors import InputError
from kinfold.table.join import Join, fit_join
from kinfold.table.parse.columns import detect_column
from kinfold.table.read import read_table
from kinfold.table.source import ReadOptions, Table


def table(**columns):
    return Table(pl.DataFrame(columns))


STAFF = table(id=[2, 1, 2, None], role=["sales", "chief", "other", "nobody"], note=["b", "a", "c", "d"])


def test_every_row_keeps_its_place_and_oddities_are_reported():
    _, joined = fit_join(table(id=["2", "9", " 01", None, "2.0"], note=list("vwxyz")), STAFF, "id")
    assert joined.frame.columns == ["id", "note", "role", "note_2"]
    assert joined.cells("note").to_list() == list("vwxyz")
    assert joined.cells("role").to_list() == ["sales", None, "chief", None, "sales"]
    assert "2 of 5 rows ('9')" in joined.notes[0]
    assert "repeated for 1 of its keys ('2')" in joined.notes[1]


def test_case_and_zeros_matter_when_they_tell_keys_apart():
    other = table(id=["a", "A", "b", "07", "7"], n=[1, 2, 3, 4, 5])
    _, joined = fit_join(table(id=["A", "B", "07", "7", "007"]), other, "id")
    assert joined.cells("n").to_list() == [2, 3, 4, 5, None]


def test_a_stored_join_gives_new_files_the_same_names():
    join, _ = fit_join(table(id=[1], note=["v"]), STAFF, "id")
    join = Join.from_data(json.loads(json.dumps(join.to_data())))
    joined = join.apply(table(ID=[1.0, 5.0], role=["mine", "mine"]), STAFF)
    assert (joined.cells("role").to_list(), joined.cells("note_2").to_list()) == (
        ["chief", None],
        ["a", None],
    )
    with pytest.raises(InputError, match="'role'"):
        join.apply(table(id=[1]), table(id=[1]))


def test_each_file_keeps_its_own_dialect(tmp_path):
    (tmp_path / "a.csv").write_text("*,^a.*$,y\nk,1.234,2.5\n")
    (tmp_path / "b.csv").write_text("*;^a.*$;z\nk;1.234;2,5\n")
    _, joined = fit_join(read_table(tmp_path / "a.csv"), read_table(tmp_path / "b.csv"), "*")
    assert [detect_column(joined, name, ReadOptions()).values[0] for name in ("^a.*$", "^a.*$_2")] == [
        1.234,
        1234,
    ]


def test_a_wrong_key_is_refused():
    with pytest.raises(InputError, match="--on needs a column 'who'"):
        fit_join(table(id=[1]), STAFF, "who")
    with pytest.raises(InputError, match=r"\('7'\) is found"):
        fit_join(table(id=[7]), STAFF, "id")
