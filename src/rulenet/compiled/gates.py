"""Gates: any Boolean function of four runs of lanes, chosen while a kernel runs.

Up to the order of their inputs, and negating those or the output, the 65,536 functions
are of only 222 *kinds*: their NPN classes. Each kind is compiled as a loop of its
shortest formula, so a gate costs one jump and about ten operations a vector.
`apply_gates` is its own plain reference; kernels get the instructions below.
"""

from functools import cache
from itertools import permutations
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import infer_global, make_concrete_template
from numba.extending import lower_builtin
from numpy.typing import NDArray

from rulenet.compiled.jit import inlined, kernel
from rulenet.compiled.lanes import WORDS, Words, emit_repeated

INPUTS = 4
ENTRIES = 2**INPUTS  # Of a truth table, in which input 0 is the lowest digit.
# A gate sets its output. With KINDS added to its kind, it instead adds to its output,
# by XOR, in the lanes where a fifth run, its switch, is true.
KINDS = 222
END = 2 * KINDS  # In place of a kind, it ends a list of gates.
# A gate is a row: its kind, the word at which each run begins, and then for each input
# and the output -1 if that is negated, else 0.
KIND, PINS, OUTPUT, SWITCH, SIGNS, COLUMNS = 0, 1, 5, 6, 7, 12
Gates = NDArray[np.int32]
# A form is a number: two bits of order for each input, a bit for each sign, the kind.
_SIGNS_AT, _KIND_AT = 2 * INPUTS, 3 * INPUTS + 1
_VARIABLES = 0xAAAA, 0xCCCC, 0xF0F0, 0xFF00  # The table of each input by itself.


@cache
def catalogue() -> tuple[NDArray[np.int32], list[int]]:
    """Give the form of each truth table, and the table of each kind."""
    orders, signs = np.array([*permutations(range(INPUTS))]), np.arange(ENTRIES)
    digits = np.arange(INPUTS)
    # For each order, signs and entry, the entry of the kind's own table that is read.
    ordered = (signs[:, None] >> orders[:, None] & 1) @ (1 << digits)
    entries = (ordered[:, None] ^ signs[:, None]).reshape(-1, ENTRIES)
    ways = ((orders @ 4**digits)[:, None] | signs << _SIGNS_AT).ravel()
    forms, kinds = np.full(2**ENTRIES, -1, np.int32), list[int]()
    for _ in range(KINDS):
        # The lowest table that has no form yet, of those that give 0 for all zeros.
        table = 2 * int(forms[::2].argmin())
        tables = (table >> entries & 1) @ (1 << signs)
        forms[tables] = ways | len(kinds) << _KIND_AT
        forms[~tables] = ways | len(kinds) << _KIND_AT | 1 << _SIGNS_AT + INPUTS
        kinds.append(table)
    return forms, kinds


@inlined
def wire(gate: Gates, form: int, inputs: Gates, output: int, switch: int) -> None:
    """Write a gate, given the vectors at which runs begin. A switch of -1 is none."""
    gate[KIND] = (form >> _KIND_AT) + KINDS * (switch >= 0)
    gate[OUTPUT], gate[SWITCH] = output * WORDS, switch * WORDS
    for pin in range(INPUTS):
        gate[PINS + pin] = inputs[form >> 2 * pin & 3] * WORDS
        gate[SIGNS + pin] = -(form >> _SIGNS_AT + pin & 1)
    gate[SIGNS + INPUTS] = -(form >> _SIGNS_AT + INPUTS & 1)


@kernel
def gate_code() -> int:
    """Give the address of the code of all kinds, which other kernels then share."""
    return _code_of_kinds()


def _code_of_kinds() -> int:
    return 0  # The interpreter needs none.


def apply_gates(code: int, gates: Gates, values: Words, count: int) -> None:
    """Apply gates up to an END, each to `count` vectors, which must be one or more."""
    words = values.view(np.int64)
    for gate in gates[: gates[:, KIND].tolist().index(END)].tolist():
        *pins, output, switch = (words[at:][: count * WORDS] for at in gate[PINS:SIGNS])
        adds, kind = divmod(gate[KIND], KINDS)
        result = np.full_like(output, gate[SIGNS + INPUTS])
        for entry in range(ENTRIES):
            if catalogue()[1][kind] >> entry & 1:
                result ^= np.bitwise_and.reduce(
                    [
                        p ^ gate[SIGNS + i] ^ (entry >> i & 1) - 1
                        for i, p in enumerate(pins)
                    ]
                )
        output[:] = output ^ result & switch if adds else result


_I32, _I64 = ir.IntType(32), ir.IntType(64)
_VECTOR, _HALF = ir.VectorType(_I32, 2 * WORDS), ir.VectorType(_I32, WORDS)
# The code of a kind takes its gate, and the bounds of a run that begins at word 0. It
# also takes a vector that it ignores, or on x86 each jump would clear vector registers.
_KIND = ir.FunctionType(
    ir.VoidType(), [_I32.as_pointer(), *[_I64.as_pointer()] * 2, _HALF]
)
# As NumPy does each on tables, and as LLVM does it on vectors.
_OPERATIONS: list[tuple[Any, Any]] = [
    (np.bitwise_and, ir.IRBuilder.and_),
    (np.bitwise_or, ir.IRBuilder.or_),
    (np.bitwise_xor, ir.IRBuilder.xor),
    (lambda x, y: x & ~y, lambda b, x, y: b.and_(x, b.not_(y))),
]


@cache
def _shortest_formulas() -> NDArray[np.int32]:
    """For each table, the last operation of a shortest formula, and its two tables."""
    formulas = np.full((2**ENTRIES, 3), -1, np.int32)
    levels = [np.array([0, *_VARIABLES])]  # The tables that take so many operations.
    is_found = np.isin(np.arange(2**ENTRIES), levels[0])
    while not is_found[catalogue()[1]].all():
        before = is_found.copy()
        for lefts, rights in zip(levels, levels[::-1], strict=True):
            for number, (operation, _) in enumerate(_OPERATIONS):
                tables = operation(lefts[:, None], rights)
                left, right = np.nonzero(~is_found[tables])
                ways = np.full(len(left), number), lefts[left], rights[right]
                formulas[tables[left, right]] = np.column_stack(ways)
                is_found[tables[left, right]] = True
        levels.append(np.flatnonzero(is_found & ~before))
    return formulas


def _emit_formula(builder: Any, table: int, known: dict[int, Any]) -> Any:
    if table not in known:
        number, *operands = _shortest_formulas()[table].tolist()
        left, right = (_emit_formula(builder, each, known) for each in operands)
        known[table] = _OPERATIONS[number][1](builder, left, right)
    return known[table]


def _emit_kind(function: Any, kind: int, code: Any) -> None:
    """Write the function that applies one gate, and then jumps to that of the next.

    With a jump of its own, the CPU learns what follows each kind.
    """
    builder = ir.IRBuilder(start := function.append_basic_block())
    gate, first, stop, _ = function.args
    row = [builder.load(builder.gep(gate, [_I64(cell)])) for cell in range(COLUMNS)]
    signs = [emit_repeated(builder, sign, _VECTOR.count) for sign in row[SIGNS:]]
    builder.branch(loop := function.append_basic_block())

    builder.position_at_end(loop)
    base = builder.phi(first.type)
    places = [
        builder.bitcast(builder.gep(base, [word]), _VECTOR.as_pointer())
        for word in row[PINS:SIGNS]
    ]
    *pins, output, switch = (builder.load(place, align=8) for place in places)
    known = {_VARIABLES[i]: builder.xor(pins[i], signs[i]) for i in range(INPUTS)}
    value = _emit_formula(
        builder, catalogue()[1][kind % KINDS], known | {0: _VECTOR(None)}
    )
    value = builder.xor(value, signs[INPUTS])
    if kind >= KINDS:
        value = builder.xor(output, builder.and_(value, switch))
    builder.store(value, places[INPUTS], align=8)
    following, end = builder.gep(base, [_I64(WORDS)]), function.append_basic_block()
    base.add_incoming(first, start)
    base.add_incoming(following, loop)
    builder.cbranch(builder.icmp_unsigned("<", following, stop), loop, end)

    builder.position_at_end(end)
    _emit_jump(builder, code, builder.gep(gate, [_I64(COLUMNS)]), first, stop)
    builder.ret_void()


def _emit_jump(builder: Any, code: Any, gate: Any, first: Any, stop: Any) -> None:
    function = builder.load(builder.gep(code, [builder.load(gate)]))
    builder.call(function, [gate, first, stop, _HALF(ir.Undefined)], tail=True)


@lower_builtin(_code_of_kinds)
def _emit_code(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
    module = builder.module
    functions = [ir.Function(module, _KIND, f"gate_{k}") for k in range(END + 1)]
    table = cgutils.global_constant(
        module, "gates", ir.Constant.literal_array(functions)
    )
    code = table.bitcast(_KIND.as_pointer().as_pointer())
    for kind, function in enumerate(functions[:END]):
        function.attributes.add("nounwind")
        _emit_kind(function, kind, code)
    ir.IRBuilder(functions[END].append_basic_block()).ret_void()
    return builder.ptrtoint(code, _I64)


_ARGUMENTS = types.int64, types.int32[:, ::1], types.uint64[::1], types.int64


@lower_builtin(apply_gates, *_ARGUMENTS)
def _emit_gates(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
    gates, first = (
        context.make_array(_ARGUMENTS[at])(context, builder, arguments[at]).data
        for at in (1, 2)
    )
    code = builder.inttoptr(arguments[0], _KIND.as_pointer().as_pointer())
    stop = builder.gep(first, [builder.mul(arguments[3], _I64(WORDS))])
    _emit_jump(builder, code, gates, first, stop)
    return context.get_dummy_value()


for _function, _signature in (
    (_code_of_kinds, types.int64()),
    (apply_gates, types.none(*_ARGUMENTS)),
):
    infer_global(_function)(make_concrete_template("gates", _function, [_signature]))
