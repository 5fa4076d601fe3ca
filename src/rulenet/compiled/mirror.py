"""Letting kernels call the methods of a user's ordinary class."""

from collections import namedtuple
from collections.abc import Mapping
from functools import cache
from inspect import getmembers_static, isfunction
from typing import Any

from rulenet.compiled.jit import compiled


def mirror(kind: type, base: type, values: Mapping[str, Any]) -> Any:
    """Give a NamedTuple with the methods and numbers that a class adds to `base`.

    `values` take the place of the class's own numbers.
    """
    given = (_additions(kind, base) | dict(values)).items()
    numbers = {
        name: value
        for name, value in given
        if isinstance(value, int | float) and name[0] != "_" and not hasattr(base, name)
    }
    numbers = numbers or {"unused": 0}  # Numba cannot take an empty tuple.
    return _tuple_class(kind, base, tuple(numbers))(**numbers)


@cache
def _additions(kind: type, base: type) -> dict[str, Any]:
    return {n: value for n, value in getmembers_static(kind) if not hasattr(base, n)}


@cache
def _tuple_class(kind: type, base: type, fields: tuple[str, ...]) -> Any:
    made: Any = namedtuple(f"Mirror{kind.__name__}", fields, module=kind.__module__)  # type: ignore[misc]
    for name, method in _additions(kind, base).items():
        if isfunction(method):
            setattr(made, name, method)
    return compiled(made)
