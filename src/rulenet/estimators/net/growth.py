"""Choosing the rules: add the best, tune them all, replace the weakest, and repeat."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from rulenet.estimators.net.model import Floats
from rulenet.estimators.net.output import Layer, Singles, is_twin
from rulenet.estimators.net.revision import State, extend, simplify, thin
from rulenet.estimators.net.search import Rule, Search
from rulenet.estimators.net.tuning import tune

OFFSPRING = 2000  # For each rule. Searches after a failure get more.
FAILURES = 3
PRICE = 0.7  # The loss that a nat of description must remove, on a noisy table.
FIRST_SHARE = 0.7  # Of the nats of naming a column.
TRIFLE = 2e-4  # The share of a guess's loss that any rule must remove.
BREVITY = 0.6  # Candidates are ranked by their gain over their length to this power.
LENGTH_RIDGE = 0.5  # What each further test adds to a weight's penalty.
LEAST_RIDGE = 0.05
DEGREES = 10  # Of freedom, of the weights' Student prior.
CAUTION_FOR_ONE, CAUTION_FOR_MANY = 2, 0.8  # Rules were picked for their weights' size.
ROUNDS = 2
KEPT = 0.8  # The share of the rules that outlives a round.
IN_DEMAND = 3  # The median worth of rules that are too few for their table.
SCARCE, SWAPS = 8, 4  # At this median worth, rules swap tests so many times.
DECISIVE = 0.6  # A rule that leaves less of the cost is placed exactly, at once.
ENOUGH_ROWS = 100  # With fewer, even a true rule may look like luck.


class Growth:
    """Rules under a layer, and how far the table lets them be trusted."""

    def __init__(
        self,
        search: Search,
        rules: list[Rule],
        layer: Layer,
        max_rules: int,
        ridge: float = 1.0,
    ) -> None:
        self.search, self.rules, self.layer = search, rules, layer
        self.max_rules = max_rules
        self.ridge = ridge  # The inverse of a usual weight's square.
        # Many classes have to share the few rules, and so need longer ones.
        self.full_price = PRICE * min(3 / layer.loss.outputs, 1) ** 0.7
        self.price, self.first_nats = self.full_price, 0.0
        self.best_gain = math.inf if rules else 0.0
        self._adapt()

    def begin(self) -> Iterator[State]:
        """Find a first set of rules, yielding the state after each step."""
        yield from self._fill()
        yield self._tune()

    def improve(self, is_rehearsed: bool) -> Iterator[State]:
        """Replace the weakest rules: once, and again if all are in demand.

        On real rows alone a weak rule is likely luck, so its first test is priced too.
        """
        if not is_rehearsed:
            self.first_nats = FIRST_SHARE * self.search.library.column_nats
        for _ in range(1 if is_rehearsed else ROUNDS):
            yield from self._prune(math.ceil(self.max_rules * KEPT))
            yield from self._fill()
            self._extend()
            yield self._tune()
            if not self._is_crowded(IN_DEMAND):
                break
        if self.search.bends and not is_rehearsed and self._is_crowded(SCARCE):
            for _ in range(SWAPS):
                self.rules, self.layer = thin(self.search, self.rules, self.layer)
                self._extend()
                yield self._tune()
        # Sharpening comes last, since tuning cannot move a sharp bound.
        yield self._simplify(range(len(self.rules)), may_sharpen=True)
        yield from self._prune(self.max_rules)

    def is_chance(self) -> bool:
        """Say whether no rule has done better than the best would do on noise."""
        loss = self.layer.loss
        luck = self.search.library.usual_nats + (min(loss.outputs, 5) + 1) / 2
        return bool(loss.counts.sum() >= ENOUGH_ROWS and self.best_gain < luck)

    def _fill(self) -> Iterator[State]:
        failures = 0
        while len(self.rules) < self.max_rules and failures < FAILURES:
            failures = 0 if self._add(OFFSPRING * (1 + 3 * failures)) else failures + 1
            yield self.rules, self.layer

    def _add(self, offspring: int) -> bool:
        """Add the best candidate that pays its price, if there is one."""
        search, layer = self.search, self.layer
        ridge = self.ridge * (1 + LENGTH_RIDGE)
        rules = search.candidates(layer, ridge, self.price, offspring)
        held = np.array([search.held(rule.condition) for rule in rules])
        ridges = self.ridge * _stiffness(rules)
        values = layer.gains(held, ridges) - self._prices(rules)
        self.best_gain = max(self.best_gain, values.max())
        # Else a rule that only joins two shorter ones would beat each of them.
        values /= _lengths(rules) ** BREVITY
        for best in np.argsort(-values, kind="stable")[: (values > 0).sum()]:
            if not is_twin(held[best], layer.held, 0.99):
                self.layer = layer.plus(held[best], ridges[best]).refit(2)
                self.rules = [*self.rules, rules[best]]
                if self.layer.cost < DECISIVE * layer.cost:
                    self._simplify([len(self.rules) - 1], may_sharpen=True)
                else:
                    self._adapt()
                return True
        return False

    def _is_crowded(self, worth: float) -> bool:
        """Say whether no place is free, and a usual rule has this worth."""
        is_full = len(self.rules) == self.max_rules
        return is_full and bool(np.median(self._worths()) >= worth)

    def _extend(self) -> None:
        self.rules, self.layer = extend(self.search, self.rules, self.layer, self.price)

    def _tune(self) -> State:
        self.rules, self.layer = tune(self.search, self.rules, self.layer)
        return self._simplify(range(len(self.rules)), not self.search.is_soft)

    def _simplify(self, places: Iterable[int], may_sharpen: bool) -> State:
        self.rules, self.layer = simplify(
            self.search, self.rules, self.layer, self.price, places, may_sharpen
        )
        self._adapt()
        return self.rules, self.layer

    def _prune(self, most: int) -> Iterator[State]:
        """Drop the least worthy rules, down to `most` and until all pay their price."""
        while self.rules:
            worths = self._worths()
            worst = int(worths.argmin())
            if len(self.rules) <= most and worths[worst] > 0:
                break
            self.layer = self.layer.without(worst + 1).refit(2)
            self.rules = self.rules[:worst] + self.rules[worst + 1 :]
            yield self.rules, self.layer

    def _adapt(self) -> None:
        """Estimate the usual size of a weight, by its evidence, and the noise.

        Under a Student prior, a weight that is clearly large is shrunk little.
        """
        layer, loss = self.layer, self.layer.loss
        squares, freedom = layer.weights[1:] ** 2, layer.freedom()
        stiffness = _stiffness(self.rules)[:, None]
        sizes = self.ridge * stiffness * (squares + layer.variances()[1:])
        shares = stiffness * (DEGREES + 1) / (DEGREES + sizes)
        caution = CAUTION_FOR_ONE if loss.outputs == 1 else CAUTION_FOR_MANY
        ridge = (caution * freedom + 1) / (float((shares * squares).sum()) + 1)
        self.ridge = max(ridge, LEAST_RIDGE)
        if loss.classes:  # Where few rows are missed, luck gains less.
            scatter = float((layer.fit.slopes**2).sum(axis=0) @ (1 / loss.counts))
            expected = float(layer.fit.curves.sum()) + 1e-9
            self.price = self.full_price * math.sqrt(min(scatter / expected, 1))
        else:
            rows, squared = float(loss.counts.sum()), 2 * layer.fit.loss * loss.noise
            loss.noise = max(squared / max(rows - 2 * freedom, rows / 4), 1e-6)
        ridges = np.concatenate([layer.ridges[:1], self.ridge * shares])
        self.layer = Layer(loss, layer.held, ridges, layer.weights).refit(1)

    def _worths(self) -> Floats:
        return self.layer.worths()[1:] - self._prices(self.rules)

    def _prices(self, rules: list[Rule]) -> Floats:
        least = TRIFLE * self.layer.loss.of_guessing() + self.price * self.first_nats
        return least + self.price * np.array([rule.nats for rule in rules])


def _lengths(rules: list[Rule]) -> Singles:
    return np.array([len(rule.condition) for rule in rules], np.float32)


def _stiffness(rules: list[Rule]) -> Singles:
    return (_lengths(rules) - 1) * np.float32(LENGTH_RIDGE) + 1
