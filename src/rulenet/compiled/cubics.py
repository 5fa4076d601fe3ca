"""Several cubic polynomials of one point, which share a vector register.

`set_cubics` is its own plain reference; kernels get the instructions below.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.core.typing.templates import infer_global, make_concrete_template
from numba.extending import lower_builtin
from numpy.typing import NDArray

from rulenet.compiled.lanes import emit_repeated

DEGREE = 3
CUBICS = 8  # That are worked out together.
MAX_COORDINATES = 8  # Kernels have no code for a longer point.
Singles = NDArray[np.float32]
Term = tuple[int, ...]  # The coordinates that it is a product of.


def terms_of(coordinates: int, term: Term = ()) -> Iterator[Term]:
    """List the terms as Horner's scheme meets them: each before its multiples."""
    yield term
    for factor in _next_factors(coordinates, term):
        yield from terms_of(coordinates, (*term, factor))


def _next_factors(coordinates: int, term: Term) -> range:
    return range(term[-1] if term else 0, coordinates * (len(term) < DEGREE))


def _horner(
    weights: Iterator[Any], point: Any, add_product: Any, term: Term = ()
) -> Any:
    total = next(weights)
    for factor in _next_factors(len(point), term):
        rest = _horner(weights, point, add_product, (*term, factor))
        total = add_product(total, point[factor], rest)
    return total


def set_cubics(weights: Singles, point: Singles, totals: Singles) -> None:
    """Write `CUBICS` totals. `weights` has as many for each of the terms."""
    totals[:] = _horner(iter(weights), point, lambda a, b, c: a + b * c)


_I64, _VECTOR = ir.IntType(64), ir.VectorType(ir.FloatType(), CUBICS)
_ARGUMENTS = types.float32[:, ::1], types.float32[::1], types.float32[::1]
_SIGNATURE = types.none(*_ARGUMENTS)
infer_global(set_cubics)(make_concrete_template("cubics", set_cubics, [_SIGNATURE]))


@lower_builtin(set_cubics, *_ARGUMENTS)
def _emit_cubics(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
    """Write the scheme out for each number of coordinates, as its loops are short."""
    weights, point, totals = (
        context.make_array(kind)(context, builder, array)
        for kind, array in zip(_ARGUMENTS, arguments, strict=True)
    )
    rows, target = (
        builder.bitcast(array.data, _VECTOR.as_pointer()) for array in (weights, totals)
    )

    end = builder.append_basic_block()
    switch = builder.switch(point.nitems, end)
    for count in range(1, MAX_COORDINATES + 1):
        builder.position_at_end(case := builder.append_basic_block())
        switch.add_case(count, case)
        places = (builder.gep(point.data, [_I64(place)]) for place in range(count))
        value = _horner(
            (
                builder.load(builder.gep(rows, [_I64(row)]), align=4)
                for row, _ in enumerate(terms_of(count))
            ),
            [emit_repeated(builder, builder.load(at), CUBICS) for at in places],
            lambda a, b, c: builder.fadd(a, builder.fmul(b, c)),
        )
        builder.store(value, target, align=4)
        builder.branch(end)
    builder.position_at_end(end)
    return context.get_dummy_value()
