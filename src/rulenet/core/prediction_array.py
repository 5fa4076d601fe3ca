"""The prediction array: what a match set expects of each action."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rulenet.compiled.jit import compiled
from rulenet.compiled.rng import Rng

TINY = 1e-200  # The weight of an advocate whose fitness has underflowed.
TIE = 1e-9  # Each later action must win by this much, so that rounding never decides.


@compiled
class PredictionArray(NamedTuple):
    """A weighted mean of predictions for each action. No weight means no advocate.

    An action that an environment's mask rules out is never chosen, drawn or counted.
    """

    totals: NDArray[np.float64]
    weights: NDArray[np.float64]
    allowed: NDArray[np.bool_]  # At least one action always is.

    @classmethod
    def empty(cls, actions: int) -> Self:
        return cls(np.zeros(actions), np.zeros(actions), np.ones(actions, np.bool_))

    def clear(self) -> None:
        for action in range(len(self.totals)):
            self.totals[action] = self.weights[action] = 0.0

    def vote(self, action: int, prediction: float, weight: float) -> None:
        place = np.uint64(action)  # This spares the test for a negative index.
        self.totals[place] += weight * prediction
        self.weights[place] += weight

    def value(self, action: int) -> float:
        weight = self.weights[action]
        return float(self.totals[action] / weight) if weight else 0.0

    def best(self) -> int:
        """Give the advocated action of highest value: the first, in a tie."""
        best, highest = 0, -np.inf
        while not self.allowed[best]:
            best += 1
        for action in range(len(self.totals)):
            if self.weights[action] and self.allowed[action]:
                value = self.totals[action] / self.weights[action] - TIE * action
                if value > highest:
                    best, highest = action, value
        return best

    def highest(self) -> float:
        """Give the value of the best action, or 0 if none has an advocate."""
        return self.value(self.best())

    def tally(self, is_advocated: bool) -> int:
        """Count the actions that have advocates, or those that have none."""
        count = 0
        for action in range(len(self.weights)):
            count += self.allowed[action] & ((self.weights[action] > 0) == is_advocated)
        return count

    def advocated(self) -> int:
        return self.tally(True)

    def offers(self, actions: int) -> bool:
        """Say whether so many actions have advocates, or else all that are allowed."""
        return not self.tally(False) or self.tally(True) >= actions

    def draw(self, is_advocated: bool, rng: Rng) -> int:
        """Draw an action that has advocates, or one that has none; or else any."""
        count = self.tally(is_advocated)
        if not count:
            return self.draw_allowed(rng)
        action, skips = -1, rng.below(count)
        while skips >= 0:
            action += 1
            skips -= self.allowed[action] & ((self.weights[action] > 0) == is_advocated)
        return action

    def draw_allowed(self, rng: Rng) -> int:
        action = rng.below(len(self.allowed))
        while not self.allowed[action]:
            action = rng.below(len(self.allowed))
        return action
