"""A rule's condition: tests on columns, all of which must hold."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulenet.estimators.net.columns import Cells


class Bound(NamedTuple):
    """`x > threshold` or `x <= threshold`, which holds in part within `margin`."""

    column: int
    is_above: bool
    threshold: float
    margin: float = 0.0
    or_missing: bool = False

    @property
    def if_missing(self) -> float:
        return 1.0 if self.or_missing else 0.5 if self.margin else 0.0

    def truth(self, cells: Cells) -> NDArray[np.float64]:
        if self.margin:
            slope = (0.5 if self.is_above else -0.5) / self.margin
            with np.errstate(over="ignore"):
                truth = ((cells - self.threshold) * slope + 0.5).clip(0, 1)
        else:
            truth = ((cells > self.threshold) == self.is_above).astype(np.float64)
        truth[np.isnan(cells)] = self.if_missing
        return truth


class Among(NamedTuple):
    """`x in values` or `x not in values`. With no values it tests for missing cells."""

    column: int
    values: tuple[float, ...]
    is_negated: bool = False
    or_missing: bool = False

    def truth(self, cells: Cells) -> NDArray[np.float64]:
        is_one = len(self.values) == 1  # The usual case, and much the faster.
        found = cells == self.values[0] if is_one else np.isin(cells, self.values)
        holds = found != self.is_negated
        return np.where(np.isnan(cells), self.or_missing, holds).astype(np.float64)


Test = Bound | Among
Condition = tuple[Test, ...]


def strength(condition: Condition, cells: Callable[[int], Cells], rows: int) -> Any:
    """Say how far a condition holds on each row, from 0 to 1."""
    product = np.ones(rows)
    for test in condition:
        product *= test.truth(cells(test.column))
    return product


def merged(condition: Condition) -> Condition:
    """Join the sets that a condition has for one column, and sort its tests."""
    sets: dict[int, Among] = {}
    for test in condition:
        if isinstance(test, Among):
            sets[test.column] = _both(sets.get(test.column, test), test)
    bounds = [test for test in condition if isinstance(test, Bound)]
    bounds.sort(key=lambda bound: not bound.is_above)
    tests: list[Test] = [*sets.values(), *bounds]
    return tuple(sorted(tests, key=lambda test: test.column))


def _both(one: Among, other: Among) -> Among:
    is_negated = one.is_negated and other.is_negated
    values = [
        value
        for value in sorted({*one.values, *other.values})
        if all((value in t.values) != t.is_negated for t in (one, other)) != is_negated
    ]
    or_missing = one.or_missing and other.or_missing
    return Among(one.column, tuple(values), is_negated, or_missing)
