from tests.end_to_end.conftest import cli as cli
