"""A model of an environment, learned from steps that were really taken.

A polynomial gives the smooth part of what a step does. To that is added what the
polynomial missed at a nearby real step. This carries over chance, jumps and endings.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from rulenet.compiled.cubics import CUBICS, Singles, set_cubics, terms_of
from rulenet.compiled.jit import compiled
from rulenet.estimators.policy.interface import Interface
from rulenet.estimators.policy.lists import Floats, Indices, Mask
from rulenet.estimators.policy.replay import Transitions

RIDGE = 0.03
JUMP = 5  # A step that the polynomial misses by so many usual misses is not fitted.
GROUP = 40  # Steps in a leaf, at most.
DRAWS = 4  # The nearest of so many steps from a leaf is taken.
_thread_pools = cache(ThreadpoolController)


@compiled
class Neighbours(NamedTuple):
    """A tree that cuts the real steps into small groups.

    Discrete actions have a tree each, and node `a` is the root for action `a`.
    """

    column: Indices  # By node: what it tests.
    threshold: Singles  # At a leaf it is infinite,
    child: Indices  # and the lower child is the leaf itself.
    first: Indices  # The first of a leaf's steps.
    steps: Indices  # How many a leaf has.
    points: Singles  # By step, in the order of the leaves.

    def descend(self, nodes: Indices, points: Singles) -> None:
        """Take each point from its node to a leaf. Level by level, none has to wait."""
        moves = 1
        while moves:
            moves = 0
            for place in range(len(nodes)):
                node = np.uint64(nodes[place])
                value = points[place, np.uint64(self.column[node])]
                nodes[place] = self.child[node] + (value > self.threshold[node])
                moves |= self.child[node] - np.int64(node)

    def near(self, leaf: int, point: Singles, chance: int) -> tuple[int, float]:
        """Give a step of a leaf that is near a point, and its distance."""
        nearest, least = np.uint64(0), np.float32(np.inf)
        for draw in range(DRAWS):
            share, distance = chance >> 7 * draw & 1023, np.float32(0)
            step = np.uint64(self.first[leaf] + (share * self.steps[leaf] >> 10))
            for i in range(len(point)):
                gap = point[i] - self.points[step, i]
                distance += gap * gap
            nearest, least = step if distance < least else nearest, min(distance, least)
        return int(nearest), np.sqrt(least)


@compiled
class StepModel(NamedTuple):
    """What steps do. Effects are the change of each input, and then the reward.

    A point is a state, followed by the action if that is continuous. It is measured
    from the mean, in standard deviations.
    """

    neighbours: Neighbours
    frame: Floats  # Each coordinate's mean, inverse scale, least and greatest.
    weights: Singles  # [discrete action, term, effect], with room for `CUBICS` effects
    misses: Floats  # [step, effect]
    is_terminal: Mask
    is_smooth: Mask  # If an input is not, its miss is its next value.
    units: Floats  # Of the effects, so that single precision has room for any.

    def measure(self, state: Floats, point: Singles) -> None:
        for i in range(len(point)):
            point[i] = (state[i] - self.frame[0, i]) * self.frame[1, i]

    def advance(
        self, state: Floats, root: int, step: int, point: Singles, effects: Singles
    ) -> float:
        """Move `state` on, as if by a `step` that is near it, and give the reward."""
        width = len(self.is_smooth)
        for i in range(len(point)):  # Far from its data a polynomial goes wild.
            point[i] = min(max(point[i], self.frame[2, i]), self.frame[3, i])
        set_cubics(self.weights[root], point, effects)
        for i in range(width):
            state[i] = state[i] * self.is_smooth[i] + self.effect(step, i, effects)
        return self.effect(step, width, effects)

    def effect(self, step: int, place: int, effects: Singles) -> float:
        return self.misses[step, place] + effects[place] * self.units[place]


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
    weights, misses = [], []
    with _thread_pools().limit(limits=1):  # Else sums would differ with the cores.
        for rows in roots:
            terms = _terms(points[rows])
            smooth = effects[rows] * np.r_[is_smooth, True]
            weights.append(_fit(terms, smooth, real.is_terminal[rows]))
            misses.append(effects[rows] - (weights[-1] @ terms).T)
    rows = np.concatenate(roots)
    neighbours, order = _grow(points[rows], list(map(len, roots)))
    units = np.abs(effects).max(axis=0) + 1e-300
    return StepModel(
        neighbours,
        np.array([centre, 1 / scale, points.min(axis=0), points.max(axis=0)]),
        _for_cubics(np.array(weights) / units[:, None]),
        np.concatenate(misses)[order],
        real.is_terminal[rows[order]],
        is_smooth,
        units,
    )


def _for_cubics(weights: Floats) -> Singles:
    """Turn [action, effect, term] into the order that `set_cubics` reads."""
    padded = np.pad(weights, [(0, 0), (0, CUBICS - weights.shape[1]), (0, 0)])
    return np.array(padded.mT, np.float32, order="C")


def _terms(points: Floats) -> Floats:
    places = {term: place for place, term in enumerate(terms_of(points.shape[1]))}
    terms, columns = np.ones((len(places), len(points))), points.T.copy()
    for term, place in places.items():
        if term:
            np.multiply(terms[places[term[:-1]]], columns[term[-1]], out=terms[place])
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
                nodes.append((int(widest), centre[widest], len(groups), 0, 0))
                groups += [rows[own[widest] <= 0], rows[own[widest] > 0]]
                continue
        nodes.append((0, np.inf, len(nodes), placed, len(rows)))
        leaves.append(rows)
        placed += len(rows)
    order = np.concatenate(leaves)
    column, threshold, *others = map(np.array, zip(*nodes, strict=True))
    threshold, points = threshold.astype(np.float32), points[order].astype(np.float32)
    return Neighbours._make([column, threshold, *others, points]), order
