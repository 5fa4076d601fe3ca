"""Letting kernels call the methods of a user's ordinary class."""

from collections import namedtuple
from collections.abc import Mapping
from functools import cache
from inspect import getmembers_static, isfunction
from typing import Any

from rulenet.compiled.jit import compiled


def mirror(kind: type, values: Mapping[str, Any]) -> Any:
    """Give a NamedTuple that has a class's methods, and the numbers as fields."""
    given = [*getmembers_static(kind), *values.items()]
    numbers = {n: v for n, v in given if isinstance(v, int | float) and n[0] != "_"}
    numbers = numbers or {"unused": 0}  # Numba cannot take an empty tuple.
    return _tuple_class(kind, tuple(numbers))(**numbers)


@cache
def _tuple_class(kind: type, fields: tuple[str, ...]) -> Any:
    made: Any = namedtuple(f"Mirror{kind.__name__}", fields, module=kind.__module__)  # type: ignore[misc]
    for name, method in getmembers_static(kind, isfunction):
        if not name.startswith("__"):
            setattr(made, name, method)
    return compiled(made)
