"""Choose k in all 13 dimensions, draw in two, and look at the cultivars only afterwards.

    python examples/wine.py FOLDER

The table is the UCI wine data (Forina and others), as scikit-learn ships it. With it saved as wine.csv, the
first part is `kinfold fit wine.csv --truth Class --scale standard -k 2..6 --select silhouette`.
"""

import argparse

import polars as pl
from sklearn.datasets import load_wine

import kinfold


def main():
    parser = argparse.ArgumentParser(description="The wine study.")
    parser.add_argument("folder", help="where to write the report")
    folder = parser.parse_args().folder

    data = load_wine()
    wine = pl.DataFrame(data.data, schema=data.feature_names).with_columns(Class=data.target + 1)

    study = kinfold.fit(wine, k=(2, 6), truth="Class", scale="standard", select="silhouette")
    summary = study.summary
    for point in summary["sweep"]:
        print(f"k = {point['k']}: inertia {point['inertia']:.4f}, silhouette {point['silhouette']:.6f}")
    print(f"Chosen: k = {study.k}, with sizes {[cluster['size'] for cluster in summary['clusters']]}")
    print(
        f"Silhouette {summary['silhouette']:.6f}, or {summary['silhouette_2d']:.6f} in the flattering plane"
    )
    print("The plane holds {:.4%} and {:.4%} of the variance".format(*summary["explained_variance"]))
    print(f"ARI against the cultivars: {summary['truth']['ari']:.6f}")
    print("Stability under resampling:", *(f"{cluster['stability']:.2f}" for cluster in summary["clusters"]))
    print(f"Open {study.save(folder) / 'report.html'}")

    print("\nDoes the answer survive other methods, scalings and criteria?")
    comparison = kinfold.compare(wine, truth="Class").result.comparison
    for each in comparison.candidates:
        print(
            f"{each.method:10}{each.scale:10}k = {each.k:<3} agreement {each.agreement:5.2f} ", *each.selects
        )
    print(comparison.finding)


if __name__ == "__main__":
    main()
