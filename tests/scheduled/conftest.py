from pathlib import Path

import numpy as np
import polars as pl
import pytest

from tests.end_to_end.conftest import cli as cli

ROWS, SAMPLE = 12_000, 1_500


def names_in(folder="."):
    return sorted(each.name for each in Path(folder).iterdir())


@pytest.fixture
def address(dask_client, monkeypatch):
    """Of the shared scheduler. Samples and partitions are made small, so that a small table has several."""
    monkeypatch.setattr("kinfold.study.scheduled.dataset._SAMPLE_ROWS", SAMPLE)
    monkeypatch.setattr("kinfold.study.scheduled.dataset._FEWEST_SAMPLE_ROWS", SAMPLE)
    monkeypatch.setattr("kinfold.study.scheduled.dataset._MOST_TASK_BYTES", 2**20)
    return dask_client.scheduler.address


@pytest.fixture
def table():
    """Sorted by group, the smallest first."""
    rng = np.random.default_rng(0)
    group = np.repeat([2, 1, 0], [ROWS // 6, ROWS // 3, ROWS // 2])
    points = np.array([[0, 0], [9, 1], [3, 9]])[group] + rng.normal(size=(ROWS, 2))
    return pl.DataFrame({"id": np.arange(ROWS), "x": points[:, 0], "y": points[:, 1], "group": group})


@pytest.fixture
def save_parts(tmp_path):
    """Write a frame as parts of very unequal size, one of them empty."""

    def save(frame, suffix="parquet", name="parts"):
        (folder := tmp_path / name).mkdir()
        edges = [0, 1, 1, 40, frame.height - 500, frame.height]
        for number, start, stop in zip((1, 2, 9, 10, 11), edges, edges[1:], strict=False):
            getattr(frame[start:stop], f"write_{suffix}")(folder / f"part-{number}.{suffix}")
        return folder

    return save
