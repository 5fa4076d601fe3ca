"""Reading the target that a user passes to an estimator."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulenet.estimators.columns import sorted_values
from rulenet.schema.features import Value
from rulenet.schema.frames import plain_cells


def as_labels(y: Any, rows: int, noun: str = "class") -> NDArray[Any]:
    if isinstance(y, pd.Series | pd.Categorical):
        y = plain_cells(pd.Series(y))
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
    return plain_cells(pd.Series(labels.ravel())).to_numpy()


def target_name(y: Any, default: str) -> str:
    name = getattr(y, "name", None)
    return name if isinstance(name, str) and name else default


def class_labels(labels: NDArray[Any], target: str) -> list[Value]:
    classes = sorted_values(pd.unique(labels).tolist(), target)
    if any(isinstance(label, float) and not label.is_integer() for label in classes):
        raise ValueError(
            f"the target {target!r} is continuous, and a classifier needs classes"
        )
    return classes
