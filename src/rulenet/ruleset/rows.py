"""Rows of inputs in any usual form, as one column for each input."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
lazy import pandas as pd

from rulenet.ruleset.conditions import Floats
from rulenet.schema.parts import Part, as_rows
lazy from rulenet.schema.frames import as_frame, date_part, plain_cells


class Rows(NamedTuple):
    columns: list[Any]  # An array for each input.
    length: int
    is_batch: bool = True  # If not, one observation was given.


def read_rows(X: Any, inputs: list[str], parts: tuple[Part, ...]) -> Rows:
    """Take a table, an array, dicts by name, or an environment's observations."""
    if isinstance(X, Rows):
        return X
    if not isinstance(X, np.ndarray | list | tuple | Mapping | int | float | np.number):
        return _of_table(X, inputs)
    first = X[0] if isinstance(X, list) and X else X
    if isinstance(first, Mapping) and (not parts or first.keys() >= set(inputs)):
        named: Any = [first] if first is X else X
        _require(inputs, first)
        table: Any = np.array(
            [[row.get(name) for name in inputs] for row in named], object
        )
        return Rows(list(table.T), len(table), first is not X)
    if parts:
        table, is_batch = as_rows(parts, X)
        return Rows(list(table.T), len(table), is_batch)
    table = X if isinstance(X, np.ndarray) else np.array(X, object)
    if table.ndim not in (1, 2) or table.shape[-1] != len(inputs):
        raise ValueError(
            f"a row has {len(inputs):,} values, but the shape of X is {table.shape}"
        )
    return Rows(list(np.atleast_2d(table).T), table.size // len(inputs), table.ndim > 1)


def _of_table(X: Any, inputs: list[str]) -> Rows:
    if isinstance(X, pd.Series):
        X = X.to_dict() if set(inputs) <= set(X.index) else X.to_numpy()
        return read_rows(X, inputs, ())
    table = as_frame(X) if len(X) else pd.DataFrame(columns=inputs)
    if not all(isinstance(name, str) for name in table.columns):
        if (width := table.shape[1]) != len(inputs):
            raise ValueError(f"a row has {len(inputs):,} values, not {width:,}")
        table = table.set_axis(inputs, axis=1)
    _require(inputs, table)
    return Rows([table[name].array for name in inputs], len(table))


def read_date(name: str, values: Any, part: Any) -> Floats:
    return date_part(name, plain_cells(pd.Series(values)), part)


def _require(inputs: list[str], given: Any) -> None:
    if lacking := [name for name in inputs if name not in given]:
        raise ValueError(f"the rules need the input {lacking[0]!r}, which X lacks")
