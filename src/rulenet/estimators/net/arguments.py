"""Reading and checking what is passed to `fit`."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulenet.checks import unknown
from rulenet.estimators.columns import TableColumn, infer_columns
from rulenet.estimators.labels import as_labels, class_labels
from rulenet.estimators.net.conditions import Floats
from rulenet.estimators.net.training_set import Target, TrainingSet
from rulenet.ruleset.ruleset import RuleSet
from rulenet.ruleset.variables import Variable, as_numbers
from rulenet.schema.frames import column_names, plain_cells

MAX_ROWS, MAX_COLUMNS, MAX_CLASSES = 100_000_000, 100_000, 1000
MAX_TARGET = 1e150


def row_weights(sample_weight: Any, rows: int) -> Floats:
    if rows > MAX_ROWS:
        raise ValueError(f"X is limited to {MAX_ROWS:,} rows, not {rows:,}")
    weights = np.asarray(1.0 if sample_weight is None else sample_weight, np.float64)
    if weights.shape not in ((), (rows,)):
        raise ValueError(
            f"sample_weight should have a weight for each of X's {rows:,} rows, but "
            f"its shape is {weights.shape}"
        )
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("Negative, missing or infinite values in sample_weight")
    if not weights.any():
        raise ValueError("sample_weight is zero for every row")
    return np.ones(rows) * (weights / weights.max())


def number_target(y: Any, name: str, rows: int) -> Target:
    values = as_numbers(name, as_labels(y, rows, "number"))
    if np.abs(values).max() > MAX_TARGET:
        raise ValueError(f"the target {name!r} is limited to ±{MAX_TARGET:g}")
    return Target(name, values)


def class_target(
    y: Any, name: str, weights: Floats, known: NDArray[Any] | None, class_weight: Any
) -> Target:
    """Read labels. A model that has begun to learn has `known` classes."""
    labels = as_labels(y, len(weights))
    found = class_labels(labels, name)
    if len(found) > MAX_CLASSES:
        raise ValueError(
            f"the target {name!r} has {len(found):,} classes, and the limit is "
            f"{MAX_CLASSES:,}: is it a number to predict, or an identifier?"
        )
    classes = np.array(found, labels.dtype) if known is None else known
    places = pd.Index(classes).get_indexer(pd.Index(labels))
    if (places < 0).any():
        label = labels[places < 0].tolist()[0]
        raise ValueError(f"class {label!r} is not one that the model began with")
    sizes = np.bincount(places, weights, len(classes))
    factors = _class_factors(class_weight, classes.tolist(), sizes)
    return Target(name, places, classes, _ranks(y, classes), factors)


def _ranks(y: Any, classes: NDArray[Any]) -> Floats | None:
    """Give each class's rank, if there are over two and `y` is an ordered category."""
    dtype = getattr(y, "dtype", None)
    if len(classes) <= 2 or not (
        isinstance(dtype, pd.CategoricalDtype) and dtype.ordered
    ):
        return None
    places = plain_cells(pd.Series(y)).cat.categories.get_indexer(pd.Index(classes))
    return np.argsort(np.argsort(places)).astype(np.float64)


def _class_factors(
    given: Any, classes: list[Any], sizes: NDArray[Any]
) -> Floats | None:
    if given is None:
        return None
    if given == "balanced":
        return np.divide(1, sizes, out=np.ones(len(sizes)), where=sizes > 0)
    if (strays := given.keys() - classes) and classes - given.keys():
        raise ValueError(f"class_weight names {strays.pop()!r}, which is no class")
    factors = np.array([given.get(label, 1.0) for label in classes])
    if not factors @ sizes:
        raise ValueError("class_weight gives every row a weight of zero")
    return factors


def training_set(
    rows: pd.DataFrame,
    target: Target,
    weights: Floats,
    groups: Any,
    old: RuleSet | None,
) -> TrainingSet:
    """Leave out the rows of no weight. An `old` model's columns keep their kinds."""
    rows = rows.set_axis(column_names(rows), axis=1)
    if groups is not None:
        if np.shape(groups) != (len(rows),):
            raise ValueError(
                f"groups should have a label for each of X's {len(rows):,} rows, but "
                f"its shape is {np.shape(groups)}"
            )
        groups = pd.Series(as_labels(groups, len(rows), "group"))
    if not (used := weights > 0).all():
        rows, weights = rows[used], weights[used]
        target = replace(target, values=target.values[used])
        groups = None if groups is None else groups[used]
    inputs = infer_columns(rows)
    if old:
        inputs = tuple(
            _as_before(c, v, rows) for c, v in zip(inputs, old.variables, strict=False)
        )
    return TrainingSet(rows, inputs, target, weights, groups)


def _as_before(
    column: TableColumn, variable: Variable, rows: pd.DataFrame
) -> TableColumn:
    name = column.name
    if variable.categories is None:
        kind: Any = "date" if variable.is_date else "number"
        return column if column.kind == "long" else TableColumn(name, kind)
    if column.categories is None:
        return infer_columns(rows[[name]].astype("category"))[0]
    return column


def directions(monotone: dict[Any, int] | None, data: TrainingSet) -> dict[int, int]:
    """Give the direction of each monotone column, by its place in `data.columns`."""
    found, names = {}, [column.name for column in data.inputs]
    for key, direction in (monotone or {}).items():
        name = names[key] if isinstance(key, int) and 0 <= key < len(names) else key
        if name not in names:
            raise unknown("monotone column", str(name), names)
        if not direction:
            continue
        if data.classes > 2 and data.target.ranks is None:
            raise ValueError("monotone needs a number, two classes, or ordered classes")
        place = next(p for p, column in enumerate(data.columns) if column.name == name)
        column = data.columns[place]
        if column.kind == "date":
            raise ValueError(
                f"monotone column {name!r} holds dates, which have seasons"
            )
        if column.kind == "category" and any(isinstance(v, str) for v in column.levels):
            raise ValueError(
                f"monotone column {name!r} has no order: make it numbers, or an "
                "ordered category"
            )
        found[place] = direction
    return found
