import numpy as np

from kinfold.study.lineage import trace

NAMES = {0: "a", 1: "b", 4: "c"}


def traced(*flows):
    """Each flow is (old position, new label, rows, reach)."""
    old, new, rows, reach = np.array(flows).T
    old, new, reach = (
        np.repeat(each, rows.astype(int)) for each in (old.astype(int), new.astype(int), reach)
    )
    return trace(NAMES, 7, old, reach, new, int(new.max()) + 1)


def test_renumbered_clusters_keep_their_ids_and_moved_rows_are_counted():
    lineage = traced((0, 2, 100, 0.3), (1, 0, 100, 0.3), (2, 1, 100, 0.3), (2, 0, 3, 0.3))
    assert (lineage.ids, lineage.moved) == ((1, 4, 0), 3)
    assert not (lineage.splits or lineage.merges or lineage.added or lineage.retired)


def test_the_larger_part_of_a_split_inherits_and_the_other_takes_an_unused_id():
    lineage = traced((0, 0, 40, 0.3), (0, 3, 60, 0.3), (1, 1, 100, 0.3), (2, 2, 100, 0.3))
    assert (lineage.ids, lineage.splits, lineage.moved) == ((7, 1, 4, 0), {0: (0, 7)}, 40)


def test_a_merge_retires_the_smaller_cluster():
    lineage = traced((0, 0, 50, 0.3), (1, 0, 100, 0.3), (2, 1, 100, 0.3))
    assert (lineage.ids, lineage.merges, lineage.retired) == ((1, 4), {1: (0, 1)}, (0,))
    assert "Clusters 0 and 1 merged into 1." in lineage.sentences


def test_a_large_new_group_next_door_does_not_take_its_neighbours_id():
    lineage = traced((0, 0, 900, 1.5), (0, 0, 200, 0.9), (0, 1, 100, 0.3), (1, 2, 90, 0.3), (2, 3, 80, 0.3))
    assert (lineage.ids, lineage.added, lineage.splits) == ((7, 0, 1, 4), (7,), {})


def test_a_new_group_does_not_take_the_id_of_one_that_vanished():
    lineage = traced((0, 0, 100, 0.3), (1, 1, 100, 0.3), (2, 2, 100, 3.0))
    assert (lineage.ids, lineage.retired) == ((0, 1, 7), (4,))
