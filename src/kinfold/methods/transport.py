"""The cheapest assignment of rows to clusters whose sizes are bounded.

This is a minimum-cost flow, but only k + 1 nodes matter: the clusters and a sink. Give every cluster a
price, and put each row where cost plus price is least. That is optimal for the sizes it produces, so
what remains is to move single rows from full clusters towards short ones along cheapest chains,
adjusting the prices on the way (successive shortest paths). Prices from the last k-means iteration
leave few rows to move, and only rows near a boundary can be among them.
"""

import heapq

import numpy as np

from kinfold.arrays import Array
from kinfold.backends.jit import kernel

_FEWEST_MOVABLE = 256


def cheapest_assignment(costs: Array, low: int, high: int, prices: Array) -> tuple[Array, Array]:
    """Return optimal labels for (n, k) costs with sizes from low to high, and prices that prove them so.

    Any starting prices give an optimum; good ones give it sooner. The bounds must be possible.
    """
    n, k = costs.shape
    labels, margins = _cheapest(costs, prices)
    counts = np.bincount(labels, minlength=k)
    wanted = np.where(prices > 0, high, np.where(prices < 0, low, counts.clip(low, high)))
    movable = _FEWEST_MOVABLE + 4 * int(np.abs(counts - wanted).sum())
    while True:
        reach = np.partition(margins, movable)[movable] if movable < n else np.inf
        near = np.flatnonzero(margins <= reach)
        moved, found = labels[near], prices.copy()
        fixed = counts - np.bincount(moved, minlength=k)
        lows, highs = np.maximum(low - fixed, 0), high - fixed
        if highs.min() >= 0 and lows.sum() <= len(near):
            _settle(costs[near], moved, found, lows, highs)
            # The other rows were content by more than `reach`, so smaller price changes leave them so.
            if np.ptp(found - prices) <= reach:
                labels[near] = moved
                return labels, found
        movable = 4 * max(movable, len(near))


def central_prices(costs: Array, labels: Array) -> Array:
    """Return prices under which each row strictly prefers its optimal label, unless costs really tie.

    The solver's prices leave some rows exactly on a boundary. Any price vector within the shortest-path
    bounds keeps the labels, and the mean of the extreme ones lies strictly inside them.
    """
    k = costs.shape[1]
    bounds = np.array([(costs[labels == a] - costs[labels == a, a][:, None]).min(axis=0) for a in range(k)])
    for via in range(k):
        bounds = np.minimum(bounds, bounds[:, via, None] + bounds[via])
    prices: Array = bounds.mean(axis=1)
    return prices


@kernel
def _cheapest(costs: Array, prices: Array) -> tuple[Array, Array]:
    """Return each row's cheapest cluster at these prices, and by how much it beats the next."""
    n, k = costs.shape
    labels, margins = np.empty(n, np.int32), np.empty(n)
    for row in range(n):
        best, second, label = np.inf, np.inf, 0
        for cluster in range(k):
            value = costs[row, cluster] + prices[cluster]
            second = min(second, max(best, value))
            label = cluster if value < best else label
            best = min(best, value)
        labels[row], margins[row] = label, second - best
    return labels, margins


@kernel
def _settle(costs: Array, labels: Array, prices: Array, lows: Array, highs: Array) -> None:
    """Move rows until sizes are in bounds. In and out: prices, and the labels cheapest at them."""
    n, k = costs.shape
    # exits[a * k + b] is a heap of the rows in a, by what moving to b would cost. Rows that have left
    # are dropped when they reach its top. The endless entry keeps every heap from running empty.
    exits = [[(np.inf, -1)] for _ in range(k * k)]
    surplus = np.zeros(k + 1, np.int64)
    for row in range(n):
        surplus[labels[row]] += 1
        _enter(exits, costs, row, labels[row])
    # A priced cluster must sit at the bound that its price stands for. Node k is the sink.
    quota, potential = np.empty(k, np.int64), np.zeros(k + 1)
    surplus[k] = -n
    for a in range(k):
        inside = min(max(surplus[a], lows[a]), highs[a])
        quota[a] = highs[a] if prices[a] > 0 else lows[a] if prices[a] < 0 else inside
        surplus[a] -= quota[a]
        surplus[k] += quota[a]
        potential[a] = prices[a]
    arcs, before = np.full((k + 1, k + 1), np.inf), np.empty(k + 1, np.int64)
    stale = np.ones(k + 1, np.bool_)
    while True:
        for a in range(k):
            if stale[a]:
                stale[a] = False
                arcs[a, k] = 0.0 if quota[a] < highs[a] else np.inf
                arcs[k, a] = 0.0 if quota[a] > lows[a] else np.inf
                for b in range(k):
                    heap = exits[a * k + b]
                    while heap[0][1] >= 0 and labels[heap[0][1]] != a:
                        heapq.heappop(heap)
                    arcs[a, b] = heap[0][0]
        b = _cheapest_chain(arcs, potential, surplus, before)
        if b < 0:
            break
        surplus[b] += 1
        while before[b] >= 0:  # backwards, so that a row never arrives in a cluster before one leaves it
            a = before[b]
            if a == k:
                quota[b] -= 1
            elif b == k:
                quota[a] += 1
            else:
                row = exits[a * k + b][0][1]
                labels[row] = b
                _enter(exits, costs, row, b)
            stale[a] = stale[b] = True
            b = a
        surplus[b] -= 1
    for a in range(k):
        prices[a] = 0.0 if lows[a] < quota[a] < highs[a] else potential[a] - potential[k]


@kernel
def _enter(exits: list[list[tuple[float, int]]], costs: Array, row: int, cluster: int) -> None:
    k = costs.shape[1]
    for other in range(k):
        if other != cluster:
            heapq.heappush(exits[cluster * k + other], (costs[row, other] - costs[row, cluster], row))


@kernel
def _cheapest_chain(arcs: Array, potential: Array, surplus: Array, before: Array) -> int:
    """Run Dijkstra from all nodes with a surplus to the first with a deficit, and return it, or -1.

    Fills `before` with the chain, and lowers potentials so that no arc's reduced cost turns negative.
    """
    nodes = len(surplus)
    distance, done = np.empty(nodes), np.zeros(nodes, np.bool_)
    for a in range(nodes):
        distance[a], before[a] = 0.0 if surplus[a] > 0 else np.inf, -1
    while True:
        a, least = -1, np.inf
        for b in range(nodes):
            if not done[b] and distance[b] < least:
                a, least = b, distance[b]
        if a < 0:
            return -1
        if surplus[a] < 0:
            for b in range(nodes):
                potential[b] -= min(distance[b], least)
            return a
        done[a] = True
        for b in range(nodes):
            through = least + max(arcs[a, b] + potential[b] - potential[a], 0.0)
            if not done[b] and through < distance[b]:
                distance[b], before[b] = through, a
