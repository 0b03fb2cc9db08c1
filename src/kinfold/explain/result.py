"""What an explanation holds. Values are in the table's own units; dates are seconds since 1970.

Every effect size is Cliff's delta of a group against all other rows: the chance that one of its rows has the
higher value, less the chance that it has the lower. It runs from -1 to 1, ignores skew and units, and for a
yes/no fact is simply the difference of two shares, so numbers, categories and words compare on one scale.
"""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import polars as pl

from kinfold.arrays import Array
from kinfold.methods.assigner import by_blocks

FEWEST_ROWS = 3  # a summary of fewer rows is those rows
NOISE = -1
QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
MEDIAN = QUANTILES.index(0.5)

Aspect: TypeAlias = Literal["category", "range", "word", "day", "month", "hour", "blank"]


@dataclass(frozen=True, eq=False)
class NumberProfile:
    """A number or date column in each of g groups, in the order of `Explanation.groups`. NaN: no value."""

    column: str
    title: str  # the header, shortened if it is long
    is_date: bool
    quantiles: Array  # (g, 5), at QUANTILES
    overall: Array  # (5,)
    means: Array  # (g,)
    overall_mean: float
    effects: Array  # (g,)
    coarse: bool  # of so few values, as a rating is, that means say more than medians
    scant: Array  # (g,) how many rows have a value, where blanks leave too few to rely on; otherwise 0


@dataclass(frozen=True, eq=False)
class ShareProfile:
    """How often each level, word or part of a date occurs in each of g groups."""

    column: str
    title: str
    aspect: Aspect
    levels: tuple[str, ...]  # with the user's labels in place of codes
    shares: Array  # (g, levels)
    overall: Array  # (levels,)
    effects: Array  # (g, levels)
    ordered: bool  # the levels run from lowest to highest
    scant: Array  # (g,) as for a number


Profile: TypeAlias = NumberProfile | ShareProfile


@dataclass(frozen=True)
class Trait:
    """One way in which a cluster differs from the other rows."""

    column: str
    phrase: str  # "high Grocery"
    value: str  # "12,400" or "81%"
    overall: str  # the same for the whole table
    effect: float


@dataclass(frozen=True)
class Rule:
    """If every condition holds, the row is probably in the cluster."""

    conditions: tuple[str, ...]  # "Grocery > 8,000"
    precision: float  # of the rows that match, the share in the cluster
    coverage: float  # of the cluster, the share that matches


@dataclass(frozen=True)
class Example:
    """One real row."""

    row: int  # position in the input, from 0
    cluster: int
    runner_up: int
    cells: tuple[str, ...]  # one for each of Explanation.shown_columns


@dataclass(frozen=True)
class OddCell:
    column: str
    value: str
    usual: str  # what the row's cluster mostly has


@dataclass(frozen=True)
class Outlier:
    row: int  # position in the input, from 0
    cluster: int
    cells: tuple[OddCell, ...]  # oddest first


@dataclass(frozen=True)
class Cluster:
    id: int
    name: str
    size: int  # rows
    share: float  # of the assigned rows, by weight
    traits: tuple[Trait, ...]  # strongest first
    rules: tuple[Rule, ...]
    typical: tuple[Example, ...]
    borderline: tuple[Example, ...]


@dataclass(frozen=True)
class Influence:
    column: str
    share: float  # of the spread between clusters; sums to 1 over the columns in use
    explained: float  # of the column's own spread, the part that the clusters account for


@dataclass(frozen=True)
class Loading:
    column: str
    weights: tuple[float, float]  # on each axis; a column of several features gives their length, unsigned
    signed: bool


@dataclass(frozen=True, eq=False)
class Projection:
    """The plane of the first two principal components. It is for the picture, and decides nothing."""

    mean: Array  # (d,)
    axes: Array  # (2, d); the second is zero where the rows lie on a line
    explained_variance: tuple[float, float]
    loadings: tuple[Loading, ...]  # longest first

    def transform(self, matrix: Array) -> Array:
        """Return the (n, 2) float64 coordinates of encoded rows."""
        return by_blocks(lambda block: (block - self.mean) @ self.axes.T, matrix, 2)


@dataclass(frozen=True, eq=False)
class Scatter:
    """A few thousand rows to draw, with every cluster among them."""

    rows: Array  # (m,), positions in the input
    clusters: Array  # (m,), ids
    points: Array  # (m, 2)
    cells: dict[str, list[str]]  # the most influential columns, for hovering


@dataclass(frozen=True, eq=False)
class Explanation:
    clusters: tuple[Cluster, ...]  # by id
    noise: Cluster | None  # rows that a density method left between the clusters
    unassigned: int  # rows with nothing to go on; they are in no figure
    profiles: tuple[Profile, ...]  # columns in use, most influential first
    described: tuple[Profile, ...]  # held-out columns, always from every row
    influence: tuple[Influence, ...]  # largest first
    outliers: tuple[Outlier, ...]  # the oddest few
    outlier_count: int
    projection: Projection
    scatter: Scatter
    shown_columns: tuple[str, ...]
    titles: dict[str, str]  # of the used and described columns
    sampled_rows: int | None  # how many rows the profiles and rules rest on, if not all
    warnings: tuple[str, ...]

    @property
    def groups(self) -> tuple[Cluster, ...]:
        """The clusters and then the noise: the first axis of every profile."""
        return self.clusters if self.noise is None else (*self.clusters, self.noise)

    @property
    def names(self) -> dict[int, str]:
        return {group.id: group.name for group in self.groups}

    def table(self) -> pl.DataFrame:
        """Return the profiles, one row for each cluster and number, level or word.

        `value` is the cluster's median or share and `overall` the whole table's; `low` and `high` are the
        cluster's quartiles.
        """
        who = {"cluster": list(self.names), "name": list(self.names.values())}
        parts = [
            pl.DataFrame({**who, **part, "column": profile.column, "described": described})
            for described, profiles in ((False, self.profiles), (True, self.described))
            for profile in profiles
            for part in _parts(profile)
        ]
        whole = pl.concat([pl.DataFrame(schema=_TABLE), *parts], how="diagonal_relaxed")
        return whole.fill_nan(None).sort("cluster", maintain_order=True)


_TABLE = pl.Schema(
    {"cluster": pl.Int64}
    | dict.fromkeys(("name", "column", "statistic", "level"), pl.String)
    | dict.fromkeys(("value", "overall", "low", "high", "effect"), pl.Float64)
    | {"described": pl.Boolean}
)


def _parts(profile: Profile) -> list[dict[str, object]]:
    if isinstance(profile, ShareProfile):
        return [
            {"statistic": f"{profile.aspect} share", "level": level, "value": profile.shares[:, j]}
            | {"overall": float(profile.overall[j]), "effect": profile.effects[:, j]}
            for j, level in enumerate(profile.levels)
        ]
    low, median, high = profile.quantiles[:, MEDIAN - 1 : MEDIAN + 2].T
    return [
        {"statistic": "median date" if profile.is_date else "median", "value": median, "low": low}
        | {"high": high, "overall": float(profile.overall[MEDIAN]), "effect": profile.effects}
    ]
