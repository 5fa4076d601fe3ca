"""Judging each test of a tree by sending its steps down the other branch."""

import math

import numpy as np

from rulenet.compiled.jit import kernel
from rulenet.core.loop import Floats
from rulenet.systems.discovery.replay import Steps
from rulenet.systems.discovery.tree import Tree
from rulenet.tasks.base import Indices

MOST_STEPS = 30_000  # That are sent.
BANDS = 32  # On each side of a threshold. Each is nearer to it by a factor of √2.


def revise(
    tree: Tree,
    steps: Steps,
    rows: Indices,
    payoffs: Floats,
    predictions: Floats,
    ranges: Floats,
) -> Floats:
    """Give the squared error that each test saves on a step, and move its threshold.

    A threshold moves past the steps near it, if they do better on its other side. So
    it is set by all the tests below it. Inputs without a range keep theirs.
    """
    nodes, rows = len(tree.children), rows[:: 1 + len(rows) // MOST_STEPS].copy()
    saved, counts = np.zeros((2, nodes))
    bands = np.zeros((2, nodes if ranges.any() else 0, 2, BANDS))
    _cross(tree, steps, rows, payoffs, predictions, ranges, saved, counts, *bands)
    if bands.size:
        _move(tree.thresholds, *bands)
    return saved / np.maximum(counts, 1)


@kernel
def _cross(
    tree: Tree,
    steps: Steps,
    rows: Indices,
    payoffs: Floats,
    predictions: Floats,
    ranges: Floats,
    saved: Floats,
    counts: Floats,
    saved_in_band: Floats,
    furthest: Floats,
) -> None:
    inputs = steps.inputs
    for row in rows:
        action, payoff, node = steps.actions[row], payoffs[row], 0
        own = (payoff - predictions[tree.leaf(0, inputs, row), action]) ** 2
        while tree.children[node]:
            first = tree.children[node]
            side = tree.child(node, inputs, row) - first
            other = tree.leaf(first + 1 - side, inputs, row)
            saving = (payoff - predictions[other, action]) ** 2 - own
            saved[node] += saving
            counts[node] += 1
            column = tree.columns[node]
            distance = abs(inputs[row, column] - tree.thresholds[node])
            if distance < ranges[column] / 4:
                nearness = -2 * math.log2(distance / ranges[column] * 4 + 1e-12)
                band = min(int(nearness), BANDS - 1)
                saved_in_band[node, side, band] += saving
                furthest[node, side, band] = max(furthest[node, side, band], distance)
            node = first + side


def _move(thresholds: Floats, saved_in_band: Floats, furthest: Floats) -> None:
    outward = saved_in_band[..., ::-1].cumsum(axis=2).reshape(len(thresholds), -1)
    shifts = (furthest[..., ::-1] * [[-1.0001], [1.0001]]).reshape(outward.shape)
    best = np.arange(len(outward)), outward.argmin(axis=1)
    thresholds += shifts[best] * (outward[best] < 0)
