"""What the encoding tests share."""

import json
from datetime import datetime, timedelta

import numpy as np
import polars as pl
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from kinfold.table.encoding import Encoding
from kinfold.table.plan import PlanOptions
from kinfold.table.planner import fit_encoding, plan_columns
from kinfold.table.read import read_table
from kinfold.table.source import ReadOptions

READ = ReadOptions()
TOPICS = [
    ["invoice", "refund", "payment", "charge", "billing", "receipt"],
    ["crash", "error", "freeze", "login", "update", "screen"],
    ["parcel", "courier", "delivery", "late", "tracking", "damaged"],
]


def table(source):
    return read_table(pl.DataFrame(source) if isinstance(source, dict) else source)


def fit(source, **options):
    return fit_encoding(table(source), READ, PlanOptions(**options))


def encode(encoding, source):
    return encoding.encode(table(source), READ)


def plans(source, **options):
    return {plan.name: plan for plan in plan_columns(table(source), READ, PlanOptions(**options))}


def reloaded(encoding):
    data, arrays = encoding.to_data()
    return Encoding.from_data(json.loads(json.dumps(data, allow_nan=False)), arrays)


def agreement(matrix, truth, restarts=10):
    labels = KMeans(len(set(truth)), n_init=restarts, random_state=0).fit_predict(matrix)
    return adjusted_rand_score(truth, labels)


def blobs(rng, centers, sizes):
    truth = np.repeat(np.arange(len(centers)), sizes)
    points = np.array(centers, dtype=float)[truth] + rng.normal(size=(len(truth), len(centers[0])))
    return points, truth


def mixed(n_rows, seed=0):
    """A table with every kind of column, blanks, a near-duplicate and a typo."""
    rng = np.random.default_rng(seed)
    spend = rng.lognormal(4, 1.2, n_rows)
    height = rng.normal(170, 9, n_rows)
    height[0] = 17_000
    start = datetime(2024, 1, 1)
    return pl.DataFrame(
        {
            "spend": spend,
            "tax": spend * 0.2,
            "height": np.where(rng.random(n_rows) < 0.1, np.nan, height),
            "kids": rng.integers(3, size=n_rows),
            "region": [["north", "North ", "south", "east", None][i] for i in rng.integers(5, size=n_rows)],
            "placed": [start + timedelta(minutes=int(m)) for m in rng.integers(500_000, size=n_rows)],
            "note": [" ".join(rng.choice(TOPICS[topic], 4)) for topic in rng.integers(3, size=n_rows)],
        }
    )
