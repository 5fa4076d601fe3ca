"""Grown networks in compiled code: each settles in one pass, on 512 inputs at once."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rulenet.compiled.jit import compiled
from rulenet.compiled.lanes import (
    WORDS,
    Lanes,
    Words,
    any_set,
    load,
    lowest_bit,
    no_lanes,
    spread,
    store,
    vectors,
)
from rulenet.conditions.base import Genomes
from rulenet.conditions.network.answers import Answers
from rulenet.conditions.network.dynamics import at_least
from rulenet.conditions.network.grown import (
    ACTION,
    ENTRIES_IN_WORD,
    FAN_IN,
    FIRST_NODE,
    FIRST_WIRE,
    HIGH,
    LOW,
    NODES,
    ODD,
    OUTPUT,
    WIRES,
)
from rulenet.schema.features import Bits


@compiled
class Settler(NamedTuple):
    """Runs grown networks for `Answers`: on a block of inputs, or all on one input."""

    genomes: Genomes
    width: int
    values: Words  # A vector a source.
    votes: Words  # Room for a vector a wire of one node.
    handful: int = 16  # A row takes as long as a block, which must also be transposed.

    @classmethod
    def of(cls, genomes: Genomes, width: int) -> Self:
        room = genomes.shape[1] * ENTRIES_IN_WORD
        return cls(genomes, width, vectors(width + room // FIRST_WIRE), vectors(room))

    def wire(self, wire: int) -> Lanes:
        return load(self.values, wire >> 1) ^ spread(wire & 1)

    def at_least(self, needed: int, wires: NDArray[np.int16]) -> Lanes:
        for place in range(len(wires)):
            store(self.votes, place, self.wire(int(wires[place])))
        return at_least(needed, self.votes[: len(wires) * WORDS])

    def settle(self, genome: Genomes) -> Lanes:
        """Give a network's output, for the inputs that are in `values`."""
        entries, at = genome.view(np.int16), FIRST_NODE
        for node in range(entries[NODES]):
            low, high = int(entries[at + LOW]), int(entries[at + HIGH])
            wires = entries[at + FIRST_WIRE : at + FIRST_WIRE + entries[at + FAN_IN]]
            value = no_lanes() if low == ODD else ~no_lanes()
            if low == ODD:
                for wire in wires:
                    value = value ^ self.wire(int(wire))
            elif low == len(wires):
                for wire in wires:
                    value = value & self.wire(int(wire))
            else:
                value = self.at_least(low, wires)
                if high < len(wires):
                    value = value & ~self.at_least(high + 1, wires)
            store(self.values, self.width + node, value)
            at += FIRST_WIRE + len(wires)
        return self.wire(int(entries[OUTPUT]))

    def run(self, genome: Genomes, inputs: Words, sets: Words) -> None:
        """A grown network has one action, which it advocates where its output is 1."""
        blocks = len(sets) // (2 * WORDS)
        for block in range(blocks):
            for bit in range(self.width):
                store(self.values, bit, load(inputs, block * self.width + bit))
            store(sets, block, no_lanes())
            store(sets, blocks + block, self.settle(genome))

    def renew(self, is_stale: bool) -> bool:
        return False

    def enter(self, genome: Genomes, slot: int, twin: int) -> None:
        """Networks are run from their genomes, so nothing is laid out."""

    def match_one(self, observation: Bits, found: Words) -> None:
        for bit in range(self.width):
            store(self.values, bit, spread(1 if observation[bit] else 0))
        for word in range(len(found)):
            left = found[word]
            while left:
                bit = lowest_bit(left)
                left &= left - np.uint64(1)
                if not any_set(self.settle(self.genomes[64 * word + bit])):
                    found[word] ^= np.uint64(1) << np.uint64(bit)

    def side(self, slot: int) -> int:
        return 1


@compiled
class GrownRules(NamedTuple):
    """They are only matched. A search makes them, so they have no genetic operators."""

    genomes: Genomes
    answers: Answers

    def size(self, slot: int) -> int:
        return int(self.genomes[slot].view(np.int16)[WIRES])

    def forget(self) -> None:
        self.answers.forget()

    def turn_to(self, inputs: Bits, row: int) -> bool:
        return self.answers.turn_to(inputs, row)

    def enter(self, slot: int, twin: int) -> None:
        self.answers.enter(self.genomes[slot], slot, twin)

    def match(self, inputs: Bits, row: int, found: Words) -> None:
        self.answers.match(inputs, row, found)

    def action(self, slot: int, row: int) -> int:
        return int(self.genomes[slot].view(np.int16)[ACTION])
