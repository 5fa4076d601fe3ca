"""Handing a large tuple to kernels many times, while unpacking it only once."""

from typing import Any, TypeVar, cast

import numpy as np
from llvmlite import ir
from numba import typeof
from numba._dispatcher import compute_fingerprint
from numba.core import types
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import (
    NativeValue,
    is_jitted,
    lower_builtin,
    models,
    register_model,
    unbox,
)

from rulenet.compiled.jit import kernel

Value = TypeVar("Value", bound=tuple[Any, ...] | object)
ROOM = 16_384  # Bytes, enough for some 200 arrays.
_types: dict[bytes, Any] = {}  # As Numba's dispatcher keeps them, since typeof is slow.


def pinned(value: Value) -> Value:
    """Give a stand-in for a NamedTuple, which kernels take in a fraction of the time.

    It has the same fields and methods, in Python and in compiled code.
    """
    return cast(Value, _Pinned(value)) if is_jitted(_pin) else value


class _Pinned:
    def __init__(self, value: Any) -> None:
        self._value, self._room = value, np.empty(ROOM // 8, np.int64)
        self._address = self._room.ctypes.data
        _pin(value, self._address)
        if (key := compute_fingerprint(value)) not in _types:
            kind = typeof(value)
            _types[key] = _PinnedType(kind.types, kind.instance_class)
        self._numba_type_ = _types[key]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._value, name)


class _PinnedType(types.NamedTuple):
    name: str

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.name = f"Pinned{self.name}"


register_model(_PinnedType)(models.TupleModel)


@unbox(_PinnedType)
def _fetch(kind: Any, pinned: Any, c: Any) -> Any:
    number = c.pyapi.object_getattr_string(pinned, "_address")
    address = c.pyapi.long_as_voidptr(number)
    c.pyapi.decref(number)
    pointer = c.context.get_value_type(kind).as_pointer()
    return NativeValue(c.builder.load(c.builder.bitcast(address, pointer)))


def _store(value: Any, address: int) -> None:
    """Write a value as compiled code holds it. Only kernels can."""


@infer_global(_store)
class _Store(AbstractTemplate):
    def generic(self, arguments: Any, keywords: Any) -> Any:
        return signature(types.none, *arguments)


@lower_builtin(_store, types.Any, types.int64)
def _emit_store(context: Any, builder: Any, _: Any, values: Any) -> None:
    value, address = values
    if context.get_abi_sizeof(value.type) > ROOM:
        raise TypeError("a compiled tuple holds too many arrays")
    builder.store(value, builder.inttoptr(address, ir.PointerType(value.type)))


@kernel
def _pin(value: Any, address: int) -> None:
    _store(value, address)
