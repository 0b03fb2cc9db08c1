"""How good is the run that `kinfold compare` recommends? Mean ARI against known labels, k unknown.

    python -m benchmarks.compare [--part public|tuned|held-back] [--each]

A single method is that method with the default scaling and choice of k. The held-back families played
no part in designing the recommendation.
"""

import argparse
from collections import defaultdict

import numpy as np

from benchmarks import families, printing, shapes
from kinfold.assess.agreement import adjusted_rand
from kinfold.study.recommend import rank
from kinfold.study.trials import Grid, run_grid
from kinfold.table.plan import PlanOptions
from kinfold.table.read import read_table
from kinfold.table.source import ReadOptions

SINGLE = ("kmeans", "gmm", "ward", "hdbscan")
SIZES = ((400, 3), (1_000, 8))


def generated(held_back):
    for n, d in SIZES:
        rng = np.random.default_rng([n, held_back])
        for family in families.FAMILIES:
            if family.grouped and family.held_back == held_back:
                yield f"{family.name}, {n}", *family.make(rng, n, d)
        for name, make in (shapes.SHAPES_HELD_BACK if held_back else shapes.SHAPES).items():
            points, labels = shapes.stacked(make(rng, n))
            yield f"{name}, {n}", families.frame_of(points), labels


PARTS = {
    "public": lambda: ((each.name, each.frame, each.labels) for each in families.labelled_sets()),
    "tuned": lambda: generated(held_back=False),
    "held-back": lambda: generated(held_back=True),
}


def scores(frame, truth):
    """Return the ARI of each single method, of the recommended run and of the best run."""
    runs = run_grid(read_table(frame), ReadOptions(), PlanOptions(), Grid(), seed=0)
    ari = [adjusted_rand(trial.labels, truth[runs.rows]) for trial in runs.trials]
    plain = {
        trial.method: value
        for trial, value in zip(runs.trials, ari, strict=True)
        if trial.scale == "auto" and "auto" in trial.selects
    }
    best = rank(runs.trials, runs.sample, np.random.default_rng(0)).best
    return [*(plain[method] for method in SINGLE), ari[best], max(ari)]


def show(name, rows):
    means = np.mean(rows, axis=0)
    printing.row(
        name, len(rows), *(f"{value:.2f}" for value in means), f"{means[-2] - means[:-2].max():+.2f}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=PARTS, action="append")
    parser.add_argument("--each", action="store_true", help="also print a line for each table")
    arguments = parser.parse_args()
    printing.header("Sets", "Tables", *SINGLE, "Recommended", "Best run", "Gain")
    results = defaultdict(list)
    for part in arguments.part or PARTS:
        for name, frame, truth in PARTS[part]():
            results[part].append(scores(frame, truth))
            if arguments.each:
                show(name, results[part][-1:])
        show(part, results[part])
    show("all", [row for rows in results.values() for row in rows])


if __name__ == "__main__":
    main()
