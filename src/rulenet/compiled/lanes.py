"""512 Booleans, or 64 bytes, in one value: `load`, combine with & | ^ ~, `store`.

LLVM splits the vector type on a CPU without AVX-512, so one source serves them all.
Each function here is its own plain reference; kernels get the instructions below.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.registry import cpu_target
from numba.core.typing.templates import infer_global, make_concrete_template
from numba.extending import lower_builtin, models, register_model
from numpy.typing import NDArray

from rulenet.compiled.pinning import address_of

WORDS = 8
LANES = 64 * WORDS
BYTES = 8 * WORDS
_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
PICKS_AT_ONCE, PICKS_IN_PARTS = "+avx512vbmi" in _FEATURES, "+avx2" in _FEATURES
IS_ONE_REGISTER = "+avx512f" in _FEATURES
Words = NDArray[np.uint64]
Lanes = Words  # An array when interpreted, an LLVM vector when compiled.


def vectors(*shape: int, boundary: int = BYTES) -> Words:
    """Make a flat run of vectors, all false, whose address `boundary` divides."""
    size = math.prod(shape) * WORDS
    spare = np.zeros(size + boundary // 8, np.uint64)
    start = -address_of(spare) % boundary // 8
    return spare[start : start + size]


def load(words: Words, vector: int) -> Lanes:
    """Read one vector of a flat run."""
    return words.reshape(-1, WORDS)[vector].copy()


def store(words: Words, vector: int, lanes: Lanes) -> None:
    """Overwrite one vector of a flat run."""
    words.reshape(-1, WORDS)[vector] = lanes


def no_lanes() -> Lanes:
    """Return lanes that are all false."""
    return np.zeros(WORDS, np.uint64)


def spread(bit: int) -> Lanes:
    """Return lanes that all equal a bit."""
    return np.full(WORDS, -int(bit)).view(np.uint64)


def any_set(lanes: Lanes) -> bool:
    """Say whether at least one lane is true."""
    return bool(lanes.any())


def column(words: Words, vector: int, bit: int) -> np.uint64:
    """Gather one bit from each of 64 half-words, which fill four vectors."""
    halves = words[vector * WORDS :].view(np.uint32)[:64]
    return byte_flags((halves >> bit & 1).astype(np.uint8).view(np.uint64))


def every_byte(value: int) -> Lanes:
    """Return a vector whose bytes all have one value."""
    return np.full(BYTES, value, np.uint8).view(np.uint64)


def pick(values: Lanes, places: Lanes) -> Lanes:
    """For each byte of `places`, below 64, take the byte of `values` at that place."""
    return values.view(np.uint8)[places.view(np.uint8)].view(np.uint64)


def pick_near(values: Lanes, places: Lanes) -> Lanes:
    """As `pick`, but faster on AVX2: each place is in its own half of the vector."""
    return pick(values, places)


def saturate(lanes: Lanes) -> Lanes:
    """Set all the bits of each byte that has any."""
    return np.where(lanes.view(np.uint8), 255, 0).astype(np.uint8).view(np.uint64)


def byte_flags(lanes: Lanes) -> np.uint64:
    """Give a bit for each byte, true unless that is 0."""
    flags = np.packbits(lanes.view(np.uint8), bitorder="little")
    return np.uint64(flags.view("<u8")[0])


def lowest_bit(word: np.uint64) -> int:
    """Return the position of the lowest true bit of a word that has one."""
    return (int(word) & -int(word)).bit_length() - 1


def count_bits(word: np.uint64) -> int:
    """Count the true bits of a word."""
    return int(word).bit_count()


class _LanesType(types.Type):
    """How Numba's type inference knows a vector."""


_LANES, _RUN = _LanesType("Lanes"), types.Array(types.uint64, 1, "C")
_INT, _WORD = types.int64, types.uint64
_I64 = ir.IntType(64)
_VECTOR, _WIDE = ir.VectorType(_I64, WORDS), ir.IntType(LANES)
_I8 = ir.IntType(8)
_OCTETS = ir.VectorType(_I8, BYTES)
_ZERO = _VECTOR(None)
_PERMUTE, _SHUFFLE = "llvm.x86.avx512.permvar.qi.512", "llvm.x86.avx2.pshuf.b"
register_model(_LanesType)(lambda *owner: models.PrimitiveModel(*owner, _VECTOR))


def _lower(
    function: Any, signature: Any, emit: Callable[..., Any], reach: int = 1
) -> None:
    """Have kernels replace a call to `function` with the instructions from `emit`.

    If it takes a run, `reach` is the vectors that it touches.
    """
    infer_global(function)(make_concrete_template("lanes", function, [signature]))

    @lower_builtin(function, *signature.args)
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        if signature.args[:1] == (_RUN,):  # A run and an index become an address.
            run = context.make_array(_RUN)(context, builder, values[0])
            word = builder.mul(values[1], _I64(WORDS))
            if context.enable_boundscheck:
                for end in word, builder.add(word, _I64(reach * WORDS - 1)):
                    cgutils.do_boundscheck(context, builder, end, run.nitems)
            start = builder.gep(run.data, [word])
            values = builder.bitcast(start, _VECTOR.as_pointer()), *values[2:]
        return emit(builder, *values)


def emit_repeated(builder: Any, value: Any, count: int = WORDS) -> Any:
    """Emit a vector that holds a value so many times."""
    zero = ir.VectorType(value.type, count)(None)
    first = builder.insert_element(zero, value, _I64(0))
    return builder.shuffle_vector(
        first, zero, ir.VectorType(ir.IntType(32), count)(None)
    )


def _emit_column(builder: Any, address: Any, bit: Any) -> Any:
    kind = ir.VectorType(ir.IntType(32), 64)
    halves = builder.load(builder.bitcast(address, kind.as_pointer()), align=8)
    shift = builder.trunc(builder.sub(_I64(31), bit), kind.element)
    signs = builder.shl(halves, emit_repeated(builder, shift, kind.count))
    return builder.bitcast(builder.icmp_signed("<", signs, kind(None)), _I64)


def _emit_every_byte(builder: Any, value: Any) -> Any:
    return emit_repeated(builder, builder.mul(value, _I64(0x0101010101010101)))


def _intrinsic(builder: Any, name: str, values: Any, places: Any) -> Any:
    kind = ir.FunctionType(values.type, [values.type] * 2)
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, [values, places])


def _bytes_at(builder: Any, first: Any, second: Any, places: list[int]) -> Any:
    mask = ir.VectorType(ir.IntType(32), len(places))(places)
    return builder.shuffle_vector(first, second, mask)


def _pick_half(builder: Any, values: Any, places: Any) -> Any:
    """AVX2 picks from 16 bytes, and gives 0 for a negative place.

    So each quarter of `values` adds how it differs from the quarter before.
    """
    picked = before = places.type(None)
    for start in range(0, BYTES, 16):
        quarter = _bytes_at(builder, values, values, [*range(start, start + 16)] * 2)
        shifted = builder.sub(places, places.type([start] * 32))
        change = _intrinsic(builder, _SHUFFLE, builder.xor(quarter, before), shifted)
        picked, before = builder.xor(picked, change), quarter
    return picked


def _emit_pick(builder: Any, values: Any, places: Any) -> Any:
    values, places = (builder.bitcast(v, _OCTETS) for v in (values, places))
    if PICKS_AT_ONCE:  # LLVM finds this instruction by itself, but not within a loop.
        return builder.bitcast(_intrinsic(builder, _PERMUTE, values, places), _VECTOR)
    if PICKS_IN_PARTS:
        halves = (
            _bytes_at(builder, places, places, [*range(at, at + 32)]) for at in (0, 32)
        )
        low, high = (_pick_half(builder, values, half) for half in halves)
        return builder.bitcast(_bytes_at(builder, low, high, [*range(BYTES)]), _VECTOR)
    copies = [cgutils.alloca_once_value(builder, v) for v in (values, places)]
    table, row = (builder.bitcast(copy, _I8.as_pointer()) for copy in copies)
    with cgutils.for_range(builder, _I64(BYTES)) as loop:
        at = builder.gep(row, [loop.index])
        builder.store(builder.load(builder.gep(table, [builder.load(at)])), at)
    return builder.bitcast(builder.load(copies[1]), _VECTOR)


def _emit_pick_near(builder: Any, values: Any, places: Any) -> Any:
    """A place is in its byte's own quarter or else in the next, which is swapped in."""
    if PICKS_AT_ONCE or not PICKS_IN_PARTS:
        return _emit_pick(builder, values, places)
    values, places = (builder.bitcast(v, _OCTETS) for v in (values, places))
    is_next = builder.and_(builder.xor(places, _OCTETS([*range(BYTES)])), _octets(16))
    own = builder.or_(places, builder.shl(is_next, _octets(3)))  # Negative, if next.
    choices, halves = (own, builder.xor(own, _octets(-128))), []
    for half in range(32), range(32, 64):
        parts = (
            _intrinsic(
                builder,
                _SHUFFLE,
                _bytes_at(builder, values, values, [at ^ swap for at in half]),
                _bytes_at(builder, choice, choice, [*half]),
            )
            for swap, choice in zip((0, 16), choices, strict=True)
        )
        halves.append(builder.or_(*parts))
    low, high = halves
    return builder.bitcast(_bytes_at(builder, low, high, [*range(BYTES)]), _VECTOR)


def _octets(value: int) -> Any:
    return _OCTETS([value] * BYTES)


def _nonzero_bytes(builder: Any, lanes: Any) -> Any:
    return builder.icmp_unsigned("!=", builder.bitcast(lanes, _OCTETS), _OCTETS(None))


def _emit_saturate(builder: Any, lanes: Any) -> Any:
    full = builder.sext(_nonzero_bytes(builder, lanes), _OCTETS)
    return builder.bitcast(full, _VECTOR)


_lower(every_byte, _LANES(_INT), _emit_every_byte)
_lower(pick, _LANES(_LANES, _LANES), _emit_pick)
_lower(pick_near, _LANES(_LANES, _LANES), _emit_pick_near)
_lower(saturate, _LANES(_LANES), _emit_saturate)
_lower(byte_flags, _WORD(_LANES), lambda b, x: b.bitcast(_nonzero_bytes(b, x), _I64))
_lower(spread, _LANES(_INT), lambda b, bit: emit_repeated(b, b.neg(bit)))
_lower(load, _LANES(_RUN, _INT), lambda b, at: b.load(at, align=8))
_lower(store, types.none(_RUN, _INT, _LANES), lambda b, at, x: b.store(x, at, align=8))
_lower(no_lanes, _LANES(), lambda b: _ZERO)
_lower(any_set, types.b1(_LANES), lambda b, x: cgutils.is_true(b, b.bitcast(x, _WIDE)))
_lower(column, _WORD(_RUN, _INT, _INT), _emit_column, reach=4)
_lower(lowest_bit, _INT(_WORD), lambda b, word: b.cttz(word, cgutils.false_bit))
_lower(count_bits, _INT(_WORD), ir.IRBuilder.ctpop)
_lower(operator.invert, _LANES(_LANES), ir.IRBuilder.not_)
_lower(operator.and_, _LANES(_LANES, _LANES), ir.IRBuilder.and_)
_lower(operator.or_, _LANES(_LANES, _LANES), ir.IRBuilder.or_)
_lower(operator.xor, _LANES(_LANES, _LANES), ir.IRBuilder.xor)
