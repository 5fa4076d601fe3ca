"""Choosing and weighing what may be added to the lags: rules, and drivers' slopes."""

from typing import NamedTuple

import numpy as np

from rulenet.ruleset.conditions import Floats, Tests

# The search has picked its rules for fitting these very rows. So for each test, such a
# rule must earn this much of its squared t statistic.
PRICE = 10
LUCK = 3  # How much of that statistic each test is taken to owe to luck.
LEAST_ROWS = 3
SHORTLIST = 12
RIDGES = np.logspace(-9, 2, 23)


class Addition(NamedTuple):
    """A rule's tests, or else the column of a driver that may have a slope."""

    tests: Tests = ()
    column: int | None = None
    is_searched: bool = False  # Whether it was found by looking at the values.


class Regression:
    """Weighted least squares of the values on the lags, and on any further columns."""

    def __init__(self, values: Floats, lagged: Floats, trust: Floats) -> None:
        self.trust = trust[:, None]
        centred = np.column_stack([np.ones(len(values)), lagged - values.mean()])
        basis, sizes, _ = np.linalg.svd(centred * self.trust, full_matrices=False)
        self.basis = basis[:, sizes > 1e-12 * sizes[0]]
        self.errors = self.apart(values[:, None] - values.mean())[:, 0]

    def apart(self, columns: Floats) -> Floats:
        """Give what the lags do not already say of each column."""
        weighted = columns * self.trust
        return weighted - self.basis @ (self.basis.T @ weighted)

    def choose(
        self, candidates: list[Addition], columns: Floats, max_rules: int
    ) -> tuple[list[int], Floats]:
        """Add the candidate that pays best until none does. Give the errors too."""
        novel, errors = self.apart(columns), self.errors
        least = 1e-6 * np.sum((columns - columns.mean(axis=0)) ** 2, axis=0) + 1e-18
        is_rule = np.array([each.column is None for each in candidates])
        # Of many columns that mean nothing, the best seldom gains more than this.
        listed = sum(not each.is_searched for each in candidates)
        price = 2 * np.log(max(listed, 1)) + 5
        prices = [PRICE * len(c.tests) if c.is_searched else price for c in candidates]
        chosen: list[int] = []
        while candidates and errors @ errors > 1e-18 * self.errors @ self.errors:
            if (spare := len(errors) - self.basis.shape[1] - len(chosen) - 1) < 2:
                break
            squares = np.einsum("ij,ij->j", novel, novel)
            is_open = (squares > least) & ~(
                is_rule & (is_rule[chosen].sum() >= max_rules)
            )
            removed = is_open * (errors @ novel) ** 2 / squares.clip(1e-300)
            gains = {
                place: _evidence(novel[:, place], errors, spare, candidates[place])
                - prices[place]
                for place in np.argsort(-removed / prices)[:SHORTLIST].tolist()
                if removed[place]
            }
            if not (paying := [place for place in gains if gains[place] > 0]):
                break
            noise = errors @ errors / spare
            chosen.append(max(paying, key=lambda p: removed[p] - noise * prices[p]))
            unit = novel[:, chosen[-1]] / np.sqrt(squares[chosen[-1]])
            errors = errors - unit * (unit @ errors)
            novel -= np.outer(unit, unit @ novel)
        return chosen, errors

    def weigh(self, columns: Floats, tests: int) -> Floats:
        """Give the weights of chosen columns, shrunk as by James and Stein."""
        apart = self.apart(columns)
        weights = np.linalg.lstsq(apart, self.errors)[0]
        left = float(np.sum((self.errors - apart @ weights) ** 2))
        explained = max(float(self.errors @ self.errors - left), 1e-300)
        return weights * max(1 - LUCK * tests * left / len(apart) / explained, 0.25)


def _evidence(column: Floats, errors: Floats, spare: int, candidate: Addition) -> float:
    """Give a squared t statistic by White's variance, which large errors cannot fool.

    A searched rule is judged by the errors before it joins. That is the stricter way,
    in which the statistic cannot exceed the number of rows that bear it out.
    """
    squares, product = column**2, errors @ column
    if candidate.is_searched:
        return float(product**2 / max(float(errors**2 @ squares), 1e-300))
    left = errors - column * product / squares.sum()
    robust = (left / (1 - squares / squares.sum()).clip(1e-3)) ** 2 @ squares
    plain = left @ left / spare * squares.sum()
    statistic = product**2 / max(robust, plain, 1e-300)
    return float(spare * np.log1p(statistic / spare))  # Few rows prove less.


def lag_slopes(lagged: Floats, values: Floats, trust: Floats) -> Floats:
    """Regress on the lags, leaning to a plain forecast where they show little.

    This is ridge regression towards "same as last time" or towards "the mean". The
    side and the penalty are those that do best when each row is left out in turn.
    """
    counts, scale = trust**2, lagged.std() or 1
    table = np.column_stack([values - lagged[:, 0], values, lagged])
    table = (table - counts @ table / counts.sum()) * trust[:, None] / scale
    left, sizes, right = np.linalg.svd(table[:, 2:], full_matrices=False)
    penalised = sizes[:, None] ** 2 + RIDGES * counts.sum()
    kept = sizes[:, None] ** 2 / penalised
    spare = (1 - left**2 @ kept - (counts / counts.sum())[:, None]).clip(1e-12)
    along = table[:, :2].T @ left
    losses = [
        np.sum(((target[:, None] - left @ (kept * part[:, None])) / spare) ** 2, axis=0)
        for target, part in zip(table[:, :2].T, along, strict=True)
    ]
    side, best = divmod(int(np.argmin(losses)), len(RIDGES))
    slopes = right.T @ (sizes / penalised[:, best] * along[side])
    slopes[0] += side == 0
    return slopes
