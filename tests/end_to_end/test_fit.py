import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.datasets import load_wine
from sklearn.metrics import adjusted_rand_score

import kinfold
from kinfold.study.our_columns import OUR_COLUMNS
from tests.end_to_end.tables import blobs, clusters_in, customers, summary_in

WINE = ("--truth", "Class", "--scale", "standard", "-k", "2..6", "--select", "silhouette")


@pytest.fixture
def wine():
    data = load_wine()
    return pl.DataFrame(data.data, schema=data.feature_names).with_columns(Class=data.target + 1)


def test_the_wine_study_has_every_figure_right(cli, wine):
    wine.write_csv("wine.csv")
    printed = cli("fit", "wine.csv", *WINE).out
    folder = Path("wine-kinfold")
    summary = summary_in(folder)

    assert {path.name for path in folder.iterdir()} == {
        "report.html",
        "labels.csv",
        "model.kinfold",
        "summary.json",
    }
    assert (summary["rows"], summary["k"], summary["verdict"]) == (178, 3, "natural")
    assert [(each["id"], each["size"]) for each in summary["clusters"]] == [(0, 65), (1, 62), (2, 51)]
    assert summary["silhouette"] == pytest.approx(0.284859, abs=1e-6)
    assert summary["silhouette_2d"] == pytest.approx(0.558336, abs=1e-6)
    assert summary["truth"]["ari"] == pytest.approx(0.897495, abs=1e-6)
    assert summary["explained_variance"] == pytest.approx([0.361988, 0.192075], abs=1e-6)
    assert summary["inertia"] == pytest.approx(1277.9285, abs=1e-4)
    assert {each["k"]: each["inertia"] for each in summary["sweep"]} == pytest.approx(
        {2: 1658.7589, 3: 1277.9285, 4: 1175.2167, 5: 1101.3403, 6: 1038.6302}, abs=1e-4
    )
    rows = pl.read_csv(folder / "labels.csv", infer_schema_length=None)
    assert rows.columns == [*wine.columns, *OUR_COLUMNS]
    assert rows.select(wine.columns).equals(wine)
    assert (rows["distance"] ** 2).sum() == pytest.approx(summary["inertia"])
    assert all(each["name"] in printed for each in summary["clusters"])
    assert "report.html" in printed


def test_the_truth_column_changes_nothing_but_the_ari(wine):
    honest = kinfold.fit(wine, truth="Class")
    shuffled = kinfold.fit(wine.with_columns(pl.col("Class").shuffle(1)), truth="Class")
    first, second = honest.summary, shuffled.summary

    assert first.pop("truth")["ari"] > 0.85 > 0.1 > second.pop("truth")["ari"]
    assert first == second
    assert honest.table.drop("Class").equals(shuffled.table.drop("Class"))
    assert (kinfold.fit(wine.drop("Class")).labels == honest.labels).all()


def test_the_ari_leaves_out_rows_of_unknown_class():
    known = pl.Series([None] * 30 + ["a"] * 40 + ["b"] * 30 + ["c"] * 20)
    study = kinfold.fit(blobs([60, 60]).with_columns(known=known), 2, "known")
    assert study.summary["truth"]["ari"] == pytest.approx(adjusted_rand_score(known[30:], study.labels[30:]))


def test_the_order_of_rows_changes_nothing():
    table = blobs([60] * 5, centers=((0, 0), (3, 0), (0, 3), (3, 3), (6, 1)))
    first = kinfold.fit(table)
    for seed in range(10):
        order = np.random.default_rng(seed).permutation(len(table))
        again = kinfold.fit(table[order])
        assert (again.k, again.verdict) == (first.k, first.verdict)
        assert again.table.select("cluster", "confidence").equals(
            first.table.select("cluster", "confidence")[order]
        )


def test_few_distinct_rows_cap_the_search_and_refuse_a_larger_k():
    table = pl.DataFrame({"a": [0.5, 4.5, 9.5] * 100, "b": [1.5, 7.5, 2.5] * 100})
    study = kinfold.fit(table)
    assert study.k == 3
    assert not study.table["outlier"].any()
    with pytest.raises(kinfold.InputError, match=r"(?s)5.*3 distinct|3 distinct.*5"):
        kinfold.fit(table, k=5)
    with pytest.raises(kinfold.InputError, match=r"same|constant|one value"):
        kinfold.fit(pl.DataFrame({"a": [1.5] * 50, "b": [2.5] * 50}))


@pytest.mark.parametrize("scale", ["auto", "none"])
def test_a_row_of_tiny_weight_takes_no_cluster(scale):
    table = pl.DataFrame({"value": [0.0, 10.0, 500.0], "w": [1e6, 1e6, 1e-6]})
    study = kinfold.fit(table, k=2, row_weight="w", scale=scale, type={"value": "number"})
    assert study.labels[0] != study.labels[1] == study.labels[2]


def test_a_whole_weight_acts_as_copies_and_weight_zero_as_nothing():
    table, copies = blobs([40, 30, 20]), np.random.default_rng(0).integers(1, 5, 90)
    stray = pl.DataFrame({"x": [900.0], "y": [-400.0], "w": [0]})
    weighted = kinfold.fit(pl.concat([table.with_columns(w=copies), stray]), k=3, row_weight="w")
    repeated = kinfold.fit(table[np.repeat(np.arange(90), copies)], k=3)

    assert (np.repeat(weighted.labels[:-1], copies) == repeated.labels).all()
    for figure in ("inertia", "silhouette", "explained_variance"):
        assert weighted.summary[figure] == pytest.approx(repeated.summary[figure])
    assert weighted.profiles["value"].to_list() == pytest.approx(repeated.profiles["value"].to_list())
    assert weighted.table["outlier"][-1]
    assert weighted.model.assign(table)["cluster"].to_list() == weighted.labels[:-1].tolist()


def test_blanks_are_counted_and_a_blank_row_stays_unassigned():
    rng = np.random.default_rng(0)
    cells = (np.repeat(np.eye(3, 6) + np.eye(3, 6, 3), 100, axis=0) * 10 + rng.normal(size=(300, 6))).astype(
        object
    )
    holes = rng.random(cells.shape) < 0.2
    holes[7] = True
    cells[holes] = rng.choice(np.array([np.nan, None, ""], dtype=object), holes.sum())
    study = kinfold.fit(pd.DataFrame(cells, columns=list("abcdef")).assign(empty=None), k=3)

    columns = study.summary["columns"]
    assert [each["missing"] for each in columns] == [*holes.sum(axis=0), 300]
    assert not columns[-1]["used"]
    assert np.flatnonzero(study.labels == -1).tolist() == np.flatnonzero(holes.all(axis=1)).tolist()
    assert study.table.loc[7, "cluster_name"] == "Unassigned"
    assert study.table.loc[7, ["distance", "runner_up", "confidence"]].isna().all()
    assert adjusted_rand_score(np.repeat(range(3), 100), study.labels) > 0.8


def test_size_limits_are_met_priced_and_do_not_bind_new_rows(cli):
    blobs([900, 80, 20]).write_csv("t.csv")
    printed = cli("fit", "t.csv", "-k", 3, "--min-size", 200, "--max-size", 400, "--out", "o").out
    summary, free = summary_in("o"), kinfold.fit("t.csv", k=3).summary

    assert all(200 <= size <= 400 for size in np.bincount(clusters_in("o/labels.csv"), minlength=3))
    assert summary["size_loss"] == pytest.approx(summary["inertia"] / free["inertia"] - 1)
    assert "do not bind" in printed
    assert "do not bind" in cli("assign", "o/model.kinfold", "t.csv", "--out", "again.csv").out
    assert clusters_in("again.csv") == clusters_in("o/labels.csv")
    assert "1,200" in cli("fit", "t.csv", "-k", 3, "--min-size", 400, ok=False).error


def test_size_limits_steer_the_choice_of_k_and_may_part_equal_rows():
    study = kinfold.fit(blobs([100, 100]), max_size=45)
    assert np.bincount(study.labels).max() <= 45
    lumpy = pl.DataFrame({"a": [0.5] * 90 + [5.5, 6.5, 7.5, 8.5, 9.5] * 2})
    parted = kinfold.fit(lumpy, k=2, max_size=60)
    assert np.bincount(parted.labels).max() <= 60
    assert (parted.table["cluster"] != parted.table["runner_up"]).all()
    with pytest.warns(UserWarning, match="parted equal rows"):
        parted.model.assign(lumpy)


def test_an_input_column_with_one_of_our_names_is_kept_with_a_suffix(cli):
    table = blobs([50, 50]).rename({"x": "distance", "y": "distance_input"})
    table.write_csv("t.csv")
    cli("fit", "t.csv", "-k", 2, "--out", "o")
    rows = pl.read_csv("o/labels.csv")
    assert rows.columns == ["distance_input_input", "distance_input", *OUR_COLUMNS]
    assert rows["distance_input_input"].equals(table["distance"])


def test_a_column_name_is_never_taken_for_a_pattern(cli):
    table = (
        blobs([40, 40]).with_columns(t=pl.int_range(80) // 40).rename({"x": "^a.*$", "y": "*", "t": "^.*$"})
    )
    table.write_csv("t.csv")
    cli("fit", "t.csv", "-k", 2, "--truth", "^.*$", "--out", "o")
    assert summary_in("o")["truth"]["ari"] == 1
    for out, read in (("new.csv", pl.read_csv), ("new.parquet", pl.read_parquet)):
        cli("assign", "o/model.kinfold", "t.csv", "--out", out)
        assert read(out).columns == [*table.columns, *OUR_COLUMNS]


def test_a_row_with_no_direction_is_flagged():
    table = pl.concat([blobs([40, 40]), pl.DataFrame({"x": [0.0], "y": [0.0]})])
    assert kinfold.fit(table, k=2, method="spherical", scale="none").table["outlier"][-1]


def test_our_own_output_can_be_read_again():
    study = kinfold.fit(blobs([50, 50]).rename({"x": "distance"}), k=2)
    assert (study.model.assign(study.table)["cluster"] == study.table["cluster"]).all()
    again = kinfold.fit(study.table, k=2)
    assert [each["name"] for each in again.summary["columns"] if each["used"]] == ["distance_input", "y"]


def test_every_kind_of_frame_gives_the_same_labels_and_comes_back_in_kind():
    table = blobs([40, 30])
    expected = kinfold.fit(table, k=2).labels
    as_pandas = table.to_pandas().set_axis(range(170, 100, -1))
    for given in (as_pandas, table.to_arrow(), table.lazy(), table.to_numpy()):
        study = kinfold.fit(given, k=2)
        assigned = study.model.assign(given)
        assert (study.labels == expected).all()
        assert (
            type(assigned)
            is type(study.table)
            is (pl.DataFrame if isinstance(given, np.ndarray) else type(given))
        )
    model = kinfold.fit(table, k=2).model
    pd.testing.assert_frame_equal(model.assign(as_pandas)[["x", "y"]], as_pandas)
    assert model.assign(as_pandas)["cluster"].tolist() == expected.tolist()
    narrow = table.to_arrow().append_column("s", pa.array(["a"] * 70, pa.string()))
    assert model.assign(narrow).select(["x", "y", "s"]).equals(narrow)


def test_the_command_in_the_summary_reproduces_every_file(cli):
    customers(150).rename({"spend": "it's $pend"}).write_csv("my table.csv")
    options = ("-k", "2..4", "--weight", "it's $pend=2", "--describe", "region", "--seed", 3)
    cli("fit", "my table.csv", *options, "--out", "first")
    cli(*shlex.split(summary_in("first")["command"])[1:], "--out", "second")
    for path in Path("first").iterdir():
        assert path.read_bytes() == (Path("second") / path.name).read_bytes(), path.name


def test_sample_rows_can_be_left_out_of_the_report(cli):
    pl.concat([blobs([200, 200]), pl.DataFrame({"x": [987.0], "y": [0.0]})]).write_csv("t.csv")

    def own_text(folder, *options):
        cli("fit", "t.csv", "-k", 2, "--out", folder, *options)
        page = Path(folder, "report.html").read_text(encoding="utf-8")
        return re.sub(r"(?s)<script.*?</script>", "", page)

    assert "987" in own_text("with")
    assert "987" not in own_text("without", "--no-sample-rows")


def test_labels_name_coded_values(cli):
    blobs([60, 60]).with_columns(Region=pl.int_range(120) // 60 + 1).write_csv("t.csv")
    cli("fit", "t.csv", "-k", 2, "--label", "Region:1=Lisbon", "--label", "Region:2=Oporto", "--out", "o")
    assert "Lisbon" in Path("o/report.html").read_text(encoding="utf-8")
    assert pl.read_csv("o/labels.csv")["Region"].unique().sort().to_list() == [1, 2]
    assert "does not hold: '7'" in cli("fit", "t.csv", "-k", 2, "--label", "region:7=Faro").out


def test_a_study_shows_itself_and_can_be_renamed(tmp_path):
    study = kinfold.fit(blobs([50, 40]), k=2).rename({1: "Small & <few>"})
    assert "<iframe" in study._repr_html_()
    assert study.figures["pca"].data
    assert "Small & <few>" in study.profiles["name"]
    folder = study.save(tmp_path / "o")
    assert pl.read_csv(folder / "labels.csv")["cluster_name"][-1] == "Small & <few>"
    assert kinfold.load(folder / "model.kinfold").names[1] == summary_in(folder)["clusters"][1]["name"]


def test_inspect_says_what_fit_would_do(cli):
    customers(200).write_csv("t.csv")
    found = json.loads(cli("inspect", "t.csv", "--ignore", "visits", "--json").out)
    fitted = kinfold.fit("t.csv", k=2, ignore="visits").summary["columns"]
    assert found["columns"] == [{k: v for k, v in each.items() if k != "influence"} for each in fitted]
    assert "identifier" in cli("inspect", "t.csv").out


def test_compare_writes_the_files_of_the_method_that_it_recommends(cli):
    angle = np.random.default_rng(0).uniform(0, 2 * np.pi, 400)
    radius = np.repeat([1, 5], 200) + np.random.default_rng(1).normal(0, 0.1, 400)
    pl.DataFrame({"x": radius * np.cos(angle), "y": radius * np.sin(angle), "ring": radius > 3}).write_csv(
        "t.csv"
    )
    cli("compare", "t.csv", "--truth", "ring", "--scale", "standard", "--out", "o")
    summary = summary_in("o")
    assert summary["truth"]["ari"] > 0.95
    assert summary["command"].startswith("kinfold compare")
    assert "comparison" in summary


def test_a_vote_that_loses_a_cluster_says_so_among_the_warnings():
    rows = np.random.default_rng(0).normal(size=(1200, 6)) + 12 * np.eye(6)[np.arange(1200) % 6]
    study = kinfold.fit(rows, k=7, consensus=True)
    assert study.k == 6
    assert any("left 6 clusters, not 7" in warning for warning in study.summary["warnings"])
