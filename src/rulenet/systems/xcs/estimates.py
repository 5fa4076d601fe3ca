"""What XCS learns about its rules, and what it concludes from that."""

from typing import NamedTuple

from rulenet.compiled.jit import compiled
from rulenet.core.estimating import power
from rulenet.core.loop import Floats
from rulenet.core.prediction_array import TINY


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
