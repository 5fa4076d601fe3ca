"""How much evidence rows are, given their weights and their groups."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulenet.estimators.columns import Cells, TableColumn
from rulenet.estimators.net.conditions import Floats
from rulenet.estimators.net.sample import read_cells

Places = NDArray[np.intp]
MOST_CLASSES = 10  # The commonest classes speak for the others.


class Repetition(NamedTuple):
    """How far rows of one group repeat each other's evidence."""

    usual: float  # The counts of all rows are divided by this.
    extra: Floats  # A rule on each column needs so many times more evidence still.


def effective_counts(weights: Floats) -> Floats:
    """Scale weights so that they add up to Kish's effective number of rows."""
    weights = weights / weights.max()
    return weights * (weights.sum() / (weights @ weights))


def class_emphasis(weights: Floats, targets: Places, classes: int) -> Floats:
    """Give the mean weight of each class's rows, or 1 if it has none.

    Weighting a whole class only multiplies its odds, so that part of the weights is
    left out of learning, where it would add noise, and is put into the bias after.
    """
    sizes = np.bincount(targets, minlength=classes)
    totals = np.bincount(targets, weights / weights.max(), classes)
    return np.divide(totals, sizes, out=np.ones(classes), where=sizes > 0)


def repetition(
    rows: pd.DataFrame,
    columns: tuple[TableColumn, ...],
    targets: NDArray[Any],
    has_classes: bool,
    groups: pd.Series[Any] | None,
) -> Repetition:
    """Find each column's design effect, by Moulton's (1986) formula.

    It is 1 + (m - 1) r s for groups of m rows, where r and s are the correlations
    within a group of the column and of the target. A column that only names the group
    gets infinity.
    """
    if groups is None:
        return Repetition(1.0, np.ones(len(columns)))
    places = groups.factorize()[0]
    sizes = np.bincount(places)
    common = np.argsort(-np.bincount(targets))[:MOST_CLASSES] if has_classes else None
    outcomes = targets[None] if common is None else targets == common[:, None]
    repeats = (sizes @ sizes / len(places) - 1) * _likeness(outcomes, places)
    effects = np.full(len(columns), np.inf)
    for place, cells in enumerate(read_cells(rows, columns)):
        if not _names_groups(columns[place], cells, groups, places):
            effects[place] = 1 + repeats * _likeness(cells[None], places)
    finite = effects[np.isfinite(effects)]
    usual = float(np.exp(np.log(finite).mean())) if len(finite) else 1.0
    return Repetition(usual, (effects / usual).clip(1))


def _likeness(values: NDArray[Any], groups: Places) -> float:
    """Give the correlation between two rows of one group, pooled over `values`."""
    present = ~np.isnan(values[0].astype(np.float64))
    values, groups = values[:, present].astype(np.float64), groups[present]
    sizes = np.bincount(groups)
    if not (pairs := sizes @ (sizes - 1)) or not np.ptp(values):
        return 0.0
    values /= np.abs(values).max()
    values -= values.mean(axis=1, keepdims=True)
    squares = (values**2).sum()
    products = sum((np.bincount(groups, row) ** 2).sum() for row in values) - squares
    return float(np.clip(products / pairs / (squares / len(groups) or 1), 0, 1))


def _names_groups(
    column: TableColumn, cells: Cells, groups: pd.Series[Any], places: Places
) -> bool:
    """Say whether a column has one value for each group, and is not a measurement."""
    if not np.array_equal(pd.factorize(cells)[0], places):
        return False
    if column.kind == "number" and not (cells % 1).any():
        is_serial = np.ptp(cells) < 2 * places.max()
        return bool(is_serial or (cells == pd.to_numeric(groups, "coerce")).all())
    return column.kind in ("category", "long")
