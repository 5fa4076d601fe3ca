"""The compiled side of growing networks: act, and keep each step for a review."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulenet.compiled.jit import compiled, inlined
from rulenet.compiled.rng import Rng
from rulenet.core.estimating import mean_over
from rulenet.core.loop import Floats, Step
from rulenet.core.population import Population
from rulenet.core.prediction_array import PredictionArray
from rulenet.schema.features import Bits
from rulenet.tasks.base import Indices

CHECK = 1024  # Steps between checks that the task is still the same.


@inlined
def has_grown(steps: int) -> bool:
    """Say whether a count is one of 1, 2, 4, ... 256, 384, 512, 768, 1,024, ..."""
    odd_part = steps // (steps & -steps)
    return odd_part == 1 or (odd_part == 3 and steps > 256)


@compiled
class StepRing(NamedTuple):
    """The latest explore steps of a single-step task, repeats and all."""

    inputs: Bits  # Eight bits to a byte.
    actions: NDArray[np.int16]
    payoffs: Floats
    steps: Indices  # One number: those since it was last emptied.
    review_due: Indices

    def remember(self, inputs: Bits, step: Step) -> None:
        row, observation = self.steps[0] % len(self.actions), inputs[step.row]
        for octet in range(self.inputs.shape[1]):
            value = 0
            for bit in range(min(8, len(observation) - 8 * octet)):
                value |= int(observation[8 * octet + bit]) << bit
            self.inputs[row, octet] = value
        self.actions[row], self.payoffs[row] = step.action, step.reward
        self.steps[0] += 1
        if self.steps[0] % CHECK == 0 or has_grown(self.steps[0]):
            self.review_due[0] = 1


@compiled
class GrowingAgent(NamedTuple):
    """Explores at random. Its rules change only in a review."""

    population: Population
    prediction: Floats
    error: Floats
    replay: StepRing
    prediction_array: PredictionArray
    rng: Rng
    clock: Indices

    def enlist(self, slot: int) -> None:
        self.population.enlist(slot)

    def populate(self) -> None:
        """It starts without rules."""

    def consult(self, inputs: Bits, row: int) -> None:
        population = self.population
        self.prediction_array.clear()
        for member in range(population.match(inputs, row)):
            rule, action = population.match_set[member], population.advocated[member]
            copies = float(population.numerosity[rule])
            self.prediction_array.vote(action, self.prediction[rule], copies)

    def choose(self, inputs: Bits, row: int, explores: bool) -> int:
        if explores:
            return self.prediction_array.draw_allowed(self.rng)
        self.consult(inputs, row)
        return self.prediction_array.best()

    def reinforce(self, inputs: Bits, step: Step) -> float:
        if step.explores:
            self.clock[0] += 1
            self.replay.remember(inputs, step)
        return step.reward

    def census(self, figures: Floats) -> None:
        figures[0] = mean_over(self.population, self.error)
