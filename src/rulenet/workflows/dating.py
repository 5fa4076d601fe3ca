"""Columns of dates as a model's inputs."""

import re

import numpy as np
import pandas as pd

from rulenet.tables.advice import AdviceError
from rulenet.tables.dates import as_dates, has_dates, shown_order

EITHER_ORDER = re.compile(r"(\d\d?)[-/.](?!0?\1\b)\d\d?[-/.]")
FIRST_COMPACT = 180001  # January 1800, as a whole number.


def holds_dates(column: pd.Series) -> bool:
    if column.dtype.kind == "i":
        return bool(column.notna().any()) and (
            column.min() >= FIRST_COMPACT and has_dates(column.drop_duplicates())
        )
    return column.dtype == "str" and has_dates(column)


def read_dates(
    column: pd.Series, day_first: bool | None
) -> tuple[pd.Series, bool | None]:
    """Give the dates, and whether their day comes first, which they may show."""
    places, distinct = column.factorize()
    if not len(distinct):
        return pd.Series(pd.NaT, column.index, "datetime64[s]", column.name), day_first
    cells = pd.Series(distinct).astype("str")
    shown = shown_order(cells)
    day_first = day_first if shown is None else shown
    if day_first is None and (doubt := next(filter(EITHER_ORDER.match, cells), None)):
        cause = f"{doubt!r} in column {column.name!r} may have its day or month first"
        raise AdviceError(cause, "{set} {day_first=true or false}")
    dates = as_dates(cells, bool(day_first))
    if dates.hasnans:
        row = int(np.argmax(places == (place := int(dates.isna().argmax()))))
        cause = f"column {column.name!r} holds dates, but {cells[place]!r:.60} in row "
        remedy = "mend it or, if it stands for no value, {set} {missing}"
        raise AdviceError(f"{cause}{column.index[row] + 1} is not one", remedy)
    values = dates.array.take(places, allow_fill=True)
    return pd.Series(values, column.index, name=column.name), day_first
