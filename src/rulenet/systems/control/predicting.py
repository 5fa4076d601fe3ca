"""What XCS and YCS share for numbers and environments: parameters and defaults."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np

from rulenet.checks import Parameters, Probability, Within
from rulenet.compiled.rng import Rng
from rulenet.conditions.interval import Intervals
from rulenet.core.loop import Agent
from rulenet.core.population import slots_for
from rulenet.learner.engine import copy_over
from rulenet.learner.recipe import Recipe, Settings
from rulenet.learner.rulebook import Rulebook
from rulenet.learner.state import MAX_PRODUCT, MAX_STATISTIC, Saved, State, Statistic
from rulenet.schema.quantities import Whole
from rulenet.schema.schema import Schema
from rulenet.systems.control.exploring import (
    EXPLORING,
    HABITS,
    RECORDS,
    SPELL,
    Explorer,
    Extremes,
)
from rulenet.systems.control.pilot import Pilot, PilotSettings, Trail
from rulenet.systems.control.prediction import (
    PRIOR,
    Constant,
    LinearPrediction,
    Predictor,
    Steady,
    are_covariances,
)

# An intercept that `set_rules` was not given is filled in by `_complete_lines`.
LINE = {
    "intercept": Statistic(np.nan, is_payoff=True, is_signed=True),
    "slope": Statistic(0, is_payoff=True, is_signed=True, per_input=True),
}
FEW_NUMBERS = 32  # Least squares costs the square of their count.
TESTS = 3.3  # The numbers that a covered rule tests, on average.
VOLUME = 0.026  # The share of all observations that it then matches.
OVERLAP = 6
MAX_TABLE = 100_000

Prediction = Literal["constant", "linear"]
Spread = Annotated[float, Within(0, 100)]
Advantage = Annotated[float, Within(0, 0.99)]


class IntervalParameters(Parameters):
    """The parameters of interval rules, as shares of each number's typical range.

    Attributes:
        spread: s0, the furthest that covering puts a bound from the observation.
        mutation_step: m0, the furthest that mutation moves a bound.
    """

    spread: Spread | None = None
    mutation_step: Probability = 0.1


class ControlParameters(Parameters):
    """The parameters of a learner whose rules each predict the payoff of an action.

    Attributes:
        prediction: "constant", or "linear" in what rules read. By default it is
            linear for interval rules over up to 32 numbers, some of them real.
        trace_decay: λ, in an environment with real observations.
        advantage: The share of its gap to the best action that is taken off an action's
            payoff there. With 0, `action_values` estimates the plain Q-values.
        rests: Whether rules there stay as they are while greedy play does as well as
            any episode has.
    """

    prediction: Prediction | None = None
    trace_decay: Probability = 0.94
    advantage: Advantage = 0.85
    rests: bool = True


def usual_spread(schema: Schema) -> float:
    """A covered interval is 1.5 spreads wide, on average."""
    return VOLUME ** (1 / min(schema.width, TESTS)) / 1.5


def intervals(
    schema: Schema, settings: Settings, share: float, in_niche: bool
) -> Intervals:
    """Make interval rules, in which `share` of the numbers start untested."""
    return Intervals(schema, share, settings.spread, settings.mutation_step, in_niche)


@dataclass(frozen=True)
class Control:
    """The part of a recipe that picks how rules predict, and whether a Pilot steers."""

    schema: Schema
    is_linear: bool
    is_piloted: bool

    @classmethod
    def of(cls, schema: Schema, prediction: str | None, has_networks: bool) -> Control:
        is_linear = prediction == "linear"
        if prediction is None:
            is_linear = (
                schema.is_numeric and schema.has_reals and schema.width <= FEW_NUMBERS
            )
        # Networks would have to run again for each step that is looked back on.
        is_quick = is_linear or not has_networks
        return cls(
            schema, is_linear, is_quick and bool(schema.parts) and schema.is_multi_step
        )

    def defaults(self, usual_size: int, given_size: int | None) -> dict[str, Any]:
        schema, size, table = self.schema, usual_size, table_size(self.schema)
        if self.is_piloted and table <= MAX_TABLE:
            size = max(size, int(table))
        if self.is_linear:  # Leave room for the covariances.
            size = min(size, max(100, MAX_PRODUCT // 20 // (1 + schema.width) ** 2))
        defaults: dict[str, Any] = {
            "population_size": size,
            "prediction": "linear" if self.is_linear else "constant",
            "spread": usual_spread(schema),
        }
        if schema.is_numeric and schema.has_reals:
            defaults["wildcard_probability"] = max(0.0, 1 - TESTS / schema.width)
        if self.is_piloted:
            defaults["discount"] = 0.99
            if schema.has_reals or table <= (given_size or size):
                defaults["ga_threshold"] = math.inf
        return defaults

    def predictor(self, state: State, learning_rate: float | None) -> Predictor:
        arrays = state.arrays
        if self.is_linear:
            return LinearPrediction.around(arrays, state.schema)
        if self.is_piloted and learning_rate is None:
            return Steady(arrays["prediction"], arrays["reversals"])
        return Constant(arrays["prediction"])

    def added_to(self, recipe: Recipe, explore_rate: float | None) -> Recipe:
        """Add the predictor's arrays to a recipe, and put its agent under a Pilot."""
        saved, terms = dict(recipe.saved), 1 + self.schema.width
        if self.is_linear:
            if slots_for(recipe.settings.population_size) * terms**2 > MAX_PRODUCT:
                raise ValueError(
                    f"linear prediction from {self.schema.width:,} inputs needs too "
                    "much memory: lower population_size, or set prediction='constant'"
                )
            saved["covariance"] = Saved(
                (terms, terms),
                per_rule=True,
                reset_to=PRIOR * np.eye(terms),
                is_sound=are_covariances,
            )
            statistics = recipe.statistics | LINE
            recipe = replace(recipe, statistics=statistics, complete=_complete_lines)
        elif self.is_piloted:
            saved["reversals"] = Saved(per_rule=True, reset_to=0)
        if not self.is_piloted:
            idle = *recipe.idle, "trace_decay", "advantage", "rests"
            return replace(recipe, saved=saved, idle=idle)
        saved["record"] = Saved(
            (len(RECORDS),),
            reset_to=0,
            is_sound=lambda r: abs(r).max() <= MAX_STATISTIC,
        )
        pilot = partial(_pilot, recipe, explore_rate)
        return replace(
            recipe, saved=saved, agent=pilot, waits=_waits, hand_over=_hand_over
        )


def _complete_lines(book: Rulebook) -> None:
    given = book.statistics
    np.copyto(
        given["intercept"], given["prediction"], where=np.isnan(given["intercept"])
    )


def _waits(pilot: Pilot) -> bool:
    return bool(pilot.trail.length[0])


def _hand_over(old: Pilot, new: Pilot) -> None:
    if _waits(old):
        copy_over(old.episode(), new.episode())


def _pilot(
    recipe: Recipe, explore_rate: float | None, population: Any, state: State
) -> Agent:
    agent: Any = recipe.agent(population, state)
    schema, given = state.schema, recipe.settings
    discount, has_reals = agent.settings.discount, schema.has_reals
    settings = PilotSettings(
        discount,
        1 / max(1 - discount, 1e-9),
        agent.settings.initial_prediction,
        agent.settings.cover_actions,
        OVERLAP * (has_reals and schema.is_numeric),
        has_reals,
        given.trace_decay,
        given.advantage * has_reals,
    )
    least, most = EXPLORING if explore_rate is None else (explore_rate, explore_rate)
    return Pilot(
        agent,
        agent.population,
        agent.prediction_array,
        settings,
        Explorer(least, most, explore_rate is None, np.zeros(len(HABITS))),
        Trail.empty(schema, SPELL if has_reals else 1),
        Extremes(state.arrays["record"], np.zeros(1), given.rests),
        agent.rng,
        Rng(np.zeros(4, np.uint64)),
    )


def table_size(schema: Schema) -> float:
    """Count the pairs of an observation and an action."""
    if schema.has_reals:
        return math.inf
    counts = (
        f.high - f.low + 1 if isinstance(f, Whole) else len(f.codes)
        for f in schema.features
    )
    return len(schema.actions) * math.prod(counts)
