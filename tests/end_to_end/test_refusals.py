"""Bad input gets one message, and a run that fails costs the user nothing."""

from pathlib import Path

import polars as pl
import pytest

import kinfold
from kinfold.study.options import METHODS
from tests.end_to_end.tables import blobs

TABLE = "a,b\n" + "".join(f"{i % 4}.5,{i % 4 * 3}.25\n" for i in range(40))


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        (None, [], "t.csv"),
        ("", [], "t.csv"),
        ("a,b\n", [], "no data rows"),
        ("id,c\n" + "".join(f"K{i:04},same\n" for i in range(50)), [], "column"),
        (TABLE, ["--truth", "zzz"], "Its columns are 'a', 'b'"),
        (TABLE, ["--ignore", "zzz"], "'zzz'"),
        (TABLE, ["--label", "zzz:1=one"], "'zzz'"),
        (TABLE, ["--use", "a", "--truth", "a"], "held out"),
        (TABLE, ["-k", "5"], "4 distinct"),
        (TABLE, ["-k", "0"], "-k"),
        (TABLE, ["-k", "2", "--select", "gap"], "no choice"),
        (TABLE, ["--on", "a"], "--join"),
        (TABLE, ["--min-size", "50"], "--min-size"),
        (TABLE, ["-k", "2..3", "--max-size", "10"], "--max-size"),
        (TABLE, ["--previous", "t.csv"], "not a kinfold model"),
        (TABLE, ["--previous", "nowhere"], "no model file"),
        (TABLE, ["--missing", "caf\udce9"], "UTF-8"),
        (TABLE, ["--label", "a:0.5=caf\udce9"], "UTF-8"),
        (TABLE, ["--previous", ""], "not a path"),
        (TABLE + "inf,1\n", [], "infinit"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(cli, content, options, expected):
    if content is not None:
        Path("t.csv").write_text(content)
    run = cli("fit", "t.csv", *options, "--out", "o", ok=False)
    assert expected in run.error
    assert "\n" not in run.error
    assert not run.out
    assert not Path("o").exists()


def test_no_command_overwrites_its_input(cli):
    Path("labels.csv").write_text(TABLE)
    assert "overwrite" in cli("fit", "labels.csv", "--out", ".", ok=False).error
    cli("fit", "labels.csv", "--out", "o")
    assert (
        "overwrite"
        in cli("assign", "o/model.kinfold", "labels.csv", "--out", "o/../labels.csv", ok=False).error
    )
    assert (
        "overwrite" in cli("fit", "labels.csv", "--previous", "o/model.kinfold", "--out", "o", ok=False).error
    )
    assert ".parquet" in cli("assign", "o/model.kinfold", "labels.csv", "--out", "o/x.txt", ok=False).error
    with pytest.raises(kinfold.InputError, match="overwrite"):
        kinfold.fit("labels.csv").save(".")
    assert Path("labels.csv").read_text() == TABLE


def test_odd_names_and_links(cli):
    Path("~t.csv").write_text(TABLE)
    cli("fit", "~t.csv", "-k", 2, "--out", "~é [1]*")
    Path("latest").symlink_to("~é [1]*/model.kinfold")
    cli("rename", "latest", "0=Renamed")
    assert Path("latest").is_symlink()
    assert kinfold.load("~é [1]*/model.kinfold").names[0] == "Renamed"
    cli("assign", "latest", "~t.csv", "--out", "~é [1]*/new.parquet")
    assert "not UTF-8" in cli("assign", "latest", "~t.csv", "--out", "\udce9/new.parquet", ok=False).error
    assert "not a path" in cli("fit", "~t.csv", "--out", "", ok=False).error


def test_users_text_is_neither_markup_nor_a_control_code(cli):
    hostile = "[/red][link=x]:smile:\x1b[2J\x9b\u202e"
    blobs([40, 40]).rename({"x": hostile}).write_parquet("t.parquet")
    shown = [
        cli("fit", "t.parquet", "-k", 2, "--use", hostile, "--out", "o").out,
        cli("inspect", "t.parquet").out,
        cli("rename", "o/model.kinfold", f"0={hostile}").out,
        cli("assign", "o/model.kinfold", "t.parquet", "--out", "new.csv").out,
        cli("fit", "t.parquet", "--use", "nothing", ok=False).error,
    ]
    for text in shown:
        assert "[/red][link=x]:smile:" in text
        assert not set(text) & set("\x1b\x9b\u202e")


def is_limited(study):
    return max(each["size"] for each in study.summary["clusters"]) <= 55


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("options", "took_effect"),
    [
        ({"k": 2}, lambda study: study.k == 2),
        ({"k": "4..5"}, lambda study: study.k in (4, 5)),
        ({"k": "2..4", "select": "bic"}, lambda study: study.summary["choice"]["select"] == "bic"),
        ({"k": 3, "max_size": 55}, is_limited),
        ({"k": 3, "consensus": True}, lambda study: any("vote" in note for note in study.summary["notes"])),
        ({"k": 3, "row_weight": "w"}, lambda study: study.labels[-1] == 0),
    ],
    ids=["k", "range", "select", "sizes", "consensus", "weights"],
)
def test_each_option_works_with_each_method_or_is_refused_before_reading(method, options, took_effect):
    table = blobs([70, 50, 30]).with_columns(w=pl.int_range(150) // 120 * 9 + 1)
    try:
        kinfold.fit("absent.csv", method=method, **options)
    except kinfold.InputError as refusal:
        if f"--method {method}" not in str(refusal):
            assert took_effect(kinfold.fit(table, method=method, use=["x", "y"], **options))
