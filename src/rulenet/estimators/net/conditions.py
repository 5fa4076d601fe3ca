"""Conditions as the search handles them: tests on the places of columns and levels.

`translation` turns them into the tests of a `RuleSet`, and back.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulenet.estimators.columns import Cells

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Flags = NDArray[np.bool_]


class Threshold(NamedTuple):
    """`x > threshold` or `x <= threshold`. With a `margin` it is a slope.

    A slope goes evenly between 0 and 1 within `margin` of the threshold.
    On a missing cell it holds as far as it does on average.
    """

    column: int
    is_above: bool
    threshold: float
    margin: float = 0.0
    or_missing: bool = False

    @property
    def ends(self) -> tuple[float, float]:
        return self.threshold - self.margin, self.threshold + self.margin

    def spanning(self, low: float, high: float) -> Threshold:
        return self._replace(threshold=low / 2 + high / 2, margin=high / 2 - low / 2)

    def truth(self, cells: Cells) -> Floats:
        if self.margin:
            slope = (0.5 if self.is_above else -0.5) / self.margin
            with np.errstate(over="ignore"):
                truth = ((cells - self.threshold) * slope + 0.5).clip(0, 1)
        else:
            truth = ((cells > self.threshold) == self.is_above).astype(np.float64)
        if (missing := np.isnan(cells)).any():
            is_usual = self.margin and not self.or_missing and not missing.all()
            truth[missing] = truth[~missing].mean() if is_usual else self.or_missing
        return truth


class OneOf(NamedTuple):
    """`x in values` or `x not in values`. With no values it tests for missing cells."""

    column: int
    values: tuple[float, ...]
    is_negated: bool = False
    or_missing: bool = False

    def truth(self, cells: Cells) -> Floats:
        is_one = len(self.values) == 1  # The usual case, and much the faster.
        found = cells == self.values[0] if is_one else np.isin(cells, self.values)
        holds = found != self.is_negated
        return np.where(np.isnan(cells), self.or_missing, holds).astype(np.float64)


Check = Threshold | OneOf
Conjunction = tuple[Check, ...]


class Candidate(NamedTuple):
    """A rule without its weight."""

    condition: Conjunction
    nats: float = 0.0  # What it takes to describe the tests, beyond one test.


def strength(condition: Conjunction, cells: Cells) -> Floats:
    """Say how far a condition holds on each row. `cells` has a row for each column."""
    product = np.ones(cells.shape[1])
    for test in condition:
        product *= test.truth(cells[test.column])
    return product


def merged(condition: Conjunction) -> Conjunction:
    """Join the sets that a condition has for one column, and sort its tests."""
    sets: dict[int, OneOf] = {}
    for test in condition:
        if isinstance(test, OneOf):
            sets[test.column] = _both(sets.get(test.column, test), test)
    bounds = [test for test in condition if isinstance(test, Threshold)]
    bounds.sort(key=lambda bound: not bound.is_above)
    tests: list[Check] = [*sets.values(), *bounds]
    return tuple(sorted(tests, key=lambda test: test.column))


def _both(one: OneOf, other: OneOf) -> OneOf:
    is_negated = one.is_negated and other.is_negated
    ones, others = set(one.values), set(other.values)
    values = [
        value
        for value in sorted(ones | others)
        if ((value in ones) != one.is_negated and (value in others) != other.is_negated)
        != is_negated
    ]
    or_missing = one.or_missing and other.or_missing
    return OneOf(one.column, tuple(values), is_negated, or_missing)
