"""Observations are encoded alike, however they arrive."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest

import rulenet as rn
from rulenet.schema.spaces import Spaces


@pytest.mark.parametrize("is_numeric", [True, False])
def test_one_observation_is_packed_as_a_batch_is_encoded(is_numeric):
    spaces = Spaces.of([(0, 8), range(-2, 3), (-1, 1)], 2)
    schema = replace(spaces.schema(np.empty((0, 3)), 9), is_numeric=is_numeric)
    for row in product([-1e20, 0, 1, 1.5, 7, 9.0], [-2, 0.0, 2], [-0.25, 0.3]):
        encoded = schema.encode(np.array([row]))
        assert schema.pack(row) == encoded.tobytes()
        np.testing.assert_array_equal(schema.read(row)[0], encoded, strict=True)
    for row in (np.nan, 0, 0), (0, 3, 0), (0, 0.5, 0), (0, np.nan, 0), (0, 0, np.inf):
        with pytest.raises(ValueError, match="must be"):
            schema.pack(row)


@pytest.mark.parametrize(
    ("learned", "given"),
    [
        ([True, False], ["TRUE", "false"]),
        (["True", "False"], [True, False]),
        (["7", "8", "x"], [7, 8.0, "x"]),
        (["7", "07"], ["7", "07"]),
    ],
)
def test_a_category_is_known_by_its_text_or_its_value(learned, given):
    schema = rn.Table(pd.DataFrame({"c": learned}), range(len(learned))).schema
    seen, respelled = (schema.encode(pd.DataFrame({"c": c})) for c in (learned, given))
    assert len(np.unique(seen, axis=0)) == len(learned)
    assert (respelled == seen).all()
