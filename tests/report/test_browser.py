"""The report in headless Chromium."""

import numpy as np
import polars as pl
import pytest

import kinfold
from kinfold.report.page import notebook_html, render
from tests.report.conftest import MARKUP

MARKS = ".point, .box, .js-fill, .js-line, .hm image"
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


def captions_of_drawn_charts(page):
    marks = page.eval_on_selector_all(".chart", f"all => all.map(c => c.querySelectorAll('{MARKS}').length)")
    assert all(marks), marks
    return " | ".join(page.locator("figcaption").all_inner_texts())


def test_every_chart_draws_and_the_first_screen_has_the_answer(study, visit):
    page = visit(render(study.result, True), viewport={"width": 1280, "height": 720})
    captions = captions_of_drawn_charts(page)
    for title in ("spend", "churn", "two dimensions", "axes", "Silhouette", "split as k grows"):
        assert title in captions
    assert page.locator(".card").count() == 3
    for part in (page.locator(".verdict"), page.locator(".card").last):
        box = part.bounding_box()
        assert box["y"] + box["height"] < 720
    page.set_viewport_size({"width": 360, "height": 700})
    page.wait_for_function(f"{OVERFLOW} <= 0")


def test_markup_stays_text_in_the_page_in_labels_and_on_hover(marked_up, visit):
    page = visit(render(marked_up.result, True))
    captions_of_drawn_charts(page)
    assert page.locator("main :is(img, u, a[href='#x'], svg a)").count() == 0
    text = page.inner_text("#columns")
    assert all(header in text for header in (*MARKUP, "<i>truth</i>"))
    assert MARKUP[1] in page.locator("#profiles .legendtext").all_text_contents()
    page.evaluate(
        "Plotly.Fx.hover(document.querySelector('#map .chart'), [{curveNumber: 0, pointNumber: 0}])"
    )
    hover = page.locator("#map .hovertext").text_content()
    assert all(f"{header}: " in hover for header in MARKUP)


def test_text_and_tables_read_without_javascript(study, visit):
    page = visit(render(study.result, True), wait=False, java_script_enabled=False)
    text = page.inner_text("main")
    assert study.result.verdict.sentence in text
    for words in (*study.result.explanation.names.values(), "Lisbon", "precision", "Loadings", "987,654"):
        assert words in text
    assert not page.locator("figure").first.is_visible()


def test_one_column_by_wards_method_draws_its_tree(visit):
    table = pl.DataFrame({"x": np.random.default_rng(0).normal(np.arange(120) % 3 * 12)})
    page = visit(render(kinfold.fit(table, k=3, method="ward").result, False))
    assert "Ward's tree" in captions_of_drawn_charts(page)


@pytest.mark.parametrize("call", [kinfold.compare, lambda table: kinfold.fit(table, method="hdbscan")])
def test_a_comparison_and_a_fit_with_noise_draw(call, visit):
    rng = np.random.default_rng(0)
    points = np.vstack([rng.normal(size=(60, 2)), rng.normal(12, size=(60, 2)), rng.uniform(-30, 40, (8, 2))])
    result = call(pl.DataFrame(points, schema=["x", "y"])).result
    page = visit(render(result, True))
    assert ("runs agree" in captions_of_drawn_charts(page)) == (result.comparison is not None)
    assert page.locator(".card").count() == len(result.explanation.groups)


def test_a_notebook_shows_the_page_in_a_frame_whose_links_stay_inside(study, visit):
    frame = visit(notebook_html(render(study.result, True)), wait=False).frames[1]
    frame.wait_for_selector("html.drawn")
    frame.click("nav a[href='#outliers']")
    assert frame.url == "about:srcdoc"
    assert frame.evaluate("scrollY") > 500
