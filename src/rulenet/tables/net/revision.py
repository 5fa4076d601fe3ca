"""Small changes to chosen rules: a test fewer, a sharper bound, or a slope more."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulenet.tables.net.conditions import Bound, Condition
from rulenet.tables.net.library import roundest
from rulenet.tables.net.output import Layer, Singles
from rulenet.tables.net.search import Rule, Search

SOFTNESS_NATS = 0.4
CUT_NATS = 2.0  # For picking the best of all cuts.
CUT_LEEWAY = 0.2  # The loss that a rounder threshold may add.

State = tuple[list[Rule], Layer]


def simplify(
    search: Search, rules: list[Rule], layer: Layer, price: float, places: Iterable[int]
) -> State:
    """Drop a test from each rule at `places`, or sharpen a bound, while that pays."""
    rules, slopes, curves = list(rules), layer.fit.slopes.copy(), layer.fit.curves
    held, weights = layer.held.copy(), layer.weights.copy()
    for place in places:
        row = place + 1
        for _ in range(2 * len(rules[place].condition)):
            pull, curve = weights[row] @ slopes, weights[row] ** 2 @ curves + 1e-12
            options = list(_simpler(search, rules[place], held[row], pull, curve))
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


def _simpler(
    search: Search, rule: Rule, held: Singles, pull: Singles, curve: Singles
) -> Iterator[tuple[Rule, float]]:
    """Yield rules one step simpler, each with the nats that it saves."""
    condition, nats = rule
    for place, test in enumerate(condition):
        before, after = condition[:place], condition[place + 1 :]
        if before or after:
            saved = nats / (len(condition) - 1)
            yield Rule(before + after, nats - saved), saved
        if not isinstance(test, Bound):
            continue
        if test.margin:
            reach = test.margin / 8
            threshold = roundest(test.threshold - reach, test.threshold + reach)
            sharp = test._replace(threshold=threshold, margin=0.0)
            yield Rule((*before, sharp, *after), nats), SOFTNESS_NATS
        rest = search.held(before + after)
        extra = rest * (curve * (rest / 2 - held) - pull)  # If the bound holds.
        best = _best_cut(search, test, extra)
        if best != test:
            yield Rule((*before, best, *after), nats), -CUT_NATS


def _best_cut(search: Search, test: Bound, extra: NDArray[Any]) -> Bound:
    """Find the sharp bound whose rows have the least `extra` loss."""
    order, values, ends = search.ranking(test.column)
    if len(values) < 2:
        return test
    losses = extra[order].cumsum(dtype=np.float64)[ends] * (-1 if test.is_above else 1)
    best = int(losses.argmin())
    worse = np.r_[-1, np.flatnonzero(losses > losses[best] + CUT_LEEWAY), len(losses)]
    at = worse.searchsorted(best)
    threshold = roundest(float(values[worse[at - 1] + 1]), float(values[worse[at]]))
    return test._replace(threshold=threshold, margin=0.0)


def extend(search: Search, rules: list[Rule], layer: Layer, price: float) -> State:
    """Give rules a gentle slope along more columns, for tuning to shape."""
    if not search.lines:
        return rules, layer
    held, weights, lines = layer.held.copy(), layer.weights.copy(), search.line_held
    pulls = weights @ layer.fit.slopes * held
    curves = weights**2 @ layer.fit.curves * held**2
    totals = curves.sum(axis=1, keepdims=True) + np.float32(1e-9)
    means = curves @ lines.T / totals
    slopes = pulls @ lines.T - means * pulls.sum(axis=1, keepdims=True)
    spreads = (curves @ (lines**2).T - means**2 * totals).clip(0) + 0.25
    gains = slopes**2 / spreads / 2
    # A slope serves all classes at once, and adds no weight.
    nats = search.library.usual_nats / layer.loss.outputs**0.5
    longer = []
    for row, (condition, before) in enumerate(rules, 1):
        sides = {(t.column, t.is_above) for t in condition if isinstance(t, Bound)}
        room = max(search.max_tests - len(condition), 0)
        added: Condition = ()
        for best in np.argsort(-gains[row], kind="stable")[:room]:
            line, is_above = search.lines[best], bool(slopes[row, best] > 0)
            if gains[row, best] > price * nats and (line.column, is_above) not in sides:
                end = line.threshold + line.margin * (-1 if is_above else 1)
                added += (Bound(line.column, is_above, end, 2 * line.margin),)
        total = held[row].sum()
        held[row] *= search.held(added)
        weights[row] *= min(total / (held[row].sum() + 1e-9), 2 ** len(added))
        longer.append(Rule(condition + added, before + nats * len(added)))
    return longer, Layer(layer.loss, held, layer.ridges, weights).refit(3)
