"""The output layers that make a CXCS of XCS."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulenet.compiled.jit import compiled
from rulenet.compiled.rng import Rng
from rulenet.conditions.base import NOBODY
from rulenet.core.estimating import approach
from rulenet.core.loop import Floats, Step
from rulenet.core.population import MATCHED, Population
from rulenet.core.prediction_array import TINY, PredictionArray
from rulenet.schema.features import Bits
from rulenet.systems.connectionist.output import OutputLayer
from rulenet.systems.xcs.agent import Advocates, XCSAgent
from rulenet.systems.xcs.estimates import XCSEstimates
from rulenet.tasks.base import Indices


@compiled
class DeltaLayer(NamedTuple):
    """The project's own: a rule's weights are its Q-values, so it needs no action.

    The whole match set is the niche, and a rule's error is its mean over the actions.
    """

    weights: Floats  # [slot, action], as are the next two.
    errors: Floats
    updates: Floats

    def vote(
        self,
        population: Population,
        estimates: XCSEstimates,
        prediction_array: PredictionArray,
        observation: Bits,
    ) -> None:
        for rule in population.match_set[: population.counts[MATCHED]]:
            fitness = estimates.fitness[rule] + TINY
            for action in range(self.weights.shape[1]):
                prediction_array.vote(action, self.weights[rule, action], fitness)

    def select(self, population: Population, action: int, niche: Indices) -> int:
        return population.matching(niche)

    def predict(
        self,
        estimates: XCSEstimates,
        niche: Indices,
        observation: Bits,
        step: Step,
        payoff: float,
        rate: float,
    ) -> None:
        action = step.action
        for rule in niche:
            weights, errors = self.weights[rule], self.errors[rule]
            self.updates[rule, action] += 1
            own_rate = max(rate, 1 / self.updates[rule, action])
            weights[action] = approach(weights[action], payoff, own_rate)
            errors[action] = approach(
                errors[action], abs(payoff - weights[action]), own_rate
            )
            best, total = weights[0], 0.0
            for other in range(len(weights)):
                best, total = max(best, weights[other]), total + errors[other]
            estimates.prediction[rule], estimates.error[rule] = (
                best,
                total / len(weights),
            )

    def cover(self, population: Population, child: int, rng: Rng) -> None:
        population.rules.genomes[child, 0] = 0
        for values in self:
            for action in range(values.shape[1]):
                values[child, action] = 0

    def inherit(
        self, population: Population, child: int, first: int, second: int
    ) -> None:
        population.rules.genomes[child, 0] = 0
        for action in range(self.weights.shape[1]):
            for values in self.weights, self.errors:
                values[child, action] = (
                    values[first, action] + values[second, action]
                ) / 2
            self.updates[child, action] = 0

    def move(self, child: int, slot: int) -> None:
        for values in self:
            for action in range(values.shape[1]):
                values[slot, action] = values[child, action]

    def settle(self, agent: XCSAgent, step: Step) -> None:
        pass


@compiled
class TrainedLayer(NamedTuple):
    """The paper's: a rule advocates the action of its largest weight.

    XCS runs as usual on those actions, while an output rule trains the weights of each
    action set. After a trial, a rule whose largest weight has moved changes its action.
    """

    advocates: Advocates
    output: OutputLayer
    has_acted: NDArray[np.bool_]  # In this trial.
    actors: Indices  # Their number, then their slots.

    def episode(self) -> list[NDArray[Any]]:
        """In Python, list the arrays that belong to the present episode."""
        return [*self.output.credit, self.has_acted, self.actors]

    def vote(
        self,
        population: Population,
        estimates: XCSEstimates,
        prediction_array: PredictionArray,
        observation: Bits,
    ) -> None:
        self.advocates.vote(population, estimates, prediction_array, observation)

    def select(self, population: Population, action: int, niche: Indices) -> int:
        return self.advocates.select(population, action, niche)

    def predict(
        self,
        estimates: XCSEstimates,
        niche: Indices,
        observation: Bits,
        step: Step,
        payoff: float,
        rate: float,
    ) -> None:
        self.advocates.predict(estimates, niche, observation, step, payoff, rate)
        self.output.learn(niche, step)
        for rule in niche:
            if not self.has_acted[rule]:
                self.has_acted[rule] = True
                self.actors[0] += 1
                self.actors[self.actors[0]] = rule

    def cover(self, population: Population, child: int, rng: Rng) -> None:
        """Section 4's random weights, the largest for the action that was lacking."""
        self.output.randomize(child, rng)
        weights, best = self.output.weights[child], self.output.strongest(child)
        action = population.rules.genomes[child, 0]
        weights[action], weights[best] = weights[best], weights[action]

    def inherit(
        self, population: Population, child: int, first: int, second: int
    ) -> None:
        self.output.inherit(child, first, second)
        population.rules.genomes[child, 0] = self.output.strongest(child)

    def move(self, child: int, slot: int) -> None:
        self.output.inherit(slot, child, child)

    def settle(self, agent: XCSAgent, step: Step) -> None:
        if not step.is_last:
            return
        population = agent.population
        child = population.nursery(0)
        for rule in self.actors[1 : 1 + self.actors[0]]:
            self.has_acted[rule] = False
            copies = population.numerosity[rule]
            if (
                copies
                and self.output.strongest(rule) != population.rules.genomes[rule, 0]
            ):
                population.copy(rule, child)
                self.inherit(population, child, rule, rule)
                for values in agent.estimates:
                    values[child] = values[rule]
                agent.estimates.experience[child] = 0  # It learns its payoff afresh.
                agent.remove(rule, copies)
                for _ in range(copies):
                    agent.insert(child, NOBODY)
        self.actors[0] = 0
