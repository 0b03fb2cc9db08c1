import itertools
import re

import numpy as np
import pytest

from kinfold.explain.titles import titles_of
from tests.explain.planted import blobs, explained


def test_a_name_says_what_is_high_and_what_is_low():
    columns, labels = blobs([[9, 0, 0], [0, 9, 0]])
    found = explained({"Grocery": columns["a"], "Fresh": columns["b"], "Milk": columns["c"]}, labels)
    assert [set(cluster.name.lower().split(", ")) for cluster in found.clusters] == [
        {"high grocery", "low fresh"},
        {"low grocery", "high fresh"},
    ]


def test_one_column_gives_low_mid_and_high():
    found = explained(*blobs([[0], [20], [40]]))
    assert list(found.names.values()) == ["Low a", "Mid a", "High a"]


def test_fifty_clusters_get_fifty_short_names_without_numbering():
    found = explained(*blobs(list(itertools.product(range(0, 100, 10), range(0, 50, 10))), rows=20))
    names = list(found.names.values())
    assert len(set(names)) == 50
    assert max(map(len, names)) <= 30
    assert not any("cluster" in name for name in names)
    assert min(cluster.rules[0].precision * cluster.rules[0].coverage for cluster in found.clusters) > 0.85


def test_clusters_that_nothing_tells_apart_still_differ_in_name():
    found = explained({"x": [1.0, 2, 3, 4, 5] * 3}, np.repeat([0, 1, 2], 5))
    assert len(set(found.names.values())) == 3


def test_a_new_cluster_never_takes_a_kept_name():
    found = explained(*blobs([[0], [20]]), names={0: "High a"})
    assert found.names[0] == "High a"
    assert found.names[1].lower() != "high a"


def test_words_name_a_cluster_in_any_script():
    rng = np.random.default_rng(0)
    labels = np.repeat([0, 1], 60)
    rest = ["red", "blue", "green", "small", "large", "old", "new"]
    notes = [f"{('the Taxi', '咖啡')[label]} {' '.join(rng.choice(rest, 3))}" for label in labels]
    found = explained({"note": notes}, labels, plan={"types": {"note": "text"}})
    assert list(found.names.values()) == ["“taxi” in note", "“咖啡” in note"]


def matching(condition, columns):
    """Read a condition back from its words."""
    column, rest = condition.split(" is ", 1)
    values = np.asarray(columns[column])
    if rest.endswith("blank"):
        return np.isnan(values) == (rest == "blank")
    if bounds := re.findall(r"(over|at most) (-?[\d,.]+)", rest):
        limits = [(word, float(number.replace(",", ""))) for word, number in bounds]
        return np.all([values > at if word == "over" else values <= at for word, at in limits], axis=0)
    return values != rest[4:] if rest.startswith("not ") else values == rest


@pytest.mark.parametrize("seed", range(4))
def test_a_rules_figures_are_those_of_its_words(seed):
    columns, labels = blobs(np.random.default_rng(seed).normal(0, 1.5, (4, 3)), rows=200, seed=seed)
    rng = np.random.default_rng(seed)
    columns["a"] = np.exp(columns["a"] / 2 + 8)
    columns["b"][rng.random(800) < 0.1] = np.nan
    columns["area"] = np.array(list("NESW"))[np.where(rng.random(800) < 0.5, labels, rng.integers(0, 4, 800))]
    found = explained(columns, labels)
    for cluster in found.clusters:
        assert 1 <= len(cluster.rules) <= 3
        assert cluster.rules[0].precision > 0.5
        for rule in cluster.rules:
            assert len(rule.conditions) <= 3
            rows = np.all([matching(condition, columns) for condition in rule.conditions], axis=0)
            assert rule.precision == pytest.approx((labels[rows] == cluster.id).mean())
            assert rule.coverage == pytest.approx(rows[labels == cluster.id].mean())


def test_a_threshold_is_the_roundest_number_in_the_gap():
    found = explained({"spend": [811.0, 905.5, 963.2, 1041.7, 1100, 1234]}, [0, 0, 0, 1, 1, 1])
    assert [cluster.rules[0].conditions for cluster in found.clusters] == [
        ("spend is at most 1,000",),
        ("spend is over 1,000",),
    ]


def test_a_cluster_in_two_pieces_gets_a_rule_for_each():
    columns, labels = blobs([[0], [20], [40]])
    rules = explained(columns, labels % 2).clusters[0].rules
    assert [(rule.precision, rule.coverage) for rule in rules] == [(1, 0.5), (1, 0.5)]


def test_a_rule_on_a_date_names_a_day():
    days = np.datetime64("2024-01-01") + np.arange(100)
    found = explained({"when": days}, np.repeat([0, 1], [45, 55]))
    assert [cluster.rules[0].conditions for cluster in found.clusters] == [
        ("when is before 2024-02-15",),
        ("when is 2024-02-15 or later",),
    ]


def test_long_headers_keep_the_words_that_tell_them_apart():
    ask = "On a scale from one to ten, how satisfied were you with the {} on your last visit to our store?"
    headers = [ask.format("staff"), ask.format("parking"), "x" * 99 + "1" + "x" * 99, "x" * 199, "age"]
    titles = list(titles_of(headers).values())
    assert titles[:2] == ["…satisfied were you with the staff…", "…were you with the parking…"]
    assert len(set(titles)) == 5
    assert max(map(len, titles)) <= 40
    assert titles[-1] == "age"


def test_a_name_is_not_just_as_true_of_a_sibling():
    columns, labels = blobs([[-12], [-9], [0], [3], [1], [4]])
    columns["kind"] = np.array(["fir", "oak", "elm"])[labels // 2]
    columns["side"] = np.array(["north", "south"])[labels % 2]
    names = explained(columns, labels).names
    assert "north" in names[0]
    assert "south" in names[1]


@pytest.mark.parametrize(
    ("header", "codes", "names"),
    [
        ("smoker", [0, 1], ["smoker = 0", "smoker = 1"]),
        ("Q2", [1, 3], ["Q2 = 1", "Q2 = 3"]),
        ("Region", [1, 3], ["Region 1", "Region 3"]),
    ],
)
def test_a_code_does_not_run_into_its_header(header, codes, names):
    found = explained({header: np.repeat(codes, 20)}, np.repeat([0, 1], 20))
    assert list(found.names.values()) == names


def test_a_level_that_says_it_all_gets_no_weak_second_phrase():
    labels = np.repeat(np.arange(7), 10)
    found = explained(
        {"day": np.array(list("ABCDEFG"))[labels], "shop": np.where(labels < 5, "open", "shut")}, labels
    )
    assert found.names[0] == "day: A"


def test_ordered_labels_are_described_by_stretches():
    answers = ["Never", "Rarely"] * 50 + ["Sometimes", "Often", "Always"] * 30
    found = explained({"walks": answers}, [0] * 100 + [1] * 90)
    assert list(found.names.values()) == ["walks: Rarely or below", "walks: Sometimes or above"]
    assert found.profiles[0].levels == ("Never", "Rarely", "Sometimes", "Often", "Always")
    assert found.clusters[1].rules[0].precision == found.clusters[1].rules[0].coverage == 1


def test_years_are_early_or_late_and_states_are_not_had():
    years = np.concatenate([np.arange(1950, 1980), np.arange(1990, 2020)]).repeat(2)
    found = explained({"year": years}, (years > 1985).astype(int))
    assert list(found.names.values()) == ["Early year", "Late year"]
    for column, names in {
        "married": ["married: no", "married: yes"],
        "loan": ["No loan", "With loan"],
    }.items():
        assert list(explained({column: ["no", "yes"] * 20}, [0, 1] * 20).names.values()) == names


def test_a_long_header_keeps_what_follows_its_own_words():
    titles = titles_of([f"days {how} last transaction_timestamp" for how in ("since", "from first to")])
    assert next(iter(titles.values())) == "days since last transaction…"
