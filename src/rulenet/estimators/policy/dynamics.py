"""A model of an environment, learned from steps that were really taken.

A polynomial gives the smooth part of what a step does. To that is added what the
polynomial missed at a nearby real step. This carries over chance, jumps and endings.

If that is much more exact, a second polynomial goes by the middle of the step that the
first expects, as in the midpoint method of integration.
"""

from functools import cache, partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from rulenet.compiled.cubics import CUBICS, Singles, set_cubics, terms_of
from rulenet.compiled.jit import compiled, inlined
from rulenet.estimators.policy.interface import Interface
from rulenet.estimators.policy.lists import Floats, Indices, Mask
from rulenet.estimators.policy.replay import Transitions

RIDGE = 0.03
JUMP = 5  # A step that the polynomial misses by so many usual misses is not fitted.
# Small steps count for more in a fit, since every episode begins with them. Below this
# share of the usual squared change, they count alike.
CALM = 0.05
BETTER = 0.7  # A second polynomial is kept if it leaves under this share of the miss.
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


@inlined
def _half_turned(x: Any, y: Any, turn: Any) -> tuple[Any, Any]:
    """Rotate a point by half an angle. A *turn* is the tangent of a quarter of it."""
    cosine, sine = (1 - turn * turn) / (1 + turn * turn), 2 * turn / (1 + turn * turn)
    return x * cosine - y * sine, x * sine + y * cosine


@compiled
class StepModel(NamedTuple):
    """What steps do. Effects are the change of each input, and then the reward.

    A point is a state, followed by the action if that is continuous. It is measured
    from the mean, in standard deviations. Two inputs that are the cosine and sine of an
    angle must stay on their circle, so the effect of the first is the angle's turn.
    """

    neighbours: Neighbours
    frame: Floats  # Each coordinate's mean, inverse scale, least and greatest.
    weights: Singles  # [polynomial, discrete action, term, effect], for `set_cubics`
    misses: Floats  # [step, effect]
    is_terminal: Mask
    is_smooth: Mask  # If an input is not, its miss is its next value.
    angles: Indices  # For each angle, the inputs that are its cosine and sine.
    straight: Indices  # The other inputs.
    units: Floats  # Of the effects, so that single precision has room for any.

    def measure(self, state: Floats, point: Singles) -> None:
        for i in range(len(point)):
            point[i] = (state[i] - self.frame[0, i]) * self.frame[1, i]

    def expect(self, polynomial: int, root: int, point: Singles, out: Singles) -> None:
        for i in range(len(point)):  # Far from its data a polynomial goes wild.
            point[i] = min(max(point[i], self.frame[2, i]), self.frame[3, i])
        set_cubics(self.weights[polynomial, root], point, out)

    def go_halfway(self, state: Floats, expected: Singles, point: Singles) -> None:
        """Move the point of a state to the middle of the step that is expected."""
        frame, units, angles = self.frame, self.units, self.angles
        for i in self.straight:
            point[i] += expected[i] * units[i] * frame[1, i] / 2
        for angle in range(len(angles)):
            x, y = angles[angle, 0], angles[angle, 1]
            cosine, sine = _half_turned(state[x], state[y], expected[x] * units[x])
            point[x] = (cosine - frame[0, x]) * frame[1, x]
            point[y] = (sine - frame[0, y]) * frame[1, y]

    def effect(self, place: int, expected: Singles, step: int) -> float:
        """Give what is expected, and what was missed at a nearby real `step`."""
        return self.misses[step, place] + expected[place] * self.units[place]

    def advance(self, state: Floats, expected: Singles, step: int) -> None:
        for i in self.straight:
            state[i] = state[i] * self.is_smooth[i] + self.effect(i, expected, step)
        for angle in range(len(self.angles)):
            x, y = self.angles[angle, 0], self.angles[angle, 1]
            turn = self.effect(x, expected, step)
            cosine, sine = _half_turned(state[x], state[y], turn)
            state[x], state[y] = _half_turned(cosine, sine, turn)


def learn_dynamics(interface: Interface, real: Transitions) -> StepModel:
    states, roots = real.inputs, [np.arange(len(real.inputs))]
    if interface.is_discrete:  # An action that was never tried borrows all steps.
        taken = (real.actions[:, 0] == action for action in range(interface.outputs))
        roots = [roots[0][is_own] if is_own.any() else roots[0] for is_own in taken]
    else:
        states = np.c_[states, real.actions]
    is_smooth = (real.changes != real.changes.round()).any(axis=0)
    angles = _angles(real.inputs, is_smooth)
    effects, rows = _effects(real, is_smooth, angles), np.concatenate(roots)
    centre, scale = states.mean(axis=0), states.std(axis=0)
    scale[scale < 1e-30] = 1
    states, effects, sizes = states[rows], effects[rows], list(map(len, roots))
    points, smooth = (states - centre) / scale, effects * np.r_[is_smooth, True]
    lowest, highest = points.min(axis=0), points.max(axis=0)
    importance = 1 / (_squares(smooth, smooth) + CALM)
    importance /= importance.mean()
    fit = partial(_fit_each, sizes, smooth, importance, real.is_terminal[rows])

    first, expected = fit(points)
    middles = (_middles(states, expected, angles) - centre) / scale
    second, refined = fit(middles.clip(lowest, highest))
    refined[:, -1], weights = expected[:, -1], [first]  # Rewards are the first's.
    if _usual_miss(smooth, refined) < BETTER * _usual_miss(smooth, expected):
        weights, expected = [first, second], refined

    neighbours, order = _grow(points, sizes)
    units = np.abs(effects).max(axis=0) + 1e-300
    return StepModel(
        neighbours,
        np.array([centre, 1 / scale, lowest, highest]),
        _for_cubics(np.array(weights) / units[:, None]),
        (effects - expected)[order],
        real.is_terminal[rows[order]],
        is_smooth,
        angles,
        np.setdiff1d(np.arange(len(is_smooth)), angles),
        units,
    )


def _angles(inputs: Floats, is_smooth: Mask) -> Indices:
    """Pair the inputs that are a cosine and a sine."""
    squares, pairs = inputs.T**2, list[int]()
    for pair in combinations(np.flatnonzero(is_smooth).tolist(), 2):
        is_free = set(pair).isdisjoint(pairs)
        if is_free and np.abs(squares[pair[0]] + squares[pair[1]] - 1).max() < 1e-5:
            pairs += pair
    return np.array(pairs, np.intp).reshape(-1, 2)


def _effects(real: Transitions, is_smooth: Mask, angles: Indices) -> Floats:
    effects = np.c_[real.changes + real.inputs * ~is_smooth, real.rewards]
    for x, y in angles:
        before, change = (a[:, x] + 1j * a[:, y] for a in (real.inputs, real.changes))
        effects[:, x], effects[:, y] = np.tan(np.angle(1 + change / before) / 4), 0
    return effects


def _middles(states: Floats, effects: Floats, angles: Indices) -> Floats:
    middles, changes = states.copy(), effects[:, :-1]
    middles[:, : changes.shape[1]] += changes / 2
    for x, y in angles:
        turned = _half_turned(states[:, x], states[:, y], changes[:, x])
        middles[:, x], middles[:, y] = turned
    return middles


def _squares(effects: Floats, usual: Floats) -> Floats:
    """Give each step's squared changes, as a share of the `usual` steps' variance."""
    variances = usual[:, :-1].var(axis=0)
    varies = variances > 0
    shares = effects[:, :-1][:, varies] ** 2 / variances[varies]
    return shares.sum(axis=1) / max(1, shares.shape[1])


def _usual_miss(effects: Floats, expected: Floats) -> float:
    return float(np.sqrt(_squares(effects - expected, effects)).mean())


def _fit_each(
    sizes: list[int],
    effects: Floats,
    importance: Floats,
    is_terminal: Mask,
    points: Floats,
) -> tuple[Floats, Floats]:
    """Fit each action's stretch of steps. Give the weights, and what they expect."""
    arrays = points, effects, importance, is_terminal
    stretches = (np.split(array, np.cumsum(sizes)[:-1]) for array in arrays)
    weights, expected = [], []
    with _thread_pools().limit(limits=1):  # Else sums would differ with the cores.
        for own, *others in zip(*stretches, strict=True):
            weights.append(_fit(terms := _terms(own), *others))
            expected.append((weights[-1] @ terms).T)
    return np.array(weights), np.concatenate(expected)


def _for_cubics(weights: Floats) -> Singles:
    """Turn the last axes, of effects and terms, into what `set_cubics` reads."""
    padded = np.zeros((*weights.shape[:-2], weights.shape[-1], CUBICS), np.float32)
    padded[..., : weights.shape[-2]] = weights.mT
    return padded


def _terms(points: Floats) -> Floats:
    places = {term: place for place, term in enumerate(terms_of(points.shape[1]))}
    terms, columns = np.ones((len(places), len(points))), points.T.copy()
    for term, place in places.items():
        if term:
            np.multiply(terms[places[term[:-1]]], columns[term[-1]], out=terms[place])
    return terms


def _fit(
    terms: Floats, effects: Floats, importance: Floats, is_terminal: Mask
) -> Floats:
    """Fit by least squares, and again without the steps that jump."""
    is_usual = ~is_terminal | is_terminal.all()  # A last reward is often another kind.
    scales = np.sqrt(importance * is_usual)
    own, targets = terms * scales, effects * scales[:, None]
    gram, moments = own @ own.T, own @ targets
    gram += np.diag(RIDGE * (np.arange(len(gram)) > 0) + 1e-12 * gram.diagonal())
    squares = (effects - terms.T @ np.linalg.solve(gram, moments)) ** 2
    jumps = (squares > JUMP**2 * squares[is_usual].mean(axis=0)).any(axis=1)
    own, targets = own[:, jumps], targets[jumps]  # It is quicker to take these away.
    return np.linalg.solve(gram - own @ own.T, moments - own @ targets).T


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
