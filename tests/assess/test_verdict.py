import numpy as np
import pytest
from sklearn.datasets import load_wine

from benchmarks.families import FAMILIES, crescents, frame_of, labelled_sets, rings
from benchmarks.verdict import assess
from kinfold.assess.findings import Block
from kinfold.assess.series import separate_observations
from kinfold.assess.verdict import judge
from kinfold.methods import fit_method


def verdict_on(points, k, method="kmeans", jaccard=0.9, weights=None, blocks=()):
    rng = np.random.default_rng(0)
    found = fit_method(method, points, k, weights, rng)
    return judge(
        points, found.labels, np.full(found.k, jaccard), rng, method=method, weights=weights, blocks=blocks
    )


def two_groups(n, apart=8, d=2):
    points = np.random.default_rng(n).normal(size=(n, d))
    points[::2, 0] += apart
    return points


# Long groups side by side are often no optimum of k-means at all. The benchmark counts how often.
FORMABLE = [f for f in FAMILIES if f.convex and f.name != "long groups side by side"]


@pytest.mark.parametrize("family", FORMABLE, ids=lambda family: family.name)
def test_natural_means_that_there_are_groups(family):
    outcome = assess(*family.make(np.random.default_rng(0), 600, 6))
    assert (outcome.verdict == "natural") == family.grouped
    assert outcome.true_k in (None, outcome.k)


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.random((1000, 2)),
        lambda rng: rng.normal(size=(1000, 2)) @ [[6, 6], [-1, 1]],
        lambda rng: rng.lognormal(size=(1000, 2)),
    ],
    ids=["square", "ellipse", "log-normal"],
)
def test_one_group_is_not_called_natural(draw):
    outcome = assess(frame_of(draw(np.random.default_rng(0))), None)
    assert outcome.verdict != "natural"
    assert not outcome.hinted


def test_wine_is_natural():
    outcome = assess(frame_of(load_wine().data), load_wine().target)
    assert (outcome.k, outcome.verdict) == (3, "natural")


def test_public_sets_with_separated_groups(shared_data):
    for found in labelled_sets(shared_data):
        if found.name in ("hepta", "a3", "d31", "s1", "s3", "unbalance"):
            outcome = assess(found.frame, found.labels)
            assert (found.name, outcome.k, outcome.verdict) == (found.name, outcome.true_k, "natural")
            assert not outcome.hinted


def test_stability_tells_reproducible_from_arbitrary_and_never_makes_natural():
    cloud = np.random.default_rng(0).normal(size=(500, 2))
    assert verdict_on(cloud, 2, jaccard=1.0).name == "reproducible"
    verdict = verdict_on(cloud, 2, jaccard=0.5)
    assert (verdict.name, verdict.evidence.groups, verdict.evidence.valley) == ("arbitrary", ((0, 1),), None)
    assert "50%" in verdict.sentence


def test_too_many_clusters_are_told_apart_from_the_groups_they_form():
    verdict = verdict_on(two_groups(600), 4)
    assert verdict.name == "natural"
    assert sorted(map(len, verdict.evidence.groups)) == [2, 2]
    assert "into 2 groups" in verdict.sentence


@pytest.mark.parametrize("method", ["kmeans", "kmedians", "spherical", "gmm", "ward", "hdbscan"])
def test_every_method_is_judged(method):
    k = None if method == "hdbscan" else 2
    assert verdict_on(two_groups(400, 10, 3) + np.array([-5, 5, 0]), k, method).name == "natural"
    assert verdict_on(np.random.default_rng(0).normal(size=(400, 3)), k, method).name != "natural"


@pytest.mark.parametrize("shape", [rings, crescents])
def test_bent_groups_are_natural_only_when_the_clusters_follow_them(shape):
    rng = np.random.default_rng(0)
    points, truth = shape(rng, 800, 2)
    cut = verdict_on(points, 2)
    assert cut.name != "natural"
    assert "kinfold compare" in cut.hint
    followed = judge(points, truth, np.ones(2), rng, method="hdbscan")
    assert (followed.name, followed.hint) == ("natural", None)


def test_whole_groups_in_one_cluster_are_not_the_wrong_shape():
    points = np.random.default_rng(0).normal(size=(800, 2))
    points[:, 0] += 12 * (np.arange(800) % 4)
    verdict = verdict_on(points, 2)
    assert (verdict.name, verdict.hint) == ("natural", None)


def test_a_column_with_groups_that_the_clusters_ignore_is_named():
    points = two_groups(600) * [1, 30]
    verdict = verdict_on(
        points, 2, blocks=[Block(name, "number", slice(j, j + 1)) for j, name in enumerate("ab")]
    )
    assert verdict.name != "natural"
    assert "'a'" in verdict.hint


@pytest.mark.parametrize("n", [5, 8, 12, 20, 30])
def test_tiny_tables_admit_how_little_they_show(n):
    verdicts = [verdict_on(np.random.default_rng([n, seed]).normal(size=(n, 3)), 2) for seed in range(30)]
    assert sum(verdict.name == "natural" for verdict in verdicts) <= 1
    assert all(f"{n} rows are" in verdict.sentence for verdict in verdicts)


def test_a_tiny_table_can_still_show_a_very_wide_gap():
    verdict = verdict_on(two_groups(20, apart=20), 2)
    assert verdict.name == "natural"
    assert "20 rows are few" in verdict.sentence


def test_copies_of_a_row_are_not_more_evidence():
    for seed in range(10):
        points = np.random.default_rng(seed).normal(size=(30, 3))
        assert verdict_on(np.repeat(points, 40, axis=0), 3).name != "natural"
        assert verdict_on(points, 3, weights=np.full(30, 40.0)).name != "natural"


def test_weights_can_open_a_gap():
    points = np.random.default_rng(0).uniform(-1, 1, (2000, 2)) * [3, 1]
    assert verdict_on(points, 2).name != "natural"
    assert verdict_on(points, 2, weights=np.where(np.abs(points[:, 0]) < 1, 0.01, 1)).name == "natural"


def test_a_small_far_group_in_a_large_table_is_seen():
    points = np.random.default_rng(0).normal(size=(100_000, 3))
    points[:30] += 40
    labels = (np.arange(100_000) < 30).astype(int)
    assert judge(points, labels, np.ones(2), np.random.default_rng(0)).name == "natural"


@pytest.mark.parametrize("labels", [[0] * 6, [-1] * 6, [0, 0, 0, -1, -1, -1]])
def test_fewer_than_two_clusters_are_arbitrary(labels):
    points, labels = np.arange(6.0)[:, None], np.array(labels)
    verdict = judge(points, labels, np.ones(labels.max() + 1), np.random.default_rng(0))
    assert verdict.name == "arbitrary"
    assert "no split to judge" in verdict.sentence


def test_rings_carved_into_many_pure_clusters_still_get_the_hint():
    points, _ = rings(np.random.default_rng(0), 800, 2)
    assert "kinfold compare" in verdict_on(points, 14).hint


@pytest.mark.parametrize("shape", [(400, 2), (3000, 2)])
@pytest.mark.parametrize("name", ["parabola", "S-curve", "wave", "arc"])
def test_one_thin_curve_is_not_natural(name, shape):
    family = next(family for family in FAMILIES if family.name == name)
    assert assess(*family.make(np.random.default_rng(0), *shape)).verdict != "natural"


def test_groups_strung_along_a_curve_are_natural():
    rng = np.random.default_rng(0)
    labels = np.arange(900) % 3
    angle = 1.6 * labels + rng.uniform(0, 0.9, 900)
    points = np.column_stack([np.cos(angle), np.sin(angle)]) + 0.03 * rng.normal(size=(900, 2))
    outcome = assess(frame_of(points), labels)
    assert (outcome.k, outcome.verdict) == (3, "natural")


def test_a_cut_that_shaves_the_wider_group_is_still_natural():
    rng = np.random.default_rng(0)
    points = np.vstack([rng.normal(0, 0.3, (400, 2)), rng.normal([7, 0], 1.3, (400, 2))])
    labels = (points[:, 0] > 5.6).astype(int)
    assert 0.05 < np.mean(labels != np.arange(800) // 400) < 0.1
    assert judge(points, labels, np.ones(2), rng).name == "natural"


@pytest.mark.parametrize("seed", range(4))
def test_a_noisy_winding_band_is_not_natural(seed):
    rng = np.random.default_rng(seed)
    along = rng.uniform(-1, 1, 1000)
    outcome = assess(
        frame_of(np.column_stack([along, np.sin(4 * along)]) + 0.06 * rng.normal(size=(1000, 2))), None
    )
    assert outcome.verdict != "natural"


def test_a_drifting_series_is_not_cut_wherever_it_lingered():
    rng = np.random.default_rng(0)
    walks = [
        assess(frame_of(np.arange(800) / 12, rng.normal(size=(800, 2)).cumsum(axis=0)), None)
        for _ in range(4)
    ]
    assert max(outcome.k for outcome in walks) <= 8


def test_steady_states_in_a_series_keep_all_their_evidence():
    states = np.arange(600) // 50 % 3
    points = np.column_stack(
        [np.arange(600.0), 5 * np.eye(3)[states] + np.random.default_rng(0).normal(size=(600, 3))]
    )
    blocks = [Block(str(j), "number", slice(j, j + 1)) for j in range(4)]
    assert separate_observations(points, blocks) == 600
    points[:, 1:] = np.random.default_rng(0).normal(size=(600, 3)).cumsum(axis=0)
    assert separate_observations(points, blocks) == 50


def test_a_favourite_value_leaves_no_gap_where_it_stood():
    rng = np.random.default_rng(0)
    years = np.where(rng.random(3000) < 0.25, 12, np.round(rng.normal(12, 3, 3000)))
    outcome = assess(frame_of(years, rng.normal(size=(3000, 3))), None)
    assert (outcome.verdict == "natural", outcome.hinted) == (False, False)


@pytest.mark.parametrize("k", [20, 40])
def test_clusters_of_a_row_or_two_are_not_reproducible(k):
    points = np.random.default_rng(0).normal(size=(40, 2))
    assert verdict_on(points, k, jaccard=0.95).name == "arbitrary"
