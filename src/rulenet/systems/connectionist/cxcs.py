"""CXCS (Vasilyev, section 5): XCS under an output layer."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rulenet.checks import Probability
from rulenet.conditions.base import Representation
from rulenet.conditions.interval import Intervals
from rulenet.core.prediction_array import TIE, TINY
from rulenet.learner.engine import copy_over
from rulenet.learner.recipe import Recipe, Settings
from rulenet.learner.rulebook import Rulebook
from rulenet.learner.state import State, Statistic
from rulenet.schema.schema import Schema
from rulenet.systems.connectionist.layers import DeltaLayer, TrainedLayer
from rulenet.systems.connectionist.output import (
    PACE,
    WEIGHT,
    OutputParameters,
    OutputRule,
    Penalty,
    complete_weights,
    output_layer,
    strongest_actions,
    usual_success,
)
from rulenet.systems.connectionist.view import Network, hidden_layer
from rulenet.systems.control.predicting import IntervalParameters, usual_spread
from rulenet.systems.discovery import recipe as discovery
from rulenet.systems.presets import CXCS_PRESETS
from rulenet.systems.xcs.agent import ActionLayer, Advocates
from rulenet.systems.xcs.family import XCSFamily
from rulenet.systems.xcs.recipes import replay_recipe, ternary, votes, xcs_recipe

DELTA_STATISTICS = {
    "weight": WEIGHT._replace(is_payoff=True),
    "action_error": Statistic(0, is_payoff=True, per_action=True),
    "updates": Statistic(0, per_action=True),
}


class CXCS(OutputParameters, XCSFamily):
    """CXCS, with the parameters of `XCSFamily`.

    Attributes:
        output_rule: The paper's "accumulation" or "bucket_brigade", which also take
            `OutputParameters`, or rulenet's own "delta", which uses `learning_rate`.
    """

    output_rule: OutputRule = "delta"
    output_rate: Probability = 0.5
    failure_signal: Penalty = -0.9

    presets = CXCS_PRESETS
    _fixed = (*XCSFamily._fixed, "output_rule")

    def network(self) -> Network:
        """Give the model as a network whose forward pass picks the action of `act`."""
        book, schema = self.engine_.rulebook(), self.schema_
        if schema.is_numeric:
            raise ValueError(
                "rules over numbers have no form as weights on bits: learn with "
                "discovery='ga', which reads numbers as bits"
            )
        actions = np.arange(len(schema.actions))
        normalisation = (book.statistics["fitness"][:, None] + TINY).repeat(
            len(actions), 1
        )
        if self.output_rule == "delta":
            values = book.statistics["weight"]
        else:
            values = book.statistics["prediction"][:, None]
            normalisation *= book.genomes[:, :1] == actions
        return Network(
            *hidden_layer(schema, book.genomes),
            normalisation * (values - TIE * actions) * schema.unit,
            np.zeros(len(actions)),
            normalisation,
        )

    def _check_together(self) -> None:
        super()._check_together()
        if self.output_rule == "delta":
            self._refuse_changed([*OutputParameters._kinds(), "update"], "output_rule")

    def reads_numbers(self) -> bool:
        return not self._reason_for_ga()

    def make_recipe(self, schema: Schema) -> Recipe:
        if not self._reason_for_ga():
            settings = self.resolve(**discovery.defaults(schema))
            per_action = "weight", "updates", "action_error"
            return _with_values(replay_recipe(settings, schema, per_action))
        settings = self.resolve(**self._defaults(schema))
        conditions: Representation = ternary(schema, settings)
        if schema.is_numeric:  # It began with discovery from replay.
            step = IntervalParameters.mutation_step
            conditions = Intervals(schema, 0.0, usual_spread(schema), step, True)
        is_delta = self.output_rule == "delta"
        layer = _delta_layer if is_delta else partial(_trained_layer, settings)
        recipe = xcs_recipe(settings, conditions, layer)
        recipe = replace(recipe, saved=recipe.saved | PACE, advocacy=strongest_actions)
        if is_delta:
            return _with_values(recipe)
        return replace(
            recipe,
            statistics=recipe.statistics | {"weight": WEIGHT},
            hand_over=_hand_over,
            complete=partial(complete_weights, has_advocates=True),
        )

    def _defaults(self, schema: Schema) -> dict[str, Any]:
        defaults = super()._defaults(schema)
        defaults["success_signal"] = usual_success(self.output_rule)
        if not schema.is_multi_step:
            if self.output_rule == "delta":  # One rule does for all actions.
                defaults["population_size"] = min(
                    max(5 * schema.width**2, 2000), 10_000
                )
            return defaults
        if not schema.memory:
            defaults["population_size"] = 1600
        if self.output_rule == "delta":  # Each step visits all of a match set.
            return defaults | {"ga_threshold": 800.0, "mutation_rate": 0.007}
        # The output rule tries other actions. It would only upset a rule for each.
        return defaults | {
            "cover_actions": 1,
            "explore_rate": 0.0,
            "ga_threshold": 1000.0,
        }


def _with_values(recipe: Recipe) -> Recipe:
    """Give each rule the value of every action as its weights."""
    return replace(
        recipe,
        statistics=recipe.statistics | DELTA_STATISTICS,
        votes=partial(votes, "weight"),
        idle=(*recipe.idle, *OutputParameters._kinds()),
        complete=_complete_values,
        advocacy=strongest_actions,
    )


def _delta_layer(state: State, advocates: Advocates) -> ActionLayer:
    return DeltaLayer(*(state.arrays[name] for name in DELTA_STATISTICS))


def _trained_layer(
    settings: Settings, state: State, advocates: Advocates
) -> ActionLayer:
    slots = len(state.arrays["numerosity"])
    output = output_layer(settings, state.arrays, is_joint=False)
    actors = np.zeros(slots, np.bool_), np.zeros(1 + slots, np.int64)
    return TrainedLayer(advocates, output, *actors)


def _complete_values(book: Rulebook) -> None:
    complete_weights(book, book.statistics["prediction"][:, None])


def _hand_over(old: Any, new: Any) -> None:
    copy_over(old.layer.episode(), new.layer.episode())
