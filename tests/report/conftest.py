import shutil

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import sync_playwright

import kinfold

MARKUP = (
    "<img src=x onerror=alert(1)>",
    "</script><b>bold</b>",
    '<a href="#x">%{x} &amp; $a$',
)


@pytest.fixture(scope="session")
def customers():
    """Three groups in numbers, a category, a date and notes, with an outcome, known classes and one typo."""
    rng = np.random.default_rng(0)
    group = rng.permutation(np.repeat([0, 1, 2], [150, 100, 50]))
    spend = np.round(rng.normal(300 + 250 * group, 25), 2)
    spend[7] = 987_654
    words = np.array(["taxi", "lunch", "laptop"])[group]
    return pl.DataFrame(
        {
            "email": [f"user{row}@example.com" for row in range(300)],
            "spend": spend,
            "visits": np.round(rng.normal(np.array([40, 10, 25])[group], 2), 3),
            "region": np.where(rng.random(300) < 0.9, group, rng.integers(0, 3, 300)) + 1,
            "joined": np.datetime64("2024-01-01") + rng.integers(0, 300, 300),
            "notes": [f"{word} for project {rng.choice(list('ABCDEFGH'))}x and team" for word in words],
            "churn": np.where(rng.random(300) < 0.1 + 0.3 * group, "Yes", "No"),
            "segment": np.array(["basic", "plus", "premium"])[group],
        }
    )


@pytest.fixture(scope="session")
def study(customers):
    options = {"type": {"notes": "text"}, "label": {"region": {"1": "Lisbon"}}}
    return kinfold.fit(customers, k=3, truth="segment", describe="churn", **options)


@pytest.fixture(scope="session")
def marked_up():
    """A study whose headers and cells are all markup."""
    rng = np.random.default_rng(0)
    group = np.arange(90) % 3
    cells = np.array(MARKUP)[group]
    columns = {MARKUP[0]: rng.normal(10 * group), MARKUP[1]: cells, MARKUP[2]: rng.normal(-10 * group)}
    table = pl.DataFrame(columns | {"<i>truth</i>": cells, "<u>outcome</u>": cells})
    return kinfold.fit(table, k=3, truth="<i>truth</i>", describe="<u>outcome</u>")


@pytest.fixture(scope="session")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser, tmp_path):
    """Open a page offline. Any console error, dialog or request for something else fails the test."""
    trouble, contexts = [], []
    file = tmp_path / "report.html"

    def open_page(html, wait=True, **options):
        file.write_text(html, encoding="utf-8")
        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(120_000)
        page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(str(error)))
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url == file.as_uri() or trouble.append(request.url))
        page.goto(file.as_uri())
        if wait:
            page.wait_for_selector("html.drawn")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert trouble == []
