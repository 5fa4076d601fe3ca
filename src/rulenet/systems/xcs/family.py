"""The parameters that XCS and CXCS share, and the defaults of their GA."""

from collections.abc import Collection
from dataclasses import fields
from typing import Annotated, Any, Literal

from rulenet.checks import Amount, Probability, Rate, Within
from rulenet.compiled.source import is_ours
from rulenet.core.genetic import CrossoverName
from rulenet.learner.base import Learner
from rulenet.learner.operators import (
    Crossover,
    Deletion,
    Exploration,
    Mutation,
    Selection,
    Update,
)
from rulenet.learner.state import Depth
from rulenet.schema.schema import MAX_ACTIONS, Schema
from rulenet.systems.control.predicting import (
    ControlParameters,
)
from rulenet.systems.discovery import recipe as discovery

UpdateOrder = Literal["prediction_first", "error_first", "fitness_first"]
# The GA's defaults that are the same on every task.
USUAL: dict[str, Any] = {
    "exploration": "epsilon_greedy",
    "update": "prediction_first",
    "accuracy": "power",
    "accuracy_falloff": 0.1,
    "cover_share": 0.0,
    "initial_estimate": 0.01,
    "initial_fitness": 0.01,
    "ga": "niche",
    "selection": "tournament",
    "tournament_share": 0.4,
    "crossover": "two_point",
    "mutation": "niche",
    "deletion": "roulette",
    "deletion_threshold": 20.0,
    "deletion_share": 0.1,
    "ga_subsumption": True,
    "action_set_subsumption": False,
    "subsumption_threshold": 20.0,
}


class XCSFamily(Learner):
    """What XCS and CXCS share, with the symbols of Butz and Wilson (2001).

    A parameter left at None is derived from the task's shape.

    Attributes:
        discovery: Where new rules come from: the project's own "replay", or the
            papers' "ga". By default it is the replay, unless a parameter is set
            that the replay has no use for.
        replay_size: How many steps the replay keeps, for each action.
        memory: How many steps back rules see, or "auto" for as many as they need.
        trace_decay: λ, where values vary smoothly with real observations.
        rests: Whether rules stay as they are while greedy play cannot be bettered.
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

    discovery: Literal["replay", "ga"] | None = None
    replay_size: Annotated[int, Within(0, 2**24)] | None = None
    memory: Depth | Literal["auto"] = 0  # type: ignore[assignment]
    trace_decay: Probability = ControlParameters.trace_decay
    rests: bool = ControlParameters.rests

    # None, so that to give a parameter of the GA, even its usual value, chooses it.
    learning_rate: Rate | None = None
    discount: Probability | None = None
    exploration: Literal["epsilon_greedy"] | Exploration | None = None
    explore_rate: Probability | None = None
    update: UpdateOrder | Update | None = None
    error_threshold: Amount | None = None
    relative_threshold: Probability | None = None
    error_share: Probability | None = None
    accuracy: Literal["power", "exponential"] | None = None
    accuracy_falloff: Rate | None = None
    fitness_exponent: Annotated[float, Within(0, 100)] | None = None
    cover_actions: Annotated[int, Within(1, MAX_ACTIONS)] | None = None
    cover_share: Probability | None = None
    wildcard_probability: Probability | None = None
    initial_estimate: Amount | None = None
    initial_fitness: Amount | None = None
    ga: Literal["niche", "match_set", "off"] | None = None
    ga_threshold: Amount | None = None
    selection: Literal["tournament", "roulette"] | Selection | None = None
    tournament_share: Annotated[float, Within(0.01, 1)] | None = None
    crossover: CrossoverName | Crossover | None = None
    crossover_rate: Probability | None = None
    mutation: Literal["niche", "free"] | Mutation | None = None
    mutation_rate: Probability | None = None
    deletion: Literal["roulette"] | Deletion | None = None
    deletion_threshold: Amount | None = None
    deletion_share: Probability | None = None
    ga_subsumption: bool | None = None
    action_set_subsumption: bool | None = None
    subsumption_threshold: Amount | None = None

    _fixed = (*Learner._fixed, "replay_size")

    def _reason_for_ga(self) -> str | None:
        """Name a parameter whose value rules out discovery from replay."""
        ours = next(cls for cls in type(self).__mro__ if is_ours(cls))
        for each in fields(ours):  # A subclass's own parameters are no reason.
            value = getattr(self, each.name)
            if (
                each.init
                and value != each.default
                and not discovery.takes(each.name, value)
            ):
                return each.name
        return None

    def _check_together(self) -> None:
        wish = "memory" if self.memory == "auto" else "discovery"
        if getattr(self, wish) in ("auto", "replay") and (
            name := self._reason_for_ga()
        ):
            raise ValueError(
                f"{name}={getattr(self, name)!r} is for the GA, and "
                f"{wish}={getattr(self, wish)!r} needs discovery from replay"
            )

    def _refuse_changed(self, names: Collection[str], choice: str) -> None:
        unusual = [name for name in names if getattr(self, name) != USUAL.get(name)]
        super()._refuse_changed(unusual, choice)

    def _defaults(self, schema: Schema) -> dict[str, Any]:
        """Give the GA's defaults."""
        derived = USUAL | {
            "discovery": "ga",
            "population_size": _usual_size(schema),
            "explore_rate": 1.0,
            "cover_actions": len(schema.actions),
            "fitness_exponent": 5.0,
        }
        if schema.is_multi_step:
            has_no_threshold = self.error_threshold is self.relative_threshold is None
            # One wrong rule spoils the payoffs of every state before it. So rules start
            # specific, and the GA generalises them as far as they stay accurate.
            derived |= {
                "learning_rate": 0.5,
                "discount": 0.95,
                "relative_threshold": 0.0,
                "error_share": 0.003 if has_no_threshold else 0.0,
                "wildcard_probability": 0.0,
                "ga_threshold": 300.0,
                "crossover_rate": 0.0,  # It would pool the wildcards of both parents.
                "mutation_rate": 0.01,
            }
            return derived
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
    if schema.is_multi_step:
        return 10_000
    size = 5 * schema.width**2 * len(schema.actions) // 2
    return min(max(size, 2000), 10_000)
