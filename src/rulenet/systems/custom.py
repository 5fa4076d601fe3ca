"""A user's own classifier system: its statistics, and what it makes of them."""

from abc import abstractmethod
from collections import namedtuple
from functools import cache, partial
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import numpy as np

from rulenet.checks import Amount, Probability, Within
from rulenet.compiled.jit import compiled
from rulenet.compiled.mirror import mirror
from rulenet.compiled.rng import Rng
from rulenet.conditions.base import Representation
from rulenet.conditions.custom import Condition, Custom
from rulenet.conditions.ternary import Ternary
from rulenet.core import genetic
from rulenet.core.loop import Floats, Step
from rulenet.core.population import NURSERY, Population
from rulenet.core.prediction_array import TINY, PredictionArray
from rulenet.core.roulette import spin
from rulenet.learner.base import Learner
from rulenet.learner.recipe import Recipe, Settings
from rulenet.learner.state import MAX_STATISTIC, State, Statistic
from rulenet.learner.voting import Votes
from rulenet.schema.features import Bits
from rulenet.schema.schema import MAX_ACTIONS, Schema
from rulenet.tasks.base import Indices

PAYOFFS = "prediction", "strength", "error"  # Users see these in the task's units.


@compiled
class CustomAgent(NamedTuple):
    """Matching, covering, exploring and a niche GA, around a user's methods."""

    population: Population
    prediction_array: PredictionArray
    system: Any  # The user's methods, and the settings.
    rules: Any  # The statistics by name, as those methods see them,
    statistics: Any  # and in a plain tuple.
    first_values: Floats
    starts_full: bool
    variation: genetic.Variation
    rng: Rng
    explore_steps: Indices  # One number.
    action_set: Indices
    shown_set: Indices  # The same memory, which the user's code can only read.
    running_sums: Floats

    def enlist(self, slot: int) -> None:
        self.population.enlist(slot)
        self.post(slot)

    def populate(self) -> None:
        while self.starts_full and not self.population.is_full():
            self.population.rules.randomize(self.newcomer(), self.rng)
            self.insert(self.population.nursery(0))

    def post(self, rule: int) -> None:
        vote = self.system.deletion_vote(self.rules, rule)
        if not vote >= 0:
            raise ValueError("deletion_vote must give a number from 0")
        self.population.deletion.set_vote(rule, vote)

    def consult(self, inputs: Bits, row: int) -> None:
        population = self.population
        self.prediction_array.clear()
        for member in range(population.match(inputs, row)):
            value, weight = self.system.vote(self.rules, population.match_set[member])
            self.prediction_array.vote(
                population.advocated[member], value, weight + TINY
            )

    def choose(self, inputs: Bits, row: int, explores: bool) -> int:
        prediction_array, needed = (
            self.prediction_array,
            self.system.cover_actions * explores,
        )
        for attempt in range(needed + 1):  # Bounded, as deletion may undo covering.
            self.consult(inputs, row)
            if attempt == needed or prediction_array.offers(needed):
                break
            self.cover(inputs[row], prediction_array.draw(False, self.rng))
        if explores and self.rng.uniform() < self.system.explore_rate:
            return prediction_array.draw(True, self.rng)
        return prediction_array.best()

    def newcomer(self) -> int:
        """Clear a nursery slot for a rule without parents."""
        child = self.population.nursery(0)
        self.population.blank(child)
        for number, values in enumerate(self.statistics):
            values[child] = self.first_values[number]
        return child

    def cover(self, observation: Bits, action: int) -> None:
        self.population.rules.cover(self.newcomer(), observation, action, self.rng)
        self.insert(self.population.nursery(0))

    def reinforce(self, inputs: Bits, step: Step) -> float:
        population, system, payoff = self.population, self.system, step.reward
        size = population.select(step.action, self.action_set) if step.explores else 0
        if not step.is_over:
            self.consult(inputs, step.after)
            payoff += system.discount * self.prediction_array.highest()
        if size:
            self.explore_steps[0] += 1
            system.update(self.rules, self.shown_set[:size], payoff)
            action_set, time = self.action_set[:size], self.explore_steps[0]
            for rule in action_set:
                self.post(rule)
            if genetic.is_due(population, action_set, time, system.ga_threshold):
                self.run_ga(action_set, inputs[step.row])
        return payoff

    def run_ga(self, action_set: Indices, observation: Bits) -> None:
        population, rng = self.population, self.rng
        sums, total = self.running_sums[: len(action_set)], 0.0
        for position in range(len(action_set)):
            total += self.system.fitness(self.rules, action_set[position])
            sums[position] = total
        parents = action_set[spin(sums, rng)], action_set[spin(sums, rng)]
        crossed = genetic.breed(population, parents, observation, self.variation, rng)
        for number in range(NURSERY):
            child, parent = population.nursery(number), parents[number]
            mate = parents[1 - number] if crossed else parent
            for values in self.statistics:
                values[child] = (values[parent] + values[mate]) / 2
            self.system.inherit(self.rules, child)
        for number in range(NURSERY):
            self.insert(population.nursery(number))

    def insert(self, child: int) -> None:
        population = self.population
        if population.is_full():
            population.remove(population.deletion.spin(self.rng), 1)
        slot = population.add(child, self.explore_steps[0])
        for values in self.statistics:
            values[slot] = values[child]
        self.post(slot)

    def census(self, figures: Floats) -> None:
        """It adds no figures, but this is a cheap moment to check the statistics."""
        for values in self.statistics:
            is_sound = True
            for slot in range(self.population.extent()):
                is_sound &= abs(values[slot]) <= MAX_STATISTIC
            if not is_sound:
                raise ValueError("update has made a statistic that is not finite")


class CustomLearner(Learner):
    """The base of a user's own system. Each copy of a rule has its own statistics.

    A subclass names its `statistics`, each with its value in a new rule. Its methods
    are compiled, as an `Operator`'s are. They get `rules`, which has an array for each
    statistic, and payoffs in units in which a success pays 1000.

    Attributes:
        representation: "ternary" rules, or a `Condition`.
        initial_population: Whether it starts full of "random" rules, or "empty".
        wildcard_probability: P#, in a random or covered rule.
        cover_actions: The actions that a match set must offer. By default one, or all
            on a task of many steps.
        explore_rate: The chance of a random action on an explore trial.
        discount: γ. The payoff is the reward, plus γ times the best value that follows.
        ga_threshold: θ_GA, the mean wait in an action set before its GA runs.
        crossover_rate: χ, at one point.
        mutation_rate: μ.
    """

    statistics: ClassVar[dict[str, float]] = {}

    representation: Literal["ternary"] | Condition = "ternary"
    initial_population: Literal["random", "empty"] = "random"
    wildcard_probability: Probability | None = None
    cover_actions: Annotated[int, Within(1, MAX_ACTIONS)] | None = None
    explore_rate: Probability = 1.0
    discount: Probability = 0.9
    ga_threshold: Amount | None = None
    crossover_rate: Probability = 0.5
    mutation_rate: Probability = 0.01

    _fixed = (*Learner._fixed, "representation")

    @abstractmethod
    def update(self, rules: Any, action_set: Indices, payoff: float) -> None:
        """Change the statistics of the rules that an explore step has followed."""

    @abstractmethod
    def vote(self, rules: Any, rule: int) -> tuple[float, float]:
        """Give the payoff that a rule expects, and its weight in its action's mean."""

    @abstractmethod
    def fitness(self, rules: Any, rule: int) -> float:
        """Give a rule's weight in the roulette that picks parents."""

    def deletion_vote(self, rules: Any, rule: int) -> float:
        """Give a rule's weight in the roulette that makes room."""
        return 1.0

    def inherit(self, rules: Any, child: int) -> None:
        """Adjust an offspring, which has the mean of its parents' statistics."""

    def reads_numbers(self) -> bool:
        return isinstance(self.representation, Condition)

    def make_recipe(self, schema: Schema) -> Recipe:
        if not self.statistics:
            raise ValueError(f"{type(self).__name__} must name its `statistics`")
        is_long = schema.is_multi_step
        settings = self.resolve(
            population_size=min(max(2000, 250 * schema.width), 10_000),
            wildcard_probability=0.0 if is_long else max(0.33, 1 - 4.5 / schema.width),
            cover_actions=len(schema.actions) if is_long else 1,
            ga_threshold=200.0 if is_long else 25.0,
        )
        settings.cover_actions = min(settings.cover_actions, len(schema.actions))
        share = settings.wildcard_probability
        conditions: Representation = Ternary(schema, share, share)
        if isinstance(self.representation, Condition):
            conditions = Custom(schema, self.representation)
        system = mirror(type(self), Learner, vars(settings))
        return Recipe(
            settings=settings,
            conditions=conditions,
            statistics={
                name: Statistic(first, is_payoff=name in PAYOFFS, is_signed=True)
                for name, first in self.statistics.items()
            },
            agent=partial(_agent, settings, system),
            votes=partial(_votes, system),
            shares_slots=False,
        )


@cache
def _tuple_class(names: tuple[str, ...]) -> Any:
    return compiled(namedtuple("UsersRules", names, module="__main__"))


def _rules(state: State) -> Any:
    return _tuple_class(tuple(state.statistics))(
        *map(state.arrays.get, state.statistics)
    )


def _agent(
    given: Settings, system: Any, population: Population, state: State
) -> CustomAgent:
    rules, slots = _rules(state), len(population.numerosity)
    shown_set = (action_set := np.zeros(slots, np.int64)).view()
    shown_set.flags.writeable = False
    return CustomAgent(
        population,
        PredictionArray.empty(len(state.schema.actions)),
        system,
        rules,
        tuple(rules),
        np.array([kind.default for kind in state.statistics.values()], float),
        given.initial_population == "random",
        genetic.Variation.of("one_point", given.crossover_rate, given.mutation_rate),
        Rng(state.arrays["rng"]),
        state.arrays["clock"],
        action_set,
        shown_set,
        np.zeros(slots),
    )


def _votes(system: Any, state: State) -> Votes:
    votes, rules = np.zeros((2, len(state.arrays["numerosity"]))), _rules(state)
    for slot in state.slots:
        votes[:, slot] = system.vote(rules, slot)
    return Votes("mean", votes[0], votes[1] + TINY)
