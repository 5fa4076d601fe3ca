"""Small changes to chosen rules: a test fewer, a sharper bound, or a slope more."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulenet.estimators.net.conditions import Bound, Condition
from rulenet.estimators.net.library import roundest
from rulenet.estimators.net.output import Layer, Singles
from rulenet.estimators.net.search import Rule, Search

SOFTNESS_NATS = 0.4
CUT_NATS = 2.0  # For picking the best of all cuts.
BEND_RIDGE = 0.06
BOLDNESS = 2  # A new slope is steeper than Newton's step, as other rules will adapt.
CUT_LEEWAY = 0.2  # The loss that a rounder threshold may add.

State = tuple[list[Rule], Layer]


def simplify(
    search: Search,
    rules: list[Rule],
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


def _shorter(rule: Rule) -> Iterator[tuple[Rule, float]]:
    """Yield the rule without each test, and the nats that this saves."""
    condition, nats = rule
    for place in range(len(condition) if len(condition) > 1 else 0):
        saved = nats / (len(condition) - 1)
        yield Rule(condition[:place] + condition[place + 1 :], nats - saved), saved


def _sharper(
    search: Search, rule: Rule, held: Singles, pull: Singles, curve: Singles
) -> Iterator[tuple[Rule, float]]:
    """Yield the rule with each bound made sharp, and the nats that this saves."""
    condition, nats = rule
    for place, test in enumerate(condition):
        if not isinstance(test, Bound):
            continue
        before, after = condition[:place], condition[place + 1 :]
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
    if not search.bends:
        return rules, layer
    held, weights = layer.held.copy(), layer.weights.copy()
    bends = np.array([search.truth(bend) for bend in search.bends]).T
    pulls = weights @ layer.fit.slopes * held
    curves = weights**2 @ layer.fit.curves * held**2
    totals = curves.sum(axis=1, keepdims=True) + np.float32(1e-9)
    means = curves @ bends / totals
    slopes = pulls @ bends - means * pulls.sum(axis=1, keepdims=True)
    spreads = curves @ np.square(bends, out=bends) - means**2 * totals
    steps = slopes / (spreads.clip(0) + BEND_RIDGE)
    gains = steps.clip(0) * slopes / 2
    # A slope serves all classes at once, and adds no weight.
    nats = search.library.usual_nats / layer.loss.outputs**0.5
    longer = []
    for row, (condition, before) in enumerate(rules, 1):
        sides = {(t.column, t.is_above) for t in condition if isinstance(t, Bound)}
        added: Condition = ()
        for best in np.argsort(-gains[row], kind="stable"):
            is_full = len(condition + added) >= search.max_tests
            if is_full or gains[row, best] <= price * nats:
                break
            bend = search.bends[best]
            if (bend.column, bend.is_above) not in sides:
                sides.add((bend.column, bend.is_above))
                added += (_eased(bend, min(BOLDNESS * float(steps[row, best]), 1)),)
        total = held[row].sum()
        held[row] *= search.held(added)
        weights[row] *= min(total / (held[row].sum() + 1e-9), 2 ** len(added))
        longer.append(Rule(condition + added, before + nats * len(added)))
    return longer, Layer(layer.loss, held, layer.ridges, weights).refit(3)


def _eased(bend: Bound, step: float) -> Bound:
    """Let a bound fall from the same point, but only `step` times as fast."""
    margin = bend.margin / step
    shift = (bend.margin - margin) * (1 if bend.is_above else -1)
    return bend._replace(threshold=bend.threshold + shift, margin=margin)


def thin(search: Search, rules: list[Rule], layer: Layer) -> State:
    """Make room in the half of the full rules that can best spare a test."""
    rules, held, weights = list(rules), layer.held.copy(), layer.weights.copy()
    offers = []
    for row, rule in enumerate(rules, 1):
        if len(rule.condition) >= max(search.max_tests, 2):
            options = list(_shorter(rule))
            others = np.array([search.held(each.condition) for each, _ in options])
            curve = weights[row] ** 2 @ layer.fit.curves
            scales = others @ (curve * held[row]) / (others**2 @ curve + 1e-9)
            costs = (others * scales[:, None] - held[row]) ** 2 @ curve
            best = int(costs.argmin())
            offers.append((costs[best], row, options[best][0], scales[best]))
    for _, row, rule, scale in sorted(offers)[: len(offers) // 2]:
        rules[row - 1], held[row] = rule, search.held(rule.condition)
        weights[row] *= scale
    return rules, Layer(layer.loss, held, layer.ridges, weights).refit(3)
