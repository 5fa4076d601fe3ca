"""XCS's own operators, and those that run a user's after checking what it gives."""

import math
from typing import Any, NamedTuple, Protocol

import numpy as np

from rulenet.compiled.jit import compiled, inlined
from rulenet.compiled.rng import Rng
from rulenet.conditions.base import NOBODY
from rulenet.conditions.ternary import TernaryRules
from rulenet.core.estimating import approach
from rulenet.core.genetic import Variation, Varier
from rulenet.core.loop import Floats
from rulenet.core.population import Population
from rulenet.core.prediction_array import PredictionArray
from rulenet.core.roulette import spin
from rulenet.learner.operators import (
    Crossover,
    Deletion,
    Exploration,
    Mutation,
    RuleArrays,
    RuleFigures,
    Selection,
    Update,
)
from rulenet.learner.recipe import Settings
from rulenet.learner.state import MAX_STATISTIC, State
from rulenet.schema.features import Bits
from rulenet.schema.schema import ANY
from rulenet.systems.xcs.deletion import RouletteDeletion
from rulenet.systems.xcs.estimates import XCSEstimates
from rulenet.tasks.base import Indices


class Selector(Protocol):
    def select(self, niche: Indices, rng: Rng) -> int:
        """Pick a parent."""


class Deleter(Protocol):
    def recount(self, old_fitness: float, new_fitness: float) -> None:
        """Note that a rule's fitness has changed."""

    def post(self, population: Population, estimates: XCSEstimates, rule: int) -> None:
        """Bring a rule's vote up to date."""

    def draw(self, population: Population, estimates: XCSEstimates, rng: Rng) -> int:
        """Pick the rule that loses a copy."""


class Chooser(Protocol):
    def choose(self, prediction_array: PredictionArray, time: int, rng: Rng) -> int:
        """Pick the action of an explore step."""


class Updater(Protocol):
    def update(
        self, estimates: XCSEstimates, rule: int, payoff: float, rate: float
    ) -> None:
        """Move a rule's prediction and error toward a payoff."""


@compiled
class FitnessSelection(NamedTuple):
    tournament_share: float  # τ, or 0 for the roulette.
    fitness: Floats
    numerosity: Indices
    running_sums: Floats

    def select(self, niche: Indices, rng: Rng) -> int:
        if self.tournament_share:
            return self.tournament(niche, rng)
        total = 0.0
        for position in range(len(niche)):
            total += self.fitness[niche[position]]
            self.running_sums[position] = total
        return niche[spin(self.running_sums[: len(niche)], rng)]

    def tournament(self, niche: Indices, rng: Rng) -> int:
        """Each copy enters with chance τ, and the fittest copy wins.

        To need one draw a rule, its copies arrive at random times and enter if they are
        early enough. The earliest wins a tie.
        """
        share, numerosity = self.tournament_share, self.numerosity
        deadline = -math.log1p(-share) if share < 1 else math.inf
        winner, best, earliest = NOBODY, -1.0, deadline
        while winner == NOBODY:
            for rule in niche:
                fitness = self.fitness[rule] / numerosity[rule]
                if fitness >= best:
                    arrival = -math.log(1 - rng.uniform()) / numerosity[rule]
                    if arrival < (earliest if fitness == best else deadline):
                        winner, best, earliest = rule, fitness, arrival
        return winner


@compiled
class EpsilonGreedy(NamedTuple):
    explore_rate: float  # p_explr

    def choose(self, prediction_array: PredictionArray, time: int, rng: Rng) -> int:
        if rng.uniform() < self.explore_rate:
            return prediction_array.draw(True, rng)
        return prediction_array.best()


@compiled
class WidrowHoff(NamedTuple):
    is_error_first: bool  # Whether the error is that of the prediction as it was.

    def update(
        self, estimates: XCSEstimates, rule: int, payoff: float, rate: float
    ) -> None:
        rate, old = estimates.rate(rule, rate), estimates.prediction[rule]
        estimates.prediction[rule] = new = approach(old, payoff, rate)
        miss = abs(payoff - (old if self.is_error_first else new))
        estimates.error[rule] = approach(estimates.error[rule], miss, rate)


def _rule_arrays(population: Population, estimates: XCSEstimates) -> RuleArrays:
    views = [
        a.view() for a in (*estimates, population.numerosity, population.timestamp)
    ]
    for view in views:
        view.flags.writeable = False
    return RuleArrays._make([*views, population.rules, population.deletion])


@inlined
def _figures(rules: RuleArrays, rule: int) -> RuleFigures:
    return RuleFigures(
        rules.prediction[rule],
        rules.error[rule],
        rules.fitness[rule],
        rules.experience[rule],
        rules.niche_size[rule],
        rules.numerosity[rule],
        rules.conditions.size(rule),
    )


@compiled
class UsersSelection(NamedTuple):
    operator: Any
    rules: RuleArrays
    niche: Indices  # A copy, which the operator may sort or spoil.

    def select(self, niche: Indices, rng: Rng) -> int:
        for position in range(len(niche)):
            self.niche[position] = niche[position]
        parent = self.operator.select(self.rules, self.niche[: len(niche)], rng)
        for rule in niche:
            if rule == parent:
                return rule
        raise ValueError("a Selection must give one of the slots in its niche")


@compiled
class UsersDeletion(NamedTuple):
    operator: Any
    rules: RuleArrays

    def recount(self, old_fitness: float, new_fitness: float) -> None:
        pass

    def post(self, population: Population, estimates: XCSEstimates, rule: int) -> None:
        if population.numerosity[rule]:
            vote = self.operator.vote(_figures(self.rules, rule))
            if not vote >= 0:
                raise ValueError("a Deletion's vote must be a number from 0")
            population.deletion.set_vote(rule, vote)

    def draw(self, population: Population, estimates: XCSEstimates, rng: Rng) -> int:
        rule = int(self.operator.select(self.rules, rng))
        if not (0 <= rule < population.limit and population.numerosity[rule]):
            raise ValueError("a Deletion must select a slot that holds a rule")
        return rule


@compiled
class UsersExploration(NamedTuple):
    operator: Any
    actions: Indices  # Those on offer,
    values: Floats  # and their values.

    def choose(self, prediction_array: PredictionArray, time: int, rng: Rng) -> int:
        offered = 0
        for action in range(len(self.actions)):
            if prediction_array.weights[action] and prediction_array.allowed[action]:
                self.actions[offered] = action
                self.values[offered] = prediction_array.value(action)
                offered += 1
        if not offered:
            return prediction_array.draw_allowed(rng)
        position = int(self.operator.choose(self.values[:offered], time, rng))
        if not 0 <= position < offered:
            raise ValueError("an Exploration must give a position in its values")
        return self.actions[position]


@compiled
class UsersUpdate(NamedTuple):
    operator: Any
    rules: RuleArrays

    def update(
        self, estimates: XCSEstimates, rule: int, payoff: float, rate: float
    ) -> None:
        figures = _figures(self.rules, rule)
        prediction, error = self.operator.update(figures, payoff, rate)
        if not (abs(prediction) <= MAX_STATISTIC and 0 <= error <= MAX_STATISTIC):
            raise ValueError("an Update must give a finite prediction and error from 0")
        estimates.prediction[rule], estimates.error[rule] = prediction, error


@inlined
def _read(rules: TernaryRules, slot: int, symbols: Indices) -> None:
    for position in range(len(symbols)):
        symbols[position] = rules.symbol(slot, position)


@inlined
def _write(rules: TernaryRules, slot: int, symbols: Indices) -> None:
    for position in range(len(symbols)):
        if not 0 <= symbols[position] <= ANY:
            raise ValueError("the symbols of a condition are 0, 1, and 2 for #")
        rules.set_symbol(slot, position, symbols[position])


@compiled
class UsersCrossover(NamedTuple):
    operator: Any
    crossover_rate: float
    mutation_rate: float
    usual: Varier  # It mutates.
    symbols: Indices  # [offspring, position]

    def cross(
        self, rules: TernaryRules, first: int, second: int, width: int, rng: Rng
    ) -> None:
        _read(rules, first, self.symbols[0])
        _read(rules, second, self.symbols[1])
        self.operator.cross(self.symbols[0], self.symbols[1], rng)
        _write(rules, first, self.symbols[0])
        _write(rules, second, self.symbols[1])

    def mutate(
        self, rules: TernaryRules, child: int, observation: Bits, rng: Rng
    ) -> None:
        self.usual.mutate(rules, child, observation, rng)


@compiled
class UsersMutation(NamedTuple):
    operator: Any
    crossover_rate: float
    mutation_rate: float
    usual: Varier  # It crosses.
    symbols: Indices  # [condition or observation, position]

    def cross(
        self, rules: TernaryRules, first: int, second: int, width: int, rng: Rng
    ) -> None:
        self.usual.cross(rules, first, second, width, rng)

    def mutate(
        self, rules: TernaryRules, child: int, observation: Bits, rng: Rng
    ) -> None:
        condition, seen = self.symbols[0], self.symbols[1]
        for position in range(len(seen)):  # A copy, since the task's must not change.
            seen[position] = observation[position]
        _read(rules, child, condition)
        self.operator.mutate(condition, seen, self.mutation_rate, rng)
        _write(rules, child, condition)
        if rng.uniform() < self.mutation_rate:
            action = rules.genomes[child, 0]
            rules.genomes[child, 0] = rng.other_than(action, rules.actions)


def chosen(
    given: Settings, population: Population, estimates: XCSEstimates, state: State
) -> dict[str, Any]:
    """Make the operators that the settings name, or wrap those that they hold."""
    slots, actions = len(population.numerosity), len(state.schema.actions)
    share = given.tournament_share if given.selection == "tournament" else 0.0
    parts: dict[str, Any] = {
        "exploration": EpsilonGreedy(given.explore_rate),
        "update": WidrowHoff(given.update != "prediction_first"),
        "selection": FitnessSelection(
            share, estimates.fitness, population.numerosity, np.zeros(slots)
        ),
        "variation": _variation(given, state.schema.width),
        "deletion": RouletteDeletion(
            given.deletion_threshold,
            given.deletion_share,
            state.arrays["fitness_ceiling"],
            np.zeros(1, np.int64),
        ),
    }
    rules = _rule_arrays(population, estimates)
    if isinstance(own := given.exploration, Exploration):
        offered = np.zeros(actions, np.int64), np.zeros(actions)
        parts["exploration"] = UsersExploration(own.mirrored(), *offered)
    if isinstance(own := given.update, Update):
        parts["update"] = UsersUpdate(own.mirrored(), rules)
    if isinstance(own := given.selection, Selection):
        niche = np.zeros(slots, np.int64)
        parts["selection"] = UsersSelection(own.mirrored(), rules, niche)
    if isinstance(own := given.deletion, Deletion):
        parts["deletion"] = UsersDeletion(own.mirrored(), rules)
    return parts


def _variation(given: Settings, width: int) -> Varier:
    rates = given.crossover_rate, given.mutation_rate
    symbols, variation = np.zeros((2, width), np.int64), Variation(0, *rates)
    made: Varier
    if isinstance(given.crossover, Crossover):
        made = UsersCrossover(given.crossover.mirrored(), *rates, variation, symbols)
    else:
        made = Variation.of(given.crossover, *rates)
    if isinstance(given.mutation, Mutation):
        return UsersMutation(given.mutation.mirrored(), *rates, made, symbols)
    return made
