"""Writing less LLVM code for arrays, which are most of what there is to compile.

Numba copies an array's whole record to the stack to read one element or its length, and
LLVM must then take all that away again. Here the usual cases stay in registers. The
others, and all code that is bounds-checked, are left to Numba.
"""

from typing import Any

from llvmlite import ir
from numba.core import compiler_machinery, config, lowering, typed_passes, types

_WORD = ir.IntType(64)


class _Lower(lowering.Lower):
    def lower_getitem(
        self, result: Any, expression: Any, array: Any, index: Any, signature: Any
    ) -> Any:
        if (address := self._element(array, index)) is None:
            return super().lower_getitem(result, expression, array, index, signature)
        kind = self.typeof(array.name).dtype
        element = self.context.unpack_value(self.builder, kind, address)
        return self.context.cast(self.builder, element, kind, result)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> None:
        if (address := self._element(array, index)) is None:
            super().lower_setitem(array, index, value, signature)
            return
        kind = self.typeof(array.name).dtype
        self.context.pack_value(
            self.builder, kind, self._cast_var(value, kind), address
        )

    def lower_expr(self, result: Any, expression: Any) -> Any:
        if expression.op == "getattr" and expression.attr == "shape":
            if self._is_plain(expression.value):
                return self._field(expression.value, "shape")
        elif expression.op == "call" and len(expression.args) == 1:
            called = getattr(self.typeof(expression.func.name), "typing_key", None)
            if called is len and self._is_plain(expression.args[0]):
                return self._length(expression.args[0], 0)
        return super().lower_expr(result, expression)

    def delvar(self, name: str) -> None:
        """No references are counted, so there is nothing to release."""

    def _is_plain(self, variable: Any) -> bool:
        kind = self.typeof(variable.name)
        return isinstance(kind, types.Array) and kind.layout == "C" and kind.aligned

    def _field(self, variable: Any, name: str) -> Any:
        model = self.context.data_model_manager[self.typeof(variable.name)]
        return model.get(self.builder, self.loadvar(variable.name), name)

    def _length(self, array: Any, axis: int) -> Any:
        return self.builder.extract_value(self._field(array, "shape"), axis)

    def _element(self, array: Any, index: Any) -> Any:
        """Give the address that a whole number for each axis names, or else None."""
        kind, builder = self.typeof(index.name), self.builder
        is_tuple = isinstance(kind, types.BaseAnonymousTuple)
        kinds = list(kind) if is_tuple else [kind]
        is_whole = all(isinstance(each, types.Integer) for each in kinds)
        if not (is_whole and self._is_plain(array)):
            return None
        if len(kinds) != self.typeof(array.name).ndim:
            return None
        given, offset = self.loadvar(index.name), None
        for axis, kind in enumerate(kinds):
            place = builder.extract_value(given, axis) if is_tuple else given
            place = self.context.cast(builder, place, kind, types.intp)
            length = self._length(array, axis)
            if kind.signed and getattr(place, "constant", -1) < 0:
                is_negative = builder.icmp_signed("<", place, _WORD(0))
                place = builder.add(
                    place, builder.select(is_negative, length, _WORD(0))
                )
            offset = builder.add(builder.mul(offset, length), place) if axis else place
        return builder.gep(self._field(array, "data"), [offset])


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class LeanLowering(typed_passes.NativeLowering):
    _name = "rulenet_lowering"
    lowering_class = lowering.Lower if config.BOUNDSCHECK else _Lower
