"""What rules can test: a model's inputs, and numbers that are worked out from them."""

from dataclasses import dataclass
from functools import reduce
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd

from rulenet.ruleset.conditions import Cells, Floats, Tests, strength
from rulenet.ruleset.spelling import Value, look_up, meaning
from rulenet.schema.parts import DatePart

UNSEEN = -1  # The place of a value that is none of a variable's categories.


class Linear(NamedTuple):
    """A constant plus, in this order, each term's slope times its variable."""

    constant: float
    terms: tuple[tuple[int, float], ...] = ()  # Pairs of a column and a slope.

    def of(self, cells: Cells, rows: int) -> Floats:
        total = np.full(rows, float(self.constant))
        for column, slope in self.terms:
            total += slope * cells(column)
        return total


class Summary(NamedTuple):
    """The mean, the highest or the lowest of some variables."""

    kind: Literal["mean", "highest", "lowest"]
    columns: tuple[int, ...]

    def of(self, cells: Cells, rows: int) -> Floats:
        join: Any = {"mean": np.add, "highest": np.maximum, "lowest": np.minimum}
        joined = reduce(join[self.kind], map(cells, self.columns))
        return joined / len(self.columns) if self.kind == "mean" else joined


class OfDate(NamedTuple):
    """A part of a date. Its "time" is in days since 1970, and Monday is weekday 1.

    The variable has the same name as the date.
    """

    column: int
    part: DatePart


class Indicator(NamedTuple):
    """1 where some tests hold, and 0 elsewhere: one bit of an encoded input."""

    tests: Tests

    def of(self, cells: Cells, rows: int) -> Floats:
        return strength(self.tests, cells, rows)


Formula = Linear | Summary | OfDate | Indicator


@dataclass(frozen=True)
class Variable:
    """An input of numbers, categories or dates; or a formula of earlier variables.

    Tests see a category as its place among `categories`, so a `Bound` on one compares
    by their order. They see a date only through `OfDate`.
    """

    name: str
    categories: tuple[Value, ...] | None = None
    usual: float | None = None  # The number or place that a blank counts as, if any.
    unseen: float | None = UNSEEN  # The place of any other value. None: as a blank.
    is_date: bool = False
    is_long: bool = False  # Whether it holds whole numbers that floats would merge.
    formula: Formula | None = None
    words: tuple[str, ...] = ()  # If the categories are not their own names.

    def read(self, values: Any) -> Floats:
        """Turn an input's values, as an array or a Series, into what tests see."""
        if self.is_long:
            return _as_exact(self.name, np.asarray(values.astype(object)))
        if self.categories is None:
            return self.filled(as_numbers(self.name, np.asarray(values)))
        positions, distinct = pd.factorize(values)  # A missing cell gets -1.
        known = {value: place for place, value in enumerate(self.categories)}
        found = look_up(self.name, distinct.tolist(), known, UNSEEN)
        places = [self.unseen if place == UNSEEN else place for place in found]
        return self.filled(np.array([*places, None], np.float64))[positions]

    def filled(self, cells: Floats) -> Floats:
        if self.usual is None:
            return cells
        return np.where(np.isnan(cells), self.usual, cells)


def as_numbers(name: str, values: NDArray[Any]) -> Floats:
    """Return a column as floats, with NaN for a missing cell."""
    if values.dtype.kind not in "biuf":
        values = np.where(pd.isna(values), np.nan, values)
    try:
        numbers = values.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise type(error)(f"column {name!r} should hold numbers: {error}") from None
    if np.isinf(numbers).any():
        raise ValueError(f"column {name!r} holds an infinite value (inf)")
    return numbers


def _as_exact(name: str, values: NDArray[Any]) -> NDArray[Any]:
    """Keep whole numbers as Python's, which compare exactly."""
    pairs = zip(map(meaning, values), as_numbers(name, values).tolist(), strict=True)
    exact = [int(a) if isinstance(a, int | np.integer) else b for a, b in pairs]
    return np.array(exact, object)
