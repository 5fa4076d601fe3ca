"""A decision list: the first rule whose tests hold gives a formula for each output.

For discrete actions an output is an action's score, and the highest wins. For
continuous actions the outputs are the action itself.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rulenet.compiled.jit import inlined, kernel

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
MAX_VALUE = 1e30  # Of an input, so that no formula overflows.
NOT_FINITE = -1  # What `decide` gives in place of an action, for a bad input.


class DecisionList(NamedTuple):
    """A rule holds where low < inputs <= high. An infinite bound is no test."""

    low: Floats  # [rule, input]
    high: Floats  # [rule, input]
    weights: Floats  # [rule, output, 1 + input], with the constant first

    @classmethod
    def of_formulas(cls, weights: Floats) -> Self:
        """Make a list of one rule, which always holds."""
        high = np.full((1, weights.shape[1] - 1), np.inf)
        return cls(-high, high, np.array([weights], np.float64))

    @property
    def rules(self) -> int:
        return len(self.weights)

    @property
    def numbers(self) -> int:
        """Count the thresholds and the weights that are not 0."""
        numbers = np.isfinite(self.low), np.isfinite(self.high), self.weights
        return int(sum(map(np.count_nonzero, numbers)))

    @property
    def size(self) -> int:
        """Measure the effort of reading. A further rule counts as two numbers."""
        return self.numbers + 2 * self.rules

    def equals(self, other: DecisionList) -> bool:
        return all(map(np.array_equal, self, other, strict=True))

    def deciders(self, states: Floats) -> Indices:
        """Give the rule that decides in each state."""
        deciders = np.full(len(states), self.rules - 1)
        for rule in reversed(range(self.rules - 1)):
            holds = np.ones(len(states), np.bool_)
            low, high = self.low[rule], self.high[rule]
            for i in np.flatnonzero(np.isfinite(low) | np.isfinite(high)):
                holds &= (states[:, i] > low[i]) & (states[:, i] <= high[i])
            deciders[holds] = rule
        return deciders

    def scores(self, states: Floats) -> Floats:
        """Give each state's outputs, before any clipping."""
        every = states @ self.weights[:, :, 1:].mT + self.weights[:, None, :, 0]
        return every[self.deciders(states), np.arange(len(states))]

    def only(self, rules: Any) -> Self:
        """Copy these rules in this order. The last of them then always holds."""
        low, high, weights = (array[np.asarray(rules)] for array in self)
        low[-1], high[-1] = -np.inf, np.inf
        return type(self)(low, high, weights)

    def copy(self) -> Self:
        return type(self)(*(array.copy() for array in self))

    def split(self, rule: int, column: int, threshold: float, is_above: bool) -> Self:
        """Put before a rule a copy of it that has one more test."""
        longer = self.only([*range(rule + 1), *range(rule, self.rules)])
        (longer.low if is_above else longer.high)[rule, column] = threshold
        return longer


@inlined
def follow(
    lists: DecisionList,
    rules: tuple[int, int],
    limits: Floats,
    inputs: Floats,
    outputs: Floats,
) -> None:
    """Fill `outputs` within their `limits`, by the list that a range of rules is."""
    low, high, weights = lists.low, lists.high, lists.weights
    rule, column, width = np.uint64(rules[0]), np.uint64(0), np.uint64(low.shape[1])
    while rule < np.uint64(rules[1] - 1) and column < width:
        if low[rule, column] < inputs[column] <= high[rule, column]:
            column += np.uint64(1)
        else:
            rule, column = rule + np.uint64(1), np.uint64(0)
    for place in range(len(outputs)):
        total = weights[rule, place, 0]  # Added in the order that exports follow.
        for i in range(low.shape[1]):
            total += weights[rule, place, 1 + i] * inputs[i]
        outputs[place] = min(max(total, limits[place, 0]), limits[place, 1])


class Decision(NamedTuple):
    """What `decide` reads and writes. As one argument it is much quicker to pass."""

    policy: DecisionList
    limits: Floats
    inputs: Floats
    outputs: Floats
    mask: Mask


@kernel
def decide(decision: Decision) -> int:
    """Fill `outputs`, and give the place of the highest that `mask` allows."""
    policy, inputs, outputs = decision.policy, decision.inputs, decision.outputs
    for value in inputs:
        if not abs(value) <= MAX_VALUE:
            return NOT_FINITE
    rules = 0, len(policy.weights)
    follow(policy, rules, decision.limits, inputs, outputs)
    best = -1
    for place in range(len(outputs)):
        if decision.mask[place] and (best < 0 or outputs[place] > outputs[best]):
            best = place
    return best
