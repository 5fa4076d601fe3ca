"""A network as a list of gates, which take it through a cycle on many inputs at once.

A node of K up to 4 is one gate. A larger one is a sum, by XOR, of a gate for each half
or quarter of its table, which its last sources switch on.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rulenet.compiled.gates import (
    COLUMNS,
    END,
    ENTRIES,
    INPUTS,
    KIND,
    Gates,
    apply_gates,
    catalogue,
    gate_code,
    wire,
)
from rulenet.compiled.jit import compiled
from rulenet.compiled.lanes import Words, vectors
from rulenet.conditions.base import Genomes
from rulenet.conditions.network.genome import (
    MAX_CONNECTIVITY,
    SOURCE_IS_0,
    connectivity,
    links_at,
    padded,
    source,
    table_at,
)

BLOCKS = 4  # Vectors to a run. They repay a gate's jump, and fit the fastest cache.
# A bank has a run for each node. Cycles go back and forth between banks 0 and 1.
# The others hold the inputs, an earlier state, and half of a sum.
HELD, MARK, SPARE = 2, 3, 4
NO_SWITCH = -1
MOST_GATES = 5  # To a node, for K of 6.
FIRST_INPUT = 0xAAAA  # The table that copies it.


@compiled
class Circuit(NamedTuple):
    values: Words  # The banks, and a spare run.
    gates: Gates  # For each bank, the gates that read it and write the other.
    forms: NDArray[np.int32]
    code: int
    is_read: NDArray[np.bool_]  # For each node, whether it is the source of any.
    order: NDArray[np.int64]  # Of the nodes' gates.
    pins: Gates  # Room for the inputs of one gate.

    @classmethod
    def of(cls, nodes: int) -> Self:
        return cls(
            vectors(SPARE * nodes + 1, BLOCKS),
            np.zeros((2, nodes * MOST_GATES + 1, COLUMNS), np.int32),
            catalogue()[0],
            gate_code(),
            np.zeros(nodes, np.bool_),
            np.zeros(nodes, np.int64),
            np.zeros(INPUTS, np.int32),
        )

    def place(self, bank: int, node: int) -> int:
        """Give the vector of `values` at which a run begins."""
        return (bank * len(self.is_read) + node) * BLOCKS

    def lay_out(self, genome: Genomes) -> int:
        """Write the gates, those of unread nodes first. Say where the others begin."""
        nodes, order, unread, count = len(self.is_read), self.order, 0, 0
        for node in range(nodes):
            self.is_read[node] = False
        for node in range(nodes):
            for position in range(connectivity(genome[links_at(node)]) - 1):
                self.is_read[source(genome[links_at(node)], position)] = True
        for node in range(nodes):  # From both ends, with no branch to mispredict.
            order[unread] = order[nodes - 1 - (node - unread)] = node
            unread += not self.is_read[node]
        first_read = 0
        for place in range(nodes):
            count += self.add(genome, order[place], count)
            first_read = count if place < unread else first_read
        self.gates[0, count, KIND] = self.gates[1, count, KIND] = END
        return first_read

    def add(self, genome: Genomes, node: int, count: int) -> int:
        """Write one node's gates after so many others, and count the node's."""
        table, links = genome[table_at(node)], genome[links_at(node)]
        pins, k = self.pins, connectivity(links)
        table = padded(table, k, INPUTS)
        # An upper half of the table becomes how it differs from the lower.
        for position in range(INPUTS - 1, k - 1):
            table ^= (table & SOURCE_IS_0[position]) << (2 << position)
        terms, spare = 1 << max(k - INPUTS, 0), self.place(SPARE, 0)
        for bank in range(2):
            pins[0], output = self.place(HELD, node), self.place(1 - bank, node)
            for pin in range(1, INPUTS):
                pins[pin] = self.place(bank, source(links, pin - 1))
            for term in range(terms):
                form = self.forms[table >> ENTRIES * term & (1 << ENTRIES) - 1]
                switch = self.place(bank, source(links, 3)) if term & 1 else NO_SWITCH
                gate = self.gates[bank, count + term]
                wire(gate, form, pins, spare if term & 2 else output, switch)
            if k == MAX_CONNECTIVITY:
                pins[0], switch = spare, self.place(bank, source(links, 4))
                gate = self.gates[bank, count + terms]
                wire(gate, self.forms[FIRST_INPUT], pins, output, switch)
        return terms + (k == MAX_CONNECTIVITY)

    def cycle(self, bank: int, first: int, blocks: int) -> None:
        """Apply the gates from the `first` on to the state in one bank."""
        apply_gates(self.code, self.gates[bank][first:], self.values, blocks)
