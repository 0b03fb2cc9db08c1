"""Small tables with known groups."""

import json
from pathlib import Path

import numpy as np
import polars as pl

CORNERS = ((0, 0), (10, 0), (0, 10), (10, 10))


def blobs(sizes, seed=0, centers=CORNERS):
    """Round groups of standard deviation 1, one after the other."""
    points = np.repeat(np.array(centers[: len(sizes)], dtype=float), sizes, axis=0)
    points += np.random.default_rng(seed).normal(size=points.shape)
    return pl.DataFrame(points, schema=["x", "y"], orient="row")


def customers(rows, seed=0):
    """Three segments in skewed amounts, counts and categories, with an id and some blanks."""
    rng = np.random.default_rng(seed)
    segment = rng.choice(3, rows, p=(0.5, 0.3, 0.2))
    income = rng.normal(30 + 25 * segment, 4).round(1)
    return pl.DataFrame(
        {
            "id": [f"C{seed}-{i:06}" for i in range(rows)],
            "spend": rng.lognormal(3 + 1.5 * segment, 0.3).round(2),
            "income": pl.Series(np.where(rng.random(rows) < 0.03, np.nan, income), nan_to_null=True),
            "visits": rng.poisson(np.array([20, 4, 40])[segment]),
            "region": rng.choice(["north", "south", "east"], rows),
        }
    )


def summary_in(folder):
    return json.loads((Path(folder) / "summary.json").read_text())


def clusters_in(path):
    return pl.read_csv(path, infer_schema_length=None)["cluster"].to_list()
