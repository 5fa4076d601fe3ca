"""Choosing how each column of a table becomes bits."""

from typing import Annotated, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulenet.checks import Within, checked
from rulenet.schema.features import Category, Feature, Number, Value, as_numbers
from rulenet.schema.schema import MAX_BITS, Schema

MAX_CATEGORIES = 64
Bins = Annotated[int, Within(2, 64)]


def as_frame(X: Any, most_columns: int = MAX_BITS) -> pd.DataFrame:
    """Take rows in any usual form, leaving the caller's data as it is."""
    if hasattr(X, "toarray"):
        raise TypeError("X is sparse: make it dense with X.toarray()")
    rows = X if hasattr(X, "shape") else np.array(X, object)
    if len(rows.shape) != 2 or not all(rows.shape):
        raise ValueError(f"X needs rows and columns, but its shape is {rows.shape}")
    if rows.shape[1] > most_columns:
        raise ValueError(
            f"X is limited to {most_columns:,} columns, not {rows.shape[1]:,}"
        )
    frame = pd.DataFrame(rows, columns=getattr(rows, "columns", None), copy=False)
    if len(repeated := frame.columns[frame.columns.duplicated()]):
        raise ValueError(f"more than one column is named {repeated[0]!r}")
    return frame.infer_objects()


def as_labels(y: Any, rows: int, noun: str = "class") -> NDArray[Any]:
    labels = np.array(y, None if hasattr(y, "shape") else object)
    if labels.shape not in ((rows,), (rows, 1)):
        raise ValueError(
            f"y should be a 1d array with a {noun} for each of X's {rows:,} rows, "
            f"but its shape is {labels.shape}"
        )
    if (missing := pd.isna(labels)).any():
        raise ValueError(
            f"the {noun} is missing in {missing.sum():,} of {rows:,} rows, first in "
            f"row {missing.argmax() + 1:,}"
        )
    return pd.Series(labels.ravel()).infer_objects().to_numpy()


def target_name(y: Any, default: str) -> str:
    name = getattr(y, "name", None)
    return name if isinstance(name, str) else default


def column_names(rows: pd.DataFrame) -> list[str]:
    if all(isinstance(name, str) for name in rows.columns):
        return list(map(str, rows.columns))
    return [f"x{position}" for position in range(rows.shape[1])]


def class_labels(labels: NDArray[Any], target: str) -> list[Value]:
    classes = sorted_values(pd.unique(labels).tolist(), target)
    if any(isinstance(label, float) and not label.is_integer() for label in classes):
        raise ValueError(
            f"the target {target!r} is continuous, and a classifier needs classes"
        )
    return classes


def infer_schema(
    rows: pd.DataFrame, labels: NDArray[Any], target: str, bins: int
) -> Schema:
    bins = checked("bins", bins, Bins)
    features = [
        _feature(name, column, bins)
        for name, (_, column) in zip(column_names(rows), rows.items(), strict=True)
    ]
    classes = class_labels(labels, target)
    if not any(feature.codes.size for feature in features):
        raise ValueError(
            "no column tells one sample from another, except as an identifier"
        )
    return Schema(tuple(features), tuple(classes))


def present_cells(name: str, column: "pd.Series[Any]") -> "pd.Series[Any]":
    """Give the cells that are not missing, as numbers if they all are."""
    present = column.dropna()
    if column.dtype == object:
        present = present.infer_objects()
    if present.dtype.kind in "mMc":
        raise ValueError(
            f"column {name!r} holds {present.dtype}: turn it into numbers or text, "
            "or leave it out"
        )
    return present


def _feature(name: str, column: "pd.Series[Any]", bins: int) -> Feature:
    has_missing, present = bool(column.isna().any()), present_cells(name, column)
    if present.dtype.kind in "iuf" and not present.isin((0, 1)).all():
        numbers = as_numbers(name, present.to_numpy())
        return Number(name, _thresholds(numbers, bins), has_missing)

    counts = present.astype(object).value_counts()
    if len(counts) > MAX_CATEGORIES:  # Rare values share the code of unseen ones.
        common = counts[counts > 1].index[:MAX_CATEGORIES].tolist()
        return Category(name, (*sorted_values(common, name), *[None] * has_missing))
    values = sorted_values(counts.index.tolist(), name)
    if has_missing:
        return Category(name, tuple(values), rest=(None,))
    if len(values) > 2:
        return Category(name, tuple(values))
    usual = max(values, key=counts.to_dict().__getitem__)  # One bit tells two apart.
    return Category(name, tuple(v for v in values if v != usual), rest=(usual,))


def _thresholds(numbers: NDArray[np.float64], bins: int) -> tuple[float, ...]:
    """Cut at values that occur: between all of them if few, else into equal shares."""
    distinct, counts = np.unique(numbers, return_counts=True)
    if len(distinct) > bins:
        shares = np.cumsum(counts)[:-1] / len(numbers)
        nearest = {np.abs(shares - cut / bins).argmin() for cut in range(1, bins)}
        return tuple(distinct[sorted(nearest)].tolist())
    return tuple(distinct[:-1].tolist())


def sorted_values(values: list[Any], name: str) -> list[Value]:
    values = [v.item() if isinstance(v, np.generic) else v for v in values]
    for value in values:
        if not isinstance(value, str | int | float):
            raise TypeError(
                f"column {name!r} holds a {type(value).__name__}, but each argument "
                "must be a string or a number"
            )
    return sorted(values, key=lambda value: (isinstance(value, str), value))
