"""CXCS (Vasilyev, section 5): XCS under an output layer."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rulenet.checks import Probability
from rulenet.conditions.ternary import Ternary
from rulenet.core.prediction_array import TIE, TINY
from rulenet.learner.engine import copy_over
from rulenet.learner.rulebook import Rulebook
from rulenet.learner.state import State, Statistic
from rulenet.schema.schema import Schema
from rulenet.storage.file import Arrays
from rulenet.systems.connectionist.base import WEIGHT, Connectionist
from rulenet.systems.connectionist.layers import DeltaLayer, TrainedLayer
from rulenet.systems.connectionist.output import OutputParameters, OutputRule, Penalty
from rulenet.systems.connectionist.view import Network, hidden_layer
from rulenet.systems.xcs.agent import Advocates, Layer
from rulenet.systems.xcs.learner import XCSFamily

DELTA_STATISTICS = {
    "weight": WEIGHT._replace(is_payoff=True),
    "action_error": Statistic(0, is_payoff=True, per_action=True),
    "updates": Statistic(0, per_action=True),
}


@dataclass(kw_only=True, eq=False, repr=False)
class CXCS(Connectionist, XCSFamily):
    """CXCS, with the parameters of `XCSFamily`.

    Attributes:
        output_rule: The paper's "accumulation" or "bucket_brigade", which also take
            `OutputParameters`, or rulenet's own "delta", which uses `learning_rate`.
    """

    output_rule: OutputRule = "delta"
    output_rate: Probability = 0.5
    failure_signal: Penalty = -0.9

    _fixed = (*XCSFamily._fixed, "output_rule")

    def network(self) -> Network:
        book, schema = self._rulebook(), self.schema_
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
            *hidden_layer(self._ternary(schema), book.genomes),
            normalisation * (values - TIE * actions) * schema.unit,
            np.zeros(len(actions)),
            normalisation,
        )

    def _check_together(self) -> None:
        super()._check_together()
        if self.output_rule == "delta":
            self._refuse_changed(OutputParameters._kinds(), "output_rule")

    def _derived(self, schema: Schema) -> dict[str, Any]:
        derived = super()._derived(schema)
        if not schema.is_multi_step:
            return derived
        if self.output_rule == "delta":  # Each step visits all of a match set.
            threshold = max(800.0, derived["ga_threshold"])
            return derived | {"ga_threshold": threshold, "mutation_rate": 0.007}
        # The output rule tries other actions. It would only upset a rule for each.
        return derived | {
            "cover_actions": 1,
            "explore_rate": 0.0,
            "ga_threshold": 1000.0,
        }

    def _default_size(self, schema: Schema) -> int:
        if schema.is_multi_step:
            return super()._default_size(schema) // 5 if schema.memory else 1600
        if self.output_rule == "delta":  # One rule does for all actions.
            return min(max(5 * schema.width**2, 2000), 10_000)
        return super()._default_size(schema)

    def _representation(self, schema: Schema) -> Ternary:
        return self._ternary(schema)

    def _statistics(self, schema: Schema) -> dict[str, Statistic]:
        own = DELTA_STATISTICS if self.output_rule == "delta" else {"weight": WEIGHT}
        return super()._statistics(schema) | own

    def _own_arrays(self, schema: Schema, slots: int) -> Arrays:
        return super()._own_arrays(schema, slots) | self._output_arrays()

    def _layer(self, state: State) -> Layer:
        if self.output_rule == "delta":
            return DeltaLayer(*(state.arrays[name] for name in DELTA_STATISTICS))
        slots = len(state.arrays["numerosity"])
        output = self._output_layer(self.output_rule, state.arrays)
        actors = np.zeros(slots, np.bool_), np.zeros(1 + slots, np.int64)
        return TrainedLayer(Advocates(), output, *actors)

    def _hand_over(self, old: Any, new: Any) -> None:
        if self._has_advocates():
            copy_over(old.layer.episode(), new.layer.episode())

    def _has_advocates(self) -> bool:
        return self.output_rule != "delta"

    def _lead(self, book: Rulebook) -> Any:
        return 1.0 if self._has_advocates() else book.statistics["prediction"][:, None]
