"""Sentence vectors from an ONNX model, named on the Hugging Face Hub or saved in a folder."""

import hashlib
from functools import lru_cache
from pathlib import Path

import numpy as np
import polars as pl

from kinfold.arrays import Array
from kinfold.errors import InputError
from kinfold.extras import needs_extra

_NETWORKS = ("onnx/model.onnx", "model.onnx")
_MOST_TOKENS = 256
_REMEMBERED_TEXTS = 20_000


class SentenceModel:
    def __init__(self, name: str) -> None:
        with needs_extra("text", f"The sentence model {name!r}"):
            import onnxruntime
            import tokenizers

            network, vocabulary = _files(name)
        try:
            tokenizer = tokenizers.Tokenizer.from_file(vocabulary)
            tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(_MOST_TOKENS)
            self._tokenizer = tokenizer.compile()
            self._session = onnxruntime.InferenceSession(network, providers=["CPUExecutionProvider"])
            self._inputs = [each.name for each in self._session.get_inputs()]
            self.dimensions = len(self._run("a"))
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise InputError(
                f"--text-model {name!r} does not run as a sentence model ({error}). "
                "Give one such as Xenova/all-MiniLM-L6-v2."
            ) from None
        with network.open("rb") as file:
            self.fingerprint = hashlib.file_digest(file, "sha256").hexdigest()
        self._vector = lru_cache(_REMEMBERED_TEXTS)(self._run)

    def vectors(self, texts: pl.Series) -> Array:
        """One text at a time: in a padded batch, a text's last bits would depend on its neighbours."""
        return np.array([self._vector(text) for text in texts], np.float64).reshape(-1, self.dimensions)

    def _run(self, text: str) -> Array:
        ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
        feeds = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        output = self._session.run(None, {name: feeds[name] for name in self._inputs})[0]
        return np.asarray(output.reshape(-1, output.shape[-1]).mean(axis=0))


@lru_cache(maxsize=1)
def sentence_model(name: str) -> SentenceModel:
    return SentenceModel(name)


def _files(name: str) -> tuple[Path, Path]:
    """The network and its tokenizer."""
    folder = Path(name)
    if folder.is_dir():
        network = next((folder / each for each in _NETWORKS if (folder / each).is_file()), None)
        if network is None or not (folder / "tokenizer.json").is_file():
            raise InputError(
                f"The --text-model folder {name!r} must hold tokenizer.json, and {' or '.join(_NETWORKS)}."
            )
        return network, folder / "tokenizer.json"

    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(name, _NETWORKS[0])), Path(hf_hub_download(name, "tokenizer.json"))
    except (OSError, ValueError) as error:
        raise InputError(
            f"--text-model {name!r} is not a folder, and {_NETWORKS[0]} could not be fetched from a Hugging "
            f"Face model of that name ({type(error).__name__}). Check the name and the connection."
        ) from None
