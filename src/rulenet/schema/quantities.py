"""Numbers that rules can read as they are, or else as bits."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil, floor, log10
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rulenet.ruleset.conditions import NEVER, Among, Interval, Tests
from rulenet.ruleset.variables import Variable
from rulenet.schema.features import Bits, Column, Levels, Number

MAX_LEVELS = 2**16  # Of a whole number that is read as bits.
BINS = 8  # Of a real number that is.
MAX_VALUE = 1e30  # Squares and products of inputs must stay finite.
MAX_WHOLE = 2**53 - 1  # Beyond it, neighbours become the same float.


@dataclass(frozen=True)
class Whole(Column):
    """A whole number from `low` to `high`. Its bits count up from `low` in binary."""

    low: int
    high: int

    is_whole = True

    @cached_property
    def codes(self) -> Bits:
        if (count := self.high - self.low + 1) > MAX_LEVELS:
            raise ValueError(
                f"{self.name} has {count:,} values, and rules over bits take "
                f"{MAX_LEVELS:,}; use XCS or YCS with interval rules"
            )
        places = np.arange(max(1, (count - 1).bit_length()))[::-1]
        return (np.arange(count)[:, None] >> places & 1).astype(np.uint8)

    def levels(self, values: NDArray[Any]) -> NDArray[np.intp]:
        return values.astype(np.intp) - self.low

    def passing(self, column: int, allowed: Levels) -> Tests:
        values = (self.low + np.flatnonzero(allowed)).tolist()
        if values[-1] - values[0] < len(values):
            return self.between(column, values[0], values[-1])
        return (Among(column, tuple(values)),)

    def between(self, column: int, low: float, high: float) -> Tests:
        """Give tests that include both bounds, leaving out any that is idle."""
        low, high = ceil(max(low, self.low)), floor(min(high, self.high))
        if low >= high:
            return (Among(column, (low,)) if low == high else NEVER,)
        low = low if low > self.low else -np.inf
        return _interval(column, low, high if high < self.high else np.inf)


@dataclass(frozen=True, kw_only=True)
class Real(Number):
    """A real number, which mostly lies from `low` to `high`."""

    low: float
    high: float

    is_whole = False

    @classmethod
    def like(cls, name: str, sample: NDArray[np.float64]) -> Self:
        """Describe a number by typical values, which must not all be equal."""
        low, high = float(sample.min()), float(sample.max())
        cuts = np.quantile(sample, np.arange(1, BINS) / BINS)
        thresholds = {round(cut, decimals(low, high)) + 0.0 for cut in cuts.tolist()}
        return cls(name, tuple(sorted(thresholds)), low=low, high=high)

    def levels(self, values: NDArray[Any]) -> NDArray[np.intp]:
        return np.searchsorted(self.thresholds, values)

    def variables(self, column: int) -> tuple[Variable, ...]:
        return (Variable(self.name),)

    def between(self, column: int, low: float, high: float) -> Tests:
        return _interval(column, low, high)


Quantity = Whole | Real


def decimals(low: float, high: float) -> int:
    """Count the decimal places that cut a range into 100 to 1,000 steps."""
    return 2 - floor(log10(high - low))


def _interval(column: int, low: float, high: float) -> Tests:
    return () if (low, high) == (-np.inf, np.inf) else (Interval(column, low, high),)


def check_numbers(quantities: tuple[Any, ...], rows: NDArray[np.float64]) -> None:
    """Refuse observations that are not finite, or not among a whole number's values."""
    for quantity, values in zip(quantities, rows.T, strict=True):
        is_sound = np.abs(values) <= MAX_VALUE
        wanted = f"finite, and within ±{MAX_VALUE:g}"
        if quantity.is_whole:
            low, high = max(quantity.low, -MAX_WHOLE), min(quantity.high, MAX_WHOLE)
            is_sound = values == values.clip(low, high).round()
            wanted = f"a whole number from {low} to {high}"
        if not is_sound.all():
            raise ValueError(
                f"{quantity.name} must be {wanted}, "
                f"but an observation has {values[is_sound.argmin()]:g}"
            )
