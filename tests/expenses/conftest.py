import pytest

import kinfold
from tests.end_to_end.conftest import cli as cli
from tests.expenses.ledgers import ledger


@pytest.fixture(scope="session")
def study():
    return kinfold.review_expenses(ledger())
