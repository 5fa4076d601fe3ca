"""Taking what scikit-learn's users pass to an estimator."""

from typing import Any

import pandas as pd
from sklearn.utils import check_array, column_or_1d

from rulenet.schema.frames import as_frame


def as_rows(X: Any, most_columns: int) -> pd.DataFrame:
    """Refuse sparse, complex and misshapen arrays in scikit-learn's own words."""
    if not hasattr(X, "columns"):
        kind = None if hasattr(X, "shape") else object
        X = check_array(X, dtype=kind, ensure_all_finite=False)
    return as_frame(X, most_columns)


def as_column(y: Any) -> Any:
    """Flatten a target of one column, with scikit-learn's warning."""
    return column_or_1d(y, warn=True) if len(getattr(y, "shape", ())) == 2 else y
