"""Panels, tables of counts and joins: what the study says of rows that are not what they seem."""

from itertools import product

import numpy as np
import polars as pl

import kinfold


def panel():
    rng = np.random.default_rng(0)
    rows = pl.DataFrame(list(product(range(60), range(2000, 2008))), ["firm", "year"], orient="row")
    return rows.with_columns(
        staff=np.repeat(rng.normal(50, 9, 60), 8) + rng.normal(size=480), margin=rng.normal(size=480)
    )


def said(study, words):
    return [warning for warning in study.summary["warnings"] if words in warning]


def test_a_panel_is_pointed_to_per_and_rolls_up_to_means():
    assert "60 values of 'firm'" in said(kinfold.fit(panel(), k=2), "--per")[0]
    study = kinfold.fit(panel(), k=2, per="firm")
    reasons = {column["name"]: column["used"] or column["reason"] for column in study.summary["columns"]}
    assert [name for name, used in reasons.items() if used is True] == ["mean staff", "mean margin"]
    assert reasons["firm"] == "the key of --per"
    assert not said(study, "--per")


def test_rows_that_merely_have_a_year_are_no_panel():
    assert not said(kinfold.fit(panel().with_columns(pl.col("year").shuffle(seed=0)), k=2), "--per")


def test_a_table_of_counts_is_pointed_to_row_weight():
    cells = pl.DataFrame(list(product("abc", "defg", "hi")), ["hair", "eyes", "sex"], orient="row")
    counts = cells.with_columns(Freq=np.random.default_rng(0).integers(1, 200, 24))
    assert said(kinfold.fit(counts, k=2), "--row-weight")
    assert not said(kinfold.fit(counts, k=2, row_weight="Freq"), "--row-weight")
    assert not said(kinfold.fit(pl.concat([counts, counts.head(3)]), k=2), "--row-weight")


def test_joined_columns_that_are_too_sparse_are_pointed_to_describe():
    options = {"k": 2, "per": "firm", "on": "firm"}
    options["join"] = pl.DataFrame({"firm": range(20), "trade": ["shop", "mill"] * 10})
    assert "'trade'" in said(kinfold.fit(panel(), **options), "--describe")[0]
    assert not said(kinfold.fit(panel(), describe="trade", **options), "--describe")


def test_the_like_rows_of_one_firm_are_no_natural_group():
    rng = np.random.default_rng(0)
    rows = pl.DataFrame(list(product(range(80), range(1980, 2010))), ["firm", "year"], orient="row")
    points = rng.normal(size=(80, 3)).repeat(30, axis=0) + 0.05 * rng.normal(size=(2400, 3))
    assert kinfold.fit(rows.hstack(pl.DataFrame(points))).verdict != "natural"
    points[:1200, :2] += 7
    study = kinfold.fit(rows.hstack(pl.DataFrame(points)))
    assert (study.k, study.verdict) == (2, "natural")
