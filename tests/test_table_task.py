import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import rulenet as rn


def bits_of(column, new=None, **options):
    """Encode `new`, or the column itself, as a table of that column does."""
    X = pd.DataFrame({"x": column})
    schema = rn.Table(X, np.arange(len(X)) % 2, **options).schema
    rows = X if new is None else pd.DataFrame({"x": new})
    return ["".join(map(str, row)) for row in schema.encode(rows)]


@pytest.mark.parametrize(
    ("column", "bits"),
    [
        ([0, 1, 0], ["0", "1", "0"]),
        ([True, False, False], ["1", "0", "0"]),
        (["no", "yes", "no"], ["0", "1", "0"]),
        (["y", "n", None], ["01", "10", "00"]),
        (pd.array([True, False, None]), ["01", "10", "00"]),
        (["red", "green", "blue"], ["001", "010", "100"]),
        (pd.Categorical([3, 1, 2]), ["001", "100", "010"]),
        (["a", 1, 2.5], ["001", "100", "010"]),
        ([3, 1, 2], ["11", "00", "10"]),
        ([2.5, 1.5, np.nan], ["10", "00", "01"]),
        (pd.array([5, 3, None]), ["10", "00", "01"]),
        ([0.1 + 0.2, 0.3, 1e-12, -5.0], ["111", "110", "100", "000"]),
    ],
)
def test_a_column_becomes_bits(column, bits):
    assert bits_of(column) == bits


def test_numbers_that_say_nothing_alone_are_cut_into_equal_shares():
    assert bits_of(range(100), bins=4) == list(
        np.repeat(["000", "100", "110", "111"], 25)
    )


def test_values_that_training_never_saw():
    assert bits_of(["a", "b", "c"], new=["z", None]) == ["000", "000"]
    assert bits_of(["a", "b", "b"], new=["z", "b"]) == ["0", "0"]
    assert bits_of([1, 2, 3], new=[-9, 9, np.nan]) == ["00", "11", "10"]


def test_constant_empty_and_identifying_columns_take_no_bits():
    X = pd.DataFrame({"id": [f"p{i}" for i in range(99)], "same": 7, "empty": None})
    X["x"] = np.arange(99) % 2
    assert rn.Table(X, X["x"]).schema.bit_names() == ["x = 1"]


def test_a_table_sorted_by_class_is_learned():
    X = pd.DataFrame({"x": np.linspace(-1, 1, 5000)})
    table = rn.Table(X, X["x"] > 0, bins=2)
    assert rn.YCS(random_state=0).learn(table, 2000).evaluate(table) == 1


def test_a_model_keeps_its_encoding_for_other_tables():
    table = rn.Table([["a"], ["b"], ["c"]], ["x", "y", "z"])
    model = rn.YCS(random_state=0, population_size=200).learn(table, 3000)
    assert model.evaluate(rn.Table([["c"], ["b"]], ["z", "y"])) == 1
    other = rn.Table([["c"], ["b"]], ["z", "new"])
    assert model.evaluate(other) == 0.5
    with pytest.raises(ValueError, match="class 'new'"):
        model.learn(other, 1)


@pytest.mark.parametrize(
    ("X", "y", "cause"),
    [
        ([1, 2], [0, 1], "rows and columns"),
        ([[1], [2]], [0], "each of X's 2 rows"),
        ([[1], [2]], ["a", None], "missing in 1 of 2 rows"),
        ([[1], [2]], pd.Series([0.5, 1], name="mpg"), "'mpg' is continuous"),
        ([[1], [1]], [0, 1], "no column tells"),
        (pd.DataFrame({"dose": [2, np.inf]}), [0, 1], "'dose' holds an infinite"),
        (pd.DataFrame({"gap": pd.to_timedelta([1, 2])}), [0, 1], "'gap'"),
        (pd.DataFrame(np.eye(2), columns=["a", "a"]), [0, 1], "named 'a'"),
        (sparse.eye(2), [0, 1], "sparse"),
    ],
)
def test_a_bad_table_is_refused(X, y, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        rn.Table(X, y)
