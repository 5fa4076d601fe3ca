"""Network rules in compiled code: their genetic operators and their index.

The index keeps every rule's answers to a window of inputs: all of them when they are
few and will come again, and otherwise the next 512.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulenet.compiled.jit import compiled
from rulenet.compiled.lanes import LANES, WORDS, Words, column, word_of
from rulenet.compiled.rng import Rng
from rulenet.rules.base import NOBODY, Genomes
from rulenet.rules.network.dynamics import Dynamics
from rulenet.rules.network.genome import (
    HEAD,
    K_SHIFT,
    connectivity,
    links_at,
    source,
    table_at,
    table_mask,
    with_source,
)
from rulenet.tasks.base import FEW_INPUTS
from rulenet.tasks.features import Bits


@compiled
class NetworkRules(NamedTuple):
    genomes: Genomes
    dynamics: Dynamics
    actions: int
    min_connectivity: int
    max_connectivity: int
    k_per_node: bool
    k_mutates: bool
    window: NDArray[np.int64]  # Its first row, and the row after its last.
    inputs: Words  # [block, node]
    matches: Words  # [64 rows, slot]
    outputs: Words  # [64 rows, slot]: whether the nodes agree on 1.
    stride: int  # Of those two.

    def randomize(self, slot: int, rng: Rng) -> None:
        genome = self.genomes[slot]
        genome[0], genome[1] = 0, 1
        if self.actions != 2:
            genome[0] = rng.below(self.actions)
            genome[1] = rng.other_than(genome[0], self.actions)
        k = 0
        for node in range(self.dynamics.width):
            if node == 0 or self.k_per_node:
                choices = self.max_connectivity - self.min_connectivity + 1
                k = self.min_connectivity + rng.below(choices)
            self.set_connectivity(genome, node, k, rng)

    def set_connectivity(self, genome: Genomes, node: int, k: int, rng: Rng) -> None:
        """Drop a node's last sources, or add random ones and random table entries."""
        old = genome[links_at(node)]
        links = k << K_SHIFT
        for position in range(k - 1):
            is_kept = position < connectivity(old) - 1
            other = source(old, position) if is_kept else rng.below(self.dynamics.width)
            links = with_source(links, position, other)
        kept = table_mask(connectivity(old)) if old else 0
        table = genome[table_at(node)] | np.int64(rng.word() >> 32) << 32 & ~kept
        table |= np.int64(rng.word() >> 32) & ~kept
        genome[table_at(node)], genome[links_at(node)] = table & table_mask(k), links

    def cover(self, slot: int, observation: Bits, action: int, rng: Rng) -> None:
        """Make a random network that goes to an agreeing state here, and stays.

        A run of nodes dissents in that state. The longer it is, the less room for
        other inputs to match, so covered rules vary in how general they are.
        """
        self.randomize(slot, rng)
        genome, width = self.genomes[slot], self.dynamics.width
        if genome[0] != action and genome[1] != action:
            genome[rng.below(HEAD)] = action
        value, needed = np.int64(genome[1] == action), self.dynamics.needed
        shift, dissent = rng.below(width), rng.below(min(width - needed + 1, needed))
        for node in range(width):
            links = genome[links_at(node)]
            first = later = np.int64(observation[node])
            for position in range(connectivity(links) - 1):
                other = source(links, position)
                first |= np.int64(observation[other]) << position + 1
                later |= (value ^ ((other + shift) % width < dissent)) << position + 1
            entries = np.int64(1) << first | np.int64(1) << later
            genome[table_at(node)] |= entries
            if value == ((node + shift) % width < dissent):
                genome[table_at(node)] ^= entries

    def mutate(self, slot: int, observation: Bits, rate: float, rng: Rng) -> None:
        """With chance `rate`, flip each table entry and rewire each node."""
        genome, width = self.genomes[slot], self.dynamics.width
        entry = rng.gap(rate)  # Counts on through the tables, as if they were joined.
        for node in range(width):
            entries = 1 << connectivity(genome[links_at(node)])
            while entry < entries:
                genome[table_at(node)] ^= np.int64(1) << entry
                entry += 1 + rng.gap(rate)
            entry -= entries
        node = rng.gap(rate)
        while node < width:
            links = genome[links_at(node)]
            if connectivity(links) > 1:
                position = rng.below(connectivity(links) - 1)
                genome[links_at(node)] = with_source(links, position, rng.below(width))
            node += 1 + rng.gap(rate)
        if self.k_mutates:
            self.mutate_connectivity(genome, rate, rng)
        for side in range(HEAD if self.actions > 2 else 0):
            if rng.uniform() < rate:
                genome[side] = rng.other_than(genome[1 - side], self.actions)

    def mutate_connectivity(self, genome: Genomes, rate: float, rng: Rng) -> None:
        """With chance `rate`, move the rule's K, or each node's, up or down by one."""
        change = 0
        for node in range(self.dynamics.width):
            if node == 0 or self.k_per_node:
                change = 2 * rng.below(2) - 1 if rng.uniform() < rate else 0
            k = connectivity(genome[links_at(node)]) + change
            if change and self.min_connectivity <= k <= self.max_connectivity:
                self.set_connectivity(genome, node, k, rng)

    def exchange(self, first: int, second: int, position: int) -> None:
        one, other = self.genomes[first], self.genomes[second]
        for word in range(table_at(position), table_at(position + 1)):
            one[word], other[word] = other[word], one[word]

    def contains(self, general: int, special: int) -> bool:
        return False  # Only running both on every input could tell.

    def size(self, slot: int) -> int:
        total = 0
        for node in range(self.dynamics.width):
            total += connectivity(self.genomes[slot, links_at(node)])
        return total

    def forget(self) -> None:
        self.window[0] = self.window[1] = 0

    def turn_to(self, inputs: Bits, row: int) -> bool:
        if self.window[0] <= row < self.window[1]:
            return False
        start, stop, width = 0, len(inputs), self.dynamics.width
        if stop > FEW_INPUTS:
            start = row - row % LANES
            stop = min(stop, start + LANES)
        self.window[0], self.window[1] = start, stop
        for word in range(self.blocks() * WORDS):
            for node in range(width):
                bits = np.uint64(0)
                for bit in range(64):  # Spare lanes repeat a row: that adds no period.
                    value = inputs[min(start + 64 * word + bit, stop - 1), node]
                    bits |= np.uint64(value) << bit
                self.inputs[(word // WORDS * width + node) * WORDS + word % WORDS] = (
                    bits
                )
        return True

    def blocks(self) -> int:
        return int(self.window[1] - self.window[0] + LANES - 1) // LANES

    def enter(self, slot: int, twin: int) -> None:
        matches, outputs, stride = self.matches, self.outputs, self.stride
        if twin != NOBODY:
            for word in range(self.blocks() * WORDS):
                matches[word * stride + slot] = matches[word * stride + twin]
                outputs[word * stride + slot] = outputs[word * stride + twin]
            return
        for block in range(self.blocks()):
            off, on = self.dynamics.run(self.genomes[slot], self.inputs, block)
            for word in range(WORDS):
                at = (block * WORDS + word) * stride + slot
                matches[at], outputs[at] = word_of(off | on, word), word_of(on, word)

    def match(self, inputs: Bits, row: int, found: Words) -> None:
        lane = int(row - self.window[0])
        first = (lane >> 6) * self.stride // WORDS
        for word in range(len(found)):
            if found[word]:
                matching = np.uint64(0)
                for byte in range(8):
                    flags = column(self.matches, first + 8 * word + byte, lane & 63)
                    matching |= np.uint64(flags) << 8 * byte
                found[word] &= matching

    def action(self, slot: int, row: int) -> int:
        lane = int(row - self.window[0])
        output = self.outputs[(lane >> 6) * self.stride + slot] >> (lane & 63)
        side = int(output & 1)
        return side if self.actions == 2 else int(self.genomes[slot, side])
