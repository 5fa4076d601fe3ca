"""512 Booleans in one value: `load` them, combine them with & | ^ ~, `store` them.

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
from numba.core.typing.templates import infer_global, make_concrete_template
from numba.extending import lower_builtin, models, register_model
from numpy.typing import NDArray

WORDS = 8
LANES = 64 * WORDS
Words = NDArray[np.uint64]
Lanes = Words  # An array when interpreted, an LLVM vector when compiled.


def vectors(*shape: int) -> Words:
    """Make a flat run of vectors, all false, none straddling two cache lines."""
    size = math.prod(shape) * WORDS
    spare = np.zeros(size + WORDS, np.uint64)
    start = -spare.ctypes.data % 64 // spare.itemsize
    return spare[start : start + size]


def load(words: Words, vector: int) -> Lanes:
    """Read one vector of a flat run."""
    return words.reshape(-1, WORDS)[vector].copy()


def load_at(words: Words, word: int) -> Lanes:
    """Read the vector that starts at a word, which saves a shift in a tight loop."""
    return words[word : word + WORDS].copy()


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


def word_of(lanes: Lanes, word: int) -> np.uint64:
    """Return 64 of the lanes."""
    return np.uint64(lanes[word])


def column(words: Words, vector: int, bit: int) -> int:
    """Gather one bit from each word of a vector into a byte."""
    return sum((int(w) >> bit & 1) << i for i, w in enumerate(load(words, vector)))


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
_ZERO = _VECTOR(None)
register_model(_LanesType)(lambda *owner: models.PrimitiveModel(*owner, _VECTOR))


def _lower(function: Any, signature: Any, emit: Callable[..., Any]) -> None:
    """Have kernels replace a call to `function` with the instructions from `emit`."""
    infer_global(function)(make_concrete_template("lanes", function, [signature]))

    @lower_builtin(function, *signature.args)
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        if signature.args[:1] == (_RUN,):  # A run and an index become an address.
            run = context.make_array(_RUN)(context, builder, values[0])
            word = builder.mul(values[1], _I64(1 if function is load_at else WORDS))
            if context.enable_boundscheck:
                for end in word, builder.add(word, _I64(WORDS - 1)):
                    cgutils.do_boundscheck(context, builder, end, run.nitems)
            start = builder.gep(run.data, [word])
            values = builder.bitcast(start, _VECTOR.as_pointer()), *values[2:]
        return emit(builder, *values)


def _repeat(builder: Any, word: Any) -> Any:
    first = builder.insert_element(_ZERO, word, _I64(0))
    return builder.shuffle_vector(first, _ZERO, ir.VectorType(ir.IntType(32), 8)(None))


def _emit_column(builder: Any, address: Any, bit: Any) -> Any:
    mask = _repeat(builder, builder.shl(_I64(1), bit))
    chosen = builder.and_(builder.load(address, align=8), mask)
    flags = builder.icmp_unsigned("!=", chosen, _ZERO)
    return builder.zext(builder.bitcast(flags, ir.IntType(WORDS)), _I64)


_lower(load_at, _LANES(_RUN, _INT), lambda b, at: b.load(at, align=8))
_lower(spread, _LANES(_INT), lambda b, bit: _repeat(b, b.neg(bit)))
_lower(load, _LANES(_RUN, _INT), lambda b, at: b.load(at, align=8))
_lower(store, types.none(_RUN, _INT, _LANES), lambda b, at, x: b.store(x, at, align=8))
_lower(no_lanes, _LANES(), lambda b: _ZERO)
_lower(any_set, types.b1(_LANES), lambda b, x: cgutils.is_true(b, b.bitcast(x, _WIDE)))
_lower(word_of, _WORD(_LANES, _INT), ir.IRBuilder.extract_element)
_lower(column, _INT(_RUN, _INT, _INT), _emit_column)
_lower(lowest_bit, _INT(_WORD), lambda b, word: b.cttz(word, cgutils.false_bit))
_lower(count_bits, _INT(_WORD), ir.IRBuilder.ctpop)
_lower(operator.invert, _LANES(_LANES), ir.IRBuilder.not_)
_lower(operator.and_, _LANES(_LANES, _LANES), ir.IRBuilder.and_)
_lower(operator.or_, _LANES(_LANES, _LANES), ir.IRBuilder.or_)
_lower(operator.xor, _LANES(_LANES, _LANES), ir.IRBuilder.xor)
