import json

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_wine

from kinfold.assess.agreement import adjusted_rand
from kinfold.methods import METHODS
from kinfold.study.compare import compare_methods
from kinfold.study.peaks import Neighbours, density_groupings
from kinfold.table.plan import PlanOptions
from kinfold.table.read import read_table
from kinfold.table.source import ReadOptions
from tests.methods.shapes import blobs, parallel_streaks, rings


def compare(source, plan=None, **axes):
    return compare_methods(read_table(source), ReadOptions(), plan or PlanOptions(), **axes)


def test_wine_keeps_three_clusters_under_every_real_scaling():
    comparison = compare(load_wine().data)
    assert comparison.best.k == 3 and comparison.best.scale != "none"
    assert comparison.survives and "other scalings (not none)" in comparison.finding
    assert {each.method for each in comparison.candidates} == set(METHODS)
    row = comparison.agreement[comparison.recommended]
    assert [each.agreement for each in comparison.candidates] == list(row)
    assert all(0 <= each.evidence <= 1 for each in comparison.candidates)
    assert json.loads(json.dumps(comparison.to_json(), allow_nan=False))["survives"] is True


def test_rings_go_to_density_and_the_finding_depends_on_the_method():
    comparison = compare(rings(400)[0], scales=["auto"])
    assert (comparison.best.method, comparison.best.k) == ("hdbscan", 2)
    assert not comparison.survives and "0 of 5 other methods" in comparison.finding


def test_long_groups_are_not_left_to_k_means():
    comparison = compare(parallel_streaks(400)[0], scales=["auto"], methods=["kmeans", "gmm"])
    assert (comparison.best.method, comparison.best.k) == ("gmm", 2)


def test_a_close_pair_of_groups_beside_a_far_one_is_not_merged():
    truth = np.arange(240) % 3
    points = np.random.default_rng(0).normal(size=(240, 2)) + np.array([[0, 0], [4, 4], [30, 30]])[truth]
    assert compare(points, scales=["auto"], methods=["kmeans", "ward"]).best.k == 3


def test_a_tie_goes_to_the_plainest_run_in_any_row_order():
    points, _ = blobs([60, 50, 40], apart=14)
    first, second = (compare(rows, scales=["auto", "minmax"]) for rows in (points, points[::-1].copy()))
    assert (first.best.method, first.best.scale, first.best.k) == ("kmeans", "auto", 3) and first.survives
    assert first.candidates == second.candidates


def test_methods_that_cannot_honour_an_option_are_left_out_with_a_note():
    points, _ = blobs([40, 40, 40])
    fixed = compare(points, ks=range(4, 5), scales=["auto"])
    assert {each.k for each in fixed.candidates} == {4} and "hdbscan was left out" in fixed.notes[0]

    frame = pl.DataFrame({"x": points[:, 0], "y": points[:, 1], "w": np.arange(120) % 3 + 1})
    weighted = compare(frame, PlanOptions(row_weight="w"), scales=["auto"], selects=["silhouette"])
    assert {each.method for each in weighted.candidates} == {"kmeans", "kmedians", "spherical"}
    assert weighted.best.k == 3 and len(weighted.notes) == 3


def test_scalings_that_change_nothing_are_run_once():
    levels = np.array(["a", "b", "c"])[np.random.default_rng(0).integers(3, size=(60, 3))]
    comparison = compare(pl.DataFrame(levels.tolist(), orient="row"), methods=["kmeans"], selects=["auto"])
    assert len(comparison.candidates) < 5 and "is the same as" in comparison.notes[0]


@pytest.mark.parametrize("n", [3, 6, 21])
def test_tiny_tables_get_a_recommendation(n):
    comparison = compare(np.random.default_rng(n).normal(size=(n, 2)), scales=["auto", "none"])
    assert 1 <= comparison.best.k <= n and np.isfinite(comparison.agreement).all()


def test_neighbours_are_the_nearest_and_tell_the_local_dimension():
    points = np.random.default_rng(0).normal(size=(700, 2)) @ np.random.default_rng(1).normal(size=(2, 9))
    neighbours = Neighbours.of(points)
    naive = np.linalg.norm(points[:, None] - points, axis=2).argsort(axis=1)[:, 1:41]
    np.testing.assert_array_equal(neighbours.index, naive)
    assert 1.7 < neighbours.dimension < 2.4


def test_density_peaks_see_rings_and_no_groups_in_one_cloud():
    points, truth = rings(800)
    assert sum(adjusted_rand(each, truth) == 1 for each in density_groupings(Neighbours.of(points))) >= 5
    cloud = np.random.default_rng(0).normal(size=(800, 2))
    assert np.mean([each.max() == 0 for each in density_groupings(Neighbours.of(cloud))]) >= 0.7
