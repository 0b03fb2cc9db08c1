import json
import os
import signal
from pathlib import Path

import dask
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import kinfold
from kinfold.study.options import Options
from kinfold.study.our_columns import OUR_COLUMNS
from kinfold.study.scheduled.entry import run_scheduled_fit
from tests.scheduled.conftest import ROWS, SAMPLE, names_in

PLAIN = {"use": ["x", "y"], "scale": "none"}


def read_labels(folder):
    return pl.concat(map(pl.read_parquet, sorted(Path(folder).iterdir())))


def test_the_sample_chooses_and_all_rows_count(cli, address, table, save_parts):
    blank = pl.col("id").is_between(100, 149)
    table = table.with_columns(pl.when(~blank).then(pl.col("x", "y")))
    save_parts(table)
    run = cli("fit", "parts/*.parquet", "--scheduler", address, "--truth", "group")

    out = Path("parts-kinfold")
    assert names_in() == ["parts", "parts-kinfold"]
    assert names_in(out) == ["labels", "model.kinfold", "report.html", "summary.json"]
    assert len(names_in(out / "labels")) > 2
    rows, summary = read_labels(out / "labels"), json.loads((out / "summary.json").read_text())
    assert_frame_equal(rows.drop(OUR_COLUMNS), table)
    assert (
        rows["cluster"].to_list() == rows.select(pl.when(blank).then(-1).otherwise("group"))[:, 0].to_list()
    )
    assert (summary["rows"], summary["k"], summary["verdict"]) == (ROWS, 3, "natural")
    assert [each["size"] for each in summary["clusters"]] == [6000, 4000, 1950]
    assert (summary["unassigned"], summary["outliers"]) == (50, rows["outlier"].sum())
    assert summary["inertia"] == pytest.approx((rows["distance"] ** 2).sum(), rel=1e-6)
    assert [each for each in summary["warnings"] if "nothing to go on" in each] == [
        "50 rows have nothing to go on in any column used, and so no cluster (-1, Unassigned)."
    ]
    assert summary["sample"]["rows"] == SAMPLE
    assert f"sample of {SAMPLE:,} rows" in run.out
    assert f"random sample of {SAMPLE:,} rows" in (out / "report.html").read_text()
    assert_frame_equal(kinfold.load(out / "model.kinfold").assign(table), rows)


def test_centers_are_those_of_one_machine(address, table, save_parts):
    study = kinfold.fit(save_parts(table), k=3, scheduler=address, **PLAIN)
    alone = kinfold.fit(table, k=3, **PLAIN)
    assert study.summary["inertia"] == pytest.approx(alone.summary["inertia"], rel=1e-9)
    assert (study.labels == alone.labels).all()
    for cluster in study.result.explanation.clusters:  # the report's row numbers are the table's
        for example in cluster.typical:
            assert float(example.cells[0].replace("−", "-")) == pytest.approx(
                table[example.row, study.result.explanation.shown_columns[0]], abs=0.06
            )


def test_a_table_no_larger_than_the_sample_is_studied_whole(address, table, save_parts):
    small = table.gather_every(10)
    study, alone = kinfold.fit(save_parts(small), scheduler=address), kinfold.fit(small)
    assert study.summary | {"command": ""} == alone.summary | {"command": ""}
    assert_frame_equal(study.table.collect(), alone.table)


def test_a_group_that_the_sample_misses_gets_its_cluster(address, table, save_parts):
    far = pl.col("id").is_in([7000, 7001])
    table = table.with_columns(x=pl.when(far).then(pl.col("x") + 1e4).otherwise("x"))
    study = kinfold.fit(save_parts(table), k=4, scheduler=address, **PLAIN)
    assert [each["size"] for each in study.summary["clusters"]] == [5998, 4000, 2000, 2]
    assert study.summary["sample"]["rows"] == SAMPLE + 2
    assert {each.row for each in study.result.explanation.clusters[3].typical} == {7000, 7001}


def test_row_weights_count_in_every_partition(address, table, save_parts):
    weights = np.where(table["group"] == 2, 10.0, 1.0) * (np.arange(ROWS) < 9000)
    table = table.with_columns(w=weights * np.random.default_rng(1).integers(1, 4, ROWS))
    study = kinfold.fit(save_parts(table), k=3, row_weight="w", scheduler=address, **PLAIN)
    alone = kinfold.fit(table, k=3, row_weight="w", **PLAIN)
    assert (study.labels == alone.labels).all()
    assert study.summary["inertia"] == pytest.approx(alone.summary["inertia"], rel=1e-9)
    shares = [[each["share"] for each in one.summary["clusters"]] for one in (study, alone)]
    assert shares[0] == pytest.approx(shares[1])

    table[8765, "w"] = -1
    with pytest.raises(kinfold.InputError, match=r"-1\.0 in data row 8766"):
        kinfold.fit(save_parts(table, name="bad"), k=3, row_weight="w", scheduler=address, **PLAIN)


def test_join_previous_and_spherical(address, table, save_parts):
    other = pl.DataFrame({"group": [0, 1], "tier": ["gold", "tin"]})
    options = {"join": other, "on": "group", "ignore": "group", "method": "spherical", "k": 3}
    first = kinfold.fit(table.filter(pl.col("id") < 7000), **options).rename({0: "Mine"})
    study = kinfold.fit(save_parts(table), previous=first, scheduler=address, **options)
    rows = study.table.collect()
    assert rows["tier"].null_count() == 2000
    assert rows.filter(cluster=0)["cluster_name"].unique().to_list() == ["Mine"]
    assert [each["size"] for each in study.summary["clusters"]] == pytest.approx([4000, 2000, 6000], abs=5)
    assert sum("2,000 of 12,000" in each for each in study.summary["warnings"]) == 1


@pytest.mark.filterwarnings("ignore::kinfold.AssignWarning")
def test_text_is_read_as_without_a_scheduler(address, table, tmp_path):
    """Only the first rows show which mark is the decimal one, and which field is the day."""
    early = pl.col("id") < 1000
    amount = (
        (pl.col("x").abs() + 1).cast(pl.Decimal(9, 3)).cast(pl.String).str.replace(".", ",", literal=True)
    )
    table.select(
        amount=pl.when(pl.col("id") >= 10_000)
        .then(pl.lit("refused"))
        .when(early)
        .then(amount.str.head(-1))
        .otherwise(amount),
        day=pl.when(early)
        .then(pl.lit("25/01/2024"))
        .otherwise(pl.format("0{}/02/2024", pl.col("id") % 9 + 1)),
        remark=pl.lit('two\n1;2;"3"\n' + "x" * 250),
        y="y",
    ).write_csv(path := tmp_path / "one.csv", separator=";", decimal_comma=True)
    study = kinfold.fit(path, k=3, ignore="remark", scheduler=address)
    expected = study.model.assign(pl.read_csv(path, separator=";", infer_schema=False))
    assert_frame_equal(study.table.collect(), expected)
    assert any("'refused'" in each for each in study.summary["warnings"])
    formats = {each.name: each.format for each in study.model.encoding.recipes}
    assert (formats["amount"].decimal, formats["day"].date_order) == (",", "dmy")


def test_saving_renames_and_replaces_labels_of_either_form(address, table, save_parts, tmp_path):
    alone, out = kinfold.fit(table.gather_every(20), k=3), tmp_path / "out"
    alone.save(out)
    study = kinfold.fit(save_parts(table), k=3, scheduler=address).rename({1: "Second"})
    for _ in range(2):
        study.save(out)
        assert read_labels(out / "labels").filter(cluster=1)["cluster_name"].unique().to_list() == ["Second"]
        assert not (out / "labels.csv").exists()
    alone.save(out)
    assert names_in(out) == ["labels.csv", "model.kinfold", "report.html", "summary.json"]

    (out / "labels").mkdir()
    (out / "labels" / "mine.txt").write_text("keep")
    alone.save(out)
    with pytest.raises(kinfold.InputError, match="other files"):
        study.save(out)
    assert (out / "labels" / "mine.txt").read_text() == "keep"


def test_assign_gives_what_it_gives_without_a_scheduler(cli, address, table, save_parts, dask_client):
    model = kinfold.fit(table.gather_every(10), k=3, use=["x", "y"], method="kmedians").model
    model.save("model.kinfold")
    save_parts(table.with_columns(pl.col("x") + 6), "csv")
    alone = cli("assign", "model.kinfold", "parts", "--out", "alone.csv")
    for _ in range(2):
        run = cli("assign", "model.kinfold", "parts", "--out", "rows", "--scheduler", address)
    assert "Drift" in run.out
    assert run.out == alone.out.replace("alone.csv", "rows")
    with pytest.warns(kinfold.AssignWarning, match="Drift"):
        expected = model.assign("parts")
        assert_frame_equal(model.assign("parts/*.csv", scheduler=dask_client), expected)
        assert_frame_equal(model.assign("parts", scheduler=address, out="again").collect(), expected)
    assert_frame_equal(read_labels("rows"), expected)
    assert names_in() == ["again", "alone.csv", "model.kinfold", "parts", "rows"]
    refused = cli("assign", "model.kinfold", "rows", "--out", "rows", "--scheduler", address, ok=False)
    assert "overwrite an input" in refused.error


def test_a_killed_worker_changes_nothing(address, table, save_parts, dask_client, tmp_path):
    parts, options = save_parts(table), Options.parse({"k": 3, "scheduler": address})
    killed = []

    def progress(step, done):
        if step == "Labelling every row" and done and not killed:
            killed.append(min(dask_client.run(os.getpid).values()))
            os.kill(killed[0], signal.SIGKILL)

    calm = run_scheduled_fit(parts, options, lambda *_: None, tmp_path)
    with dask.config.set({"distributed.deploy.lost-worker-timeout": "60s"}):
        shaken = run_scheduled_fit(parts, options, progress, tmp_path)
    dask_client.wait_for_workers(2, timeout=60)
    assert killed[0] not in dask_client.run(os.getpid).values()
    assert_frame_equal(read_labels(shaken.labels.folder), read_labels(calm.labels.folder))


def test_a_huge_row_group_is_streamed(table, tmp_path):
    from kinfold.study.scheduled.survey import survey
    from kinfold.table.parts.files import files_of
    from kinfold.table.source import ReadOptions

    table.write_parquet(path := tmp_path / "one.parquet")
    found = survey((0, *files_of(path)), ReadOptions(), tmp_path, room=10_000)
    assert path not in [each.path for each in found.stretches]
    assert_frame_equal(pl.concat(each.read() for each in found.stretches), table)
