"""Explain a labelling that the test chose, so that no clustering stands between it and the answer."""

import numpy as np
import polars as pl

from kinfold.explain.account import Membership, explain
from kinfold.table.plan import PlanOptions
from kinfold.table.planner import fit_encoding
from kinfold.table.read import read_table
from kinfold.table.source import ReadOptions


def explained(columns, labels, *, plan=None, outlier=None, order=None, **options):
    plan = PlanOptions(held_out=tuple(options.get("described", ())), **(plan or {}))
    encoding, encoded = fit_encoding(read_table(pl.DataFrame(columns), ReadOptions()), ReadOptions(), plan)
    labels = np.asarray(labels)
    ids = np.unique(labels[labels >= 0])
    away = np.column_stack(
        [np.linalg.norm(encoded.matrix - encoded.matrix[labels == id_].mean(axis=0), axis=1) for id_ in ids]
    )
    others = np.where(ids == labels[:, None], np.inf, away)
    membership = Membership(
        labels=labels,
        runner_up=np.where(np.isfinite(others.min(axis=1)), ids[others.argmin(axis=1)], -1),
        distance=away[np.arange(len(labels)), np.searchsorted(ids, labels)],
        runner_up_distance=others.min(axis=1),
        outlier=encoded.has_odd_cell if outlier is None else outlier,
    )
    order = np.random.default_rng(0).permutation(len(labels)) if order is None else order
    return explain(encoding.columns, encoded, membership, order, **options)


def profile(explanation, column, aspect=None):
    return next(
        each
        for each in (*explanation.profiles, *explanation.described)
        if each.column == column and getattr(each, "aspect", None) == aspect
    )


def blobs(centers, rows=100, seed=0):
    """Columns a, b, c... holding round groups, and their labels."""
    centers = np.asarray(centers, dtype=float)
    labels = np.repeat(np.arange(len(centers)), rows)
    points = centers[labels] + np.random.default_rng(seed).normal(size=(len(labels), centers.shape[1]))
    return dict(zip("abcdefghij", points.T, strict=False)), labels
