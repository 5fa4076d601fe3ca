"""Making rules fit to read: round numbers, no idle test, the most telling first."""

import math

import numpy as np

from rulenet.estimators.net.columns import Cells
from rulenet.estimators.net.conditions import Bound, Condition, Test, merged, strength
from rulenet.estimators.net.library import roundest
from rulenet.estimators.net.model import Floats
from rulenet.estimators.net.output import Layer, is_twin

COMMON = 0.6  # A rule that holds more often is better put the other way round.
NEGLIGIBLE = 0.05  # A difference in how far a test holds.


def tidied(
    conditions: list[Condition], layer: Layer, fitted: Cells, real: Cells
) -> tuple[list[Condition], Layer]:
    """Simplify conditions on the `real` rows. The layer is over the `fitted` ones."""
    kept, places, held, weights = [], [0], [layer.held[0]], layer.weights.copy()
    for place, condition in enumerate(conditions, 1):
        tests = (_rounded(test, real[test.column]) for test in merged(condition))
        simple = _without_idle_tests(tuple(tests), real)
        holds = strength(simple, fitted.__getitem__, fitted.shape[1]).astype(np.float32)
        is_common = holds @ layer.loss.counts > COMMON * layer.loss.counts.sum()
        if is_common and (other := _opposite(simple, real)):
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


def round_weights(layer: Layer, centre: float, scale: float) -> Floats:
    """Give the weights in the target's units, with no digit that hardly matters."""
    loss = layer.loss
    weights = layer.weights.astype(np.float64)
    if not loss.classes:
        weights *= scale
        weights[0] += centre
        return _to_digits(weights, math.sqrt(loss.noise) * scale / 20)
    # The bias has a digit more than the rules, so that sums do not tie.
    if loss.outputs == 1:
        bias = ((weights[0] - 0.005).round(2) + 0.005).round(3)
        return np.vstack([bias, weights[1:].round(2)])
    weights -= np.sort(weights, axis=1)[:, [(loss.outputs - 1) // 2]]
    rounded = weights.round(1) + 0.0
    rounded[0] = (layer.held.mean(axis=1) @ (weights - rounded) + rounded[0]).round(3)
    return rounded


def telling_order(overlap: Floats, weights: Floats) -> list[int]:
    """Order rules so that the first few can best stand in for all. The bias leads."""
    if weights.shape[1] > 1:
        weights = weights - weights.mean(axis=1, keepdims=True)
    weights = weights / (np.abs(weights[1:]).max(initial=0) or 1)
    weights[0] = 0
    left, order = overlap.copy(), [0]
    while len(order) < len(left):
        last = left[order[-1]]
        left = left - np.outer(last, last) / max(last[order[-1]], 1e-12)
        gains = ((left @ weights) ** 2).sum(axis=1) / left.diagonal().clip(1e-12)
        gains[order] = -1
        order.append(int(gains.argmax()))
    return order


def _rounded(test: Test, cells: Cells) -> Test:
    if not isinstance(test, Bound):
        return test
    present = cells[~np.isnan(cells)]
    below, above = present[present <= test.threshold], present[present > test.threshold]
    if len(below) and len(above):
        sharp = test._replace(
            threshold=roundest(float(below.max()), float(above.min())), margin=0.0
        )
        if np.abs(sharp.truth(cells) - test.truth(cells)).max() < NEGLIGIBLE:
            return sharp
    if not test.margin:
        return test
    threshold, margin = _to_digits(
        np.array([test.threshold, test.margin]), test.margin / 4
    ).tolist()
    return test._replace(threshold=threshold, margin=margin)


def _opposite(condition: Condition, cells: Cells) -> Condition | None:
    """Give the opposite of a lone test, where that reads as well."""
    if len(condition) != 1:
        return None
    (test,) = condition
    has_missing = bool(np.isnan(cells[test.column]).any())
    if isinstance(test, Bound):
        if test.or_missing if test.margin else has_missing and not test.or_missing:
            return None
        return (test._replace(is_above=not test.is_above, or_missing=False),)
    if not test.is_negated:
        return None
    or_missing = has_missing and not test.or_missing
    return (test._replace(is_negated=False, or_missing=or_missing),)


def _without_idle_tests(condition: Condition, cells: Cells) -> Condition:
    """Drop tests that change nothing, or only scale a rule alike on all rows."""
    whole = strength(condition, cells.__getitem__, cells.shape[1])
    if not whole.any():
        return ()
    for test in condition:
        others = tuple(each for each in condition if each is not test)
        rest = strength(others, cells.__getitem__, cells.shape[1])
        if np.abs(rest / rest.max() - whole / whole.max()).max() < NEGLIGIBLE:
            condition = others
    return condition


def _to_digits(values: Floats, precision: float) -> Floats:
    digits = -math.floor(math.log10(max(precision, 1e-300)))
    rounded = [round(value, digits) + 0.0 for value in values.ravel().tolist()]
    return np.reshape(rounded, values.shape)
