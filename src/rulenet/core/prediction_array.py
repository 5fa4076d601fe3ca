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
    """A weighted mean of predictions for each action. No weight means no advocate."""

    totals: NDArray[np.float64]
    weights: NDArray[np.float64]

    @classmethod
    def empty(cls, actions: int) -> Self:
        return cls(np.zeros(actions), np.zeros(actions))

    def clear(self) -> None:
        for action in range(len(self.totals)):
            self.totals[action] = self.weights[action] = 0.0

    def vote(self, action: int, prediction: float, weight: float) -> None:
        self.totals[action] += weight * prediction
        self.weights[action] += weight

    def value(self, action: int) -> float:
        weight = self.weights[action]
        return float(self.totals[action] / weight) if weight else 0.0

    def best(self) -> int:
        """Give the advocated action of highest value: the first, in a tie."""
        best, highest = 0, -np.inf
        for action in range(len(self.totals)):
            value = self.value(action) - TIE * action
            if self.weights[action] and value > highest:
                best, highest = action, value
        return best

    def highest(self) -> float:
        """Give the value of the best action, or 0 if none has an advocate."""
        return self.value(self.best())

    def advocated(self) -> int:
        count = 0
        for weight in self.weights:
            count += weight > 0
        return count

    def draw(self, is_advocated: bool, rng: Rng) -> int:
        """Draw an action that has advocates, or one that has none; or else any."""
        actions = len(self.weights)
        count = self.advocated() if is_advocated else actions - self.advocated()
        skips = rng.below(count or actions)
        for action in range(actions):
            skips -= (self.weights[action] > 0) == is_advocated or not count
            if skips < 0:
                break
        return action
