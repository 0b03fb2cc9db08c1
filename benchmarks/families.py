"""Tables with a known answer: generated families with and without groups, and the public labelled sets.

A family marked `held_back` is not to be used for setting any threshold.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from kinfold.assess.blocks import blocks_of
from kinfold.table.plan import PlanOptions
from kinfold.table.planner import fit_encoding
from kinfold.table.read import read_table
from kinfold.table.source import ReadOptions

DATA = Path(__file__).parents[2] / "shared" / "data"


@dataclass(frozen=True)
class Family:
    name: str
    make: Callable  # (rng, rows, columns) -> (frame, labels or None)
    grouped: bool
    convex: bool
    held_back: bool


@dataclass(frozen=True, eq=False)
class LabelledSet:
    name: str
    frame: pl.DataFrame
    labels: np.ndarray
    convex: bool


def frame_of(*parts):
    """Join matrices and single columns, of numbers or of strings, into one table."""
    columns = [column for part in parts for column in np.reshape(part, (len(part), -1)).T]
    return pl.DataFrame({f"v{j}": column for j, column in enumerate(columns)}, nan_to_null=True)


def words(codes):
    return np.char.add("level ", np.asarray(codes).astype(str))


def factors(rng, n, d, strength=0.6):
    """Unit normal columns that share up to three common factors."""
    loadings = rng.normal(size=(min(3, max(1, d // 3)), d))
    loadings /= np.linalg.norm(loadings, axis=0)
    shared = rng.normal(size=(n, len(loadings))) @ loadings
    return np.sqrt(strength) * shared + np.sqrt(1 - strength) * rng.normal(size=(n, d))


def categories(rng, n, d):
    shares = [rng.dirichlet(np.full(rng.integers(2, 7), 4.0)) for _ in range(d)]
    return words(np.column_stack([rng.choice(len(p), n, p=p) for p in shares]))


def with_blanks(rng, points, share):
    return np.where(rng.random(points.shape) < share, np.nan, points)


def curve(rng, n, d):
    t = rng.uniform(-1, 1, n)
    bends = np.column_stack([t, *(np.cos(t * rng.uniform(1, 2.5) + rng.random()) for _ in range(d - 1))])
    return bends / bends.std(axis=0) + 0.2 * rng.normal(size=(n, d))


def banana(rng, n, d):
    points = rng.normal(size=(n, d))
    points[:, 1] = points[:, 0] ** 2 + 0.5 * points[:, 1]
    return points


def circle(rng, n, radius=1.0, turn=1.0, noise=0.07):
    angle = rng.uniform(0, 2 * np.pi * turn, n)
    return radius * np.column_stack([np.cos(angle), np.sin(angle)]) + noise * rng.normal(size=(n, 2))


def traced(path):
    """A family spread evenly along path(t) for t in -1..1, seen through random columns."""

    def make(rng, n, d):
        points = np.column_stack(path(rng.uniform(-1, 1, n)))
        points = points if d == 2 else points @ rng.normal(size=(2, d)) / np.sqrt(2)
        return points + rng.uniform(0.02, 0.1) * rng.normal(size=(n, d))

    return make


def with_typos(rng, n, d):
    points = rng.normal(50, 10, (n, d))
    points[rng.choice(n, 3, replace=False), rng.integers(d, size=3)] *= 100
    return points


def customers(rng, n, d):
    """Ages, incomes, visits and regions, loosely related, as a business keeps them."""
    z = factors(rng, n, max(d, 4), 0.4)
    age, income = np.clip(np.round(42 + 13 * z[:, 0]), 18, 90), np.round(np.exp(10.5 + 0.6 * z[:, 1]), -3)
    return age, income, rng.poisson(np.exp(0.8 + 0.6 * z[:, 2:])), categories(rng, n, 2)


ONE_CLOUD = {
    "normal": lambda rng, n, d: rng.normal(size=(n, d)),
    "uniform": lambda rng, n, d: rng.random((n, d)),
    "correlated": lambda rng, n, d: factors(rng, n, d, 0.9),
    "log-normal": lambda rng, n, d: np.exp(factors(rng, n, d)),
    "exponential": lambda rng, n, d: rng.exponential(size=(n, d)),
    "heavy tails": lambda rng, n, d: rng.standard_t(2, (n, d)),
    "banana": banana,
    "curve": curve,
    "parabola": traced(lambda t: (t, t**2)),
    "S-curve": traced(lambda t: (np.sin(4.7 * t), np.sign(t) * (np.cos(4.7 * t) - 1))),
    "wave": traced(lambda t: (t, np.sin(4 * t))),
    "ring": lambda rng, n, d: circle(rng, n),
    "Likert": lambda rng, n, d: np.digitize(factors(rng, n, d, 0.7), [-1.3, -0.5, 0.3, 1.0]) + 1,
    "counts": lambda rng, n, d: rng.poisson(rng.uniform(0.3, 6, d), (n, d)),
    "many zeros": lambda rng, n, d: rng.lognormal(3, 0.7, (n, d)) * (rng.random((n, d)) < 0.4),
    "censored": lambda rng, n, d: np.maximum(factors(rng, n, d), 0),
    "categories": categories,
    "numbers and categories": lambda rng, n, d: (rng.normal(size=(n, d // 2)), categories(rng, n, d // 2)),
    "blanks": lambda rng, n, d: with_blanks(rng, factors(rng, n, d), 0.2),
    "typos": with_typos,
}
ONE_CLOUD_HELD_BACK = {
    "joint heavy tails": lambda rng, n, d: factors(rng, n, d) / np.sqrt(rng.chisquare(3, (n, 1)) / 3),
    "shares": lambda rng, n, d: rng.dirichlet(np.full(d + 1, 1.5), n),
    "Pareto": lambda rng, n, d: rng.pareto(1.5, (n, d)),
    "arc": lambda rng, n, d: circle(rng, n, turn=0.6, noise=0.1),
    "funnel": lambda rng, n, d: (size := rng.normal(size=(n, 1)), np.exp(size / 2) * factors(rng, n, d - 1)),
    "rounded": lambda rng, n, d: np.round(2 * factors(rng, n, d)),
    "yes or no": lambda rng, n, d: (factors(rng, n, d, 0.3) > rng.uniform(-1, 1, d)).astype(int),
    "spread counts": lambda rng, n, d: rng.poisson(np.exp(1 + factors(rng, n, d))),
    "ten-point scale": lambda rng, n, d: np.clip(np.round(7.5 + 2 * factors(rng, n, d)), 0, 10),
    "rare spending": lambda rng, n, d: rng.gamma(5, 20, (n, d)) * (factors(rng, n, d, 0.3) > 0.8),
    "customers": customers,
}


def blobs(rng, n, d, k=None, apart=None, shares=None):
    """Unit round groups whose nearest two centers are `apart` standard deviations from each other."""
    k = k or int(rng.integers(2, min(8, n // 25) + 1))
    tries = rng.normal(size=(30, k, d))
    nearest = (np.linalg.norm(tries[:, :, None] - tries[:, None], axis=3) + 1e9 * np.eye(k)).min(axis=(1, 2))
    centers = tries[nearest.argmax()] * (apart or rng.uniform(5, 8)) / nearest.max()
    labels = rng.permutation(np.arange(n) % k) if shares is None else rng.choice(k, n, p=shares)
    return centers[labels] + rng.normal(size=(n, d)), labels


def reshaped(change, **settings):
    """A family made by changing round groups: change(rng, points, labels) gives the table's parts."""

    def make(rng, n, d):
        points, labels = blobs(rng, n, d, **settings)
        return change(rng, points, labels), labels

    return make


def one_column(rng, n, d):
    signal, labels = blobs(rng, n, 1, k=2, apart=rng.uniform(5.5, 8))
    return (signal, rng.normal(size=(n, min(d - 1, n // 15)))), labels


def stretched(rng, n, d):
    points, labels = blobs(rng, n, d, k=3, apart=12)
    axes = rng.normal(size=(3, d))
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    return points + 2 * rng.normal(size=(n, 1)) * axes[labels], labels


def side_by_side(rng, n, d, k=None):
    """Parallel groups, four times as long as wide, that lie six widths apart."""
    points, labels = blobs(rng, n, d - 1, k=k or int(rng.integers(2, 4)), apart=6)
    turn = np.linalg.qr(rng.normal(size=(d, d)))[0]
    return np.column_stack([points, 4 * rng.normal(size=n)]) @ turn, labels


def unequal_spread(rng, n, d):
    points, labels = blobs(rng, n, d, k=3, apart=10)
    return points + rng.normal(size=(n, d)) * np.array([0, 0.7, 1.5])[labels, None], labels


def latent_classes(rng, n, d):
    labels = rng.integers(3, size=n)
    shape = (n, max(d, 8))
    return words(np.where(rng.random(shape) < 0.85, labels[:, None], rng.integers(3, size=shape))), labels


def survey(rng, n, d):
    points, labels = blobs(rng, n, max(d, 8), k=3, apart=7)
    return np.clip(np.round(3 + 1.3 * (points - points.mean(0)) / points.std(0)), 1, 5), labels


def count_groups(rng, n, d):
    labels, d = rng.integers(3, size=n), max(d, 6)
    return rng.poisson(np.where(np.arange(d) % 3 == labels[:, None], 14, 3)), labels


def rings(rng, n, d):
    labels = np.arange(n) % 2
    return circle(rng, n, radius=np.where(labels, 1, 0.4)[:, None], noise=0.05), labels


def crescents(rng, n, d):
    labels = np.arange(n) % 2
    points = circle(rng, n, turn=0.5)
    return np.where(labels[:, None], [1, 0.5] - points, points), labels


GROUPS = {
    "round groups": blobs,
    "unequal sizes": lambda rng, n, d: blobs(rng, n, d, k=3, apart=8, shares=[0.65, 0.25, 0.1]),
    "stretched groups": stretched,
    "close groups": lambda rng, n, d: blobs(rng, n, d, apart=rng.uniform(4, 5)),
    "long groups side by side": side_by_side,
    "one column": one_column,
    "beside a category": reshaped(lambda rng, x, _: (x, categories(rng, len(x), 1))),
    "skewed groups": reshaped(lambda rng, x, _: np.exp(x / x.std(0) * 0.7), k=3, apart=7),
    "survey groups": survey,
    "latent classes": latent_classes,
}
GROUPS_HELD_BACK = {
    "unequal spreads": unequal_spread,
    "heavy-tailed groups": reshaped(lambda rng, x, _: x + 0.6 * rng.standard_t(3, x.shape), apart=9),
    "groups with blanks": reshaped(lambda rng, x, _: with_blanks(rng, x, 0.04), apart=8),
    "rounded groups": reshaped(lambda rng, x, _: np.round(x), apart=7),
    "beside noise": reshaped(lambda rng, x, _: (x, rng.random((len(x), 2)), categories(rng, len(x), 2)), k=3),
    "count groups": count_groups,
}


def _family(name, make, *, grouped, convex=True, held_back=False):
    def table(rng, n, d):
        parts, labels = make(rng, n, d) if grouped else (make(rng, n, d), None)
        return frame_of(*(parts if isinstance(parts, tuple) else (parts,))), labels

    return Family(name, table, grouped, convex, held_back)


FAMILIES = (
    *(_family(*item, grouped=False) for item in ONE_CLOUD.items()),
    *(_family(*item, grouped=False, held_back=True) for item in ONE_CLOUD_HELD_BACK.items()),
    *(_family(*item, grouped=True) for item in GROUPS.items()),
    *(_family(*item, grouped=True, held_back=True) for item in GROUPS_HELD_BACK.items()),
    _family("rings", rings, grouped=True, convex=False),
    _family("crescents", crescents, grouped=True, convex=False),
)

# Groups that are bent, nested or bridged, or classes that are not clusters.
NOT_CONVEX = {"atom", "chainlink", "spiral", "aggregation", "lsun", "ecoli", "statlog"}


def labelled_sets(folder=DATA) -> Iterator[LabelledSet]:
    """The public sets whose groups are known, without their label column."""
    for path in sorted((folder / "benchmarks" / "labelled").glob("*/*.data.gz")):
        name = path.name.split(".")[0]
        labels = np.loadtxt(path.with_name(f"{name}.labels0.gz"), dtype=int)
        yield LabelledSet(name, frame_of(np.loadtxt(path)), labels, name not in NOT_CONVEX)
    for path, truth in (("seeds/wine.csv", "Class"), ("tables/penguins.csv", "species")):
        frame = pl.read_csv(folder / path, null_values="NA")
        labels = np.unique(frame[truth].to_numpy(), return_inverse=True)[1]
        yield LabelledSet(Path(path).stem, frame.drop(truth), labels, convex=True)


def encode(source):
    """Return the matrix and the blocks that a default fit would cluster."""
    encoding, encoded = fit_encoding(read_table(source), ReadOptions(), PlanOptions())
    return encoded.matrix, blocks_of(encoding.columns, encoded)
