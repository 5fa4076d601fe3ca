"""YCS, as Bull (2008) describes it, and RBN-LCS, which is YCS with network rules."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np

from rulenet.checks import Amount, Probability, Rate, Within
from rulenet.compiled.jit import compiled
from rulenet.compiled.rng import Rng
from rulenet.learners import genetic
from rulenet.learners.ballot import TINY, Ballot
from rulenet.learners.control import IntervalParameters, Predicting
from rulenet.learners.estimating import approach, mean_over, power
from rulenet.learners.loop import Agent, Floats, Memory, Step
from rulenet.learners.population import NURSERY, Population
from rulenet.learners.prediction import Predictor
from rulenet.learners.roulette import spin
from rulenet.learners.state import State, Statistic
from rulenet.rules.base import Representation
from rulenet.rules.custom import Condition, Custom
from rulenet.rules.network.memory import NetworkMemory
from rulenet.rules.network.remembering import MemoryParameters, RememberingNetworks
from rulenet.rules.network.representation import Networks
from rulenet.rules.ternary import Ternary
from rulenet.tasks.base import Indices
from rulenet.tasks.features import Bits
from rulenet.tasks.schema import MAX_ACTIONS, Schema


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
    ballot: Ballot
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
        population, estimates, ballot = self.population, self.estimates, self.ballot
        ballot.clear()
        for member in range(population.match(inputs, row)):
            rule, weight = population.match_set[member], 1.0
            if self.settings.weighs_fitness:
                weight = estimates.fitness(rule, self.settings.fitness_exponent) + TINY
            prediction = estimates.predictor.of(rule, inputs[row])
            ballot.vote(population.advocated[member], prediction, weight)

    def choose(self, inputs: Bits, row: int, explores: bool) -> int:
        population, ballot = self.population, self.ballot
        if not explores:
            self.consult(inputs, row)
            return ballot.best()
        needed = self.settings.cover_actions
        for attempt in range(needed + 2):  # Bounded, as replacement may undo covering.
            ballot.clear()
            for member in range(population.match(inputs, row)):
                ballot.weights[population.advocated[member]] = 1.0
            is_owed = attempt == 0 and self.is_filling()
            if not is_owed and (attempt > needed or ballot.advocated() >= needed):
                break
            action = ballot.draw(False, self.rng)
            self.cover(inputs[row], action, self.settings.initial_prediction)
        return ballot.draw(True, self.rng)

    def reinforce(self, inputs: Bits, step: Step) -> float:
        population, settings = self.population, self.settings
        size = population.select(step.action, self.niche) if step.explores else 0
        payoff = step.reward
        if not step.is_over:  # The paper has single steps only; this is XCS's way.
            self.consult(inputs, step.after)
            payoff += settings.discount * self.ballot.highest()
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


@dataclass(kw_only=True, eq=False, repr=False)
class YCSFamily(Predicting):
    """What YCS and RBN-LCS share, with the symbols of Bull (2008).

    Attributes:
        population_size: P. By default 250 rules an input bit, within bounds.
        learning_rate: β. By default 0.2.
        fitness_exponent: ν.
        ga: Whether parents come from the "niche" or, if "panmictic", from all rules.
        ga_threshold: θ_GA, the mean wait in a niche before its GA runs. By default
            25, or 200 on a task of many steps.
        ga_rate: g, the chance that the panmictic GA runs on a step.
        crossover_rate: χ.
        mutation_rate: μ.
        discount: γ, on a task of many steps. By default 0.9.
        initial_estimate: The prediction, error and niche size of a new rule, where a
            success pays 1000.
        initial_population: P "random" rules, or rules "covered" on the first P steps.
        covering: Whether an empty match set gets a rule that matches.
        cover_actions: How many actions a match set must then offer. By default one,
            or all on a task of many steps.
        vote: Whether an action's value is the "mean" of its advocates' predictions,
            or is weighted by "fitness".
        random_state: The seed.
    """

    _census = ("rule_error", "niche_size")
    _shares_slots = False  # Each copy has estimates of its own.

    learning_rate: Rate | None = None
    fitness_exponent: Annotated[float, Within(0, 100)] = 10.0
    ga: Literal["niche", "panmictic"] = "niche"
    ga_threshold: Amount | None = None
    ga_rate: Probability = 0.25
    crossover_rate: Probability = 0.5
    mutation_rate: Probability = 0.01
    discount: Probability | None = None
    initial_estimate: Amount = 10.0
    initial_population: Literal["random", "covered"] | None = None
    covering: bool = True
    cover_actions: Annotated[int, Within(1, MAX_ACTIONS)] | None = None
    vote: Literal["mean", "fitness"] = "mean"

    def _derived(self, schema: Schema) -> dict[str, Any]:
        is_long = schema.is_multi_step
        return {
            "learning_rate": 0.2,
            "discount": 0.9,
            "ga_threshold": 200.0 if is_long else 25.0,
            "cover_actions": len(schema.actions) if is_long else 1,
            "initial_population": "random",
        } | self._control_defaults(schema)

    def _statistics(self, schema: Schema) -> dict[str, Statistic]:
        return {
            "prediction": Statistic(
                self.initial_estimate, is_payoff=True, is_signed=True
            ),
            "error": Statistic(self.initial_estimate, is_payoff=True),
            "niche_size": Statistic(self.initial_estimate),
        } | self._line(schema)

    def _agent(self, population: Population, state: State) -> Agent:
        arrays, schema, slots = state.arrays, state.schema, len(population.numerosity)
        setting = partial(self._setting, schema=schema)
        settings = YCSSettings(
            setting("learning_rate"),
            self.fitness_exponent,
            self.ga == "panmictic",
            setting("ga_threshold"),
            self.ga_rate,
            genetic.Variation.of("one_point", self.crossover_rate, self.mutation_rate),
            setting("discount"),
            self.initial_estimate,
            self.covering * min(setting("cover_actions"), len(schema.actions)),
            self.vote == "fitness",
            setting("initial_population") == "covered",
        )
        predictor = self._predictor(state, self.learning_rate)
        agent = YCSAgent(
            population,
            Estimates(
                arrays["prediction"], arrays["error"], arrays["niche_size"], predictor
            ),
            settings,
            Ballot.empty(len(schema.actions)),
            Rng(arrays["rng"]),
            arrays["clock"],
            np.zeros(slots, np.int64),
            np.zeros(slots),
        )
        return self._piloted(agent, state, None)


@dataclass(kw_only=True, eq=False, repr=False)
class YCS(IntervalParameters, YCSFamily):
    """YCS. It takes the parameters of `YCSFamily`, and these.

    Attributes:
        representation: "ternary" rules, "interval" rules with `IntervalParameters`, or
            a `Condition`. By default rules are ternary over bits, and intervals over
            other numbers.
        wildcard_probability: p#, in a random rule. By default a rule tests 4.5 bits
            on average, and at most two thirds of them; on a task of many steps, all.
        cover_wildcard_probability: The same for a covered rule, if it is to differ.
    """

    representation: Literal["ternary", "interval"] | Condition | None = None
    wildcard_probability: Probability | None = None
    cover_wildcard_probability: Probability | None = None

    _fixed = (*YCSFamily._fixed, "representation")

    def _default_size(self, schema: Schema) -> int:
        return self._fitted_size(schema, min(max(2000, 250 * schema.width), 10_000))

    def _suited(self, schema: Schema) -> Schema:
        return super()._suited(schema) if self.representation == "ternary" else schema

    def _derived(self, schema: Schema) -> dict[str, Any]:
        share = 0.0 if schema.is_multi_step else max(0.33, 1 - 4.5 / schema.width)
        return {"wildcard_probability": share} | super()._derived(schema)

    def _representation(self, schema: Schema) -> Representation:
        if isinstance(self.representation, Condition):
            return Custom(schema, self.representation)
        share = self._setting("wildcard_probability", schema)
        cover = self.cover_wildcard_probability
        if self.representation == "interval" or schema.is_numeric:
            return self._intervals(schema, share if cover is None else cover, False)
        return Ternary(schema, share, share if cover is None else cover)

    def _check_together(self) -> None:
        super()._check_together()
        if self.representation not in (None, "interval"):
            self._refuse_changed(IntervalParameters._kinds(), "representation")


@dataclass(kw_only=True, eq=False, repr=False)
class RBNLCS(MemoryParameters, YCSFamily):
    """YCS with network rules: see `YCSFamily` and `MemoryParameters`."""

    _fixed = (*YCSFamily._fixed, "memory_nodes")

    crossover_rate: Probability = 0.0

    def _default_size(self, schema: Schema) -> int:
        return self._fitted_size(schema, min(max(2000, 250 * schema.width), 5000))

    def _is_piloted(self, schema: Schema) -> bool:
        """Networks would have to run again for each step that is looked back on."""
        return self._is_linear(schema) and super()._is_piloted(schema)

    def _derived(self, schema: Schema) -> dict[str, Any]:
        derived = super()._derived(schema)
        # Past 32 bits, hardly one random network in a thousand matches an input.
        # One that remembers seldom matches twice for the same reason.
        if self.covering and (schema.width > 32 or self.memory_nodes):
            derived["initial_population"] = "covered"
        return derived

    def _representation(self, schema: Schema) -> Networks:
        return (RememberingNetworks if self.memory_nodes else Networks)(schema, self)

    def _check_together(self) -> None:
        super()._check_together()
        if self.memory and self.memory_nodes:
            raise ValueError("give either memory or memory_nodes, not both")
        if self.memory_nodes and self.prediction == "linear":
            raise ValueError("linear prediction cannot read memory_nodes")

    @property
    def _has_memory(self) -> bool:
        return self.memory_nodes > 0 or super()._has_memory

    def _new_memory(self, agent: Any, state: State) -> Memory:
        if self.memory:
            return super()._new_memory(agent, state)
        return NetworkMemory(state.arrays["genomes"], agent.population.rules.answers)
