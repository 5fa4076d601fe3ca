"""One step of YCS, as Bull (2008) describes it."""

from typing import NamedTuple

from rulenet.compiled.jit import compiled
from rulenet.compiled.rng import Rng
from rulenet.core import genetic
from rulenet.core.estimating import approach, mean_over, power
from rulenet.core.loop import Floats, Step
from rulenet.core.population import NURSERY, Population
from rulenet.core.prediction_array import TINY, PredictionArray
from rulenet.core.roulette import spin
from rulenet.schema.features import Bits
from rulenet.systems.control.prediction import Predictor
from rulenet.tasks.base import Indices


@compiled
class Estimates(NamedTuple):
    """What YCS has learned about its rules, one entry a rule."""

    prediction: Floats
    error: Floats
    niche_size: Floats
    predictor: Predictor

    def reinforce(
        self, action_set: Indices, observation: Bits, reward: float, rate: float
    ) -> None:
        """Update by Widrow-Hoff: `reward` is R, `rate` is β."""
        predictor, error, niche_size = self.predictor, self.error, self.niche_size
        set_size = float(len(action_set))
        predictor.focus(observation)
        for rule in action_set:
            # A rule is judged on what it predicted before it saw this reward.
            miss = reward - predictor.of(rule, observation)
            error[rule] = approach(error[rule], abs(miss), rate)  # (1)
            niche_size[rule] = approach(niche_size[rule], set_size, rate)  # (2)
            predictor.learn(rule, reward, miss, rate)  # (3)

    def fitness(self, rule: int, exponent: float) -> float:
        return 1 / (power(self.error[rule], exponent) + 1)  # (4)

    def inherit(self, rule: int, first: int, second: int) -> None:
        """Give a rule the mean of two others' estimates."""
        for values in self.prediction, self.error, self.niche_size:
            values[rule] = (values[first] + values[second]) / 2
        self.predictor.inherit(rule, first, second)


class YCSSettings(NamedTuple):
    learning_rate: float
    fitness_exponent: float
    is_panmictic: bool
    ga_threshold: float
    ga_rate: float
    variation: genetic.Variation
    discount: float
    initial_prediction: float  # Also the first error and niche size.
    cover_actions: int
    weighs_fitness: bool
    fills_by_covering: bool


@compiled
class YCSAgent(NamedTuple):
    population: Population
    estimates: Estimates
    settings: YCSSettings
    prediction_array: PredictionArray
    rng: Rng
    clock: Indices  # One number: explore steps so far.
    niche: Indices
    fitness_sums: Floats

    def enlist(self, slot: int) -> None:
        self.population.enlist(slot)
        self.population.deletion.set_vote(slot, self.estimates.niche_size[slot])

    def populate(self) -> None:
        while not (self.population.is_full() or self.settings.fills_by_covering):
            child = self.newcomer(self.settings.initial_prediction)
            self.population.rules.randomize(child, self.rng)
            self.insert(child)

    def newcomer(self, prediction: float) -> int:
        """Clear a nursery slot for a rule without parents."""
        child, estimates = self.population.nursery(0), self.estimates
        self.population.blank(child)
        estimates.prediction[child] = prediction
        for values in estimates.error, estimates.niche_size:
            values[child] = self.settings.initial_prediction
        estimates.predictor.start(child)
        return child

    def cover(self, observation: Bits, action: int, prediction: float) -> None:
        child = self.newcomer(prediction)
        self.population.rules.cover(child, observation, action, self.rng)
        self.insert(child)

    def insert(self, child: int) -> None:
        """Replace a rule, drawn by its estimated niche size."""
        population = self.population
        if population.is_full():
            population.remove(population.deletion.spin(self.rng), 1)
        slot = population.add(child, self.clock[0])
        self.estimates.inherit(slot, child, child)
        population.deletion.set_vote(slot, self.estimates.niche_size[slot])

    def is_filling(self) -> bool:
        """The GA waits while covering fills the population, or it would take over."""
        return self.settings.fills_by_covering and not self.population.is_full()

    def consult(self, inputs: Bits, row: int) -> None:
        population, estimates, prediction_array = (
            self.population,
            self.estimates,
            self.prediction_array,
        )
        prediction_array.clear()
        for member in range(population.match(inputs, row)):
            rule, weight = population.match_set[member], 1.0
            if self.settings.weighs_fitness:
                weight = estimates.fitness(rule, self.settings.fitness_exponent) + TINY
            prediction = estimates.predictor.of(rule, inputs[row])
            prediction_array.vote(population.advocated[member], prediction, weight)

    def choose(self, inputs: Bits, row: int, explores: bool) -> int:
        population, prediction_array = self.population, self.prediction_array
        if not explores:
            self.consult(inputs, row)
            return prediction_array.best()
        needed = self.settings.cover_actions
        for attempt in range(needed + 2):  # Bounded, as replacement may undo covering.
            prediction_array.clear()
            for member in range(population.match(inputs, row)):
                prediction_array.weights[population.advocated[member]] = 1.0
            is_owed = attempt == 0 and self.is_filling()
            if not is_owed and (attempt > needed or prediction_array.offers(needed)):
                break
            action = prediction_array.draw(False, self.rng)
            self.cover(inputs[row], action, self.settings.initial_prediction)
        return prediction_array.draw(True, self.rng)

    def reinforce(self, inputs: Bits, step: Step) -> float:
        population, settings = self.population, self.settings
        size = population.select(step.action, self.niche) if step.explores else 0
        payoff = step.reward
        if not step.is_over:  # The paper has single steps only; this is XCS's way.
            self.consult(inputs, step.after)
            payoff += settings.discount * self.prediction_array.highest()
        if step.explores:
            self.clock[0] += 1
            niche, rate = self.niche[:size], settings.learning_rate
            self.estimates.reinforce(niche, inputs[step.row], payoff, rate)
            for rule in niche:
                population.deletion.set_vote(rule, self.estimates.niche_size[rule])
            candidates = self.candidates(size)
            if candidates:
                self.evolve(self.niche[:candidates], inputs[step.row])
        return payoff

    def candidates(self, size: int) -> int:
        """Leave the GA's candidates in `niche`; count them, if it is due."""
        population, settings = self.population, self.settings
        if self.is_filling():
            return 0
        if settings.is_panmictic:
            is_due = self.rng.uniform() < settings.ga_rate
            return population.everyone(self.niche) if is_due else 0
        niche, time = self.niche[:size], self.clock[0]
        return size * genetic.is_due(population, niche, time, settings.ga_threshold)

    def evolve(self, candidates: Indices, observation: Bits) -> None:
        population, settings, rng = self.population, self.settings, self.rng
        sums, total = self.fitness_sums[: len(candidates)], 0.0
        for position, rule in enumerate(candidates):
            total += self.estimates.fitness(rule, settings.fitness_exponent)
            sums[position] = total
        parents = candidates[spin(sums, rng)], candidates[spin(sums, rng)]
        crossed = genetic.breed(
            population, parents, observation, settings.variation, rng
        )
        for child in range(NURSERY):
            mate = parents[1 - child] if crossed else parents[child]
            self.estimates.inherit(population.nursery(child), parents[child], mate)
        for child in range(NURSERY):
            self.insert(population.nursery(child))

    def census(self, figures: Floats) -> None:
        figures[0] = mean_over(self.population, self.estimates.error)
        figures[1] = mean_over(self.population, self.estimates.niche_size)
