"""Digests of code, which tell whether earlier results still hold."""

import hashlib
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, LazyImportType, ModuleType
from typing import Any

import numpy as np

_PACKAGE = Path(__file__).parents[1]
CALLABLE: set[Any] = set()  # The plain functions that compiled code may call.


def is_ours(definition: Any) -> bool:
    """Say whether a class or a function is part of rulenet."""
    return (definition.__module__ or "").startswith("rulenet.")


def global_value(scope: dict[str, Any], name: str) -> Any:
    """Read a module's name as Python would, and so carry out a lazy import.

    Numba reads a function's globals directly, and then finds the real value too.
    """
    if isinstance(scope.get(name), LazyImportType):
        scope[name] = scope[name].resolve()
    return scope.get(name)


@cache
def source_digest(folder: str = "") -> str:
    """Tell this rulenet, or one of its packages, from any whose source differs."""
    # Read as text, so that a checkout with Windows' line ends has the same digest.
    return _digest(
        file.read_text("utf-8") for file in (_PACKAGE / folder).rglob("*.py")
    )


def code_digest(definitions: Iterable[Any]) -> str:
    """Digest some functions and NamedTuples, with the code and constants that they use.

    It goes by bytecode, so it needs no source file, and a comment changes nothing.
    """
    texts: dict[Any, str] = {}
    waiting = list(definitions)
    while waiting:
        if (definition := waiting.pop()) not in texts:
            texts[definition], used = _summary(definition)
            waiting += used
    return _digest(texts.values())


@cache  # As compiled code does, it keeps the constants that it first saw.
def _summary(definition: Any) -> tuple[str, list[Any]]:
    """Give one definition as text, and list the others that it uses."""
    used: list[Any] = []
    if isinstance(definition, type):
        methods = (m for m in vars(definition).items() if _is_method(m[1]))
        facts: list[Any] = [definition._fields, definition._field_defaults]  # type: ignore[attr-defined]
        for name, method in methods:
            used.append(method)
            facts.append((name, method.__qualname__))
    else:
        facts = [_text(value, used) for value in _values(definition)]
    return f"{definition.__module__}.{definition.__qualname__} {facts}", used


def _is_method(value: Any) -> bool:
    return isinstance(value, FunctionType) and value.__module__ != "collections"


def _values(function: FunctionType) -> Iterator[Any]:
    """List a function's code, and each value from outside that it may read."""
    code = function.__code__
    yield from (code, function.__defaults__)
    yield from (cell.cell_contents for cell in function.__closure__ or ())
    names, scopes = _names(code), [function.__globals__]
    for scope in scopes:  # It grows, since `module.name` is read too.
        for name in names:
            if name in scope:
                yield name, (value := global_value(scope, name))
                if isinstance(value, ModuleType) and all(
                    vars(value) is not s for s in scopes
                ):
                    scopes.append(vars(value))


def _names(code: CodeType) -> list[str]:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return [*code.co_names, *(name for each in inner for name in _names(each))]


def _text(value: Any, used: list[Any]) -> str:
    """Word a value as far as compiled code can see it. Add definitions to `used`."""
    if isinstance(value, CodeType):
        parts = value.co_code, value.co_argcount, value.co_names, value.co_consts
        return _text(parts, used)
    if isinstance(value, tuple):
        return f"({' '.join(_text(each, used) for each in value)})"
    if isinstance(value, np.ndarray):
        return (
            f"{value.dtype} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
        )
    if isinstance(value, int | float | complex | str | bytes | slice | np.generic):
        return repr(value)
    if "py_func" in getattr(value, "__dict__", ()):  # A user's own `numba.njit`.
        used.append(value.py_func)
    elif (isinstance(value, FunctionType) and value in CALLABLE) or (
        isinstance(value, type)
        and issubclass(value, tuple)
        and hasattr(value, "_fields")
    ):
        used.append(value)
    return str(getattr(value, "__name__", type(value).__name__))


def _digest(texts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(sorted(texts)).encode()).hexdigest()[:16]
