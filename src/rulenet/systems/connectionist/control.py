"""What CLCS and the bare network share: the output layer alone chooses the action."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rulenet.checks import Probability
from rulenet.compiled.jit import compiled, inlined
from rulenet.compiled.rng import Rng
from rulenet.conditions.ternary import Ternary
from rulenet.core.loop import Step
from rulenet.core.prediction_array import PredictionArray
from rulenet.learner.engine import copy_over
from rulenet.learner.state import State, Statistic
from rulenet.schema.schema import PAYOFF, Schema
from rulenet.storage.file import Arrays
from rulenet.systems.connectionist.base import WEIGHT, Connectionist
from rulenet.systems.connectionist.output import (
    DELTA,
    OutputLayer,
    OutputRule,
)
from rulenet.systems.connectionist.view import Network, hidden_layer
from rulenet.tasks.base import Indices

GRID = 2.0**32


@inlined
def on_grid(weight: Any) -> Any:
    """Round so that sums are exact, and a tie is a tie in any order of adding."""
    return np.rint(weight * GRID) / GRID


@compiled
class Controller(NamedTuple):
    layer: OutputLayer
    explore_rate: float
    discount: float

    def respond(self, active: Indices, prediction_array: PredictionArray) -> None:
        weights, signals = self.layer.weights, self.layer.signals
        prediction_array.clear()
        for source in active:
            for action in range(weights.shape[1]):
                weight = PAYOFF * on_grid(weights[source, action])
                prediction_array.vote(action, weight * signals[source], 1.0)

    def pick(self, prediction_array: PredictionArray, explores: bool, rng: Rng) -> int:
        if explores and rng.uniform() < self.explore_rate:
            return rng.below(len(prediction_array.totals))
        return prediction_array.best()

    def payoff(self, step: Step, next_ballot: PredictionArray) -> float:
        """Q-learning's target."""
        ahead = 0.0 if step.is_over else next_ballot.highest()
        return step.reward + self.discount * ahead

    def learn(self, active: Indices, step: Step, payoff: float) -> None:
        if self.layer.settings.rule == DELTA:
            self.layer.approach(active, step.action, payoff / PAYOFF)
        self.layer.learn(active, step)


@dataclass(kw_only=True, eq=False, repr=False)
class Controlled(Connectionist):
    """A learner whose rules have a weight for each action, and no action of their own.

    Attributes:
        output_rule: The paper's "accumulation" or "bucket_brigade", or "delta",
            which is Q-learning of the weights.
        discount: γ, wherever Q-learning or the hidden layer looks ahead.
        explore_rate: The chance of a random action on an explore trial.
    """

    _census = ("output_rate",)

    output_rule: OutputRule = "bucket_brigade"
    discount: Probability = 0.9
    explore_rate: Probability = 0.3

    @abstractmethod
    def _representation(self, schema: Schema) -> Ternary: ...

    def network(self) -> Network:
        book, schema = self._rulebook(), self.schema_
        return Network(
            *hidden_layer(self._representation(schema), book.genomes),
            on_grid(book.statistics["weight"]),
            np.zeros(len(schema.actions)),
        )

    def _statistics(self, schema: Schema) -> dict[str, Statistic]:
        return {"weight": WEIGHT}

    def _own_arrays(self, schema: Schema, slots: int) -> Arrays:
        return self._output_arrays()

    def _hand_over(self, old: Any, new: Any) -> None:
        copy_over(old.controller.layer.credit, new.controller.layer.credit)

    def _controller(self, state: State) -> Controller:
        layer = self._output_layer(self.output_rule, state.arrays, is_joint=True)
        return Controller(layer, self.explore_rate, self.discount)
