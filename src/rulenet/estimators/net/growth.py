"""Choosing the rules: add the best, tune them all, replace the weakest, and repeat."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from rulenet.estimators.net.conditions import Candidate, Floats, Singles
from rulenet.estimators.net.output import Layer, is_twin
from rulenet.estimators.net.prior import adapted, stiffness
from rulenet.estimators.net.revision import State, simplify
from rulenet.estimators.net.search import RuleSearch
from rulenet.estimators.net.tuning import tune

EFFORTS = 1, 4, 8  # A search that fails is tried again with the next.
PRICE = 0.7  # The loss that a nat of description must remove, on a noisy table.
FIRST_SHARE = 0.7  # Of the nats of naming a column.
FREE_NATS = 2.5  # Among very many columns luck gains nearly all the other nats.
TRIFLE = 3e-4  # The share of a guess's loss that any rule must remove.
TRIFLE_TAUGHT = 9e-4  # Made-up rows would pay for any number of tiny rules.
NUMBERS_PRICE = 1.5  # A factor for further tests, as outliers let luck gain more.
TAUGHT_PRICE = 3  # That for classes, where made-up rows count for many real ones.
BREVITY = 0.6  # Candidates are ranked by their gain over their length to this power.
ROOMY = 30  # With fewer rules than this, each has to say more.
FIRST_RULES = 20  # More would only be pruned again.
EXCHANGES = 24  # The most, of rules that are too few for their table.
EXCHANGE_EFFORT = 2
KEPT = 0.7  # The share of the rules that outlives a round.
DECISIVE = 0.6  # A rule that leaves less of the cost is placed exactly, at once.
STRONG = 12  # The worth of a rule that is beyond doubt.
SPARSE_FOR_CLASSES, SPARSE_FOR_NUMBERS = 0.75, 0.85  # Such rules' share of all worth.
ENOUGH_ROWS = 100  # With fewer, even a true rule may look like luck.


class Growth:
    """Rules under a layer, and how far the table lets them be trusted."""

    def __init__(
        self,
        search: RuleSearch,
        rules: list[Candidate],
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
        self.trifle = TRIFLE
        self.test_factor = 1 if search.sample.classes else NUMBERS_PRICE
        self.best_gain = math.inf if rules else 0.0
        self._adapt()

    def begin(self) -> Iterator[State]:
        """Find a first set of rules, yielding the state after each step."""
        yield from self._fill(min(self.max_rules, FIRST_RULES))
        yield self._tune()

    def improve(self, is_taught: bool) -> Iterator[State]:
        """Replace the weakest rules: then, if there is no room, try each in turn.

        On real rows alone a weak rule is likely luck, so its first test is priced too.
        """
        if is_taught:
            self.trifle = TRIFLE_TAUGHT
            self.test_factor = (
                TAUGHT_PRICE if self.search.sample.classes else NUMBERS_PRICE
            )
        else:
            nats = self.search.library.column_nats
            self.first_nats = max(FIRST_SHARE * nats, 2 * (nats - FREE_NATS))
        yield from self._prune(math.ceil(self.max_rules * KEPT))
        yield from self._fill(self.max_rules)
        yield self._tune()
        is_full = len(self.rules) == self.max_rules
        for _ in range(EXCHANGES // self.max_rules if is_full else 0):
            before = self.layer
            yield from map(self._exchange, self.rules)
            yield self._tune()
            gain = before.loss(before.scores).loss - self.layer.fit.loss
            if gain < TRIFLE * before.loss.of_guessing():
                break
        # Sharpening comes last, since tuning cannot move a sharp bound.
        yield self._simplify(range(len(self.rules)), may_sharpen=True)
        yield from self._prune(self.max_rules)

    def is_sparse(self) -> bool:
        """Say whether a few rules that are beyond doubt do nearly all the work."""
        worths = self.layer.worths()[1:]
        share = SPARSE_FOR_CLASSES if self.search.sample.classes else SPARSE_FOR_NUMBERS
        return bool(worths[worths > STRONG].sum() > share * worths.sum())

    def is_chance(self) -> bool:
        """Say whether no rule has done better than the best would do on noise."""
        loss = self.layer.loss
        luck = self.search.library.usual_nats + (min(loss.outputs, 5) + 1) / 2
        return bool(loss.counts.sum() >= ENOUGH_ROWS and self.best_gain < luck)

    def _fill(self, most: int) -> Iterator[State]:
        failures = 0
        while len(self.rules) < most and failures < len(EFFORTS):
            failures = 0 if self._add(EFFORTS[failures]) else failures + 1
            yield self.rules, self.layer

    def _add(self, effort: int) -> bool:
        """Add the best candidate that pays its price, if there is one."""
        search, layer = self.search, self.layer
        ridge = self.ridge * float(stiffness([2])[0])
        rules = search.candidates(layer, ridge, self.price * self.test_factor, effort)
        rules += search.slopes(self.rules, layer)
        held = np.array([search.held(rule.condition) for rule in rules])
        ridges = self.ridge * stiffness(_lengths(rules))
        gains, weights = layer.gains(held, ridges)
        values = self._values(rules, held, weights[0], gains)
        self.best_gain = max(self.best_gain, values.max())
        # Else a rule that only joins two shorter ones would beat each of them.
        values /= np.power(_lengths(rules), BREVITY * min(self.max_rules / ROOMY, 1))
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

    def _exchange(self, rule: Candidate) -> State:
        """Give a rule's place to another, if that suits the rest better."""
        rules, layer, place = self.rules, self.layer, self.rules.index(rule)
        self._drop(place)
        if self._add(EXCHANGE_EFFORT):
            self._simplify([len(rules) - 1], not self.search.demands.is_soft)
            gain = layer.loss(layer.scores).loss - self.layer.fit.loss
            if gain > self.price * (self.rules[-1].nats - rule.nats):
                return self.rules, self.layer
        self.rules, self.layer = rules, layer
        self._adapt()
        return self.rules, self.layer

    def _drop(self, place: int) -> None:
        self.layer = self.layer.without(place + 1).refit(2)
        self.rules = self.rules[:place] + self.rules[place + 1 :]

    def _tune(self) -> State:
        self.rules, self.layer = tune(self.search, self.rules, self.layer)
        return self._simplify(range(len(self.rules)), not self.search.demands.is_soft)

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
            self._drop(worst)
            yield self.rules, self.layer

    def _adapt(self) -> None:
        """Estimate afresh the usual size of a weight, and how much luck can gain."""
        self.layer, self.ridge = adapted(self.layer, _lengths(self.rules), self.ridge)
        self.price = self.full_price * self.layer.loss.luck(self.layer.fit)

    def _worths(self) -> Floats:
        layer = self.layer
        held, weights = layer.held[1:], layer.weights[1:, 0]
        return self._values(self.rules, held, weights, layer.worths()[1:])

    def _values(
        self, rules: list[Candidate], held: Singles, weights: Singles, gains: Floats
    ) -> Floats:
        """Take each rule's price from its gain. Failing a demand costs all."""
        demands, conditions = self.search.demands, [rule.condition for rule in rules]
        least = (
            self.trifle * self.layer.loss.of_guessing() + self.price * self.first_nats
        )
        prices = least + self.test_factor * self.price * np.array(
            [rule.nats for rule in rules]
        )
        is_allowed = demands.allow(conditions, held, weights, self.search.sample)
        values = gains / demands.scepticism(conditions) - prices
        return np.where(is_allowed, values, -np.inf)


def _lengths(rules: list[Candidate]) -> list[int]:
    return [len(rule.condition) for rule in rules]
