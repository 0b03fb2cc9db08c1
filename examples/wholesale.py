"""Segment a wholesaler's customers twice: by the textbook recipe, and by kinfold's defaults.

    python examples/wholesale.py "Wholesale customers data.csv" [FOLDER]

The file is the UCI Wholesale customers data, by Margarida Cardoso.
"""

import argparse

import numpy as np
import polars as pl

import kinfold

SPEND = ["Fresh", "Milk", "Grocery", "Frozen", "Detergents_Paper", "Delicassen"]
LABELS = {
    "Channel": {1: "Hotel, restaurant or cafe", 2: "Retail"},
    "Region": {1: "Lisbon", 2: "Oporto", 3: "Other region"},
}


def textbook_matrix(customers):
    """Standardised spend, then unscaled dummies for the codes."""
    spend = customers.select(SPEND).to_numpy()
    dummies = [customers["Region"] == 2, customers["Region"] == 3, customers["Channel"] == 2]
    return np.column_stack([(spend - spend.mean(axis=0)) / spend.std(axis=0), *dummies])


def main():
    parser = argparse.ArgumentParser(description="The wholesale study.")
    parser.add_argument("table", help="the path of the public file")
    parser.add_argument("folder", nargs="?", help="where to write the report")
    arguments = parser.parse_args()

    matrix = textbook_matrix(pl.read_csv(arguments.table))
    print("By the textbook, long tails soon give single customers a cluster of their own:")
    for k in range(2, 21):
        fit = kinfold.KMeans(k, random_state=0).fit(matrix)
        smallest = np.bincount(fit.labels_).min()
        print(f"k = {k:2}: sum of squares {fit.inertia_:7.2f}, smallest cluster {smallest}")

    study = kinfold.fit(arguments.table, label=LABELS)
    print(f"\nBy default: {study.k} clusters, {study.verdict}. {study.summary['verdict_reason']}")
    for cluster in study.summary["clusters"]:
        print(f"  {cluster['size']:4}  {cluster['name']}")
    if arguments.folder:
        print(f"Open {study.save(arguments.folder) / 'report.html'}")


if __name__ == "__main__":
    main()
