"""A simulator of the environment, learned from steps that were really taken.

A tree cuts the remembered steps into small groups of neighbours, and fits a linear
model to each. To simulate a step, it replays a nearby real one and corrects it by the
group's slopes. Replaying carries over chance, jumps and endings, which no fit would.
"""

from typing import NamedTuple

import numpy as np

from rulenet.compiled.jit import compiled, kernel
from rulenet.estimators.policy.contests import GLIMPSES, Games, Results
from rulenet.estimators.policy.interface import Interface
from rulenet.estimators.policy.lists import Floats, Indices, Mask, follow
from rulenet.estimators.policy.replay import Transitions

GROUP = 60  # Steps in a leaf, at most.
RIDGE = 1.0  # Draws a group's slopes to those of the larger group that it came from.
DRAWS = 4  # The nearest of so many steps from a leaf is replayed.
TRUST = 2.0  # Slopes hold up to so many times a leaf's radius.
# Usual rewards lost for each standard deviation beyond that. A bold rehearsal often
# fails in the real duel, but it brings back steps from where there were none.
BOLD, WARY = 0.5, 3.0
MAX_STEPS = 2000  # Of a simulated episode.
LEAF = -1


@compiled
class StepTree(NamedTuple):
    """A point is a state, followed by the action if that is continuous.

    Discrete actions have a tree each, and node `a` is the root for action `a`.
    """

    column: Indices  # By node: what it tests, or LEAF.
    threshold: Floats
    first: Indices  # Its lower child, or the first of a leaf's steps.
    steps: Indices  # How many a leaf has.
    radius: Floats  # How far from one of them its slopes are trusted.
    slopes: Floats  # [node, effect, coordinate]
    points: Floats  # By step, in the order of the leaves.
    effects: Floats  # The change of each input, and then the reward.
    is_terminal: Mask
    inverse_scale: Floats  # Of each coordinate.
    penalty: float  # For each standard deviation beyond a leaf's radius.

    def leaf(self, root: int, point: Floats) -> int:
        node = root
        while self.column[node] != LEAF:
            node = self.first[node] + (point[self.column[node]] > self.threshold[node])
        return node

    def nearby(self, leaf: int, point: Floats, chance: int) -> tuple[int, float]:
        """Give a step of a leaf that is near a point, and its distance."""
        nearest, least = 0, np.inf
        for draw in range(DRAWS):
            share = chance >> 7 * draw & 1023
            step, distance = self.first[leaf] + (share * self.steps[leaf] >> 10), 0.0
            for i in range(len(point)):
                gap = (point[i] - self.points[step, i]) * self.inverse_scale[i]
                distance += gap * gap
            if distance < least:
                nearest, least = step, distance
        return nearest, np.sqrt(least)

    def advance(
        self, leaf: int, step: int, share: float, point: Floats, offset: Floats
    ) -> float:
        """Replay a step, moved `share` of the way to `point`. Give the reward."""
        for i in range(len(point)):
            offset[i] = share * (point[i] - self.points[step, i])
        width, effect = self.effects.shape[1] - 1, 0.0
        for place in range(width + 1):
            effect = self.effects[step, place]
            for i in range(len(point)):
                effect += self.slopes[leaf, place, i] * offset[i]
            if place < width:
                point[place] = self.points[step, place] + offset[place] + effect
        return effect


class Simulator:
    def __init__(
        self,
        interface: Interface,
        real: Transitions,
        starts: Floats,
        max_steps: int,
        pessimism: float,
    ) -> None:
        self.limits, self.starts = interface.limits, starts
        self.tree = _grow(interface, real, pessimism)
        self.steps = 0  # Simulated so far.
        self._trace = np.empty((min(max_steps, MAX_STEPS), interface.width))
        self._scratch = np.empty((2, self.tree.points.shape[1]))
        self._outputs = np.empty(interface.outputs)

    def play(self, games: Games) -> Results:
        shape = len(games.policies), len(games.seeds)
        figures = np.empty((shape[0], 4, shape[1]))
        glimpses = np.empty((*shape, GLIMPSES, self._trace.shape[1]))
        shared = self.limits, self.starts, games.seeds
        scratch = self._trace[: games.horizon], *self._scratch, self._outputs
        for policy, *filled in zip(games.policies, figures, glimpses, strict=True):
            _simulate(self.tree, *policy, *shared, *scratch, *filled)
        results = Results._make([*figures.swapaxes(0, 1), glimpses])
        self.steps += int(results.steps.sum())
        return results


def _grow(interface: Interface, real: Transitions, pessimism: float) -> StepTree:
    """Halve each group along its widest coordinate, until all are small."""
    points, everything = real.inputs, np.arange(len(real.inputs))
    if interface.is_discrete:
        roots = [everything[real.actions[:, 0] == a] for a in range(interface.outputs)]
    else:
        points, roots = np.c_[points, real.actions], [everything]
    scale = points.std(axis=0)
    scale[scale < 1e-30] = 1
    standard, identity = points / scale, np.eye(len(scale))
    effects = np.c_[real.changes, real.rewards]
    is_smooth = np.r_[(real.changes != real.changes.round()).any(axis=0), True]
    targets = effects * is_smooth  # An input that only jumps gets no slopes.
    no_slopes = np.zeros((len(scale), len(is_smooth)))
    groups = [(rows if len(rows) else everything, no_slopes) for rows in roots]
    nodes, all_slopes, leaves, placed = [], [], [], 0
    for rows, slopes in groups:  # The list grows meanwhile.
        offsets, own_targets = standard.take(rows, 0), targets.take(rows, 0)
        centre = _mean(offsets)
        offsets -= centre
        variances, known = _mean(offsets * offsets), offsets
        goes_on = ~real.is_terminal[rows]  # A last reward is often of another kind.
        if 2 < (count := np.count_nonzero(goes_on)) < len(rows):
            known, own_targets = offsets[goes_on], own_targets[goes_on]
            known -= _mean(known)
        if count > 2:
            ridge = RIDGE * variances.sum() / len(scale) + 1e-9
            gram, misses = (
                known.T @ known + ridge * identity,
                own_targets - known @ slopes,
            )
            slopes = slopes + np.linalg.solve(gram, known.T @ misses)
        all_slopes.append(slopes.T / scale)
        widest = variances.argmax()
        if len(rows) > GROUP and variances[widest] > 1e-12:
            is_above = offsets[:, widest] > 0
            nodes.append((widest, centre[widest] * scale[widest], len(groups), 0, 0.0))
            groups += [(rows[~is_above], slopes), (rows[is_above], slopes)]
        else:
            radius = TRUST * np.sqrt(variances.sum())
            nodes.append((LEAF, 0.0, placed, len(rows), radius))
            leaves.append(rows)
            placed += len(rows)
    order = np.concatenate(leaves)
    column, threshold, first, steps, radii = map(np.array, zip(*nodes, strict=True))
    return StepTree(
        column,
        threshold,
        first,
        steps,
        radii,
        np.ascontiguousarray(all_slopes),
        points[order],
        effects[order],
        real.is_terminal[order],
        1 / scale,
        pessimism * float(np.abs(real.rewards).mean()),
    )


def _mean(rows: Floats) -> Floats:
    """As `rows.mean(axis=0)`, which is several times slower on narrow rows."""
    return np.ones(len(rows)) @ rows / len(rows)


@kernel
def _simulate(
    tree: StepTree,
    low: Floats,
    high: Floats,
    weights: Floats,
    limits: Floats,
    starts: Floats,
    seeds: Indices,
    trace: Floats,
    point: Floats,
    offset: Floats,
    outputs: Floats,
    figures: Floats,
    glimpses: Floats,
) -> None:
    """Play one policy from each seed, and fill in the fields of `Results`."""
    width = trace.shape[1]
    for game, chance in enumerate(seeds):
        for i in range(width):
            point[i] = starts[chance % len(starts), i]
        total, best, worst, steps, has_ended = 0.0, -np.inf, np.inf, 0, False
        while steps < len(trace) and not has_ended:
            for i in range(width):
                trace[steps, i] = point[i]
            follow(low, high, weights, limits, point, outputs)
            root = 0
            for place in range(len(outputs)):
                if len(point) > width:
                    point[width + place] = outputs[place]
                elif outputs[place] > outputs[root]:
                    root = place
            chance = chance * 48271 % 2147483647  # Park and Miller's generator.
            leaf = tree.leaf(root, point)
            step, distance = tree.nearby(leaf, point, chance)
            beyond = max(0.0, distance - tree.radius[leaf])
            has_ended, steps = tree.is_terminal[step], steps + 1
            share = 0.0 if has_ended else 1 - beyond / (distance + 1e-300)
            reward = tree.advance(leaf, step, share, point, offset)
            total += reward - tree.penalty * beyond
            best, worst = max(best, reward), min(worst, reward)
        figures[0, game] = total
        figures[1, game], figures[2, game] = steps, best
        figures[3, game] = best - worst <= 1e-9 * abs(best) and not (has_ended and best)
        for glimpse in range(GLIMPSES):
            step = (glimpse * steps + seeds[game] % steps) // GLIMPSES
            for i in range(width):
                glimpses[game, glimpse, i] = trace[step, i]
