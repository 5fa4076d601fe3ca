"""How code gets compiled. Compiled code cannot allocate: Python hands it its arrays.

Functions passed as arguments and `jitclass` do not cache, but NamedTuples of arrays
with methods do. So each seam is a NamedTuple, typed by a Protocol.
"""

from collections.abc import Callable
from functools import cache
from inspect import getmembers, isfunction
from typing import Any, cast

from numba import njit
from numba.core import compiler, errors, types
from numba.core.registry import cpu_target
from numba.core.typing import templates
from numba.extending import is_jitted, lower_builtin

from rulenet.compiled.cache import KernelCache
from rulenet.compiled.pipeline import Fragment, Pipeline
from rulenet.compiled.source import CALLABLE, is_ours

_methods: dict[type, dict[str, Any]] = {}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls, once for each set of argument types."""
    # Without Numba's runtime (_nrt) code counts no references.
    options: Any = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
    dispatcher: Any = njit(pipeline_class=Pipeline, **options)(function)
    if is_jitted(dispatcher) and is_ours(function):
        KernelCache(function).attach(dispatcher)
    return cast(Function, dispatcher)


@cache
def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Let kernels call a function, which stays plain Python elsewhere."""
    CALLABLE.add(function)
    templates.infer_global(function, types.Function(_template(function)))
    return function


def compiled[Class: type](cls: Class) -> Class:
    """Let kernels call a NamedTuple's methods, which stay plain Python elsewhere."""
    name = cls.__name__
    while any(known.__name__ == cls.__name__ for known in _methods):
        if is_ours(cls):  # Numba would run the other class's code.
            raise TypeError(f"a compiled class named {name} already exists")
        cls.__name__ = cls.__qualname__ = f"{cls.__name__}_"
    _methods[cls] = {
        name: _template(method)
        for name, method in getmembers(cls, isfunction)
        if method.__module__ != "collections"  # Leave _replace and its kin alone.
    }
    return cls


@templates.infer_getattr
class _Methods(templates.AttributeTemplate):
    key = types.BaseNamedTuple

    def generic_resolve(self, owner: Any, name: str) -> Any:
        template = _methods.get(owner.instance_class, {}).get(name)
        return template and types.BoundFunction(template, owner)


@cache
def _template(function: Any) -> Any:
    """Teach Numba to type and to emit a call, with positional arguments only."""

    class Template(templates.AbstractTemplate):
        key = staticmethod(function)
        this = None  # Numba sets this, for a method.

        def generic(self, arguments: Any, keywords: Any) -> Any:
            owner = () if self.this is None else (self.this,)
            kinds = owner + tuple(map(types.unliteral, arguments))
            result = _translate(function, kinds).signature.return_type
            return templates.signature(result, *kinds[len(owner) :], recvr=self.this)

    @lower_builtin(function, types.VarArg(types.Any))
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = _translate(function, tuple(signature.args))
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, result.signature, values)

    return Template


@cache
def _translate(function: Any, kinds: tuple[Any, ...]) -> Any:
    flags: Any = compiler.Flags()
    flags.nrt, flags.error_model = False, "numpy"
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    if not is_ours(function):  # A user's slip must not end the interpreter.
        flags.boundscheck = True
    typing, target = cpu_target.typing_context, cpu_target.target_context
    library = Fragment(target.codegen(), function.__qualname__)
    try:
        return compiler.compile_extra(
            typing, target, function, kinds, None, flags, {}, library, Pipeline
        )
    except errors.NumbaError as error:
        if is_ours(function):
            raise
        # Numba would wrap its message again at each of our calls that led here.
        lines = (
            line for line in str(error).splitlines() if "mode pipeline" not in line
        )
        place = f" ({error.loc.short()})" if error.loc else ""
        name = function.__qualname__
        raise ValueError(
            f"{name} cannot be compiled{place}: {next(lines, ''):.200}"
        ) from error
