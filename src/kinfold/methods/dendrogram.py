"""The top of Ward's merge tree, small enough to draw."""

from dataclasses import dataclass

from kinfold.arrays import Array


@dataclass(frozen=True, eq=False)
class Dendrogram:
    """Each leaf stands for a group of rows that merged lower down."""

    merges: Array  # (m - 1, 4) in SciPy's linkage format, over m leaves
    leaf_sizes: Array  # (m,) rows under each leaf, of those that the tree was built on
    leaf_clusters: Array  # (m,) the cluster that each leaf belongs to
    cut_height: float  # a line here crosses one branch for each cluster

    def leaf_order(self) -> list[int]:
        """Return the leaves from left to right, so that no branches cross."""
        under = [[leaf] for leaf in range(len(self.leaf_sizes))]
        for left, right in self.merges[:, :2].astype(int):
            under.append(under[left] + under[right])
        return under[-1]

    def segments(self) -> list[tuple[list[float], list[float]]]:
        """Return the x and y corners of each merge's bracket. Leaf number i of `leaf_order` is at x = i."""
        tips = {leaf: (float(x), 0.0) for x, leaf in enumerate(self.leaf_order())}
        brackets = []
        for left, right, height, _ in self.merges.tolist():
            (left_x, left_y), (right_x, right_y) = tips[int(left)], tips[int(right)]
            brackets.append(([left_x, left_x, right_x, right_x], [left_y, height, height, right_y]))
            tips[len(tips)] = ((left_x + right_x) / 2, height)
        return brackets
