"""Markers and sentinels that mean missing."""

import polars as pl
import pytest

from tests.table.parsing_helpers import detect, reparse


def test_missing_markers_among_words():
    assert detect(["None", "NA", " Basic ", "?"]).values.to_list() == ["None", None, "Basic", None]
    assert detect(["NA", "ZA", "BW"]).values.to_list() == ["NA", "ZA", "BW"]
    assert detect(["unknown", "a"], missing=("Unknown",)).values.to_list() == [None, "a"]


@pytest.mark.parametrize("cells", [["-1", "2,5"], ["-1.0", "2.5"], ["-1,00", "2,5"], [-1.0, 2.5]])
def test_the_users_marker_is_matched_by_value_and_stored(cells):
    parsed = detect(cells, missing=("-1",))
    assert parsed.values.to_list() == reparse(parsed, [-1, 2.5][::-1])[::-1] == [None, 2.5]


AGES = list(range(18, 80))


@pytest.mark.parametrize(
    ("others", "extra", "fate"),
    [
        (AGES, [-999, -999], "missing"),
        (AGES, [999, 999, -9999, -9999], "missing"),
        (AGES, [-999, -999, -998, -998], "missing"),
        ([1000 * age for age in AGES], [-999, -999], "missing"),
        ([1, 2, 3, 4, 5] * 3, [99, 99], "missing"),
        (AGES, [-999], "doubted"),
        (AGES, [-1, -1], "doubted"),
        (AGES, [5000] * 3, "doubted"),
        ([1, 2, 3, 4, 5] * 3, [9, 9], "doubted"),
        (AGES, [99, 99], "plain"),
        ([10 * age for age in AGES], [999, 999], "plain"),
        ([0, 1] * 5, [-1] * 9, "plain"),
        ([9, 19, 49] * 5, [99] * 5, "kept"),
    ],
)
def test_sentinels(others, extra, fate):
    parsed = detect(others + extra)
    assert parsed.missing == (len(extra) if fate == "missing" else 0)
    if fate != "kept":
        assert ("--missing=" in "".join(parsed.warnings)) == (fate == "doubted")
        assert bool(parsed.warnings) == (fate != "plain")
    assert reparse(parsed, extra[:1]) == parsed.values.to_list()[len(others) :][:1]


def test_sentinels_of_other_kinds():
    assert reparse(detect(AGES), [-999, 30, 200]) == [None, 30, 200]
    assert detect(pl.Series([*AGES, -999.9, -999.9], dtype=pl.Float32, strict=False)).missing == 2
    days = detect(["2024-01-05", "2024-02-05", "9999-12-31", "1900-01-01", "1900-01-01"])
    assert (days.missing, reparse(days, ["9999-12-31"])) == (3, [None])


def test_survey_codes_for_no_answer_are_missing_but_high_scores_are_not():
    assert detect([1, 2, 3, 4, 5] * 4 + [97, 98, 99] * 2).missing == 6
    scores = detect([*range(40, 100)] * 2)
    assert (scores.missing, scores.warnings) == (0, ())
