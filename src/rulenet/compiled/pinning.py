"""Handing a large NamedTuple to kernels by a pointer.

Numba passes a tuple by value: it unpacks every array at each call from Python, and
writes code to copy all of them at each call between compiled functions. A pinned tuple
is written to memory once, as a run of 8-byte words, and fields are read where needed.
"""

import hashlib
import operator
import struct
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import config, mviewbuf, typeof
from numba._dispatcher import compute_fingerprint
from numba.core import cgutils, types
from numba.extending import (
    NativeValue,
    lower_builtin,
    lower_getattr_generic,
    models,
    register_model,
    unbox,
)

_FLOAT = float, np.floating
_WORD = ir.IntType(64)
_types: dict[bytes, Any] = {}  # As Numba's dispatcher keeps them, since typeof is slow.


def pinned[Value](value: Value) -> Value:
    """Give a stand-in for a NamedTuple, which kernels take and compile much faster.

    It has the same fields and methods, in Python and in compiled code.
    """
    if config.DISABLE_JIT:
        return value
    if (key := compute_fingerprint(value)) not in _types:
        _types[key] = _pinned_type(typeof(value))
    words: list[int] = []
    _write(value, words)
    memory = np.array(words, np.int64)
    return cast(Value, _Pinned(value, _types[key], memory))


def address_of(array: Any) -> int:
    """`ctypes.data` is five times as slow. True lets the array be read-only."""
    return mviewbuf.memoryview_get_buffer(array, True)


class _Pinned:
    def __init__(self, value: Any, kind: Any, memory: Any) -> None:
        self._value, self._numba_type_, self._memory = value, kind, memory
        self._address = address_of(memory)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._value, name)


def _write(record: Any, words: list[int]) -> None:
    for value in record:
        if isinstance(value, np.ndarray):
            words.append(address_of(value))
            words += value.shape + value.strides
        elif isinstance(value, tuple):
            _write(value, words)
        elif isinstance(value, _FLOAT):
            words += struct.unpack("q", struct.pack("d", value))
        else:  # A whole number, a flag or None. An unsigned one wraps around.
            words.append((int(value or 0) + 2**63) % 2**64 - 2**63)


def _length(kind: Any) -> int:
    """Count the words that `_write` gives a value of this type."""
    if isinstance(kind, types.BaseTuple):
        return sum(map(_length, kind))
    return 1 + 2 * kind.ndim if isinstance(kind, types.Array) else 1


def _start(kind: Any, place: int) -> int:
    return sum(map(_length, kind.types[:place]))


class _Pointer(types.BaseNamedTuple):
    """The type of a pinned tuple. Its name is short, since symbols are made of it."""

    def shorten_name(self) -> None:
        digest = hashlib.sha256(self.name.encode()).hexdigest()[:12]
        self.name: str = f"{self.instance_class.__name__}_{digest}"


class _MixedPointer(types.NamedTuple, _Pointer):
    def __init__(self, kinds: Any, cls: type) -> None:
        super().__init__(kinds, cls)
        self.shorten_name()


class _UniformPointer(types.NamedUniTuple, _Pointer):
    """One whose fields have one type, so that it can be looped over."""

    def __init__(self, kind: Any, count: int, cls: type) -> None:
        super().__init__(kind, count, cls)
        self.shorten_name()

    @property
    def iterator_type(self) -> Any:
        return types.UniTuple(self.dtype, self.count).iterator_type


def _pinned_type(kind: Any) -> Any:
    if isinstance(kind, types.NamedUniTuple):
        return _UniformPointer(
            _pinned_type(kind.dtype), kind.count, kind.instance_class
        )
    if isinstance(kind, types.NamedTuple):
        return _MixedPointer([*map(_pinned_type, kind)], kind.instance_class)
    return kind


@register_model(_MixedPointer)
@register_model(_UniformPointer)
class _PointerModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _WORD.as_pointer())


@unbox(_MixedPointer)
@unbox(_UniformPointer)
def _unbox(kind: Any, pinned: Any, c: Any) -> Any:
    number = c.pyapi.object_getattr_string(pinned, "_address")
    address = c.pyapi.long_as_voidptr(number)
    c.pyapi.decref(number)
    return NativeValue(c.builder.bitcast(address, _WORD.as_pointer()))


def _read(context: Any, builder: Any, kind: Any, base: Any, start: int) -> Any:
    """Emit the code that reads a value, which begins `start` words past `base`."""

    def word(offset: int, as_type: Any = _WORD) -> Any:
        address = builder.gep(base, [_WORD(start + offset)], inbounds=True)
        loaded = builder.load(builder.bitcast(address, as_type.as_pointer()))
        # It never changes, so LLVM may keep it in a register.
        loaded.set_metadata("invariant.load", builder.module.add_metadata([]))
        return loaded

    if isinstance(kind, _Pointer):
        return builder.gep(base, [_WORD(start)], inbounds=True)
    if isinstance(kind, types.BaseTuple):
        places = (start + _start(kind, place) for place in range(len(kind)))
        fields = [_read(context, builder, k, base, p) for k, p in zip(kind, places)]  # noqa: B905
        return context.make_tuple(builder, kind, fields)
    if isinstance(kind, types.Array):
        return _read_array(context, builder, kind, word)
    if isinstance(kind, types.Float):
        return context.cast(builder, word(0, ir.DoubleType()), types.float64, kind)
    if kind is types.none:
        return context.get_dummy_value()
    return context.cast(builder, word(0), types.int64, kind)


def _read_array(context: Any, builder: Any, kind: Any, word: Any) -> Any:
    model, item = context.data_model_manager[kind], context.get_data_type(kind.dtype)
    shape = [word(1 + axis) for axis in range(kind.ndim)]
    strides = [word(1 + kind.ndim + axis) for axis in range(kind.ndim)]
    count = shape[0]
    for length in shape[1:]:
        count = builder.mul(count, length)
    fields = {
        "nitems": count,
        "itemsize": _WORD(context.get_abi_sizeof(item)),
        "data": word(0, item.as_pointer()),
        "shape": cgutils.pack_array(builder, shape),
        "strides": cgutils.pack_array(builder, strides),
    }
    array = model.get_value_type()(None)
    for name, value in fields.items():
        array = builder.insert_value(array, value, model.get_field_position(name))
    return array


def _field(context: Any, builder: Any, kind: Any, base: Any, place: int) -> Any:
    return _read(context, builder, kind[place], base, _start(kind, place))


def _emit_attribute(context: Any, builder: Any, kind: Any, base: Any, name: str) -> Any:
    return _field(context, builder, kind, base, kind.fields.index(name))


def _emit_item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = signature.args[0]
    return _field(context, builder, kind, values[0], values[1] % len(kind))


def _by_value(operation: Any) -> Any:
    """Do to a pinned uniform tuple what Numba would do to a plain one."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind, *others = signature.args
        plain = types.UniTuple(kind.dtype, kind.count)
        copy = _read(context, builder, plain, values[0], 0)
        usual = context.get_function(operation, signature.return_type(plain, *others))
        return usual(builder, [copy, *values[1:]])

    return emit


for _kind in _MixedPointer, _UniformPointer:
    lower_getattr_generic(_kind)(_emit_attribute)
    lower_builtin("static_getitem", _kind, types.IntegerLiteral)(_emit_item)
lower_builtin("getiter", _UniformPointer)(_by_value("getiter"))
lower_builtin(operator.getitem, _UniformPointer, types.intp)(
    _by_value(operator.getitem)
)
