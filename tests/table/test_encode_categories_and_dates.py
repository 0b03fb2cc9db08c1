from datetime import date, datetime, timedelta

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from tests.table.encoding_helpers import agreement, blobs, encode, fit, reloaded


def spread(encoding, encoded):
    """Each used column's total variance."""
    return {
        plan.name: encoded.matrix[:, plan.features].var(0).sum() for plan in encoding.columns if plan.used
    }


def test_levels_lie_one_apart_however_they_are_spelt():
    encoding, encoded = fit({"city": ["New York", "new  york", "New York", "ＯＳＬＯ", "Oslo", "Oslo"]})
    assert encoding.feature_names == ("city=New York", "city=Oslo")
    assert encoded.values["city"].to_list() == ["New York"] * 3 + ["Oslo"] * 3
    np.testing.assert_allclose(pdist(encoded.matrix[[0, 1, 3]]), [0, 1, 1])


def test_a_random_category_does_not_outweigh_the_numbers():
    rng = np.random.default_rng(0)
    points, truth = blobs(rng, [(0, 0), (8, 0), (4, 7)], 300)
    shops = [f"shop {number}" for number in rng.integers(40, size=900)]
    encoding, encoded = fit({"x": points[:, 0], "y": points[:, 1], "shop": shops})
    variances = spread(encoding, encoded)
    assert 0.4 < variances["shop"] < 0.5 < variances["x"]
    assert agreement(encoded.matrix, truth) > 0.99


def test_thousands_of_levels_make_few_features():
    levels = np.random.default_rng(0).zipf(1.2, 30_000).astype(str)
    encoded = fit({"product": levels}, types={"product": "category"})[1]
    assert encoded.matrix.shape[1] < 20
    assert not encoded.unseen


def test_a_new_level_is_counted_and_favours_no_known_one():
    regions = ["north", "south", "east"] * 100 + ["moon"]
    encoding = reloaded(fit({"region": regions, "x": np.linspace(0, 1, 301)})[0])
    new = encode(encoding, {"region": ["west", "North ", "north", "moon", "south", "east"], "x": [0.5] * 6})
    west, spaced, north, rare, *others = new.matrix
    assert new.unseen["region"].tolist() == [0]
    assert "'west'" in new.warnings[0]
    assert not new.blank.any()
    assert new.values["region"][1] == "north"
    np.testing.assert_array_equal(spaced, north)
    assert np.ptp([np.linalg.norm(west - known) for known in (north, *others)]) < 1e-12
    assert not np.array_equal(west, rare)


def test_a_row_is_encoded_alike_beside_familiar_and_unfamiliar_spellings():
    trained = {"region": ["North", "south", "east"] * 100, "x": np.linspace(0, 1, 300)}
    encoding, regions = fit(trained)[0], ["south", None, "North", "east"]
    familiar = encode(encoding, {"region": regions, "x": [None] * 3 + [0.5]})
    mixed = encode(encoding, {"region": [*regions, "NORTH"], "x": [None] * 3 + [0.5] * 2})
    np.testing.assert_array_equal(familiar.matrix, mixed.matrix[:4])
    assert familiar.blank.tolist() == mixed.blank[:4].tolist() == [False, True, False, False]
    assert familiar.values.equals(mixed.values.head(4))
    assert not familiar.unseen


def test_blanks_are_counted_and_a_blank_row_is_marked():
    rng = np.random.default_rng(0)
    points, truth = blobs(rng, [(0, 0, 0, 0), (8, 8, 0, 0), (0, 4, 8, 8)], 200)
    holes = rng.random((600, 5)) < 0.2
    holes[7] = True
    cells = np.column_stack([points.round(3).astype(str), np.array(["a", "b", "c"])[truth]]).astype(object)
    cells[holes] = rng.choice(np.array(["NaN", None, ""], dtype=object), holes.sum())
    columns = {name: cells[:, place].tolist() for place, name in enumerate("vwxyz")}
    encoding, encoded = fit(columns | {"none": [""] * 600, "id": np.arange(600)})
    assert [plan.missing for plan in encoding.columns if plan.used] == holes.sum(axis=0).tolist()
    np.testing.assert_array_equal(encoded.blank, holes.all(axis=1))
    assert encoded.matrix.shape[1] == 4 + 3
    assert agreement(encoded.matrix[~encoded.blank], truth[~encoded.blank]) > 0.8


@pytest.mark.parametrize("copies", [2, 6])
def test_near_duplicates_count_once_between_them(copies):
    rng = np.random.default_rng(0)
    x, kind = rng.normal(size=500), rng.choice(list("abc"), 500)
    columns = {"y": rng.normal(size=500), "z": rng.normal(size=500)}
    many = {f"x{i}": (-2) ** i * (x + rng.normal(0, 0.01, 500)) for i in range(copies)}
    many |= {f"kind{i}": np.char.add(kind, str(i)) for i in range(copies)}
    once = fit(columns | {"x": x, "kind": kind})[1].matrix
    np.testing.assert_allclose(pdist(fit(columns | many)[1].matrix), pdist(once), atol=0.1)


def test_a_level_that_six_columns_repeat_counts_once():
    rng = np.random.default_rng(0)
    service = rng.choice(["DSL", "Fibre", "No"], 900)
    columns = {
        f"add-on {i}": np.where(service == "No", "No internet service", rng.choice(["Yes", "No"], 900))
        for i in range(6)
    }
    matrix = fit(columns | {"service": service})[1].matrix
    without, dsl, fibre = (matrix[service == level].mean(axis=0) for level in ("No", "DSL", "Fibre"))
    assert np.linalg.norm(without - dsl) == pytest.approx(np.linalg.norm(fibre - dsl), abs=0.03)


YEAR = [date(2023, 1, 1) + timedelta(days) for days in range(365)]


def days_off(**options):
    encoding, encoded = fit({"day": YEAR}, **options)
    flags = encoded.matrix[:, encoding.feature_names.index("day: day off")]
    return {day for day, flag in zip(YEAR, flags, strict=True) if flag}


def test_days_off_follow_the_country():
    weekends = {day for day in YEAR if day.weekday() >= 5}
    assert days_off() == weekends
    assert weekends | {date(2023, 7, 4), date(2023, 12, 25)} <= days_off(country="us")
    assert date(2023, 7, 4) not in days_off(country="GB")
    assert date(2023, 11, 30) in days_off(country="GB-SCT") - days_off(country="GB-ENG")
    assert date(2023, 3, 3) in days_off(country="SA")  # a Friday


def test_monthly_dates_have_no_weekday():
    months = [date(2020 + month // 12, month % 12 + 1, 1) for month in range(36)]
    assert fit({"month": months})[0].feature_names == ("month: elapsed",)


def test_a_date_weighs_a_quarter_and_midnight_is_no_edge():
    minutes = np.random.default_rng(0).integers(500_000, size=2000)
    encoding, encoded = fit({"at": [datetime(2024, 1, 1) + timedelta(minutes=int(m)) for m in minutes]})
    assert spread(encoding, encoded)["at"] == pytest.approx(0.25, rel=0.02)
    times = [datetime(2024, 3, 5, 23, 59), datetime(2024, 3, 6, 0, 1), datetime(2024, 3, 6, 12)]
    across_midnight, to_noon, _ = pdist(encode(encoding, {"at": times}).matrix)
    assert across_midnight < 0.02 * to_noon


def test_later_dates_are_not_odd_but_a_mistyped_century_is():
    encoding = fit({"day": YEAR[:60]})[0]
    new = encode(encoding, {"day": [date(2023, 4, 1), date(2026, 1, 1), date(2123, 2, 1)]})
    assert new.has_odd_cell.tolist() == [False, False, True]


def test_the_date_order_is_stored_and_ids_are_not_dates():
    days = ["25/03/2024", "02/05/2024"] * 5
    encoding = reloaded(fit({"day": days, "claim": [f"2019-{457 + 31 * i:04}" for i in range(10)]})[0])
    assert [(plan.kind, plan.used) for plan in encoding.columns] == [("date", True), ("identifier", False)]
    assert encode(encoding, {"day": ["03/04/2024"]}).values["day"][0] == datetime(2024, 4, 3)


def test_a_closing_full_stop_or_an_invisible_character_makes_no_new_level():
    answers = ["Agree", "Agree", "Agree.", "Ａｇ\u200bree", "同意", "同意", "同意。", "v1.", "v1"]
    assert fit({"q": answers})[0].feature_names == ("q=Agree", "q=v1", "q=v1.", "q=同意")
