"""Single rows worth showing: the typical, the borderline and the odd."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from kinfold.arrays import Array
from kinfold.explain import wording
from kinfold.explain.facets import Source, as_floats
from kinfold.explain.influence import Spread
from kinfold.explain.result import (
    FEWEST_ROWS,
    MEDIAN,
    NOISE,
    Example,
    NumberProfile,
    OddCell,
    Outlier,
    Profile,
    Scatter,
)
from kinfold.explain.sample import Sample, ratio
from kinfold.table.plan import Encoded

EXAMPLES = 3
MAX_OUTLIERS = 12
_ODD_CELLS = 3
_SCATTER_ROWS = 4_000
_HOVER_COLUMNS, _HOVER_CHARACTERS = 4, 32
_CELL_CHARACTERS = 80
_LOOKED_AT = 200


@dataclass(frozen=True, eq=False)
class Membership:
    """Where each of the n input rows went, in input order."""

    labels: Array  # cluster ids, which may have gaps; -1 for noise
    runner_up: Array
    distance: Array
    runner_up_distance: Array
    outlier: Array  # bool


@dataclass(frozen=True, eq=False)
class Cells:
    """Writes the cells of chosen rows as a person would."""

    sources: Mapping[str, Source]
    profiles: Mapping[str, Profile]  # the main profile of each column

    def of(self, column: str, rows: Array | list[int], limit: int = _CELL_CHARACTERS) -> list[str]:
        source, profile = self.sources[column], self.profiles[column]
        cells = source.cells.gather(rows)
        if not isinstance(profile, NumberProfile):
            return [wording.shorten(text or wording.BLANK, limit) for text in source.texts(cells)]
        values = as_floats(cells).tolist()
        if profile.is_date:
            return [wording.moment(value, with_time=value % wording.DAY != 0) for value in values]
        return wording.cells(values, profile.overall)

    def usual(self, column: str, group: int | None) -> str:
        """What a group's rows mostly hold or, with no group, the whole table's."""
        profile = self.profiles[column]
        if isinstance(profile, NumberProfile):
            quantiles = profile.overall if group is None else profile.quantiles[group]
            return wording.measure(quantiles[MEDIAN], profile.overall, profile.is_date)
        shares = profile.overall if group is None else profile.shares[group]
        if not profile.levels or not shares.max() > 0:
            return wording.BLANK
        text = wording.shorten(profile.levels[shares.argmax()], _CELL_CHARACTERS)
        return f"“{text}”" if profile.aspect == "word" else text


def typical_rows(spread: Spread, sample: Sample, blanks: Array) -> list[list[int]]:
    """Return each group's rows nearest its mean. A blank only looks middling, so full rows go first."""
    offsets = spread.rows - spread.centers[sample.groups]
    distance = np.einsum("ij,ij->i", offsets, offsets)
    return _first_distinct(sample, np.lexsort((distance.round(9), blanks, sample.groups)), spread)


def borderline_rows(spread: Spread, sample: Sample, membership: Membership) -> list[list[int]]:
    """Return each group's rows that came closest to joining another cluster."""
    own, other = membership.distance[sample.rows], membership.runner_up_distance[sample.rows]
    closeness = ratio(own, other) * ~membership.outlier[sample.rows]  # a far-off row is far from everything
    order = np.lexsort((-closeness, sample.groups))
    return _first_distinct(sample, order[membership.runner_up[sample.rows[order]] >= 0], spread)


def _first_distinct(sample: Sample, order: Array, spread: Spread) -> list[list[int]]:
    """Take the first rows of each group from an order by group, skipping copies."""
    chosen = []
    for places in np.split(order, np.searchsorted(sample.groups[order], np.arange(1, len(sample.totals)))):
        distinct: dict[bytes, int] = {}
        for place in places[:_LOOKED_AT]:
            distinct.setdefault(spread.rows[place].tobytes(), int(sample.rows[place]))
            if len(distinct) == EXAMPLES:
                break
        chosen.append(list(distinct.values()))
    return chosen


def examples(
    rows: list[int], columns: Sequence[str], cells: Cells, membership: Membership
) -> dict[int, Example]:
    written = zip(*(cells.of(column, rows) for column in columns), strict=True)
    return {
        row: Example(row, int(membership.labels[row]), int(membership.runner_up[row]), texts)
        for row, texts in zip(rows, written, strict=True)
    }


def oddest_rows(
    flagged: Array,
    groups: Array,
    sizes: Sequence[int],
    membership: Membership,
    encoded: Encoded,
    spread: Spread,
    cells: Cells,
    features: Mapping[str, slice],
) -> Iterator[Outlier]:
    """Yield the oddest of the flagged rows, whose groups are `groups`, with the columns that make them so."""
    # Clipping hides how far out a value was, so the unclipped scores rank first.
    unclipped = np.zeros(len(membership.labels))
    for odd in encoded.odd.values():
        unclipped[odd.rows] = np.maximum(unclipped[odd.rows], abs(odd.scores))
    for place in np.lexsort((-membership.distance[flagged], -unclipped[flagged]))[:MAX_OUTLIERS]:
        row = int(flagged[place])
        # Noise has no center worth the name, and a cluster of a row or two is its own center.
        has_peers = membership.labels[row] != NOISE and sizes[groups[place]] >= FEWEST_ROWS
        group = int(groups[place]) if has_peers else None
        squares = (encoded.matrix[row] - spread.mean - (0 if group is None else spread.centers[group])) ** 2
        found = [
            OddCell(column, cells.of(column, [row])[0], cells.usual(column, group))
            for column in _odd_columns(row, squares, encoded, features)
        ]
        yield Outlier(row, int(membership.labels[row]), tuple(found))


def _odd_columns(row: int, squares: Array, encoded: Encoded, features: Mapping[str, slice]) -> list[str]:
    """Name the cells beyond the table's range; failing that, those that take the row from its center."""
    beyond = {
        column: abs(odd.scores[place])
        for column, odd in encoded.odd.items()
        if (place := odd.rows.searchsorted(row)) < len(odd.rows) and odd.rows[place] == row
    }
    parts = beyond or {column: squares[block].sum() for column, block in features.items()}
    ranked = sorted(parts, key=lambda column: -parts[column])[:_ODD_CELLS]
    return [column for column in ranked if beyond or parts[column] >= parts[ranked[0]] / 3]


def scatter_of(sample: Sample, points: Array, labels: Array, columns: Sequence[str], cells: Cells) -> Scatter:
    """Choose the rows to draw from a sample whose coordinates are `points`."""
    unweighted = Sample.of(sample.rows, sample.groups, np.ones(len(sample)), len(sample.totals))
    drawn, places = unweighted.thinned(_SCATTER_ROWS, evenness=0.2)
    rows, places = drawn.rows[: 2 * _SCATTER_ROWS], places[: 2 * _SCATTER_ROWS]
    hover = {column: cells.of(column, rows, _HOVER_CHARACTERS) for column in columns[:_HOVER_COLUMNS]}
    return Scatter(rows, labels[rows], points[places], hover)
