"""Compiled code from a user's script or notebook, which other processes cannot import.

It travels to them by value, and so arrives without what its decorators did.
"""

from inspect import isfunction
from typing import Any

from numba.core.typing import templates

from rulenet.compiled import jit


def definitions() -> list[Any]:
    """List the script's `compiled` classes and `inlined` functions."""
    known = (value for value, _ in templates.builtin_registry.globals)
    everything = *jit._methods, *filter(isfunction, known)
    return [each for each in everything if each.__module__ == "__main__"]


def adopt(arrivals: list[Any]) -> None:
    """Decorate another process's `definitions` again."""
    for each in arrivals:
        if isfunction(each):
            jit.inlined(each)
        elif each not in jit._methods:
            # A worker that outlives a study may know another class by this name.
            each.__name__ += f"_{len(jit._methods)}"
            jit.compiled(each)
