import numpy as np
import pytest

from kinfold.explain import alternatives
from kinfold.explain.influence import Spread
from kinfold.explain.projection import project
from kinfold.explain.sample import Sample
from tests.explain.planted import blobs, explained

STANDARD = {"scale": "standard"}


def test_influence_is_each_columns_part_of_the_between_cluster_sum_of_squares():
    columns, labels = blobs([[0, 0, 0], [3, 2, 0], [0, 4, 1]])
    between = {
        name: np.var([values[labels == label].mean() for label in labels]) / values.var()
        for name, values in columns.items()
    }
    found = explained(columns, labels, plan=STANDARD)
    assert [each.column for each in found.influence] == ["b", "a", "c"]
    for each in found.influence:
        assert each.explained == pytest.approx(between[each.column], rel=1e-5)
        assert each.share == pytest.approx(between[each.column] / sum(between.values()), rel=1e-5)


def test_one_column_that_makes_the_split_is_named():
    (warning,) = explained(*blobs([[0, 0, 0], [9, 0, 0]])).warnings
    assert "One column, 'a'" in warning


def test_columns_that_repeat_one_fact_are_named_together():
    columns, _ = blobs([[0, 0, 0, 0]], rows=400)
    columns |= {"a2": columns["a"] * 2 + columns["d"] / 10, "a3": -columns["a"] + columns["c"] / 10}
    (warning,) = explained(columns, (columns["a"] > 0).astype(int), plan=STANDARD).warnings
    assert set(warning.split("'")[1::2]) == {"a", "a2", "a3"}


def test_far_apart_clusters_do_not_make_their_columns_redundant():
    assert explained(*blobs([[0, 0, 0, 0], [12, 12, 12, 0]])).warnings == ()


def test_a_cluster_of_blanks_is_pointed_out():
    columns, labels = blobs([[0, 0], [9, 9], [0, 9]])
    columns["a"][labels == 2] = np.nan
    assert any(
        "Cluster 2 mainly reflects missing values: 'a'" in w for w in explained(columns, labels).warnings
    )


def test_typical_rows_are_central_and_borderline_rows_face_the_neighbour():
    x = [0.0, 1, 2, 2, 2.1, 3, 4, 4.5, 10, 11, 12, 13, 14, 15, 16]
    first, second = explained({"x": x}, [0] * 8 + [1] * 7, plan=STANDARD).clusters
    assert [row.cells for row in first.typical] == [("2.1",), ("2",), ("3",)]
    assert (first.borderline[0].row, first.borderline[0].runner_up) == (7, 1)
    assert second.borderline[0].cells == ("10",)


def test_an_outlier_names_the_cell_that_is_out_of_range_or_out_of_place():
    columns, labels = blobs([[0, 0, 0], [9, 9, 9]])
    columns["b"][3], columns["c"][150] = 66_666, 0.25
    found = explained(columns, labels, outlier=np.isin(np.arange(200), [3, 150]))
    assert [(each.row, [(cell.column, cell.value) for cell in each.cells]) for each in found.outliers] == [
        (3, [("b", "66,666")]),
        (150, [("c", "0.25")]),
    ]
    assert float(found.outliers[1].cells[0].usual) == pytest.approx(9, abs=0.4)


def test_the_order_of_the_input_changes_nothing():
    columns, labels = blobs([[0, 0], [2, 1], [1, 3]], rows=2_000)
    shuffle, order = np.random.default_rng(3).permutation(6_000), np.random.default_rng(4).permutation(6_000)
    first = explained(columns, labels, order=order)
    moved = {name: values[shuffle] for name, values in columns.items()}
    second = explained(moved, labels[shuffle], order=np.argsort(shuffle)[order])
    for one, other in zip(first.clusters, second.clusters, strict=True):
        assert (one.name, one.rules) == (other.name, other.rules)
        assert [row.cells for row in one.typical] == [row.cells for row in other.typical]


@pytest.mark.parametrize("width", [1, 2, 7, 600])
def test_the_plane_is_that_of_a_singular_value_decomposition(width):
    rng = np.random.default_rng(width)
    matrix = rng.normal(size=(300, 3)) * [3, 2, 1] @ rng.normal(size=(3, width)) + rng.normal(
        size=(300, width)
    )
    sample = Sample.of(np.arange(300), np.zeros(300, int), np.ones(300), 1)
    found = project(Spread.of(matrix, sample), sample.weights, {"all": slice(0, width)})
    left, singular, _ = np.linalg.svd(matrix - matrix.mean(axis=0), full_matrices=False)
    np.testing.assert_allclose(found.explained_variance, [*singular**2 / (singular**2).sum(), 0][:2])
    np.testing.assert_allclose(
        abs(found.transform(matrix))[:, :width], abs(left * singular)[:, :2], atol=1e-6
    )


def test_other_ks_show_as_merges_splits_and_flows():
    chosen = np.repeat([5, 6, 7], [40, 40, 20])
    coarser, finer = np.repeat([1, 0], [40, 60]), np.repeat([0, 3, 1, 2], [20, 21, 39, 20])
    assert alternatives.merges(chosen, coarser) == [[6, 7]]
    assert alternatives.splits(chosen, finer) == {5: 2}
    (flow,) = alternatives.flows([coarser, chosen], chosen)
    assert (flow.source.tolist(), flow.cluster.tolist()) == ([0, 0, 1], [6, 7, 5])
    assert flow.target.tolist() == [0, 1, 2]  # no bundles cross
    np.testing.assert_allclose(flow.share, [0.4, 0.2, 0.4])


@pytest.mark.parametrize("label", [-1, 2])
def test_an_outlier_without_peers_is_held_against_the_whole_table(label):
    columns = {"a": [*np.linspace(0, 10, 40), 500.0]}
    labels = np.array([0] * 20 + [1] * 20 + [label])
    (outlier,) = explained(columns, labels, outlier=np.arange(41) == 40).outliers
    assert [(cell.value, cell.usual) for cell in outlier.cells] == [("500", "5.13")]
