"""What XCS learns about its rules, and what it concludes from that."""

import math
from typing import NamedTuple

from rulenet.compiled.jit import compiled
from rulenet.compiled.rng import Rng
from rulenet.conditions.base import NOBODY
from rulenet.core.estimating import approach, power
from rulenet.core.loop import Floats
from rulenet.core.prediction_array import TINY
from rulenet.tasks.base import Indices


@compiled
class Accuracy(NamedTuple):
    error_threshold: float  # ε0
    error_share: float  # Of a rule's prediction, added to ε0.
    falloff: float  # α
    exponent: float  # ν
    is_exponential: bool

    def threshold(self, prediction: float) -> float:
        threshold = self.error_threshold + self.error_share * abs(prediction)
        return max(threshold, 1e-12)  # Errors are divided by it.

    def of(self, error: float, prediction: float) -> float:
        """Give κ, which is never quite 0."""
        threshold = self.threshold(prediction)
        if error <= threshold:
            return 1.0
        ratio = error / threshold
        if self.is_exponential:
            return self.falloff ** (ratio - 1) + TINY
        return self.falloff / power(ratio, self.exponent) + TINY


@compiled
class XCSEstimates(NamedTuple):
    """One entry a macroclassifier. Fitness belongs to all its copies together."""

    prediction: Floats
    error: Floats
    fitness: Floats
    experience: Floats
    niche_size: Floats

    def rate(self, rule: int, learning_rate: float) -> float:
        """A rule's first updates make a plain mean (MAM)."""
        return max(learning_rate, 1 / self.experience[rule])

    def predict(self, niche: Indices, payoff: float, learning_rate: float) -> None:
        prediction, error = self.prediction, self.error
        for rule in niche:
            rate = self.rate(rule, learning_rate)
            prediction[rule] = approach(prediction[rule], payoff, rate)
            error[rule] = approach(error[rule], abs(payoff - prediction[rule]), rate)

    def tournament(
        self, niche: Indices, numerosity: Indices, share: float, rng: Rng
    ) -> int:
        """Each copy enters with chance `share`, and the fittest copy wins.

        Copies arrive at random times, and enter if early; the earliest wins a tie.
        """
        deadline = -math.log1p(-share) if share < 1 else math.inf
        winner, best, earliest = NOBODY, -1.0, deadline
        while winner == NOBODY:
            for rule in niche:
                fitness = self.fitness[rule] / numerosity[rule]
                if fitness >= best:
                    arrival = -math.log(1 - rng.uniform()) / numerosity[rule]
                    if arrival < (earliest if fitness == best else deadline):
                        winner, best, earliest = rule, fitness, arrival
        return winner
