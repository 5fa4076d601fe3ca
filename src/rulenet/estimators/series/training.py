"""From a series to a linear part, the rules that mend it, and its intervals."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rulenet.estimators.progress import Progress, shares
from rulenet.estimators.series.clock import Indices
from rulenet.estimators.series.gaps import with_gaps_estimated
from rulenet.estimators.series.model import LEVELS, Learned, Spread, WeightedRule
from rulenet.estimators.series.past import Layout, Timeline
from rulenet.estimators.series.selection import (
    LEAST_ROWS,
    Addition,
    Regression,
    lag_slopes,
)
from rulenet.ruleset.conditions import Among, Bound, Cells, Comparison, Floats, strength
from rulenet.ruleset.decisions import Amounts
from rulenet.ruleset.text import comparisons
from rulenet.ruleset.variables import UNSEEN, Variable
lazy from rulenet.estimators.net.trainable import NetRegressor

MOST_ROWS, MOST_CELLS = 2**15, 2**23  # Of the sample that is learned from.
SEARCHED_RULES = 15
ROUNDING = 1.001  # Round numbers may cost this factor in squared error.
BACKTESTS = 3
MOST_STARTS = 400  # Of the forecasts in one backtest.


@dataclass(frozen=True)
class KnownSteps:
    """Steps of a series to learn from."""

    line: Timeline
    layout: Layout
    bounds: Amounts
    steps: Indices

    @cached_property
    def values(self) -> Floats:
        return self.line.values[self.steps]

    @cached_property
    def lagged(self) -> Floats:
        return self.line.lagged(self.steps, self.layout.lags)

    @cached_property
    def cells(self) -> Cells:
        return self.layout.cells(self.line, self.steps, self.lagged)

    @cached_property
    def trust(self) -> Floats:
        """Count a step less after a gap, and at levels where errors are large."""
        even = np.ones(len(self.steps))
        errors = Regression(self.values, self.lagged, even).errors
        constant, slope, least = _size(self.values - errors, errors, 0)
        sizes = np.maximum(constant + slope * (self.values - errors), least)
        gaps = self.steps - self.line.last_known(self.steps)
        trust = (sizes.mean() / sizes if least else even) / np.sqrt(gaps)
        return trust / trust.mean()

    @cached_property
    def regression(self) -> Regression:
        return Regression(self.values, self.lagged, self.trust)

    def columns(self, candidates: list[Addition]) -> Floats:
        columns = np.empty((len(candidates), len(self.steps)))
        for place, (tests, column, _) in enumerate(candidates):
            held = strength(tests, self.cells, len(self.steps))
            columns[place] = held if column is None else self.cells(column)
        return columns.T


def train(
    line: Timeline,
    layout: Layout,
    bounds: Amounts,
    max_rules: int,
    generator: np.random.Generator,
    keep: Callable[[Learned], None],
    progress: Progress | None,
) -> None:
    """Hand `keep` a quick model and then the whole one.

    RuleNet searches for rules only if there is a `progress` to report to.
    """
    line = with_gaps_estimated(line.part(0, line.end), layout.seasons, bounds)
    steps = line.examples(layout.lags)
    if len(steps) > (most := min(MOST_ROWS, MOST_CELLS // len(layout.variables))):
        steps = np.sort(generator.choice(steps, most, replace=False))
    examples = KnownSteps(line, layout, bounds, steps)
    found = list(_listed(examples))
    chosen, errors = _chosen(examples, found, max_rules)
    keep(learned := _weighed(examples, chosen))
    if len(line.known) <= np.ptp(line.known):
        # In use the model fills gaps itself, so it must learn from lags like those.
        examples = replace(examples, line=learned.with_gaps_filled(line))
        chosen, errors = _chosen(examples, found, max_rules)
    if progress and errors.any():
        found += _searched(examples, errors, generator, progress)
        chosen, _ = _chosen(examples, found, max_rules)
    learned = _weighed(examples, chosen)
    keep(replace(learned, spread=_spread(examples, chosen, learned)))


def _chosen(
    examples: KnownSteps, found: list[Addition], max_rules: int
) -> tuple[list[Addition], Floats]:
    """Give the candidates that pay, and the errors that they leave."""
    regression, dust = examples.regression, 1e-9 * np.abs(examples.values).max()
    if regression.errors.std() <= dust:
        return [], np.zeros(0)
    places, errors = regression.choose(found, examples.columns(found), max_rules)
    return [found[p] for p in places], errors / examples.trust * (errors.std() > dust)


def _listed(examples: KnownSteps) -> Iterator[Addition]:
    """List what needs no search: each season, and each driver at each delay."""
    layout = examples.layout
    for column in *range(len(layout.seasons)), *layout.driver_columns:
        variable, cells = layout.variables[column], examples.cells(column)
        if column in layout.driver_columns and variable.categories is None:
            yield Addition(column=column)
            continue
        values, counts = np.unique(cells[cells > UNSEEN], return_counts=True)
        for value, count in zip(values.tolist(), counts, strict=True):
            if LEAST_ROWS <= count <= len(cells) - LEAST_ROWS:
                yield Addition((Among(column, (value,)),))
        if variable.name == "weekday":
            yield Addition((Bound(column, True, 5.0),))
        if LEAST_ROWS <= counts.sum() <= len(cells) - LEAST_ROWS:  # Any but a blank.
            yield Addition((Among(column, (), True),))


def _searched(
    examples: KnownSteps,
    errors: Floats,
    generator: np.random.Generator,
    progress: Progress,
) -> Iterator[Addition]:
    """Let RuleNet look for rules in what the errors still hold."""
    layout = examples.layout
    # A driver's older values may have slopes, but would only slow the search.
    older = {column for column, (_, lag) in layout.driver_columns.items() if lag > 1}
    rows = pd.DataFrame(
        {
            str(column): pd.Series(examples.cells(column)).astype(
                float if variable.categories is None else "category"
            )
            for column, variable in enumerate(layout.variables)
            if column not in older and not variable.name.endswith("er_mean")
        }
    )
    searches = [(rows, errors, 1), (rows, errors, 2)]
    if seasons := len(layout.seasons):  # The lags hide much of a season in the errors.
        searches.append((rows.iloc[:, :seasons], examples.values, 1))
    for (X, y, tests), stage in zip(
        searches, shares(progress, len(searches)), strict=True
    ):
        seed = int(generator.integers(2**31))
        net = NetRegressor(max_rules=SEARCHED_RULES, max_tests=tests, random_state=seed)
        found = net.fit(X, y, examples.trust**2, progress=stage).rule_set()
        for rule in found.rules[1:]:
            own = tuple(_own(t, found.variables[t.column]) for t in comparisons(rule))
            yield Addition(own, is_searched=True)


def _own(test: Comparison, variable: Variable) -> Comparison:
    """Translate a test of the search's table, whose names and labels are our places."""
    if isinstance(test, Among) and (labels := variable.categories) is not None:
        places: Any = [labels[int(value)] for value in test.values]
        return Among(
            int(variable.name), tuple(places), test.is_negated, test.if_missing
        )
    return test._replace(column=int(variable.name), if_missing=0.0)


def _weighed(examples: KnownSteps, candidates: list[Addition]) -> Learned:
    """Weigh the candidates, fit the lags to what they leave, and round all numbers."""
    line, layout, values = examples.line, examples.layout, examples.values
    columns = examples.columns(candidates)
    tests = sum(len(each.tests) or 1 for each in candidates)
    weights = [float(f"{w:.4g}") for w in examples.regression.weigh(columns, tests)]
    rest = values - columns @ weights
    slopes = lag_slopes(examples.lagged, rest, examples.trust)
    allowed = ROUNDING * np.var(rest - examples.lagged @ slopes)
    rounded = (slopes.round(digits) for digits in range(2, 12))
    slopes = next(
        (r for r in rounded if np.var(rest - examples.lagged @ r) <= allowed), slopes
    )
    errors = rest - examples.lagged @ slopes
    bias = np.average(errors, weights=examples.trust**2)
    digits = 3 - int(np.floor(np.log10(errors.std() + 1e-9 * abs(bias) or 1)))
    terms = list(zip(layout.lag_columns, (slopes + 0.0).tolist(), strict=True))
    rules = [WeightedRule((), round(float(bias), digits), 1.0, float(values.mean()))]
    for candidate, weight, held in zip(candidates, weights, columns.T, strict=True):
        if candidate.column is not None:
            terms.append((candidate.column, weight))
        elif held.any():
            mean = float(values @ held / held.sum())
            rules.append(
                WeightedRule(candidate.tests, weight, float(held.mean()), mean)
            )
    tail = line.part(line.end - layout.lags, line.end)
    drivers = np.where(layout.is_number, line.steady_drivers, line.drivers)
    tail = replace(tail, values=tail.filled, drivers=drivers[-layout.lags :].copy())
    return Learned(layout, tuple(terms), tuple(rules), examples.bounds, tail)


def _size(predicted: Floats, errors: Floats, least_t: float) -> Floats:
    """Fit the size of errors as a line in the prediction, if its t is large enough."""
    sizes, level = np.abs(errors), predicted - predicted.mean()
    squares, excess = float(level @ level), sizes - sizes.mean()
    slope = float(level @ excess) / squares if np.ptp(level) else 0.0
    if abs(slope) * squares <= least_t * np.linalg.norm(level * excess):
        slope = 0.0
    return np.array([sizes.mean() - slope * predicted.mean(), slope, sizes.mean() / 2])


def _spread(
    examples: KnownSteps, candidates: list[Addition], learned: Learned
) -> Spread:
    """Forecast the later half of the series, with weights learned before each part."""
    line, steps = examples.line, examples.steps
    fitted = learned.at(line, steps)
    size = _size(fitted, examples.values - fitted, 3)
    size[2] += 1e-12 * np.abs(examples.values).max() + 1e-300
    spread = Spread(size, np.ones(1), LEVELS)
    parts = np.array_split(np.arange(len(steps) // 2, len(steps)), BACKTESTS)
    reach = int(np.clip(min(3 * examples.layout.lags, len(steps) // 8), 1, 48))
    found = []
    for part in filter(len, parts):
        earlier = _weighed(replace(examples, steps=steps[: part[0]]), candidates)
        starts = np.unique(line.last_known(steps[part]) + 1)
        starts = starts[starts >= steps[0]][:: len(part) // MOST_STARTS + 1]
        paths = earlier.onwards(line, starts, reach)
        later = np.append(line.values, [np.nan] * reach)[
            starts[:, None] + np.arange(reach)
        ]
        found.append(np.abs(later - paths) / spread.size_at(paths))
    misses = pd.DataFrame(np.concatenate(found))
    means = misses.mean().ffill().fillna(1).to_numpy().clip(1e-9)
    growth, drawn = np.maximum.accumulate(means), (misses / means).to_numpy()
    quantiles = np.quantile(drawn[~np.isnan(drawn)], LEVELS)
    # Forecasts from nearby starts share their errors, so few of them are independent.
    independent = len(misses) / (growth / growth[0]) ** 2
    growth = growth * (1 + 1.5 / independent.clip(1))
    return Spread(size, growth, quantiles)
