"""One step of XCS. Its `Layer` turns matching rules into actions: CXCS has others."""

from typing import NamedTuple, Protocol

from rulenet.compiled.jit import compiled
from rulenet.compiled.rng import Rng
from rulenet.conditions.base import NOBODY
from rulenet.core import genetic
from rulenet.core.estimating import approach, mean_over
from rulenet.core.loop import Floats, Step
from rulenet.core.population import COPIES, MATCHED, NURSERY, Population
from rulenet.core.prediction_array import TINY, PredictionArray
from rulenet.core.roulette import spin
from rulenet.schema.features import Bits
from rulenet.systems.xcs.deletion import Deletion
from rulenet.systems.xcs.estimates import Accuracy, XCSEstimates
from rulenet.systems.xcs.induction import Reviewer
from rulenet.tasks.base import Indices

OFFSPRING_FITNESS = 0.1  # As a share of the parent's.


class Layer(Protocol):
    def vote(
        self,
        population: Population,
        estimates: XCSEstimates,
        prediction_array: PredictionArray,
        observation: Bits,
    ) -> None:
        """Add the match set's votes to an empty prediction array."""

    def select(self, population: Population, action: int, niche: Indices) -> int:
        """List the rules that learn from an action, and return their number."""

    def predict(
        self,
        estimates: XCSEstimates,
        niche: Indices,
        observation: Bits,
        step: Step,
        payoff: float,
        rate: float,
    ) -> None:
        """Move the predictions and errors of a niche toward a payoff."""

    def cover(self, population: Population, child: int, rng: Rng) -> None:
        """Complete a rule that covering has made."""

    def inherit(
        self, population: Population, child: int, first: int, second: int
    ) -> None:
        """Complete an offspring, from the mean of two rules."""

    def move(self, child: int, slot: int) -> None:
        """Follow a rule from the nursery to its slot."""

    def settle(self, agent: "XCSAgent", step: Step) -> None:
        """Finish a step."""


@compiled
class Advocates(NamedTuple):
    """XCS's own layer: each rule predicts the payoff of the one action it advocates."""

    unused: int = 0  # Numba cannot pass an empty tuple as an argument.

    def vote(
        self,
        population: Population,
        estimates: XCSEstimates,
        prediction_array: PredictionArray,
        observation: Bits,
    ) -> None:
        for member in range(population.counts[MATCHED]):
            rule = population.match_set[member]
            weight = estimates.fitness[rule] + TINY
            prediction_array.vote(
                population.advocated[member], estimates.prediction[rule], weight
            )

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
        estimates.predict(niche, payoff, rate)

    def cover(self, population: Population, child: int, rng: Rng) -> None:
        pass

    def inherit(
        self, population: Population, child: int, first: int, second: int
    ) -> None:
        pass

    def move(self, child: int, slot: int) -> None:
        pass

    def settle(self, agent: "XCSAgent", step: Step) -> None:
        pass


class XCSSettings(NamedTuple):
    learning_rate: float
    discount: float
    explore_rate: float
    learns_on_exploit: bool
    cover_actions: int
    initial_prediction: float
    initial_fitness: float
    ga_threshold: float
    ga_in_match_set: bool
    tournament_share: float  # 0 for the roulette.
    variation: genetic.Variation
    subsumption_threshold: float
    ga_subsumption: bool
    action_set_subsumption: bool


@compiled
class XCSAgent(NamedTuple):
    population: Population
    estimates: XCSEstimates
    layer: Layer
    settings: XCSSettings
    accuracy: Accuracy
    deletion: Deletion
    reviewer: Reviewer
    prediction_array: PredictionArray
    rng: Rng
    clock: Indices  # One number: explore steps so far.
    niche: Indices  # The action set.
    pool: Indices  # Where the GA runs.
    scratch: Floats

    def enlist(self, slot: int) -> None:
        self.population.enlist(slot)
        self.deletion.recount(0.0, self.estimates.fitness[slot])
        self.deletion.post(self.population, self.estimates, slot)

    def populate(self) -> None:
        """Start with no rules."""

    def consult(self, inputs: Bits, row: int) -> None:
        self.population.match(inputs, row)
        self.prediction_array.clear()
        self.layer.vote(
            self.population, self.estimates, self.prediction_array, inputs[row]
        )

    def choose(self, inputs: Bits, row: int, explores: bool) -> int:
        settings, prediction_array = self.settings, self.prediction_array
        needed = settings.cover_actions * (explores or settings.learns_on_exploit)
        for attempt in range(needed + 1):  # Bounded, as deletion may undo covering.
            self.consult(inputs, row)
            if attempt == needed or prediction_array.offers(needed):
                break
            action = prediction_array.draw(False, self.rng)
            self.cover(inputs[row], action, settings.initial_prediction)
        if explores and self.rng.uniform() < settings.explore_rate:
            return prediction_array.draw(True, self.rng)
        return prediction_array.best()

    def newcomer(self, prediction: float, fitness: float, experience: float) -> int:
        """Clear a nursery slot for a rule without parents."""
        child, estimates = self.population.nursery(0), self.estimates
        self.population.blank(child)
        estimates.prediction[child], estimates.error[child] = prediction, 0.0
        estimates.fitness[child], estimates.niche_size[child] = fitness, 1.0
        estimates.experience[child] = experience
        return child

    def cover(self, observation: Bits, action: int, prediction: float) -> None:
        population = self.population
        child = self.newcomer(prediction, self.settings.initial_fitness, 0)
        population.rules.cover(child, observation, action, self.rng)
        self.layer.cover(population, child, self.rng)
        self.insert(child, NOBODY)

    def reinforce(self, inputs: Bits, step: Step) -> float:
        population, settings = self.population, self.settings
        learns = step.explores or settings.learns_on_exploit
        size = self.layer.select(population, step.action, self.niche) if learns else 0
        source = population.match_set if settings.ga_in_match_set else self.niche
        pooled = population.counts[MATCHED] if settings.ga_in_match_set else size
        for member in range(pooled):
            self.pool[member] = source[member]

        payoff = step.reward
        if not step.is_over:  # The cap on steps is no ending, so it looks ahead too.
            self.consult(inputs, step.after)
            payoff += settings.discount * self.prediction_array.highest()
        if size:
            self.update(
                self.niche[:size], self.pool[:pooled], inputs[step.row], step, payoff
            )
            if settings.action_set_subsumption:
                self.subsume(self.niche[:size])
                pooled = population.survivors(self.pool[:pooled])
            self.clock[0] += step.explores
            pool, time = self.pool[:pooled], self.clock[0]
            if step.explores and genetic.is_due(
                population, pool, time, settings.ga_threshold
            ):
                self.evolve(pool, inputs[step.row])
        if learns:
            self.layer.settle(self, step)
        if step.explores:
            self.reviewer.review(self, inputs[step.row], step)
        return payoff

    def update(
        self,
        niche: Indices,
        pool: Indices,
        observation: Bits,
        step: Step,
        payoff: float,
    ) -> None:
        estimates, numerosity = self.estimates, self.population.numerosity
        learning_rate, copies, total = self.settings.learning_rate, 0.0, 0.0
        for rule in pool:
            copies += numerosity[rule]
        for rule in niche:
            estimates.experience[rule] += 1
            rate = estimates.rate(rule, learning_rate)
            estimates.niche_size[rule] = approach(
                estimates.niche_size[rule], copies, rate
            )
        self.layer.predict(estimates, niche, observation, step, payoff, learning_rate)

        for position, rule in enumerate(niche):
            accuracy = self.accuracy.of(
                estimates.error[rule], estimates.prediction[rule]
            )
            self.scratch[position] = accuracy * numerosity[rule]
            total += self.scratch[position]
        for position, rule in enumerate(niche):
            old = estimates.fitness[rule]
            estimates.fitness[rule] = approach(
                old, self.scratch[position] / total, learning_rate
            )
            self.deletion.recount(old, estimates.fitness[rule])
            self.deletion.post(self.population, estimates, rule)

    def is_accurate(self, rule: int) -> bool:
        threshold = self.accuracy.threshold(self.estimates.prediction[rule])
        is_alive = self.population.numerosity[rule] > 0
        return is_alive and self.estimates.error[rule] < threshold

    def may_subsume(self, rule: int) -> bool:
        is_tried = self.estimates.experience[rule] > self.settings.subsumption_threshold
        return is_tried and self.is_accurate(rule)

    def subsume(self, niche: Indices) -> None:
        """The most general rule that may subsume takes over all that it contains."""
        population, rules = self.population, self.population.rules
        general = NOBODY
        for rule in niche:
            if self.may_subsume(rule) and (
                general == NOBODY or rules.size(rule) < rules.size(general)
            ):
                general = rule
        if general != NOBODY:
            for rule in niche:
                if rules.contains(general, rule):
                    population.grow(general, population.numerosity[rule])
                    self.remove(rule, population.numerosity[rule])
            self.deletion.post(population, self.estimates, general)

    def parent(self, pool: Indices) -> int:
        share, numerosity = self.settings.tournament_share, self.population.numerosity
        if share:
            return self.estimates.tournament(pool, numerosity, share, self.rng)
        total = 0.0
        for position, rule in enumerate(pool):
            total += self.estimates.fitness[rule]
            self.scratch[position] = total
        return pool[spin(self.scratch[: len(pool)], self.rng)]

    def evolve(self, pool: Indices, observation: Bits) -> None:
        population, estimates, settings = self.population, self.estimates, self.settings
        parents = self.parent(pool), self.parent(pool)
        crossed = genetic.breed(
            population, parents, observation, settings.variation, self.rng
        )
        for number in range(NURSERY):
            child, first = population.nursery(number), parents[number]
            second = parents[1 - number] if crossed else first
            for values in estimates:
                values[child] = (values[first] + values[second]) / 2
            fitness = estimates.fitness[first] / population.numerosity[first]
            fitness += estimates.fitness[second] / population.numerosity[second]
            estimates.fitness[child] = OFFSPRING_FITNESS * fitness / 2
            estimates.experience[child] = 0
            self.layer.inherit(population, child, first, second)
        for number in range(NURSERY):
            child, heir = population.nursery(number), NOBODY
            for parent in parents:
                may_subsume = settings.ga_subsumption and self.may_subsume(parent)
                if may_subsume and population.rules.contains(parent, child):
                    heir = parent
            if heir != NOBODY or self.reviewer.admits(
                child, parents[number], observation
            ):
                self.insert(child, heir)

    def insert(self, child: int, heir: int) -> None:
        """Give a copy to `heir` or to an equal rule; failing that, add the child."""
        population, estimates = self.population, self.estimates
        slot = population.twin(child) if heir == NOBODY else heir
        if slot != NOBODY:
            population.grow(slot, 1)
            self.deletion.post(population, estimates, slot)
        if population.counts[COPIES] + (slot == NOBODY) > population.limit:
            self.remove(self.deletion.draw(population, estimates, self.rng), 1)
        if slot == NOBODY:
            slot = population.add(child, self.clock[0])
            for values in estimates:
                values[slot] = values[child]
            self.layer.move(child, slot)
            self.deletion.recount(0.0, estimates.fitness[slot])
            self.deletion.post(population, estimates, slot)

    def remove(self, rule: int, copies: int) -> None:
        self.population.remove(rule, copies)
        self.deletion.post(self.population, self.estimates, rule)
        if not self.population.numerosity[rule]:
            self.deletion.recount(self.estimates.fitness[rule], 0.0)

    def census(self, figures: Floats) -> None:
        figures[0] = mean_over(self.population, self.estimates.error)
        figures[1] = self.population.counts[COPIES]
