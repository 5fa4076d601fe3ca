"""Network rules in compiled code: their genetic operators, around an index."""

from typing import NamedTuple, Protocol

import numpy as np

from rulenet.compiled.jit import compiled
from rulenet.compiled.lanes import Words
from rulenet.compiled.rng import Rng
from rulenet.conditions.base import Genomes
from rulenet.conditions.network.genome import (
    HEAD,
    K_SHIFT,
    OWN_IS_0,
    SOURCE_IS_0,
    connectivity,
    links_at,
    source,
    table_at,
    table_mask,
    with_source,
)
from rulenet.schema.features import Bits


class Index(Protocol):
    """What networks say to inputs. Methods that `Rules` has too are described there."""

    def steer(self, genome: Genomes, observation: Bits, goal: Bits) -> None:
        """Set table entries, so that the nodes hold the `goal` at this observation."""

    def forget(self) -> None: ...

    def turn_to(self, inputs: Bits, row: int) -> bool: ...

    def enter(self, genome: Genomes, slot: int, twin: int) -> None: ...

    def match(self, inputs: Bits, row: int, found: Words) -> None: ...

    def side(self, slot: int) -> int:
        """Give the value that the nodes of a rule in the last match agreed on."""


@compiled
class NetworkRules(NamedTuple):
    genomes: Genomes
    answers: Index
    width: int  # Input bits. Any more nodes are for memory.
    needed: int  # φN
    actions: int
    min_connectivity: int
    max_connectivity: int
    k_per_node: bool
    k_mutates: bool
    goal: Bits  # Room for a state.

    def randomize(self, slot: int, rng: Rng) -> None:
        genome = self.genomes[slot]
        genome[0], genome[1] = 0, 1
        if self.actions != 2:
            genome[0] = rng.below(self.actions)
            genome[1] = rng.other_than(genome[0], self.actions)
        k = 0
        for node in range(len(self.goal)):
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
            other = source(old, position) if is_kept else rng.below(len(self.goal))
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
        genome, width = self.genomes[slot], len(self.goal)
        if genome[0] != action and genome[1] != action:
            genome[rng.below(HEAD)] = action
        value, needed = np.int64(genome[1] == action), self.needed
        shift, dissent = rng.below(width), rng.below(min(width - needed + 1, needed))
        for node in range(width):
            self.goal[node] = value ^ ((node + shift) % width < dissent)
        if width > self.width:
            self.make_delays(genome, rng)
        self.answers.steer(genome, observation, self.goal)

    def make_delays(self, genome: Genomes, rng: Rng) -> None:
        """Have each input node copy its bit, and each memory node an earlier node.

        A random network that remembers hangs on so much of the past that it would
        hardly match again. This one tests the present, and a past bit a memory node.
        The fewer bits a step has, the more of those copy their neighbour, in a chain.
        """
        for node in range(len(self.goal)):
            links = genome[links_at(node)]
            if node >= self.width and self.max_connectivity > 1:
                self.set_connectivity(genome, node, max(2, connectivity(links)), rng)
                is_chained = node > self.width and rng.below(self.width + 1) == 1
                other = node - 1 if is_chained else rng.below(node)
                links = with_source(genome[links_at(node)], 0, other)
            table = ~(OWN_IS_0 if node < self.width else SOURCE_IS_0[0])
            genome[links_at(node)] = links
            genome[table_at(node)] = table & table_mask(connectivity(links))

    def mutate(self, slot: int, observation: Bits, rate: float, rng: Rng) -> None:
        """With chance `rate`, flip each table entry and rewire each node."""
        genome, width = self.genomes[slot], len(self.goal)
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
        for node in range(len(self.goal)):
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
        for node in range(self.width):
            total += connectivity(self.genomes[slot, links_at(node)])
        return total

    def forget(self) -> None:
        self.answers.forget()

    def turn_to(self, inputs: Bits, row: int) -> bool:
        return self.answers.turn_to(inputs, row)

    def enter(self, slot: int, twin: int) -> None:
        self.answers.enter(self.genomes[slot], slot, twin)

    def match(self, inputs: Bits, row: int, found: Words) -> None:
        self.answers.match(inputs, row, found)

    def action(self, slot: int, row: int) -> int:
        side = self.answers.side(slot)
        return side if self.actions == 2 else int(self.genomes[slot, side])
