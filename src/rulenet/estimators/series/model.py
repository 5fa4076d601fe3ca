"""What a forecaster has learned of one series, and its predictions."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
lazy from scipy.signal import lfilter

from rulenet.estimators.series.clock import Indices
from rulenet.estimators.series.past import Layout, Timeline
from rulenet.ruleset.base import Rule
from rulenet.ruleset.conditions import Floats, Tests, strength
from rulenet.ruleset.decisions import Amounts
from rulenet.ruleset.ruleset import RuleSet
from rulenet.ruleset.text import comparisons
from rulenet.ruleset.variables import Linear

MAX_AHEAD = 10_000
MAX_VALUE = 1e100
FILLING_ROUNDS = 24
BLOCK_CELLS = 2**22
LEVELS = np.linspace(0, 0.99, 100)  # The shares that `Spread.quantiles` stand for.


class Spread(NamedTuple):
    """How far off the forecasts of a backtest were.

    An error is taken as a size, times a growth, times a draw from the quantiles.
    """

    size: Floats  # A constant, a slope on the prediction, and a least value.
    growth: Floats  # For 1, 2, ... steps ahead.
    quantiles: Floats

    def size_at(self, predicted: Floats) -> Floats:
        constant, slope, least = self.size
        return np.maximum(constant + slope * predicted, least)


class WeightedRule(NamedTuple):
    tests: Tests
    weight: float
    coverage: float  # The share of training's steps at which it held.
    mean: float  # The mean value at those.


@dataclass(frozen=True)
class Learned:
    """A linear part, and rules that add to it. The first rule is the bias."""

    layout: Layout
    terms: tuple[tuple[int, float], ...]  # The slope of each lag, and of some drivers.
    rules: tuple[WeightedRule, ...]
    bounds: Amounts
    tail: Timeline  # The last steps of training, from which a forecast may go on.
    spread: Spread | None = None
    # If not, the last known value stands in for a missing one, as in format 2.
    predicts_gaps: bool = True

    @cached_property
    def rule_set(self) -> RuleSet:
        bias, *others = self.rules
        terms = tuple(term for term in self.terms if term[1])
        rules = [Rule((), {0: Linear(bias.weight, terms)})]
        rules += [Rule(rule.tests, {0: rule.weight}) for rule in others]
        return RuleSet(self.layout.variables, tuple(rules), self.bounds)

    @cached_property
    def used_columns(self) -> set[int]:
        tests = (test for rule in self.rule_set.rules for test in comparisons(rule))
        return {t.column for t in tests} | {c for c, slope in self.terms if slope}

    def at(self, line: Timeline, steps: Indices) -> Floats:
        """Predict some steps, each from the values before it."""
        lags = self.layout.lags
        parts = [
            self._predict(line, p, line.lagged(p, lags)) for p in blocks(steps, lags)
        ]
        return np.concatenate([[], *parts])

    def onwards(self, line: Timeline, starts: Indices, count: int) -> Floats:
        """Forecast `count` steps from each start, each from the predictions before."""
        lagged = line.lagged(starts, self.layout.lags)
        paths = np.empty((len(starts), count))
        for ahead in range(count):
            steps = (starts + ahead).clip(max=len(line.ticks) - 1)
            paths[:, ahead] = self._predict(line, steps, lagged).clip(
                -MAX_VALUE, MAX_VALUE
            )
            lagged = np.column_stack([paths[:, ahead], lagged[:, :-1]])
        return paths

    def with_gaps_filled(self, line: Timeline) -> Timeline:
        """Put a prediction in the place of each missing value.

        All gaps are predicted at once, and each round carries them a step further.
        """
        gaps = np.flatnonzero(np.isnan(line.values[: line.end]))
        gaps = gaps[gaps >= line.known[0] + self.layout.lags]
        line = replace(line, filled=line.filled.copy())
        for _ in range(FILLING_ROUNDS if self.predicts_gaps else 0):
            if np.array_equal(predicted := self.at(line, gaps), line.filled[gaps]):
                break
            line.filled[gaps] = predicted
        return line

    def staged(self, line: Timeline, steps: Indices) -> Iterator[Floats]:
        """Predict with the first 0, 1, 2, ... rules. Each later one adds its mean."""
        cells = self.layout.cells(line, steps, line.lagged(steps, self.layout.lags))
        total = Linear(0, self.terms).of(cells, len(steps))
        total += sum(rule.weight * rule.coverage for rule in self.rules)
        for rule in self.rules:
            held = strength(rule.tests, cells, len(steps))
            total = total + rule.weight * (held - rule.coverage)
            yield self._bounded(total[:, None], line, steps)[:, 0]

    def interval(
        self, line: Timeline, steps: Indices, predicted: Floats, level: float
    ) -> Floats:
        """Give the low and high ends for the predictions of some steps."""
        if self.spread is None:
            raise ValueError("this model has no intervals: fit it again to get them")
        ahead = steps - line.last_known(steps)
        growth = self._growth(self.spread.growth, int(ahead.max(initial=1)))
        quantile = np.interp(level, LEVELS, self.spread.quantiles)
        reach = quantile * growth[ahead - 1] * self.spread.size_at(predicted)
        ends = np.column_stack([predicted - reach, predicted + reach])
        return self._bounded(ends, line, steps)

    def _growth(self, tested: Floats, count: int) -> Floats:
        """Go on beyond the backtest as the errors grew, or as the lags pass them on."""
        last = len(tested)
        if count <= last:
            return tested
        slopes = np.array([slope for _, slope in self.terms[: self.layout.lags]])
        with np.errstate(over="ignore", invalid="ignore"):
            echoes = lfilter([1], [1, *-slopes], np.eye(1, count)[0])
            variances = np.cumsum(np.square(echoes))
            passed_on = np.sqrt(variances[last:] / variances[last - 1])
        half = (last + 1) // 2
        power = np.log(tested[-1] / tested[half - 1]) / np.log(max(last / half, 1.5))
        grown = (np.arange(last + 1, count + 1) / last) ** min(power, 1)
        return np.append(tested, tested[-1] * np.fmax(passed_on, grown))

    def _predict(self, line: Timeline, steps: Indices, lagged: Floats) -> Floats:
        cells = self.layout.cells(line, steps, lagged)
        sums = self.rule_set.combined(cells, len(steps))
        return self._bounded(sums, line, steps)[:, 0]

    def _bounded(self, amounts: Floats, line: Timeline, steps: Indices) -> Floats:
        """Keep rows of amounts on training's side of 0, until the series leaves it."""
        is_free = steps > line.first_steps[-1 if self.bounds.low[0] == 0 else 1]
        kept = amounts.clip(self.bounds.low, self.bounds.high)
        return np.where(is_free[:, None], amounts, kept)


def blocks(steps: Indices, lags: int) -> Iterator[Indices]:
    """Split steps, so that their lags take little memory at a time."""
    size = BLOCK_CELLS // (lags + 16)
    return (steps[start : start + size] for start in range(0, len(steps), size))
