"""Between the search's conditions and the tests of a `RuleSet`."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rulenet.estimators.columns import TableColumn
from rulenet.estimators.net.conditions import Check, Conjunction, OneOf, Threshold
from rulenet.ruleset.conditions import Among, Bound, Comparison, Interval, Slope
from rulenet.ruleset.spelling import look_up, meaning
from rulenet.ruleset.variables import OfDate, Variable

Variables = tuple[Variable, ...]
Comparisons = tuple[Comparison, ...]


def variables_of(inputs: Sequence[TableColumn]) -> Variables:
    """Give a variable for each input, and after them one for each part of a date."""
    plain = [
        Variable(
            c.name, c.categories, is_date=c.kind == "date", is_long=c.kind == "long"
        )
        for c in inputs
    ]
    parts = [
        Variable(column.name, formula=OfDate(place, each.part))
        for place, column in enumerate(inputs)
        for each in column.parts()
        if column.kind == "date"
    ]
    return (*plain, *parts)


def published(
    conditions: list[Conjunction], columns: Sequence[TableColumn], variables: Variables
) -> list[Comparisons]:
    places = {_key(variable): place for place, variable in enumerate(variables)}
    return [
        tuple(
            _published(t, columns[t.column], places[_key(columns[t.column])])
            for t in condition
        )
        for condition in conditions
    ]


def _key(column: TableColumn | Variable) -> tuple[str, str | None]:
    """Give a column's name and, if it is a part of a date, which."""
    if isinstance(column, TableColumn):
        return column.name, column.part if column.kind == "date" else None
    formula = column.formula
    return column.name, formula.part if isinstance(formula, OfDate) else None


def _published(test: Check, column: TableColumn, place: int) -> Comparison:
    if_missing = float(test.or_missing)
    if isinstance(test, OneOf):
        return Among(place, test.values, test.is_negated, if_missing)
    if column.kind == "ordered":  # As a set, it names no level beyond those it takes.
        passes = test.truth(np.arange(len(column.levels), dtype=np.float64))
        return Among(
            place, tuple(map(float, np.flatnonzero(passes))), False, if_missing
        )
    if column.kind == "long":
        low, high = column.levels[math.floor(test.threshold) :][:2]
        return Bound(place, test.is_above, (low + high) // 2, 0.0, if_missing)
    if not test.margin:
        return Bound(place, test.is_above, test.threshold, 0.0, if_missing)
    # The ends were round before they became a threshold and a margin.
    digits = 6 - math.floor(math.log10(test.margin))
    low, high = (round(end, digits) + 0.0 for end in test.ends)
    return Slope(place, *((low, high) if test.is_above else (high, low)), if_missing)


def searchable(
    conditions: Sequence[Sequence[Any]],
    variables: Variables,
    columns: Sequence[TableColumn],
) -> list[Conjunction]:
    """Translate a model's conditions back, but for tests that no longer apply."""
    places = {_key(column): place for place, column in enumerate(columns)}
    found = []
    for condition in conditions:
        tests = [
            _searchable(part, variables[test.column], columns[place], place)
            for test in condition
            if (place := places.get(_key(variables[test.column]))) is not None
            for part in _sides(test)
        ]
        found.append(tuple(test for test in tests if test))
    return [condition for condition in found if condition]


def _sides(test: Comparison) -> list[Comparison]:
    """Turn an interval, which only a person writes, into its bounds."""
    if not isinstance(test, Interval):
        return [test]
    low = math.nextafter(test.low, -math.inf) if test.includes_low else test.low
    high = test.high if test.includes_high else math.nextafter(test.high, -math.inf)
    return [
        Bound(test.column, is_above, end, 0.0, test.if_missing)
        for is_above, end in ((True, low), (False, high))
        if math.isfinite(end)
    ]


def _searchable(
    test: Comparison, variable: Variable, column: TableColumn, place: int
) -> Check | None:
    or_missing = test.if_missing == 1
    if isinstance(test, Among) and variable.categories is not None:
        named = [variable.categories[int(value)] for value in test.values]
        known = {level: at for at, level in enumerate(column.levels)}
        values = sorted(
            float(v) for v in look_up(column.name, named, known, -1) if v >= 0
        )
        is_lost = named and not values
        return (
            None
            if is_lost
            else OneOf(place, tuple(values), test.is_negated, or_missing)
        )
    if column.levels:
        return None
    if isinstance(test, Among):
        return OneOf(place, test.values, test.is_negated, or_missing)
    if isinstance(test, Slope):
        cut = Threshold(place, test.start < test.end, 0, 0, or_missing)
        return cut.spanning(*sorted([test.start, test.end]))
    if isinstance(test, Bound):
        return Threshold(
            place, test.is_above, float(test.threshold), test.margin, or_missing
        )
    return None


def forgetting(
    conditions: list[Comparisons], variables: Variables
) -> tuple[list[Comparisons], Variables]:
    """Keep only the categories that tests name, since the rest is the user's data.

    Other spellings of them stay, so that 7 is still refused beside '7' and '007'.
    """
    named: dict[int, set[Any]] = {}
    for test in (test for condition in conditions for test in condition):
        if (labels := variables[test.column].categories) and isinstance(test, Among):
            meant = {meaning(labels[int(value)]) for value in test.values}
            named.setdefault(test.column, set()).update(meant)
    kept = list(variables)
    moves: dict[int, dict[float, float]] = {}
    for column, variable in enumerate(variables):
        if (labels := variable.categories) is not None:
            places = [
                p
                for p, v in enumerate(labels)
                if column in named and meaning(v) in named[column]
            ]
            moves[column] = {old: float(new) for new, old in enumerate(places)}
            kept[column] = Variable(variable.name, tuple(labels[p] for p in places))

    def moved(test: Comparison) -> Comparison:
        if test.column not in moves or not isinstance(test, Among):
            return test
        return test._replace(values=tuple(moves[test.column][v] for v in test.values))

    return [tuple(map(moved, each)) for each in conditions], tuple(kept)
