"""From a series to a linear part, and the rules that mend it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression, RidgeCV

from rulenet.estimators.net.estimators import RuleNetRegressor
from rulenet.estimators.net.measured import MeasuredRules, weighted_rules
from rulenet.estimators.progress import Progress, shares
from rulenet.estimators.series.past import Floats
from rulenet.ruleset.conditions import Tests, strength
from rulenet.ruleset.decisions import Amounts
from rulenet.ruleset.ruleset import RuleSet
from rulenet.ruleset.variables import Variable

# The search has picked its rules for fitting these very rows. So for each test, a rule
# must earn this much of its squared t statistic, and is taken to owe this much to luck.
PRICE, LUCK = 10, 3
CANDIDATES = 15
RIDGES = np.logspace(-9, 1, 21)
ROUNDING = 1.001  # Round numbers may cost this factor in squared error.


class Problem(NamedTuple):
    target: str
    values: Floats
    lagged: Floats
    rows: pd.DataFrame  # What rules test.
    seasons: int  # How many of its first columns are the calendar's.


def train(
    problem: Problem,
    max_rules: int,
    generator: np.random.Generator,
    keep: Callable[[Floats, MeasuredRules], None],
    progress: Progress,
) -> None:
    """Hand `keep` the linear part alone, and then the whole model."""
    _, values, lagged, rows, seasons = problem
    linear = LinearRegression().fit(lagged, values).predict(lagged)
    errors = values - linear
    trust = _trust(linear, errors)
    keep(*_finished(problem, trust, [], np.zeros(0)))
    if errors.std() <= 1e-9 * np.abs(values).max():
        return
    searches = [(rows, errors, 1), (rows, errors, 2)]
    if seasons:  # The lags carry much of a season, and hide it in the errors.
        searches.append((rows.iloc[:, :seasons], values, 1))
    found: list[Tests] = []
    stages = shares(progress, len(searches))
    for (X, y, tests), stage in zip(searches, stages, strict=True):
        seed = int(generator.integers(2**31))
        net = RuleNetRegressor(max_rules=CANDIDATES, max_tests=tests, random_state=seed)
        rules = net.fit(X, y, trust**2, progress=stage).rule_set().rules
        found += [rule.tests for rule in rules[1:]]
    keep(*_finished(problem, trust, *_chosen(problem, trust, found, max_rules)))


def _trust(linear: Floats, errors: Floats) -> Floats:
    """Count a step less where errors are large, as they often are at high levels."""
    level, sizes = linear[:, None], np.abs(errors)
    if not sizes.any():
        return np.ones(len(sizes))
    expected = LinearRegression().fit(level, sizes).predict(level)
    return sizes.mean() / expected.clip(sizes.mean() / 2)


def _chosen(
    problem: Problem, trust: Floats, found: list[Tests], max_rules: int
) -> tuple[list[Tests], Floats]:
    """Choose and weigh rules by what they add to the lags and to each other."""
    _, values, lagged, rows, _ = problem
    held = _held(rows, found)[:, 1:] * trust[:, None]
    ones = np.ones((len(values), 1))
    basis = np.linalg.qr(np.hstack([ones, lagged - values.mean()]) * trust[:, None])[0]
    target = (values - values.mean()) * trust
    errors = target = target - basis @ (basis.T @ target)
    novel = apart = held - basis @ (basis.T @ held)
    tests = np.array([len(condition) for condition in found])
    chosen: list[int] = []
    while found and len(chosen) < max_rules:
        # White's variance, since a few large errors must not make a rule.
        variance = errors**2 @ novel**2
        is_new = (novel**2).sum(axis=0) > 1e-6 * (held**2).sum(axis=0)
        gains = is_new * (errors @ novel) ** 2 / variance.clip(1e-300) - PRICE * tests
        if gains.max() <= 0:
            break
        chosen.append(best := int(gains.argmax()))
        unit = novel[:, best] / np.linalg.norm(novel[:, best])
        errors = errors - unit * (unit @ errors)
        novel = novel - np.outer(unit, unit @ novel)
    if not chosen:
        return [], np.zeros(0)
    weights = np.linalg.lstsq(apart[:, chosen], target)[0]
    luck = LUCK * tests[chosen].sum() * np.mean(errors**2)
    weights *= max(1 - luck / (target @ target - errors @ errors), 0.25)  # James-Stein.
    return [found[place] for place in chosen], weights


def _finished(
    problem: Problem, trust: Floats, conditions: list[Tests], weights: Floats
) -> tuple[Floats, MeasuredRules]:
    """Fit the linear part to what the rules leave, and round all numbers."""
    target, values, lagged, rows, _ = problem
    held = _held(rows, conditions)
    weights = np.array([float(f"{weight:.3g}") for weight in weights])
    rest = values - held[:, 1:] @ weights
    slopes = _slopes(lagged, rest, trust**2)
    errors = rest - lagged @ slopes
    bias = np.average(errors, weights=trust**2)
    digits = 3 - int(np.floor(np.log10(errors.std() + 1e-9 * abs(bias) or 1)))
    overlap = (held.T @ held / len(held)).clip(0, 1)
    outputs = np.array([round(float(bias), digits), *weights])[:, None]
    rules = weighted_rules([(), *conditions], outputs, [False] * len(outputs))
    rule_set = RuleSet(
        tuple(map(Variable, rows.columns)), rules, Amounts(), target=target
    )
    importances = np.zeros(rows.shape[1])
    for tests, spread in zip(
        conditions, abs(weights) * held.std(axis=0)[1:], strict=True
    ):
        np.add.at(importances, [test.column for test in tests], spread / len(tests))
    importances /= importances.sum() or 1
    covered = held > 0
    means = values @ covered / covered.sum(axis=0)
    return slopes, MeasuredRules(
        rule_set, covered.mean(axis=0), means, overlap, importances
    )


def _slopes(lagged: Floats, values: Floats, counts: Floats) -> Floats:
    """Regress on the lags, leaning to "same as last time" where they show little."""
    scale = lagged.std() or 1
    ridge = RidgeCV(alphas=RIDGES * counts.sum())
    ridge.fit((lagged - lagged.mean()) / scale, (values - lagged[:, 0]) / scale, counts)
    slopes = ridge.coef_ + np.eye(1, lagged.shape[1])[0]
    allowed = ROUNDING * np.var(values - lagged @ slopes)
    rounded = (slopes.round(digits) for digits in range(2, 12))
    return next((r for r in rounded if np.var(values - lagged @ r) <= allowed), slopes)


def _held(rows: pd.DataFrame, conditions: list[Tests]) -> Floats:
    cells = rows.to_numpy(float).T.__getitem__
    return np.array([strength(each, cells, len(rows)) for each in ((), *conditions)]).T
