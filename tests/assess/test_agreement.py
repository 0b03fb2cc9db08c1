from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from kinfold.assess.agreement import adjusted_rand, cross_table, jaccard_table, match_labels

ROWS = st.lists(st.tuples(st.integers(-1, 3), st.integers(0, 4), st.integers(1, 3)), min_size=1, max_size=30)


@given(ROWS)
def test_adjusted_rand_is_scikit_learns_and_weights_are_copies(rows):
    first, second, weights = np.array(rows).T
    assert adjusted_rand(first, second) == pytest.approx(adjusted_rand_score(first, second))
    copied = adjusted_rand_score(np.repeat(first, weights), np.repeat(second, weights))
    assert adjusted_rand(first, second, weights) == pytest.approx(copied)


def test_adjusted_rand_takes_a_label_for_every_row():
    assert adjusted_rand(np.arange(200_000), np.arange(200_000)[::-1]) == 1
    assert adjusted_rand(np.arange(200_000), np.arange(200_000) // 2) == 0


def test_cross_table_and_jaccard_by_hand():
    table = cross_table(np.array([0, 0, -1, 0]), np.array(["b", "a", "b", "b"]))
    assert (list(table.rows), list(table.columns)) == ([-1, 0], ["a", "b"])
    assert table.counts.tolist() == [[0, 1], [1, 2]]
    np.testing.assert_allclose(jaccard_table(table.counts), [[0, 1 / 3], [1 / 3, 2 / 4]])


@pytest.mark.parametrize("seed", range(5))
def test_matching_is_the_best_of_all_pairings(seed):
    counts = np.random.default_rng(seed).integers(20, size=(5, 3))
    partner = match_labels(counts)
    assert sorted(partner) == [-1, -1, 0, 1, 2]
    best = max(counts[rows, range(3)].sum() for rows in permutations(range(5), 3))
    assert counts[partner >= 0, partner[partner >= 0]].sum() == best
