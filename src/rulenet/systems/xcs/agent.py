"""One step of XCS, in the procedures of Butz and Wilson (2001).

An `ActionLayer` turns matching rules into actions. XCSF and CXCS each have their own.
"""

from typing import NamedTuple, Protocol

from rulenet.compiled.jit import compiled
from rulenet.compiled.rng import Rng
from rulenet.conditions.base import NOBODY
from rulenet.core import genetic
from rulenet.core.estimating import approach, mean_over
from rulenet.core.loop import Floats, Step
from rulenet.core.population import COPIES, MATCHED, NURSERY, Population
from rulenet.core.prediction_array import TINY, PredictionArray
from rulenet.schema.features import Bits
from rulenet.systems.xcs.estimates import Accuracy, XCSEstimates
from rulenet.systems.xcs.operators import Chooser, Deleter, Selector, Updater
from rulenet.tasks.base import Indices

OFFSPRING_FITNESS = 0.1  # As a share of the parent's.


class ActionLayer(Protocol):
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

    def settle(self, agent: XCSAgent, step: Step) -> None:
        """Finish a step."""


@compiled
class Advocates(NamedTuple):
    """XCS's own layer: each rule predicts the payoff of the one action it advocates."""

    updater: Updater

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
        for rule in niche:
            self.updater.update(estimates, rule, payoff, rate)

    def cover(self, population: Population, child: int, rng: Rng) -> None:
        pass

    def inherit(
        self, population: Population, child: int, first: int, second: int
    ) -> None:
        pass

    def move(self, child: int, slot: int) -> None:
        pass

    def settle(self, agent: XCSAgent, step: Step) -> None:
        pass


class XCSSettings(NamedTuple):
    learning_rate: float  # β
    discount: float  # γ
    learns_on_exploit: bool
    is_fitness_first: bool  # Wilson's order of updates, in which fitness has MAM too.
    cover_actions: int  # θ_mna
    cover_share: float  # φ
    initial_prediction: float  # p_I
    initial_fitness: float  # F_I
    ga_threshold: float  # θ_GA
    ga_in_match_set: bool
    subsumption_threshold: float  # θ_sub
    ga_subsumption: bool
    action_set_subsumption: bool


@compiled
class XCSAgent(NamedTuple):
    population: Population
    estimates: XCSEstimates
    layer: ActionLayer
    settings: XCSSettings
    accuracy: Accuracy
    exploration: Chooser
    selection: Selector
    variation: genetic.Varier
    deletion: Deleter
    prediction_array: PredictionArray
    rng: Rng
    explore_steps: Indices  # One number, t.
    action_set: Indices
    ga_niche: Indices  # The action set again, or the match set.
    accuracies: Floats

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
        """GENERATE MATCH SET and PREDICTION ARRAY, then SELECT ACTION."""
        settings, prediction_array = self.settings, self.prediction_array
        needed = settings.cover_actions * (explores or settings.learns_on_exploit)
        for attempt in range(needed + 1):  # Bounded, as deletion may undo covering.
            self.consult(inputs, row)
            if attempt == needed:
                break
            if not prediction_array.offers(needed):
                action = prediction_array.draw(False, self.rng)
            elif settings.cover_share and self.is_weak():
                action = prediction_array.draw_allowed(self.rng)
            else:
                break
            self.cover(inputs[row], action, settings.initial_prediction)
        if explores:
            time = self.explore_steps[0]
            return self.exploration.choose(prediction_array, time, self.rng)
        return prediction_array.best()

    def is_weak(self) -> bool:
        """Wilson (1995) covers where [M] predicts less in all than φ of a mean rule."""
        population, prediction, total = self.population, self.estimates.prediction, 0.0
        for member in range(population.counts[MATCHED]):
            rule = population.match_set[member]
            total += prediction[rule] * population.numerosity[rule]
        return total < self.settings.cover_share * mean_over(population, prediction)

    def newcomer(self, prediction: float, fitness: float, experience: float) -> int:
        """Clear a nursery slot for a rule without parents."""
        child, estimates = self.population.nursery(0), self.estimates
        self.population.blank(child)
        estimates.prediction[child], estimates.error[child] = prediction, 0.0
        estimates.fitness[child], estimates.niche_size[child] = fitness, 1.0
        estimates.experience[child] = experience
        return child

    def cover(self, observation: Bits, action: int, prediction: float) -> None:
        """GENERATE COVERING CLASSIFIER."""
        population = self.population
        child = self.newcomer(prediction, self.settings.initial_fitness, 0)
        population.rules.cover(child, observation, action, self.rng)
        self.layer.cover(population, child, self.rng)
        self.insert(child, NOBODY)

    def reinforce(self, inputs: Bits, step: Step) -> float:
        """GENERATE ACTION SET, work out its payoff, and learn from that."""
        population, settings, observation = (
            self.population,
            self.settings,
            inputs[step.row],
        )
        learns = step.explores or settings.learns_on_exploit
        size = (
            self.layer.select(population, step.action, self.action_set) if learns else 0
        )
        source = population.match_set if settings.ga_in_match_set else self.action_set
        niche_size = population.counts[MATCHED] if settings.ga_in_match_set else size
        for member in range(niche_size):
            self.ga_niche[member] = source[member]

        payoff = step.reward
        if not step.is_over:  # The cap on steps is no ending, so it looks ahead too.
            self.consult(inputs, step.after)
            payoff += settings.discount * self.prediction_array.highest()
        if size:
            action_set, niche = self.action_set[:size], self.ga_niche[:niche_size]
            self.update_set(action_set, niche, observation, step, payoff)
            if settings.action_set_subsumption:
                self.do_action_set_subsumption(action_set)
                niche = niche[: population.survivors(niche)]
            self.explore_steps[0] += step.explores
            time, threshold = self.explore_steps[0], settings.ga_threshold
            if step.explores and genetic.is_due(population, niche, time, threshold):
                self.run_ga(niche, observation)
        if learns:
            self.layer.settle(self, step)
        return payoff

    def update_set(
        self,
        action_set: Indices,
        niche: Indices,
        observation: Bits,
        step: Step,
        payoff: float,
    ) -> None:
        estimates, learning_rate, copies = (
            self.estimates,
            self.settings.learning_rate,
            0.0,
        )
        for rule in niche:
            copies += self.population.numerosity[rule]
        for rule in action_set:
            estimates.experience[rule] += 1
            rate = estimates.rate(rule, learning_rate)
            estimates.niche_size[rule] = approach(
                estimates.niche_size[rule], copies, rate
            )
        for turn in range(2):
            if (turn == 0) == self.settings.is_fitness_first:
                self.update_fitness(action_set)
            else:
                self.layer.predict(
                    estimates, action_set, observation, step, payoff, learning_rate
                )
        for rule in action_set:
            self.deletion.post(self.population, estimates, rule)

    def update_fitness(self, action_set: Indices) -> None:
        """Move each fitness toward the rule's share of the set's accuracy."""
        estimates, settings, total = self.estimates, self.settings, 0.0
        for position in range(len(action_set)):
            rule = action_set[position]
            accuracy = self.accuracy.of(
                estimates.error[rule], estimates.prediction[rule]
            )
            self.accuracies[position] = accuracy * self.population.numerosity[rule]
            total += self.accuracies[position]
        for position in range(len(action_set)):
            rule, rate = action_set[position], settings.learning_rate
            if settings.is_fitness_first:
                rate = estimates.rate(rule, rate)
            old = estimates.fitness[rule]
            estimates.fitness[rule] = approach(
                old, self.accuracies[position] / total, rate
            )
            self.deletion.recount(old, estimates.fitness[rule])

    def is_accurate(self, rule: int) -> bool:
        threshold = self.accuracy.threshold(self.estimates.prediction[rule])
        is_alive = self.population.numerosity[rule] > 0
        return is_alive and self.estimates.error[rule] < threshold

    def could_subsume(self, rule: int) -> bool:
        is_tried = self.estimates.experience[rule] > self.settings.subsumption_threshold
        return is_tried and self.is_accurate(rule)

    def do_action_set_subsumption(self, niche: Indices) -> None:
        """The most general rule that could subsume takes over all that it contains."""
        population, rules = self.population, self.population.rules
        general = NOBODY
        for rule in niche:
            if self.could_subsume(rule) and (
                general == NOBODY or rules.size(rule) < rules.size(general)
            ):
                general = rule
        if general != NOBODY:
            for rule in niche:
                if rules.contains(general, rule):
                    population.grow(general, population.numerosity[rule])
                    self.remove(rule, population.numerosity[rule])
            self.deletion.post(population, self.estimates, general)

    def run_ga(self, niche: Indices, observation: Bits) -> None:
        population, estimates, settings = self.population, self.estimates, self.settings
        parents = (
            self.selection.select(niche, self.rng),
            self.selection.select(niche, self.rng),
        )
        crossed = genetic.breed(
            population, parents, observation, self.variation, self.rng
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
            child, subsumer = population.nursery(number), NOBODY
            for parent in parents:
                could_subsume = settings.ga_subsumption and self.could_subsume(parent)
                if could_subsume and population.rules.contains(parent, child):
                    subsumer = parent
            self.insert(child, subsumer)

    def insert(self, child: int, subsumer: int) -> None:
        """INSERT IN POPULATION and DELETE FROM POPULATION.

        A `subsumer`, or else an equal rule, gains a copy in place of the child.
        """
        population, estimates = self.population, self.estimates
        slot = population.twin(child) if subsumer == NOBODY else subsumer
        if slot != NOBODY:
            population.grow(slot, 1)
            self.deletion.post(population, estimates, slot)
        if population.counts[COPIES] + (slot == NOBODY) > population.limit:
            self.remove(self.deletion.draw(population, estimates, self.rng), 1)
        if slot == NOBODY:
            slot = population.add(child, self.explore_steps[0])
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
