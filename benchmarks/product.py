"""Times whole commands, each as a process, beside what they replace. Run it on a quiet machine.

python benchmarks/product.py [flights small checks]
"""

import os
import sys
import tempfile
from pathlib import Path

import workloads
from printing import header, row
from processes import run

LEFT_OUT = ["year", "tailnum", "dest", "time_hour", "flight"]

BY_HAND = f"""
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score
from sklearn.preprocessing import StandardScaler
table = pd.get_dummies(pd.read_csv("flights.csv").drop(columns={LEFT_OUT}))
rows = StandardScaler().fit_transform(table.fillna(table.median()))
for k in range(2, 11):
    silhouette_score(rows, KMeans(k, n_init=10, random_state=0).fit_predict(rows), sample_size=10_000)
"""

# The checks of a default fit: a sweep with silhouettes, refits on resamples, and the verdict.
CHECKS = """
import sys, time, numpy as np, workloads
rows, rng = workloads.blobs(int(sys.argv[2]), 12, 5, 1.5), np.random.default_rng(0)
if sys.argv[1] == "kinfold":
    from kinfold.assess.choice import choose_k
    from kinfold.assess.stability import measure_stability
    from kinfold.assess.verdict import judge
    from kinfold.methods import fit_method
    def check():
        choice = choose_k(rows, rng)
        fitted = fit_method("kmeans", rows, choice.k, None, rng, start=choice.centers)
        judge(rows, fitted.labels, measure_stability(rows, fitted, None, rng).jaccard, rng)
    check()
else:
    from sklearn.cluster import KMeans
    from sklearn.metrics import silhouette_score
    def check():
        fits = {k: KMeans(k, n_init=10).fit_predict(rows) for k in range(2, 11)}
        k = max(fits, key=lambda k: silhouette_score(rows, fits[k], sample_size=10_000))
        for _ in range(20):
            KMeans(k, n_init=10).fit(rows[rng.integers(len(rows), size=len(rows))]).predict(rows)
began = time.perf_counter()
check()
print(time.perf_counter() - began)
"""


def best_of(count, *arguments):
    return min(run(*arguments).seconds for _ in range(count))


def flights():
    ours = best_of(4, "-m", "kinfold", "fit", "flights.csv", *(f"--ignore={name}" for name in LEFT_OUT))
    theirs = best_of(1, "-c", BY_HAND)
    header("336,776 flights", "seconds")
    row("kinfold fit", f"{ours:.2f}")
    row("pandas and scikit-learn script", f"{theirs:.1f} ({theirs / ours:.1f}x)")


def small():
    lines = Path("flights.csv").read_text().splitlines()
    Path("small.csv").write_text("\n".join([lines[0], *lines[1::337]]))
    fit = "-m", "kinfold", "fit", "small.csv"
    imports = best_of(5, "-c", "import pandas, sklearn.cluster")
    header("1,000 flights", "seconds", "times the import")
    for name, seconds in [
        ("import pandas, sklearn.cluster", imports),
        ("kinfold --help", best_of(5, "-m", "kinfold", "--help")),
        ("kinfold fit", best_of(4, *fit)),
        ("kinfold fit, first run", run(*fit, NUMBA_CACHE_DIR="empty").seconds),
    ]:
        row(name, f"{seconds:.2f}", f"{seconds / imports:.1f}")


def checks():
    header("rows x 12", "kinfold s", "scikit-learn s", "speed-up")
    for n in (1000, 20_000, 300_000):
        here = {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parent), *sys.path])}
        ours, theirs = (
            float(run("-c", CHECKS, name, str(n), **here).output) for name in ("kinfold", "sklearn")
        )
        row(f"{n:,}", f"{ours:.2f}", f"{theirs:.1f}", f"{theirs / ours:.0f}x")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("flights.csv").write_bytes(workloads.flights_csv())
        for table in (flights, small, checks):
            if table.__name__ in sys.argv[1:] or len(sys.argv) == 1:
                table()
