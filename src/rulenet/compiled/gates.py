"""Gates: any Boolean function of four runs of lanes, chosen while a kernel runs.

Up to the order of their inputs, and negating those or the output, the 65,536 functions
are of only 222 *kinds*: their NPN classes. Each kind is compiled as a loop of its
shortest formula, so a gate costs one jump and about ten operations a vector.
`apply_gates` is its own plain reference; kernels get the instructions below.
"""

from functools import cache
from itertools import permutations, takewhile
from typing import Any, NamedTuple, Self

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import infer_global, make_concrete_template
from numba.extending import lower_builtin
from numpy.typing import NDArray

from rulenet.compiled.jit import compiled, inlined, kernel
from rulenet.compiled.lanes import BYTES, IS_ONE_REGISTER, WORDS, Words, emit_repeated
from rulenet.compiled.pinning import address_of

INPUTS = 4
ENTRIES = 2**INPUTS  # Of a truth table, in which input 0 is the lowest digit.
# A gate sets its output. With KINDS added to its kind, it instead adds to its output,
# by XOR, in the lanes where a fifth run, its switch, is true.
KINDS = 222
END = 2 * KINDS  # In place of a kind, it ends a list of gates.
# A gate is a row: the address of its kind's code, that of each run, and then for each
# input and the output -1 if that is negated, else 0. So a gate works nothing out before
# its loop, which saves a tenth of its time.
CODE, PINS, OUTPUT, SWITCH, SIGNS, COLUMNS = 0, 1, 5, 6, 7, 12
Gates = NDArray[np.int64]
NO_SWITCH = 0
# A form is a number: two bits for the pin of each input, a bit for each sign, the kind.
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
    ways = ((orders.argsort() @ 4**digits)[:, None] | signs << _SIGNS_AT).ravel()
    forms, kinds = np.full(2**ENTRIES, -1, np.int32), list[int]()
    for _ in range(KINDS):
        # The lowest table that has no form yet, of those that give 0 for all zeros.
        table = 2 * int(forms[::2].argmin())
        tables = (table >> entries & 1) @ (1 << signs)
        forms[tables] = ways | len(kinds) << _KIND_AT
        forms[~tables] = ways | len(kinds) << _KIND_AT | 1 << _SIGNS_AT + INPUTS
        kinds.append(table)
    return forms, kinds


@compiled
class Wirer(NamedTuple):
    """Writes gates, which hold for this process only."""

    forms: NDArray[np.int32]  # Of each truth table.
    code: NDArray[np.int64]  # For each kind and for END, where its code begins.

    @classmethod
    @cache
    def shared(cls) -> Self:
        _list_code(code := np.zeros(END + 1, np.int64))
        return cls(catalogue()[0], code)

    def wire(
        self,
        gate: Gates,
        form: int,
        inputs: tuple[int, int, int, int],
        output: int,
        switch: int,
    ) -> None:
        """Write a gate, given the addresses at which runs begin."""
        gate[CODE] = self.code[(form >> _KIND_AT) + KINDS * (switch != NO_SWITCH)]
        gate[OUTPUT], gate[SWITCH] = output, switch
        gate[SIGNS + INPUTS] = -(form >> _SIGNS_AT + INPUTS & 1)
        _connect(gate, form, 0, inputs[0])  # A loop would not be unrolled.
        _connect(gate, form, 1, inputs[1])
        _connect(gate, form, 2, inputs[2])
        _connect(gate, form, 3, inputs[3])

    def end(self, gate: Gates) -> None:
        gate[CODE] = self.code[END]


@inlined
def _connect(gate: Gates, form: int, number: int, run: int) -> None:
    gate[PINS + (form >> 2 * number & 3)] = run
    gate[SIGNS + number] = -(form >> _SIGNS_AT + number & 1)


@kernel
def _list_code(addresses: NDArray[np.int64]) -> None:
    """All kinds are compiled into this kernel, and other kernels share them."""
    for kind in range(len(addresses)):
        addresses[kind] = _code_of(kind)


def _code_of(kind: int) -> int:
    return kind  # The interpreter needs no code.


def apply_gates(gates: Gates, values: Words, count: int) -> None:
    """Apply gates up to an END, each to `count` vectors, which must be one or more."""
    words, rows = values.view(np.int64), gates.tolist()
    for gate in takewhile(lambda gate: gate[CODE] != END, rows):
        starts = ((at - address_of(values)) // 8 for at in gate[PINS:SIGNS])
        *pins, output, switch = (words[at:][: count * WORDS] for at in starts)
        signs = gate[SIGNS:]
        adds, kind = divmod(gate[CODE], KINDS)
        result = np.full_like(output, signs[INPUTS])
        for entry in range(ENTRIES):
            if catalogue()[1][kind] >> entry & 1:
                result ^= np.bitwise_and.reduce(
                    [p ^ signs[i] ^ (entry >> i & 1) - 1 for i, p in enumerate(pins)]
                )
        output[:] = output ^ result & switch if adds else result


_I8, _I64 = ir.IntType(8), ir.IntType(64)
_REGISTER = ir.VectorType(_I64, WORDS if IS_ONE_REGISTER else WORDS // 2)
# The code of a kind takes its gate, and the bytes in a run. It also takes a vector that
# it ignores, or on x86 each jump would clear vector registers.
_KIND = ir.FunctionType(ir.VoidType(), [_I64.as_pointer(), _I64, _REGISTER])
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


def _emit_kind(function: Any, kind: int) -> None:
    """Write the function that applies one gate, and then jumps to that of the next.

    With a jump of its own, the CPU learns what follows each kind.
    """
    builder = ir.IRBuilder(start := function.append_basic_block())
    (gate, length, _), (adds, own) = function.args, divmod(kind, KINDS)
    runs = [_emit_cell(builder, gate, _I8.as_pointer(), c) for c in range(PINS, SIGNS)]
    words = (_emit_cell(builder, gate, _I64, cell) for cell in range(SIGNS, COLUMNS))
    signs = [emit_repeated(builder, word, _REGISTER.count) for word in words]
    builder.branch(loop := function.append_basic_block())

    builder.position_at_end(loop)
    first = offset = builder.phi(_I64)
    # Gates that add come with as many others, and all must fit the CPU's decoded code.
    for _ in range(1 if adds else WORDS // _REGISTER.count):
        places = [
            builder.bitcast(builder.gep(run, [offset]), _REGISTER.as_pointer())
            for run in runs
        ]
        pins = [builder.load(place, align=8) for place in places[:INPUTS]]
        known = {_VARIABLES[i]: builder.xor(pins[i], signs[i]) for i in range(INPUTS)}
        value = _emit_formula(
            builder, catalogue()[1][own], known | {0: _REGISTER(None)}
        )
        value = builder.xor(value, signs[INPUTS])
        if adds:
            output, switch = (builder.load(p, align=8) for p in places[INPUTS:])
            value = builder.xor(output, builder.and_(value, switch))
        builder.store(value, places[INPUTS], align=8)
        offset = builder.add(offset, _I64(8 * _REGISTER.count))
    end = function.append_basic_block()
    first.add_incoming(_I64(0), start)
    first.add_incoming(offset, loop)
    builder.cbranch(builder.icmp_unsigned("<", offset, length), loop, end)

    builder.position_at_end(end)
    _emit_jump(builder, builder.gep(gate, [_I64(COLUMNS)]), length)
    builder.ret_void()


def _emit_cell(builder: Any, gate: Any, kind: Any, place: int) -> Any:
    cells = builder.bitcast(gate, kind.as_pointer())
    return builder.load(builder.gep(cells, [_I64(place)]))


def _emit_jump(builder: Any, gate: Any, length: Any) -> None:
    code = _emit_cell(builder, gate, _KIND.as_pointer(), CODE)
    builder.call(code, [gate, length, _REGISTER(ir.Undefined)], tail=True)


@lower_builtin(_code_of, types.int64)
def _emit_code(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
    module = builder.module
    functions = [ir.Function(module, _KIND, f"gate_{k}") for k in range(END + 1)]
    for kind, function in enumerate(functions[:END]):
        function.attributes.add("nounwind")
        _emit_kind(function, kind)
    ir.IRBuilder(functions[END].append_basic_block()).ret_void()
    table = ir.Constant.literal_array(functions)
    cell = builder.gep(
        cgutils.global_constant(module, "gates", table), [_I64(0), *arguments]
    )
    return builder.ptrtoint(builder.load(cell), _I64)


_ARGUMENTS = types.int64[:, ::1], types.uint64[::1], types.int64


@lower_builtin(apply_gates, *_ARGUMENTS)
def _emit_gates(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
    gates = context.make_array(_ARGUMENTS[0])(context, builder, arguments[0]).data
    _emit_jump(builder, gates, builder.mul(arguments[2], _I64(BYTES)))
    return context.get_dummy_value()


for _function, _signature in (
    (_code_of, types.int64(types.int64)),
    (apply_gates, types.none(*_ARGUMENTS)),
):
    infer_global(_function)(make_concrete_template("gates", _function, [_signature]))
