"""How large a weight is expected to be, as the table itself suggests."""

import numpy as np

from rulenet.estimators.net.conditions import Singles
from rulenet.estimators.net.output import Layer

LENGTH_RIDGE = 0.5  # What each further test adds to a weight's penalty.
LEAST_RIDGE = 0.05
DEGREES = 10  # Of freedom, of the weights' Student prior.
CAUTION_FOR_ONE, CAUTION_FOR_MANY = 2, 0.8  # Rules were picked for their weights' size.


def stiffness(lengths: list[int]) -> Singles:
    """Give the factor on the penalty of rules that have so many tests."""
    return (np.array(lengths, np.float32) - 1) * np.float32(LENGTH_RIDGE) + 1


def adapted(layer: Layer, lengths: list[int], ridge: float) -> tuple[Layer, float]:
    """Take one step of MacKay's evidence maximisation. Give the new layer and ridge.

    The ridge is the inverse of a usual weight's square. Under a Student prior, a weight
    that is clearly large is shrunk little.
    """
    loss, factors = layer.loss, stiffness(lengths)[:, None]
    squares, freedom = layer.weights[1:] ** 2, layer.freedom()
    sizes = ridge * factors * (squares + layer.variances()[1:])
    shares = factors * (DEGREES + 1) / (DEGREES + sizes)
    caution = CAUTION_FOR_ONE if loss.outputs == 1 else CAUTION_FOR_MANY
    ridge = (caution * freedom + 1) / (float((shares * squares).sum()) + 1)
    ridge = max(ridge, LEAST_RIDGE)
    if not loss.is_calibrated:
        loss.calibrate(layer.scores, freedom)
    ridges = np.concatenate([layer.ridges[:1], ridge * shares])
    return Layer(loss, layer.held, ridges, layer.weights).refit(1), ridge
