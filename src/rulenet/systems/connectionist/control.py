"""What CLCS and the bare network share: the output layer alone chooses the action."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from rulenet.checks import Probability
from rulenet.compiled.jit import compiled, inlined
from rulenet.compiled.rng import Rng
from rulenet.conditions.ternary import Ternary
from rulenet.core.loop import Agent, Step
from rulenet.core.population import Population
from rulenet.core.prediction_array import PredictionArray
from rulenet.learner.base import Learner
from rulenet.learner.engine import copy_over
from rulenet.learner.recipe import Recipe, Settings
from rulenet.learner.state import State
from rulenet.learner.voting import Votes
from rulenet.schema.schema import PAYOFF
from rulenet.systems.connectionist.output import (
    DELTA,
    PACE,
    WEIGHT,
    OutputLayer,
    OutputParameters,
    OutputRule,
    complete_weights,
    output_layer,
    strongest_actions,
    usual_success,
)
from rulenet.systems.connectionist.view import Network, hidden_layer
from rulenet.tasks.base import Indices

GRID = 2.0**32


@inlined
def on_grid(weight: Any) -> Any:
    """Round so that sums are exact, and a tie is a tie in any order of adding."""
    return np.rint(weight * GRID) / GRID


@compiled
class LayerControl(NamedTuple):
    layer: OutputLayer
    explore_rate: float
    discount: float

    @classmethod
    def around(cls, settings: Settings, state: State) -> Self:
        layer = output_layer(settings, state.arrays, is_joint=True)
        return cls(layer, settings.explore_rate, settings.discount)

    def respond(self, active: Indices, prediction_array: PredictionArray) -> None:
        weights, signals = self.layer.weights, self.layer.signals
        prediction_array.clear()
        for source in active:
            for action in range(weights.shape[1]):
                weight = PAYOFF * on_grid(weights[source, action])
                prediction_array.vote(action, weight * signals[source], 1.0)

    def pick(self, prediction_array: PredictionArray, explores: bool, rng: Rng) -> int:
        if explores and rng.uniform() < self.explore_rate:
            return prediction_array.draw_allowed(rng)
        return prediction_array.best()

    def payoff(self, step: Step, next_values: PredictionArray) -> float:
        """Q-learning's target."""
        ahead = 0.0 if step.is_over else next_values.highest()
        return step.reward + self.discount * ahead

    def learn(self, active: Indices, step: Step, payoff: float) -> None:
        if self.layer.settings.rule == DELTA:
            self.layer.approach(active, step.action, payoff / PAYOFF)
        self.layer.learn(active, step)


class Controlled(OutputParameters, Learner):
    """A learner whose rules have a weight for each action, and no action of their own.

    Attributes:
        output_rule: The paper's "accumulation" or "bucket_brigade", or "delta",
            which is Q-learning of the weights.
        discount: γ, wherever Q-learning or the hidden layer looks ahead.
        explore_rate: The chance of a random action on an explore trial.
    """

    output_rule: OutputRule = "bucket_brigade"
    discount: Probability = 0.9
    explore_rate: Probability = 0.3

    def network(self) -> Network:
        """Give the model as a network whose forward pass picks the action of `act`."""
        book = self.engine_.rulebook()
        return Network(
            *hidden_layer(self.schema_, book.genomes),
            on_grid(book.statistics["weight"]),
            np.zeros(len(self.schema_.actions)),
        )


def controlled_recipe(
    settings: Settings,
    conditions: Ternary,
    agent: Callable[[Settings, Population, State], Agent],
) -> Recipe:
    """Give the recipe of an agent whose `controller` chooses the action."""
    settings.success_signal = settings.success_signal or usual_success(
        settings.output_rule
    )
    return Recipe(
        settings=settings,
        conditions=conditions,
        statistics={"weight": WEIGHT},
        agent=partial(agent, settings),
        votes=partial(votes, "mean"),
        saved=PACE,
        census=("output_rate",),
        hand_over=_hand_over,
        complete=complete_weights,
        advocacy=strongest_actions,
    )


def votes(combine: Any, state: State) -> Votes:
    return Votes(combine, PAYOFF * on_grid(state.arrays["weight"]))


def _hand_over(old: Any, new: Any) -> None:
    copy_over(old.controller.layer.credit, new.controller.layer.credit)
