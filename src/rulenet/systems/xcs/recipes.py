"""Putting an XCS together: with its GA, or with discovery from replay."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from rulenet.compiled.rng import Rng
from rulenet.conditions.base import Representation
from rulenet.conditions.interval import Intervals
from rulenet.conditions.ternary import Ternary
from rulenet.core.population import Population
from rulenet.core.prediction_array import TINY, PredictionArray
from rulenet.learner.recipe import Recipe, Settings
from rulenet.learner.state import Saved, State, Statistic
from rulenet.learner.voting import Votes
from rulenet.schema.schema import PAYOFF, Schema
from rulenet.systems.discovery import recipe as discovery
from rulenet.systems.xcs import operators
from rulenet.systems.xcs.agent import ActionLayer, Advocates, XCSAgent, XCSSettings
from rulenet.systems.xcs.estimates import Accuracy, XCSEstimates
from rulenet.systems.xcs.family import USUAL

CENSUS = "rule_error", "copies"
LayerMaker = Callable[[State, Advocates], ActionLayer]  # It may use XCS's own layer.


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
        statistics=_statistics(settings),
        agent=partial(_agent, settings, layer),
        votes=partial(votes, "prediction"),
        saved={"fitness_ceiling": Saved((1,))},
        idle=("replay_size", "trace_decay", "rests"),
        census=CENSUS,
    )


def replay_recipe(
    settings: Settings, schema: Schema, per_action: tuple[str, ...] = ()
) -> Recipe:
    """Give the same rules and votes, but discovered from replay."""
    conditions: Representation = Ternary(schema, 0.0, 0.0)
    if schema.is_numeric or vars(settings).get("representation") == "interval":
        conditions = Intervals(schema, 0.0, 0.0, 0.0)
    part = discovery.Discovery(settings, conditions, per_action)
    return Recipe(
        settings=settings,
        conditions=conditions,
        statistics=_statistics(Settings(**USUAL)),
        agent=part.agent,
        begin=part.begin,
        review=part.review,
        warm_up=part.warm_up,
        votes=partial(votes, "prediction"),
        saved=part.saved(),
        idle=[
            n for n, value in vars(settings).items() if not discovery.takes(n, value)
        ],
        census=CENSUS,
    )


def _statistics(settings: Settings) -> dict[str, Statistic]:
    return {
        "prediction": Statistic(
            settings.initial_estimate, is_payoff=True, is_signed=True
        ),
        "error": Statistic(0, is_payoff=True),
        "fitness": Statistic(settings.initial_fitness, is_total=True),
        "experience": Statistic(0),
        "niche_size": Statistic(1),
    }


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
        PredictionArray.empty(len(schema.actions)),
        Rng(arrays["rng"]),
        arrays["clock"],
        np.zeros(slots, np.int64),
        np.zeros(slots, np.int64),
        np.zeros(slots),
    )
