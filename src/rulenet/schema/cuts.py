"""Columns of a table whose bits are sets of categories, or cuts in a date's parts."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd

from rulenet.ruleset.conditions import Among, Tests
from rulenet.ruleset.spelling import Value, look_up
from rulenet.ruleset.variables import UNSEEN, OfDate, Variable
from rulenet.schema.features import Bits, Column, Levels, Number
from rulenet.schema.parts import DatePart
lazy from rulenet.schema.frames import date_part, plain_cells


@dataclass(frozen=True)
class Subsets(Column):
    """A column of labels, with a bit for being in each of some sets, which may overlap.

    Any other label sets no bit. Nor does a missing cell, unless a set holds None.
    """

    subsets: tuple[tuple[Value, ...], ...]
    has_missing: bool = False
    usual: Value = (
        None  # The label that a missing cell counts as, if training had none.
    )

    @cached_property
    def codes(self) -> Bits:
        return self._table[0]

    def levels(self, values: NDArray[Any]) -> NDArray[np.intp]:
        positions, distinct = pd.factorize(values)  # A missing cell gets -1.
        found = look_up(self.name, [*distinct.tolist(), self.usual], self._table[1], 0)
        return np.array(found, np.intp)[positions]

    def variables(self, column: int) -> tuple[Variable, ...]:
        labels = self._labels
        usual = labels.index(self.usual) if self.usual in labels else UNSEEN
        return (Variable(self.name, labels, None if self.has_missing else usual),)

    def passing(self, column: int, allowed: Levels) -> Tests:
        levels, others_pass = self._table[1], bool(allowed[0])
        named = np.flatnonzero(
            allowed[[levels[v] for v in self._labels]] != others_pass
        )
        if_missing = float(self.has_missing and allowed[levels.get(None, 0)])
        return (Among(column, tuple(named.tolist()), others_pass, if_missing),)

    def keeping(self, labels: set[Value]) -> Subsets:
        """Forget all other labels, which then count as never seen."""
        kept = labels | {None, self.usual}
        subsets = (tuple(v for v in subset if v in kept) for subset in self.subsets)
        return replace(self, subsets=tuple(subsets))

    @cached_property
    def _labels(self) -> tuple[Value, ...]:
        return tuple(label for label in self._table[1] if label is not None)

    @cached_property
    def _table(self) -> tuple[Bits, dict[Value, int]]:
        """The code of each level, and the level of each label. Level 0 has no bit."""
        bits: dict[Value, list[int]] = {}
        for bit, subset in enumerate(self.subsets):
            for label in subset:
                bits.setdefault(label, []).append(bit)
        levels: dict[tuple[int, ...], int] = {(): 0}
        found = {
            v: levels.setdefault(tuple(own), len(levels)) for v, own in bits.items()
        }
        codes = np.zeros((len(levels), len(self.subsets)), np.uint8)
        for level, own in enumerate(levels):
            codes[level, list(own)] = 1
        return codes, found


@dataclass(frozen=True)
class Dates(Column):
    """A column of dates. Each of `parts`, such as the month, is cut as a number is."""

    parts: tuple[DatePart, ...]
    thresholds: tuple[tuple[float, ...], ...]
    usual: tuple[int, ...]  # For each part, the level that a missing date has.
    has_missing: bool = False  # If so, the first part has a bit for that.

    @cached_property
    def codes(self) -> Bits:
        rows = product(*(number.codes for number in self._numbers))
        return np.array([np.concatenate(row) for row in rows], np.uint8)

    def levels(self, values: NDArray[Any]) -> NDArray[np.intp]:
        dates = plain_cells(pd.Series(values))
        each = [
            number.levels(date_part(self.name, dates, part))
            for number, part in zip(self._numbers, self.parts, strict=True)
        ]
        return np.ravel_multi_index(each, self._shape)

    def variables(self, column: int) -> tuple[Variable, ...]:
        parts = (
            replace(number.variables(0)[0], formula=OfDate(column, part))
            for number, part in zip(self._numbers, self.parts, strict=True)
        )
        return (Variable(self.name, is_date=True), *parts)

    def passing(self, column: int, allowed: Levels) -> Tests:
        tests: Tests = ()
        for axis, number in enumerate(self._numbers):
            grid = np.moveaxis(allowed.reshape(self._shape), axis, 0)
            own = np.array([each.any() for each in grid])
            if not own.all():
                tests += number.passing(column + 1 + axis, own)
        return tests

    @cached_property
    def _numbers(self) -> list[Number]:
        pairs = enumerate(zip(self.thresholds, self.usual, strict=True))
        return [
            Number(self.name, thresholds, self.has_missing and not place, usual)
            for place, (thresholds, usual) in pairs
        ]

    @property
    def _shape(self) -> list[int]:
        return [len(number.codes) for number in self._numbers]
