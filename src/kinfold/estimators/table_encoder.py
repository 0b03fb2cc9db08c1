"""The table encoding as a scikit-learn transformer."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from kinfold.arrays import Array
from kinfold.errors import InputError
from kinfold.table.plan import Encoded, PlanOptions
from kinfold.table.planner import fit_encoding
from kinfold.table.read import read_table
from kinfold.table.source import ReadOptions, Table

_WEIGHT_COLUMN = "\0sample_weight"  # a name that no header can have


class TableEncoder(TransformerMixin, BaseEstimator):
    """Turn a table of numbers, categories, dates and text into the matrix that `kinfold.fit` clusters.

    `X` is a path, a pandas, Polars or Arrow table, or an array. New rows are matched by column name.

    Parameters
    ----------
    scale : "auto", "standard", "minmax", "robust" or "none"
        How numbers are scaled. All but "auto" are the textbook formula.
    use, ignore : column names
        The only columns to use, and columns to leave out.
    types : mapping of column name to "number", "category", "date" or "text"
    weights : mapping of column name to a factor for its features
    country : a code such as "US" or "CA-ON", whose public holidays count as days off
    word_vectors : path of a GloVe or word2vec text file, to use in place of TF-IDF
    text_model : name or folder of an ONNX sentence model, likewise; needs the `text` extra
    sheet, encoding, decimal, date_order, missing
        How to read the table, as for `kinfold.fit`.

    Attributes
    ----------
    columns_ : each column's name, kind, use, reason, treatment and slice of features
    encoding_ : the fitted encoding
    feature_names_in_, n_features_in_ : the training table's columns
    """

    def __init__(
        self,
        scale: str = "auto",
        *,
        use: Sequence[str] = (),
        ignore: Sequence[str] = (),
        types: Mapping[str, str] | None = None,
        weights: Mapping[str, float] | None = None,
        country: str | None = None,
        word_vectors: str | Path | None = None,
        text_model: str | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
        decimal: str | None = None,
        date_order: str | None = None,
        missing: Sequence[str] = (),
    ) -> None:
        self.scale = scale
        self.use = use
        self.ignore = ignore
        self.types = types
        self.weights = weights
        self.country = country
        self.word_vectors = word_vectors
        self.text_model = text_model
        self.sheet = sheet
        self.encoding = encoding
        self.decimal = decimal
        self.date_order = date_order
        self.missing = missing

    def fit(self, X: Any, y: None = None, sample_weight: Any = None) -> Self:
        """Learn the encoding. A `sample_weight` of w acts as w copies of the row; `y` is never looked at."""
        self._fit(X, sample_weight)
        return self

    def fit_transform(self, X: Any, y: None = None, sample_weight: Any = None) -> Array:
        """Learn the encoding and return the table's matrix, reading the table once."""
        return self._fit(X, sample_weight)

    def transform(self, X: Any) -> Array:
        """Return one row of features for each data row. Doubts about the cells are issued as warnings."""
        check_is_fitted(self)
        read = self._read_options()
        table = read_table(X, read)
        if isinstance(X, np.ndarray) and X.dtype.names is None:
            table = self._named_by_position(table)
        return _reported(table, self.encoding_.encode(table, read))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Each feature's name, which starts with its source column's."""
        check_is_fitted(self)
        return np.array(self.encoding_.feature_names, dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _read_options(self) -> ReadOptions:
        return ReadOptions(self.sheet, self.encoding, self.decimal, self.date_order, _several(self.missing))

    def _fit(self, X: Any, sample_weight: Any) -> Array:
        read = self._read_options()
        table = read_table(X, read)
        options = PlanOptions(
            use=_several(self.use),
            ignore=_several(self.ignore),
            types=self.types or {},
            weights=self.weights or {},
            scale=self.scale,
            row_weight=None if sample_weight is None else _WEIGHT_COLUMN,
            country=self.country,
            word_vectors=self.word_vectors,
            text_model=self.text_model,
        )
        weighted = table if sample_weight is None else _with_weights(table, sample_weight)
        self.encoding_, encoded = fit_encoding(weighted, read, options)
        self.columns_ = self.encoding_.columns[: table.frame.width]
        self.feature_names_in_ = np.array(table.frame.columns, dtype=object)
        self.n_features_in_ = table.frame.width
        return _reported(table, encoded)

    def _named_by_position(self, table: Table) -> Table:
        if table.frame.width != self.n_features_in_:
            raise InputError(
                f"X has {table.frame.width} features, but TableEncoder is expecting {self.n_features_in_} "
                "features as input. An array has no column names, so it must have every training column."
            )
        frame = table.frame.clone()
        frame.columns = self.feature_names_in_.tolist()
        return replace(table, frame=frame)


def _several(names: Sequence[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def _with_weights(table: Table, sample_weight: Any) -> Table:
    weights = np.asarray(sample_weight, dtype=np.float64)
    fits = weights.shape == (table.frame.height,)
    if not (fits and np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise InputError(
            f"sample_weight must hold a finite weight of 0 or more for each of the {table.frame.height:,} "
            "rows, and not all of them zero."
        )
    return replace(table, frame=table.frame.hstack([pl.Series(_WEIGHT_COLUMN, weights)]))


def _reported(table: Table, encoded: Encoded) -> Array:
    for message in table.notes + encoded.warnings:
        warnings.warn(message, stacklevel=4)
    return encoded.matrix
