import re
from pathlib import Path

import pytest

from tests.end_to_end.tables import customers

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("page", ["README.md", "docs/api.md", "docs/estimators.md"])
def test_the_first_python_example_runs(page, tmp_path, monkeypatch, capsys):
    table = customers(300)
    table.with_columns(age=table["visits"] + 20, churn=table["spend"] > 30).write_csv(
        tmp_path / "customers.csv"
    )
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[1], {})
    assert re.match(r"\d", capsys.readouterr().out)


def test_every_link_in_the_manual_leads_to_a_file():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
