"""Turning the leaves of trees into rules, and merging those that agree."""

from typing import NamedTuple

import numpy as np

from rulenet.compiled.jit import inlined, kernel
from rulenet.conditions.base import NOBODY
from rulenet.core.loop import Floats
from rulenet.systems.discovery.replay import Flags
from rulenet.systems.discovery.tree import Tree, bounds_of
from rulenet.systems.discovery.values import LeafEstimates
from rulenet.tasks.base import Indices

AGREEMENT = 1e-5  # Predictions within this share of each other are the same.


class Boxes(NamedTuple):
    """A row for each rule. The estimates have a column for each of its actions."""

    bounds: Floats  # [rule, input, above or up to]
    actions: Indices  # Its first.
    predictions: Floats
    experience: Floats
    errors: Floats


def boxes_of(tree: Tree, estimates: LeafEstimates, width: int, columns: int) -> Boxes:
    """Make rules that each predict `columns` actions: one, or all of them.

    A tree repeats a test in branches that have no need of it. So two rules become one
    if they agree, and differ only in the side that they take of one test.
    """
    leaves = np.flatnonzero(tree.children == 0)
    each = estimates.errors.shape[1] // columns
    boxes = Boxes(
        bounds_of(tree, width)[leaves.repeat(each)],
        np.arange(len(leaves) * each) % each,
        *(array[leaves].reshape(-1, columns) for array in estimates),
    )
    is_kept = np.ones(len(boxes.actions), bool)
    hashes, table = (
        np.empty(len(is_kept), np.int64),
        np.empty(4 * len(is_kept), np.int64),
    )
    _merge(boxes, boxes.bounds.view(np.int64), is_kept, hashes, table)
    return Boxes(*(array[is_kept] for array in boxes))


@inlined
def _hash(word: int, place: int) -> int:
    mixed = np.multiply(
        np.uint64(word ^ word >> 32) + np.uint64(place), np.uint64(0x9E3779B97F4A7C15)
    )
    return int(np.multiply(mixed ^ mixed >> 29, np.uint64(0xBF58476D1CE4E5B9)) >> 20)


@kernel
def _merge(
    boxes: Boxes, words: Indices, is_kept: Flags, hashes: Indices, table: Indices
) -> None:
    """Find neighbours by a hash of all their bounds but those of one input."""
    bounds, predictions, width = boxes.bounds, boxes.predictions, words.shape[1]
    for rule in range(len(hashes)):
        hashes[rule] = _hash(boxes.actions[rule], 2 * width)
        for place in range(2 * width):
            hashes[rule] ^= _hash(words[rule, place >> 1, place & 1], place)
    has_merged = True
    while has_merged:
        has_merged = False
        for column in range(width):
            for slot in range(len(table)):
                table[slot] = NOBODY
            # Rules enter the table by their upper bound, and look in it by their lower.
            for side in range(1, -1, -1):
                for rule in range(len(hashes)):
                    if not is_kept[rule] or abs(bounds[rule, column, side]) == np.inf:
                        continue
                    lower = _hash(words[rule, column, 0], 2 * column)
                    upper = _hash(words[rule, column, 1], 2 * column + 1)
                    edge = _hash(words[rule, column, side], 0)
                    slot = (hashes[rule] ^ lower ^ upper ^ edge) % len(table)
                    while table[slot] != NOBODY and (
                        side or not _adjoin(boxes, table[slot], rule, column)
                    ):
                        slot = (slot + 1) % len(table)
                    other = table[slot]
                    if side:
                        table[slot] = rule
                    elif other != NOBODY and is_kept[other]:
                        bounds[rule, column, 0] = bounds[other, column, 0]
                        hashes[rule] ^= lower ^ _hash(
                            words[rule, column, 0], 2 * column
                        )
                        is_kept[other], has_merged = False, True
                        for action in range(predictions.shape[1]):
                            boxes.experience[rule, action] += boxes.experience[
                                other, action
                            ]


@inlined
def _adjoin(boxes: Boxes, below: int, above: int, column: int) -> bool:
    """Say whether two rules agree, and make one box together."""
    bounds, predictions = boxes.bounds, boxes.predictions
    fits = boxes.actions[below] == boxes.actions[above]
    fits &= bounds[below, column, 1] == bounds[above, column, 0]
    for action in range(predictions.shape[1] if fits else 0):
        gap = abs(predictions[below, action] - predictions[above, action])
        fits &= gap <= AGREEMENT * abs(predictions[above, action])
    for other in range(bounds.shape[1] if fits else 0):
        is_same = bounds[below, other, 0] == bounds[above, other, 0]
        fits &= other == column or (
            is_same and bounds[below, other, 1] == bounds[above, other, 1]
        )
    return fits
