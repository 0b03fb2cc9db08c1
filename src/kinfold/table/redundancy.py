"""Columns that repeat one another count once between them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from kinfold.arrays import Array
from kinfold.table.features.categories import CategoryCoder
from kinfold.table.recipe import Recipe, feature_slices

_ALIKE = 0.98  # correlation between two features
_ROWS, _CELLS = 30_000, 4_000_000
_MOST_FEATURES = 2000  # beyond this the columns are a spectrum or an embedding, and overlap by design


def count_once(
    recipes: Sequence[Recipe], values: Mapping[str, pl.Series], weights: Array | None
) -> dict[str, tuple[Recipe, list[str], list[str]]]:
    """For each number or category column that repeats others: its new recipe, twins and echoed levels."""
    recipes = [recipe for recipe in recipes if recipe.kind in ("number", "category")]
    slices = feature_slices(recipes)
    if len(recipes) < 2 or slices[-1].stop > _MOST_FEATURES:
        return {}
    owners = np.repeat(np.arange(len(recipes)), [len(recipe.gains) for recipe in recipes])
    correlations = _correlations(recipes, values, weights)
    correlations[owners[:, None] == owners] = 0
    echoes = _echoes(recipes, owners, correlations >= _ALIKE)
    twins = (np.abs(correlations) >= _ALIKE) & ~echoes

    changed = {}
    for recipe, features in zip(recipes, slices, strict=True):
        echoed = echoes[features]
        others = owners[twins[features][~echoed].any(axis=0)]
        if len(others) == 0 and not echoed.any():
            continue
        # Columns are counted, not features: a yes/no column matches a twin on both of its levels.
        copies = np.array([1 + len(np.unique(owners[row])) for row in twins[features]])
        coder, levels = recipe.coder, []
        if isinstance(coder, CategoryCoder) and echoed.any():
            coder = coder.with_echoes(echoed)
            levels = list(coder.echoes)
        shared = replace(recipe, coder=coder, gains=(recipe.gains / np.sqrt(copies))[~echoed])
        changed[recipe.name] = shared, [recipes[owner].name for owner in np.unique(others)], levels
    return changed


def _correlations(recipes: Sequence[Recipe], values: Mapping[str, pl.Series], weights: Array | None) -> Array:
    columns = [values[recipe.name] for recipe in recipes]
    slices = feature_slices(recipes)
    size = min(_ROWS, _CELLS // slices[-1].stop)
    if len(columns[0]) > size:
        # Even steps through the rows in order of their hashes: a sample that row order cannot change.
        hashes = pl.DataFrame({str(place): column for place, column in enumerate(columns)}).hash_rows()
        rows = np.argsort(hashes.to_numpy())[:: -(-len(hashes) // size)]
        columns = [column.gather(rows) for column in columns]
        weights = None if weights is None else weights[rows]
    features = np.empty((len(columns[0]), slices[-1].stop), order="F")
    for recipe, column, place in zip(recipes, columns, slices, strict=True):
        recipe.write(column, features[:, place])
    shares = np.ones(len(features)) if weights is None else weights
    features -= np.average(features, axis=0, weights=shares)
    features *= np.sqrt(shares)[:, None]
    with threadpool_limits(1, "blas"):  # on a busy machine, its threads wait far longer than the work takes
        products = features.T @ features
    lengths = np.sqrt(np.maximum(np.diag(products), 1e-12))
    # In a handful of rows, unrelated columns agree by chance.
    return np.asarray(products / lengths / lengths[:, None] * (shares.sum() >= 10))


def _echoes(recipes: Sequence[Recipe], owners: Array, same: Array) -> Array:
    """Levels such as "No internet service", which restate a level of a column that is otherwise different.

    The column with the fewest levels keeps the fact; among equals, the one that words it its own way.
    """
    is_level = np.array([recipe.kind == "category" for recipe in recipes])[owners]
    same = same & is_level & is_level[:, None]
    labels = [label for recipe in recipes for label in recipe.coder.labels]
    widths = np.bincount(owners)

    def standing(feature: int) -> tuple[int, int, str]:
        repeats = sum(labels[twin] == labels[feature] for twin in np.flatnonzero(same[feature]))
        return widths[owners[feature]], repeats, recipes[owners[feature]].name

    echoes = np.zeros(len(owners), dtype=bool)
    for feature in np.flatnonzero(same.any(axis=1)).tolist():
        echoes[feature] = min(map(standing, np.flatnonzero(same[feature]).tolist())) < standing(feature)
    own_levels = np.bincount(owners, ~same.any(axis=1))
    return np.asarray(echoes & (own_levels >= 2)[owners])
