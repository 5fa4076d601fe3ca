"""The parameters of YCS and RBN-LCS, and the defaults that they derive from a task."""

from dataclasses import fields, replace
from functools import partial
from typing import Annotated, Any, Literal, Self

import numpy as np
lazy import pandas as pd
lazy from gymnasium import Env

from rulenet.checks import Amount, Probability, Rate, Within
from rulenet.compiled.rng import Rng
from rulenet.conditions.base import Representation
from rulenet.conditions.custom import Condition, Custom
from rulenet.conditions.network.grown import width_of
from rulenet.conditions.network.memory import NetworkMemory
from rulenet.conditions.network.remembering import MemoryParameters, RememberingNetworks
from rulenet.conditions.network.representation import Networks
from rulenet.conditions.ternary import Ternary
from rulenet.core import genetic
from rulenet.core.loop import Memory
from rulenet.core.population import Population
from rulenet.core.prediction_array import TINY, PredictionArray
from rulenet.learner.base import Learner
from rulenet.learner.recipe import Recipe, Settings
from rulenet.learner.state import Depth, State, Statistic
from rulenet.learner.voting import Votes
from rulenet.schema.schema import MAX_ACTIONS, Schema
from rulenet.systems.control.predicting import (
    Control,
    ControlParameters,
    IntervalParameters,
    intervals,
)
from rulenet.systems.discovery import recipe as discovery
from rulenet.systems.growth.recipe import growing_recipe
from rulenet.systems.presets import RBNLCS_PRESETS, YCS_PRESETS
from rulenet.systems.ycs.agent import Estimates, YCSAgent, YCSSettings
from rulenet.tasks.base import Task

Exponent = Annotated[float, Within(0, 100)]
Scope = Literal["niche", "panmictic"]
Vote = Literal["mean", "fitness"]


class YCSFamily(ControlParameters, Learner):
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

    _fixed = (*Learner._fixed, "prediction")

    learning_rate: Rate | None = None
    fitness_exponent: Exponent | None = 10.0
    ga: Scope | None = "niche"
    ga_threshold: Amount | None = None
    ga_rate: Probability | None = 0.25
    crossover_rate: Probability | None = 0.5
    mutation_rate: Probability | None = 0.01
    discount: Probability | None = None
    initial_estimate: Amount | None = 10.0
    initial_population: Literal["random", "covered"] | None = None
    covering: bool | None = True
    cover_actions: Annotated[int, Within(1, MAX_ACTIONS)] | None = None
    vote: Vote | None = "mean"

    def _defaults(self, control: Control, most_rules: int) -> dict[str, Any]:
        schema = control.schema
        is_long = schema.is_multi_step
        is_covered = self.covering is not False and control.is_piloted
        size = min(max(2000, 250 * schema.width), most_rules)
        return (
            {each.name: each.default for each in fields(YCSFamily)}
            | {
                "learning_rate": 0.2,
                "discount": 0.9,
                "ga_threshold": 200.0 if is_long else 25.0,
                "cover_actions": len(schema.actions) if is_long else 1,
                "initial_population": "covered" if is_covered else "random",
            }
            | control.defaults(size, self.population_size)
        )

    def _recipe(
        self, settings: Settings, conditions: Representation, control: Control
    ) -> Recipe:
        first = settings.initial_estimate
        recipe = Recipe(
            settings=settings,
            conditions=conditions,
            statistics={
                "prediction": Statistic(first, is_payoff=True, is_signed=True),
                "error": Statistic(first, is_payoff=True),
                "niche_size": Statistic(first),
            },
            agent=partial(self._agent, settings, control),
            votes=partial(self._votes, settings),
            census=("rule_error", "niche_size"),
            shares_slots=False,  # Each copy has estimates of its own.
        )
        return control.added_to(recipe, None)

    def _votes(self, settings: Settings, state: State) -> Votes:
        prediction, error = state.arrays["prediction"], state.arrays["error"]
        if settings.vote == "mean":
            return Votes("mean", prediction)
        with np.errstate(over="ignore"):
            fitness = 1 / (error**settings.fitness_exponent + 1)  # (4)
        return Votes("mean", prediction, fitness + TINY)

    def _agent(
        self, given: Settings, control: Control, population: Population, state: State
    ) -> YCSAgent:
        arrays, schema, slots = state.arrays, state.schema, len(population.numerosity)
        settings = YCSSettings(
            given.learning_rate,
            given.fitness_exponent,
            given.ga == "panmictic",
            given.ga_threshold,
            given.ga_rate,
            genetic.Variation.of(
                "one_point", given.crossover_rate, given.mutation_rate
            ),
            given.discount,
            given.initial_estimate,
            given.covering * min(given.cover_actions, len(schema.actions)),
            given.vote == "fitness",
            given.initial_population == "covered",
        )
        predictor = control.predictor(state, self.learning_rate)
        return YCSAgent(
            population,
            Estimates(
                arrays["prediction"], arrays["error"], arrays["niche_size"], predictor
            ),
            settings,
            PredictionArray.empty(len(schema.actions)),
            Rng(arrays["rng"]),
            arrays["clock"],
            np.zeros(slots, np.uint32),  # Unsigned indices need no test for wrapping.
            np.zeros(slots),
        )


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

    presets = YCS_PRESETS
    _fixed = (*YCSFamily._fixed, "representation")

    def reads_numbers(self) -> bool:
        return self.representation != "ternary"

    def make_recipe(self, schema: Schema) -> Recipe:
        control = Control.of(schema, self.prediction, has_networks=False)
        share = 0.0 if schema.is_multi_step else max(0.33, 1 - 4.5 / schema.width)
        defaults = {
            "representation": "interval" if schema.is_numeric else "ternary",
            "wildcard_probability": share,
        }
        settings = self.resolve(**defaults | self._defaults(control, 10_000))
        if settings.cover_wildcard_probability is None:
            settings.cover_wildcard_probability = settings.wildcard_probability
        recipe = self._recipe(settings, _conditions(schema, settings), control)
        if settings.representation == "interval":
            return recipe
        return replace(recipe, idle=(*recipe.idle, *IntervalParameters._kinds()))

    def _check_together(self) -> None:
        super()._check_together()
        if self.representation not in (None, "interval"):
            self._refuse_changed(IntervalParameters._kinds(), "representation")


def _conditions(schema: Schema, settings: Settings) -> Representation:
    if isinstance(settings.representation, Condition):
        return Custom(schema, settings.representation)
    covered = settings.cover_wildcard_probability
    if settings.representation == "interval":
        return intervals(schema, settings, covered, in_niche=False)
    return Ternary(schema, settings.wildcard_probability, covered)


class RBNLCS(MemoryParameters, YCSFamily):
    """A classifier system whose rules are Boolean networks.

    Attributes:
        discovery: "replay" grows networks from a replay. "ga" is Bull's system, which
            takes the parameters of `YCSFamily` and `MemoryParameters`. By default it
            is "replay", unless one of those is set.
        memory: How many steps back rules see, or "auto" for as many as they need.
    """

    presets = RBNLCS_PRESETS
    _fixed = (*YCSFamily._fixed, "memory_nodes")

    discovery: Literal["replay", "ga"] | None = None
    memory: Depth | Literal["auto"] = 0  # type: ignore[assignment]
    # None, so that to give any of these, even at its usual value, chooses the GA.
    fitness_exponent: Exponent | None = None
    ga: Scope | None = None
    ga_rate: Probability | None = None
    crossover_rate: Probability | None = None
    mutation_rate: Probability | None = None
    initial_estimate: Amount | None = None
    covering: bool | None = None
    vote: Vote | None = None

    def make_recipe(self, schema: Schema) -> Recipe:
        if self._discovery() == "replay":
            settings = self.resolve(discovery="replay")
            return growing_recipe(settings, schema, GA_PARAMETERS)
        control = Control.of(schema, self.prediction, has_networks=True)
        defaults = self._defaults(control, 5000) | self._usual()
        defaults |= {"discovery": "ga", "crossover_rate": 0.0}
        # Past 32 bits, hardly one random network in a thousand matches an input.
        # One that remembers seldom matches twice for the same reason.
        if self.covering is not False and (schema.width > 32 or self.memory_nodes):
            defaults["initial_population"] = "covered"
        settings = self.resolve(**defaults)
        if not self.memory_nodes:
            recipe = self._recipe(settings, Networks(schema, self), control)
            return replace(recipe, tests_first=True)
        recipe = self._recipe(settings, RememberingNetworks(schema, self), control)
        return replace(recipe, memory=_node_states)

    def set_rules(self, rules: Any, task: Task | Env[Any, Any] | None = None) -> Self:
        """As for any learner. A new model takes its kind of network from the rules."""
        table = pd.DataFrame(rules)
        if self._engine or self.discovery or not len(table.get("condition", ())):
            return super().set_rules(table, task)
        if width_of(str(table["condition"].iloc[0])):
            return super().set_rules(table, task)
        self.discovery = "ga"
        try:
            return super().set_rules(table, task)
        finally:
            self.discovery = "ga" if self._engine else None

    def _discovery(self) -> str:
        changed = {f.name for f in fields(self) if getattr(self, f.name) != f.default}
        return self.discovery or ("ga" if changed & GA_PARAMETERS else "replay")

    def _checked(self, name: str, value: Any) -> Any:
        """A model that has rules keeps its kind of network."""
        value = super()._checked(name, value)
        if self._engine and value != getattr(self, name):
            kind = self._discovery()
            if name == "discovery" and value != kind:
                raise ValueError("discovery cannot change once a model has rules")
            if name in GA_PARAMETERS and kind == "replay":
                raise ValueError(
                    f"{name} does nothing to grown networks: make the model with "
                    "discovery='ga'"
                )
            if name in GA_PARAMETERS:  # It may be what chose the GA.
                vars(self)["discovery"] = kind
        return value

    def _check_together(self) -> None:
        super()._check_together()
        if self.discovery == "replay":
            self._refuse_changed(GA_PARAMETERS, "discovery")
        if self.memory and self.memory_nodes:
            raise ValueError("give either memory or memory_nodes, not both")
        if self.memory == "auto" and self._discovery() == "ga":
            raise ValueError("memory='auto' needs grown networks, and not the GA")
        if self.memory_nodes and self.prediction == "linear":
            raise ValueError("linear prediction cannot read memory_nodes")


GA_PARAMETERS = RBNLCS._kinds().keys() - discovery.SETTINGS - {"discovery"}


def _node_states(agent: Any, state: State) -> Memory:
    return NetworkMemory(state.arrays["genomes"], agent.population.rules.answers)
