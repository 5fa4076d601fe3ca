"""XCS's parameters, and the defaults that it derives from a task's shape."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal, cast

import numpy as np

from rulenet.checks import Amount, Probability, Rate, Within
from rulenet.compiled.rng import Rng
from rulenet.conditions.base import Representation
from rulenet.conditions.custom import Condition, Custom
from rulenet.conditions.network.representation import (
    Connectivity,
    Cycles,
    NetworkParameters,
    Networks,
)
from rulenet.conditions.ternary import Ternary, TernaryRules
from rulenet.core.genetic import CrossoverName
from rulenet.core.population import Population
from rulenet.core.prediction_array import TINY, PredictionArray
from rulenet.learner.base import Learner
from rulenet.learner.operators import (
    Crossover,
    Deletion,
    Exploration,
    Mutation,
    Selection,
    Update,
)
from rulenet.learner.recipe import Recipe, Settings
from rulenet.learner.state import MAX_PRODUCT, Saved, State, Statistic
from rulenet.learner.voting import Votes
from rulenet.schema.schema import MAX_ACTIONS, PAYOFF, Schema
from rulenet.systems.control.predicting import (
    Advantage,
    Control,
    ControlParameters,
    IntervalParameters,
    Prediction,
    Spread,
    intervals,
)
from rulenet.systems.control.prediction import Constant
from rulenet.systems.presets import XCS_PRESETS
from rulenet.systems.xcs import operators
from rulenet.systems.xcs.agent import Advocates, Layer, XCSAgent, XCSSettings
from rulenet.systems.xcs.computed import Computed
from rulenet.systems.xcs.estimates import Accuracy, XCSEstimates
from rulenet.systems.xcs.induction import Induction, NoReview, Reviewer
from rulenet.systems.xcs.replay import Replay

REPLAY, REPLAY_BITS = 16_384, 2**26  # By default, so that a model file stays small.
MAX_REPLAY_BITS = 2**30
# Some windows still look alike, so their payoffs are noisy and must be averaged. There
# no rule is accurate, and those that a GA made too general would win.
REMEMBERING = {"learning_rate": 0.05, "explore_rate": 0.85, "ga_threshold": math.inf}
# No rule is exact among real numbers, so each votes by the inverse of its error.
CONTROL = {"learning_rate": 0.03, "fitness_exponent": 1.0, "error_share": 0.0}
APPROXIMATION = {"learning_rate": 0.1, "ga_threshold": 50.0}
# Induced rules come with experience, and so can be judged slowly, which shows up those
# that are wrong only now and then.
INDUCTION = {
    "population_size": 10_000,
    "learning_rate": 0.02,
    "ga_threshold": 200.0,
    "wildcard_probability": 1.0,
}

UpdateOrder = Literal["prediction_first", "error_first", "fitness_first"]
LayerMaker = Callable[[State, Advocates], Layer]  # It may use XCS's own layer.


def _lists_windows(schema: Schema) -> bool:
    return schema.memory > 0 and not schema.has_reals


class XCSFamily(Learner):
    """What XCS and CXCS share, with the symbols of Butz and Wilson (2001).

    A parameter left at None is derived from the task's shape.

    Attributes:
        population_size: N, in copies of rules.
        learning_rate: β.
        discount: γ, on a task of many steps.
        exploration: "epsilon_greedy", or an `Exploration` of your own.
        explore_rate: p_explr, the chance of a random action on an explore trial.
        update: The order of a rule's updates: "prediction_first", "error_first", or
            Wilson's "fitness_first"; or an `Update`.
        error_threshold: ε0, in the task's units of reward.
        relative_threshold: ε0 as a share of a success, where `error_threshold` is None.
        error_share: A share of a rule's prediction that is added to its ε0, since
            discounted payoffs differ less the further off the reward is.
        accuracy: Whether it falls off as a "power" or is "exponential", as in 1995.
        accuracy_falloff: α.
        fitness_exponent: ν.
        cover_actions: θ_mna, the actions that a match set must offer; by default all.
        cover_share: φ. A match set is also covered if its predictions add up to less
            than this share of the population's mean.
        wildcard_probability: P#.
        initial_estimate: A covered rule's prediction, where a success pays 1000.
        initial_fitness: F_I.
        ga: Whether it runs in the "niche" (action set), the "match_set" or is "off".
        ga_threshold: θ_GA.
        selection: "tournament", "roulette" or a `Selection`.
        tournament_share: τ, the chance that a copy enters a tournament.
        crossover: "one_point", "two_point", "uniform" or a `Crossover`.
        crossover_rate: χ.
        mutation: Whether a rule must stay in its "niche", or is "free" to leave it;
            or a `Mutation`.
        mutation_rate: μ.
        deletion: "roulette" or a `Deletion`.
        deletion_threshold: θ_del.
        deletion_share: δ, of the mean fitness, below which a rule is likelier to go.
        ga_subsumption: Whether a parent absorbs the offspring that it contains.
        action_set_subsumption: Whether an action set's most general rule does so too.
        subsumption_threshold: θ_sub.
        random_state: The seed.
    """

    learning_rate: Rate | None = None
    discount: Probability | None = None
    exploration: Literal["epsilon_greedy"] | Exploration = "epsilon_greedy"
    explore_rate: Probability | None = None
    update: UpdateOrder | Update = "prediction_first"
    error_threshold: Amount | None = None
    relative_threshold: Probability | None = None
    error_share: Probability | None = None
    accuracy: Literal["power", "exponential"] = "power"
    accuracy_falloff: Rate = 0.1
    fitness_exponent: Annotated[float, Within(0, 100)] | None = None
    cover_actions: Annotated[int, Within(1, MAX_ACTIONS)] | None = None
    cover_share: Probability = 0.0
    wildcard_probability: Probability | None = None
    initial_estimate: Amount = 0.01
    initial_fitness: Amount = 0.01
    ga: Literal["niche", "match_set", "off"] = "niche"
    ga_threshold: Amount | None = None
    selection: Literal["tournament", "roulette"] | Selection = "tournament"
    tournament_share: Annotated[float, Within(0.01, 1)] = 0.4
    crossover: CrossoverName | Crossover = "two_point"
    crossover_rate: Probability | None = None
    mutation: Literal["niche", "free"] | Mutation = "niche"
    mutation_rate: Probability | None = None
    deletion: Literal["roulette"] | Deletion = "roulette"
    deletion_threshold: Amount = 20.0
    deletion_share: Probability = 0.1
    ga_subsumption: bool = True
    action_set_subsumption: bool = False
    subsumption_threshold: Amount = 20.0

    def _defaults(self, schema: Schema) -> dict[str, Any]:
        derived = {
            "population_size": _usual_size(schema),
            "explore_rate": 1.0,
            "cover_actions": len(schema.actions),
            "fitness_exponent": 5.0,
        }
        if schema.is_multi_step:
            # One wrong rule spoils the payoffs of every state before it. So rules start
            # specific, and the GA generalises them as far as they stay accurate.
            derived |= {
                "learning_rate": 0.5,
                "discount": 0.95,
                "relative_threshold": 0.0,
                "error_share": 0.003
                * (self.error_threshold is self.relative_threshold is None),
                "wildcard_probability": 0.0,
                "ga_threshold": 300.0,
                "crossover_rate": 0.0,  # It would pool the wildcards of both parents.
                "mutation_rate": 0.01,
            }
            return derived | (REMEMBERING if _lists_windows(schema) else {})
        return derived | {
            "learning_rate": 0.2,
            "discount": 0.0,
            "relative_threshold": 0.01,
            "error_share": 0.0,
            "wildcard_probability": max(0.33, 1 - 7 / schema.width),
            "ga_threshold": 25.0,
            "crossover_rate": 0.8,
            "mutation_rate": min(0.04, 1 / schema.width),
        }


def _usual_size(schema: Schema) -> int:
    if _lists_windows(schema):
        return min(50_000, MAX_PRODUCT // max(schema.width, len(schema.actions)))
    if schema.is_multi_step:
        return 10_000
    size = 5 * schema.width**2 * len(schema.actions) // 2
    return min(max(size, 2000), 10_000)


def ternary(schema: Schema, settings: Settings) -> Ternary:
    share = settings.wildcard_probability
    return Ternary(schema, share, share, settings.mutation == "niche")


def xcs_recipe(
    settings: Settings, conditions: Representation, layer: LayerMaker
) -> Recipe:
    """Give Butz and Wilson's XCS, with a `layer` that turns its rules into actions."""
    schema = conditions.schema
    if settings.error_threshold is None:
        settings.error_threshold = settings.relative_threshold * schema.reward
    del settings.relative_threshold
    settings.cover_actions = min(settings.cover_actions, len(schema.actions))
    for operator in settings.crossover, settings.mutation:
        if not (isinstance(operator, str) or isinstance(conditions, Ternary)):
            raise ValueError(f"{operator} works on ternary rules only")
    return Recipe(
        settings=settings,
        conditions=conditions,
        statistics={
            "prediction": Statistic(
                settings.initial_estimate, is_payoff=True, is_signed=True
            ),
            "error": Statistic(0, is_payoff=True),
            "fitness": Statistic(settings.initial_fitness, is_total=True),
            "experience": Statistic(0),
            "niche_size": Statistic(1),
        },
        agent=partial(_agent, settings, layer),
        votes=partial(votes, "prediction"),
        saved={"fitness_ceiling": Saved((1,))},
        census=("rule_error", "copies"),
    )


def votes(values: str, state: State) -> Votes:
    return Votes("mean", state.arrays[values], state.arrays["fitness"] + TINY)


def _agent(
    given: Settings,
    layer: LayerMaker,
    population: Population,
    state: State,
) -> XCSAgent:
    arrays, schema, slots = state.arrays, state.schema, len(population.numerosity)
    settings = XCSSettings(
        given.learning_rate,
        given.discount,
        schema.is_multi_step,
        given.update == "fitness_first",
        min(given.cover_actions, state.limit),
        given.cover_share,
        given.initial_estimate,
        given.initial_fitness,
        math.inf if given.ga == "off" else given.ga_threshold,
        given.ga == "match_set",
        given.subsumption_threshold,
        given.ga_subsumption,
        given.action_set_subsumption,
    )
    accuracy = Accuracy(
        given.error_threshold / schema.reward * PAYOFF,
        given.error_share,
        given.accuracy_falloff,
        given.fitness_exponent,
        given.accuracy == "exponential",
    )
    estimates = XCSEstimates(*(arrays[name] for name in XCSEstimates._fields))
    parts = operators.chosen(given, population, estimates, state)
    reviewer: Reviewer = NoReview()
    if "replay" in arrays and given.ga != "off":
        replay = Replay.around(arrays, given.replay_size)
        reviewer = Induction(replay, cast(TernaryRules, population.rules))
    return XCSAgent(
        population,
        estimates,
        layer(state, Advocates(parts["update"])),
        settings,
        accuracy,
        parts["exploration"],
        parts["selection"],
        parts["variation"],
        parts["deletion"],
        reviewer,
        PredictionArray.empty(len(schema.actions)),
        Rng(arrays["rng"]),
        arrays["clock"],
        np.zeros(slots, np.int64),
        np.zeros(slots, np.int64),
        np.zeros(slots),
    )


class XCS(XCSFamily):
    """XCS, with the parameters of `XCSFamily` and `ControlParameters`.

    Attributes:
        representation: "ternary" rules, "interval" rules with `IntervalParameters`,
            "network" rules with `NetworkParameters`, or a `Condition`. By default rules
            are ternary over bits, and intervals over other numbers.
        replay_size: How many past trials of each action are kept, to induce ternary
            rules from on a single-step task. With 0 it is Butz and Wilson's XCS.
    """

    representation: Literal["ternary", "interval", "network"] | Condition | None = None
    replay_size: Annotated[int, Within(0, 2**20)] | None = None

    prediction: Prediction | None = None
    trace_decay: Probability = ControlParameters.trace_decay
    advantage: Advantage = ControlParameters.advantage
    rests: bool = ControlParameters.rests

    spread: Spread | None = None
    mutation_step: Probability = IntervalParameters.mutation_step

    min_connectivity: Connectivity = 1
    max_connectivity: Connectivity = 5
    connectivity_per: Literal["rule", "node"] = "rule"
    mutate_connectivity: bool = False
    cycles: Cycles | None = 100
    agreement: Rate | None = 0.75
    agreement_cycles: Cycles | None = 2
    agreement_of: Literal["same_nodes", "each_cycle"] = "same_nodes"
    agreement_rounding: Literal["up", "down"] = "up"

    presets = XCS_PRESETS
    _fixed = (*Learner._fixed, "prediction", "representation", "replay_size")

    def reads_numbers(self) -> bool:
        return self.representation not in ("ternary", "network")

    def make_recipe(self, schema: Schema) -> Recipe:
        control = Control.of(schema, self.prediction, self.representation == "network")
        replay_size = 0 if control.is_linear else self._replay_size(schema)
        defaults = self._defaults(schema)
        if replay_size and self.ga != "off":
            defaults |= INDUCTION
        defaults |= control.defaults(defaults["population_size"], self.population_size)
        if schema.has_reals and schema.is_numeric:
            defaults |= CONTROL if schema.is_multi_step else APPROXIMATION
            if not schema.is_multi_step:
                defaults["mutation_rate"] = 0.4 / schema.width
        usual = "interval" if schema.is_numeric else "ternary"
        settings = self.resolve(**defaults, representation=usual)
        settings.replay_size, learning_rate = replay_size, self.learning_rate

        if control.is_linear:
            self._refuse_changed(["update"], "prediction")
        if control.is_piloted and not isinstance(self.exploration, str):
            raise ValueError("an environment is explored in a way of its own")

        def layer(state: State, advocates: Advocates) -> Layer:
            predictor = control.predictor(state, learning_rate)
            is_plain = isinstance(predictor, Constant) or self.update != XCS.update
            return advocates if is_plain else Computed(predictor)

        recipe = xcs_recipe(settings, self._conditions(schema, settings), layer)
        if replay_size:
            replay = Replay.saved(len(schema.actions), schema.width, replay_size)
            recipe = replace(recipe, saved=recipe.saved | replay)
        recipe = replace(recipe, idle=_idle(settings.representation))
        return control.added_to(recipe, self.explore_rate)

    def _replay_size(self, schema: Schema) -> int:
        is_quiz = not (schema.is_multi_step or schema.parts or schema.is_numeric)
        if not (is_quiz and self.representation in (None, "ternary")):
            return 0
        bits = len(schema.actions) * schema.width
        if self.replay_size is None:
            return min(REPLAY, REPLAY_BITS // bits)
        if self.replay_size > (most := MAX_REPLAY_BITS // bits):
            raise ValueError(f"replay_size is limited to {most:,} on this task")
        return self.replay_size

    def _conditions(self, schema: Schema, settings: Settings) -> Representation:
        if settings.representation == "network":
            return Networks(schema, self._group(NetworkParameters))
        if isinstance(settings.representation, Condition):
            return Custom(schema, settings.representation)
        if settings.representation == "interval":
            share = settings.wildcard_probability
            return intervals(schema, settings, share, self.mutation == "niche")
        return ternary(schema, settings)

    def _check_together(self) -> None:
        if self.representation == "network":
            self._group(NetworkParameters)  # It checks itself.
        self._refuse_changed(_idle(self.representation), "representation")
        if self.replay_size and self.representation not in (None, "ternary"):
            self._refuse_changed(["replay_size"], "representation")
        if self.replay_size and self.prediction == "linear":
            self._refuse_changed(["replay_size"], "prediction")


def _idle(representation: object) -> list[str]:
    """List the parameters that a kind of rule has no use for."""
    idle = [] if representation == "network" else [*NetworkParameters._kinds()]
    if representation not in (None, "interval"):
        idle += IntervalParameters._kinds()
    if representation not in (None, "ternary", "interval"):
        idle += "wildcard_probability", "mutation", "action_set_subsumption"
    return idle
