"""Measures of predictions, each with a 95% interval.

The intervals come from a jackknife: the rows are dealt into blocks, and a measure is
worked out again without each block in turn. So an array of `Replicates` holds first
the figure for all rows, and then one for each block that is left out.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulenet.ruleset.conditions import Floats
from rulenet.workflows.facts import Estimate

Replicates = Floats
Flags = NDArray[np.bool_]
LEAST_CHANCE = 1e-15  # So that a sure mistake costs much, but not infinitely much.


@dataclass(frozen=True)
class Jackknife:
    blocks: NDArray[np.intp]  # Each row's, counted from 0 with none left empty.
    weights: Floats

    @cached_property
    def count(self) -> int:
        return int(self.blocks.max()) + 1

    def total(self, values: Any, bins: Any = 0, size: int = 1) -> Replicates:
        """Add up the rows' weighted values, in each of `size` bins."""
        places, amounts = self.blocks * size + bins, self.weights * values
        sums = np.bincount(places, amounts, self.count * size).reshape(-1, size)
        whole = sums.sum(axis=0)
        return np.vstack([whole, whole - sums])

    def mean(self, values: Any, among: Any = 1.0) -> Replicates:
        return (self.total(values * among) / self.total(among))[:, 0]

    def ranking(
        self, chances: Floats, is_event: Flags
    ) -> tuple[Replicates, Replicates]:
        """Give the area under the ROC curve, and the average precision."""
        levels = np.unique(chances[is_event])
        # Odd bins hold the chances that an event has, and even bins those between.
        lower = levels.searchsorted(chances)
        bins, size = 2 * lower + (np.append(levels, 2)[lower] == chances), len(levels)
        events = self.total(is_event, lower * is_event, size)
        others = self.total(~is_event, bins, 2 * size + 1)
        below, rest = others.cumsum(axis=1)[:, :-1:2], others.sum(axis=1, keepdims=True)
        shares = events / events.sum(axis=1, keepdims=True)
        auc = (shares * (below + others[:, 1::2] / 2) / rest).sum(axis=1)
        found = events[:, ::-1].cumsum(axis=1)[:, ::-1]
        precision = found / (found + rest - below).clip(LEAST_CHANCE)
        return auc, (shares * precision).sum(axis=1)

    def calibration_slope(self, chances: Floats, is_event: Flags) -> Replicates:
        """Regress the events on the log odds, by Newton's method (Cox, 1958)."""
        odds = np.log(chances.clip(1e-6)) - np.log((1 - chances).clip(1e-6))
        line, failed = np.zeros(2), np.full(self.count + 1, np.nan)
        events, others = odds[is_event], odds[~is_event]
        if events.min(initial=99) >= others.max(initial=-99) or odds.std() < 0.2:
            return failed  # The slope is infinite, or there is no spread to show it.
        for _ in range(25):
            fitted = (1 + np.tanh((line[0] + line[1] * odds) / 2)) / 2
            miss, bend = is_event - fitted, fitted * (1 - fitted)
            terms = miss, miss * odds, bend, bend * odds, bend * odds**2
            g0, g1, h00, h01, h11 = (self.total(term)[:, 0] for term in terms)
            steps = np.array([h11 * g0 - h01 * g1, h00 * g1 - h01 * g0])
            steps /= h00 * h11 - h01**2
            if np.abs(steps[:, 0]).max() < 1e-4:
                return line[1] + steps[1]  # One step is enough for a block left out.
            line += steps[:, 0]
        return failed


def share(replicates: Replicates, cases: int, remark: str = "") -> Estimate | None:
    """Give a share with Wilson's interval. `cases` serve where all replicates agree."""
    value, reach = float(replicates[0].clip(0, 1)), _reach(replicates)
    if np.isnan(value):
        return None
    is_varied = reach > 1e-9 and 0 < value < 1
    pull = reach**2 / (value * (1 - value)) if is_varied else 1.96**2 / max(cases, 1)
    half = (pull * value * (1 - value) + pull**2 / 4) ** 0.5
    low, high = ((value + pull / 2 + sign * half) / (1 + pull) for sign in (-1, 1))
    return Estimate(value, min(max(low, 0), value), max(min(high, 1), value), remark)


def amount(replicates: Replicates, remark: str = "") -> Estimate | None:
    """Give a figure that is never negative, with an interval even in its logarithm."""
    if not np.isfinite(value := float(replicates[0])):
        return None
    factor = float(np.exp(min(_reach(replicates) / value, 5))) if value else 1.0
    return Estimate(value, value / factor, value * factor, remark)


def figure(replicates: Replicates, remark: str = "") -> Estimate | None:
    value, reach = float(replicates[0]), _reach(replicates)
    return (
        None
        if np.isnan(value)
        else Estimate(value, value - reach, value + reach, remark)
    )


def _reach(replicates: Replicates) -> float:
    """Give half the width of a 95% interval."""
    others = replicates[1:][np.isfinite(replicates[1:])]
    if (freedom := len(others) - 1) < 1:
        return 0.0
    student = 1.96 + 2.37 / freedom + 2.82 / freedom**2 + 2.56 / freedom**3  # His t.
    return float(student * others.std() * freedom**0.5)
