"""The index of network rules that keep no state: their answers to inputs.

Running a rule on 512 inputs costs far less than 512 runs, so answers are kept:

- to every pattern of bits, for good, where there are few patterns;
- else to all the rows at hand, where those are few and may come again;
- else to the next 2,048 rows.

A handful of rows does not repay that, and all rules are run on each by itself.
"""

from typing import NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from rulenet.compiled.jit import compiled
from rulenet.compiled.lanes import (
    LANES,
    WORDS,
    Words,
    column,
    vectors,
)
from rulenet.conditions.base import NOBODY, Genomes
from rulenet.conditions.network.circuit import BLOCKS
from rulenet.conditions.network.genome import entry_of, set_entry
from rulenet.schema.features import Bits
from rulenet.tasks.base import FEW_INPUTS

FEW_BITS = FEW_INPUTS.bit_length() - 1
AHEAD = LANES * BLOCKS
PART = 16  # Rows whose verdicts share a half-word.
PARTS = LANES // PART  # Of a block.
HALVES = 2 * WORDS  # Half-words to a vector.
NOTHING, PATTERNS, ROWS, PANELS = range(4)  # What is kept.
# A window's rows, from START to before STOP, have lanes. If the rows are gone through
# in order, new rules get no answers for the blocks that have been PASSED.
KEPT, START, STOP, PASSED, IN_ORDER, LANE, ASKED = range(7)


class BlockRunner(Protocol):
    def run(self, genome: Genomes, inputs: Words, sets: Words) -> None:
        """Write the inputs on which a network matches with a 0, then those with a 1."""


class RowRunner(Protocol):
    @property
    def handful(self) -> int:
        """Single rows that cost less than a block. It is 0 if it cannot run them."""

    def renew(self, is_stale: bool) -> bool:
        """Drop all rules if it `is_stale` or crowded, and say if they were dropped."""

    def enter(self, genome: Genomes, slot: int, twin: int) -> None: ...

    def match_one(self, observation: Bits, found: Words) -> None:
        """Clear the bit of each rule that does not match."""

    def side(self, slot: int) -> int: ...


@compiled
class Answers(NamedTuple):
    width: int
    dynamics: BlockRunner
    panels: RowRunner
    window: NDArray[np.int64]
    inputs: Words  # [block, node]
    # A half-word for each part and slot: on which of the part's rows the rule matches,
    # then on which its nodes agree on 1. So a match reads few lines of memory.
    verdicts: Words
    stride: int  # From one part to the next, in slots.
    sets: Words  # Room for the answers of one rule.

    @classmethod
    def empty(
        cls, width: int, dynamics: BlockRunner, panels: RowRunner, slots: int
    ) -> Self:
        blocks = FEW_INPUTS // LANES
        stride = slots + HALVES  # A power of two would crowd one cache set.
        return cls(
            width,
            dynamics,
            panels,
            np.zeros(7, np.int64),
            vectors(blocks, width),
            vectors(blocks * PARTS, stride // HALVES),
            stride,
            vectors(2, blocks),
        )

    def steer(self, genome: Genomes, observation: Bits, goal: Bits) -> None:
        """The first cycle leads to the goal, and so does every later one."""
        for node, own in enumerate(observation):
            set_entry(
                genome, node, entry_of(genome, node, own, observation), goal[node]
            )
            set_entry(genome, node, entry_of(genome, node, own, goal), goal[node])

    def forget(self) -> None:
        window = self.window
        window[ASKED] = 0
        if window[KEPT] == ROWS:
            window[KEPT] = window[START] = window[STOP] = window[IN_ORDER] = 0

    def turn_to(self, inputs: Bits, row: int) -> bool:
        window, rows, nodes = self.window, len(inputs), self.width
        kept, handful = window[KEPT], self.panels.handful
        first = window[START] + window[PASSED] * LANES
        if kept == PATTERNS or (kept == ROWS and first <= row < window[STOP]):
            return False
        start, stop, window[KEPT] = 0, rows, ROWS
        window[PASSED] = window[IN_ORDER] = window[LANE] = 0
        # A batch is gone through from its first row, unlike an environment's store.
        is_single = rows <= (LANES if row else handful)
        if nodes <= FEW_BITS and not handful < rows <= (1 << nodes) - LANES:
            stop, window[KEPT] = 1 << nodes, PATTERNS
        elif is_single and window[ASKED] < handful:
            window[ASKED] += 1  # Rows that keep coming are worth a block after all.
            window[KEPT] = PANELS
            return self.panels.renew(kept != PANELS)
        elif rows > FEW_INPUTS:
            start, window[IN_ORDER] = row - row % LANES, 1
            stop = min(rows, start + AHEAD)
        window[START], window[STOP] = start, stop
        self.transpose(inputs)
        return True

    def transpose(self, inputs: Bits) -> None:
        """Give each input of the window a lane."""
        window, nodes = self.window, self.width
        for word in range(self.blocks() * WORDS):
            for node in range(nodes):
                bits = np.uint64(0)
                for bit in range(64):  # Spare lanes repeat a row: that adds no period.
                    row = min(window[START] + 64 * word + bit, window[STOP] - 1)
                    if window[KEPT] == PATTERNS:
                        bits |= np.uint64(row >> node & 1) << bit
                    else:
                        bits |= np.uint64(inputs[row, node]) << bit
                block = word // WORDS
                self.inputs[(block * nodes + node) * WORDS + word % WORDS] = bits

    def blocks(self) -> int:
        return int(self.window[STOP] - self.window[START] + LANES - 1) // LANES

    def enter(self, genome: Genomes, slot: int, twin: int) -> None:
        window, size = self.window, self.width * WORDS
        verdicts = self.verdicts.view(np.uint32)
        if window[KEPT] == PANELS:
            self.panels.enter(genome, slot, twin)
            return
        if window[IN_ORDER]:
            window[PASSED] = max(window[PASSED], window[LANE] // LANES)
        first, stop = window[PASSED], self.blocks()
        if twin != NOBODY:
            for part in range(first * PARTS, stop * PARTS):
                verdicts[self.at(part, slot)] = verdicts[self.at(part, twin)]
            return
        words = (stop - first) * WORDS
        self.dynamics.run(genome, self.inputs[first * size :], self.sets[: 2 * words])
        zeros, ones = self.sets.view(np.uint16), self.sets[words:].view(np.uint16)
        for part in range((stop - first) * PARTS):
            on = np.uint32(ones[part])
            verdicts[self.at(first * PARTS + part, slot)] = (
                zeros[part] | on | on << PART
            )

    def at(self, part: int, slot: int) -> np.uint64:
        """Give the place of a rule's verdicts on a part."""
        return np.uint64(part * self.stride + slot)

    def match(self, inputs: Bits, row: int, found: Words) -> None:
        window = self.window
        if window[KEPT] == PANELS:
            self.panels.match_one(inputs[row], found)
            return
        lane = int(row - window[START])
        if window[KEPT] == PATTERNS:
            lane = 0
            for node in range(self.width):
                lane |= int(inputs[row, node]) << node
        window[LANE], first = lane, lane // PART * self.stride // HALVES
        for word in range(len(found)):
            vector = first + 64 * word // HALVES
            found[word] &= column(self.verdicts, vector, lane % PART)

    def side(self, slot: int) -> int:
        if self.window[KEPT] == PANELS:
            return self.panels.side(slot)
        lane = int(self.window[LANE])
        verdicts = self.verdicts.view(np.uint32)[self.at(lane // PART, slot)]
        return int(verdicts >> PART + lane % PART & 1)
