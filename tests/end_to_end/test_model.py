import io
import json
import warnings
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import kinfold
from kinfold.study import archive
from kinfold.study.model import AssignWarning
from kinfold.study.options import METHODS
from kinfold.study.our_columns import OUR_COLUMNS
from tests.end_to_end.tables import CORNERS, blobs, clusters_in, customers, summary_in

STORED = Path(__file__).parent / "stored"


@pytest.fixture(scope="module")
def study():
    return kinfold.fit(customers(600), k=3, ignore="id")


@pytest.fixture
def saved(study, tmp_path):
    study.model.save(tmp_path / "model.kinfold")
    return tmp_path / "model.kinfold"


def notices(model, table):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", AssignWarning)
        model.assign(table)
    return [str(each.message) for each in caught]


def drift(model, table):
    return next((notice for notice in notices(model, table) if notice.startswith("Drift")), None)


@pytest.mark.parametrize("options", [*({"method": name} for name in METHODS), {"consensus": True}], ids=str)
def test_training_rows_get_their_fitted_figures_whole_singly_and_after_reloading(options, tmp_path):
    table = customers(150)
    study = kinfold.fit(table, k=None if options.get("method") == "hdbscan" else 4, ignore="id", **options)
    study.model.save(tmp_path / "m")
    model = kinfold.load(tmp_path / "m")

    assert_frame_equal(study.model.assign(table), study.table)
    assert_frame_equal(model.assign(table), study.table)
    singly = pl.concat([model.assign(table[row]) for row in range(0, 150, 5)])
    assert_frame_equal(singly, study.table[::5])


def test_columns_are_matched_by_name(study):
    table = customers(600)
    shuffled = table.select("region", "visits", "income", "spend", extra=pl.lit("x"))
    assert (study.model.assign(shuffled)["cluster"].to_numpy() == study.labels).all()
    with pytest.raises(kinfold.InputError, match="spend"):
        study.model.assign(table.drop("spend"))


@pytest.mark.parametrize(
    ("suffix", "read"), [("csv", pl.read_csv), ("parquet", pl.read_parquet), ("xlsx", pl.read_excel)]
)
def test_assign_writes_each_format(cli, study, saved, suffix, read):
    customers(600).write_csv("t.csv")
    assert "Drift" not in cli("assign", saved, "t.csv", "--out", f"out/new.{suffix}").out
    assert_frame_equal(read(f"out/new.{suffix}"), study.table, check_dtypes=False)
    assert [path.name for path in Path("out").iterdir()] == [f"new.{suffix}"]


def test_a_file_read_in_batches_gives_the_same_rows_and_notices(cli, study, saved, monkeypatch):
    table = customers(900, seed=1).with_columns(
        pl.col("income") + 40, pl.col("region").replace("east", "west")
    )
    table.write_parquet("t.parquet")
    whole = cli("assign", saved, "t.parquet", "--out", "whole.csv").out
    monkeypatch.setattr("kinfold.table.read.sources._PARQUET_BATCH_CELLS", 500)
    batched = cli("assign", saved, "t.parquet", "--out", "batched.csv").out

    assert Path("whole.csv").read_bytes() == Path("batched.csv").read_bytes()
    assert "Drift" in whole
    assert whole.splitlines()[:-1] == batched.splitlines()[:-1]


def test_an_unseen_level_is_flagged_and_counted_and_a_respelt_one_is_not(study):
    rows = pl.concat([customers(600).drop_nulls()[:1]] * 4).with_columns(
        region=pl.Series(["north", "North ", "west", None])
    )
    with pytest.warns(AssignWarning, match="region"):
        north, respelt, west, blank = study.model.assign(rows).select(OUR_COLUMNS).rows(named=True)
    assert respelt == north
    assert west == blank | {"outlier": True}
    assert not blank["outlier"]


def test_a_distant_group_is_flagged_and_named_as_drift_and_a_like_batch_is_not():
    model = kinfold.fit(blobs([300] * 3), k=3).model
    assert notices(model, blobs([100] * 3, seed=1)) == []

    batch = blobs([80, 80, 80, 60], seed=2, centers=(*CORNERS[:3], (40, 0)))
    with pytest.warns(AssignWarning, match=r"Drift.* x \(higher\).*refit"):
        flags = model.assign(batch)["outlier"].to_numpy()
    assert flags[240:].all()
    assert flags[:240].mean() < 0.02


def test_a_new_combination_of_usual_values_is_drift():
    model = kinfold.fit(blobs([300] * 3), k=3).model
    assert "far from every cluster" in drift(model, blobs([90, 90, 90, 30], seed=1))


@pytest.mark.parametrize("trained_on", [40, 3000])
def test_like_batches_of_any_size_are_quiet(trained_on):
    model = kinfold.fit(customers(trained_on), k=3).model
    for seed, rows in enumerate([1, 2, 5, 10, 30, 100, 300, 1000] * 3 + [40_000], 1):
        assert drift(model, customers(rows, seed)) is None


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (pl.col("spend") * 100, "spend (higher)"),
        (pl.col("visits") // 3, "visits (lower)"),
        (pl.when(pl.col("visits") % 2 == 0).then("income"), "income ("),
        (pl.lit("north").alias("region"), "region (a different mix)"),
        (pl.col("region").replace("east", "west"), "new values)"),
    ],
)
def test_drift_names_only_the_column_that_changed(study, change, named):
    notice = drift(study.model, customers(400, seed=5).with_columns(change))
    assert named in notice
    assert notice.count("(") == 1


def test_a_long_tail_of_new_levels_is_expected_where_training_had_one():
    def towns(rows, seed):
        town = np.random.default_rng(seed).zipf(1.3, rows) % 5000
        return blobs([rows // 2] * 2, seed).with_columns(town=pl.Series([f"T{each}" for each in town]))

    model = kinfold.fit(towns(400, 0), k=2, type={"town": "category"}).model
    assert drift(model, towns(5000, 1)) is None
    with pytest.warns(AssignWarning, match="town"):
        assert model.assign(towns(5000, 1))["outlier"].mean() < 0.03


def test_later_dates_are_no_drift_and_no_outliers():
    def month(first, seed):
        days = np.datetime64(first) + np.random.default_rng(seed).integers(0, 28, 300)
        return blobs([150, 150], seed).with_columns(day=days)

    model = kinfold.fit(month("2024-01-01", 0), k=2).model
    assert drift(model, month("2024-09-01", 1)) is None
    assert model.assign(month("2024-09-01", 1))["outlier"].mean() < 0.03


def test_ids_and_names_last_through_refits(cli):
    blobs([100, 95, 90, 85]).write_csv("first.csv")
    blobs([90, 95, 100, 104], seed=1).write_csv("more.csv")
    blobs([90, 95, 100, 104, 150], seed=2, centers=(*CORNERS, (22, 5))).write_csv("fifth.csv")
    cli("fit", "first.csv", "-k", 4, "--out", "1")
    assert "Dee" in cli("rename", "1/model.kinfold", "0=Ay", "1=Bee", "2=Cee", "3=Dee").out
    names = {0: "Ay", 1: "Bee", 2: "Cee", 3: "Dee"}

    cli("fit", "more.csv", "--previous", "1/model.kinfold", "--out", "2")
    assert clusters_in("2/labels.csv") == np.repeat(range(4), [90, 95, 100, 104]).tolist()
    assert kinfold.load("2/model.kinfold").names == names
    assert summary_in("2")["previous"]["moved"] == 0

    assert "Cluster 4 is new" in cli("fit", "fifth.csv", "--previous", "2/model.kinfold", "--out", "3").out
    assert clusters_in("3/labels.csv") == np.repeat(range(5), [90, 95, 100, 104, 150]).tolist()
    assert names.items() < kinfold.load("3/model.kinfold").names.items()
    cli("assign", "3/model.kinfold", "fifth.csv", "--out", "again.csv")
    assert Path("again.csv").read_bytes() == Path("3/labels.csv").read_bytes()


def test_merges_and_splits_are_listed_and_a_retired_id_is_never_used_again(tmp_path):
    table = blobs([60, 120, 100], centers=((0, 0), (7, 0), (30, 30)))
    merged = kinfold.fit(table, k=2, previous=kinfold.fit(table, k=3, scale="none"))
    assert merged.summary["previous"]["merges"] == [{"from": [0, 2], "into": 0}]
    assert merged.summary["previous"]["moved"] == 60

    split = kinfold.fit(table, k=3, previous=merged.save(tmp_path) / "model.kinfold")
    assert split.summary["previous"]["splits"] == [{"from": 0, "into": [0, 3]}]
    assert set(split.labels) == set(split.table["runner_up"]) | {1} == {0, 1, 3}
    assert "<iframe" in split._repr_html_()


def test_a_refit_reuses_the_encoding_and_keeps_a_given_k(study):
    six = kinfold.fit(customers(600), k=6, weight={"visits": 2}, method="kmedians")
    table = customers(630).with_columns(bought=pl.col("visits") > 30)
    again = kinfold.fit(table, previous=six, weight={"visits": 2}, describe="bought")
    assert (again.k, again.summary["method"]) == (6, "kmedians")
    assert "described" in again.summary["clusters"][0]
    assert again.model.encoding.to_data()[0]["recipes"] == six.model.encoding.to_data()[0]["recipes"]
    for conflict in ({"scale": "minmax"}, {"ignore": "spend"}, {"truth": "region"}, {"use": "spend"}):
        with pytest.raises(kinfold.InputError, match="--previous"):
            kinfold.fit(table, previous=study, **conflict)


def test_a_refit_says_when_the_saved_encoding_no_longer_suits():
    before = kinfold.fit(blobs([50, 50]), k=2)
    grown = blobs([50, 50, 50], centers=((0, 0), (10, 0), (500, 0)))
    assert any(
        "outside the range" in each for each in kinfold.fit(grown, previous=before).summary["warnings"]
    )


def test_a_model_repeats_its_join_and_roll_up(cli):
    people = customers(60)
    people.select("id", "income", "region").write_csv("people.csv")
    rng = np.random.default_rng(0)
    lines = people[rng.integers(0, 60, 500)].select("id", amount=pl.col("spend") * rng.uniform(0.5, 2, 500))
    lines.write_csv("lines.csv")
    cli("fit", "lines.csv", "--join", "people.csv", "--on", "id", "--per", "id", "-k", 3, "--out", "o")
    assert pl.read_csv("o/labels.csv")["id"].equals(lines["id"].unique(maintain_order=True))

    cli("assign", "o/model.kinfold", "lines.csv", "--join", "people.csv", "--out", "again.csv")
    assert Path("again.csv").read_bytes() == Path("o/labels.csv").read_bytes()
    assert "--join" in cli("assign", "o/model.kinfold", "lines.csv", "--out", "x.csv", ok=False).error


@pytest.mark.parametrize("path", sorted(STORED.glob("*.kinfold")), ids=lambda path: path.stem)
def test_models_stored_by_every_release_give_their_expected_labels(path):
    expected = list(map(int, path.with_suffix(".labels").read_text().split()))
    with warnings.catch_warnings(action="ignore", category=AssignWarning):
        assigned = kinfold.load(path).assign(STORED / "rows.csv")
    assert assigned["cluster"].to_list() == expected
    if (scores := path.with_suffix(".scores")).exists():
        assert assigned["personal_score"].to_list() == list(map(float, scores.read_text().split()))


def test_there_is_a_stored_model_of_every_format():
    versions = {
        json.loads(zipfile.ZipFile(path).read("model.json"))["format_version"]
        for path in STORED.glob("*.kinfold")
    }
    assert versions == set(range(1, archive.FORMAT_VERSION + 1))


def members_of(path):
    with zipfile.ZipFile(path) as file:
        return {name: file.read(name) for name in file.namelist()}


def rewrite(path, members):
    with zipfile.ZipFile(path, "w") as file:
        for name, content in members.items():
            file.writestr(name, content)


def test_the_file_holds_only_json_and_plain_arrays_and_no_row(saved):
    members = members_of(saved)
    assert b"C0-" not in b"".join(members.values())
    assert json.loads(members.pop("model.json"))["format_version"] == 1
    assert all(len(np.load(io.BytesIO(content), allow_pickle=False)) < 600 for content in members.values())


def test_a_newer_or_oversized_file_is_refused(saved, monkeypatch):
    members = members_of(saved)
    rewrite(saved, {"model.json": json.dumps({"format_version": 2})})
    with pytest.raises(kinfold.InputError, match=r"newer.*Upgrade"):
        kinfold.load(saved)
    monkeypatch.setattr(archive, "MAX_UNPACKED_MODEL_BYTES", 2**20)
    rewrite(saved, members | {"padding": bytes(2**21)})
    with pytest.raises(kinfold.InputError, match="too large"):
        kinfold.load(saved)


def test_a_pickled_or_overclaiming_array_is_refused(saved):
    members, pickled, huge = members_of(saved), io.BytesIO(), io.BytesIO()
    np.save(pickled, np.array([{"a": 1}], dtype=object))
    np.lib.format.write_array_header_1_0(huge, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)})
    for content in (pickled, huge):
        rewrite(saved, members | {"assigner/centers.npy": content.getvalue()})
        with pytest.raises(kinfold.InputError, match="damaged"):
            kinfold.load(saved)


def places_in(node):
    for key, child in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(child, dict | list):
            yield from places_in(child)


def damaged_copies(saved, rng):
    """Write one damaged file after another: cut short, a byte changed, a member lost, a field replaced."""
    content, members = saved.read_bytes(), members_of(saved)
    for at in rng.integers(0, len(content), 40):
        yield saved.write_bytes(content[:at])
        yield saved.write_bytes(content[:at] + bytes([content[at] ^ 0xFF]) + content[at + 1 :])
    for name in [name for name in members if not name.startswith("refits")]:
        yield rewrite(saved, {other: each for other, each in members.items() if other != name})
    junk = [None, -1, 10**30, 1.5, "x", [], {}, [[]], True]
    for _ in range(250):
        document = json.loads(members["model.json"])
        places = list(places_in(document))
        node, key = places[rng.integers(len(places))]
        node[key] = junk[rng.integers(len(junk))]
        yield rewrite(saved, members | {"model.json": json.dumps(document)})


@pytest.mark.filterwarnings("ignore::kinfold.study.model.AssignWarning")
def test_a_damaged_file_is_refused_or_still_works(saved):
    rows, refused = customers(5), 0
    for _ in damaged_copies(saved, np.random.default_rng(0)):
        try:
            assert len(kinfold.load(saved).assign(rows)) == 5
        except kinfold.InputError:
            refused += 1
    assert refused > 200


@pytest.mark.parametrize("names", [["9=x"], ["0="], ["zero=x"], ["0=same", "1=same"]])
def test_a_bad_name_leaves_the_model_as_it_was(cli, saved, names):
    before = saved.read_bytes()
    assert cli("rename", saved, *names, ok=False).error.startswith("Error:")
    assert saved.read_bytes() == before


def test_an_array_with_an_extra_column_is_refused_since_its_columns_have_no_names():
    rows = np.random.default_rng(0).normal(size=(60, 3))
    model = kinfold.fit(rows, k=2).model
    with pytest.raises(kinfold.InputError, match="has 4 columns, but the model was fitted on 3"):
        model.assign(np.column_stack([np.arange(60), rows]))
