"""The saved model holds what the manual says it holds, and no more."""

import io
import zipfile

import numpy as np
import polars as pl
import pytest

import kinfold


def saved(study, folder):
    with zipfile.ZipFile(study.save(folder) / "model.kinfold") as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def points():
    return np.random.default_rng(0).normal(size=(240, 3)) + 8 * np.eye(3)[np.arange(240) % 3]


def rows_held(files, rows):
    arrays = [np.load(io.BytesIO(data)) for name, data in files.items() if name.endswith(".npy")]
    held = np.vstack([array for array in arrays if array.shape[1:] == rows.shape[1:]])
    return np.flatnonzero((abs(rows[:, None] - held).max(axis=2) < 1e-5).any(axis=1)).tolist()


@pytest.mark.parametrize("method", ["kmeans", "gmm", "ward", "hdbscan"])
def test_no_center_or_prototype_is_a_row(method, tmp_path):
    study = kinfold.fit(points(), method=method, scale="none")
    assert rows_held(saved(study, tmp_path), points()) == []


@pytest.mark.parametrize("method", ["kmeans", "ward"])
def test_a_one_row_cluster_is_announced_and_exposes_no_neighbour(method, tmp_path):
    rows = points()
    rows[5] = 90
    study = kinfold.fit(rows, k=4, method=method, scale="none")
    assert rows_held(saved(study, tmp_path), rows) == [5]
    assert any("single row" in note for note in study.summary["notes"])


def test_a_word_or_identifier_of_one_row_is_not_saved(tmp_path):
    notes = [f"paid for the {('taxi', 'lunch', 'hotel')[row % 3]} with card zq{row}x" for row in range(240)]
    emails = [f"zq{row}@example.com" for row in range(240)]
    table = pl.DataFrame({"x": points()[:, 0], "note": notes, "email": emails})
    text = saved(kinfold.fit(table, k=3, type={"note": "text"}), tmp_path)["model.json"]
    assert b"taxi" in text
    assert b"zq" not in text
