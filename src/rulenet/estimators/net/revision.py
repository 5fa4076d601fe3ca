"""Small changes to chosen rules: a test fewer, or a sharper bound."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulenet.estimators.columns import between
from rulenet.estimators.net.conditions import Candidate, Singles, Threshold
from rulenet.estimators.net.output import Layer
from rulenet.estimators.net.search import RuleSearch

SOFTNESS_NATS = 0.4
CUT_NATS = 2.0  # For picking the best of all cuts.

State = tuple[list[Candidate], Layer]


def simplify(
    search: RuleSearch,
    rules: list[Candidate],
    layer: Layer,
    price: float,
    places: Iterable[int],
    may_sharpen: bool,
) -> State:
    """Drop a test from each rule at `places`, or sharpen a bound, while that pays."""
    rules, slopes, curves = list(rules), layer.fit.slopes.copy(), layer.fit.curves
    held, weights = layer.held.copy(), layer.weights.copy()
    for place in places:
        row = place + 1
        for _ in range(2 * len(rules[place].condition)):
            pull, curve = weights[row] @ slopes, weights[row] ** 2 @ curves + 1e-12
            options = list(_shorter(rules[place]))
            if may_sharpen:
                options += _sharper(search, rules[place], held[row], pull, curve)
            if not options:
                break
            others = np.array([search.held(rule.condition) for rule, _ in options])
            # Each is scaled and shifted to stand in for the rule as well as it can.
            means = others @ curve / curve.sum()
            centred = others - means[:, None]
            mean = held[row] @ curve / curve.sum()
            scales = centred @ (curve * held[row]) / (centred**2 @ curve + 1e-9)
            changes = centred * scales[:, None] - (held[row] - mean)
            costs = changes**2 @ curve / 2 - changes @ pull
            costs -= price * np.array([saved for _, saved in options])
            best = int(costs.argmin())
            if costs[best] >= 0:
                break
            slopes -= curves * np.outer(weights[row], changes[best])
            weights[0] += weights[row] * (mean - scales[best] * means[best])
            weights[row] *= scales[best]
            rules[place], held[row] = options[best][0], others[best]
    return rules, Layer(layer.loss, held, layer.ridges, weights).refit(3)


def _shorter(rule: Candidate) -> Iterator[tuple[Candidate, float]]:
    """Yield the rule without each test, and the nats that this saves."""
    condition, nats = rule
    for place in range(len(condition) if len(condition) > 1 else 0):
        saved = nats / (len(condition) - 1)
        yield Candidate(condition[:place] + condition[place + 1 :], nats - saved), saved


def _sharper(
    search: RuleSearch, rule: Candidate, held: Singles, pull: Singles, curve: Singles
) -> Iterator[tuple[Candidate, float]]:
    """Yield the rule with each bound made sharp, and the nats that this saves."""
    condition, nats = rule
    for place, test in enumerate(condition):
        if not isinstance(test, Threshold):
            continue
        before, after = condition[:place], condition[place + 1 :]
        if test.margin:
            sharp = test._replace(margin=0.0)
            yield Candidate((*before, sharp, *after), nats), SOFTNESS_NATS
        rest = search.held(before + after)
        extra = rest * (curve * (rest / 2 - held) - pull)  # If the bound holds.
        best = _best_cut(search, test, extra, rest)
        if best != test:
            yield Candidate((*before, best, *after), nats), -CUT_NATS


def _best_cut(
    search: RuleSearch, test: Threshold, extra: NDArray[Any], rest: Singles
) -> Threshold:
    """Find the sharp bound whose rows have the least `extra` loss.

    Enough of the real rows that pass the `rest` of its rule must lie on each side.
    """
    order, values, ends = search.ranking(test.column)
    rows = (search.sample.real_counts * (rest > 0))[order].cumsum()
    is_open = np.minimum(rows, rows[-1:] - rows)[ends] > search.demands.least_rows - 0.5
    if not is_open.any():
        return test
    losses = extra[order].cumsum(dtype=np.float64)[ends] * (-1 if test.is_above else 1)
    best = int(np.where(is_open, losses, np.inf).argmin())
    threshold = between(float(values[best]), float(values[best + 1]))
    return test._replace(threshold=threshold, margin=0.0)
