"""summary.json: a study's figures for other programs. A figure that was not computed is absent."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from kinfold.explain.result import MEDIAN, NumberProfile, Profile
from kinfold.study.inspection import describe_column
from kinfold.study.lineage import Lineage
from kinfold.study.result import Result

_SAMPLED = (
    *("k", "verdict", "silhouette", "silhouette_2d", "explained_variance", "truth", "choice", "sweep"),
    *("clusters.name", "clusters.stability", "clusters.silhouette", "clusters.rules", "clusters.described"),
    *("columns", "previous"),
)


def summarise(result: Result) -> dict[str, Any]:
    scores, explanation, choice = result.scores, result.explanation, result.choice
    influence = {each.column: each.share for each in explanation.influence}
    summary = {
        "rows": result.rows,
        "sample": result.sample_size and {"rows": result.sample_size, "fields": _SAMPLED},
        "k": result.k,
        "verdict": result.verdict.name,
        "verdict_reason": result.verdict.sentence,
        "method": result.options.method,
        "scale": result.options.scale,
        "inertia": scores.inertia,
        "silhouette": scores.silhouette,
        "silhouette_2d": scores.silhouette_2d,
        "silhouette_estimated": scores.estimated,
        "explained_variance": explanation.projection.explained_variance,
        "truth": result.truth and vars(result.truth),
        "choice": choice and _without(choice, "k", "sweep", "sample", "warnings"),
        "sweep": choice and [_without(point, "centers", "labels") for point in choice.sweep],
        "clusters": _clusters(result),
        "noise": explanation.noise and explanation.noise.size,
        "unassigned": explanation.unassigned,
        "outliers": explanation.outlier_count,
        "size_loss": scores.size_loss,
        "columns": [
            describe_column(each) | {"influence": influence.get(each.name, 0.0)} for each in result.columns
        ],
        "previous": result.lineage and _lineage(result.lineage),
        "comparison": result.comparison and result.comparison.to_json(),
        "warnings": result.warnings,
        "notes": result.notes,
        "command": result.command,
        "seed": result.options.seed,
        "version": result.version,
    }
    plain: dict[str, Any] = _plain(summary)
    return plain


def _clusters(result: Result) -> list[dict[str, Any]]:
    return [
        {
            "id": cluster.id,
            "name": cluster.name,
            "size": cluster.size,
            "share": cluster.share,
            "stability": result.scores.stability[cluster.id],
            "silhouette": result.scores.silhouettes.get(cluster.id),
            "rules": [asdict(rule) for rule in cluster.rules],
            "described": [_described(each, group) for each in result.explanation.described] or None,
        }
        for group, cluster in enumerate(result.explanation.clusters)
    ]


def _described(profile: Profile, group: int) -> dict[str, Any]:
    if isinstance(profile, NumberProfile):
        return {
            "column": profile.column,
            "mean": profile.means[group],
            "median": profile.quantiles[group, MEDIAN],
        }
    return {"column": profile.column, "shares": dict(zip(profile.levels, profile.shares[group], strict=True))}


def _lineage(lineage: Lineage) -> dict[str, Any]:
    return {
        **_without(lineage, "old_names", "splits", "merges"),
        "old_ids": list(lineage.old_names),
        "splits": [{"from": old, "into": new} for old, new in lineage.splits.items()],
        "merges": [{"from": old, "into": new} for new, old in lineage.merges.items()],
    }


def _without(value: object, *names: str) -> dict[str, Any]:
    return {name: each for name, each in vars(value).items() if name not in names}


def _plain(value: Any) -> Any:
    """Python's own types, without the fields that are None or not finite, which JSON cannot say."""
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, Mapping):
        return {name: plain for name, each in value.items() if (plain := _plain(each)) is not None}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
