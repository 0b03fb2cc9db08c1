import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import preprocessing
from sklearn.datasets import load_wine

from kinfold.table.features.distribution import Distribution
from kinfold.table.features.numbers import fit_number
from kinfold.table.kinds import is_constant
from tests.table.encoding_helpers import agreement, blobs, encode, fit, plans, reloaded

TEXTBOOK = {
    "standard": preprocessing.StandardScaler,
    "minmax": preprocessing.MinMaxScaler,
    "robust": preprocessing.RobustScaler,
    "none": preprocessing.FunctionTransformer,
}


def awkward_columns(rng, n=400):
    normal = rng.normal(size=n)
    return np.column_stack(
        [
            np.append(normal[1:], 5000.5),
            rng.lognormal(size=n),
            100 - rng.lognormal(size=n),
            rng.standard_t(2, n),
            rng.integers(2, size=n),
            rng.poisson(1.5, n),
            np.where(rng.random(n) < 0.9, 0, rng.lognormal(size=n)),
            np.where(np.arange(n) < 12, 400, 0) + rng.normal(size=n),
            normal,
        ]
    )


@pytest.mark.parametrize("scale", TEXTBOOK)
def test_named_scales_are_the_textbook_formula(scale):
    rng = np.random.default_rng(0)
    points, new = awkward_columns(rng), awkward_columns(rng, 20) * 3
    encoding, encoded = fit(points, scale=scale)
    oracle = TEXTBOOK[scale]().fit(points)
    np.testing.assert_allclose(encoded.matrix, oracle.transform(points), atol=1e-11)
    np.testing.assert_allclose(encode(encoding, new).matrix, oracle.transform(new), atol=1e-11)
    assert encoded.has_odd_cell[-1]


@pytest.mark.parametrize(("factor", "offset"), [(1e-12, 0), (2.54, 0), (1e150, 0), (1.8, 32)])
@pytest.mark.parametrize("seed", range(3))
def test_a_change_of_units_changes_nothing(seed, factor, offset):
    points = awkward_columns(np.random.default_rng(seed))
    before, after = fit(points)[1], fit(points * factor + offset)[1]
    np.testing.assert_allclose(after.matrix, before.matrix, atol=1e-8)
    np.testing.assert_array_equal(after.has_odd_cell, before.has_odd_cell)


@pytest.mark.parametrize("scale", ["auto", *TEXTBOOK])
def test_a_weight_acts_as_that_many_copies(scale):
    rng = np.random.default_rng(1)
    frame = pl.DataFrame(awkward_columns(rng)).with_columns(kind=pl.Series(rng.choice(list("abc"), 400)))
    copies = rng.integers(5, size=len(frame))
    rows = np.repeat(np.arange(len(frame)), copies)
    weighted = fit(frame.with_columns(copies=pl.Series(copies)), row_weight="copies", scale=scale)[1]
    np.testing.assert_allclose(weighted.matrix[rows], fit(frame[rows], scale=scale)[1].matrix, atol=1e-12)
    np.testing.assert_array_equal(weighted.weights, copies)


def test_equal_shares_as_weights_change_nothing():
    frame = pl.DataFrame(awkward_columns(np.random.default_rng(2), 512))
    weighted = fit(frame.with_columns(share=1 / 512), row_weight="share")[1]
    np.testing.assert_allclose(weighted.matrix, fit(frame)[1].matrix)


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=60),
    st.sampled_from(["auto", *TEXTBOOK]),
)
def test_any_numbers_give_finite_features_in_the_same_order(numbers, scale):
    numbers = np.sort(numbers)
    column = Distribution.of(numbers, None)
    if not is_constant(column):
        features = fit_number(column, scale)[0].encode(pl.Series(numbers)).table[:, 0]
        assert np.isfinite(features).all()
        assert (np.diff(features) >= 0).all()


def test_rounding_noise_is_constant_and_tiny_units_are_not():
    rng = np.random.default_rng(0)
    truth = np.arange(100) // 50
    columns = {
        "A": [0.3, 0.1 + 0.2] * 50,
        "A32": np.array([0.3, np.nextafter(np.float32(0.3), 1)] * 50, dtype=np.float32),
        "B": np.where(truth, 5e-12, 1e-12) + rng.normal(0, 1e-13, 100),
    }
    encoding, encoded = fit(columns)
    assert [plan.used for plan in encoding.columns] == [False, False, True]
    assert "rounding" in encoding.columns[0].reason
    assert agreement(encoded.matrix, truth) == 1


def test_a_small_spread_on_a_large_offset_is_kept():
    seconds = 1.7e9 + np.repeat([0.0, 10.0], 50) + np.random.default_rng(0).normal(size=100)
    assert agreement(fit({"reading": seconds})[1].matrix, np.arange(100) // 50) == 1


@pytest.mark.parametrize("size", [8, 30, 300])
def test_one_wild_row_is_flagged_and_takes_no_cluster(size):
    points, truth = blobs(np.random.default_rng(size), [(0, 0), (8, 0), (4, 7)], size)
    encoded = fit(np.vstack([points, [10_000.5, 10_000.5]]))[1]
    assert np.flatnonzero(encoded.has_odd_cell).tolist() == [len(points)]
    assert encoded.odd["column_1"].scores[0] > 100
    assert agreement(encoded.matrix, np.append(truth, 2)) > 0.85


def test_typos_do_not_disturb_the_wines():
    wines, truth = load_wine(return_X_y=True)
    clean = agreement(fit(wines)[1].matrix, truth, 40)
    wines[5, 0] *= 100
    wines[90, 12] *= 1000
    encoded = fit(wines)[1]
    assert clean >= 0.89
    assert agreement(encoded.matrix, truth, 40) >= 0.88
    assert encoded.has_odd_cell[[5, 90]].all()


@pytest.mark.parametrize("distance", [30, -200, 5000])
@pytest.mark.parametrize("size", [8, 20, 90])
def test_a_small_far_group_is_neither_erased_nor_flattens_the_rest(size, distance):
    centers = [(0, 0), (10, 0), (5, 9), (distance + 5, 4)]
    points, truth = blobs(np.random.default_rng(size), centers, [400, 400, 400, size])
    encoded = fit(points)[1]
    far = encoded.matrix[truth == 3, 0]
    assert np.abs(far).min() > 1.5 * np.abs(encoded.matrix[truth < 3, 0]).max()
    assert agreement(encoded.matrix, truth, 30) > 0.97
    assert not encoded.has_odd_cell.any()


@pytest.mark.parametrize("n_rows", [60, 500, 20_000])
def test_long_tails_are_compressed_and_not_taken_for_groups(n_rows):
    rng = np.random.default_rng(n_rows)
    columns = {f"spend {i}": rng.lognormal(3, 1.5, n_rows).round(i % 3) for i in range(12)}
    treatments = [plan.treatment for plan in plans(columns).values()]
    assert all("long tail" in each and "far group" not in each for each in treatments)


def test_blanks_take_the_median():
    encoded = fit({"x": [1.0, 2.0, 4.0, 9.5, 3.0, None], "y": [0.5, 1, 2, 3, 4, 9]}, scale="none")[1]
    assert encoded.matrix[-1].tolist() == [3.0, 9.0]


def test_a_blank_beside_the_other_side_of_a_statement_is_zero():
    rng = np.random.default_rng(0)
    amounts, is_income = rng.lognormal(3, 1, 200).round(2), rng.random(200) < 0.2

    def statement(blank, names=("Paid out", "Paid in")):
        sides = np.where(is_income, blank, amounts), np.where(is_income, amounts, blank)
        return dict(zip(names, sides, strict=True))

    encoding, encoded = fit(statement(np.nan))
    np.testing.assert_array_equal(encoded.matrix, fit(statement(0.0))[1].matrix)
    np.testing.assert_array_equal(encode(reloaded(encoding), statement(np.nan)).matrix, encoded.matrix)
    assert fit(statement(np.nan, ("height", "weight")))[0].feature_names == ("height",)
