"""Generated groups that are bent, nested, long, touching or of unequal density.

Each maker takes (rng, n) and returns one array of rows for each group.
"""

import numpy as np


def arc(rng, n, radius, start=0.0, turn=1.0, noise=0.05, at=(0, 0)):
    angle = 2 * np.pi * (start + turn * rng.random(n))
    return np.column_stack([np.cos(angle), np.sin(angle)]) * radius + noise * rng.normal(size=(n, 2)) + at


def cloud(rng, n, at, spread):
    return rng.normal(size=(n, len(at))) * spread + at


def box(rng, n, low, high):
    return rng.uniform(low, high, (n, len(low)))


def turned(rng, groups):
    d = groups[0].shape[1]
    rotation = np.linalg.qr(rng.normal(size=(d, d)))[0]
    return [group @ rotation for group in groups]


def lifted(rng, groups, d, noise):
    """Set flat groups at an angle in d dimensions."""
    return turned(rng, [np.column_stack([g, noise * rng.normal(size=(len(g), d - 2))]) for g in groups])


def spirals(rng, n):
    arms = int(rng.integers(2, 4))
    steps = [np.sqrt(rng.uniform(0.06, 1, n // arms)) for _ in range(arms)]
    angles = [2 * np.pi * (1.2 * step + arm / arms) for arm, step in enumerate(steps)]
    return [
        np.column_stack([np.cos(angle), np.sin(angle)]) * step[:, None] + cloud(rng, len(step), (0, 0), 0.012)
        for step, angle in zip(steps, angles, strict=True)
    ]


def ellipsoids(rng, n):
    d, k = int(rng.integers(2, 9)), int(rng.integers(3, 7))
    centers = rng.normal(size=(k, d)) * 9 / d**0.5
    return [
        turned(rng, [cloud(rng, n // k, np.zeros(d), rng.uniform(0.2, 1.6, d))])[0] + center
        for center in centers
    ]


def overlapping(rng, n):
    d, k = int(rng.integers(3, 13)), int(rng.integers(2, 5))
    return turned(rng, [cloud(rng, n // k, np.eye(max(d, k))[j] * rng.uniform(2.3, 3), 1) for j in range(k)])


def waves(rng, n):
    along = rng.uniform(0, 10, (3, n // 3))
    return [
        np.column_stack([x, np.sin(x) + 1.8 * j + 0.1 * rng.normal(size=len(x))]) for j, x in enumerate(along)
    ]


SHAPES = {
    "three rings": lambda rng, n: [arc(rng, n * r // 6, r, noise=0.08) for r in (1, 2, 3)],
    "spirals": spirals,
    "unequal crescents": lambda rng, n: [
        arc(rng, n // 4, 1, turn=0.5, noise=0.09),
        arc(rng, 3 * n // 4, 1, start=0.5, turn=0.5, noise=0.07, at=(1, 0.4)),
    ],
    "ring round two clouds": lambda rng, n: [
        arc(rng, n // 2, 4, turn=0.85, noise=0.15),
        *(cloud(rng, n // 4, (x, 0), 0.45) for x in (-1.3, 1.3)),
    ],
    "parallel streaks": lambda rng, n: turned(rng, [cloud(rng, n // 3, (0, y), (5, 0.3)) for y in (0, 2, 4)]),
    "boxes": lambda rng, n: [box(rng, n // 2, (x, 0), (x + 1, 3)) for x in (0, 1.3)],
    "ellipsoids": ellipsoids,
    "overlapping": overlapping,
    "dense beside sparse": lambda rng, n: [
        cloud(rng, n // 3, at, spread) for at, spread in (((0, 0), 0.25), ((1.5, 0), 0.25), ((6, 2), 1.5))
    ],
    "pairs of groups": lambda rng, n: [
        cloud(rng, n // 6, (x + step, y + step), 1) for x, y in ((0, 0), (25, 0), (10, 25)) for step in (0, 4)
    ],
    "rings in 6 columns": lambda rng, n: lifted(rng, [arc(rng, n // 2, r) for r in (0.4, 1)], 6, 0.03),
}
SHAPES_HELD_BACK = {
    "face": lambda rng, n: [
        arc(rng, n // 2, 4, noise=0.08),
        arc(rng, n // 6, 2.3, start=0.58, turn=0.34, noise=0.1),
        *(cloud(rng, n // 6, (x, 1.3), 0.3) for x in (-1.4, 1.4)),
    ],
    "waves": waves,
    "cloud in a cup": lambda rng, n: [
        cloud(rng, n // 3, (0, 0.3), 0.35),
        arc(rng, 2 * n // 3, 1.8, start=0.5, turn=0.5, noise=0.22),
    ],
    "letter T": lambda rng, n: [
        box(rng, n // 2, (-4, 0.5), (4, 1.3)),
        box(rng, n // 2, (-0.4, -7), (0.4, 0)),
    ],
    "large and small": lambda rng, n: [
        cloud(rng, 8 * n // 10, (0, 0, 0), 1.5),
        *(cloud(rng, n // 10, (5.5, y, 0), 0.4) for y in (-2, 2)),
    ],
    "grid": lambda rng, n: [cloud(rng, n // 12, (x, y), 0.2) for x in range(4) for y in range(3)],
    "crossed ellipses": lambda rng, n: [
        cloud(rng, n // 2, (0, 0), (2.5, 0.6)),
        cloud(rng, n // 2, (1, 3.6), (0.6, 1.5)),
    ],
    "crescents in 4 columns": lambda rng, n: lifted(
        rng, [arc(rng, n // 2, 1, j / 2, 0.5, 0.06, (j, j / 2)) for j in (0, 1)], 4, 0.05
    ),
}


def stacked(groups):
    """Return the rows and their labels."""
    return np.vstack(groups), np.repeat(np.arange(len(groups)), [len(group) for group in groups])
