"""Conditions in words, which can be read back in only one way."""

import re
from collections.abc import Sequence

from rulenet.estimators.net.columns import Column
from rulenet.estimators.net.conditions import Bound, Condition, Test
from rulenet.schema.features import Value

WORD = re.compile(r"[^\W\d][\w.-]*")
RESERVED = {"always", "and", "in", "is", "missing", "not", "or", "True", "False"}


def literal(value: Value) -> str:
    """Write a plain word or a number as it is, and any other text as Python would."""
    if isinstance(value, str):
        return value if WORD.fullmatch(value) and value not in RESERVED else repr(value)
    return repr(value).removesuffix(".0")


def say(condition: Condition, columns: Sequence[Column]) -> str:
    words = [_say_test(test, columns[test.column]) for test in condition]
    return " and ".join(words) or "always"


def _say_test(test: Test, column: Column) -> str:
    name = literal(column.name)
    if isinstance(test, Bound):
        text = f"{name} {'>' if test.is_above else '<='} {literal(test.threshold)}"
        text += f" ±{literal(test.margin)}" if test.margin else ""
    elif not test.values:
        return f"{name} is not missing" if test.is_negated else f"{name} is missing"
    else:
        labels = column.categories
        words = [literal(labels[int(v)] if labels else v) for v in test.values]
        if len(words) == 1:
            text = f"{name} {'!=' if test.is_negated else '='} {words[0]}"
        else:
            text = f"{name} {'not in' if test.is_negated else 'in'} "
            text += f"{{{', '.join(words)}}}"
    return f"({text} or missing)" if test.or_missing else text
