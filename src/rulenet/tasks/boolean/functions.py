"""Boolean functions as tasks: the right answer pays 1000, and the wrong one 0."""

from collections.abc import Callable
from functools import cached_property
from typing import Annotated, Any

import numpy as np

from rulenet.checks import Count, Within, checked
from rulenet.schema.features import Bit, Bits
from rulenet.schema.schema import MAX_BITS, Schema
from rulenet.tasks.base import (
    FEW_INPUTS,
    LESSON,
    Indices,
    Policy,
    Quiz,
    Task,
    all_inputs,
    quiz_from,
    random_inputs,
)

EXAM = 2**15  # The most inputs that a score is taken on.


def exam_inputs(bits: int) -> Bits:
    """Give every input or, if they are too many, always the same random ones."""
    if 2**bits <= EXAM:
        return all_inputs(bits)
    return random_inputs(EXAM, bits, np.random.default_rng(0))


class Function(Task):
    """A function of bits, all patterns of which are equally likely."""

    def __init__(self, bits: int) -> None:
        self.bits: int = checked("bits", bits, Annotated[int, Within(1, MAX_BITS)])
        self.schema = Schema.of_bits(self.bits)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.bits})"

    def answers(self, inputs: Bits) -> Indices:
        """Give the right action for each row of bits."""
        raise NotImplementedError

    def lesson(self, generator: np.random.Generator) -> Quiz:
        if 2**self.bits <= FEW_INPUTS:
            return quiz_from(*self._exam, generator)
        inputs = random_inputs(2 * LESSON, self.bits, generator)
        return Quiz(inputs, self.answers(inputs), np.arange(len(inputs)))

    def score(self, policy: Policy) -> float:
        inputs, answers = self._exam
        return float(np.mean(policy(inputs) == answers))

    @cached_property
    def _exam(self) -> tuple[Bits, Indices]:
        inputs = exam_inputs(self.bits)
        return inputs, self.answers(inputs)


class Multiplexer(Function):
    """k address bits, most significant first, choose among the 2^k data bits."""

    def __init__(self, bits: int) -> None:
        sizes = [k + 2**k for k in range(1, MAX_BITS.bit_length() - 1)]
        if checked("bits", bits, Count) not in sizes:
            raise ValueError(
                f"a multiplexer has k + 2^k bits ({', '.join(map(str, sizes))}), "
                f"not {bits}"
            )
        super().__init__(bits)
        self.address_bits = sizes.index(bits) + 1
        names = [f"A{i}" for i in range(self.address_bits)]
        names += [f"D{i}" for i in range(2**self.address_bits)]
        self.schema = Schema(tuple(map(Bit, names)), (0, 1))

    def answers(self, inputs: Bits) -> Indices:
        k = self.address_bits
        address = inputs[:, :k] @ 2 ** np.arange(k)[::-1]
        return inputs[np.arange(len(inputs)), k + address].astype(np.int64)


class Parity(Function):
    """The answer is 1 where an odd number of the bits are 1."""

    def answers(self, inputs: Bits) -> Indices:
        return inputs.sum(axis=1, dtype=np.int64) % 2


class BooleanTask(Function):
    """Your own function: it takes a 1-D array of `bits` zeros and ones, and gives
    0 or 1 (or a Boolean)."""

    def __init__(self, function: Callable[[Any], Any], bits: int) -> None:
        if not callable(function):
            raise TypeError(f"function must be callable, not {function!r}")
        super().__init__(bits)
        self.function = function

    def answers(self, inputs: Bits) -> Indices:
        # Wide integers, so that a user's arithmetic on them does not wrap around.
        return np.array(list(map(self._answer, inputs.astype(np.int64))), np.int64)

    def _answer(self, row: Indices) -> Any:
        answer = self.function(row)
        if not (np.isscalar(answer) and answer in (0, 1)):
            raise ValueError(f"the function must give 0 or 1, not {answer!r} for {row}")
        return answer
