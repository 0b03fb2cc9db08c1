import gzip
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from kinfold.errors import InputError
from kinfold.table.features.sentences import sentence_model
from kinfold.table.features.words import words_of
from tests.table.encoding_helpers import TOPICS, agreement, encode, fit, mixed, reloaded

MODEL = "Xenova/all-MiniLM-L6-v2"


def documents(topics, n_rows, length, joiner=" "):
    rng = np.random.default_rng(0)
    truth = rng.integers(len(topics), size=n_rows)
    return [joiner.join(rng.choice(topics[topic], length)) for topic in truth], truth


def test_short_texts_of_mostly_rare_words_find_their_topics():
    words = ["".join(letters) for letters in np.random.default_rng(1).choice(list("abcdefghij"), (6000, 9))]
    texts, truth = documents([words[:2000], words[2000:4000], words[4000:]], 3000, 5)
    encoded = fit({"id": np.arange(3002), "text": [*texts, "", "nothing shared"]})[1]
    assert encoded.blank[-2:].all()
    assert encoded.blank.sum() < 5
    assert agreement(encoded.matrix[:-2], truth) > 0.95


def test_chinese_needs_no_spaces():
    topics = [
        ["股票", "银行", "利率", "投资", "基金", "市场"],
        ["足球", "比赛", "球员", "冠军", "教练", "进球"],
        ["医院", "医生", "治疗", "药物", "病人", "手术"],
    ]
    texts, truth = documents(topics, 300, 4, joiner="的")
    encoding, encoded = fit({"内容": texts})
    assert encoding.columns[0].kind == "text"
    assert agreement(encoded.matrix, truth) == 1


def test_text_weighs_half_a_number_and_reports_its_coverage():
    encoding, encoded = fit(mixed(400))
    note = encoding.columns[-1]
    assert encoded.matrix[:, note.features].var(axis=0).sum() == pytest.approx(0.5)
    assert "18 words that cover 100%" in note.treatment


def test_a_column_too_long_to_fit_whole_is_sampled_by_content(monkeypatch):
    monkeypatch.setattr("kinfold.table.features.text._FITTED_TEXTS", 250)
    texts, truth = documents(TOPICS, 1500, 5)
    matrix = fit({"text": texts})[1].matrix
    np.testing.assert_array_equal(fit({"text": texts[::-1]})[1].matrix[::-1], matrix)
    assert agreement(matrix, truth) == 1


def vector_lines():
    rng = np.random.default_rng(0)
    for axis, words in enumerate(TOPICS):
        for word in [*words, f"spare{axis}"]:
            yield f"{word.title()} " + " ".join(map(str, np.eye(8)[axis] + rng.normal(0, 0.1, 8)))


@pytest.mark.parametrize("name", ["glove.txt", "word2vec.vec", "glove.txt.gz"])
def test_word_vectors_place_words_that_training_never_saw(tmp_path, name):
    path = tmp_path / name
    text = "21 8\n" * name.endswith("vec") + "\n".join([*vector_lines(), ". . . " + "0.5 " * 8])
    path.write_bytes(gzip.compress(text.encode()) if name.endswith("gz") else text.encode())
    texts, truth = documents([[*words, "unlisted"] for words in TOPICS], 200, 6)
    encoding, encoded = fit({"text": texts}, word_vectors=path)
    assert agreement(encoded.matrix, truth) == 1
    listed = np.mean([word != "unlisted" for text in texts for word in text.split()])
    assert f"cover {listed:.0%}" in encoding.columns[0].treatment
    path.unlink()
    new = encode(reloaded(encoding), {"text": ["spare0", "spare1", "spare2"]}).matrix
    assert truth[np.argmax(new @ encoded.matrix.T, axis=1)].tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"chat 1 2\nchien 3 4\n", "would all be zero"),
        (b"refund 0 0\nlogin 0 0\n", "would all be zero"),
        (b"refund 1 2\n", "would all be the same"),
        (b"refund 1 2\nlogin 3\n", "not a GloVe"),
        (b"refund 1 nan\n", "not a GloVe"),
        (b"2 2\nrefund \x80\xff\x00\x01", "not a GloVe"),
        (b"", "not a GloVe"),
        (None, "Cannot read"),
    ],
)
def test_useless_word_vectors_are_refused(tmp_path, content, message):
    path = tmp_path / "vectors.txt"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(InputError, match=message):
        fit({"text": documents(TOPICS, 50, 4)[0]}, word_vectors=path)


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    sentence_model.cache_clear()
    with pytest.raises(InputError, match=r'pip install "kinfold\[text\]"'):
        fit({"text": documents(TOPICS, 50, 4)[0]}, text_model=MODEL)


def test_a_folder_without_a_working_model_is_refused(tmp_path):
    pytest.importorskip("onnxruntime")
    columns = {"text": documents(TOPICS, 50, 4)[0]}
    with pytest.raises(InputError, match="must hold tokenizer"):
        fit(columns, text_model=str(tmp_path))
    for name in ("tokenizer.json", "model.onnx"):
        (tmp_path / name).write_text("{}")
    with pytest.raises(InputError, match="does not run"):
        fit(columns, text_model=str(tmp_path))


@pytest.fixture
def model_folder():
    pytest.importorskip("onnxruntime")
    hub = pytest.importorskip("huggingface_hub")
    try:
        hub.hf_hub_download(MODEL, "onnx/model.onnx")
        return Path(hub.hf_hub_download(MODEL, "tokenizer.json")).parent
    except OSError:
        pytest.skip("the sentence model cannot be fetched")


def test_a_sentence_model_groups_by_meaning_alone(model_folder):
    meals = [
        "pizza for lunch",
        "a steak dinner",
        "coffee and cake",
        "sushi restaurant meal",
        "burger with fries",
    ]
    kit = [
        "new laptop computer",
        "wireless keyboard",
        "usb hard drive",
        "desktop pc monitor",
        "graphics card",
    ]
    encoding, encoded = fit({"text": meals + kit}, text_model=MODEL)
    assert agreement(encoded.matrix, [0] * 5 + [1] * 5) == 1
    by_folder = fit({"text": meals + kit}, text_model=str(model_folder))[1]
    np.testing.assert_array_equal(by_folder.matrix, encoded.matrix)
    np.testing.assert_array_equal(encode(reloaded(encoding), {"text": kit[:1]}).matrix[0], encoded.matrix[5])


def test_short_titles_are_text_when_they_are_all_there_is():
    words = ["".join(letters).title() for letters in np.random.default_rng(1).choice(list("abcdef"), (90, 9))]
    titles, truth = documents([words[:30], words[30:60], words[60:]], 300, 3)
    assert agreement(fit({"id": np.arange(300), "t": titles})[1].matrix, truth) == 1


def test_a_text_gets_the_same_features_whether_or_not_the_others_repeat():
    texts = pl.Series([*documents(TOPICS, 200, 6)[0], None, "nothing shared"])
    coder = fit({"text": texts})[0].recipes[0].coder

    def features(values):
        block = coder.encode(values)
        return np.column_stack([block.table[block.lines], block.silent])

    once = features(texts)
    assert np.array_equal(features(pl.concat([texts] * 5)), np.tile(once, (5, 1)))
    assert once[:, -1].tolist() == [0] * 200 + [1, 1]


def test_wide_letters_are_normalised_among_plain_texts_and_blanks():
    texts = pl.Series(["Plain", None, "\uff37ide \ufb01ne"])
    assert words_of(texts).rows() == [(0, "plain"), (2, "wide"), (2, "fine")]
    assert texts[2] == "\uff37ide \ufb01ne"
