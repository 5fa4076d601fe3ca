"""Where the classes change: the splits of a decision tree that are more than luck.

A tree sees each column beside the others, so it also finds a threshold that matters
only in some rows, and passes over a column that only echoes another.
"""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy from sklearn.tree import DecisionTreeClassifier

Ranks = NDArray[np.intp]
LEAST_LEAVES = 256
MOST_ROWS, LEAST_ROWS, MOST_CELLS = 20_000, 2000, 2**19  # Of the tree's sample.


class Split(NamedTuple):
    """A cut after any rank from `low` up to `high` parts some rows alike."""

    low: int
    high: int
    gain: float  # In nats.


class TreeSplits(NamedTuple):
    splits: list[list[Split]]  # For each column, the best first.
    is_exact: bool  # Whether those splits tell every row's class.


def find_splits(columns: Sequence[Ranks], classes: Ranks) -> TreeSplits:
    rows = _sample(
        classes, int(np.clip(MOST_CELLS // len(columns), LEAST_ROWS, MOST_ROWS))
    )
    X, y = np.column_stack([ranks[rows] for ranks in columns]), classes[rows]
    leaves = max(LEAST_LEAVES, 2 * int(classes.max()))
    grower = DecisionTreeClassifier(
        criterion="entropy", max_leaf_nodes=leaves, random_state=0
    )
    with warnings.catch_warnings(action="ignore"):  # That the classes are many.
        tree = grower.fit(X, y).tree_
    gains, pays = _gains(tree, len(columns))
    found: list[list[Split]] = [[] for _ in columns]
    waiting, is_exact = [(0, np.arange(len(y)))], True
    while waiting:
        node, members = waiting.pop()
        if not pays[node]:
            is_exact &= bool(tree.impurity[node] < 1e-9)
            continue
        ranks = X[members, tree.feature[node]]
        is_left = ranks <= tree.threshold[node]
        low, high = int(ranks[is_left].max()), int(ranks[~is_left].min()) - 1
        found[tree.feature[node]].append(Split(low, high, gains[node]))
        waiting.append((tree.children_left[node], members[is_left]))
        waiting.append((tree.children_right[node], members[~is_left]))
    return TreeSplits(list(map(_merged, found)), is_exact)


def _sample(classes: Ranks, size: int) -> Ranks:
    """Draw some rows, and with them at least a few of each rare class."""
    order = np.random.default_rng(0).permutation(len(classes))
    if len(classes) <= size:
        return order
    by_class = order[np.argsort(classes[order], kind="stable")]
    starts = np.searchsorted(classes[by_class], classes[by_class])
    is_early = np.arange(len(classes)) - starts < size / 4 / (classes.max() + 1)
    return np.union1d(order[:size], by_class[is_early])


def _gains(tree: Any, columns: int) -> tuple[list[float], list[bool]]:
    """Give each node's gain, and whether it and those below it earn their price.

    The price is the length of a split's description, as in Fayyad and Irani (1993).
    """
    entropy = tree.n_node_samples * tree.impurity * np.log(2)
    gains, profits = [0.0] * tree.node_count, [0.0] * tree.node_count
    for node in np.flatnonzero(tree.children_left >= 0)[::-1]:  # Children come later.
        left, right = tree.children_left[node], tree.children_right[node]
        gains[node] = entropy[node] - entropy[left] - entropy[right]
        present = min(np.count_nonzero(tree.value[side]) for side in (left, right))
        price = np.log(tree.n_node_samples[node] * columns) + present + 1
        profits[node] = max(gains[node] - price + profits[left] + profits[right], 0)
    return gains, [profit > 0 for profit in profits]


def _merged(splits: list[Split]) -> list[Split]:
    """Let one cut serve all the branches in whose gaps it can lie."""
    merged: list[Split] = []
    for split in sorted(splits, key=lambda split: -split.gain):
        for place, other in enumerate(merged):
            low, high = max(split.low, other.low), min(split.high, other.high)
            if low <= high:
                merged[place] = Split(low, high, split.gain + other.gain)
                break
        else:
            merged.append(split)
    return sorted(merged, key=lambda split: -split.gain)
