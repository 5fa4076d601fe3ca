"""A connectionist learner as the matrices of a two-layer network, in plain NumPy."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rulenet.conditions.base import Genomes
from rulenet.conditions.ternary import Ternary
from rulenet.core.loop import Floats
from rulenet.schema.schema import Schema
from rulenet.tasks.base import Indices

WEIGHT_OF_SYMBOL = np.array([-1.0, 1.0, 0.0])  # 0, 1 and #.


class Network(NamedTuple):
    """Hidden neurons are rules, in the order of `rules()`.

    With bits as x = ±1, a rule fires when x @ hidden_weights + hidden_bias > 0. The
    response is h @ output_weights, over h @ normalisation if there is one. The first
    action of highest response wins. Where no rule fires, `output_bias` is the response.
    """

    hidden_weights: Floats  # [bit, rule]
    hidden_bias: Floats  # [rule]
    output_weights: Floats  # [rule, action]
    output_bias: Floats  # [action]
    normalisation: Floats | None = None  # [rule, action]

    def hidden(self, observations: ArrayLike) -> Floats:
        """Give h, which is 1 for each rule that fires, for a row of bits or many."""
        bipolar = 2.0 * np.asarray(observations) - 1
        return (bipolar @ self.hidden_weights + self.hidden_bias > 0).astype(float)

    def responses(self, observations: ArrayLike) -> Floats:
        """Give each action's response: minus infinity, if it has no normalisation."""
        fired = self.hidden(observations)
        responses = fired @ self.output_weights
        if self.normalisation is not None:
            scale, lost = fired @ self.normalisation, np.full_like(responses, -np.inf)
            responses = np.divide(responses, scale, out=lost, where=scale > 0)
        return np.where(fired.any(axis=-1, keepdims=True), responses, self.output_bias)

    def forward(self, observations: ArrayLike) -> Indices:
        """Give the number of the winning action."""
        return self.responses(observations).argmax(axis=-1)


def hidden_layer(schema: Schema, genomes: Genomes) -> tuple[Floats, Floats]:
    """Give the weights and biases of neurons that fire when these rules match."""
    weights = WEIGHT_OF_SYMBOL[Ternary(schema, 0.0, 0.0).patterns(genomes)].T
    return weights, 1 - np.abs(weights).sum(axis=0)  # One wrong bit costs 2.
