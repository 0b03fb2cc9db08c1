"""A whole review, from Python and from the command line."""

import json
from datetime import date
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

import kinfold
from tests.expenses.ledgers import SCORES, STAFF, assigned, ledger, rows, scores

NEXT = ledger(12, seed=1, start=date(2024, 6, 1))


def used(study):
    return {each.name for each in study.result.columns if each.used}


def page(study, folder):
    return (study.save(folder) / "report.html").read_text(encoding="utf-8")


def test_a_review_keeps_the_rows_and_leaves_the_employee_out(study):
    assert study.k == 2
    assert study.table.select(ledger().columns).equals(ledger())
    assert study.table.select(SCORES).equals(scores(ledger()))
    assert used(study) == {"date", "category", "description", "amount"}


def test_the_warning_about_a_lopsided_split_spares_the_scores():
    study = kinfold.review_expenses(ledger(), weight={"amount": 9})
    (warning,) = (each for each in study.result.warnings if "--weight" in each)
    assert warning.startswith("For the split only")
    assert "--ignore" not in warning


def test_the_totals_and_the_first_rows_match_the_table(study):
    summary, table = study.summary["expenses"], study.table
    assert len(summary["employees"]) == 4
    for each in summary["employees"]:
        own = table.filter(pl.col("employee id") == int(each["employee"]))
        for suggestion, amount in each["amounts"].items():
            assert amount == pytest.approx(own.filter(suggestion=suggestion)["amount"].sum())
    doubted = table.filter(pl.col("suggestion") != "likely business")["personal_score"]
    assert table["personal_score"].gather(summary["review_first"]).equals(doubted.sort(descending=True))


def test_pandas_comes_back_with_its_index(study):
    frame = pd.DataFrame(ledger().to_dict(as_series=False), index=range(160, 100, -1))
    for table in (kinfold.review_expenses(frame, text="description").table, assigned(study.model, frame)):
        assert table.index.equals(frame.index)
        assert table["personal_score"].tolist() == study.table["personal_score"].to_list()


def test_a_join_keeps_the_order_and_the_employee_touches_no_score(study):
    joined = kinfold.review_expenses(ledger(), join=STAFF, on="employee id")
    assert joined.table.select(study.table.columns).equals(study.table)
    assert joined.table["role"].to_list() == [
        "Sales" if n > 2 else "Engineer" for n in ledger()["employee id"]
    ]
    assert {each.name for each in joined.review.employees} == set(STAFF["employee name"])
    assert assigned(joined.model, NEXT).select(SCORES).equals(scores(NEXT, ledger()))


def test_with_employee_shapes_the_split_alone_and_needs_the_join_again(study):
    joined = kinfold.review_expenses(ledger(), join=STAFF, on="employee id", with_employee=True)
    assert used(joined) - used(study) == {"employee id", "role"}
    assert joined.table.select(SCORES).equals(study.table.select(SCORES))
    assert assigned(joined.model, NEXT, join=STAFF).select(SCORES).equals(scores(NEXT, ledger()))
    with pytest.raises(kinfold.InputError, match="--join"):
        joined.model.assign(NEXT)
    with pytest.raises(kinfold.InputError, match="--employee"):
        kinfold.review_expenses(ledger().drop("employee id"), with_employee=True)


@pytest.mark.parametrize(
    ("frame", "warning"),
    [
        (ledger().drop("date"), "No date column"),
        (ledger().select("amount"), "No category or text"),
        (ledger().with_columns(pl.col("date").str.head(7)), "only months"),
        (ledger().with_columns(-pl.col("amount")), "below zero"),
        (ledger().rename({"date": "Posting date"}), "days off are misjudged"),
        (ledger().with_columns(currency=pl.Series(["USD", "JPY"] * 30)), "2 currencies"),
    ],
)
def test_what_a_ledger_lacks_is_said(frame, warning, tmp_path):
    study = kinfold.review_expenses(frame)
    assert warning in page(study, tmp_path).partition("Rows to review first")[0]
    again = assigned(kinfold.load(tmp_path / "model.kinfold"), frame)
    assert again.select(SCORES).equals(study.table.select(SCORES))


@pytest.mark.parametrize(
    "frame",
    [
        ledger().drop("category"),
        ledger().drop("description"),
        ledger().with_columns(description=pl.format("w{}x", pl.int_range(60))),
        ledger().with_columns(
            category=pl.lit("Meals"), description=pl.lit("Lunch"), date=pl.lit("2024-06-15")
        ),
        ledger().with_columns(amount=pl.lit(25.0)),
        ledger().with_columns(time=pl.format("{}:15", pl.int_range(60) % 24)),
        ledger(3),
        ledger(2),
    ],
    ids=["no category", "no text", "no shared word", "constant", "one amount", "times", "3 rows", "2 rows"],
)
def test_an_unusual_ledger_is_still_scored(frame, tmp_path):
    study = kinfold.review_expenses(frame)
    assert study.table.select(SCORES).equals(scores(frame))
    assert "Rows to review first" in page(study, tmp_path)


def test_one_expense_is_too_few_and_930_is_no_hour():
    with pytest.raises(kinfold.InputError, match="no two that differ"):
        kinfold.review_expenses(ledger(1))
    with pytest.raises(kinfold.InputError, match="930, which is no hour"):
        kinfold.review_expenses(ledger().with_columns(time=930), time="time")


def test_dates_that_read_either_way_need_an_order_which_the_model_keeps():
    frame = ledger(12).with_columns(
        date=pl.format("{}/{}/2024", pl.int_range(12) * 5 % 12 + 1, pl.int_range(12) % 7 + 2)
    )
    with pytest.raises(kinfold.InputError, match="--date-order"):
        kinfold.review_expenses(frame)
    model = kinfold.review_expenses(frame, date_order="dmy").model
    found = assigned(model, rows(date=["08/06/2024", "06/08/2024"]))["reasons"]
    assert found.str.contains("Saturday").to_list() == [True, False]


def test_a_row_scores_the_same_alone_as_in_a_batch(study):
    alone = pl.concat(assigned(study.model, NEXT[n]) for n in range(len(NEXT)))
    assert alone.select("cluster", *SCORES).equals(assigned(study.model, NEXT).select("cluster", *SCORES))
    assert assigned(study.model, ledger()).equals(study.table)


@pytest.mark.parametrize(
    ("change", "notice"), [(-pl.col("amount"), "refund"), (pl.col("date").str.head(7), "only a month")]
)
def test_a_new_file_written_another_way_is_pointed_out(study, change, notice):
    with pytest.warns(kinfold.AssignWarning) as caught:
        study.model.assign(NEXT.with_columns(change))
    assert any(notice in str(each.message) for each in caught)


def test_its_own_output_can_be_reviewed_again(study):
    again = kinfold.review_expenses(study.table)
    assert again.table.select("cluster", *SCORES).equals(study.table.select("cluster", *SCORES))


def test_renaming_keeps_the_scores(study):
    renamed = study.rename({0: "Everyday"})
    assert "Everyday" in renamed.table["cluster_name"]
    assert renamed.summary["expenses"] == study.summary["expenses"]


def test_the_report_keeps_text_as_text_and_can_leave_people_out(tmp_path):
    frame = ledger().with_columns(pl.col("description").replace("Dinner with family", "<i>family</i>"))
    options = {"join": STAFF, "on": "employee id"}
    shown = page(kinfold.review_expenses(frame, **options), tmp_path)
    assert "<i>family" not in shown
    assert all(
        each in shown for each in ("&lt;i&gt;family", "Name A", "no labels", "20 December to 31 December")
    )
    hidden = page(kinfold.review_expenses(frame, no_sample_rows=True, **options), tmp_path)
    assert "Name A" not in hidden


def test_the_command_line_from_assumptions_to_next_month(cli):
    ledger().write_csv("spring.csv")
    NEXT[:, ::-1].write_csv("summer.csv", separator=";", decimal_comma=True)
    rules = Path("rules.toml")
    printed = cli("expenses", "--print-assumptions").out
    rules.write_text(printed.replace("weekend = 1.5", "weekend = 4"), encoding="utf-8")
    expected = scores(NEXT, ledger(), rules)
    assert "(+4.0)" in "".join(expected["reasons"])

    assert "no labels" in cli("expenses", "spring.csv", "--assumptions", rules, "--amount", "amount").out
    summary = json.loads(Path("spring-kinfold/summary.json").read_text(encoding="ascii"))
    assert "--amount amount --assumptions rules.toml" in summary["command"]
    rules.unlink()
    model = "spring-kinfold/model.kinfold"
    cli("rename", model, "0=Everyday")
    for name, read in {"a.csv": pl.read_csv, "a.xlsx": pl.read_excel, "a.parquet": pl.read_parquet}.items():
        printed = cli("assign", model, "summer.csv", "--out", name).out
        assert f"{(expected['suggestion'] == 'unsure').sum()} unsure" in printed
        assert read(name).select(SCORES).equals(expected)
        assert "Everyday" in read(name)["cluster_name"]


@pytest.mark.parametrize(
    ("option", "message"),
    [("--amount=description", "--amount"), ("--date=category", "--date"), ("--assumptions=none", "none")],
)
def test_a_refusal_writes_nothing(cli, option, message):
    ledger().write_csv("spring.csv")
    assert message in cli("expenses", "spring.csv", option, ok=False).error
    assert not Path("spring-kinfold").exists()
