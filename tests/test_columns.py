"""Tables from any library are taken with their columns' kinds."""

from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rulenet.estimators.columns import between, infer_columns
from rulenet.estimators.labels import as_labels
from rulenet.schema.frames import as_frame, date_part

LONG = 2**60
LIBRARIES = {
    "arrow": pa.table,
    "polars": pl.DataFrame,
    "pandas": lambda columns: pd.DataFrame(columns, dtype=object),
    "arrow in pandas": lambda c: pa.table(c).to_pandas(types_mapper=pd.ArrowDtype),
}


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize(
    ("values", "kind", "cells"),
    [
        ([3, 1], "number", [3, 1]),
        ([Decimal("1.50"), Decimal("2.00")], "number", [1.5, 2]),
        ([LONG + 1, LONG], "long", [1, 0]),
        ([Decimal(LONG + 1), Decimal(LONG)], "long", [1, 0]),
        (["b", "a"], "category", [1, 0]),
        ([True, False], "category", [1, 0]),
        ([date(1970, 1, 3), date(1969, 12, 31)], "date", [2, -1]),
        ([datetime(1970, 1, 1, h, tzinfo=UTC) for h in (6, 12)], "date", [0.25, 0.5]),
    ],
)
def test_a_column_has_one_kind_in_every_library(library, values, kind, cells):
    rows = as_frame(LIBRARIES[library]({"x": [*values, None]}))
    (column,) = infer_columns(rows)
    assert column.kind == kind
    np.testing.assert_equal(column.read(rows["x"]), [*cells, np.nan])


@pytest.mark.parametrize(
    ("X", "levels"),
    [
        (pd.DataFrame({"x": pd.cut([20], [0, 5, 30])}), ("(0, 5]", "(5, 30]")),
        (pd.DataFrame({"x": pd.Categorical(["hi"], ["lo", "hi"], True)}), ("lo", "hi")),
        (pl.DataFrame({"x": ["hi"]}, {"x": pl.Enum(["lo", "hi"])}), ("lo", "hi")),
    ],
)
def test_ordered_categories_keep_their_order_and_unseen_levels(X, levels):
    (column,) = infer_columns(as_frame(X))
    assert (column.kind, column.levels) == ("ordered", levels)


def test_the_callers_table_is_left_alone():
    X = pd.DataFrame({"x": [Decimal("1.5")], "day": [date(2024, 1, 1)]})
    before = X.copy()
    as_frame(X)
    pd.testing.assert_frame_equal(X, before)


@pytest.mark.parametrize("y", [pa.array(["a", "b"]), pl.Series(["a", "b"]), ["a", "b"]])
def test_labels_come_from_any_library(y):
    assert as_labels(y, 2).tolist() == ["a", "b"]


def test_parts_of_a_date_follow_its_wall_clock():
    dates = pd.Series(pd.to_datetime(["2024-03-31 23:00"]).tz_localize("US/Eastern"))
    parts = [date_part("x", dates, p)[0] for p in ("month", "day", "weekday", "hour")]
    assert parts == [3, 31, 7, 23]
    with pytest.raises(ValueError, match="'x' should hold dates"):
        date_part("x", pd.Series(["soon"]), "month")


finite = st.floats(allow_nan=False, allow_infinity=False)


@given(finite, finite)
def test_a_threshold_parts_its_two_values(one, other):
    low, high = sorted([one, other])
    assert low == high or low <= between(low, high) < high


@given(st.integers(-9999, 9999), st.integers(1, 50), st.integers(0, 6))
def test_a_threshold_parts_them_as_float32_too(start, gap, decimals):
    low, high = start / 10**decimals, (start + gap) / 10**decimals
    assert float(np.float32(low)) < between(low, high) < float(np.float32(high))
