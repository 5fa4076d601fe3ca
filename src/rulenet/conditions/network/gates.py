"""Running a network of K from 3 to 5 on four blocks of inputs at once.

Such networks seldom settle, so they take most of the time of the paper's system. Here
a node is up to four *gates*: functions of its input and its first two sources. Its
other sources switch gates on, and the results add up by XOR.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rulenet.compiled.jit import compiled, inlined
from rulenet.compiled.lanes import (
    WORDS,
    Lanes,
    Words,
    any_set,
    load,
    no_lanes,
    store,
    vectors,
)
from rulenet.compiled.sheaves import BLOCKS, SHEAF_WORDS, gate, load_sheaf, store_sheaf
from rulenet.conditions.base import Genomes
from rulenet.conditions.network.genome import (
    SOURCE_IS_0,
    connectivity,
    links_at,
    source,
    table_at,
)

LOWEST_K, HIGHEST_K = 3, 5
MAX_JUDGED = 8  # Cycles whose states there is room for.
PERIOD = 12  # A multiple of the commonest periods.
NODE, FIRST_SOURCE, FIRST_GATE, ENTRIES = 0, 1, 5, 9  # The columns of a plan.
WORKING = 4  # The states before those that are judged.
Plan = NDArray[np.int32]


@inlined
def swap_in(mark: Words, state: Words) -> bool:
    """Copy a state to `mark`, and say whether that held the same already."""
    difference = no_lanes()
    for vector in range(len(state) // WORDS):
        difference = difference | load(state, vector) ^ load(mark, vector)
        store(mark, vector, load(state, vector))
    return not any_set(difference)


@inlined
def advance(plan: Plan, held: Words, now: Words, new: Words, cycles: int) -> None:
    """The last state is in `now` after an even number of cycles, else in `new`."""
    for _ in range(cycles):
        for row in plan:
            own = load_sheaf(held, row[NODE])
            a = load_sheaf(now, row[FIRST_SOURCE])
            b = load_sheaf(now, row[FIRST_SOURCE + 1])
            value = gate(row[FIRST_GATE], own, a, b)
            if row[FIRST_GATE + 1]:
                term = gate(row[FIRST_GATE + 1], own, a, b)
                value = value ^ term & load_sheaf(now, row[FIRST_SOURCE + 2])
            if row[FIRST_GATE + 2] | row[FIRST_GATE + 3]:
                term = gate(row[FIRST_GATE + 3], own, a, b)
                term = term & load_sheaf(now, row[FIRST_SOURCE + 2])
                term = term ^ gate(row[FIRST_GATE + 2], own, a, b)
                value = value ^ term & load_sheaf(now, row[FIRST_SOURCE + 3])
            store_sheaf(new, row[NODE], value)
        now, new = new, now


@compiled
class Gates(NamedTuple):
    """A state has a sheaf for each node."""

    states: Words  # The inputs, three states to work in, then those that are judged.
    plan: Plan  # A row for each node. Those that some node reads come first.
    readers: NDArray[np.int32]  # For each node, the wires that lead from it.

    @classmethod
    def of(cls, nodes: int, judged: int) -> Self:
        count = WORKING + min(judged, MAX_JUDGED)
        return cls(
            vectors(count, nodes, BLOCKS).reshape(count, -1),
            np.zeros((nodes, ENTRIES), np.int32),
            np.zeros(nodes, np.int32),
        )

    def judged(self, cycle: int, node: int, block: int) -> Lanes:
        """Give a node's value in one of the last cycles of `run`."""
        return load(self.states[WORKING + cycle], node * BLOCKS + block)

    def run(self, genome: Genomes, inputs: Words, cycles: int, judged: int) -> None:
        """Run the first blocks of `inputs` for some cycles, and then those judged."""
        nodes, held, mark = len(self.plan), self.states[0], self.states[1]
        now, new = self.states[2], self.states[3]
        last = len(inputs) // (nodes * WORDS) - 1
        for node in range(nodes):
            for block in range(BLOCKS):
                lanes = load(inputs, min(block, last) * nodes + node)
                store(held, node * BLOCKS + block, lanes)
                store(now, node * BLOCKS + block, lanes)
        # A node that no other reads can wait until it is judged.
        plan, stride = self.plan[: self.lay_out(genome)], cycles % PERIOD
        while cycles:
            advance(plan, held, now, new, stride)
            if stride & 1:
                now, new = new, now
            repeats = swap_in(mark, now) and stride == PERIOD
            cycles, stride = 0 if repeats else cycles - stride, PERIOD
        for cycle in range(judged):
            advance(self.plan, held, now, self.states[WORKING + cycle], 1)
            now = self.states[WORKING + cycle]

    def lay_out(self, genome: Genomes) -> int:
        """Write the plan, and count the nodes that some node reads."""
        nodes, read = len(self.plan), 0
        for node in range(nodes):
            self.readers[node] = 0
        for node in range(nodes):
            for position in range(connectivity(genome[links_at(node)]) - 1):
                self.readers[source(genome[links_at(node)], position)] += 1
        for node in range(nodes):
            table, links = genome[table_at(node)], genome[links_at(node)]
            for k in range(connectivity(links), HIGHEST_K):
                table |= table << (1 << k)  # Sources that it lacks make no difference.
            for position in range(2, HIGHEST_K - 1):
                table ^= (table & SOURCE_IS_0[position]) << (2 << position)
            row = self.plan[read if self.readers[node] else nodes - 1 - (node - read)]
            row[NODE] = node * SHEAF_WORDS
            for place in range(HIGHEST_K - 1):
                row[FIRST_SOURCE + place] = source(links, place) * SHEAF_WORDS
                row[FIRST_GATE + place] = table >> 8 * place & 255
            read += self.readers[node] > 0
        return read
