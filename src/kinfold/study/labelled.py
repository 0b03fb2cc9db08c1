"""The user's rows with kinfold's columns beside them, as `fit` and `assign` both return them."""

import sys
from collections.abc import Mapping
from typing import Any

import polars as pl

from kinfold.explain.account import NOISE_NAME
from kinfold.methods import NOISE
from kinfold.study.our_columns import OUR_COLUMNS, kept_names, ours_among
from kinfold.study.placement import Placement

UNASSIGNED_NAME = "Unassigned"


def labelled(frame: pl.DataFrame, placed: Placement, names: Mapping[int, str]) -> pl.DataFrame:
    """Return the frame with OUR_COLUMNS at the end. A blank row has cluster -1 and no other figure."""
    cluster, runner_up = pl.Series(placed.labels, dtype=pl.Int32), pl.Series(placed.runner_up, dtype=pl.Int32)
    blank = pl.Series(placed.blank)
    ours = (
        cluster,
        cluster.replace_strict({**names, NOISE: NOISE_NAME}, return_dtype=pl.String).set(
            blank, UNASSIGNED_NAME
        ),
        pl.Series(placed.distance, dtype=pl.Float64).set(blank, None),
        runner_up.set(runner_up == NOISE, None),
        pl.Series(placed.confidence, dtype=pl.Float64).set(blank, None),
        pl.Series(placed.outlier),
    )
    headers = (*kept_names(frame.columns), *OUR_COLUMNS)
    return pl.DataFrame(dict(zip(headers, (*frame.get_columns(), *ours), strict=True)))


def renamed(names: Mapping[int, str]) -> pl.Expr:
    """The cluster_name column of labelled rows, under new names."""
    return pl.col("cluster").replace_strict(names, default=pl.col("cluster_name")).alias("cluster_name")


def like(source: Any, frame: pl.DataFrame, same_rows: bool) -> Any:
    """Return labelled rows as the kind of frame that `source` is, with its own columns and index."""
    pandas, arrow = sys.modules.get("pandas"), sys.modules.get("pyarrow")
    ours = ours_among(frame.columns)
    if pandas and isinstance(source, pandas.DataFrame | pandas.Series):
        own = pandas.DataFrame(source) if same_rows else pandas.DataFrame(index=range(frame.height))
        added = {cells.name: _for_pandas(pandas, cells) for cells in frame.get_columns()[own.shape[1] :]}
        own = own.rename(columns=dict(zip(own.columns, kept_names(list(own.columns), ours), strict=True)))
        return pandas.concat([own, pandas.DataFrame(added).set_axis(own.index)], axis=1)
    if arrow and isinstance(source, arrow.Table | arrow.RecordBatch):
        result = frame.to_arrow()
        for index, name in enumerate(kept_names(source.column_names, ours) if same_rows else ()):
            if index < result.num_columns and result.column_names[index] == name:
                result = result.set_column(index, name, arrow.chunked_array(source.column(index)))
        return result
    return frame.lazy() if isinstance(source, pl.LazyFrame) else frame


def _for_pandas(pandas: Any, cells: pl.Series) -> Any:
    """Through NumPy, because `to_pandas` needs pyarrow."""
    values = cells.to_numpy()
    return pandas.array(values, dtype="Int32") if cells.name == "runner_up" else values
