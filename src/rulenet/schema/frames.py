"""Taking a table from any library as a DataFrame of numbers, labels and dates."""

from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import infer_dtype
lazy import pyarrow as pa

from rulenet.schema.parts import DatePart


def as_frame(X: Any, most_columns: int | None = None) -> pd.DataFrame:
    """Take rows in any usual form, leaving the caller's data as it is."""
    if hasattr(X, "toarray"):
        raise TypeError("X is sparse: make it dense with X.toarray()")
    rows = X if hasattr(X, "shape") else np.array(X, object)
    if len(rows.shape) != 2 or not all(rows.shape):
        raise ValueError(f"X needs rows and columns, but its shape is {rows.shape}")
    if most_columns and rows.shape[1] > most_columns:
        raise ValueError(
            f"X is limited to {most_columns:,} columns, not {rows.shape[1]:,}"
        )
    if hasattr(rows, "__arrow_c_stream__") and not isinstance(rows, pd.DataFrame):
        rows = _from_arrow(rows)
    frame = pd.DataFrame(rows, columns=getattr(rows, "columns", None), copy=False)
    if len(repeated := frame.columns[frame.columns.duplicated()]):
        raise ValueError(f"more than one column is named {repeated[0]!r}")
    frame = frame.copy(deep=False)
    for place, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biuf" and not isinstance(dtype, pd.StringDtype):
            frame.isetitem(place, plain_cells(frame.iloc[:, place]))  # type: ignore[arg-type]
    return frame


def column_names(rows: pd.DataFrame) -> list[str]:
    if all(isinstance(name, str) for name in rows.columns):
        return list(map(str, rows.columns))
    return [f"x{position}" for position in range(rows.shape[1])]


def plain_cells(cells: pd.Series[Any]) -> pd.Series[Any]:
    """Turn decimals into numbers, bands into their text, and any date into one type."""
    if isinstance(cells.dtype, pd.ArrowDtype):
        converted = _from_arrow(cells.to_frame("cells").reset_index(drop=True))
        cells = pd.Series(converted["cells"].array, cells.index, name=cells.name)
    if isinstance(cells.dtype, pd.IntervalDtype):
        cells = cells.astype(pd.CategoricalDtype(ordered=True))
    if isinstance(cells.dtype, pd.CategoricalDtype):
        labels = cells.cat.categories
        if infer_dtype(labels) == "decimal":
            return cells.cat.rename_categories(_from_decimal)
        if infer_dtype(labels) in ("interval", "date", "datetime64", "period", "time"):
            return cells.cat.rename_categories(str)
    elif isinstance(cells.dtype, pd.PeriodDtype):
        return cells.dt.to_timestamp()
    elif cells.dtype == object:
        content = infer_dtype(cells)
        if content in ("date", "datetime"):
            return pd.to_datetime(cells.map(_wall_clock, na_action="ignore"))
        if content in ("decimal", "mixed", "mixed-integer"):
            values = [_from_decimal(value) for value in cells]
            cells = pd.Series(values, cells.index, object, cells.name)
        # A blank must not turn long whole numbers into floats.
        if infer_dtype(cells) != "integer" or not cells.hasnans:
            return cells.infer_objects()
    return cells


def date_part(name: str, cells: pd.Series[Any], part: DatePart) -> NDArray[np.float64]:
    """Give one part of each date, by its own wall clock. NaN is a missing date.

    The time is in days since 1970, and Monday is weekday 1.
    """
    if cells.dtype.kind != "M":
        try:
            cells = pd.to_datetime(cells.astype("str"), format="ISO8601")
        except ValueError:
            raise ValueError(
                f"column {name!r} should hold dates, such as 2024-12-31"
            ) from None
    dates = pd.DatetimeIndex(cells).tz_localize(None)
    if part == "time":
        return (dates.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "D")
    values = dates.day_of_week + 1 if part == "weekday" else getattr(dates, part)
    return np.array(values, np.float64)


def _from_arrow(table: Any) -> pd.DataFrame:
    # Else a blank would turn a column of long whole numbers into floats.
    whole = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
    frame: pd.DataFrame = pa.table(table).to_pandas(
        date_as_object=False, types_mapper=whole.get, ignore_metadata=True
    )
    return frame


def _from_decimal(value: Any) -> Any:
    if not isinstance(value, Decimal):
        return value
    is_whole = value.is_finite() and value == value.to_integral_value()
    return int(value) if is_whole else float(value)


def _wall_clock(date: Any) -> pd.Timestamp:
    return pd.Timestamp(date).tz_localize(None)
