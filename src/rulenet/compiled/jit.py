"""How code gets compiled. Compiled code cannot allocate: Python hands it its arrays.

Functions passed as arguments and `jitclass` do not cache, but NamedTuples of arrays
with methods do. So each seam is a NamedTuple, typed by a Protocol.
"""
# mypy: allow-untyped-calls

from collections.abc import Callable
from functools import cache
from inspect import getmembers, isfunction
from typing import Any, TypeVar, cast

from numba import njit
from numba.core import types
from numba.core.typing.templates import (
    AbstractTemplate,
    AttributeTemplate,
    infer_getattr,
)
from numba.extending import is_jitted, lower_builtin, register_jitable

from rulenet.compiled.cache import KernelCache, is_hashed

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

# Without Numba's runtime (_nrt) code counts no references.
_OPTIONS: Any = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
# A call would copy every field of every array in a NamedTuple, so none is made.
_INNER = _OPTIONS | {"no_cpython_wrapper": True, "forceinline": True}
_methods: dict[type, dict[str, Any]] = {}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, once for each set of argument types."""
    dispatcher: Any = njit(**_OPTIONS)(function)
    if is_jitted(dispatcher) and is_hashed(function):
        dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def inlined(function: Function) -> Function:
    """Let kernels call a function, which stays plain Python elsewhere."""
    return cast(Function, register_jitable(**_INNER)(function))


def compiled(cls: Class) -> Class:
    """Let kernels call a NamedTuple's methods, which stay plain Python elsewhere."""
    if any(known.__name__ == cls.__name__ for known in _methods):
        # Numba would run the other class's code.
        raise TypeError(f"a compiled class named {cls.__name__} already exists")
    _methods[cls] = {
        name: method
        for name, method in getmembers(cls, isfunction)
        if method.__module__ != "collections"  # Leave _replace and its kin alone.
    }
    return cls


@infer_getattr
class _Methods(AttributeTemplate):
    key = types.BaseNamedTuple

    def generic_resolve(self, owner: Any, name: str) -> Any:
        method = _methods.get(owner.instance_class, {}).get(name)
        return method and types.BoundFunction(_template(method), owner)


@cache
def _template(method: Any) -> type:
    """Teach Numba to type and to emit a call to `method`."""
    callee = types.Dispatcher(dispatcher := njit(**_INNER)(method))

    class Template(AbstractTemplate):
        key = dispatcher

        def generic(self: Any, arguments: Any, keywords: Any) -> Any:
            arguments = (self.this, *arguments)
            return callee.get_call_type(self.context, arguments, keywords).as_method()

    @lower_builtin(dispatcher, types.BaseNamedTuple, types.VarArg(types.Any))
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        call = context.get_function(callee, signature)
        context.add_linking_libs(call.libs)
        return call(builder, values)

    return Template
