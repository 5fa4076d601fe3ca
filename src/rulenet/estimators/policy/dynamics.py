"""A model of an environment, learned from steps that were really taken.

A polynomial gives the smooth part of what a step does. To that is added what the
polynomial missed at a nearby real step. This carries over chance, jumps and endings.
"""

from functools import cache
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from rulenet.compiled.jit import compiled
from rulenet.estimators.policy.interface import Interface
from rulenet.estimators.policy.lists import Floats, Indices, Mask
from rulenet.estimators.policy.replay import Transitions

DEGREE, RIDGE = 3, 0.03
JUMP = 5  # A step that the polynomial misses by so many usual misses is not fitted.
GROUP = 40  # Steps in a leaf, at most.
DRAWS = 4  # The nearest of so many steps from a leaf is taken.
LEAF = -1
_thread_pools = cache(ThreadpoolController)


@compiled
class Neighbours(NamedTuple):
    """A tree that cuts the real steps into small groups.

    Discrete actions have a tree each, and node `a` is the root for action `a`.
    """

    column: Indices  # By node: what it tests, or LEAF.
    threshold: Floats
    first: Indices  # Its lower child, or the first of a leaf's steps.
    steps: Indices  # How many a leaf has.
    points: Floats  # By step, in the order of the leaves.

    def near(self, root: int, point: Floats, chance: int) -> tuple[int, float]:
        """Give a step that is near a point, and its distance."""
        node = root
        while self.column[node] != LEAF:
            node = self.first[node] + (point[self.column[node]] > self.threshold[node])
        nearest, least = 0, np.inf
        for draw in range(DRAWS):
            share = chance >> 7 * draw & 1023
            step, distance = self.first[node] + (share * self.steps[node] >> 10), 0.0
            for i in range(len(point)):
                distance += (point[i] - self.points[step, i]) ** 2
            nearest, least = step if distance < least else nearest, min(distance, least)
        return nearest, np.sqrt(least)


@compiled
class StepModel(NamedTuple):
    """What steps do. Effects are the change of each input, and then the reward.

    A point is a state, followed by the action if that is continuous. It is measured
    from the mean, in standard deviations.
    """

    neighbours: Neighbours
    frame: Floats  # Each coordinate's mean, inverse scale, least and greatest.
    factors: NDArray[np.uintp]  # By term: an earlier term, and a coordinate.
    weights: Floats  # [discrete action, effect, term]
    misses: Floats  # [step, effect]
    is_terminal: Mask
    is_smooth: Mask  # If an input is not, its miss is its next value.

    def advance(
        self, state: Floats, root: int, chance: int, point: Floats, terms: Floats
    ) -> tuple[float, float, bool]:
        """Move `state` on. Give the reward, how far a real step is, and if it ends."""
        frame, width = self.frame, self.misses.shape[1] - 1
        for i in range(len(point)):
            point[i] = (state[i] - frame[0, i]) * frame[1, i]
        step, distance = self.neighbours.near(root, point, chance)
        for i in range(len(point)):  # Far from its data a polynomial goes wild.
            point[i] = min(max(point[i], frame[2, i]), frame[3, i])
        for term in range(1, len(terms)):
            terms[term] = terms[self.factors[term, 0]] * point[self.factors[term, 1]]
        weights, effect = self.weights, 0.0
        for place in range(width + 1):
            a = b = c = d = 0.0  # Four sums, so that none waits for another.
            for four in range(len(terms) // 4):
                a += weights[root, place, 4 * four] * terms[4 * four]
                b += weights[root, place, 4 * four + 1] * terms[4 * four + 1]
                c += weights[root, place, 4 * four + 2] * terms[4 * four + 2]
                d += weights[root, place, 4 * four + 3] * terms[4 * four + 3]
            effect = self.misses[step, place] + (a + b) + (c + d)
            if place < width:
                state[place] = state[place] * self.is_smooth[place] + effect
        return effect, distance, self.is_terminal[step]


def learn_dynamics(interface: Interface, real: Transitions) -> StepModel:
    points, roots = real.inputs, [np.arange(len(real.inputs))]
    if interface.is_discrete:  # An action that was never tried borrows all steps.
        taken = (real.actions[:, 0] == action for action in range(interface.outputs))
        roots = [roots[0][is_own] if is_own.any() else roots[0] for is_own in taken]
    else:
        points = np.c_[points, real.actions]
    centre, scale = points.mean(axis=0), points.std(axis=0)
    scale[scale < 1e-30] = 1
    points = (points - centre) / scale
    is_smooth = (real.changes != real.changes.round()).any(axis=0)
    effects = np.c_[real.changes + real.inputs * ~is_smooth, real.rewards]
    factors, weights, misses = _factors(len(scale)), [], []
    with _thread_pools().limit(limits=1):  # Else sums would differ with the cores.
        for rows in roots:
            terms = _terms(points[rows], factors)
            smooth = effects[rows] * np.r_[is_smooth, True]
            weights.append(_fit(terms, smooth, real.is_terminal[rows]))
            misses.append(effects[rows] - (weights[-1] @ terms).T)
    rows = np.concatenate(roots)
    neighbours, order = _grow(points[rows], list(map(len, roots)))
    return StepModel(
        neighbours,
        np.array([centre, 1 / scale, points.min(axis=0), points.max(axis=0)]),
        factors,
        np.array(weights),
        np.concatenate(misses)[order],
        real.is_terminal[rows[order]],
        is_smooth,
    )


def _factors(coordinates: int) -> Any:
    products = [
        product
        for degree in range(DEGREE + 1)
        for product in combinations_with_replacement(range(coordinates), degree)
    ]
    products += [(0,)] * (-len(products) % 4)  # They are added up four at a time.
    factors = [(products.index(product[:-1]), product[-1]) for product in products[1:]]
    return np.array([(0, 0), *factors], np.uintp)


def _terms(points: Floats, factors: Any) -> Floats:
    terms = np.ones((len(factors), len(points)))
    for term, (earlier, column) in enumerate(factors[1:], 1):
        terms[term] = terms[earlier] * points[:, column]
    return terms


def _fit(terms: Floats, effects: Floats, is_terminal: Mask) -> Floats:
    """Fit by least squares, and again without the steps that jump."""

    def fitted(rows: Mask) -> Floats:
        own = terms[:, rows]
        gram = own @ own.T
        ridge = RIDGE * (np.arange(len(gram)) > 0) + 1e-12 * gram.diagonal()
        return np.linalg.solve(gram + np.diag(ridge), own @ effects[rows]).T

    is_usual = ~is_terminal | is_terminal.all()  # A last reward is often another kind.
    squares = (effects - (fitted(is_usual) @ terms).T) ** 2
    is_near = squares <= JUMP**2 * squares[is_usual].mean(axis=0)
    return fitted(is_usual & is_near.all(axis=1))


def _grow(points: Floats, sizes: list[int]) -> tuple[Neighbours, Indices]:
    """Halve each group along its widest coordinate, until all are small."""
    groups = np.split(np.arange(len(points)), np.cumsum(sizes)[:-1])  # The roots.
    nodes, leaves, placed = [], [], 0
    by_column = np.ascontiguousarray(points.T)
    for rows in groups:  # The list grows meanwhile.
        if len(rows) > GROUP:
            own = by_column.take(rows, 1)
            centre = own.sum(axis=1) / len(rows)
            own -= centre[:, None]
            squares = (own * own).sum(axis=1)
            if squares[widest := squares.argmax()] > 1e-12:
                nodes.append((int(widest), centre[widest], len(groups), 0))
                groups += [rows[own[widest] <= 0], rows[own[widest] > 0]]
                continue
        nodes.append((LEAF, 0.0, placed, len(rows)))
        leaves.append(rows)
        placed += len(rows)
    order = np.concatenate(leaves)
    column, threshold, first, steps = map(np.array, zip(*nodes, strict=True))
    return Neighbours(column, threshold, first, steps, points[order]), order
