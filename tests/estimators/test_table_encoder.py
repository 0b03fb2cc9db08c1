import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

from kinfold import InputError, TableEncoder
from tests.table.encoding_helpers import fit, mixed


@pytest.mark.parametrize("kind", ["polars", "pandas", "arrow", "path"])
def test_every_kind_of_table_gives_the_pipelines_matrix(kind, tmp_path):
    frame = mixed(150)
    frame.write_parquet(path := tmp_path / "table.parquet")
    source = {"polars": frame, "pandas": frame.to_pandas(), "arrow": frame.to_arrow(), "path": path}[kind]
    expected = fit(frame, ignore=("kids",), weights={"region": 2})[1].matrix
    encoder = TableEncoder(ignore="kids", weights={"region": 2})
    np.testing.assert_array_equal(encoder.fit_transform(source), expected)
    np.testing.assert_array_equal(encoder.transform(source), expected)
    assert encoder.feature_names_in_.tolist() == [plan.name for plan in encoder.columns_] == frame.columns


def test_it_works_in_a_pipeline_and_survives_cloning_and_pickling():
    frame = mixed(150).to_pandas()
    pipeline = clone(make_pipeline(TableEncoder(scale="robust"), KMeans(3, random_state=0))).fit(frame)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(pipeline)).predict(frame), pipeline[-1].labels_)


def test_pandas_output_has_feature_names_and_the_input_index():
    frame = mixed(150).to_pandas()[["spend", "kids"]].iloc[::-1]
    output = TableEncoder().set_output(transform="pandas").fit_transform(frame)
    assert output.columns.tolist() == ["spend", "kids=0", "kids=1", "kids=2"]
    assert output.index.equals(frame.index)


def test_sample_weights_are_copies():
    rng = np.random.default_rng(0)
    points, copies = rng.lognormal(size=(80, 3)), rng.integers(4, size=80)
    weighted = TableEncoder().fit(points, sample_weight=copies)
    repeated = TableEncoder().fit(points.repeat(copies, axis=0))
    np.testing.assert_allclose(weighted.transform(points), repeated.transform(points))
    assert len(weighted.columns_) == weighted.n_features_in_ == 3
    with pytest.raises(InputError, match="each of the 80 rows"):
        TableEncoder().fit(points, sample_weight=copies[1:])


def test_misuse_and_doubts_are_reported():
    frame = mixed(150)
    with pytest.raises(NotFittedError):
        TableEncoder().transform(frame)
    encoder = TableEncoder().fit(frame)
    with pytest.raises(InputError, match="expecting 7 features"):
        encoder.transform(np.ones((2, 3)))
    frame[0, "region"] = "west"
    with pytest.warns(UserWarning, match="'west'"):
        encoder.transform(frame)
