"""How the columns of a table are read: each as numbers, or as categories."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulenet.tables.encoding import column_names, present_cells, sorted_values
from rulenet.tasks.features import Value, as_numbers

MAX_CATEGORIES = 1000
UNKNOWN = -1
BOOLEANS = {"false": False, "true": True}

Cells = NDArray[np.float64]  # Numbers, or the places of categories. NaN is missing.


@dataclass(frozen=True)
class Column:
    """A column of numbers or, if it has `categories`, of labels."""

    name: str
    categories: tuple[Value, ...] | None = None

    def read(self, cells: "pd.Series[Any]") -> Cells:
        if self.categories is None:
            return as_numbers(self.name, cells.to_numpy())
        places, distinct = cells.array.factorize()  # A missing cell gets -1.
        known = {value: place for place, value in enumerate(self.categories)}
        values = distinct.tolist()
        if strangers := [value for value in values if value not in known]:
            known |= _respelled(self.name, strangers, known)
        found = [known.get(value, UNKNOWN) for value in values]
        return np.array([*found, np.nan])[places]


def _respelled(
    name: str, values: list[Value], known: dict[Value, int]
) -> dict[Value, int]:
    """Match text to the number or Boolean that it spells, and the other way round.

    Readers of one file differ in which they give. Two texts are never matched.
    """
    spellings: dict[Value, list[Value]] = {}
    for category in known:
        spellings.setdefault(_meaning(category), []).append(category)
    has_numbers = not all(isinstance(category, str) for category in known)
    places: dict[Value, int] = {}
    for value in values:
        if isinstance(value, str):
            if has_numbers and (meaning := _meaning(value)) in known:
                places[value] = known[meaning]
        elif texts := spellings.get(value):
            if len(texts) > 1:
                raise ValueError(
                    f"column {name!r} holds {value}, which could be training's "
                    f"{texts[0]!r} or {texts[1]!r}: give the column as text"
                )
            places[value] = known[texts[0]]
    return places


def _meaning(value: Value) -> Value:
    if not isinstance(value, str):
        return value
    for number in int, float:  # A long code would lose digits as a float.
        with suppress(ValueError):
            return number(value)
    return BOOLEANS.get(value.strip().lower(), value)


def infer_columns(rows: pd.DataFrame) -> tuple[Column, ...]:
    named = zip(column_names(rows), rows.items(), strict=True)
    return tuple(_infer(name, cells) for name, (_, cells) in named)


def _infer(name: str, cells: "pd.Series[Any]") -> Column:
    if cells.dtype.kind in "iuf":
        return Column(name)
    if not isinstance(cells.dtype, pd.StringDtype):
        cells = present_cells(name, cells)
        if cells.dtype.kind in "iuf":
            return Column(name)
    try:
        places, distinct = cells.array.factorize()
    except TypeError:
        sorted_values(cells.tolist(), name)  # Names what cannot be hashed.
        raise
    if len(distinct) > MAX_CATEGORIES:  # The rare ones count as unknown.
        counts = np.bincount(places[places >= 0])
        distinct = distinct[counts > np.sort(counts)[-MAX_CATEGORIES - 1]]
    values = sorted_values(distinct.tolist(), name)
    as_numbers(name, np.array([v for v in values if isinstance(v, float)]))
    return Column(name, tuple(values))
