"""Estimates for the missing values of a series, before any model has been learned."""

from dataclasses import replace

import numpy as np

from rulenet.estimators.series.past import Timeline
from rulenet.ruleset.conditions import Floats
from rulenet.ruleset.decisions import Amounts

ROUNDS = 4


def with_gaps_estimated(
    line: Timeline, seasons: tuple[str, ...], bounds: Amounts
) -> Timeline:
    """Fill each gap with the trend and the seasons, plus what the last value adds.

    Drawing a line to the next value would give that value away.
    """
    gaps = np.flatnonzero(np.isnan(line.values))
    if not len(gaps := gaps[gaps > line.known[0]]):
        return line
    usual = _trend_and_seasons(line, seasons)
    excess, last = line.values - usual, line.last_known(gaps)
    products = excess[1:] * excess[:-1]
    has_pair = ~np.isnan(products)
    variance = np.sum(excess[:-1][has_pair] ** 2)
    persistence = np.clip(products[has_pair].sum() / variance, 0, 1) if variance else 1
    filled = line.values.copy()
    filled[gaps] = usual[gaps] + excess[last] * persistence ** (gaps - last)
    return replace(line, filled=filled.clip(bounds.low, bounds.high))


def _trend_and_seasons(line: Timeline, seasons: tuple[str, ...]) -> Floats:
    """Fit a straight line and a mean for each season in turn (backfitting)."""
    known, usual = line.known, np.zeros(len(line.values))
    steps = np.arange(len(usual)) - known.mean()
    for _ in range(ROUNDS):
        rest = (line.values - usual)[known]
        usual += rest.mean() + steps * (steps[known] @ rest) / np.sum(steps[known] ** 2)
        for name in seasons:
            group, rest = (
                line.calendar[name].astype(np.intp),
                (line.values - usual)[known],
            )
            counts = np.bincount(group[known], minlength=32)
            means = np.bincount(group[known], rest, 32) / counts.clip(1)
            # Keep a season only if it explains far more than chance would (an F test).
            within = np.var(rest - means[group[known]])
            if counts @ means**2 > 3 * np.count_nonzero(counts) * within:
                usual += means[group]
    return usual
