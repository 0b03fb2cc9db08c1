from unittest.mock import Mock

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.end_to_end.tables import blobs

gpu_passes = pytest.importorskip("kinfold.backends.gpu.passes")


def test_the_fit_runs_on_the_gpu_and_gives_the_cpus_clusters(cli, monkeypatch):
    blobs([70, 50]).write_csv("table.csv")
    runs, run = [], gpu_passes.Passes.run
    monkeypatch.setattr(gpu_passes.Passes, "run", lambda *arguments: runs.append(1) or run(*arguments))
    cli("fit", "table.csv", "--out", "cpu")
    assert not runs
    cli("fit", "table.csv", "--out", "gpu", "--device", "cuda")
    assert runs
    assert_frame_equal(pl.read_csv("gpu/labels.csv"), pl.read_csv("cpu/labels.csv"), rel_tol=1e-12)


def test_a_full_card_is_explained(cli, monkeypatch):
    blobs([70, 50]).write_csv("table.csv")
    monkeypatch.setattr(gpu_passes.Passes, "run", Mock(side_effect=gpu_passes.torch.OutOfMemoryError))
    assert "GPU ran out of memory" in cli("fit", "table.csv", "--device", "cuda", ok=False).error


@pytest.mark.parametrize("method", ["kmedians", "gmm", "ward", "hdbscan"])
def test_other_methods_are_refused_before_the_table_is_read(cli, method):
    assert "CPU only" in cli("fit", "absent.csv", "--method", method, "--device", "cuda", ok=False).error
