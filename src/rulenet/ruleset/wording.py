"""Tests and formulas in words. No other file words a test."""

from collections.abc import Callable, Sequence
from math import floor, inf

import numpy as np

from rulenet.ruleset.conditions import (
    NEVER,
    Among,
    Bound,
    Interval,
    Phrase,
    Slope,
    Test,
)
from rulenet.ruleset.escaping import escaped, literal
from rulenet.ruleset.variables import Indicator, Linear, OfDate, Variable

DAY = 86_400  # Seconds.


def say(tests: Sequence[Test], variables: Sequence[Variable]) -> str:
    """Word a condition."""
    return say_all(tests, lambda test: say_test(test, variables))


def say_all(tests: Sequence[Test], word: Callable[[Test], str]) -> str:
    """Word a condition, given how to word each test."""
    if any(map(_is_impossible, tests)):
        return "never"
    joint = ", " if any(isinstance(test, Phrase) for test in tests) else " and "
    return joint.join(map(word, tests)) or "always"


def say_test(test: Test, variables: Sequence[Variable]) -> str:
    match test:
        case Phrase():
            return escaped(test.words)
        case Slope():
            text = _say_slope(test, variables[test.column])
        case Interval():
            text = _say_interval(test, variables[test.column])
        case Among(values=()):
            name = say_name(variables[test.column])
            return f"{name} is not missing" if test.is_negated else f"{name} is missing"
        case Among():
            text = _say_among(test, variables[test.column])
        case Bound():
            text = _say_bound(test, variables[test.column])
        case _:
            return escaped(test.say())
    return f"({text} or missing)" if test.if_missing == 1 else text


def say_name(variable: Variable) -> str:
    """Word a variable. A date's part is named after the date, as in month(sold)."""
    if isinstance(variable.formula, OfDate) and variable.formula.part != "time":
        return f"{variable.formula.part}({literal(variable.name)})"
    if isinstance(variable.formula, Indicator):
        return f"({escaped(variable.name)})"
    return literal(variable.name)


def say_cell(cell: float, variable: Variable) -> str:
    """Word a number, a date, or the category at a place."""
    if variable.categories is not None:
        if variable.words:
            return escaped(variable.words[floor(cell)])
        return literal(variable.categories[floor(cell)])
    if is_date(variable):
        return str(np.datetime64(round(cell * DAY), "s")).removesuffix("T00:00:00")
    return literal(cell)


def is_date(variable: Variable) -> bool:
    return isinstance(variable.formula, OfDate) and variable.formula.part == "time"


def say_linear(
    linear: Linear,
    variables: Sequence[Variable],
    number: Callable[[float], str] = literal,
) -> str:
    terms = "".join(
        f" {'-' if slope < 0 else '+'} "
        + f"{number(abs(slope))} * " * (abs(slope) != 1)
        + say_name(variables[column])
        for column, slope in linear.terms
    )
    if linear.constant or not terms:
        return number(linear.constant) + terms
    return "-" * (linear.terms[0][1] < 0) + terms[3:]


def _is_impossible(test: Test) -> bool:
    if isinstance(test, Phrase):
        return test.words == "never"
    return isinstance(test, Among) and test[1:] == NEVER[1:]


def _say_bound(test: Bound, variable: Variable) -> str:
    sign, threshold = ">" if test.is_above else "<=", say_cell(test.threshold, variable)
    margin = f" ±{literal(test.margin)}" if test.margin else ""
    return f"{say_name(variable)} {sign} {threshold}{margin}"


def _say_slope(test: Slope, variable: Variable) -> str:
    start, end = say_cell(test.start, variable), say_cell(test.end, variable)
    way = "up" if test.start < test.end else "down"
    return f"{say_name(variable)} from {start} {way} to {end}"


def _say_interval(test: Interval, variable: Variable) -> str:
    name, equal = say_name(variable), "=" * test.includes_low
    if test.high == inf:
        return f"{name} >{equal} {say_cell(test.low, variable)}"
    upper = f"{name} <{'=' * test.includes_high} {say_cell(test.high, variable)}"
    if test.low == -inf:
        return upper
    return f"{say_cell(test.low, variable)} <{equal} {upper}"


def _say_among(test: Among, variable: Variable) -> str:
    name = say_name(variable)
    words = [say_cell(value, variable) for value in test.values]
    if len(words) == 1:
        return f"{name} {'!=' if test.is_negated else '='} {words[0]}"
    return f"{name} {'not in' if test.is_negated else 'in'} {{{', '.join(words)}}}"
