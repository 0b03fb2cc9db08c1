"""What holds for a whole encoding: any row order, any batch, any saved copy."""

import copy
import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from kinfold.errors import InputError
from kinfold.table.encoding import Encoding
from kinfold.table.plan import SCALES, PlanOptions
from kinfold.table.planner import reuse_encoding
from tests.table.encoding_helpers import READ, encode, fit, mixed, reloaded, table


@pytest.mark.parametrize(("n_rows", "dtype"), [(300, np.float64), (32_000, np.float32)])
@pytest.mark.parametrize("row_weight", [None, "w"])
def test_row_order_changes_no_bit(n_rows, dtype, row_weight):
    rng = np.random.default_rng(0)
    frame = mixed(n_rows).with_columns(w=pl.Series(rng.random(n_rows) * 3))
    order = rng.permutation(n_rows)
    matrix = fit(frame, row_weight=row_weight)[1].matrix
    assert matrix.dtype == dtype
    assert matrix.flags.c_contiguous
    np.testing.assert_array_equal(fit(frame[order], row_weight=row_weight)[1].matrix, matrix[order])


@pytest.mark.parametrize(("n_rows", "scale"), [(21_000, "auto"), *((200, scale) for scale in SCALES)])
def test_a_row_alone_gets_the_bits_it_had_in_the_table(n_rows, scale):
    frame = mixed(n_rows)
    encoding, encoded = fit(frame, scale=scale, country="DE")
    encoding = reloaded(encoding)
    np.testing.assert_array_equal(encode(encoding, frame).matrix, encoded.matrix)
    for row in range(12):
        alone = encode(encoding, frame[row : row + 1])
        np.testing.assert_array_equal(alone.matrix[0], encoded.matrix[row])
        assert alone.has_odd_cell[0] == encoded.has_odd_cell[row]


def test_new_rows_are_matched_by_name_and_converted():
    frame = mixed(200).with_columns(pl.col("spend", "tax", "height").cast(pl.Float32), later=None)
    encoding, encoded = fit(frame)
    changed = frame.with_columns(
        pl.col("spend", "kids").cast(pl.Float64),
        pl.col("height", "placed").cast(pl.String),
        later=pl.lit("words now"),
        extra=1,
    )
    new = encode(encoding, changed.select(reversed(changed.columns)).rename({"region": "Region"}))
    np.testing.assert_allclose(new.matrix, encoded.matrix, atol=1e-5)
    assert not new.unseen
    with pytest.raises(InputError, match=r"'spend'.*'plenty'"):
        encode(encoding, frame.with_columns(spend=pl.lit("plenty")))
    with pytest.raises(InputError, match="lacks: 'kids', 'note'"):
        encode(encoding, frame.drop("kids", "note"))


def test_an_encoding_is_reused_with_the_new_tables_counts():
    encoding = fit(mixed(200))[0]
    frame = mixed(300, seed=1).with_columns(churn=pl.col("kids") > 0, w=2.0)
    options = PlanOptions(held_out=("churn",), row_weight="w")
    reused, encoded = reuse_encoding(encoding, table(frame), READ, options)
    np.testing.assert_array_equal(encoded.matrix, encode(encoding, frame).matrix)
    assert encoded.values.columns == frame.columns
    assert encoded.weights.tolist() == [2.0] * 300
    assert reloaded(reused).columns[4].missing == frame["region"].null_count()
    with pytest.raises(InputError, match="previous model uses column 'spend'"):
        reuse_encoding(encoding, table(frame), READ, PlanOptions(ignore=("spend",)))


def test_what_only_one_row_says_is_not_saved():
    frame = mixed(400).with_columns(email=pl.format("person{}@example.com", pl.int_range(400)))
    frame[3, "note"], frame[3, "region"] = "refund for zanzibar", "Timbuktu"
    data, arrays = fit(frame)[0].to_data()
    assert not any(secret in json.dumps(data).lower() for secret in ("zanzibar", "timbuktu", "@example"))
    assert max(len(array) for array in arrays.values()) < 30


def places(data, path=()):
    yield path
    if isinstance(data, dict | list):
        for key in data if isinstance(data, dict) else range(min(len(data), 7)):
            yield from places(data[key], (*path, key))


def damaged_copies(data, arrays):
    rng = np.random.default_rng(0)
    junk = [None, "x", -1, 0, 1e308, -1e308, 1e-320, float("nan"), 10**400, True, [], {}, [[1]], "encoding_0"]
    for path in list(places(data))[1:]:
        for choice in rng.choice(len(junk), 2, replace=False):
            parent = changed = copy.deepcopy(data)
            for key in path[:-1]:
                parent = parent[key]
            parent[path[-1]] = junk[choice]
            yield changed, arrays
    for name, array in arrays.items():
        yield data, {key: value for key, value in arrays.items() if key != name}
        for bad in (array[:0], array[None], array * np.nan, array * np.float64(1e300), array.astype(str)):
            yield data, arrays | {name: bad}


def test_damage_is_refused_or_harmless():
    frame = mixed(120)
    new = table(frame[:3])
    refused = 0
    for data, arrays in damaged_copies(*fit(frame)[0].to_data()):
        try:
            assert np.isfinite(Encoding.from_data(data, arrays).encode(new, READ).matrix).all()
        except InputError:
            refused += 1
    assert refused > 500


def test_numbers_and_categories_import_nothing_heavy(tmp_path):
    mixed(100).drop("note").write_csv(tmp_path / "table.csv")
    script = """
import sys
from kinfold.table import plan, planner, read, source
planner.fit_encoding(read.read_table(sys.argv[1]), source.ReadOptions(), plan.PlanOptions())
assert not {"sklearn", "scipy", "pandas", "holidays", "numba"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "table.csv"], check=True)


def test_a_long_table_is_encoded_in_slices_as_it_is_whole(monkeypatch):
    rng = np.random.default_rng(0)
    amounts = rng.normal(size=500)
    amounts[[3, 250, 499]], amounts[7] = [900, -800, 700], np.nan
    days = (np.datetime64("2024-01-01") + rng.integers(300, size=500)).astype(str)
    source = {"amount": amounts, "day": days, "shop": rng.choice(["a", "A", "b", ""], 500)}
    source["note"] = mixed(500)["note"]
    whole = fit(source)[1]
    for module in ("slicing", "recipe"):
        monkeypatch.setattr(f"kinfold.table.{module}.SLICE_ROWS", 256)
    sliced = fit(source)[1]
    np.testing.assert_array_equal(sliced.matrix, whole.matrix)
    assert sliced.values.equals(whole.values)
    assert sliced.odd["amount"].rows.tolist() == [3, 250, 499]
    np.testing.assert_array_equal(sliced.odd["amount"].scores, whole.odd["amount"].scores)
