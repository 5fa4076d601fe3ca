"""The kinds of input: how a value becomes bits, and how bits read as tests.

A feature sorts its values into a few levels, and gives each level a code of bits.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd

from rulenet.ruleset.conditions import NEVER, Among, Interval, Phrase, Tests
from rulenet.ruleset.spelling import Value as Value
from rulenet.ruleset.spelling import look_up as look_up
from rulenet.ruleset.variables import UNSEEN, Variable
from rulenet.ruleset.variables import as_numbers as as_numbers

Bits = NDArray[np.uint8]
Pattern = NDArray[np.uint8]
Levels = NDArray[np.bool_]  # For each level, whether it passes.
ANY = 2  # In a pattern of bits, the wildcard.


@dataclass(frozen=True)
class Feature(ABC):
    name: str
    kinds: ClassVar[dict[str, type[Feature]]] = {}  # By name, for the model file.

    def __init_subclass__(cls) -> None:
        Feature.kinds[cls.__name__] = cls

    @property
    @abstractmethod
    def codes(self) -> Bits:
        """The bits of each level, one row a level."""

    @property
    def width(self) -> int:
        return self.codes.shape[1]

    def variables(self, column: int) -> tuple[Variable, ...]:
        """Give what a rule set reads, to stand from `column` on among its variables."""
        return (Variable(self.name),)

    @abstractmethod
    def tests(self, column: int, pattern: Pattern) -> Tests:
        """Turn a pattern of the feature's bits into tests on its `variables`."""

    def fitting(self, pattern: Pattern) -> Levels:
        return ((self.codes == pattern) | (pattern == ANY)).all(axis=1)


@dataclass(frozen=True)
class Bit(Feature):
    """An input that is 0 or 1."""

    codes = np.array([[0], [1]], np.uint8)

    def tests(self, column: int, pattern: Pattern) -> Tests:
        return _on_bits(column, pattern)


@dataclass(frozen=True)
class Sense(Feature):
    """A neighbouring square of a maze, which arrives as two bits."""

    codes = np.array([[0, 0], [1, 0], [1, 1]], np.uint8)
    words: ClassVar[tuple[str, ...]] = ("empty", "wall", "food")

    def variables(self, column: int) -> tuple[Variable, ...]:
        bits = range(self.width)
        return tuple(Variable(f"{self.name}[{bit}]") for bit in bits)

    def tests(self, column: int, pattern: Pattern) -> Tests:
        allowed = self.fitting(pattern)
        words = " or ".join(np.array(self.words)[allowed])
        if allowed.tolist() == ["food" not in word for word in self.words]:
            words = "no food"
        words = f"{words} {self.name}" if words else "never"
        return (Phrase(words, _on_bits(column, pattern)),)


@dataclass(frozen=True)
class WoodsSense(Sense):
    """A square of Woods2, whose two rocks and two foods differ in an idle third bit."""

    codes = np.array([[0, 0, 0], [0, 1, 0], [0, 1, 1], [1, 1, 0], [1, 1, 1]], np.uint8)
    words = ("empty", "rock O", "rock Q", "food F", "food G")


@dataclass(frozen=True)
class Column(Feature):
    """A feature that arrives as one value, and not as its bits."""

    @abstractmethod
    def levels(self, values: NDArray[Any]) -> NDArray[np.intp]:
        """Give each value's level."""

    def encode(self, values: NDArray[Any]) -> Bits:
        return self.codes[self.levels(values)]

    @abstractmethod
    def passing(self, column: int, allowed: Levels) -> Tests:
        """Give tests that some levels pass, but not all."""

    def tests(self, column: int, pattern: Pattern) -> Tests:
        if (allowed := self.fitting(pattern)).all():
            return ()
        return self.passing(column, allowed) if allowed.any() else (NEVER,)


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
        positions, distinct = pd.factorize(values)  # A missing cell gets -1.
        level = {value: i for i, value in enumerate(self.values + self.rest)}
        found = look_up(self.name, [*distinct.tolist(), None], level, len(self.values))
        return np.array(found, np.intp)[positions]

    def variables(self, column: int) -> tuple[Variable, ...]:
        seen = self.values + self.rest
        labels = tuple(value for value in seen if value is not None)
        other = len(labels) - 1 if self.rest else UNSEEN
        usual = None if None in seen else other
        return (
            Variable(self.name, labels, usual, None if None in self.rest else other),
        )

    def passing(self, column: int, allowed: Levels) -> Tests:
        passes = dict(zip(self.values + self.rest, allowed.tolist(), strict=False))
        if_missing = float(passes.pop(None, False))
        inside = [place for place, flag in enumerate(passes.values()) if flag]
        outside = [place for place, flag in enumerate(passes.values()) if not flag]
        is_negated = len(outside) < len(inside) if self.rest else bool(allowed[-1])
        named = tuple(outside if is_negated else inside)
        return (Among(column, named, is_negated, if_missing),)


@dataclass(frozen=True)
class Number(Column):
    """A column of numbers, with a bit for being above each of its thresholds.

    A missing cell has a bit of its own. If training had none, it counts as usual.
    """

    thresholds: tuple[float, ...]
    has_missing: bool = False
    usual: int | None = None  # The level of a missing cell, if training had none.

    @cached_property
    def codes(self) -> Bits:
        width = len(self.thresholds) + self.has_missing
        codes = np.tri(width + 1, width, -1, dtype=np.uint8)
        if self.has_missing:
            codes[-1, :-1] = 0
        return codes

    def levels(self, values: NDArray[Any]) -> NDArray[np.intp]:
        numbers = as_numbers(self.name, values)
        missing = len(self.thresholds) + 1 if self.has_missing else self._usual_level
        above = np.searchsorted(self.thresholds, numbers)
        return np.where(np.isnan(numbers), missing, above)

    def variables(self, column: int) -> tuple[Variable, ...]:
        if self.has_missing or not self.thresholds:
            return (Variable(self.name),)
        last = self.thresholds[-1]
        tops = *self.thresholds, last + max(1, abs(last))  # A value of each level.
        return (Variable(self.name, usual=tops[self._usual_level]),)

    @property
    def _usual_level(self) -> int:
        return len(self.thresholds) // 2 if self.usual is None else self.usual

    def passing(self, column: int, allowed: Levels) -> Tests:
        edges = -np.inf, *self.thresholds, np.inf
        levels = np.flatnonzero(allowed[: len(edges) - 1])
        if not levels.size:
            return (Among(column, (), if_missing=1.0),)
        low, high = edges[levels[0]], edges[levels[-1] + 1]
        if_missing = float(self.has_missing and allowed[-1])
        if (low, high) == (-np.inf, np.inf):
            return (Among(column, (), is_negated=True),)
        return (Interval(column, low, high, includes_low=False, if_missing=if_missing),)


def _on_bits(column: int, pattern: Pattern) -> tuple[Among, ...]:
    bits = enumerate(pattern.tolist(), column)
    return tuple(Among(place, (bit,)) for place, bit in bits if bit != ANY)
