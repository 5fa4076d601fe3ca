"""Exact mean steps to food: of a given policy, and of the best one."""

from collections import defaultdict
from typing import Any

import numpy as np

from rulenet.tasks.base import Floats
from rulenet.tasks.mazes.layout import MazeLayout

NO_CAP = 100_000  # Steps enough for value iteration to settle.
MAX_BELIEF_CELLS = 100_000  # Summed over all beliefs. The search then takes a second.


def slipping(values: Floats, slip: float) -> Floats:
    """Mix what each action has with the mean of all, as a slip does."""
    return (1 - slip) * values + slip * values.mean(axis=1, keepdims=True)


def mean_steps(layout: MazeLayout, chances: Floats, cap: int) -> float:
    """Follow agents from every cell, given the chance of each move in each."""
    targets, steps, empty = layout.moves.ravel(), 0.0, layout.empty
    walkers: Any = np.ones(empty)
    for left in range(cap, 0, -1):
        arrivals = np.bincount(targets, (walkers[:, None] * chances).ravel(), empty)
        # Each walk ends in a shorter one, so once none finds food, none ever will.
        if not np.count_nonzero(arrivals[empty:]):
            return float((steps + left * walkers.sum()) / empty)
        steps, walkers = steps + walkers.sum(), arrivals[:empty]
    return float(steps / empty)


def knowing_the_cell(layout: MazeLayout, slip: float, cap: int) -> float:
    """Give the fewest mean steps by value iteration. No walk counts more than `cap`."""
    steps = np.zeros(len(layout.cells))  # From food, they stay 0.
    for _ in range(cap):
        best = 1 + slipping(steps[layout.moves], slip).min(axis=1)
        if np.abs(best - steps[: layout.empty]).max() < 1e-12:
            break
        steps[: layout.empty] = best
    return float(steps[: layout.empty].mean())


def with_memory(layout: MazeLayout, cap: int) -> float | None:
    """Do the same over beliefs: the sets of cells that the agent might be in.

    Cells that look alike are blocked alike, so a move never merges two of them, and
    those of a belief stay equally likely. Give None if the beliefs are too many.
    """
    looks, directions = layout.looks.tolist(), layout.moves.T.tolist()

    def told_apart(cells: list[int]) -> list[frozenset[int]]:
        groups = defaultdict(list)
        for cell in cells:
            if cell < layout.empty:
                groups[looks[cell]].append(cell)
        return list(map(frozenset, groups.values()))

    beliefs = told_apart(list(range(layout.empty)))
    first, size = len(beliefs), 0
    numbers = {belief: number for number, belief in enumerate(beliefs)}
    choices, outcomes = [], []  # Each pair is a belief's action, and where it may lead.
    for number, belief in enumerate(beliefs):  # The list grows as they are found.
        if (size := size + len(belief)) > MAX_BELIEF_CELLS:
            return None
        for action, moves in enumerate(directions):
            for after in told_apart([moves[cell] for cell in belief]):
                if after not in numbers:
                    numbers[after] = len(beliefs)
                    beliefs.append(after)
                choices.append(number * len(directions) + action)
                outcomes.append(numbers[after])

    sizes, edges = np.array(list(map(len, beliefs))), np.array([choices, outcomes], int)
    steps = np.zeros(len(beliefs))  # Summed over the cells of each.
    for _ in range(cap):
        ahead = np.bincount(edges[0], steps[edges[1]], len(beliefs) * len(directions))
        last, steps = steps, sizes + ahead.reshape(len(beliefs), -1).min(axis=1)
        if (steps == last).all():
            break
    return float(steps[:first].sum() / layout.empty)
