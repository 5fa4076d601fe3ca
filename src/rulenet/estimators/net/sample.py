"""The rows that rules are learned from."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulenet.estimators.net.columns import Cells, Column

MOST_ROWS = 2**16
MOST_SCORES = 2**20  # Rows times classes.
MOST_CELLS = 2**24
FEWEST_A_CLASS = 12


class Sample(NamedTuple):
    cells: Cells  # A row for each column of the table.
    targets: NDArray[Any]  # Numbers, or the places of classes.
    counts: NDArray[np.float64]  # How many rows' worth of evidence each row is.
    classes: int  # 0 for regression.


def draw_sample(
    rows: pd.DataFrame,
    columns: tuple[Column, ...],
    targets: NDArray[Any],
    counts: NDArray[np.float64],
    classes: int,
    generator: np.random.Generator,
) -> Sample:
    """Take all rows or, of a large table, a sample that keeps its rare classes whole.

    Equal rows become one. So neither the order of the rows matters, nor whether a row
    is repeated or weighted.
    """
    keys = pd.util.hash_array(targets)
    is_small = rows.size <= MOST_CELLS  # Else the cells are not kept, but read again.
    whole = list(_read(rows, columns)) if is_small else []
    for cells in whole or _read(rows, columns):
        keys = keys * np.uint64(1_000_003) ^ _scramble(cells)
    _, places, twins = np.unique(keys, return_index=True, return_inverse=True)
    counts = np.bincount(twins, counts).astype(np.float64)
    size = min(MOST_ROWS, MOST_SCORES // max(classes, 1), MOST_CELLS // len(columns))
    size = max(size, FEWEST_A_CLASS * classes, 1000)
    order = generator.permutation(len(places))
    places, counts = places[order], counts[order]
    if len(places) > size:
        groups = targets[places] if classes else np.zeros(len(places), np.intp)
        chances = _chances(counts / np.bincount(groups, counts)[groups], size)
        kept = generator.random(len(places)) < chances
        places, counts = places[kept], (counts / chances)[kept]
        # A sample is less evidence than the rows that it stands for.
        counts *= np.sqrt(1 / np.average(1 / chances[kept]))
    chosen = (cells[places] for cells in whole)
    table = list(chosen if is_small else _read(rows.iloc[places], columns))
    return Sample(np.array(table), targets[places], counts, classes)


def _read(rows: pd.DataFrame, columns: tuple[Column, ...]) -> Iterator[Cells]:
    for column, (_, cells) in zip(columns, rows.items(), strict=True):
        yield column.read(cells)


def _scramble(cells: Cells) -> NDArray[np.uint64]:
    return pd.util.hash_array(np.where(np.isnan(cells), np.inf, cells + 0.0))


def _chances(shares: NDArray[np.float64], size: int) -> NDArray[np.float64]:
    """Scale shares to chances of at most 1 that add up to about `size`."""
    chances = shares
    for _ in range(8):
        chances = (chances * size / chances.sum()).clip(max=1)
    return chances
