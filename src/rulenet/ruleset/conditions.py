"""A rule's condition: tests on variables, all of which must hold.

A test's `column` is the place of its variable in the rule set. Its truth runs from 0
to 1, and on a missing cell is `if_missing`. A condition's strength is the product of
its tests' truths.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Cells = Callable[[int], Floats]  # A variable's numbers or places. NaN is missing.


class Bound(NamedTuple):
    """`x > threshold` or `x <= threshold`.

    Models of format 2 write a slope as a bound that holds in part within a `margin`.
    """

    column: int
    is_above: bool
    threshold: float
    margin: float = 0.0
    if_missing: float = 0.0

    @property
    def gradient(self) -> float:
        return (0.5 if self.is_above else -0.5) / self.margin

    def truth(self, cells: Floats) -> NDArray[Any]:
        if self.margin:
            return ((cells - self.threshold) * self.gradient + 0.5).clip(0, 1)
        return cells > self.threshold if self.is_above else cells <= self.threshold


class Slope(NamedTuple):
    """Holds not at all at `start`, wholly at `end`, and in proportion between them."""

    column: int
    start: float
    end: float
    if_missing: float = 0.0

    def truth(self, cells: Floats) -> NDArray[Any]:
        return ((cells - self.start) / (self.end - self.start)).clip(0, 1)


class Interval(NamedTuple):
    """`low <= x <= high`, where either end may be left out, or infinite."""

    column: int
    low: float
    high: float
    includes_low: bool = True
    if_missing: float = 0.0
    includes_high: bool = True

    def truth(self, cells: Floats) -> NDArray[Any]:
        is_above = cells >= self.low if self.includes_low else cells > self.low
        is_below = cells <= self.high if self.includes_high else cells < self.high
        return is_above & is_below


class Among(NamedTuple):
    """`x in values` or `x not in values`. With no values it tests for missing cells."""

    column: int
    values: tuple[float, ...]  # Numbers, or the places of categories.
    is_negated: bool = False
    if_missing: float = 0.0

    def truth(self, cells: Floats) -> NDArray[Any]:
        is_one = len(self.values) == 1  # The usual case, and much the faster.
        found = cells == self.values[0] if is_one else np.isin(cells, self.values)
        return found != self.is_negated


Comparison = Bound | Slope | Interval | Among
NEVER = Among(0, ())


class Phrase(NamedTuple):
    """Tests that a task has its own words for, such as "wall north" for two bits."""

    words: str
    tests: tuple[Comparison, ...]


class Opaque(ABC):
    """A test that only code can work out: a network, or a user's own condition."""

    kind: str  # Such as "network rules", for the targets that must refuse it.
    helpers = ""  # Source that `python` relies on. Equal texts are written once.

    @abstractmethod
    def truth(self, cells: Cells) -> Floats:
        """Give 1 for each row on which the test holds, and 0 for the others."""

    @abstractmethod
    def say(self) -> str:
        """Word the test."""

    @abstractmethod
    def python(self, names: Sequence[str]) -> str:
        """Write the test as an expression, given each variable's name in the code."""


Test = Comparison | Phrase | Opaque
Tests = tuple[Test, ...]


def plain(tests: Sequence[Test]) -> list[Comparison | Opaque]:
    """Replace each phrase with its tests."""
    return [
        part
        for test in tests
        for part in (test.tests if isinstance(test, Phrase) else (test,))
    ]


def is_soft(test: Comparison) -> bool:
    """Say whether a test holds in part on some values."""
    return isinstance(test, Slope) or (isinstance(test, Bound) and test.margin > 0)


def truth(test: Comparison, cells: Floats) -> Floats:
    """Say how far a test holds on each cell, missing or not."""
    with np.errstate(over="ignore", invalid="ignore"):
        truths = test.truth(cells).astype(np.float64)
    truths[cells != cells] = test.if_missing  # Long whole numbers have no `isnan`.
    return truths


def strength(tests: Sequence[Test], cells: Cells, rows: int) -> Floats:
    """Say how far a condition holds on each row, from 0 to 1."""
    product = np.ones(rows)
    for test in plain(tests):
        if isinstance(test, Opaque):
            product *= test.truth(cells)
        else:
            product *= truth(test, cells(test.column))
    return product
