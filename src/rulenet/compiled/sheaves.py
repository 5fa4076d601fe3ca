"""A sheaf is four vectors of `lanes` in one value: 2,048 Booleans.

It exists for `gate`, which jumps to the code of one of 256 Boolean functions. That
code is a single AVX-512 instruction a vector, and four of them repay the jump.
Each function here is its own plain reference; kernels get the instructions below.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import infer_global, make_concrete_template
from numba.extending import lower_builtin, models, register_model

from rulenet.compiled.lanes import WORDS, Words

BLOCKS = 4  # Vectors to a sheaf.
SHEAF_WORDS = BLOCKS * WORDS
Sheaf = Words  # An array when interpreted, an LLVM vector when compiled.


def load_sheaf(words: Words, word: int) -> Sheaf:
    """Read the sheaf that starts at a word."""
    return words[word : word + SHEAF_WORDS].copy()


def store_sheaf(words: Words, word: int, sheaf: Sheaf) -> None:
    """Overwrite the sheaf that starts at a word."""
    words[word : word + SHEAF_WORDS] = sheaf


def gate(table: int, a: Sheaf, b: Sheaf, c: Sheaf) -> Sheaf:
    """Give each lane bit `a + 2 * b + 4 * c` of a table of 8 bits."""
    result = np.zeros_like(a)
    for entry in range(8):
        if table >> entry & 1:
            result |= (
                (a if entry & 1 else ~a)
                & (b if entry & 2 else ~b)
                & (c if entry & 4 else ~c)
            )
    return result


class _SheafType(types.Type):
    """How Numba's type inference knows a sheaf."""


_SHEAF, _RUN = _SheafType("Sheaf"), types.Array(types.uint64, 1, "C")
_I8, _I64 = ir.IntType(8), ir.IntType(64)
_VECTOR = ir.VectorType(_I64, SHEAF_WORDS)
register_model(_SheafType)(lambda *owner: models.PrimitiveModel(*owner, _VECTOR))


def _lower(function: Any, signature: Any, emit: Callable[..., Any]) -> None:
    """Have kernels replace a call to `function` with the instructions from `emit`."""
    infer_global(function)(make_concrete_template("sheaves", function, [signature]))

    @lower_builtin(function, *signature.args)
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        if signature.args[0] == _RUN:  # A run and a word become an address.
            run = context.make_array(_RUN)(context, builder, values[0])
            if context.enable_boundscheck:
                for end in values[1], builder.add(values[1], _I64(SHEAF_WORDS - 1)):
                    cgutils.do_boundscheck(context, builder, end, run.nitems)
            start = builder.gep(run.data, [values[1]])
            values = builder.bitcast(start, _VECTOR.as_pointer()), *values[2:]
        return emit(builder, *values)


def _emit_formula(builder: Any, table: int, inputs: tuple[Any, ...]) -> Any:
    """Expand a table on its last input. LLVM folds the formula into one instruction."""
    if not inputs:
        return _VECTOR([-table] * SHEAF_WORDS)
    half = 2 ** (len(inputs) - 1)
    low, high = table % 2**half, table >> half
    base = _emit_formula(builder, low, inputs[:-1])
    if low == high:
        return base
    change = _emit_formula(builder, low ^ high, inputs[:-1])
    return builder.xor(base, builder.and_(inputs[-1], change))


def _emit_gate(builder: Any, table: Any, *inputs: Any) -> Any:
    cases = [builder.append_basic_block() for _ in range(256)]
    end = builder.append_basic_block()
    switch = builder.switch(builder.trunc(table, _I8), cases[0])
    builder.position_at_end(end)
    result = builder.phi(_VECTOR)
    for value, case in enumerate(cases):
        switch.add_case(_I8(value), case)
        with builder.goto_block(case):
            result.add_incoming(_emit_formula(builder, value, inputs), case)
            builder.branch(end)
    return result


_INT = types.int64
_lower(gate, _SHEAF(_INT, _SHEAF, _SHEAF, _SHEAF), _emit_gate)
_lower(load_sheaf, _SHEAF(_RUN, _INT), lambda b, at: b.load(at, align=8))
_lower(
    store_sheaf,
    types.none(_RUN, _INT, _SHEAF),
    lambda b, at, x: b.store(x, at, align=8),
)
_lower(operator.and_, _SHEAF(_SHEAF, _SHEAF), ir.IRBuilder.and_)
_lower(operator.xor, _SHEAF(_SHEAF, _SHEAF), ir.IRBuilder.xor)
