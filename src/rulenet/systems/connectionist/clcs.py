"""CLCS, Vasilyev's connectionist classifier system: rules are its hidden neurons."""

from dataclasses import replace
from typing import Annotated, Literal, NamedTuple

import numpy as np

from rulenet.checks import Amount, Probability, Rate, Within
from rulenet.compiled.jit import compiled
from rulenet.compiled.rng import Rng
from rulenet.conditions.base import NOBODY
from rulenet.conditions.ternary import Ternary
from rulenet.core import genetic
from rulenet.core.estimating import approach
from rulenet.core.loop import Floats, Step
from rulenet.core.population import MATCHED, NURSERY, Population
from rulenet.core.prediction_array import PredictionArray
from rulenet.core.roulette import spin
from rulenet.learner.recipe import Recipe, Settings
from rulenet.learner.state import COUNTER, MAX_RULES, State, Statistic
from rulenet.schema.features import Bits
from rulenet.schema.schema import Schema
from rulenet.systems.connectionist.control import (
    Controlled,
    LayerControl,
    controlled_recipe,
)
from rulenet.systems.presets import CLCS_PRESETS
from rulenet.tasks.base import Indices

FIRST_STRENGTH = 10.0
QUIET = 100  # Greedy successes in a row, after which the GA waits.


class CLCSSettings(NamedTuple):
    uses_q_learning: bool
    learning_rate: float
    min_match_size: int
    settles: bool
    has_ga: bool
    ga_threshold: float
    variation: genetic.Variation


@compiled
class CLCSAgent(NamedTuple):
    population: Population
    strength: Floats
    controller: LayerControl
    settings: CLCSSettings
    prediction_array: PredictionArray
    bids: PredictionArray  # The mean strength of each action's advocates.
    rng: Rng
    clock: Indices  # One number: explore steps so far.
    niche: Indices  # A copy of the match set, which looking ahead overwrites.
    strength_sums: Floats

    def enlist(self, slot: int) -> None:
        self.population.enlist(slot)

    def populate(self) -> None:
        """Covering makes the first rules."""

    def consult(self, inputs: Bits, row: int) -> None:
        fired = self.population.match_set[: self.population.match(inputs, row)]
        self.controller.respond(fired, self.prediction_array)

    def choose(self, inputs: Bits, row: int, explores: bool) -> int:
        wanted = 1 if self.population.is_full() else self.settings.min_match_size
        if explores and self.population.match(inputs, row) < wanted:
            self.cover(inputs[row])
        self.consult(inputs, row)
        return self.controller.pick(self.prediction_array, explores, self.rng)

    def reinforce(self, inputs: Bits, step: Step) -> float:
        population, settings = self.population, self.settings
        niche = self.niche[: population.matching(self.niche)]
        if not step.is_over:
            self.consult(inputs, step.after)
        payoff = self.controller.payoff(step, self.prediction_array)
        streak = self.controller.layer.streak
        if step.is_last and not step.explores:
            streak[0] = (streak[0] + 1) * (settings.settles and step.reward > 0)
        if step.explores:
            self.clock[0] += 1
            self.strengthen(niche, step)
            self.controller.learn(niche, step, payoff)
            time, threshold = self.clock[0], settings.ga_threshold
            # The GA thins niches, and covering cannot refill them once room runs out.
            breeds = settings.has_ga and not population.is_full()
            breeds &= streak[0] < QUIET  # An offspring could only upset what works.
            if breeds and genetic.is_due(population, niche, time, threshold):
                self.evolve(niche, inputs[step.row])
        return payoff

    def strengthen(self, niche: Indices, step: Step) -> None:
        """Pay the action's advocates. The match set is already the next step's."""
        strength, bids, rate = self.strength, self.bids, self.settings.learning_rate
        income = step.reward
        if not step.is_over:
            bids.clear()
            for rule in self.population.match_set[: self.population.counts[MATCHED]]:
                bids.vote(self.controller.layer.strongest(rule), strength[rule], 1.0)
            # The highest bidders pay, or else those whose action wins the output.
            payer = (
                bids.best()
                if self.settings.uses_q_learning
                else self.prediction_array.best()
            )
            income += self.controller.discount * bids.value(payer)
        for rule in niche:
            if self.controller.layer.strongest(rule) == step.action:
                strength[rule] = approach(strength[rule], income, rate)

    def fitness(self, rule: int) -> float:
        """By strength alone, general rules that also fire near food would take over."""
        return max(self.strength[rule], 0.0) * (1 + self.population.rules.size(rule))

    def cover(self, observation: Bits) -> None:
        population, child = self.population, self.population.nursery(0)
        population.blank(child)
        population.rules.cover(child, observation, 0, self.rng)
        self.strength[child] = FIRST_STRENGTH
        self.controller.layer.randomize(child, self.rng)
        if population.is_full():
            self.remove_weakest(self.niche[: population.everyone(self.niche)])
        if population.twin(child) == NOBODY:
            self.add(child)

    def evolve(self, niche: Indices, observation: Bits) -> None:
        """Offspring replace rules of their own niche, so that none is crowded out."""
        population, rng = self.population, self.rng
        sums, total = self.strength_sums[: len(niche)], 0.0
        for position, rule in enumerate(niche):
            total += self.fitness(rule)
            sums[position] = total
        parents = niche[spin(sums, rng)], niche[spin(sums, rng)]
        crossed = genetic.breed(
            population, parents, observation, self.settings.variation, rng
        )
        for child in range(NURSERY):
            mate = parents[1 - child] if crossed else parents[child]
            self.inherit(population.nursery(child), parents[child], mate)
        for child in range(population.nursery(0), population.nursery(NURSERY)):
            population.rules.genomes[child, 0] = 0  # Undo any mutation of the action.
            if population.twin(child) == NOBODY and self.remove_weakest(niche):
                self.add(child)

    def inherit(self, rule: int, first: int, second: int) -> None:
        self.strength[rule] = (self.strength[first] + self.strength[second]) / 2
        self.controller.layer.inherit(rule, first, second)

    def remove_weakest(self, rules: Indices) -> bool:
        """Say whether any of them was still there to remove."""
        weakest, lowest = NOBODY, np.inf
        for rule in rules:
            if self.population.numerosity[rule] and self.fitness(rule) < lowest:
                weakest, lowest = rule, self.fitness(rule)
        if weakest != NOBODY:
            self.population.remove(weakest, 1)
        return weakest != NOBODY

    def add(self, child: int) -> None:
        self.inherit(self.population.add(child, self.clock[0]), child, child)

    def census(self, figures: Floats) -> None:
        figures[0] = self.controller.layer.rate()


class CLCS(Controlled):
    """CLCS. It takes the parameters of `Controlled` and `OutputParameters`, and these.

    Attributes:
        population_size: The most rules that covering may make.
        hidden_rule: Whether strengths learn by "bucket_brigade" or "q_learning".
        learning_rate: β, for strengths.
        min_match_size: Covering adds a rule wherever fewer than this many fire.
        settles: Whether c falls, and the GA waits, while greedy trials keep succeeding.
        ga: Whether the GA runs in the "niche", which is the match set, or is "off".
            It stops when the population is full.
        ga_threshold: θ_GA, the mean wait in a niche before its GA runs.
        crossover_rate: χ.
        mutation_rate: μ.
        wildcard_probability: P#, in a covered rule. By default 0.2 on a task of many
            steps. On others a rule tests 4.5 bits, and at most two thirds of them.
        random_state: The seed.
    """

    output_rate: Probability = 0.2
    hidden_rule: Literal["bucket_brigade", "q_learning"] = "q_learning"
    learning_rate: Rate = 0.2
    min_match_size: Annotated[int, Within(1, MAX_RULES)] = 16
    settles: bool = True
    ga: Literal["niche", "off"] = "niche"
    ga_threshold: Amount = 200.0
    crossover_rate: Probability = 0.5
    mutation_rate: Probability = 0.01
    wildcard_probability: Probability | None = None

    presets = CLCS_PRESETS

    def make_recipe(self, schema: Schema) -> Recipe:
        usual = 0.2 if schema.is_multi_step else max(0.33, 1 - 4.5 / schema.width)
        settings = self.resolve(population_size=2000, wildcard_probability=usual)
        share = settings.wildcard_probability
        conditions = Ternary(schema, share, share, stays_in_niche=True)
        recipe = controlled_recipe(settings, conditions, _agent)
        strength = Statistic(FIRST_STRENGTH, is_payoff=True, is_signed=True)
        return replace(
            recipe,
            statistics={"strength": strength} | recipe.statistics,
            saved=recipe.saved | {"streak": COUNTER._replace(reset_to=0)},
        )


def _agent(given: Settings, population: Population, state: State) -> CLCSAgent:
    arrays, slots = state.arrays, len(population.numerosity)
    settings = CLCSSettings(
        given.hidden_rule == "q_learning",
        given.learning_rate,
        given.min_match_size,
        given.settles,
        given.ga == "niche",
        given.ga_threshold,
        genetic.Variation.of("one_point", given.crossover_rate, given.mutation_rate),
    )
    values, bids = map(PredictionArray.empty, [len(state.schema.actions)] * 2)
    return CLCSAgent(
        population,
        arrays["strength"],
        LayerControl.around(given, state),
        settings,
        values,
        bids._replace(allowed=values.allowed),
        Rng(arrays["rng"]),
        arrays["clock"],
        np.zeros(slots, np.int64),
        np.zeros(slots),
    )
