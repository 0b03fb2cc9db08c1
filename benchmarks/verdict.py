"""How often the automatic k and the verdict are right, through the default encoding.

python -m benchmarks.verdict [sets] [tuned] [held-back] [--repeats N] [--seed N] [--only NAME] [--misses]
"""

import argparse
import zlib
from dataclasses import dataclass

import numpy as np

from benchmarks.families import DATA, FAMILIES, encode, labelled_sets
from benchmarks.printing import header, row
from kinfold.assess.agreement import adjusted_rand
from kinfold.assess.stability import measure_stability
from kinfold.assess.verdict import judge
from kinfold.study.fitting import Problem, choose, fit_clusters
from kinfold.study.options import Options

SHAPES = (
    (100, 2),
    (100, 10),
    (150, 100),
    (300, 4),
    (500, 30),
    (1_000, 2),
    (2_000, 8),
    (1_000, 100),
    (10_000, 3),
)


@dataclass(frozen=True)
class Outcome:
    k: int
    verdict: str
    hinted: bool
    true_k: int | None
    ari: float | None


def assess(frame, truth, seed=0):
    """Do what a default fit does, up to the verdict."""
    rng = np.random.default_rng(seed)
    matrix, blocks = encode(frame)
    order = rng.permutation(len(matrix))
    matrix = matrix[order]
    problem = Problem(matrix, None, tuple(blocks), Options(seed=seed))
    choice = choose(problem, None)
    clustering = fit_clusters(problem, choice, None)
    jaccard = measure_stability(matrix, clustering, None, rng).jaccard
    verdict = judge(matrix, clustering.labels, jaccard, rng, blocks=blocks)
    known = (
        (None, None) if truth is None else (len(set(truth)), adjusted_rand(truth[order], clustering.labels))
    )
    return Outcome(choice.k, verdict.name, verdict.hint is not None, *known)


def share(flags):
    return f"{sum(flags)} of {len(flags)} ({np.mean(flags):.1%})" if flags else "-"


def report_sets(options):
    header("Set", "Convex", "True k", "k", "ARI", "Verdict", "Hint")
    right = []
    for found in labelled_sets():
        if options.only and found.name not in options.only:
            continue
        got = assess(found.frame, found.labels, options.seed)
        yes = {True: "yes", False: ""}
        row(found.name, yes[found.convex], got.true_k, got.k, f"{got.ari:.2f}", got.verdict, yes[got.hinted])
        right += [got.k == got.true_k] * found.convex
    print(f"\nTrue k on the convex sets: {share(right)}")


def report_families(options, held_back):
    header("Family", "Groups", "Natural", "True k", "Hint")
    totals = {False: [], True: []}
    for family in FAMILIES:
        if family.held_back != held_back or (options.only and family.name not in options.only):
            continue
        outcomes = []
        for number, shape in enumerate(SHAPES * options.repeats):
            rng = np.random.default_rng([options.seed, number, zlib.crc32(family.name.encode())])
            outcomes.append(got := assess(*family.make(rng, *shape), options.seed))
            wrong = (
                (got.verdict == "natural") != family.grouped or got.true_k not in (None, got.k) or got.hinted
            )
            if options.misses and (wrong if family.convex else not got.hinted):
                print("   ", shape, got)
        kind = ("convex" if family.convex else "bent") if family.grouped else "none"
        row(family.name, kind, *rates(outcomes))
        totals[family.grouped] += outcomes * family.convex
    row("**All without groups**", "none", *rates(totals[False]))
    row("**All with convex groups**", "convex", *rates(totals[True]))


def rates(outcomes):
    return (
        share([got.verdict == "natural" for got in outcomes]),
        share([got.k == got.true_k for got in outcomes if got.true_k]),
        share([got.hinted for got in outcomes]),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=["sets", "tuned", "held-back"])
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", action="append", help="a family or set; may repeat")
    parser.add_argument("--misses", action="store_true", help="print each table that went wrong")
    options = parser.parse_args()
    for part in options.parts or ["sets"] * DATA.is_dir() + ["tuned", "held-back"]:
        if part == "sets":
            report_sets(options)
        else:
            report_families(options, held_back=part == "held-back")


if __name__ == "__main__":
    main()
