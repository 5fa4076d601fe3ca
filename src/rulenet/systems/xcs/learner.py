"""XCS's parameters, and the defaults that it derives from a task's shape."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal, cast

import numpy as np

from rulenet.checks import Amount, Probability, Rate, Within
from rulenet.compiled.rng import Rng
from rulenet.conditions.base import Representation
from rulenet.conditions.custom import Condition, Custom
from rulenet.conditions.network.representation import NetworkParameters, Networks
from rulenet.conditions.ternary import Ternary, TernaryRules
from rulenet.core.genetic import Crossover, Variation
from rulenet.core.loop import Agent
from rulenet.core.population import Population
from rulenet.core.prediction_array import PredictionArray
from rulenet.learner.base import Learner
from rulenet.learner.state import MAX_PRODUCT, State, Statistic
from rulenet.schema.schema import MAX_ACTIONS, PAYOFF, Schema
from rulenet.storage.file import Arrays
from rulenet.systems.control.predicting import IntervalParameters, Predicting
from rulenet.systems.control.prediction import Constant
from rulenet.systems.xcs.agent import Advocates, Layer, XCSAgent, XCSSettings
from rulenet.systems.xcs.computed import Computed
from rulenet.systems.xcs.deletion import Deletion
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


def _lists_windows(schema: Schema) -> bool:
    return schema.memory > 0 and not schema.has_reals


@dataclass(kw_only=True, eq=False, repr=False)
class XCSFamily(Learner):
    """What XCS and CXCS share, with the symbols of Butz and Wilson (2001).

    A parameter left at None is derived from the task's shape.

    Attributes:
        population_size: N, in copies of rules.
        learning_rate: β.
        discount: γ, on a task of many steps.
        explore_rate: p_explr, the chance of a random action on an explore trial.
        error_threshold: ε0, in the task's units of reward.
        error_share: A share of a rule's prediction that is added to its ε0, since
            discounted payoffs differ less the further off the reward is.
        accuracy: Whether it falls off as a "power" or is "exponential", as in 1995.
        accuracy_falloff: α.
        fitness_exponent: ν.
        cover_actions: θ_mna, the actions that a match set must offer; by default all.
        wildcard_probability: P#.
        initial_estimate: A covered rule's prediction, where a success pays 1000.
        initial_fitness: F_I.
        ga: Whether it runs in the "niche" (action set), the "match_set" or is "off".
        ga_threshold: θ_GA.
        selection: "tournament" or "roulette".
        tournament_share: τ, the chance that a copy enters a tournament.
        crossover: "one_point", "two_point" or "uniform".
        crossover_rate: χ.
        mutation: Whether a rule must stay in its "niche", or is "free" to leave it.
        mutation_rate: μ.
        deletion_threshold: θ_del.
        deletion_share: δ, of the mean fitness, below which a rule is likelier to go.
        ga_subsumption: Whether a parent absorbs the offspring that it contains.
        action_set_subsumption: Whether an action set's most general rule does so too.
        subsumption_threshold: θ_sub.
        random_state: The seed.
    """

    _census = ("rule_error", "copies")

    learning_rate: Rate | None = None
    discount: Probability | None = None
    explore_rate: Probability | None = None
    error_threshold: Amount | None = None
    error_share: Probability | None = None
    accuracy: Literal["power", "exponential"] = "power"
    accuracy_falloff: Rate = 0.1
    fitness_exponent: Annotated[float, Within(0, 100)] | None = None
    cover_actions: Annotated[int, Within(1, MAX_ACTIONS)] | None = None
    wildcard_probability: Probability | None = None
    initial_estimate: Amount = 0.01
    initial_fitness: Amount = 0.01
    ga: Literal["niche", "match_set", "off"] = "niche"
    ga_threshold: Amount | None = None
    selection: Literal["tournament", "roulette"] = "tournament"
    tournament_share: Annotated[float, Within(0.01, 1)] = 0.4
    crossover: Crossover = "two_point"
    crossover_rate: Probability | None = None
    mutation: Literal["niche", "free"] = "niche"
    mutation_rate: Probability | None = None
    deletion_threshold: Amount = 20.0
    deletion_share: Probability = 0.1
    ga_subsumption: bool = True
    action_set_subsumption: bool = False
    subsumption_threshold: Amount = 20.0

    def _derived(self, schema: Schema) -> dict[str, Any]:
        derived = {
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
                "error_threshold": 0.0,
                "error_share": 0.003 * (self.error_threshold is None),
                "wildcard_probability": 0.0,
                "ga_threshold": 300.0,
                "crossover_rate": 0.0,  # It would pool the wildcards of both parents.
                "mutation_rate": 0.01,
            }
            return derived | (REMEMBERING if _lists_windows(schema) else {})
        return derived | {
            "learning_rate": 0.2,
            "discount": 0.0,
            "error_threshold": 0.01 * schema.reward,
            "error_share": 0.0,
            "wildcard_probability": max(0.33, 1 - 7 / schema.width),
            "ga_threshold": 25.0,
            "crossover_rate": 0.8,
            "mutation_rate": min(0.04, 1 / schema.width),
        }

    def _default_size(self, schema: Schema) -> int:
        if _lists_windows(schema):
            return min(50_000, MAX_PRODUCT // max(schema.width, len(schema.actions)))
        if schema.is_multi_step:
            return 10_000
        size = 5 * schema.width**2 * len(schema.actions) // 2
        return min(max(size, 2000), 10_000)

    def _ternary(self, schema: Schema) -> Ternary:
        share = self._setting("wildcard_probability", schema)
        return Ternary(schema, share, share, self.mutation == "niche")

    def _statistics(self, schema: Schema) -> dict[str, Statistic]:
        return {
            "prediction": Statistic(
                self.initial_estimate, is_payoff=True, is_signed=True
            ),
            "error": Statistic(0, is_payoff=True),
            "fitness": Statistic(self.initial_fitness, is_total=True),
            "experience": Statistic(0),
            "niche_size": Statistic(1),
        }

    def _own_arrays(self, schema: Schema, slots: int) -> Arrays:
        return {"fitness_ceiling": np.zeros(1)}

    def _layer(self, state: State) -> Layer:
        return Advocates()

    def _reviewer(self, population: Population, state: State) -> Reviewer:
        return NoReview()

    def _agent(self, population: Population, state: State) -> Agent:
        arrays, schema, slots = state.arrays, state.schema, len(population.numerosity)
        setting = partial(self._setting, schema=schema)
        settings = XCSSettings(
            setting("learning_rate"),
            setting("discount"),
            setting("explore_rate"),
            schema.is_multi_step,
            min(setting("cover_actions"), len(schema.actions), state.limit),
            self.initial_estimate,
            self.initial_fitness,
            math.inf if self.ga == "off" else setting("ga_threshold"),
            self.ga == "match_set",
            self.tournament_share if self.selection == "tournament" else 0.0,
            Variation.of(
                self.crossover, setting("crossover_rate"), setting("mutation_rate")
            ),
            self.subsumption_threshold,
            self.ga_subsumption,
            self.action_set_subsumption,
        )
        accuracy = Accuracy(
            setting("error_threshold") / schema.reward * PAYOFF,
            setting("error_share"),
            self.accuracy_falloff,
            setting("fitness_exponent"),
            self.accuracy == "exponential",
        )
        deletion = Deletion(
            self.deletion_threshold,
            self.deletion_share,
            arrays["fitness_ceiling"],
            np.zeros(1, np.int64),
        )
        return XCSAgent(
            population,
            XCSEstimates(*(arrays[name] for name in XCSEstimates._fields)),
            self._layer(state),
            settings,
            accuracy,
            deletion,
            self._reviewer(population, state),
            PredictionArray.empty(len(schema.actions)),
            Rng(arrays["rng"]),
            arrays["clock"],
            np.zeros(slots, np.int64),
            np.zeros(slots, np.int64),
            np.zeros(slots),
        )


@dataclass(kw_only=True, eq=False, repr=False)
class XCS(NetworkParameters, IntervalParameters, Predicting, XCSFamily):
    """XCS, with the parameters of `XCSFamily` and `Predicting`.

    Attributes:
        representation: "ternary" rules, "interval" rules with `IntervalParameters`,
            "network" rules with `NetworkParameters`, or a `Condition`. By default rules
            are ternary over bits, and intervals over other numbers.
        replay_size: How many past trials of each action are kept, to induce ternary
            rules from on a single-step task. With 0 it is Butz and Wilson's XCS.
    """

    representation: Literal["ternary", "interval", "network"] | Condition | None = None
    replay_size: Annotated[int, Within(0, 2**20)] | None = None

    _fixed = (*Predicting._fixed, "representation", "replay_size")

    def _replay_size(self, schema: Schema) -> int:
        is_quiz = not (schema.is_multi_step or schema.parts or schema.is_numeric)
        is_classic = self.representation in (None, "ternary")
        if not (is_quiz and is_classic) or self._is_linear(schema):
            return 0
        bits = len(schema.actions) * schema.width
        if self.replay_size is None:
            return min(REPLAY, REPLAY_BITS // bits)
        if self.replay_size > (most := MAX_REPLAY_BITS // bits):
            raise ValueError(f"replay_size is limited to {most:,} on this task")
        return self.replay_size

    def _induces(self, schema: Schema) -> bool:
        return self.ga != "off" and self._replay_size(schema) > 0

    def _derived(self, schema: Schema) -> dict[str, Any]:
        derived = super()._derived(schema) | self._control_defaults(schema)
        if schema.has_reals and schema.is_numeric:
            derived |= CONTROL if schema.is_multi_step else APPROXIMATION
            if not schema.is_multi_step:
                derived["mutation_rate"] = 0.4 / schema.width
        if not self._induces(schema):
            return derived
        # Induction finds the rules. They come with experience, and so can be judged
        # slowly, which shows up those that are wrong only now and then.
        slow = {"learning_rate": 0.02, "ga_threshold": 200.0}
        return derived | slow | {"wildcard_probability": 1.0}

    def _default_size(self, schema: Schema) -> int:
        size = 10_000 if self._induces(schema) else super()._default_size(schema)
        return self._fitted_size(schema, size)

    def _suited(self, schema: Schema) -> Schema:
        reads_bits = self.representation in ("ternary", "network")
        return super()._suited(schema) if reads_bits else schema

    def _is_piloted(self, schema: Schema) -> bool:
        """Networks would have to run again for each step that is looked back on."""
        is_quick = self.representation != "network" or self._is_linear(schema)
        return is_quick and super()._is_piloted(schema)

    def _statistics(self, schema: Schema) -> dict[str, Statistic]:
        return super()._statistics(schema) | self._line(schema)

    def _layer(self, state: State) -> Layer:
        predictor = self._predictor(state, self.learning_rate)
        return Advocates() if isinstance(predictor, Constant) else Computed(predictor)

    def _agent(self, population: Population, state: State) -> Agent:
        agent = super()._agent(population, state)
        return self._piloted(agent, state, self.explore_rate)

    def _own_arrays(self, schema: Schema, slots: int) -> Arrays:
        arrays = super()._own_arrays(schema, slots)
        if size := self._replay_size(schema):
            arrays |= Replay.blank(len(schema.actions), schema.width, size)
        return arrays

    def _reviewer(self, population: Population, state: State) -> Reviewer:
        if not self._induces(state.schema):
            return NoReview()
        replay = Replay.around(state.arrays, self._replay_size(state.schema))
        return Induction(replay, cast(TernaryRules, population.rules))

    def _representation(self, schema: Schema) -> Representation:
        if self.representation == "network":
            return Networks(schema, self)
        if isinstance(self.representation, Condition):
            return Custom(schema, self.representation)
        if self.representation == "interval" or schema.is_numeric:
            share = self._setting("wildcard_probability", schema)
            return self._intervals(schema, share, self.mutation == "niche")
        return self._ternary(schema)

    def _check_together(self) -> None:
        super()._check_together()
        if self.representation not in (None, "interval"):
            self._refuse_changed(IntervalParameters._kinds(), "representation")
        if self.representation not in (None, "ternary", "interval"):
            idle = "wildcard_probability", "mutation", "action_set_subsumption"
            self._refuse_changed(idle, "representation")
        if self.representation != "network":
            self._refuse_changed(NetworkParameters._kinds(), "representation")
        if self.replay_size and self.representation not in (None, "ternary"):
            self._refuse_changed(["replay_size"], "representation")
        if self.replay_size and self.prediction == "linear":
            self._refuse_changed(["replay_size"], "prediction")
