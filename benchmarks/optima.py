"""How close the default fit comes to published minimum sums of squares.

    python benchmarks/optima.py FOLDER

FOLDER holds best_known.csv (dataset, k, objective), a NAME.txt for each set with "n d" on its first line,
and the UCI skin data as skin.tsv.gz.
"""

import csv
import sys
from pathlib import Path

import numpy as np

from kinfold import KMeans


def gaps(folder, seed):
    """Each case's cost above the published one, as a share; 0 where it is lower."""
    tables = {"skin": np.loadtxt(folder / "skin.tsv.gz")[:, :3]}
    for case in csv.DictReader((folder / "best_known.csv").read_text().splitlines()):
        if (name := case["dataset"]) not in tables:
            tables[name] = np.loadtxt(folder / f"{name}.txt", skiprows=1)
        cost = KMeans(int(case["k"]), random_state=seed).fit(tables[name]).inertia_
        yield max(0, cost / float(case["objective"]) - 1)


if __name__ == "__main__":
    found = np.array([list(gaps(Path(sys.argv[1]), seed)) for seed in range(5)])
    print(f"{found.shape[1]} cases, 5 seeds: mean {found.mean():.3%}, worst {found.max():.2%}")
