import pytest

torch = pytest.importorskip("torch")
pytest.importorskip("triton")


@pytest.fixture
def scaled():
    """Picks a size: small for the interpreter, or large for a card."""
    return lambda small, large: large if torch.cuda.is_available() else small


@pytest.fixture
def card():
    if not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    return torch.device("cuda")


@pytest.fixture
def cramped(monkeypatch):
    """Call it to leave the card this many bytes, so that rows go through in blocks."""
    return lambda room: monkeypatch.setattr("kinfold.backends.gpu.storage.free_bytes", lambda card: room)
