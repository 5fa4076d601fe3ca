"""The parts of an RBN-LCS that grows its networks."""

from collections.abc import Collection
from functools import partial

import numpy as np

from rulenet.compiled.rng import Rng
from rulenet.conditions.network.growing import GrownNetworks
from rulenet.conditions.network.search.sets import MAX_ROWS
from rulenet.core.population import Population
from rulenet.core.prediction_array import TINY, PredictionArray
from rulenet.learner.recipe import Recipe, Settings
from rulenet.learner.state import COUNTER, MAX_STATISTIC, Saved, State, Statistic
from rulenet.learner.voting import Votes
from rulenet.schema.schema import PAYOFF, Schema
from rulenet.storage.file import Arrays
from rulenet.systems.discovery import recipe as discovery
from rulenet.systems.growth.agent import GrowingAgent, StepRing
from rulenet.systems.growth.review import review_steps

USUAL_RULES = 500
ROOM = 4096  # Entries in a genome, unless all of them would pass `MAX_ENTRIES`.
MAZE_ROOM = 128  # Over many steps, rules are many and have one node each.
MAX_ENTRIES = 2**29  # Free slots take addresses, but no memory.
FULL_WIDTH = 512  # Wider inputs get a shorter replay.
STATISTICS = {
    # A rule that is given without a prediction says that its action is right.
    "prediction": Statistic(PAYOFF, is_payoff=True, is_signed=True),
    "error": Statistic(0, is_payoff=True),
}


def growing_recipe(settings: Settings, schema: Schema, idle: Collection[str]) -> Recipe:
    """`settings` are the parameters as given. None stands for a default."""
    if schema.is_multi_step:
        return _many_steps(settings, schema, idle)
    usual = max(USUAL_RULES, 2 * len(schema.actions))
    settings.population_size = settings.population_size or usual
    conditions = GrownNetworks(
        schema, min(ROOM, MAX_ENTRIES // settings.population_size)
    )
    return Recipe(
        settings=settings,
        conditions=conditions,
        statistics=STATISTICS,
        agent=_agent,
        votes=partial(_votes, "numerosity"),
        saved=_ring_arrays(schema),
        idle=(*idle, "discount", "trace_decay", "rests"),
        census=("rule_error",),
        review=partial(review_steps, conditions),
    )


def _many_steps(settings: Settings, schema: Schema, idle: Collection[str]) -> Recipe:
    """Payoffs depend on the rules here, so XCS's discovery finds both together."""
    given = {name: value for name, value in vars(settings).items() if value is not None}
    settings = Settings(**vars(settings) | discovery.defaults(schema) | given)
    room = min(MAZE_ROOM, MAX_ENTRIES // settings.population_size)
    part = discovery.Discovery(settings, conditions := GrownNetworks(schema, room))
    one = Statistic(1)
    return Recipe(
        settings=settings,
        conditions=conditions,
        statistics=STATISTICS
        | {
            "fitness": one._replace(is_total=True),
            "experience": Statistic(0),
            "niche_size": one,
        },
        agent=part.agent,
        votes=partial(_votes, "fitness"),
        saved=part.saved(),
        idle=idle,
        census=("rule_error", "copies"),
        review=part.review,
        warm_up=part.warm_up,
    )


def _ring_arrays(schema: Schema) -> dict[str, Saved]:
    rows = MAX_ROWS >> ((schema.width - 1) // FULL_WIDTH).bit_length()

    def used(arrays: Arrays) -> int:
        return min(int(arrays["step_count"][0]), rows)

    ring = partial(Saved, used=used, holds_observations=True)
    return {
        "step_inputs": ring((rows, -(-schema.width // 8)), np.uint8),
        "step_actions": ring(
            (rows,),
            np.int16,
            is_sound=lambda a: a.min() >= 0 and a.max() < len(schema.actions),
        ),
        "step_payoffs": ring((rows,), is_sound=lambda p: abs(p).max() <= MAX_STATISTIC),
        "step_count": COUNTER._replace(holds_observations=True),
    }


def _votes(weights: str, state: State) -> Votes:
    return Votes("mean", state.arrays["prediction"], state.arrays[weights] + TINY)


def _agent(population: Population, state: State) -> GrowingAgent:
    arrays = state.arrays
    ring = (
        arrays[f"step_{part}"] for part in ("inputs", "actions", "payoffs", "count")
    )
    return GrowingAgent(
        population,
        arrays["prediction"],
        arrays["error"],
        StepRing._make([*ring, state.review_due]),
        PredictionArray.empty(len(state.schema.actions)),
        Rng(arrays["rng"]),
        arrays["clock"],
    )
