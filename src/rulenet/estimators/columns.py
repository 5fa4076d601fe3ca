"""What kind of thing each column of a table holds. All estimators decide it here."""

import math
import re
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import infer_dtype

from rulenet.schema.features import Value, as_numbers, look_up
from rulenet.schema.frames import column_names, date_part
from rulenet.schema.parts import DatePart

UNKNOWN = -1  # The place of a category that training never saw.
EXACT_IN_A_FLOAT = 2**53
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T][\d:.]+)?")

Cells = NDArray[np.float64]  # Numbers, or the places of levels. NaN is missing.
ColumnKind = Literal["number", "category", "ordered", "long", "date"]


@dataclass(frozen=True)
class TableColumn:
    """A column, and how its cells become floats.

    A "category" or "ordered" cell becomes its place among `levels`. So does a "long"
    one, which is a whole number that a float could merge with its neighbours. A "date"
    becomes its `part`.
    """

    name: str
    kind: ColumnKind = "number"
    levels: tuple[Any, ...] = ()
    part: DatePart = "time"

    @property
    def categories(self) -> tuple[Value, ...] | None:
        return self.levels if self.kind in ("category", "ordered") else None

    def read(self, cells: pd.Series[Any]) -> Cells:
        if self.kind == "number":
            return as_numbers(self.name, cells.to_numpy())
        if self.kind == "date":
            return date_part(self.name, cells, self.part)
        places, distinct = cells.array.factorize()  # A missing cell gets -1.
        if self.kind == "long":
            levels = np.array(self.levels, object)
            found = levels.searchsorted(np.array(distinct.tolist(), object)).tolist()
        else:
            known = {value: place for place, value in enumerate(self.levels)}
            unknown = UNKNOWN if self.kind == "category" else math.nan
            found = look_up(self.name, distinct.tolist(), known, unknown)  # type: ignore[arg-type]
        return np.array([*found, np.nan])[places]

    def parts(self) -> list[TableColumn]:
        """Give a column for each part of a date. Any other column is its only part."""
        if self.kind != "date":
            return [self]
        return [replace(self, part=part) for part in get_args(DatePart)]


def infer_columns(rows: pd.DataFrame) -> tuple[TableColumn, ...]:
    """Give the kind of each column of a frame that `as_frame` made."""
    named = enumerate(zip(column_names(rows), rows.dtypes, strict=True))
    return tuple(
        TableColumn(name) if dtype.kind == "f" else _infer(name, rows.iloc[:, place])
        for place, (name, dtype) in named
    )


def _infer(name: str, cells: pd.Series[Any]) -> TableColumn:
    if isinstance(cells.dtype, pd.CategoricalDtype) and cells.dtype.ordered:
        levels = _plain_values(cells.dtype.categories.tolist(), name)
        return TableColumn(name, "ordered", tuple(levels))
    if cells.dtype == object:
        cells = cells.dropna().infer_objects()
    if cells.dtype.kind in "mc":
        raise ValueError(
            f"column {name!r} holds {cells.dtype}: turn it into numbers or text, "
            "or leave it out"
        )
    if cells.dtype.kind in "Mf":
        return TableColumn(name, "date" if cells.dtype.kind == "M" else "number")
    if infer_dtype(cells) == "integer":
        return _infer_whole(name, cells)
    try:
        distinct = cells.array.factorize()[1]
    except TypeError:
        _plain_values(cells.tolist(), name)  # Names what cannot be hashed.
        raise
    values = sorted_values(distinct.tolist(), name)
    if cells.dtype == "str" and _are_dates(values):
        return TableColumn(name, "date")
    as_numbers(name, np.array([v for v in values if isinstance(v, float)]))
    return TableColumn(name, "category", tuple(values))


def _are_dates(texts: list[Any]) -> bool:
    """Say whether all are dates such as 2024-12-31, which can be read only one way."""
    if not (texts and all(map(ISO_DATE.fullmatch, texts))):
        return False
    return not pd.to_datetime(texts, format="ISO8601", errors="coerce").hasnans


def _infer_whole(name: str, cells: pd.Series[Any]) -> TableColumn:
    numbers = (cells.dropna() if cells.hasnans else cells).to_numpy()
    if max(numbers.max(initial=0), -int(numbers.min(initial=0))) < EXACT_IN_A_FLOAT / 2:
        return TableColumn(name)
    distinct = np.unique(numbers)
    floats = distinct.astype(np.float64)
    if (floats[1:] > np.nextafter(floats[:-1], np.inf)).all():
        return TableColumn(name)  # A threshold fits between any two of them.
    return TableColumn(name, "long", tuple(distinct.tolist()))


def sorted_values(values: list[Any], name: str) -> list[Value]:
    """Sort labels, the numbers before the texts."""
    plain = _plain_values(values, name)
    return sorted(plain, key=lambda value: (isinstance(value, str), value))


def _plain_values(values: list[Any], name: str) -> list[Any]:
    values = [v.item() if isinstance(v, np.generic) else v for v in values]
    for value in values:
        if not isinstance(value, str | int | float):
            raise TypeError(
                f"column {name!r} holds a {type(value).__name__}, but each argument "
                "must be a string or a number"
            )
    return values


def between(low: float, high: float) -> float:
    """Give a threshold that parts two values: the roundest in the middle of their gap.

    It keeps clear of both, so a value stays on its side when it is stored as float32.
    """
    quarter = high / 4 - low / 4
    threshold = roundest(low + quarter, high - quarter)
    return threshold if low <= threshold < high else low


def roundest(low: float, high: float) -> float:
    """Give the number with the fewest digits from `low` to `high`."""
    middle = low / 2 + high / 2
    if max(-low, high) > 1e305 or high / 2 <= low / 2:  # Rounding could overflow.
        return middle
    first = -math.floor(math.log10(high / 2 - low / 2)) - 2
    for digits in range(first, first + 4):
        if low <= (number := round(middle, digits)) <= high:
            return number + 0.0
    return middle
