"""Choosing the rules: add the best, drop those that no longer pay, evolve each again."""

from collections.abc import Iterator

import numpy as np

from rulenet.tables.net.knobs import K
from rulenet.tables.net.output import BIAS_RIDGE, Layer, Loss
from rulenet.tables.net.search import Rule, Search

State = tuple[list[Rule], Layer]


def bias_only(loss: Loss) -> Layer:
    held = np.ones((1, len(loss.counts)), np.float32)
    weights = np.zeros((1, loss.outputs), np.float32)
    return Layer(loss, held, np.array([BIAS_RIDGE], np.float32), weights).refit(
        20, 1e-6
    )


def grow(search: Search, layer: Layer, max_rules: int) -> Iterator[State]:
    """Yield the rules and their layer after each step."""
    rules: list[Rule] = []
    loss = layer.loss
    search.pool.prices[:] *= K.price
    ridge = K.ridge if loss.classes else K.rridge
    for sweep in range(int(K.passes) + 1):
        failures = 0
        while len(rules) < max_rules and failures < 2:
            if not loss.classes:
                total = loss.counts.sum()
                loss.noise = max(
                    2
                    * layer.fit.loss
                    * loss.noise
                    / max(total - 2 * len(rules), total / 4),
                    1e-5,
                )
                layer = Layer(
                    loss, layer.held, layer.ridges[:, 0], layer.weights
                ).refit(1)
            rule, _ = search.best(layer, ridge, K.effort * (1 + 3 * failures))
            larger = layer.plus(search.held(rule), ridge * search.ridge(rule)).refit(3)
            if larger.cost + search.price(rule) < layer.cost:
                rules, layer, failures = [*rules, rule], larger, 0
            else:
                failures += 1
            yield rules, layer
        if sweep == K.passes:
            break
        for rule in list(rules):
            place = rules.index(rule)
            others = rules[:place] + rules[place + 1 :]
            smaller = layer.without(place + 1).refit(2)
            new, _ = search.best(
                smaller, ridge, K.effort, rule, layer.weights[place + 1]
            )
            options = [
                (layer.cost + search.price(rule), rules, layer),
                (smaller.cost, others, smaller),
            ]
            if new != rule:
                other = smaller.plus(search.held(new), ridge * search.ridge(new)).refit(
                    3
                )
                options.append((other.cost + search.price(new), [*others, new], other))
            _, rules, layer = min(options, key=lambda option: option[0])
            yield rules, layer
