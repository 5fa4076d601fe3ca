"""The parameters of YCS and RBN-LCS, and the defaults that they derive from a task."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np

from rulenet.checks import Amount, Probability, Rate, Within
from rulenet.compiled.rng import Rng
from rulenet.conditions.base import Representation
from rulenet.conditions.custom import Condition, Custom
from rulenet.conditions.network.memory import NetworkMemory
from rulenet.conditions.network.remembering import MemoryParameters, RememberingNetworks
from rulenet.conditions.network.representation import Networks
from rulenet.conditions.ternary import Ternary
from rulenet.core import genetic
from rulenet.core.loop import Agent, Memory
from rulenet.core.population import Population
from rulenet.core.prediction_array import PredictionArray
from rulenet.learner.state import State, Statistic
from rulenet.schema.schema import MAX_ACTIONS, Schema
from rulenet.systems.control.predicting import IntervalParameters, Predicting
from rulenet.systems.ycs.agent import Estimates, YCSAgent, YCSSettings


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
            In an environment they are by default covered where they are needed.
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
        is_covered = self.covering and self._is_piloted(schema)
        return {
            "learning_rate": 0.2,
            "discount": 0.9,
            "ga_threshold": 200.0 if is_long else 25.0,
            "cover_actions": len(schema.actions) if is_long else 1,
            "initial_population": "covered" if is_covered else "random",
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
            PredictionArray.empty(len(schema.actions)),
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
        given = self.cover_wildcard_probability
        cover = share if given is None else given
        if self.representation == "interval" or schema.is_numeric:
            return self._intervals(schema, cover, False)
        return Ternary(schema, share, cover)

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
