"""How the columns of a table are read: each as numbers, or as categories."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulenet.estimators.encoding import column_names, present_cells, sorted_values
from rulenet.schema.features import Value, as_numbers, look_up

MAX_CATEGORIES = 1000
UNKNOWN = -1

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
        found = look_up(self.name, distinct.tolist(), known, UNKNOWN)
        return np.array([*found, np.nan])[places]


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
