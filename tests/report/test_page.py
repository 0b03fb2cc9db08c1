import dataclasses
import html
import json
import re
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import kinfold
from kinfold.explain.result import MEDIAN
from kinfold.report.figures import figures
from kinfold.report.grid import grid_rows
from kinfold.report.page import MAX_BYTES, render
from kinfold.report.palette import looks_of
from tests.explain.planted import explained, profile


def own_part(page):
    """The page without Plotly's source."""
    return page[: page.index("</script>", page.index('id="figures"'))]


def words(page):
    return html.unescape(
        " ".join(
            re.sub(r"<[^>]*>", " ", page.replace("<wbr>", "").split("<main>")[1].split("</main>")[0]).split()
        )
    )


def test_the_page_states_the_figures_and_how_to_repeat_them(study):
    result = study.result
    text = words(render(result, True))
    for part in (
        "3 clusters in",
        "contains sample rows",
        f"{result.scores.silhouette:.2f} in the full space and {result.scores.silhouette_2d:.2f} in two",
        f"Rand index) is {result.truth.ari:.2f}",
        "spend is 987,654",
        "churn : Yes",
        "Coarser",
        "Finer",
        result.command,
        f"kinfold {kinfold.__version__} with seed 0",
    ):
        assert part in text


def test_a_refit_says_what_changed_under_the_kept_names(study, customers):
    model = study.rename({0: "Regulars"}).model
    result = kinfold.fit(customers, previous=model, k=2).result
    text = words(render(result, True))
    assert all(sentence in text for sentence in result.lineage.sentences)
    assert "Regulars" in text


def test_sample_rows_never_show_a_column_that_was_left_out(study):
    assert "example.com" not in own_part(render(study.result, True))


def test_without_sample_rows_no_cell_or_position_of_a_row_is_in_the_file(study):
    explanation = study.result.explanation
    shown, hidden = (own_part(render(study.result, rows)) for rows in (True, False))
    cells = ["987,654", *(cell for cell in explanation.scatter.cells["visits"] if len(cell) == 6)]
    assert all(cell in shown for cell in cells)
    assert not any(re.search(rf"[\">]{re.escape(cell)}[\"<]", hidden) for cell in cells)
    assert not re.search("customdata|Typical|Borderline|987654|contains sample rows", hidden)
    drawn = figures(study.result, False)["pca"].data
    assert len({x for trace in drawn for x in trace.x}) <= 38


def test_without_sample_rows_a_warning_quotes_no_cell_and_a_lone_row_has_no_profile():
    x = [*(f"{value:.3f}" for value in np.random.default_rng(0).normal(size=80)), "ring O'Neil", "4321.5"]
    table = pl.DataFrame({"x": x, "y": [*np.linspace(0, 1, 81), 8765.25]})
    result = kinfold.fit(table, k=2, scale="standard").result
    shown, hidden = (html.unescape(own_part(render(result, rows))) for rows in (True, False))
    for cell in ("O'Neil", "8,765"):
        assert cell in shown
        assert cell not in hidden
    assert "Column 'x'" in hidden


def test_without_sample_rows_no_name_level_class_or_advice_gives_a_row_away():
    rng = np.random.default_rng(0)
    table = pl.DataFrame(
        {
            "x": [*rng.normal(size=59), 400.0],
            "town": [*rng.choice(["Leeds", "York"], 59), "Zennor"],
            "illness": [*rng.choice(["flu", "cold"], 59), "scurvy"],
            "job": [*rng.choice(["cook", "clerk"], 59), "bishop"],
        }
    )
    doubt = "Column 'x': 9876 (1 cell) stands apart and was kept. If it means 'missing', give --missing=9876"
    for hide in (False, True):
        options = {"truth": "illness", "describe": "job", "weight": {"town": 0.1}, "no_sample_rows": hide}
        result = kinfold.fit(table, k=2, scale="standard", **options).result
        page = own_part(render(dataclasses.replace(result, warnings=(doubt,)), not hide))
        assert [cell in page for cell in ("Zennor", "scurvy", "bishop", "9876")] == [not hide] * 4
    assert result.explanation.names[1] == "Small group 1"


def test_the_heatmap_has_the_level_that_marks_each_cluster():
    labels = np.repeat(np.arange(5), 20)
    found = explained({"town": np.array(list("ABCDE"))[labels]}, labels)
    assert [row.detail for row in grid_rows(found.profiles, range(5), 3)] == list("ABCDE")
    assert [len(cluster.traits) for cluster in found.clusters] == [1] * 5


def test_one_column_gets_no_loadings_and_its_long_header_can_wrap():
    values = np.random.default_rng(0).normal(np.repeat([0, 20], 30))
    page = own_part(render(kinfold.fit(pl.DataFrame({"net_<sales>": values}), k=2).result, True))
    assert "net_<wbr>&lt;sales&gt;" in page
    assert "What the axes are made of" not in page


def test_every_chart_is_a_valid_plotly_figure_with_the_same_colours(study):
    found = figures(study.result, True)
    assert {"sizes", "heatmap", "pca", "loadings", "k:inertia", "splits", "stability", "influence"} <= set(
        found
    )
    colours = list(found["sizes"].data[0].marker.color)
    assert len(set(colours)) == 3
    assert [trace.marker.color for trace in found["pca"].data] == colours
    assert [trace.line.color for trace in found["distribution:spend"].data[:3]] == colours
    assert list(found["silhouette"].data[0].marker.color) == colours
    assert all(f"--c:{colour}" in render(study.result, True) for colour in colours)


def test_a_cluster_keeps_its_colour_when_others_come_and_go(study):
    def looks(*ids):
        return looks_of([dataclasses.replace(study.result.explanation.clusters[0], id=id_) for id_ in ids])

    assert looks(0, 2, 10)[2] == looks(0, 1, 2)[2]
    assert len({look.colour for look in looks(0, 2, 10, 12).values()}) == 4
    assert len({(look.colour, look.symbol) for look in looks(*range(60)).values()}) == 60


def test_the_file_stays_small_with_many_clusters_columns_and_long_text(study):
    rng = np.random.default_rng(0)
    long = "<&>表" * 300
    levels = np.array([f"{long}{level}" for level in range(9)])
    columns = {f"{long}{column}": levels[rng.integers(0, 9, 4_200)] for column in range(14)}
    explanation = explained(
        columns, np.arange(4_200) % 1_000, plan={"types": dict.fromkeys(columns, "category")}
    )
    plans = [dataclasses.replace(study.result.columns[0], name=f"{long}{n}") for n in range(10_000)]
    scores = dataclasses.replace(study.result.scores, silhouettes={}, stability={})
    result = dataclasses.replace(
        study.result, explanation=explanation, columns=tuple(plans), scores=scores, choice=None, truth=None
    )
    page = render(result, True)
    assert len(page.encode()) < MAX_BYTES == 8_000_000
    assert page.count('<article class="card"') == 1_000


def test_writing_a_report_imports_neither_plotly_figures_nor_scikit_learn():
    code = (
        "import sys, json, kinfold.report.page, kinfold.report.figures, kinfold.explain.account;"
        "print(json.dumps(list(sys.modules)))"
    )
    modules = json.loads(subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout)
    assert not {"plotly.graph_objects", "sklearn", "pandas"} & set(modules)


@pytest.mark.parametrize("planted", [True, False])
def test_a_high_spend_weekend_group_is_told_in_its_own_units_and_noise_gets_no_p_values(planted):
    rng = np.random.default_rng(24)
    special = (np.arange(900) < 200) & planted
    weekday = np.where(special, rng.integers(5, 7, 900), rng.integers(0, 5 if planted else 7, 900))
    spend = np.round(rng.lognormal(np.where(special, 6.5, 3.5), 0.4), 2)
    table = pl.DataFrame(
        {
            "spend": spend,
            "region": rng.choice(["north", "south", "east"], 900),
            "date": np.datetime64("2024-01-01") + 7 * rng.integers(0, 50, 900) + weekday,
            "notes": [
                " ".join(rng.choice(["paid", "card", "store", "online", "gift", "sale"], 4)) for _ in spend
            ],
        }
    )
    result = kinfold.fit(table, type={"notes": "text"}).result
    text = words(render(result, True))
    assert not re.search(r"p-value|\bp ?[<=]|significant", text, re.IGNORECASE)
    assert (result.verdict.name == "natural") == planted
    if planted:
        medians = profile(result.explanation, "spend").quantiles[:, MEDIAN]
        cluster = result.explanation.clusters[medians.argmax()]
        assert medians.max() == pytest.approx(np.median(spend[special]), rel=0.05)
        assert set(cluster.name.lower().split(", ")) == {"high spend", "weekend date"}
        assert min(trait.effect for trait in cluster.traits[:2]) > 0.9
        assert all(special[row.row] for row in cluster.typical)
        assert f"High spend {medians.max():.0f}" in text
