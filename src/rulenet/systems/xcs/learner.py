"""XCS: its kinds of rule and prediction, and its choice of a recipe."""

from dataclasses import replace
from typing import Literal

from rulenet.checks import Probability, Rate
from rulenet.conditions.base import Representation
from rulenet.conditions.custom import Condition, Custom
from rulenet.conditions.network.representation import (
    Connectivity,
    Cycles,
    NetworkParameters,
    Networks,
)
from rulenet.learner.recipe import Recipe, Settings
from rulenet.learner.state import State
from rulenet.schema.schema import Schema
from rulenet.systems.control.predicting import (
    Advantage,
    Control,
    ControlParameters,
    IntervalParameters,
    Prediction,
    Spread,
    intervals,
)
from rulenet.systems.control.prediction import LinearPrediction
from rulenet.systems.discovery import recipe as discovery
from rulenet.systems.presets import XCS_PRESETS
from rulenet.systems.xcs.agent import ActionLayer, Advocates
from rulenet.systems.xcs.computed import Computed
from rulenet.systems.xcs.family import XCSFamily
from rulenet.systems.xcs.recipes import replay_recipe, ternary, xcs_recipe

# No rule is exact among real numbers, so each votes by the inverse of its error.
CONTROL = {"learning_rate": 0.03, "fitness_exponent": 1.0, "error_share": 0.0}
APPROXIMATION = {"learning_rate": 0.1, "ga_threshold": 50.0}


class XCS(XCSFamily):
    """XCS, with the parameters of `XCSFamily` and `ControlParameters`.

    Attributes:
        representation: "ternary" rules, "interval" rules with `IntervalParameters`,
            "network" rules with `NetworkParameters`, or a `Condition`. By default rules
            are ternary over bits, and intervals over other numbers.
    """

    representation: Literal["ternary", "interval", "network"] | Condition | None = None
    prediction: Prediction | None = None
    advantage: Advantage = ControlParameters.advantage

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
    _fixed = (*XCSFamily._fixed, "prediction", "representation")

    def reads_numbers(self) -> bool:
        return self.representation not in ("ternary", "network")

    def make_recipe(self, schema: Schema) -> Recipe:
        usual = "interval" if schema.is_numeric else "ternary"
        control = Control.of(schema, self.prediction, has_networks=False)
        # A function's value, or a speed between two steps, is a line and not a box.
        sees_speeds = self.memory not in (0, "auto") and schema.has_reals
        needs_lines = schema.is_function or (sees_speeds and control.is_linear)
        is_open = self.discovery is None and self.prediction is None
        if not (self._reason_for_ga() or (needs_lines and is_open)):
            own = {"representation": usual, "prediction": "constant"}
            settings = self.resolve(**discovery.defaults(schema), **own)
            return replay_recipe(settings, schema)

        control = replace(control, is_piloted=control.is_piloted and control.is_linear)
        defaults = self._defaults(schema)
        defaults |= control.defaults(defaults["population_size"], self.population_size)
        if schema.has_reals and schema.is_numeric:
            defaults |= CONTROL if schema.is_multi_step else APPROXIMATION
            if not schema.is_multi_step:
                defaults["mutation_rate"] = 0.4 / schema.width
        settings = self.resolve(**defaults, representation=usual)
        if control.is_linear:
            self._refuse_changed(["update"], "prediction")
        if control.is_piloted and not isinstance(settings.exploration, str):
            raise ValueError("an environment is explored in a way of its own")

        def layer(state: State, advocates: Advocates) -> ActionLayer:
            if control.is_linear:
                return Computed(LinearPrediction.around(state.arrays, schema))
            return advocates

        recipe = xcs_recipe(settings, self._conditions(schema, settings), layer)
        recipe = replace(recipe, idle=(*_idle(settings.representation), "replay_size"))
        return control.added_to(recipe, self.explore_rate)

    def _conditions(self, schema: Schema, settings: Settings) -> Representation:
        if settings.representation == "network":
            return Networks(schema, self._group(NetworkParameters))
        if isinstance(settings.representation, Condition):
            return Custom(schema, settings.representation)
        if settings.representation == "interval":
            share = settings.wildcard_probability
            return intervals(schema, settings, share, settings.mutation == "niche")
        return ternary(schema, settings)

    def _check_together(self) -> None:
        super()._check_together()
        if self.representation == "network":
            self._group(NetworkParameters)  # It checks itself.
        self._refuse_changed(_idle(self.representation), "representation")


def _idle(representation: object) -> list[str]:
    """List the parameters that a kind of rule has no use for."""
    idle = [] if representation == "network" else [*NetworkParameters._kinds()]
    if representation not in (None, "interval"):
        idle += IntervalParameters._kinds()
    if representation not in (None, "ternary", "interval"):
        idle += "wildcard_probability", "mutation", "action_set_subsumption"
    return idle
