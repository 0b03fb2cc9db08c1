"""Times kinfold's engine beside its peers and prints Markdown tables. Run it on a quiet machine.

    python benchmarks/engine.py [lloyd avx2 default calls shapes] [--only TEXT] [--chart FILE]

A peer that is not installed is left out.
"""

import argparse
import json
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from statistics import geometric_mean, mean

import workloads
from printing import header, row
from processes import run

PEERS = {
    "sklearn": "sklearn",
    "elkan": "sklearn",
    "intelex": "sklearnex",
    "faiss": "faiss",
    "superkmeans": "superkmeans",
}
CALLS = [
    *(("plain", f"wine-{k}-f8") for k in (3, 8)),
    *((task, "documents-20-f8") for task in ("lloyd", "plain", "predict", "minibatch")),
    *(
        (task, workload)
        for task in ("predict", "transform", "minibatch")
        for workload in ("wine-3-f8", "flights-8-f8", "flights-100-f4", "fashion-10-f4", "fashion-256-f4")
    ),
    *(("silhouette", f"25000x{d}-8-{dtype}") for d in (12, 64) for dtype in ("f4", "f8")),
]
SHAPES = [
    f"{n}x{d}-{k}-f4"
    for n, d, ks in [
        (2000, 2, (3, 200)),
        (2000, 300, (3, 200)),
        (100_000, 1, (5,)),
        (100_000, 2, (2, 1000)),
        (100_000, 9, (33, 1000)),
        (100_000, 31, (4, 300)),
        (100_000, 50, (30, 130)),
        (30_000, 384, (2, 24, 100)),
        (5000, 5000, (8, 64)),
    ]
    for k in ks
]


def child(script, *arguments, **variables):
    """The JSON that a script prints last, in a process of its own."""
    return json.loads(run(Path(__file__).with_name(script), *arguments, **variables).output.splitlines()[-1])


def race(task, workload, peers):
    names = ["kinfold", *(peer for peer in peers if find_spec(PEERS.get(peer, peer)))]
    return {name: child("contenders.py", task, name, workload) for name in names}


def milliseconds(results, name):
    if name not in results:
        return "-"
    value = results[name]["seconds"] * 1000
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def cost_gap(results, name="kinfold"):
    if name not in results or results[name]["cost"] is None:
        return None
    return results[name]["cost"] / results["sklearn"]["cost"] - 1


def percent(share):
    return "-" if share is None else f"{share:+.3%}"


def lloyd(names, peers=tuple(PEERS)):
    """30 iterations from the same centers. The limit is what 31 passes without pruning must take."""
    limits, ratios = child("limits.py"), {}
    print(
        f"\nMemory {limits['bytes'] / 1e9:.0f} GB/s, float32 arithmetic {limits['flops'] / 1e9:.0f} GFLOP/s"
    )
    header("workload", "kinfold ms", *peers, "speed-up", "cost against sklearn", "time / limit")
    for name in names:
        results, (rows, k, _) = race("lloyd", name, peers), workloads.load(name)
        ours = results["kinfold"]["seconds"]
        ratios[name] = min(result["seconds"] for peer, result in results.items() if peer != "kinfold") / ours
        floors = {"memory": rows.nbytes / limits["bytes"], "arithmetic": 2 * rows.size * k / limits["flops"]}
        bound = max(floors, key=floors.get)
        times = (milliseconds(results, peer) for peer in ("kinfold", *peers))
        limit = f"{ours / (31 * floors[bound]):.2f} ({bound})"
        row(name, *times, f"{ratios[name]:.1f}x", percent(cost_gap(results)), limit)
    print(f"\nGeometric mean {geometric_mean(ratios.values()):.1f}x, worst {min(ratios.values()):.1f}x")
    return ratios


def avx2(names):
    """30 iterations with both kinfold and scikit-learn's BLAS held to AVX2, as on most laptops."""
    header("workload", "kinfold ms", "sklearn ms", "speed-up")
    held = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma", "OPENBLAS_CORETYPE": "Haswell"}
    ratios = []
    for name in names:
        results = {one: child("contenders.py", "lloyd", one, name, **held) for one in ("kinfold", "sklearn")}
        ratios.append(results["sklearn"]["seconds"] / results["kinfold"]["seconds"])
        row(name, milliseconds(results, "kinfold"), milliseconds(results, "sklearn"), f"{ratios[-1]:.1f}x")
    print(f"\nGeometric mean {geometric_mean(ratios):.1f}x, worst {min(ratios):.1f}x")


def default(names):
    """The default fit against ten restarts of scikit-learn."""
    header("workload", "kinfold ms", "sklearn ms", "speed-up", "cost", "fastkmeanspp ms", "its cost")
    ratios, gaps = [], []
    for name in names:
        results = race("default", name, ["sklearn", "fastkmeanspp"])
        ratios.append(results["sklearn"]["seconds"] / results["kinfold"]["seconds"])
        gaps.append(cost_gap(results))
        ours = milliseconds(results, "kinfold"), milliseconds(results, "sklearn"), f"{ratios[-1]:.0f}x"
        other = milliseconds(results, "fastkmeanspp"), percent(cost_gap(results, "fastkmeanspp"))
        row(name, *ours, percent(gaps[-1]), *other)
    print(f"\nGeometric mean {geometric_mean(ratios):.0f}x, mean cost {percent(mean(gaps))}")


def calls(cases):
    """Other public calls, each with both libraries' defaults."""
    header("call", "workload", "kinfold ms", "sklearn ms", "speed-up", "cost")
    for task, name in cases:
        results = race(task, name, ["sklearn"])
        ratio = results["sklearn"]["seconds"] / results["kinfold"]["seconds"]
        times = milliseconds(results, "kinfold"), milliseconds(results, "sklearn")
        row(task, name, *times, f"{ratio:.1f}x", percent(cost_gap(results)))


def draw(ratios, path):
    from matplotlib import pyplot

    figure, axes = pyplot.subplots(figsize=(7, 3.6), layout="constrained")
    bars = axes.barh(list(ratios)[::-1], list(ratios.values())[::-1], color="#0072B2")
    axes.bar_label(bars, fmt="%.1fx", padding=3)
    axes.axvline(1, color="#444444", linewidth=1)
    axes.set(title="30 Lloyd iterations", xlabel="Times as fast as the fastest peer (the line)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", nargs="*", default=["lloyd"], help="lloyd, avx2, default, calls or shapes")
    parser.add_argument("--only", default="", help="keep the cases whose name holds this text")
    parser.add_argument("--chart", help="draw the lloyd table into this picture")
    options = parser.parse_args()
    names = [name for name in workloads.WORKLOADS if workloads.FASHION.exists() or "fashion" not in name]
    tables = {
        "lloyd": (lloyd, names),
        "avx2": (avx2, names),
        "default": (default, names),
        "calls": (calls, CALLS),
        "shapes": (partial(lloyd, peers=("sklearn", "elkan")), SHAPES),
    }
    for table in options.tables:
        run, cases = tables[table]
        ratios = run([case for case in cases if options.only in str(case)])
        if table == "lloyd" and options.chart:
            draw(ratios, options.chart)


if __name__ == "__main__":
    main()
