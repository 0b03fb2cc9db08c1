"""A well-formed archive with one wrong field or array is refused on loading, or works."""

import io
import json
import random

import numpy as np
import polars as pl
import pytest

import kinfold
from tests.end_to_end.test_model import STORED, members_of, places_in, rewrite

pytestmark = pytest.mark.filterwarnings("ignore::kinfold.study.model.AssignWarning", "error::RuntimeWarning")

ROWS = pl.read_csv(STORED / "rows.csv", infer_schema=False).with_columns(key=pl.int_range(pl.len()) % 40)
JUNK = [None, -1, 0, 10**400, 1e308, float("nan"), "", "(", "\ud800", [], ["x"], [1], {}, True]
CHANGES = [
    lambda array: array[:-1],
    lambda array: array[..., :0],
    lambda array: array[None],
    lambda array: -array,
    lambda array: array * 0,
    lambda array: array * np.nan,
    lambda array: array.astype(str),
    lambda array: array.astype(complex),
    lambda array: array.astype(array.dtype.newbyteorder()),
]


def is_loaded(members, path):
    rewrite(path, members)
    try:
        model = kinfold.load(path)
        rows = model.assign(ROWS.head(6))
    except kinfold.InputError:
        return False
    assert rows["distance"].is_finite().all()
    assert rows["confidence"].is_between(0, 1).all()
    return True


@pytest.mark.parametrize("section", ["intake", "expenses"])
def test_a_wrong_field(tmp_path, section):
    path = STORED / "v1-expenses.kinfold"
    if section == "intake":
        kinfold.fit(ROWS, k=2, per="key").model.save(path := tmp_path / "rolled-up")
    members, rng, outcomes = members_of(path), random.Random(0), set()
    for _ in range(80):
        document = json.loads(members["model.json"])
        part = document[section]["rollup" if section == "intake" else "columns"]
        node, key = rng.choice(list(places_in(part)))
        node[key] = rng.choice(JUNK)
        outcomes.add(is_loaded(members | {"model.json": json.dumps(document)}, tmp_path / "damaged"))
    assert outcomes == {True, False}


@pytest.mark.parametrize("name", ["gmm", "hdbscan", "sizes"])
def test_a_wrong_array(tmp_path, name):
    members, rng, outcomes = members_of(STORED / f"v1-{name}.kinfold"), random.Random(0), set()
    arrays = [each for each in members if each.endswith(".npy") and not each.startswith("refits")]
    for member in rng.choices(arrays, k=30):
        np.save(changed := io.BytesIO(), rng.choice(CHANGES)(np.load(io.BytesIO(members[member]))))
        outcomes.add(is_loaded(members | {member: changed.getvalue()}, tmp_path / "damaged"))
    assert outcomes == {True, False}


def test_a_mangled_array_header(tmp_path):
    members = members_of(STORED / "v1-kmeans.kinfold")
    content = members["assigner/centers.npy"]
    for at in range(0, 70, 3):
        mangled = content[:at] + b"[" + content[at + 1 :]
        assert not is_loaded(members | {"assigner/centers.npy": mangled}, tmp_path / "damaged")
