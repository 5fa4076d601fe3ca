"""Turning the leaves of a tree into rules, and widening those that are exact."""

from typing import NamedTuple

import numpy as np

from rulenet.compiled.jit import kernel
from rulenet.compiled.lanes import Words, lowest_bit
from rulenet.core.loop import Floats
from rulenet.systems.discovery.evidence import RESOLUTION, range_of
from rulenet.systems.discovery.replay import Steps
from rulenet.systems.discovery.tree import Tree, leaves_of
from rulenet.systems.discovery.values import LeafEstimates, estimate
from rulenet.tasks.base import Indices

WITNESSES = 4  # Steps that must join a rule, and agree, for a test to be dropped.
UNFIT = 1e-6  # The fitness of an inexact rule, which gives way to any exact one.


class Boxes(NamedTuple):
    """A row for each rule. The estimates have a column for each action."""

    bounds: Floats  # [rule, input, above or up to]
    predictions: Floats
    experience: Floats
    errors: Floats
    fitness: Floats


def boxes_of(tree: Tree, estimates: LeafEstimates, width: int) -> Boxes:
    """Make a rule of each leaf."""
    leaves, paths = _paths(tree)
    own = (array[leaves] for array in estimates)
    return Boxes._make([_bounds(tree, paths, width), *own, np.ones(len(leaves))])


def widened_boxes_of(
    tree: Tree, estimates: LeafEstimates, width: int, steps: Steps
) -> Boxes:
    """Make a rule of each leaf, less the tests that keep no contrary step out of it.

    A tree must repeat in one branch what it has found in another. A widened rule
    reaches into both, and the inexact leaves then answer only for the steps it leaves.
    """
    if len(tree.children) == 1:
        return boxes_of(tree, estimates, width)
    leaves, paths = _paths(tree)
    predictions, experience, errors = (array[leaves] for array in estimates)
    rounding = RESOLUTION * range_of(steps.rewards)
    is_exact = (errors <= rounding).all(axis=1)
    # Many nodes have the same test, which needs only one set of the steps that pass.
    tests: dict[tuple[int, float], int] = {}
    pairs = zip(tree.columns.tolist(), tree.thresholds.tolist(), strict=True)
    test_of = np.array([tests.setdefault(test, len(tests)) for test in pairs])
    count = len(steps.actions)
    passes = np.zeros((len(tests) + 1, -(-count // 64) * 64), bool)
    for row, (column, threshold) in zip(passes, tests, strict=False):
        np.greater(steps.inputs[:, column], threshold, out=row[:count])
    passes[-1, :count] = True
    sets = np.packbits(passes, axis=1, bitorder="little").view("<u8")
    covered, gained = np.zeros((2, sets.shape[1]), np.uint64)
    exact = np.flatnonzero(is_exact)
    _widen(paths, exact, predictions, rounding, test_of, sets, steps, gained, covered)
    if is_exact.any() and not is_exact.all():
        is_covered = np.unpackbits(
            covered.view(np.uint8), count=count, bitorder="little"
        )
        rest = steps._replace(actions=np.where(is_covered, -1, steps.actions))
        shape, leaf_of = estimates.errors.shape, leaves_of(tree, steps.inputs)
        left = estimate(leaf_of, rest, steps.rewards, shape)[0].estimates
        is_known = left.experience[leaves].all(axis=1)
        predictions[is_known] = left.predictions[leaves[is_known]]
    bounds = _bounds(tree, paths, width)
    distinct = {row.tobytes(): rule for rule, row in enumerate(bounds)}
    boxes = Boxes(bounds, predictions, experience, errors, np.where(is_exact, 1, UNFIT))
    kept = np.fromiter(distinct.values(), np.int64)
    return Boxes._make(array[kept] for array in boxes)


def _paths(tree: Tree) -> tuple[Indices, Indices]:
    """Give the leaves, and each one's tests from the root on, after some padding of -1.

    A test is twice its node, plus 1 if the path goes above its threshold.
    """
    (inner,), (leaves,) = tree.children.nonzero(), (tree.children == 0).nonzero()
    tests, first = np.full(len(tree.children) + 1, -1), tree.children[inner]
    tests[first], tests[first + 1] = 2 * inner, 2 * inner + 1
    upward = [tests[leaves]]
    while upward[-1].max() >= 2:
        upward.append(tests[upward[-1] >> 1])
    return leaves, np.array(upward[::-1]).T.copy()


def _bounds(tree: Tree, paths: Indices, width: int) -> Floats:
    bounds = np.empty((len(paths), width, 2))
    bounds[..., 0], bounds[..., 1] = -np.inf, np.inf
    rules, places = np.nonzero(paths >= 0)
    nodes, is_above = np.divmod(paths[rules, places], 2)
    # Of two tests of one bound, the later is the tighter, and is written last.
    bounds[rules, tree.columns[nodes], 1 - is_above] = tree.thresholds[nodes]
    return bounds


@kernel
def _widen(
    paths: Indices,
    rules: Indices,
    predictions: Floats,
    rounding: float,
    test_of: Indices,
    sets: Words,
    steps: Steps,
    gained: Words,
    covered: Words,
) -> None:
    """Try each rule without each of its tests in turn, and last as it is."""
    for rule in rules:
        for dropped in range(paths.shape[1] + 1):
            is_last = dropped == paths.shape[1]
            if not is_last and paths[rule, dropped] < 0:
                continue
            for word in range(len(gained)):
                gained[word] = sets[-1, word]
            for place in range(paths.shape[1]):
                test = paths[rule, place]
                if test >= 0:
                    passed, is_above = (
                        sets[test_of[test >> 1]],
                        (test & 1) != (place == dropped),
                    )
                    flip = np.uint64(0) if is_above else ~np.uint64(0)
                    for word in range(len(gained)):
                        gained[word] &= passed[word] ^ flip
            agreeing, word = 0, 0
            while word < len(gained) and agreeing >= 0:
                covered[word] |= gained[word] if is_last else np.uint64(0)
                members = np.uint64(0) if is_last else gained[word]
                while members and agreeing >= 0:
                    row = 64 * word + lowest_bit(members)
                    prediction = predictions[rule, steps.actions[row]]
                    error = abs(steps.rewards[row] - prediction)
                    agreeing = agreeing + 1 if error <= rounding else -1
                    members &= members - np.uint64(1)
                word += 1
            if agreeing >= WITNESSES:
                paths[rule, dropped] = -1
