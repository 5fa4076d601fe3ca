"""The project's own exploring, covering and payoff, for XCS and YCS in an environment.

The agent within still votes, updates and breeds as its paper says.
"""

from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from rulenet.compiled.jit import compiled
from rulenet.compiled.rng import Rng
from rulenet.core.loop import Agent, Floats, Step
from rulenet.core.population import COPIES, MATCHED, Population
from rulenet.core.prediction_array import PredictionArray
from rulenet.schema.features import Bits
from rulenet.schema.schema import Schema
from rulenet.systems.control.exploring import SHARE, Explorer, Extremes
from rulenet.tasks.base import Indices


class Coverer(Agent, Protocol):
    def cover(self, observation: Bits, action: int, prediction: float) -> None:
        """Add a rule that matches an observation."""


class Trail(NamedTuple):
    """The steps that wait to be learned from."""

    length: Indices  # One number.
    inputs: Bits
    actions: Indices
    rewards: Floats
    highest: Floats  # The value of the best action.
    chosen: Floats  # The value of the one that was taken.
    counts: NDArray[np.bool_]  # Whether rules learn from it.

    @classmethod
    def empty(cls, schema: Schema, steps: int) -> Self:
        return cls(
            np.zeros(1, np.int64),
            np.zeros((steps, schema.width), schema.dtype),
            np.zeros(steps, np.int64),
            np.zeros(steps),
            np.zeros(steps),
            np.zeros(steps),
            np.ones(steps, np.bool_),
        )


class PilotSettings(NamedTuple):
    discount: float
    horizon: float  # The most that discounts can add up to.
    initial_prediction: float
    cover_actions: int
    overlap: int  # Rules of each action that a match set should have.
    approximates: bool  # Whether a rule spans states of different value.
    trace_decay: float
    advantage: float


@compiled
class Pilot(NamedTuple):
    agent: Coverer
    population: Population
    prediction_array: PredictionArray
    settings: PilotSettings
    explorer: Explorer
    trail: Trail
    record: Extremes
    rng: Rng
    bookmark: Rng

    def enlist(self, slot: int) -> None:
        self.agent.enlist(slot)

    def populate(self) -> None:
        self.agent.populate()

    def consult(self, inputs: Bits, row: int) -> None:
        self.agent.consult(inputs, row)

    def census(self, figures: Floats) -> None:
        self.agent.census(figures)

    def episode(self) -> list[NDArray[Any]]:
        """In Python, list the arrays that belong to the present episode."""
        return [*self.trail, self.explorer.habit, self.record.total]

    def learns(self, explores: bool) -> bool:
        return not self.settings.approximates or (explores and not self.record.rests())

    def choose(self, inputs: Bits, row: int, explores: bool) -> int:
        prediction_array, trail = self.prediction_array, self.trail
        for has_covered in range(2):
            self.agent.consult(inputs, row)
            if has_covered or not (self.learns(explores) and self.cover(inputs[row])):
                break
        action = (
            self.explorer.pick(prediction_array, self.rng, False, 0.0)
            if explores
            else prediction_array.best()
        )
        step = trail.length[0]
        trail.highest[step], trail.chosen[step] = (
            prediction_array.highest(),
            prediction_array.value(action),
        )
        if self.settings.approximates and explores:
            trail.counts[step] = self.rng.uniform() < self.explorer.habit[SHARE]
        return action

    def cover(self, observation: Bits) -> bool:
        """Add rules where there are too few, and say whether there were."""
        settings, prediction_array, counts = (
            self.settings,
            self.prediction_array,
            self.population.counts,
        )
        actions = len(prediction_array.weights)
        is_thin = counts[MATCHED] < settings.overlap * actions
        is_thin &= counts[COPIES] + actions <= self.population.limit
        if not is_thin and prediction_array.offers(settings.cover_actions):
            return False
        # The same random numbers give all actions the same condition, so that they err
        # alike and can be compared.
        self.bookmark.follow(self.rng)
        for action in range(actions):
            is_lacking = not prediction_array.weights[action]
            if is_thin or (is_lacking and prediction_array.allowed[action]):
                prediction = settings.initial_prediction
                if prediction_array.weights[action]:
                    prediction = prediction_array.value(action)
                self.rng.follow(self.bookmark)
                self.agent.cover(observation, action, prediction)
        self.rng.word()
        return True

    def reinforce(self, inputs: Bits, step: Step) -> float:
        trail, last, ahead = self.trail, self.trail.length[0], 0.0
        if not step.is_over:  # A time limit is no ending, so it looks ahead too.
            self.agent.consult(inputs, step.after)
            ahead = self.prediction_array.highest()
        learns = self.learns(step.explores)
        self.record.note(step)
        if learns:
            for position in range(inputs.shape[1]):
                trail.inputs[last, position] = inputs[step.row, position]
            trail.actions[last], trail.rewards[last] = step.action, step.reward
            trail.length[0] += 1
            if step.is_over:  # Its payoff is exact, so its gap needs no widening.
                trail.chosen[last] = trail.highest[last]
        is_cut = step.is_last or not learns
        if trail.length[0] and (is_cut or trail.length[0] == len(trail.actions)):
            value = ahead if learns else trail.highest[last]
            self.look_back(value, step.explores or not learns)
        if step.is_last:
            self.explorer.end_spell()
        return step.reward + self.settings.discount * ahead

    def look_back(self, ahead: float, explores: bool) -> None:
        """Pay the trail's steps, the last first, with Peng's λ-return.

        An action is paid less by a share of its gap to the best, as in advantage
        learning, which keeps small gaps from being lost in the error of rules.
        """
        trail, settings, surprise = self.trail, self.settings, 0.0
        self.population.forget()
        for step in range(trail.length[0] - 1, -1, -1):
            ahead += settings.trace_decay * surprise
            ahead = self.record.plausible(
                ahead, settings.horizon, settings.initial_prediction
            )
            payoff = trail.rewards[step] + settings.discount * ahead
            ahead = trail.highest[step]
            surprise = payoff - ahead
            if trail.counts[step]:
                payoff -= settings.advantage * (ahead - trail.chosen[step])
                action = trail.actions[step]
                self.population.match(trail.inputs, step)
                alone = Step(step, action, payoff, step, 0, True, True, explores)
                self.agent.reinforce(trail.inputs, alone)
        self.population.forget()
        trail.length[0] = 0
