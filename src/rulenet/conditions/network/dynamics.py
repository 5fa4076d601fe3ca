"""Running one network rule on thousands of inputs at once, one lane an input."""

from typing import NamedTuple, Self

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
from rulenet.conditions.base import Genomes
from rulenet.conditions.network.circuit import BLOCKS, EVEN, HELD, MARK, Circuit, place
from rulenet.conditions.network.genome import connectivity, links_at

# By the K of a network's first node, the cycle at which a search for periods begins.
# Few networks settle any sooner.
FIRST_LOOK = 0, 2, 4, 10, 26, 26, 26


@inlined
def at_least(needed: int, votes: Words) -> Lanes:
    """Find the lanes where `needed` of the vectors are true, using the vectors up.

    Full adders leave one binary digit of the sum a pass, and the carries for the next.
    """
    enough, count = ~no_lanes(), len(votes) // WORDS
    while count:
        digit = load(votes, count - 1) if count & 1 else no_lanes()
        count >>= 1
        for pair in range(count):
            a, b = load(votes, 2 * pair), load(votes, 2 * pair + 1)
            store(votes, pair, a & b | digit & (a ^ b))
            digit = digit ^ a ^ b
        enough = enough & digit if needed & 1 else enough | digit
        needed >>= 1
    return enough


class RunSettings(NamedTuple):
    """A network runs for T cycles, and the last ψ of them are judged."""

    nodes: int  # N
    cycles: int  # T
    held_cycles: int  # ψ
    needed: int  # φN
    same_nodes: bool


@compiled
class Dynamics(NamedTuple):
    settings: RunSettings
    circuit: Circuit
    # For each value, block and node, the lanes where the node has held that value.
    votes: Words

    @classmethod
    def of(cls, settings: RunSettings) -> Self:
        nodes = settings.nodes
        return cls(settings, Circuit.of(nodes), vectors(2, BLOCKS, nodes))

    def run(self, genome: Genomes, inputs: Words, sets: Words) -> None:
        """Write the inputs on which a network's nodes agree on 0, then those on 1.

        `inputs` has a vector for each block and node, and each set one for each block.
        """
        settings, circuit, total = self.settings, self.circuit, len(sets) // (2 * WORDS)
        first_read = circuit.lay_out(genome)
        until = settings.cycles - settings.held_cycles
        for first in range(0, total, BLOCKS):
            blocks = min(BLOCKS, total - first)
            self.begin(inputs[first * settings.nodes * WORDS :], blocks)
            bank, cycle, marked = EVEN, 0, 0
            look = FIRST_LOOK[connectivity(genome[links_at(0)])]
            while cycle < settings.cycles:
                # A node that no other reads can wait until it is judged.
                circuit.cycle(bank, first_read if cycle < until else 0, blocks)
                bank, cycle = bank ^ 1, cycle + 1
                if cycle > until:
                    self.judge(
                        bank, cycle - until, sets[first * WORDS :], total, blocks
                    )
                elif cycle == look and cycle < until:
                    if self.repeats(bank, blocks) and marked:  # So skip whole periods.
                        cycle = until - (until - cycle) % (cycle - marked)
                    marked, look = cycle, _next_look(cycle)
        for block in range(total):
            off, on = load(sets, block), load(sets, total + block)
            store(sets, block, off & ~on)
            store(sets, total + block, on & ~off)

    def begin(self, inputs: Words, blocks: int) -> None:
        """Start each node at its input, which it also reads throughout."""
        circuit, nodes = self.circuit, self.settings.nodes
        for node in range(nodes):
            for block in range(blocks):
                lanes = load(inputs, block * nodes + node)
                store(circuit.values, place(EVEN, node) + block, lanes)
                store(circuit.values, place(HELD, node) + block, lanes)

    def repeats(self, bank: int, blocks: int) -> bool:
        """Mark a state, and say whether all lanes are as they were at the last mark."""
        circuit, difference = self.circuit, no_lanes()
        for node in circuit.order[circuit.unread[0] :]:
            now, mark = place(bank, node), place(MARK, node)
            for block in range(blocks):
                lanes = load(circuit.values, now + block)
                difference = difference | lanes ^ load(circuit.values, mark + block)
                store(circuit.values, mark + block, lanes)
        return not any_set(difference)

    def judge(self, bank: int, held: int, sets: Words, total: int, blocks: int) -> None:
        """Count the nodes that agree, after `held` of the judged cycles."""
        settings, circuit, nodes = self.settings, self.circuit, self.settings.nodes
        goes_on = settings.same_nodes and held > 1
        for block in range(blocks):
            zeros = self.votes[2 * block * nodes * WORDS :][: nodes * WORDS]
            ones = self.votes[(2 * block + 1) * nodes * WORDS :][: nodes * WORDS]
            for node in range(nodes):
                high = load(circuit.values, place(bank, node) + block)
                store(zeros, node, ~high & load(zeros, node) if goes_on else ~high)
                store(ones, node, high & load(ones, node) if goes_on else high)
            if held == settings.held_cycles or not settings.same_nodes:
                off = at_least(settings.needed, zeros)
                on = at_least(settings.needed, ones)
                if held > 1 and not settings.same_nodes:
                    off, on = off & load(sets, block), on & load(sets, total + block)
                store(sets, block, off)
                store(sets, total + block, on)


@inlined
def _next_look(cycle: int) -> int:
    """Strides lengthen, and 12 is a multiple of the commonest periods."""
    return cycle + (2 if cycle < 6 else 4 if cycle < 14 else cycle - 2)
