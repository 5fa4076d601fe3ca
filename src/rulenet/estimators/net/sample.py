"""The rows that rules are learned from."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulenet.estimators.columns import Cells, TableColumn
from rulenet.estimators.net.conditions import Floats
from rulenet.ruleset.variables import as_numbers

MOST_ROWS = 2**16
MOST_SCORES = 2**20  # Rows times classes.
MOST_CELLS = 2**24
FEWEST_ROWS, FEWEST_A_CLASS = 2000, 12


class Sample(NamedTuple):
    cells: Cells  # A row for each column of the table.
    targets: NDArray[Any]  # Numbers, or the places of classes.
    counts: Floats  # How many rows' worth of evidence each row is.
    classes: int  # 0 for regression.
    places: NDArray[np.intp]  # Of each row in the table. A made-up row has -1.

    @property
    def real_counts(self) -> Floats:
        return np.where(self.places < 0, 0, self.counts)

    def part(self, rows: NDArray[Any]) -> Sample:
        cells, targets, counts, classes, places = self
        cells = np.ascontiguousarray(cells[:, rows])
        return Sample(cells, targets[rows], counts[rows], classes, places[rows])


def draw_sample(
    rows: pd.DataFrame,
    columns: tuple[TableColumn, ...],
    targets: NDArray[Any],
    counts: Floats,
    classes: int,
) -> Sample:
    """Take all rows or, of a large table, a sample that keeps its rare classes whole.

    Equal rows become one, and rows are ordered and drawn by a hash of their cells. So
    the sample depends neither on their order in the table nor on a seed.
    """
    keys = pd.util.hash_array(targets)
    is_small = len(rows) * len(columns) <= MOST_CELLS  # Else the cells are read twice.
    whole = list(read_cells(rows, columns)) if is_small else []
    for cells in whole or read_cells(rows, columns):
        keys ^= np.where(np.isnan(cells), np.inf, cells + 0.0).view(np.uint64)
        keys *= np.uint64(0x9E3779B97F4A7C15)
        keys ^= keys >> np.uint64(29)
    _, places, twins = np.unique(keys, return_index=True, return_inverse=True)
    counts = np.bincount(twins, counts).astype(np.float64)
    size = min(MOST_ROWS, MOST_SCORES // max(classes, 1), MOST_CELLS // len(columns))
    size = max(size, FEWEST_A_CLASS * classes, FEWEST_ROWS)
    if len(places) > size:
        strata = targets[places] if classes else np.zeros(len(places), np.intp)
        chances = _chances(counts / np.bincount(strata, counts)[strata], size)
        kept = pd.util.hash_array(keys[places]) / 2**64 < chances
        places, counts = places[kept], (counts / chances)[kept]
        # A sample is less evidence than the rows that it stands for.
        counts *= np.sqrt(1 / np.average(1 / chances[kept]))
    chosen = (cells[places] for cells in whole)
    table = list(chosen if is_small else read_cells(rows.iloc[places], columns))
    return Sample(np.array(table), targets[places], counts, classes, places)


def read_cells(rows: pd.DataFrame, columns: tuple[TableColumn, ...]) -> Iterator[Cells]:
    is_plain = all(isinstance(t, np.dtype) and t.kind in "iuf" for t in {*rows.dtypes})
    if is_plain and rows.size <= MOST_CELLS and {c.kind for c in columns} == {"number"}:
        with suppress(
            ValueError
        ):  # All at once is quicker, but names no faulty column.
            return iter(as_numbers("", rows.to_numpy().T))
    by_name = dict(rows.items())
    return (column.read(by_name[column.name]) for column in columns)


def _chances(shares: Floats, size: int) -> Floats:
    """Scale shares to chances of at most 1 that add up to about `size`."""
    chances = shares
    for _ in range(8):
        chances = (chances * size / chances.sum()).clip(max=1)
    return chances
