"""A rule set in a model file. All that is read is checked."""

import math
from typing import Annotated, Any

import numpy as np

from rulenet.checks import Within, checked
from rulenet.estimators.net.columns import Column
from rulenet.estimators.net.conditions import Among, Bound, Test
from rulenet.estimators.net.model import RuleSet
from rulenet.storage.file import Contents

MODELS = "RuleNetClassifier", "RuleNetRegressor"
LARGEST = float(np.finfo(np.float64).max)
Finite = Annotated[float, Within(-LARGEST, LARGEST)]
Margin = Annotated[float, Within(1 / LARGEST * 4, LARGEST)]


def to_contents(model: RuleSet) -> Contents:
    header = {
        "model": MODELS[model.classes is None],
        "target": model.target,
        "columns": [[column.name, column.categories] for column in model.columns],
        "classes": None if model.classes is None else model.classes.tolist(),
        "conditions": [[t._asdict() for t in each] for each in model.conditions[1:]],
    }
    names = "weights", "overlap", "precision"
    return Contents(header, {n: np.ascontiguousarray(getattr(model, n)) for n in names})


def from_contents(contents: Contents) -> RuleSet:
    header, arrays = contents
    columns = tuple(
        Column(
            checked("a column's name", name, str),
            None if values is None else _labels("categories", values),
        )
        for name, values in header["columns"]
    )
    if not _labels("columns", [column.name for column in columns]):
        raise ValueError("it has no columns")
    classes, outputs = None, 1
    if header["model"] == MODELS[0]:
        labels = _labels("classes", header["classes"])
        if not labels:
            raise ValueError("it has no classes")
        is_plain = len({type(label) for label in labels}) == 1
        is_plain = is_plain and not isinstance(labels[0], str)
        classes = np.array(labels, None if is_plain else object)
        outputs = len(labels) if len(labels) > 2 else 1
    conditions = (
        (),
        *(
            tuple(_test(fields, columns) for fields in checked("a rule", each, list))
            for each in checked("conditions", header["conditions"], list)
        ),
    )
    rules = len(conditions)
    shapes = {
        "weights": (rules, outputs),
        "overlap": (rules, rules),
        "precision": (rules,),
    }
    for name, shape in shapes.items():
        array = arrays[name]
        if array.shape != shape or array.dtype != np.float64:
            raise ValueError(f"{name} should be floats of shape {shape}")
        is_share = name == "overlap" or (name == "precision" and classes is not None)
        low, high = (0, 1) if is_share else (-1e300, 1e300)
        if not ((low <= array) & (array <= high)).all():
            raise ValueError(f"{name} should lie between {low} and {high}")
    if classes is not None and len(classes) == 1 and (arrays["weights"] > 0).any():
        raise ValueError("its weights favour a class that it lacks")
    target = checked("target", header["target"], str)
    return RuleSet(
        columns, target, classes, conditions, *map(arrays.__getitem__, shapes)
    )


def _labels(name: str, values: Any) -> tuple[Any, ...]:
    for value in checked(name, values, list | tuple):
        checked(f"each of {name}", value, str | int | float)
        if isinstance(value, float) and not math.isfinite(value):
            raise ValueError(f"{name} hold {value}")
    if len(set(values)) < len(values):
        raise ValueError(f"{name} repeat")
    return tuple(values)


def _test(fields: dict[str, Any], columns: tuple[Column, ...]) -> Test:
    places: Any = Annotated[int, Within(0, len(columns) - 1)]
    column = checked("a test's column", fields["column"], places)
    categories = columns[column].categories
    or_missing = checked("or_missing", fields["or_missing"], bool)
    if "threshold" in fields:
        if categories is not None:
            raise ValueError("a column of categories has a threshold")
        is_above = checked("is_above", fields["is_above"], bool)
        threshold = checked("a threshold", fields["threshold"], Finite)
        margin = fields["margin"] != 0 and checked("a margin", fields["margin"], Margin)
        return Bound(column, is_above, threshold, float(margin), or_missing)
    kind: Any = Finite
    if categories is not None:
        kind = Annotated[int, Within(0, len(categories) - 1)]
    values = tuple(float(checked("a test's value", v, kind)) for v in fields["values"])
    is_negated = checked("is_negated", fields["is_negated"], bool)
    if not values and is_negated == or_missing:
        raise ValueError("a test has no values")
    return Among(column, values, is_negated, or_missing)
