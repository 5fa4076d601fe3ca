"""How a rule predicts payoff: as one number, or as a linear function of the input."""

from typing import Any, NamedTuple, Protocol, Self, cast

import numpy as np

from rulenet.compiled.jit import compiled
from rulenet.core.estimating import approach
from rulenet.core.loop import Floats
from rulenet.schema.features import Bits
from rulenet.schema.schema import Schema
from rulenet.storage.file import Arrays

PATIENCE = 5.0  # Reversals that halve a steady rule's rate.
LEAST_RATE = 0.002  # So that it still follows a world that changes.
PRIOR = 30.0  # A new rule's doubt about each weight, with inputs scaled to ±1.
DRIFT = 3e-4  # The doubt that each update adds, so that old payoffs fade.
FAR = 100.0  # A scaled input beyond this counts for less, or rounding would take over.


class Predictor(Protocol):
    """Whatever else it keeps, `prediction` follows the mean payoff of each rule."""

    def of(self, rule: int, observation: Bits) -> float:
        """Give the payoff that a rule expects."""

    def focus(self, observation: Bits) -> None:
        """Get ready to learn at an observation."""

    def learn(self, rule: int, payoff: float, miss: float, rate: float) -> None:
        """Take a payoff that was `miss` more than expected."""

    def start(self, rule: int) -> None:
        """Make a rule without parents expect its `prediction` everywhere."""

    def inherit(self, rule: int, first: int, second: int) -> None:
        """Give a rule the mean of two others, apart from `prediction`."""


@compiled
class Constant(NamedTuple):
    """Widrow-Hoff, as in the papers."""

    prediction: Floats

    def of(self, rule: int, observation: Bits) -> float:
        return self.prediction[rule]

    def focus(self, observation: Bits) -> None:
        pass

    def learn(self, rule: int, payoff: float, miss: float, rate: float) -> None:
        self.prediction[rule] = approach(self.prediction[rule], payoff, rate)

    def start(self, rule: int) -> None:
        pass

    def inherit(self, rule: int, first: int, second: int) -> None:
        pass


@compiled
class Steady(NamedTuple):
    """A constant whose rate falls only when its misses change sign (Kesten's rule).

    So it takes a sure payoff at once, and averages one that is left to chance.
    """

    prediction: Floats
    reversals: Floats  # Their number, with the sign of the last miss.

    def of(self, rule: int, observation: Bits) -> float:
        return self.prediction[rule]

    def focus(self, observation: Bits) -> None:
        pass

    def learn(self, rule: int, payoff: float, miss: float, rate: float) -> None:
        count = abs(self.reversals[rule])
        own = max(LEAST_RATE, PATIENCE / (PATIENCE + max(0.0, count - 1)))
        self.prediction[rule] = approach(self.prediction[rule], payoff, own)
        if miss * self.reversals[rule] <= 0 and abs(miss) > 1e-6:
            self.reversals[rule] = count + 1 if miss > 0 else -count - 1

    def start(self, rule: int) -> None:
        self.reversals[rule] = 0

    def inherit(self, rule: int, first: int, second: int) -> None:
        self.reversals[rule] = self.reversals[first]


@compiled
class LinearPrediction(NamedTuple):
    """XCSF's computed prediction, fitted by recursive least squares.

    Weights are kept in the task's own units, and their covariance in scaled ones.
    """

    prediction: Floats
    intercept: Floats
    slope: Floats  # [slot, input]
    covariance: Floats  # [slot, 1 + input, 1 + input]
    level_prior: float  # The doubt about a new rule's intercept.
    centre: Floats
    scale: Floats
    scaled: Floats  # A 1, then the observation in focus.
    gain: Floats

    @classmethod
    def around(cls, arrays: Arrays, schema: Schema) -> Self:
        low, high = np.zeros(schema.width), np.ones(schema.width)
        if schema.is_numeric:
            ranges = [(f.low, f.high) for f in cast(Any, schema.features)]
            low, high = np.array(ranges, float).T
        return cls(
            arrays["prediction"],
            arrays["intercept"],
            arrays["slope"],
            arrays["covariance"],
            # In one step a new rule has no neighbours' payoff to start from.
            PRIOR if schema.is_multi_step else 1e9,
            (low + high) / 2,
            2 / np.where(high > low, high - low, 1),
            np.ones(1 + schema.width),
            np.zeros(1 + schema.width),
        )

    def of(self, rule: int, observation: Bits) -> float:
        total = self.intercept[rule]
        for position in range(len(self.centre)):
            total += self.slope[rule, position] * observation[position]
        return total

    def focus(self, observation: Bits) -> None:
        for position, centre in enumerate(self.centre):
            offset = observation[position] - centre
            self.scaled[1 + position] = offset * self.scale[position]

    def learn(self, rule: int, payoff: float, miss: float, rate: float) -> None:
        self.prediction[rule] = approach(self.prediction[rule], payoff, rate)
        scaled, gain, covariance = self.scaled, self.gain, self.covariance[rule]
        noise, doubt = 1.0, 0.0
        for i in range(len(scaled)):
            total = 0.0
            for j in range(len(scaled)):
                total += covariance[i, j] * scaled[j]
            gain[i] = total
            noise = max(noise, (scaled[i] / FAR) ** 2)
            doubt += total * scaled[i]
        share = 1 / (noise + abs(doubt))
        for i in range(len(scaled)):
            for j in range(len(scaled)):
                covariance[i, j] -= gain[i] * gain[j] * share
            covariance[i, i] += DRIFT
        self.intercept[rule] += miss * share * gain[0]
        for position, centre in enumerate(self.centre):
            change = miss * share * gain[1 + position] * self.scale[position]
            self.slope[rule, position] += change
            self.intercept[rule] -= change * centre

    def start(self, rule: int) -> None:
        self.intercept[rule] = self.prediction[rule]
        for position in range(len(self.centre)):
            self.slope[rule, position] = 0.0
        for i in range(len(self.scaled)):
            for j in range(len(self.scaled)):
                self.covariance[rule, i, j] = PRIOR * (i == j)
        self.covariance[rule, 0, 0] = self.level_prior

    def inherit(self, rule: int, first: int, second: int) -> None:
        intercept, slope, covariance = self.intercept, self.slope, self.covariance
        intercept[rule] = (intercept[first] + intercept[second]) / 2
        for i in range(len(self.centre)):
            slope[rule, i] = (slope[first, i] + slope[second, i]) / 2
        for i in range(len(self.scaled)):
            for j in range(len(self.scaled)):
                total = covariance[first, i, j] + covariance[second, i, j]
                covariance[rule, i, j] = total / 2


def are_covariances(matrices: Floats) -> bool:
    """Say whether least squares stays finite from these, allowing for rounding."""
    if (np.abs(matrices) > 1e15).any() or (matrices != matrices.swapaxes(1, 2)).any():
        return False
    values = np.linalg.eigvalsh(matrices)
    return bool((values[:, 0] >= -1e-9 * values[:, -1]).all())
