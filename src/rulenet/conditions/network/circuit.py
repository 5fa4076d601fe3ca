"""A network as a list of gates, which take it through a cycle on many inputs at once.

A node of K up to 4 is one gate. A larger one is a sum, by XOR, of a gate for each half
or quarter of its table, which its last sources switch on.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rulenet.compiled.gates import (
    COLUMNS,
    ENTRIES,
    INPUTS,
    NO_SWITCH,
    PINS,
    SIGNS,
    Gates,
    Wirer,
    apply_gates,
)
from rulenet.compiled.jit import compiled, inlined
from rulenet.compiled.lanes import BYTES, Words, vectors
from rulenet.compiled.pinning import address_of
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
RUN = BLOCKS * BYTES
# A node has a run in each bank: its input, an earlier state, and the two states that
# cycles go back and forth between. One more run, after all, holds half of a sum.
HELD, MARK, EVEN, ODD = BANKS = range(4)
MOST_GATES = 5  # To a node, for K of 6.
FIRST_INPUT = 0xAAAA  # The table that copies it.


@inlined
def place(bank: int, node: int) -> int:
    """Give the vector at which a run begins."""
    return ((ODD + 1) * node + bank) * BLOCKS


@compiled
class Circuit(NamedTuple):
    values: Words
    start: int  # Its address.
    wirer: Wirer
    gates: Gates  # Those that read the EVEN bank and write the ODD, then the reverse.
    cells: Gates  # The same two lists, flat.
    flips: Gates  # For each cell, `RUN` if it holds the address of a run.
    is_read: NDArray[np.bool_]  # For each node, whether it is the source of any.
    order: NDArray[np.int64]  # Of the nodes' gates.
    forms: NDArray[np.int32]  # For each node, of its gates.
    unread: NDArray[np.int64]  # One number: the nodes that are the source of none.

    @classmethod
    def of(cls, nodes: int) -> Self:
        # Aligned so that two bits of a run's address are the number of its bank.
        values = vectors(len(BANKS) * nodes + 1, BLOCKS, boundary=len(BANKS) * RUN)
        gates = np.zeros((2, nodes * MOST_GATES + 1, COLUMNS), np.int64)
        flips = np.zeros_like(gates[0])
        flips[:, PINS:SIGNS] = RUN
        return cls(
            values,
            address_of(values),
            Wirer.shared(),
            gates,
            gates.reshape(2, -1),
            flips.ravel(),
            np.zeros(nodes, np.bool_),
            np.zeros(nodes, np.int64),
            np.zeros((nodes, MOST_GATES - 1), np.int32),
            np.zeros(1, np.int64),
        )

    def lay_out(self, genome: Genomes) -> int:
        """Write the gates, those of unread nodes first. Say where the others begin."""
        nodes, order, unread, count = len(self.is_read), self.order, 0, 0
        for node in range(nodes):
            self.is_read[node] = False
        for node in range(nodes):
            links = genome[links_at(node)]
            self.look_up(node, genome[table_at(node)], connectivity(links))
            for position in range(connectivity(links) - 1):
                self.is_read[source(links, position)] = True
        for node in range(nodes):  # From both ends, with no branch to mispredict.
            order[unread] = order[nodes - 1 - (node - unread)] = node
            unread += not self.is_read[node]
        self.unread[0], first_read = unread, 0
        for position in range(nodes):
            node = order[position]
            count += self.add(node, genome[links_at(node)], count)
            first_read = count if position < unread else first_read
        self.wirer.end(self.gates[0, count])
        # The second list swaps EVEN and ODD: where the higher bit of an address's bank
        # is set, the lower is flipped.
        even, odd = self.cells[0], self.cells[1]
        for cell in range((count + 1) * COLUMNS):
            odd[cell] = even[cell] ^ ((even[cell] >> 1) & self.flips[cell])
        return first_read

    def look_up(self, node: int, table: int, k: int) -> None:
        """Find a node's forms. In a pass of their own, the waits for memory overlap."""
        table = padded(table, k, INPUTS)
        # An upper half of the table becomes how it differs from the lower.
        for position in range(INPUTS - 1, k - 1):
            table ^= (table & SOURCE_IS_0[position]) << (2 << position)
        for term in range(1 << max(k - INPUTS, 0)):
            part = table >> ENTRIES * term & (1 << ENTRIES) - 1
            self.forms[node, term] = self.wirer.forms[part]

    def add(self, node: int, links: int, count: int) -> int:
        """Write one node's gates after so many others, and count the node's."""
        k, wirer = connectivity(links), self.wirer
        output, spare = self.address(ODD, node), self.address(HELD, len(self.order))
        inputs = (
            self.address(HELD, node),
            self.address(EVEN, source(links, 0)),
            self.address(EVEN, source(links, 1)),
            self.address(EVEN, source(links, 2)),
        )
        terms = 1 << max(k - INPUTS, 0)
        for term in range(terms):
            gate, form = self.gates[0, count + term], self.forms[node, term]
            switch = self.address(EVEN, source(links, 3)) if term & 1 else NO_SWITCH
            wirer.wire(gate, form, inputs, spare if term & 2 else output, switch)
        if k == MAX_CONNECTIVITY:
            gate, form = self.gates[0, count + terms], wirer.forms[FIRST_INPUT]
            switch = self.address(EVEN, source(links, 4))
            wirer.wire(gate, form, (spare, spare, spare, spare), output, switch)
        return terms + (k == MAX_CONNECTIVITY)

    def address(self, bank: int, node: int) -> int:
        return self.start + BYTES * place(bank, node)

    def cycle(self, bank: int, first: int, blocks: int) -> None:
        """Apply the gates from the `first` on to the state in one bank."""
        apply_gates(self.gates[bank - EVEN][first:], self.values, blocks)
