"""Making rules fit to read: round numbers, and no idle test."""

import math

import numpy as np

from rulenet.estimators.columns import Cells, between
from rulenet.estimators.net.conditions import (
    Check,
    Conjunction,
    Floats,
    OneOf,
    Threshold,
    merged,
    strength,
)
from rulenet.estimators.net.output import Layer, is_twin
from rulenet.estimators.net.sample import Sample
from rulenet.estimators.net.training_set import TrainingSet

COMMON = 0.6  # A rule that holds more often is better put the other way round.
STEEP = 0.02  # A slope that differs from a step by this share of its rows is a step.
NEGLIGIBLE = 0.05  # A difference in how far a test holds.


def tidied(
    conditions: list[Conjunction], layer: Layer, fitted: Cells, real: Sample, few: float
) -> tuple[list[Conjunction], Layer]:
    """Simplify conditions on the `real` rows. The layer is over the `fitted` ones.

    A test must matter to more than a `few` rows.
    """
    kept, places, held, weights = [], [0], [layer.held[0]], layer.weights.copy()
    for place, condition in enumerate(conditions, 1):
        tests = (_rounded(test, real.cells[test.column]) for test in merged(condition))
        simple = _without_idle_tests(tuple(tests), real, few)
        holds = strength(simple, fitted).astype(np.float32)
        is_common = holds @ layer.loss.counts > COMMON * layer.loss.counts.sum()
        if is_common and (other := _opposite(simple, real.cells)):
            simple, holds = other, 1 - holds
            weights[0] += weights[place]
            weights[place] *= -1
        if np.ptp(holds) > 0 and not is_twin(holds, np.array(held), 0.9999):
            kept.append(simple)
            places.append(place)
            held.append(holds)
    return kept, Layer(
        layer.loss, np.array(held), layer.ridges[places], weights[places]
    )


def round_weights(layer: Layer, data: TrainingSet) -> Floats:
    """Give the weights in the target's units, with no digit that hardly matters."""
    loss, (centre, scale) = layer.loss, data.units
    weights = loss.by_class(layer.weights.astype(np.float64)) * scale
    weights[0] += centre + data.odds_shift()
    if not data.classes:
        return _to_digits(weights, math.sqrt(loss.noise) * scale / 20)
    # The bias has a digit more than the rules, so that sums do not tie.
    if weights.shape[1] == 1:
        bias = ((weights[0] - 0.005).round(2) + 0.005).round(3)
        return np.vstack([bias, weights[1:].round(2)])
    if loss.outputs == 1:  # Ordered classes: each rule's weights rise in equal steps.
        steps = layer.weights.astype(np.float64).round(2)
        rounded = loss.by_class(steps).round(2) + 0.0
    else:
        weights -= np.sort(weights, axis=1)[:, [(loss.outputs - 1) // 2]]
        rounded = weights.round(1) + 0.0
    rounded[0] = (layer.held.mean(axis=1) @ (weights - rounded) + rounded[0]).round(3)
    return rounded


def _rounded(test: Check, cells: Cells) -> Check:
    """Put a threshold between two values, and a slope's ends on round ones inside."""
    if not isinstance(test, Threshold):
        return test
    present = cells[~np.isnan(cells)]
    below, above = present[present <= test.threshold], present[present > test.threshold]
    if not len(below) or not len(above):
        return test._replace(margin=0.0)  # It holds on all rows or on none, and goes.
    threshold = between(float(below.max()), float(above.min()))
    sharp = test._replace(threshold=threshold, margin=0.0)
    changes = np.abs(sharp.truth(present) - test.truth(present))
    if changes.sum() < STEEP * min(len(below), len(above)):
        return sharp
    lowest, highest = float(below.min()), float(above.max())
    digits = -math.floor(math.log10(min(test.margin, highest / 2 - lowest / 2) / 4))
    if not (present % 1).any():
        digits = min(digits, 0)
    low, high = (round(min(max(end, lowest), highest), digits) for end in test.ends)
    low += 10.0**-digits * (low < lowest)
    high -= 10.0**-digits * (high > highest)
    return test.spanning(low, high) if low < high else sharp


def _opposite(condition: Conjunction, cells: Cells) -> Conjunction | None:
    """Give the opposite of a lone test, where that reads as well."""
    if len(condition) != 1:
        return None
    (test,) = condition
    is_sharp = isinstance(test, OneOf) or not test.margin
    if np.isnan(cells[test.column]).any() and is_sharp != test.or_missing:
        return None  # The opposite would have to say something else of blanks.
    if isinstance(test, Threshold):
        return (test._replace(is_above=not test.is_above, or_missing=False),)
    if not (test.is_negated and test.values):
        return None
    return (test._replace(is_negated=False, or_missing=False),)


def _without_idle_tests(
    condition: Conjunction, real: Sample, few: float
) -> Conjunction:
    """Drop tests that change only a `few` rows, or scale a rule alike on all."""
    if not (whole := strength(condition, real.cells)).any():
        return ()
    for test in condition:
        others = tuple(each for each in condition if each is not test)
        rest = strength(others, real.cells)
        is_changed = np.abs(rest / rest.max() - whole / whole.max()) >= NEGLIGIBLE
        if is_changed @ real.counts <= (few if others else 0):
            condition, whole = others, rest
    return condition


def _to_digits(values: Floats, precision: float) -> Floats:
    digits = -math.floor(math.log10(max(precision, 1e-300)))
    rounded = [round(value, digits) + 0.0 for value in values.ravel().tolist()]
    return np.reshape(rounded, values.shape)
