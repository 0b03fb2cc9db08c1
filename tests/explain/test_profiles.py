import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinfold.explain import wording
from kinfold.explain.facets import Numbers
from kinfold.explain.profiles import profile_of
from kinfold.explain.result import MEDIAN, QUANTILES
from kinfold.explain.sample import Sample
from kinfold.report.grid import grid_rows
from tests.explain.planted import blobs, explained, profile


@given(st.lists(st.tuples(st.integers(-3, 3), st.integers(0, 2), st.integers(1, 4)), min_size=2, max_size=30))
def test_weighted_quantiles_and_effects_equal_those_of_repeated_rows(rows):
    values, groups, weights = np.array(rows).T
    sample = Sample.of(np.arange(len(rows)), groups, weights / 7, 3)
    found = profile_of(Numbers("x", False, values.astype(float)), sample, "x")
    values, groups = np.repeat(values, weights), np.repeat(groups, weights)
    for group in set(groups):
        mine, rest = values[groups == group], values[groups != group]
        naive = np.quantile(mine, QUANTILES, method="averaged_inverted_cdf")
        np.testing.assert_allclose(found.quantiles[group], naive)
        assert found.means[group] == pytest.approx(mine.mean())
        delta = np.sign(mine[:, None] - rest).mean() if len(rest) else 0
        assert found.effects[group] == pytest.approx(delta, abs=1e-9)


def test_a_row_weight_acts_as_copies_in_shares_and_zero_has_no_say():
    columns = {"x": [1.0, 2, 3, 4, 10, 11, 12, 13], "kind": list("aabbbbaa"), "w": [3, 1, 1, 0, 1, 1, 1, 2]}
    found = explained(columns, [0] * 4 + [1] * 4, plan={"row_weight": "w"})
    assert profile(found, "x").quantiles[:, MEDIAN].tolist() == [1, 12]
    kinds = profile(found, "kind", "category")
    np.testing.assert_allclose(kinds.shares[:, kinds.levels.index("a")], [0.8, 0.6])
    assert [(cluster.size, cluster.share) for cluster in found.clusters] == [(4, 0.5), (4, 0.5)]


def test_a_large_table_is_sampled_but_small_clusters_sizes_and_outcomes_stay_exact():
    rng = np.random.default_rng(1)
    labels = np.r_[rng.integers(0, 2, 90_000), [2] * 25]
    x, churn = rng.normal(size=len(labels)) + 10 * labels, rng.random(len(labels)) < 0.01 + 0.02 * labels
    found = explained({"x": x, "churn": np.where(churn, "Yes", "No")}, labels, described=["churn"])
    assert found.sampled_rows < 45_000
    assert [cluster.size for cluster in found.clusters] == np.bincount(labels).tolist()
    medians = profile(found, "x").quantiles[:, MEDIAN]
    np.testing.assert_allclose(medians, [np.median(x[labels == id_]) for id_ in range(3)], atol=0.04)
    assert medians[2] == pytest.approx(np.median(x[labels == 2]))
    rates = profile(found, "churn", "category")
    naive = [churn[labels == id_].mean() for id_ in range(3)]
    np.testing.assert_allclose(rates.shares[:, rates.levels.index("Yes")], naive)
    assert set(found.scatter.clusters) == {0, 1, 2}
    assert len(found.scatter.rows) < 4_500


def test_thinning_keeps_heavy_rows_and_each_groups_total():
    weights = np.r_[np.ones(9_999), 1e6]
    thin, _ = Sample.of(np.arange(10_000), np.arange(10_000) % 2, weights, 2).thinned(500)
    assert 9_999 in thin.rows
    np.testing.assert_allclose(np.bincount(thin.groups, thin.weights), [5_000, 1e6 + 4_999])


def test_noise_is_a_group_of_its_own_and_blank_rows_are_in_none():
    columns, labels = blobs([[0, 0], [9, 9]], rows=30)
    columns = {name: [*values, 40.0, None] for name, values in columns.items()}
    found = explained(columns, [*(labels * 5 + 2), -1, -1], names={7: "Kept"})
    assert [(group.id, group.size) for group in found.groups] == [(2, 30), (7, 30), (-1, 1)]
    assert found.names[7] == "Kept"
    assert found.unassigned == 1
    assert profile(found, "a").quantiles[2, MEDIAN] == 40
    assert 61 not in found.scatter.rows


def test_the_table_of_profiles_holds_medians_and_labelled_shares():
    columns, labels = blobs([[0], [9]])
    found = explained(columns | {"^r.*$": labels + 1}, labels, value_labels={"^r.*$": {"1": "Lisbon"}})
    rows = {(row["cluster"], row["column"], row["level"]): row for row in found.table().to_dicts()}
    assert rows[1, "a", None]["value"] == pytest.approx(np.median(columns["a"][labels == 1]))
    assert [rows[0, "^r.*$", "Lisbon"][key] for key in ("value", "overall", "effect")] == [1, 0.5, 1]


@pytest.mark.parametrize(
    ("value", "usual", "text"),
    [
        (12_345.678, [3, 40_000], "12,346"),
        (51.5074, [51.3, 51.7], "51.507"),
        (1970, [1950, 1990], "1970"),
        (0.000412, [0, 0.01], "0.000412"),
        (5e-12, [1e-12, 5e-12], "5e-12"),
        (-2.5, [-9, 9], "-2.5"),
        (np.nan, [0, 1], "–"),
    ],
)
def test_numbers_are_written_with_the_digits_that_matter(value, usual, text):
    assert wording.measure(value, np.array(usual, dtype=float), is_date=False) == text


def test_a_share_is_never_rounded_to_none_or_all():
    assert [wording.percent(share) for share in (0, 0.0004, 0.004, 0.999, 1)] == [
        *("0%", "<0.1%", "0.4%", ">99%", "100%")
    ]


def test_a_figure_from_a_few_rows_among_blanks_is_marked_and_not_shaded():
    columns, labels = blobs([[0], [9]])
    columns["age"] = [80.0 + row if row < 4 else None if row < 100 else 30.0 + row % 20 for row in range(200)]
    found = explained(columns, labels, described=["age"])
    row = next(grid_rows(found.described, [0, 1], 3))
    assert (row.values, row.effects[0]) == (["81.5 (n = 4)", "39.5"], 0)
