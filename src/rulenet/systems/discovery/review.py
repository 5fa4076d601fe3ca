"""A review: from the replay and the last trees to the next trees and their values."""

import math
from typing import NamedTuple

import numpy as np

from rulenet.compiled.rng import Rng
from rulenet.conditions.base import NOBODY
from rulenet.core.loop import Floats
from rulenet.schema.schema import Schema
from rulenet.systems.discovery import slopes
from rulenet.systems.discovery.evidence import RESOLUTION, range_of
from rulenet.systems.discovery.growth import (
    FAR_OFF,
    FEWEST_STEPS,
    Grower,
    Grown,
    InputFacts,
)
from rulenet.systems.discovery.replay import Steps
from rulenet.systems.discovery.revision import revise
from rulenet.systems.discovery.tree import ROOT, Tree, leaves_of
from rulenet.systems.discovery.values import (
    LeafEstimates,
    Valuation,
    doubt_the_untried,
    value,
)
from rulenet.tasks.base import Indices

CANDIDATES = 9  # Thresholds that are tried on an input of more than two values.
ROUNDS = 6  # Of growth, each with new payoffs,
PROGRESS = 0.05  # as long as the last has taken this share off the error.
GUESS_STEPS = 2000  # With fewer, guessing at inputs is not worth its time.
TREES = 5  # Where values are smooth, so many overlap.
TREE_STEPS = 8000  # Each is grown on at most so many.
MOST_SLOPES = 32  # Least squares costs the square of their count.
GLANCE = 256  # Rows that show which inputs are continuous.


class Verdict(NamedTuple):
    trees: list[Tree]
    estimates: list[LeafEstimates]
    payoffs: Floats  # Of the steps that have an action,
    errors: Floats  # and how far the leaves are from them.


class Review:
    def __init__(
        self, steps: Steps, schema: Schema, most_leaves: int, rng: Rng
    ) -> None:
        self.steps, self.most_leaves, self.rng = steps, most_leaves, rng
        self.actions = len(schema.actions)
        rows = np.argsort(steps.actions, kind="stable")
        self.rows = rows[np.count_nonzero(steps.actions == NOBODY) :]
        # Inputs are known by their values, so that their units and types do not matter.
        lowest, self.ranges = np.zeros(schema.width, np.uint8), np.zeros(schema.width)
        self.is_continuous = np.zeros(schema.width, bool)
        if schema.is_numeric:
            lowest, highest = steps.inputs.min(axis=0), steps.inputs.max(axis=0)
            glance = np.sort(steps.inputs[:: 1 + len(rows) // GLANCE], axis=0)
            is_between = (lowest < glance) & (glance < highest)
            self.ranges = (highest - lowest) * is_between.any(axis=0)
            kinds = np.count_nonzero(np.diff(glance, axis=0), axis=0)
            is_real = [not feature.is_whole for feature in schema.features]  # type: ignore[attr-defined]
            self.is_continuous = (kinds > len(glance) / 3) & is_real
        self.inputs = InputFacts(
            lowest, schema.ages, CANDIDATES if self.ranges.any() else 1
        )

    def is_smooth(self, trees: list[Tree]) -> bool:
        """Say whether rules span states of different values that lead to each other."""
        if not (self.is_continuous.any() and self.steps.leads_on.any()):
            return False
        tested = np.concatenate([tree.columns[tree.children > 0] for tree in trees])
        return not len(tested) or self.is_continuous[tested].mean() > 0.25

    def refine(self, tree: Tree, discount: float) -> Verdict:
        """Improve one tree: grow it on, grow it afresh, and keep the better."""
        steps, rows = self.steps, self.rows
        most, nodes = self.most_leaves, len(tree.children)
        grower = Grower(steps, rows, self.inputs, self.actions, self.rng, nodes)
        valuation = value(tree, steps, self.actions, discount)
        may_guess, looks_ahead = len(rows) > GUESS_STEPS, steps.leads_on.any()
        for turn in range(ROUNDS if len(rows) >= FEWEST_STEPS else 0):
            payoffs, squares = valuation.payoffs, valuation.squares
            if looks_ahead or not turn:  # Else the payoffs are as they were.
                grower.aim_at(payoffs, spread := range_of(payoffs[rows]))
            # Later rounds of many steps only carry values further back.
            may_restart = len(tree.children) > 1 and not (turn and looks_ahead)
            merits = self._merits(tree, valuation) if may_restart else None
            # Growing on is needless if no payoff or threshold has moved since.
            is_stale = not turn or looks_ahead or self.inputs.candidates > 1
            rivals = [grower.grow(tree, most) if is_stale else Grown(tree, squares)]
            if merits:
                rivals.append(grower.grow(ROOT, most, merits))
            if may_guess and squares > FAR_OFF * len(rows) * payoffs[rows].var():
                rivals.append(self._after_a_guess(tree, grower, discount))
                may_guess = False
            before = grower.cost(Grown(tree, squares))
            costs = [grower.cost(rival) for rival in rivals]
            if (best := rivals[costs.index(min(costs))].tree) is not tree:
                tree, valuation = best, value(best, steps, self.actions, discount)
            is_exact = valuation.squares <= len(rows) * (RESOLUTION * spread) ** 2
            if is_exact or min(costs) > before - PROGRESS * len(rows):
                break
        estimates, payoffs, _, leaves = valuation
        if not looks_ahead:
            doubt_the_untried(estimates)
        errors = payoffs - estimates.predictions[leaves, steps.actions]
        return Verdict([tree], [estimates], payoffs[rows], errors[rows])

    def _after_a_guess(self, tree: Tree, grower: Grower, discount: float) -> Grown:
        grown = grower.grow(self._guess(tree), self.most_leaves)
        for _ in range(2):
            valuation = value(grown.tree, self.steps, self.actions, discount)
            merits = self._merits(grown.tree, valuation)
            grown = grower.grow(ROOT, self.most_leaves, merits)
        return grown

    def _merits(self, tree: Tree, valuation: Valuation) -> tuple[Tree, Floats]:
        payoffs, predictions = valuation.payoffs, valuation.estimates.predictions
        return tree, revise(
            tree, self.steps, self.rows, payoffs, predictions, self.ranges
        )

    def _guess(self, tree: Tree) -> Tree:
        """Give a tree that begins with a few inputs that `tree` has had least use for.

        Inputs that act only together, as in a parity, give no sign one at a time.
        """
        inputs, draw = self.steps.inputs, self.rng.below
        uses = np.bincount(tree.columns[tree.children > 0], minlength=inputs.shape[1])
        uses = uses[self.inputs.ages == 0]
        luck = np.random.default_rng(draw(2**32)).random(len(uses))
        depth = 1 + draw(
            min(len(uses), int(math.log2(len(self.rows) / GUESS_STEPS)) + 3)
        )
        columns = np.argsort(uses + 2 * luck)[:depth]
        values = inputs[draw(len(inputs)), columns]
        thresholds = np.where(self.ranges[columns], values, self.inputs.lowest[columns])
        return Tree.complete(columns, thresholds)

    def renew(self, trees: list[Tree], discount: float, trace_decay: float) -> Verdict:
        """Replace the oldest of several trees, whose edges blur into smooth values."""
        steps, rows = self.steps, self.rows
        raw = steps.inputs[:, np.flatnonzero(self.is_continuous)[:MOST_SLOPES]]
        numbers = (raw - raw.mean(axis=0)) / raw.std(axis=0)
        leaves = [leaves_of(tree, steps.inputs) for tree in trees]
        payoffs = slopes.look_back(steps, discount, trace_decay)
        expected = self._fit(trees, leaves, numbers, payoffs)[1]
        payoffs = slopes.look_back(steps, discount, trace_decay)
        # A tree follows either the payoffs, or what sets the actions apart.
        goal = payoffs - expected.mean(axis=1) if self.rng.below(2) else payoffs
        stride = 1 + len(rows) // TREE_STEPS
        some = rows[self.rng.below(stride) :: stride]
        grower = Grower(steps, some, self.inputs, self.actions, self.rng, look_ahead=0)
        grower.aim_at(goal, range_of(payoffs[rows]))
        new = grower.grow(ROOT, max(1, self.most_leaves // TREES)).tree
        trees, leaves = [*trees, new][-TREES:], [*leaves, leaves_of(new, steps.inputs)]
        while sum(len(tree.children) // 2 + 1 for tree in trees) > self.most_leaves:
            del trees[0]
        estimates, expected = self._fit(trees, leaves[-len(trees) :], numbers, payoffs)
        errors = payoffs[rows] - expected[rows, steps.actions[rows]]
        return Verdict(trees, estimates, payoffs[rows], errors)

    def _fit(
        self, trees: list[Tree], leaves: list[Indices], numbers: Floats, payoffs: Floats
    ) -> tuple[list[LeafEstimates], Floats]:
        """Fit each tree, and give the steps the values that the trees now expect."""
        steps, estimates = self.steps, []
        expected = np.zeros((len(payoffs), self.actions))
        for tree, its_leaves in zip(trees, leaves, strict=True):
            shape = len(tree.children), self.actions
            fitted, its_values = slopes.fit(its_leaves, shape, steps, numbers, payoffs)
            estimates.append(fitted)
            expected += its_values / len(trees)
        ruled_out = np.unpackbits(steps.ruled_out, 1, self.actions, "little")
        steps.values[:] = np.where(ruled_out, expected.min(), expected).max(axis=1)
        return estimates, expected
