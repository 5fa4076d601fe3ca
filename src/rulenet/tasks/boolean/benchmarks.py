"""More Boolean functions that papers on classifier systems are measured on."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import combinations, product
from typing import Annotated, Unpack

import numpy as np

from rulenet.checks import Count, Within, checked
from rulenet.schema.features import Bit, Bits
from rulenet.schema.schema import PAYOFF, Schema
from rulenet.tasks.base import Indices, Quiz
from rulenet.tasks.boolean.functions import (
    Function,
    Hardships,
    Multiplexer,
    Niche,
    every_value,
)

BLOCK = 3  # The bits behind each input of a hierarchical multiplexer.
LAYER, BONUS = 100, 300  # A layered multiplexer's steps in payoff (Wilson, 1995).


class Carry(Function):
    """The answer is 1 where the two halves, added as binary numbers, overflow."""

    def __init__(self, bits: int, **hardships: Unpack[Hardships]) -> None:
        super().__init__(bits, **hardships)
        if self.bits % 2:
            raise ValueError(f"carry has an even number of bits, not {bits}")
        names = (f"{half}{i}" for half in "AB" for i in range(self.bits // 2))
        self.schema = Schema(tuple(map(Bit, names)), (0, 1))

    def answers(self, inputs: Bits) -> Indices:
        # The highest place where the halves agree makes a carry, or stops one.
        a, b = np.hsplit(inputs, 2)
        highest = (a == b).argmax(axis=1)
        return (a & b)[np.arange(len(inputs)), highest].astype(np.int64)

    def niches(self) -> Iterable[Niche]:
        half = self.bits // 2
        places = [(place, half + place) for place in range(half)]
        for place, value in product(range(half), (0, 1)):
            # In the lowest place one 0 is enough, since no carry comes into it.
            is_lowest_zero = place == half - 1 and not value
            for passing in product(*places[: place + is_lowest_zero]):
                deciding = () if is_lowest_zero else places[place]
                yield dict.fromkeys(passing + deciding, value)


class Majority(Function):
    """The answer is 1 where more than half of the bits are 1."""

    def answers(self, inputs: Bits) -> Indices:
        return _majority(inputs)

    def niches(self) -> Iterable[Niche]:
        return _majorities(self.bits)


class Hidden(Function):
    """A function of the first `relevant` bits. The others do not matter."""

    def __init__(
        self, bits: int, *, relevant: int = 5, **hardships: Unpack[Hardships]
    ) -> None:
        super().__init__(bits, **hardships)
        allowed = Within(1, self.bits)
        self.relevant: int = checked("relevant", relevant, Annotated[int, allowed])

    def _size(self) -> str:
        return f"{self.bits}, relevant={self.relevant}"


class HiddenParity(Hidden):
    """The parity of the first `relevant` (5) bits."""

    def answers(self, inputs: Bits) -> Indices:
        return inputs[:, : self.relevant].sum(axis=1, dtype=np.int64) % 2

    def niches(self) -> Iterable[Niche]:
        return every_value(range(self.relevant))


class CountOnes(Hidden):
    """The majority of the first `relevant` (5) bits."""

    def answers(self, inputs: Bits) -> Indices:
        return _majority(inputs[:, : self.relevant])

    def niches(self) -> Iterable[Niche]:
        return _majorities(self.relevant)


def _majority(inputs: Bits) -> Indices:
    return (inputs.sum(axis=1) > inputs.shape[1] / 2).astype(np.int64)


def _majorities(bits: int) -> Iterable[Niche]:
    ones = bits // 2 + 1
    for value, needed in (1, ones), (0, bits - ones + 1):
        for positions in combinations(range(bits), needed):
            yield dict.fromkeys(positions, value)


class HierarchicalMultiplexer(Function):
    """The parities of blocks of 3 bits are the inputs of a multiplexer."""

    def __init__(self, bits: int = 18, **hardships: Unpack[Hardships]) -> None:
        try:
            self._upper = Multiplexer(checked("bits", bits, Count) / BLOCK)
        except ValueError:
            raise ValueError(
                "a hierarchical multiplexer has 3 times a multiplexer's bits "
                f"(9, 18, 33, 60 and so on), not {bits!r}"
            ) from None
        super().__init__(bits, **hardships)

    def answers(self, inputs: Bits) -> Indices:
        blocks = inputs.reshape(len(inputs), self._upper.bits, BLOCK)
        return self._upper.answers(np.bitwise_xor.reduce(blocks, axis=2))

    def niches(self) -> Iterable[Niche]:
        for upper in self._upper.niches():
            for ways in product(*(_with_parity(*test) for test in upper.items())):
                yield {bit: value for way in ways for bit, value in way.items()}


def _with_parity(block: int, parity: int) -> list[Niche]:
    ways = every_value(range(BLOCK * block, BLOCK * (block + 1)))
    return [way for way in ways if sum(way.values()) % 2 == parity]


class LayeredMultiplexer(Multiplexer):
    """A multiplexer whose payoff also depends on the address and on the data bit.

    It is 100 × (2 × address + data bit), and 300 more for the right answer.
    """

    def __init__(self, bits: int, **hardships: Unpack[Hardships]) -> None:
        super().__init__(bits, **hardships)
        highest = LAYER * (2 ** (self.address_bits + 1) - 1) + BONUS
        self.schema = replace(self.schema, reward=float(highest))

    def _quiz(self, generator: np.random.Generator) -> Quiz:
        quiz = super()._quiz(generator)
        layers = LAYER * (2 * self.addresses(quiz.inputs) + quiz.answers)
        payoffs = layers[:, None] + np.array([0, BONUS])
        return quiz._replace(payoffs=payoffs * PAYOFF / self.schema.reward)
