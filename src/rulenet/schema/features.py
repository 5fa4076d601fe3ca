"""The kinds of input: how a value becomes bits, and how bits read in words.

A feature sorts its values into a few levels, and gives each level a code of bits.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from rulenet.ruleset.spelling import Value as Value
from rulenet.ruleset.spelling import look_up as look_up
from rulenet.ruleset.variables import as_numbers as as_numbers

Bits = NDArray[np.uint8]


@dataclass(frozen=True)
class Feature(ABC):
    name: str
    kinds: ClassVar[dict[str, type["Feature"]]] = {}  # By name, for the model file.

    def __init_subclass__(cls) -> None:
        Feature.kinds[cls.__name__] = cls

    @property
    @abstractmethod
    def codes(self) -> Bits:
        """The bits of each level, one row a level."""

    @abstractmethod
    def say(self, allowed: NDArray[np.bool_]) -> str:
        """Word a test that some levels pass, but not all."""


@dataclass(frozen=True)
class Bit(Feature):
    """An input that is 0 or 1."""

    codes = np.array([[0], [1]], np.uint8)

    def say(self, allowed: NDArray[np.bool_]) -> str:
        return f"{self.name} = {allowed.argmax()}"


@dataclass(frozen=True)
class Sense(Feature):
    """A neighbouring square of a maze, which arrives as two bits."""

    codes = np.array([[0, 0], [1, 0], [1, 1]], np.uint8)
    words = ("empty", "wall", "food")

    def say(self, allowed: NDArray[np.bool_]) -> str:
        if not allowed[-1] and allowed[:-1].all():
            return f"no food {self.name}"
        return f"{' or '.join(np.array(self.words)[allowed])} {self.name}"


@dataclass(frozen=True)
class Column(Feature):
    """A feature that arrives as one value, and not as its bits."""

    @abstractmethod
    def levels(self, values: NDArray[Any]) -> NDArray[np.intp]:
        """Give each value's level."""


@dataclass(frozen=True)
class Category(Column):
    """A column of labels. Each of `values` has a bit, and any other sets none.

    `rest` holds what else was seen in training, if that was one value.
    """

    values: tuple[Value, ...]
    rest: tuple[Value, ...] = ()

    @cached_property
    def codes(self) -> Bits:
        return np.eye(len(self.values) + 1, len(self.values), dtype=np.uint8)

    def levels(self, values: NDArray[Any]) -> NDArray[np.intp]:
        import pandas as pd

        positions, distinct = pd.factorize(values)  # A missing cell gets -1.
        level = {value: i for i, value in enumerate(self.values + self.rest)}
        found = look_up(self.name, [*distinct.tolist(), None], level, len(self.values))
        return np.array(found, np.intp)[positions]

    def say(self, allowed: NDArray[np.bool_]) -> str:
        named = list(zip(self.values + self.rest, allowed, strict=False))
        inside = [value for value, passes in named if passes]
        outside = [value for value, passes in named if not passes]
        if allowed[-1] and (not self.rest or len(outside) < len(inside)):
            return self._among(outside, "!=", "not in", "is not missing")
        return self._among(inside, "=", "in", "is missing")

    def _among(self, values: list[Value], one: str, many: str, missing: str) -> str:
        if values == [None]:
            return f"{self.name} {missing}"
        words = ["(missing)" if value is None else str(value) for value in values]
        if len(words) == 1:
            return f"{self.name} {one} {words[0]}"
        return f"{self.name} {many} {{{', '.join(words)}}}"


@dataclass(frozen=True)
class Number(Column):
    """A column of numbers, with a bit for being above each of its thresholds.

    A missing cell has a bit of its own. If training had none, it counts as middling.
    """

    thresholds: tuple[float, ...]
    has_missing: bool = False

    @cached_property
    def codes(self) -> Bits:
        width = len(self.thresholds) + self.has_missing
        codes = np.tri(width + 1, width, -1, dtype=np.uint8)
        if self.has_missing:
            codes[-1, :-1] = 0
        return codes

    def levels(self, values: NDArray[Any]) -> NDArray[np.intp]:
        numbers = as_numbers(self.name, values)
        count = len(self.thresholds)
        missing = count + 1 if self.has_missing else count // 2
        above = np.searchsorted(self.thresholds, numbers)
        return np.where(np.isnan(numbers), missing, above)

    def say(self, allowed: NDArray[np.bool_]) -> str:
        name, thresholds = self.name, self.thresholds
        levels = np.flatnonzero(allowed[: len(thresholds) + 1])
        if not levels.size:
            return f"{name} is missing"
        low = repr(thresholds[levels[0] - 1]) if levels[0] else None
        high = repr(thresholds[levels[-1]]) if levels[-1] < len(thresholds) else None
        if low and high:
            return f"{low} < {name} <= {high}"
        if not (low or high):
            return f"{name} is not missing"
        text = f"{name} > {low}" if low else f"{name} <= {high}"
        return f"({text} or missing)" if self.has_missing and allowed[-1] else text
