import pytest

from kinfold.table.read import read_table


@pytest.fixture
def csv(tmp_path):
    def csv(content):
        (tmp_path / "table.csv").write_text(content, encoding="utf-8")
        return read_table(tmp_path / "table.csv")

    return csv
