"""ACS2 (Butz and Stolzmann, 2002), in which the whole action set learns."""

from dataclasses import replace
from typing import Annotated, Literal, NamedTuple

import numpy as np

from rulenet.checks import Amount, Count, Probability, Rate, Within
from rulenet.compiled.jit import compiled
from rulenet.conditions.base import NOBODY
from rulenet.core import genetic
from rulenet.core.estimating import approach
from rulenet.core.loop import Floats, Step
from rulenet.core.population import MATCHED, NURSERY, Population
from rulenet.core.prediction_array import PredictionArray
from rulenet.core.roulette import spin
from rulenet.learner.recipe import Recipe, Settings
from rulenet.learner.state import MAX_RULES, Saved, State, Statistic
from rulenet.schema.features import Bits
from rulenet.schema.schema import Schema
from rulenet.systems.anticipatory.family import (
    ACSFamily,
    anticipatory_recipe,
    usual_size,
    world_model,
)
from rulenet.systems.anticipatory.model import FIRST_QUALITY, WorldModel
from rulenet.systems.presets import ACS2_PRESETS
from rulenet.tasks.base import Indices

DELETION_DRAW = 1 / 3  # The chance that a copy is considered for deletion.
QUALITY_TIE = 0.1


class ACS2Estimates(NamedTuple):
    immediate_reward: Floats
    experience: Floats
    delay: Floats  # The mean number of steps between a rule's uses.
    last_used: Floats


class ACS2Settings(NamedTuple):
    exploration_bias: float
    unchanging_limit: int
    subsumption_threshold: float
    has_ga: bool
    ga_threshold: float
    crossover_rate: float
    mutation_rate: float
    action_set_limit: int


@compiled
class ACS2Agent(NamedTuple):
    population: Population
    prediction_array: PredictionArray
    model: WorldModel
    estimates: ACS2Estimates
    settings: ACS2Settings
    niche: Indices
    fitness_sums: Floats

    def enlist(self, slot: int) -> None:
        self.model.enlist(slot)

    def populate(self) -> None:
        """ACS2 starts empty."""

    def consult(self, inputs: Bits, row: int) -> None:
        self.model.consult(inputs, row)

    def choose(self, inputs: Bits, row: int, explores: bool) -> int:
        model, rng = self.model, self.model.rng
        model.consult(inputs, row)
        is_random = explores and rng.uniform() < model.settings.explore_rate
        if is_random and rng.uniform() < self.settings.exploration_bias:
            return self.least_known(rng.below(2) == 0)
        if is_random or not self.prediction_array.advocated():
            return self.prediction_array.draw_allowed(rng)
        return self.prediction_array.best()

    def least_known(self, by_delay: bool) -> int:
        """Give the action unused for longest, or else that of lowest mean quality."""
        population, model, scores = self.population, self.model, self.prediction_array
        scores.clear()
        for member in range(population.counts[MATCHED]):
            rule, action = population.match_set[member], population.advocated[member]
            if by_delay:
                model.offer(action, self.estimates.last_used[rule])
            else:
                scores.vote(action, model.quality[rule], population.numerosity[rule])
        least, lowest = NOBODY, np.inf
        for action in range(len(scores.weights)):  # One without rules scores 0.
            if scores.allowed[action] and scores.value(action) < lowest:
                least, lowest = action, scores.value(action)
        return least

    def action_set(self, inputs: Bits, step: Step) -> int:
        """Leave the step's action set in `niche`, and give its size."""
        self.population.match(inputs, step.row)
        return self.population.select(step.action, self.niche)

    def reinforce(self, inputs: Bits, step: Step) -> float:
        model, settings = self.model, self.settings
        if step.explores:
            model.observe(inputs, step)
            niche = self.niche[: self.action_set(inputs, step)]
            self.anticipate(niche, inputs[step.row], step.action)
        niche = self.niche[: self.action_set(inputs, step)]  # With its newcomers.
        payoff, rate = model.payoff(inputs, step), model.settings.learning_rate
        immediate = self.estimates.immediate_reward
        for rule in niche:
            model.pay(rule, payoff, rate)
            immediate[rule] = approach(immediate[rule], step.reward, rate)
        may_evolve, time = step.explores and settings.has_ga, model.clock[0]
        if may_evolve and genetic.is_due(
            self.population, niche, time, settings.ga_threshold
        ):
            self.evolve(niche, inputs[step.row])
        return payoff

    def anticipate(self, niche: Indices, observation: Bits, action: int) -> None:
        """The anticipatory learning process: judge the rules, then specialise them."""
        model, rules, marks = self.model, self.model.rules, self.model.marks
        was_expected = False
        for rule in niche:
            self.note_use(rule)
            if rules.is_expected(rule):
                was_expected = True
                if not marks.differs(rule):
                    model.raise_quality(rule)
            else:
                model.blame(rule)
        for rule in niche:
            if self.population.numerosity[rule] and rules.is_correctable(rule):
                if not rules.is_expected(rule):
                    child = model.offspring(rule)
                    rules.correct(child)
                    self.admit(child, niche)
                elif marks.differs(rule):
                    self.admit(self.tell_apart(rule, observation), niche)
        if not was_expected:
            child = model.newcomer(action)
            rules.correct(child)
            self.admit(child, niche)
        for rule in niche:
            if not rules.is_expected(rule):
                model.delete_if_inadequate(rule)

    def note_use(self, rule: int) -> None:
        _, experience, delay, last_used = self.estimates
        time = self.model.clock[0]
        experience[rule] += 1
        rate = max(self.model.settings.learning_rate, 1 / experience[rule])
        delay[rule] = approach(delay[rule], max(time - last_used[rule], 0.0), rate)
        last_used[rule] = time

    def tell_apart(self, rule: int, observation: Bits) -> int:
        """Make a child that also tests what sets this perception off from the mark."""
        model, rules, marks = self.model, self.model.rules, self.model.marks
        child, novelty = model.offspring(rule), marks.draw_novelty(rule, model.rng)
        kept = 0
        for attribute in range(rules.attributes()):
            is_mixed = novelty == NOBODY and marks.differs_at(rule, attribute)
            if attribute == novelty or is_mixed:
                rules.specify(child, attribute, observation)
            kept += rules.tests_unchanging(child, attribute)
        while kept > self.settings.unchanging_limit:
            attribute = model.rng.below(rules.attributes())
            if rules.tests_unchanging(child, attribute):
                rules.generalize(child, attribute)
                kept -= 1
        return child

    def admit(self, child: int, niche: Indices) -> None:
        """Insert a specialised child, or credit the rule that does its work."""
        quality = self.model.quality
        quality[child] = max(quality[child], FIRST_QUALITY)
        rule = self.absorb(child, niche)
        if rule != NOBODY:
            self.model.raise_quality(rule)

    def absorb(self, child: int, niche: Indices) -> int:
        """Give the most general subsumer or else a twin; with neither, insert."""
        rules, found = self.model.rules, NOBODY
        for rule in niche:
            if rules.contains(rule, child) and self.can_subsume(rule):
                is_wider = found == NOBODY or rules.size(rule) < rules.size(found)
                found = rule if is_wider else found
        if found == NOBODY:
            found = self.population.twin(child)
        if found == NOBODY:
            self.estimates.experience[child] = 1.0
            self.estimates.last_used[child] = self.model.clock[0]
            self.model.insert(child)
        return found

    def can_subsume(self, rule: int) -> bool:
        return (
            self.population.numerosity[rule] > 0
            and self.estimates.experience[rule] > self.settings.subsumption_threshold
            and self.model.is_reliable(rule)
            and not self.model.marks.is_marked(rule)
        )

    def evolve(self, niche: Indices, observation: Bits) -> None:
        """The genetic algorithm, which generalises conditions."""
        population, model, settings = self.population, self.model, self.settings
        rules, rng = model.rules, model.rng
        sums, total = self.fitness_sums[: len(niche)], 0.0
        for position, rule in enumerate(niche):
            total += model.quality[rule] ** 3 * population.numerosity[rule]
            sums[position] = total
        parents = niche[spin(sums, rng)], niche[spin(sums, rng)]
        chance = settings.crossover_rate * rules.have_same_effect(
            parents[0], parents[1]
        )
        variation = genetic.Variation(genetic.TWO_POINT, chance, settings.mutation_rate)
        crossed = genetic.breed(population, parents, observation, variation, rng)
        children = 0
        for number in range(NURSERY):
            child, parent = population.nursery(number), parents[number]
            mate = parents[1 - number] if crossed else parent
            model.inherit(child, parent)
            for values in model.quality, model.prediction:
                values[child] = (values[parent] + values[mate]) / 2
            model.quality[child] /= 2
            children += rules.size(child) > 0
        self.thin(niche, settings.action_set_limit - children)
        for child in range(population.nursery(0), population.nursery(NURSERY)):
            rule = self.absorb(child, niche) if rules.size(child) else NOBODY
            if rule != NOBODY and not model.marks.is_marked(rule):
                population.grow(rule, int(not population.is_full()))

    def thin(self, niche: Indices, limit: int) -> None:
        """Delete copies from an action set until it has at most `limit`."""
        numerosity, copies = self.population.numerosity, 0
        for rule in niche:
            copies += numerosity[rule]
        while copies > limit:
            victim = NOBODY
            for rule in niche:
                is_drawn = self.model.rng.gap(DELETION_DRAW) < numerosity[rule]
                if is_drawn and (victim == NOBODY or self.is_worse(rule, victim)):
                    victim = rule
            if victim != NOBODY:
                self.population.remove(victim, 1)
                copies -= 1

    def is_worse(self, rule: int, other: int) -> bool:
        quality, marks = self.model.quality, self.model.marks
        if abs(quality[rule] - quality[other]) > QUALITY_TIE:
            return bool(quality[rule] < quality[other])
        if marks.is_marked(rule) != marks.is_marked(other):
            return marks.is_marked(rule)
        return bool(self.estimates.delay[rule] > self.estimates.delay[other])

    def census(self, figures: Floats) -> None:
        self.model.census(figures)


class ACS2(ACSFamily):
    """ACS2. It takes the parameters of `ACSFamily`, and these.

    Attributes:
        exploration_bias: p_b, the share of random actions that go instead to the
            action unused for longest, or to the one whose rules anticipate worst.
        unchanging_limit: u_max, the most attributes that a specialised rule tests
            without changing them. By default there is no limit.
        subsumption_threshold: θ_exp, the experience that a subsumer must exceed.
        ga: Whether the GA generalises rules in each "niche", or is "off".
        ga_threshold: θ_GA, the mean wait in a niche before its GA runs.
        crossover_rate: χ.
        mutation_rate: μ, the chance that a tested attribute becomes #.
        action_set_limit: θ_as, the copies that the GA leaves in an action set.
    """

    learning_rate: Rate = 0.05
    explore_rate: Probability = 0.8
    caution: Amount = 1.0
    exploration_bias: Probability = 0.5
    unchanging_limit: Count | None = None
    subsumption_threshold: Amount = 20.0
    ga: Literal["niche", "off"] = "off"
    ga_threshold: Amount = 100.0
    crossover_rate: Probability = 0.8
    mutation_rate: Probability = 0.3
    action_set_limit: Annotated[int, Within(NURSERY, MAX_RULES)] = 20

    presets = ACS2_PRESETS

    def make_recipe(self, schema: Schema) -> Recipe:
        settings = self.resolve(
            population_size=usual_size(schema), unchanging_limit=schema.width
        )
        recipe = anticipatory_recipe(settings, schema, _agent)
        statistics = recipe.statistics | {
            "immediate_reward": Statistic(0, is_payoff=True, is_signed=True),
            "experience": Statistic(1),
            "delay": Statistic(0),
        }
        saved = recipe.saved | {"last_used": Saved(per_rule=True, reset_to=0)}
        return replace(recipe, statistics=statistics, saved=saved)


def _agent(given: Settings, population: Population, state: State) -> ACS2Agent:
    model = world_model(given, population, state, "last_used", keeps_roots=False)
    slots = len(population.numerosity)
    settings = ACS2Settings(
        given.exploration_bias,
        given.unchanging_limit,
        given.subsumption_threshold,
        given.ga == "niche",
        given.ga_threshold,
        given.crossover_rate,
        given.mutation_rate,
        given.action_set_limit,
    )
    return ACS2Agent(
        population,
        model.prediction_array,
        model,
        ACS2Estimates(*(state.arrays[name] for name in ACS2Estimates._fields)),
        settings,
        np.zeros(slots, np.int64),
        np.zeros(slots),
    )
