"""What a reviewer reads: the rows to look at first, and totals."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

import polars as pl

from kinfold.expenses.assumptions import Assumptions
from kinfold.expenses.columns import Roles
from kinfold.expenses.matching import folded
from kinfold.expenses.scorer import BUSINESS, SUGGESTIONS, AmountScale, Scored, Scorer
from kinfold.table.join import keys_of
from kinfold.table.source import Table

_LISTED_ROWS = 100


@dataclass(frozen=True)
class Totals:
    """The rows of one employee, one cluster or the whole ledger. Amounts are net of refunds."""

    rows: dict[str, int]  # by suggestion
    amounts: dict[str, float]
    total_rows: int
    total_amount: float
    mean_score: float


@dataclass(frozen=True)
class Employee:
    employee: str | None  # None gathers the rows that name nobody
    name: str | None
    totals: Totals


@dataclass(frozen=True)
class Item:
    row: int  # from 0
    date: datetime | None
    by_month: bool  # the date stands for its whole month
    hour: float | None
    amount: float | None
    category: str | None
    text: str | None
    employee: str | None
    name: str | None
    personal_score: float
    suggestion: str
    reasons: str


@dataclass(frozen=True, eq=False)
class Review:
    roles: Roles
    assumptions: Assumptions
    scale: AmountScale
    has_times: bool
    cautions: tuple[str, ...]  # the warnings that bear on the scores
    totals: Totals
    first: tuple[Item, ...]  # the highest scores that are not likely business
    employees: tuple[Employee, ...]  # most likely-personal spending first
    clusters: dict[int, Totals]

    def to_json(self) -> dict[str, Any]:
        return {
            "columns": {role: name for role, name in vars(self.roles).items() if name and role != "doubts"},
            **asdict(self.totals),
            "review_first": [item.row for item in self.first],
            "employees": [
                {"employee": each.employee, "name": each.name, **asdict(each.totals)}
                for each in self.employees
            ],
            "clusters": [{"id": id_, **asdict(totals)} for id_, totals in self.clusters.items()],
            "amount_scale": asdict(self.scale),
            "assumptions": self.assumptions.to_data(),
        }


def review(
    table: Table, roles: Roles, scorer: Scorer, scored: Scored, clusters: pl.Series, cautions: tuple[str, ...]
) -> Review:
    def people(column: str | None) -> pl.Series:
        return (
            keys_of(table, column) if column else pl.repeat(None, len(clusters), dtype=pl.String, eager=True)
        )

    employees = people(roles.employee)
    rows = scored.facts.hstack(scored.scores).with_columns(
        cluster=clusters, employee=employees, person=folded(employees), name=people(roles.employee_name)
    )
    doubted = rows.with_row_index("row").filter(pl.col("suggestion") != BUSINESS)
    first = doubted.sort("personal_score", "amount", descending=True, nulls_last=True, maintain_order=True)
    by_cluster = rows.filter(pl.col("cluster") >= 0).group_by("cluster").agg(_sums()).sort("cluster")
    return Review(
        roles=roles,
        assumptions=scorer.assumptions,
        scale=scorer.scale,
        has_times=bool((rows["hour"] > 0).any()),
        cautions=cautions,
        totals=_totals(rows.select(_sums()).row(0, named=True)),
        first=tuple(Item(**each) for each in first.head(_LISTED_ROWS)[list(Item.__match_args__)].to_dicts()),
        employees=_employees(rows) if roles.employee else (),
        clusters={each["cluster"]: _totals(each) for each in by_cluster.to_dicts()},
    )


def _employees(rows: pl.DataFrame) -> tuple[Employee, ...]:
    """By their key and not their name, which two people may share."""
    sums = rows.group_by("person").agg(pl.col("employee", "name").min(), *_sums())
    ranked = sums.sort(*(f"amount {each}" for each in SUGGESTIONS), "person", descending=[True] * 3 + [False])
    return tuple(Employee(each["employee"], each["name"], _totals(each)) for each in ranked.to_dicts())


def _sums() -> list[pl.Expr]:
    amount = pl.col("amount")
    sums = [pl.len(), amount.sum().round(2), pl.col("personal_score").mean().round(3)]
    for suggestion in SUGGESTIONS:
        has = pl.col("suggestion") == suggestion
        sums.append(has.sum().alias(f"rows {suggestion}"))
        sums.append(amount.filter(has).sum().round(2).alias(f"amount {suggestion}"))
    return sums


def _totals(sums: dict[str, Any]) -> Totals:
    rows, amounts = ({each: sums[f"{what} {each}"] for each in SUGGESTIONS} for what in ("rows", "amount"))
    return Totals(rows, amounts, sums["len"], sums["amount"], sums["personal_score"])
