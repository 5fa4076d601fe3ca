"""Running one network rule on 512 inputs at once, one lane an input."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rulenet.compiled.jit import compiled, inlined
from rulenet.compiled.lanes import Lanes, Words, any_set, load, no_lanes, store
from rulenet.rules.base import Genomes
from rulenet.rules.network.genome import connectivity, links_at, source, table_at

# A node's input is held through the run. So any two neighbouring entries of its truth
# table are one of four *leaves*, which all rules share: false, not input, input, true.
LEAVES = 4
INPUT = 2
SCRATCH = 5  # States of a network that a run keeps.

LookUp = Callable[[int, int, Words, int, Words, int], Lanes]


@inlined
def set_leaves(leaves: Words, node: int, inputs: Lanes) -> None:
    """`node` counts on through the blocks of 512 inputs."""
    store(leaves, LEAVES * node, no_lanes())
    store(leaves, LEAVES * node + 1, ~inputs)
    store(leaves, LEAVES * node + INPUT, inputs)
    store(leaves, LEAVES * node + 3, ~no_lanes())


@inlined
def _k1(
    table: int, links: int, leaves: Words, at: int, states: Words, now: int
) -> Lanes:
    return load(leaves, at + (table & 3))


def _widen(narrow: LookUp, k: int) -> LookUp:
    """Make the look-up of `k` inputs: the last selects one half of the table."""
    half = 2 ** (k - 1)

    def look_up(
        table: int, links: int, leaves: Words, at: int, states: Words, now: int
    ) -> Lanes:
        selector = load(states, now + source(links, k - 2))
        low = narrow(table, links, leaves, at, states, now)
        high = narrow(table >> half, links, leaves, at, states, now)
        return selector & high | ~selector & low

    look_up.__qualname__ = f"_k{k}"  # Compiled code is known by name.
    return inlined(look_up)


_k2 = _widen(_k1, 2)
_k3 = _widen(_k2, 3)
_k4 = _widen(_k3, 4)
_k5 = _widen(_k4, 5)
_k6 = _widen(_k5, 6)


@inlined
def _at_least(needed: int, states: Words, first: int, count: int) -> Lanes:
    """Find the lanes where `needed` of `count` vectors are true, using them up.

    Full adders leave one binary digit of the sum a pass, and the carries for the next.
    """
    enough = ~no_lanes()
    while count:
        digit = load(states, first + count - 1) if count & 1 else no_lanes()
        count >>= 1
        for pair in range(count):
            a, b = load(states, first + 2 * pair), load(states, first + 2 * pair + 1)
            store(states, first + pair, a & b | digit & (a ^ b))
            digit = digit ^ a ^ b
        enough = enough & digit if needed & 1 else enough | digit
        needed >>= 1
    return enough


@compiled
class Dynamics(NamedTuple):
    states: Words  # [SCRATCH, node]
    width: int  # N
    cycles: int  # T
    held_cycles: int  # ψ
    needed: int  # φN
    same_nodes: bool

    def run(self, genome: Genomes, leaves: Words, block: int) -> tuple[Lanes, Lanes]:
        """Give the lanes of a block where the nodes agree on 0, and those on 1."""
        width, states = self.width, self.states
        first = block * width * LEAVES
        now, new, mark = 0, width, 2 * width
        zeros, ones = 3 * width, 4 * width
        for node in range(width):
            inputs = load(leaves, first + LEAVES * node + INPUT)
            store(states, now + node, inputs)
            store(states, mark + node, inputs)

        off, on = ~no_lanes(), ~no_lanes()
        held_from = self.cycles - self.held_cycles + 1
        cycle, marked = 0, 0
        while cycle < self.cycles:
            moved, strayed = self.step(genome, leaves, first, now, new, mark)
            now, new, cycle = new, now, cycle + 1
            if cycle < held_from:
                # Once all lanes repeat a state, skip whole periods (Brent's method).
                if not moved:
                    cycle = self.cycles
                    held_from = cycle
                elif not strayed:
                    cycle = held_from - (held_from - cycle) % (cycle - marked)
                    marked = -self.cycles
                elif cycle >= 2 * marked > -1:
                    marked = cycle
                    for node in range(width):
                        store(states, mark + node, load(states, now + node))
            if cycle >= held_from:
                carry = self.same_nodes and cycle > held_from
                for node in range(width):
                    low, high = ~load(states, now + node), load(states, now + node)
                    if carry:
                        low = low & load(states, zeros + node)
                        high = high & load(states, ones + node)
                    store(states, zeros + node, low)
                    store(states, ones + node, high)
                if cycle == self.cycles or not self.same_nodes:
                    off = off & _at_least(self.needed, states, zeros, width)
                    on = on & _at_least(self.needed, states, ones, width)
        return off & ~on, on & ~off

    def step(
        self, genome: Genomes, leaves: Words, first: int, now: int, new: int, mark: int
    ) -> tuple[bool, bool]:
        """Update all nodes; say whether any lane differs from `now`; from `mark`."""
        states = self.states
        moved, strayed = no_lanes(), no_lanes()
        for node in range(self.width):
            table, links = (
                genome[np.uint64(table_at(node))],
                genome[np.uint64(links_at(node))],
            )
            k, at = connectivity(links), first + LEAVES * node
            if k == 2:
                state = _k2(table, links, leaves, at, states, now)
            elif k == 3:
                state = _k3(table, links, leaves, at, states, now)
            elif k == 1:
                state = _k1(table, links, leaves, at, states, now)
            elif k == 4:
                state = _k4(table, links, leaves, at, states, now)
            elif k == 5:
                state = _k5(table, links, leaves, at, states, now)
            else:
                state = _k6(table, links, leaves, at, states, now)
            store(states, new + node, state)
            moved = moved | state ^ load(states, now + node)
            strayed = strayed | state ^ load(states, mark + node)
        return any_set(moved), any_set(strayed)
