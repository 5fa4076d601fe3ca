"""XCSF's layer: each rule advocates one action, and a `Predictor` gives its payoff."""

from typing import NamedTuple

from rulenet.compiled.jit import compiled
from rulenet.compiled.rng import Rng
from rulenet.core.estimating import approach
from rulenet.core.loop import Step
from rulenet.core.population import MATCHED, Population
from rulenet.core.prediction_array import TINY, PredictionArray
from rulenet.schema.features import Bits
from rulenet.systems.control.prediction import Predictor
from rulenet.systems.xcs.agent import XCSAgent
from rulenet.systems.xcs.estimates import XCSEstimates
from rulenet.tasks.base import Indices


@compiled
class Computed(NamedTuple):
    predictor: Predictor

    def vote(
        self,
        population: Population,
        estimates: XCSEstimates,
        prediction_array: PredictionArray,
        observation: Bits,
    ) -> None:
        for member in range(population.counts[MATCHED]):
            rule = population.match_set[member]
            prediction = self.predictor.of(rule, observation)
            weight = estimates.fitness[rule] + TINY
            prediction_array.vote(population.advocated[member], prediction, weight)

    def select(self, population: Population, action: int, niche: Indices) -> int:
        return population.select(action, niche)

    def predict(
        self,
        estimates: XCSEstimates,
        niche: Indices,
        observation: Bits,
        step: Step,
        payoff: float,
        rate: float,
    ) -> None:
        self.predictor.focus(observation)
        for rule in niche:
            # A rule is judged before it learns, since a line can fit any one payoff.
            miss = payoff - self.predictor.of(rule, observation)
            own_rate = estimates.rate(rule, rate)
            estimates.error[rule] = approach(estimates.error[rule], abs(miss), own_rate)
            self.predictor.learn(rule, payoff, miss, own_rate)

    def cover(self, population: Population, child: int, rng: Rng) -> None:
        self.predictor.start(child)

    def inherit(
        self, population: Population, child: int, first: int, second: int
    ) -> None:
        self.predictor.inherit(child, first, second)

    def move(self, child: int, slot: int) -> None:
        self.predictor.inherit(slot, child, child)

    def settle(self, agent: XCSAgent, step: Step) -> None:
        pass
