"""The output layer: a weight from every input to every action, and how it learns.

Its inputs are rules, which signal 1 when they fire, or the bits of a bare network.
Weights are in units in which a success is worth 1. Vasilyev's paper does not number its
equations, so each is quoted beside its code, with its section.
"""

import math
from typing import Annotated, Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from rulenet.checks import Parameters, Probability, Rate, Within
from rulenet.compiled.jit import compiled
from rulenet.compiled.rng import Rng
from rulenet.core.loop import Floats, Step
from rulenet.learner.recipe import Settings
from rulenet.learner.rulebook import Rulebook
from rulenet.learner.state import MAX_STATISTIC, Saved, Statistic
from rulenet.storage.file import Arrays
from rulenet.tasks.base import Indices

OutputRule = Literal["accumulation", "bucket_brigade", "delta"]
Penalty = Annotated[float, Within(-1, 0)]
ACCUMULATION, BUCKET_BRIGADE, DELTA = range(3)
SUCCESS, FAILURE = range(2)
GAIN, LAST_ERROR = range(2)
SETTLING = 1000  # Greedy successes in a row that halve c.
# A weight that `set_rules` was not given is filled in by `complete_weights`.
WEIGHT = Statistic(np.nan, is_signed=True, per_action=True)
PACE = {"output_pace": Saved((2,), start=(1.0, 0.0))}


class OutputSettings(NamedTuple):
    rule: int
    outcomes: tuple[float, float]  # r, for a SUCCESS and a FAILURE.
    first_rate: float
    min_rate: float
    max_rate: float
    on_rise: float  # What the rate is multiplied by when the error rises.
    on_fall: float
    is_joint: bool  # Whether only the sum of the weights means anything.


@compiled
class Credit(NamedTuple):
    """The paper's table t: each weight's share of a payment that is still to come.

    It is empty between trials, so it is never saved.
    """

    shares: Floats  # [input, action, outcome]
    is_listed: NDArray[np.bool_]
    links: Indices  # Rows of input and action.
    size: Indices  # One number: the rows in use.

    def add(self, source: int, action: int, share: float) -> None:
        if not self.is_listed[source, action]:
            self.is_listed[source, action] = True
            self.links[self.size[0], 0], self.links[self.size[0], 1] = source, action
            self.size[0] += 1
        for outcome in SUCCESS, FAILURE:
            self.shares[source, action, outcome] += share

    def fade(self, outcomes: tuple[float, float]) -> None:
        """λ is not known until the trial ends, so keep a share for each outcome."""
        for link in range(self.size[0]):
            source, action = self.links[link, 0], self.links[link, 1]
            self.shares[source, action, SUCCESS] *= abs(outcomes[SUCCESS])
            self.shares[source, action, FAILURE] *= abs(outcomes[FAILURE])

    def cancel(self, source: int, action: int) -> None:
        for outcome in SUCCESS, FAILURE:
            self.shares[source, action, outcome] = 0.0


@compiled
class OutputLayer(NamedTuple):
    """`active` always lists the inputs that take part in a step."""

    weights: Floats  # [input, action]
    signals: Floats  # x, for each input: 1 unless the learner writes another.
    settings: OutputSettings
    pace: Floats  # The rate's GAIN so far, and the LAST_ERROR.
    credit: Credit
    streak: Indices  # One number: the greedy trials since one failed, if it is kept.

    def response(self, active: Indices, action: int) -> float:
        """w·x as a mean, since a sum over many inputs would saturate f."""
        total = 0.0
        for source in active:
            total += self.weights[source, action] * self.signals[source]
        return total / max(1, len(active))

    def strongest(self, source: int) -> int:
        """Give the action of an input's largest weight."""
        weights, best = self.weights[source], 0
        for action in range(len(weights)):
            if weights[action] > weights[best]:
                best = action
        return best

    def learn(self, active: Indices, step: Step) -> None:
        """Take each step of an explore trial. For delta, `approach` first."""
        outcome = SUCCESS if step.reward > 0 else FAILURE
        if self.settings.rule == ACCUMULATION:
            self.accumulate(active, step, outcome)
        elif self.settings.rule == BUCKET_BRIGADE:
            self.pass_back(active, step, outcome)
        if step.is_last:
            self.adapt(step.number + outcome)

    def accumulate(self, active: Indices, step: Step, outcome: int) -> None:
        """Section 3.2, accumulation, with f = tanh and λ = |r|."""
        self.credit.fade(self.settings.outcomes)  # λ^(l−k)
        slope = 1 - math.tanh(self.response(active, step.action)) ** 2
        self.owe(active, step.action, slope)  # ∇out = f'(w·x) x
        if step.is_last:  # w ← w + s Σ c λ^(l−k) ∇out
            self.settle(outcome, np.sign(self.settings.outcomes[outcome]))

    def pass_back(self, active: Indices, step: Step, outcome: int) -> None:
        """Section 3.2, the bucket brigade: each winner pays the one before it."""
        bid = self.response(active, step.action)
        self.approach(active, step.action, 0.0)  # Δw_k = −d, where d = c w_k × A_k
        # Δw_(k−1) = ‖d‖ x, less a tax. Else a detour would be worth a shortcut.
        self.settle(SUCCESS, self.settings.outcomes[SUCCESS] * bid)
        self.owe(active, step.action, 1.0)
        if step.is_last:  # Δw_l = r x_l
            self.settle(outcome, self.settings.outcomes[outcome])

    def approach(self, active: Indices, action: int, target: float) -> None:
        """The delta rule: move an action's response toward a target."""
        rate, response = self.rate(), self.response(active, action)
        for source in active:
            held = response if self.settings.is_joint else self.weights[source, action]
            self.shift(source, action, rate * (target - held) * self.signals[source])

    def owe(self, active: Indices, action: int, slope: float) -> None:
        for source in active:
            self.credit.add(source, action, slope * self.signals[source])

    def settle(self, outcome: int, amount: float) -> None:
        """Pay each weight its share of c times `amount`, and empty the table."""
        credit, payment = self.credit, self.rate() * amount
        for link in range(credit.size[0]):
            source, action = credit.links[link, 0], credit.links[link, 1]
            self.shift(source, action, payment * credit.shares[source, action, outcome])
            credit.cancel(source, action)
            credit.is_listed[source, action] = False
        credit.size[0] = 0

    def shift(self, source: int, action: int, change: float) -> None:
        """Weights that diverge still stay within what a model file may hold."""
        weight = self.weights[source, action] + change
        self.weights[source, action] = min(max(weight, -MAX_STATISTIC), MAX_STATISTIC)

    def rate(self) -> float:
        """Give c. It falls while greedy play succeeds, so that the weights settle."""
        return self.adapted_rate() / (1 + self.streak[0] / SETTLING)

    def adapted_rate(self) -> float:
        settings = self.settings
        rate = settings.first_rate * self.pace[GAIN]
        return min(max(rate, settings.min_rate), settings.max_rate)

    def adapt(self, error: float) -> None:
        """A trial's error is the number of its steps that brought no success."""
        settings, last = self.settings, self.pace[LAST_ERROR]
        if error != last and settings.min_rate < settings.max_rate:
            factor = settings.on_rise if error > last else settings.on_fall
            self.pace[GAIN] = self.adapted_rate() * factor / settings.first_rate
        self.pace[LAST_ERROR] = error

    def randomize(self, source: int, rng: Rng) -> None:
        """Section 4's covering: w_ij = rand."""
        for action in range(self.weights.shape[1]):
            self.weights[source, action] = rng.uniform()

    def inherit(self, source: int, first: int, second: int) -> None:
        """Section 4's crossover, w_ij = (w_ij + w_kj) / 2, or its copying of a parent.

        Credit that the slot's previous rule had earned in this trial is cancelled.
        """
        weights = self.weights
        for action in range(weights.shape[1]):
            total = weights[first, action] + weights[second, action]
            weights[source, action] = total / 2
            self.credit.cancel(source, action)


class OutputParameters(Parameters):
    """The output layer's parameters, with the symbols of Vasilyev's paper.

    Attributes:
        output_rate: c, at the start. At 0 the output rule changes no weight.
        rate_adaptation: Whether c "rises_with_error" from one trial to the next, as
            in the paper, or "falls_with_error", or stays as it is ("off").
        rate_increase: γ_incr.
        rate_decrease: γ_decr.
        min_output_rate: c_min. The bounds widen to take in `output_rate`.
        max_output_rate: c_max.
        success_signal: r at the end of a trial that pays. Credit shrinks by this
            factor with each step back. By default 0.3 for accumulation, which
            rewards detours too, and 0.9 for the bucket brigade.
        failure_signal: r at the end of any other trial.
    """

    output_rate: Probability = 0.1
    rate_adaptation: Literal["rises_with_error", "falls_with_error", "off"] = "off"
    rate_increase: Annotated[float, Within(1, 10)] = 1.05
    rate_decrease: Rate = 0.7
    min_output_rate: Rate = 0.0001
    max_output_rate: Rate = 0.9
    success_signal: Rate | None = None
    failure_signal: Penalty = -0.6

    def _check_together(self) -> None:
        super()._check_together()
        if self.min_output_rate > self.max_output_rate:
            raise ValueError("min_output_rate cannot be above max_output_rate")


def usual_success(rule: OutputRule) -> float:
    return 0.3 if rule == "accumulation" else 0.9


def output_layer(given: Settings, arrays: Arrays, is_joint: bool) -> OutputLayer:
    """Wrap a state's `WEIGHT` and `PACE`."""
    low = high = rate = given.output_rate
    if rate and given.rate_adaptation != "off":
        low, high = min(rate, given.min_output_rate), max(rate, given.max_output_rate)
    on_rise, on_fall = given.rate_increase, given.rate_decrease
    if given.rate_adaptation == "falls_with_error":
        on_rise, on_fall = on_fall, on_rise
    settings = OutputSettings(
        get_args(OutputRule).index(given.output_rule),
        (given.success_signal, given.failure_signal),
        rate,
        low,
        high,
        on_rise,
        on_fall,
        is_joint,
    )
    weights = arrays["weight"]
    credit = Credit(
        np.zeros((*weights.shape, 2)),
        np.zeros(weights.shape, np.bool_),
        np.zeros((weights.size, 2), np.int64),
        np.zeros(1, np.int64),
    )
    signals, streak = np.ones(len(weights)), arrays.get("streak", np.zeros(1, np.int64))
    return OutputLayer(
        weights, signals, settings, arrays["output_pace"], credit, streak
    )


def strongest_actions(book: Rulebook) -> Indices:
    """The action that users see for a rule is that of its largest weight."""
    return book.statistics["weight"].argmax(axis=1)


def complete_weights(
    book: Rulebook, lead: Any = 1.0, has_advocates: bool = False
) -> None:
    """Where weights are not given, let a rule's action `lead` the others.

    A genome then holds its strongest action if rules advocate one, and else the first.
    """
    weights = book.statistics["weight"]
    is_own_action = book.genomes[:, :1] == np.arange(weights.shape[1])
    given = np.where(is_own_action, lead, np.where(lead > 0, 0, lead - 1))
    np.copyto(weights, given, where=np.isnan(weights))
    book.genomes[:, 0] = strongest_actions(book) * has_advocates
