"""What XCS and YCS share for numbers and environments: parameters and defaults."""

import math
from dataclasses import dataclass
from typing import Annotated, Any, Literal, cast

import numpy as np

from rulenet.checks import Parameters, Probability, Within
from rulenet.compiled.rng import Rng
from rulenet.conditions.interval import Intervals
from rulenet.core.loop import Agent
from rulenet.learner.base import Learner
from rulenet.learner.engine import copy_over
from rulenet.learner.rulebook import Rulebook
from rulenet.learner.state import MAX_PRODUCT, MAX_STATISTIC, State, Statistic
from rulenet.schema.quantities import Whole
from rulenet.schema.schema import Schema
from rulenet.storage.file import Arrays
from rulenet.systems.control.exploring import HABITS, RECORDS, SPELL, Explorer, Record
from rulenet.systems.control.pilot import Pilot, PilotSettings, Trail
from rulenet.systems.control.prediction import (
    PRIOR,
    Constant,
    Linear,
    Predictor,
    Steady,
    are_covariances,
)

# An intercept that `set_rules` was not given is filled in by `_write`.
LINE = {
    "intercept": Statistic(np.nan, is_payoff=True, is_signed=True),
    "slope": Statistic(0, is_payoff=True, is_signed=True, per_input=True),
}
FEW_NUMBERS = 32  # Least squares costs the square of their count.
TESTS = 3.3  # The numbers that a covered rule tests, on average.
VOLUME = 0.026  # The share of all observations that it then matches.
OVERLAP = 6
EXPLORING = 0.02, 0.4  # The least and the most chance of a random action.
MAX_TABLE = 100_000


@dataclass(kw_only=True, eq=False, repr=False)
class IntervalParameters(Parameters):
    """The parameters of interval rules, as shares of each number's typical range.

    Attributes:
        spread: s0, the furthest that covering puts a bound from the observation.
        mutation_step: m0, the furthest that mutation moves a bound.
    """

    spread: Annotated[float, Within(0, 100)] | None = None
    mutation_step: Probability = 0.1

    def _intervals(self, schema: Schema, share: float, in_niche: bool) -> Intervals:
        spread = self.spread
        if spread is None:  # A covered interval is 1.5 spreads wide, on average.
            spread = VOLUME ** (1 / min(schema.width, TESTS)) / 1.5
        return Intervals(schema, share, spread, self.mutation_step, in_niche)


@dataclass(kw_only=True, eq=False, repr=False)
class Predicting(Learner):
    """A learner whose rules each predict the payoff of an action.

    Attributes:
        prediction: "constant", or "linear" in what rules read. By default it is
            linear for interval rules over up to 32 numbers, some of them real.
        trace_decay: λ, in an environment with real observations.
        advantage: The share of its gap to the best action that is taken off an action's
            payoff there. With 0, `action_values` estimates the plain Q-values.
        rests: Whether rules there stay as they are while greedy play does as well as
            any episode has.
    """

    prediction: Literal["constant", "linear"] | None = None
    trace_decay: Probability = 0.94
    advantage: Annotated[float, Within(0, 0.99)] = 0.85
    rests: bool = True

    _fixed = (*Learner._fixed, "prediction")

    def reset(self) -> None:
        """Begin a new episode, after learning from any steps that still wait."""
        if self._player and self._waits(self._player.agent):
            self._player.pause()
        super().reset()

    def _waits(self, agent: Any) -> bool:
        is_pilot = agent is not None and self._is_piloted(self.schema_)
        return is_pilot and bool(agent.trail.length[0])

    def _hand_over(self, old: Any, new: Any) -> None:
        if self._waits(old):
            copy_over(old.episode(), new.episode())

    def _is_linear(self, schema: Schema) -> bool:
        if self.prediction:
            return self.prediction == "linear"
        return schema.is_numeric and schema.has_reals and schema.width <= FEW_NUMBERS

    def _is_piloted(self, schema: Schema) -> bool:
        return bool(schema.parts) and schema.is_multi_step

    def _line(self, schema: Schema) -> dict[str, Statistic]:
        return LINE if self._is_linear(schema) else {}

    def _own_arrays(self, schema: Schema, slots: int) -> Arrays:
        arrays, terms = super()._own_arrays(schema, slots), 1 + schema.width
        if self._is_linear(schema):
            if slots * terms**2 > MAX_PRODUCT:
                raise ValueError(
                    f"linear prediction from {schema.width:,} inputs needs too much "
                    "memory: lower population_size, or set prediction='constant'"
                )
            arrays["covariance"] = np.zeros((slots, terms, terms))
        elif self._is_piloted(schema):
            arrays["reversals"] = np.zeros(slots)
        if self._is_piloted(schema):
            arrays["record"] = np.zeros(len(RECORDS))
        return arrays

    def _check_saved(self, state: State) -> None:
        arrays = state.arrays
        if np.abs(arrays.get("record", 0)).max() > MAX_STATISTIC:
            raise ValueError("its rewards are out of range")
        matrices = arrays.get("covariance")
        if matrices is not None and not are_covariances(matrices[state.slots]):
            raise ValueError("its covariances are out of range")

    def _write(self, book: Rulebook, state: State) -> None:
        given, arrays = book.statistics, state.arrays
        if "intercept" in given:
            is_missing = np.isnan(given["intercept"])
            np.copyto(given["intercept"], given["prediction"], where=is_missing)
        super()._write(book, state)
        if "covariance" in arrays:
            arrays["covariance"][state.slots] = PRIOR * np.eye(1 + state.schema.width)
        for name in {"reversals", "record"} & set(arrays):
            arrays[name][:] = 0

    def _predictor(self, state: State, learning_rate: float | None) -> Predictor:
        arrays, schema = state.arrays, state.schema
        if self._is_linear(schema):
            return Linear.around(arrays, schema)
        if self._is_piloted(schema) and learning_rate is None:
            return Steady(arrays["prediction"], arrays["reversals"])
        return Constant(arrays["prediction"])

    def _fitted_size(self, schema: Schema, size: int) -> int:
        """Make room in a default population for a table, or for covariances."""
        if self._is_piloted(schema) and table_size(schema) <= MAX_TABLE:
            size = max(size, int(table_size(schema)))
        if self._is_linear(schema):
            size = min(size, max(100, MAX_PRODUCT // 20 // (1 + schema.width) ** 2))
        return size

    def _fits_table(self, schema: Schema) -> bool:
        """Say whether each observation and action can have a rule of its own."""
        size = self._state.limit if self._state else self.population_size
        return table_size(schema) <= (size or self._default_size(schema))

    def _control_defaults(self, schema: Schema) -> dict[str, Any]:
        """Give the defaults that both families share, for numbers and environments."""
        derived: dict[str, Any] = {}
        if schema.is_numeric and schema.has_reals:
            derived["wildcard_probability"] = max(0.0, 1 - TESTS / schema.width)
        if self._is_piloted(schema):
            derived["discount"] = 0.99
            if schema.has_reals or self._fits_table(schema):
                derived["ga_threshold"] = math.inf
        return derived

    def _piloted(self, agent: Any, state: State, explore_rate: float | None) -> Agent:
        schema = state.schema
        if not self._is_piloted(schema):
            return cast(Agent, agent)
        discount, has_reals = agent.settings.discount, schema.has_reals
        settings = PilotSettings(
            discount,
            1 / max(1 - discount, 1e-9),
            agent.settings.initial_prediction,
            agent.settings.cover_actions,
            OVERLAP * (has_reals and schema.is_numeric),
            has_reals,
            self.trace_decay,
            self.advantage * has_reals,
        )
        chances = EXPLORING if explore_rate is None else (explore_rate, explore_rate)
        return Pilot(
            agent,
            agent.population,
            agent.prediction_array,
            settings,
            Explorer(*chances, np.zeros(len(HABITS))),
            Trail.empty(schema, SPELL if has_reals else 1),
            Record(state.arrays["record"], np.zeros(1), self.rests),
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
