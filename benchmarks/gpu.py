"""Check the GPU back end on a card, and time it beside flash-kmeans and flashlib.

    python benchmarks/gpu.py [check] [lloyd] [default] [calls] [first]

With no part named, all run. Rows are float32 and already on the card, unless a column says otherwise.
"""

# ruff: noqa: B023  (each lambda is called before its loop goes on)

import argparse
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
from printing import header, row

SHAPES = [
    (20_000_000, 16, 8),
    (20_000_000, 16, 256),
    (4_000_000, 128, 64),
    (4_000_000, 128, 1024),
    (1_000_000, 768, 1024),
]
STEPS = 30
CHECKS = ["tests/backends/gpu", "tests/backends/test_contract.py", "-k", "gpu"]
FIRST_CALL = """
import time, torch
from kinfold import KMeans
rows = torch.randn(1_000_000, 128, device="cuda")
for model in KMeans(256, init=rows[:256], max_iter=30), KMeans(256, random_state=0):
    begun = time.perf_counter()
    model.fit(rows)
    print(time.perf_counter() - begun)
"""


def overlapping(n, d, k, seed=0):
    """k round groups of deviation 1, close enough to overlap at any d and k; and k of the rows."""
    options = {"generator": torch.Generator("cuda").manual_seed(seed), "device": "cuda"}
    centers = torch.randn(k, d, **options) * math.sqrt((2 + 2 * math.log(k)) / d)
    rows = torch.randn(n, d, **options).add_(centers[torch.randint(k, (n,), **options)])
    return rows, rows[:k].clone()


def peers():
    """Each takes (rows, k, steps, tolerance, start) and gives (labels, centers, steps taken)."""
    from flash_kmeans import batch_kmeans_Euclid
    from flashlib.primitives.kmeans import flash_kmeans

    def wrapped(fit):
        def call(rows, k, steps, tolerance=0.0, start=None):
            start = None if start is None else start.to(rows.dtype, copy=True)[None]
            labels, centers, taken = fit(rows[None], k, max_iters=steps, tol=tolerance, init_centroids=start)
            return labels[0], centers[0], taken

        return call

    return {"flash-kmeans": wrapped(batch_kmeans_Euclid), "flashlib": wrapped(flash_kmeans)}


def timed(call, repeats=3, warm=True):
    """The median in milliseconds, and the last result."""
    times = []
    for _ in range(warm + repeats):
        torch.cuda.synchronize()
        begun = time.perf_counter()
        result = call()
        torch.cuda.synchronize()
        times.append(1000 * (time.perf_counter() - begun))
    return statistics.median(times[warm:]), result


def oracle(rows, centers, labels=None):
    """In float64: the cost at these centers, and how many labels are not the nearest by over 1e-12."""
    centers, cost, misses = torch.as_tensor(centers, device="cuda").double(), 0.0, 0
    for start in range(0, len(rows), 250_000):
        part = rows[start : start + 250_000].double()
        costs = torch.addmm(centers.square().sum(1), part, centers.T, alpha=-2)
        least, squares = costs.amin(1), part.square().sum(1)
        cost += float((least + squares).sum())
        if labels is not None:
            chosen = costs.gather(1, labels[start : start + 250_000, None].long())[:, 0]
            misses += int((chosen - least > 1e-12 * squares).sum())
    return cost, misses


def ceilings():
    """Bytes and float16 operations in a millisecond."""
    source, square = torch.rand(2**29, device="cuda"), torch.randn(8192, 8192, device="cuda").half()
    copy, product = timed(source.clone, 9)[0], timed(lambda: square @ square, 9)[0]
    return 2 * source.nbytes / copy, 2 * 8192**3 / product


def name(n, d, k):
    return f"{n / 1e6:g}M x {d}, k = {k}"


def geometric_mean(ratios):
    print(f"\nGeometric mean {statistics.geometric_mean(ratios):.1f}x, worst {min(ratios):.1f}x.")


def lloyd():
    from kinfold import KMeans

    (bandwidth, rate), ratios, others, details = ceilings(), [], peers(), []
    print(f"\nCeilings: {bandwidth / 1e9:.2f} TB/s, {rate / 1e9:.0f} TFLOP/s in float16.")
    header("30 iterations, ms", "kinfold", *others, "Lead", *(f"{peer}, float16" for peer in others))
    for n, d, k in SHAPES:
        rows, start = overlapping(n, d, k)
        model = KMeans(k, init=start, max_iter=STEPS, tol=0, device="cuda")
        ours = timed(lambda: model.fit(rows))[0]
        single, half = (
            [timed(lambda: fit(data, k, STEPS, start=start))[0] for fit in others.values()]
            for data in (rows, rows.half())
        )
        ratios.append(min(single) / ours)
        early = "" if model.n_iter_ == STEPS else f" (no row moved after {model.n_iter_})"
        times = (f"{ms:.0f}" for ms in single)
        row(name(n, d, k), f"{ours:.1f}{early}", *times, f"{ratios[-1]:.1f}x", *(f"{ms:.0f}" for ms in half))

        centers = torch.as_tensor(model.cluster_centers_, device="cuda")
        labels = [model.labels_] + [fit(rows, k, 1, start=centers)[0] for fit in others.values()]
        misses = [f"{oracle(rows, centers, some)[1] / n * 1e6:,.4g}" for some in labels]
        floor, bound = max((rows.nbytes / bandwidth, "memory"), (2 * n * d * k / rate, "arithmetic"))
        on_host = rows.cpu().numpy()
        from_host = timed(lambda: model.fit(on_host), 2)[0]
        distance = f"{ours / (STEPS * floor):.2f}x"
        details.append(
            (name(n, d, k), *misses, f"{STEPS * floor:.0f} ({bound})", distance, f"{from_host:.0f}")
        )
    geometric_mean(ratios)
    wrong = (f"Wrong labels per million: {who}" for who in ("kinfold", *others))
    header("", *wrong, "Floor of 30 full passes, ms", "kinfold / floor", "From host memory, ms")
    for cells in details:
        row(*cells)


def default():
    from kinfold import KMeans

    ratios, others = [], peers()
    header(
        "Default fit",
        "kinfold, ms",
        *(f"{peer}, ms (steps)" for peer in others),
        "Lead",
        "Cost against theirs",
    )
    for n, d, k in SHAPES:
        rows, _ = overlapping(n, d, k, seed=1)
        ours, model = timed(lambda: KMeans(k, random_state=0).fit(rows))
        again = KMeans(k, random_state=0).fit(rows)
        assert (again.cluster_centers_ == model.cluster_centers_).all() and again.labels_.equal(model.labels_)
        cost, misses = oracle(rows, model.cluster_centers_, model.labels_)
        assert misses == 0 and math.isclose(cost, model.inertia_, rel_tol=1e-9)
        theirs = []
        for fit in others.values():
            fit(rows, k, 2)
            torch.manual_seed(0)
            ms, (_, centers, taken) = timed(lambda: fit(rows, k, 300, 1e-3), 1, warm=False)
            theirs.append((ms, taken, oracle(rows, centers)[0]))
        ratios.append(min(theirs)[0] / ours)
        gap = cost / min(one[2] for one in theirs) - 1
        times = (f"{ms:.0f} ({taken})" for ms, taken, _ in theirs)
        row(name(n, d, k), f"{ours:.0f}", *times, f"{ratios[-1]:.1f}x", f"{gap:+.4%}")
    geometric_mean(ratios)


def calls():
    from kinfold import KMeans, silhouette_score

    header("ms", "predict", "transform of 100,000 rows", "Silhouette of 100,000 rows")
    for n, d, k in SHAPES:
        rows, start = overlapping(n, d, k)
        model = KMeans(k, init=start, max_iter=2).fit(rows)
        some, labels = rows[:100_000], model.labels_[:100_000]
        uses = (model.predict, rows), (model.transform, some), (silhouette_score, some, labels)
        row(name(n, d, k), *(f"{timed(lambda: use(*data), 1)[0]:.1f}" for use, *data in uses))


def first():
    header("First call in a process, s (1M x 128, k = 256)", "30 iterations", "Then the default fit")
    with tempfile.TemporaryDirectory() as empty:
        variables = os.environ | {"TRITON_CACHE_DIR": empty, "NUMBA_CACHE_DIR": empty}
        for case in ("Nothing compiled yet", "Compiled earlier"):
            output = subprocess.check_output([sys.executable, "-c", FIRST_CALL], env=variables)
            row(case, *(f"{float(seconds):.1f}" for seconds in output.split()))


def check():
    subprocess.run(
        [sys.executable, "-m", "pytest", "-n", "8", *CHECKS], cwd=Path(__file__).parents[1], check=True
    )


def main():
    parts = {part.__name__: part for part in (check, lloyd, default, calls, first)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="part")
    chosen = parser.parse_args().parts or parts
    if unknown := set(chosen) - set(parts):
        parser.error(f"there is no part {unknown.pop()}")
    if not torch.cuda.is_available():
        parser.error("there is no GPU to check")
    import triton

    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, Triton {triton.__version__}")
    for part in chosen:
        parts[part]()


if __name__ == "__main__":
    main()
