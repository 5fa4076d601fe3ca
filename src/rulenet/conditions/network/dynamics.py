"""Running one network rule on 512 inputs at once, one lane an input."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulenet.compiled.jit import compiled, inlined
from rulenet.compiled.lanes import (
    PICKS_AT_ONCE,
    WORDS,
    Lanes,
    Words,
    load,
    load_at,
    no_lanes,
    spread,
    store,
    vectors,
)
from rulenet.compiled.sheaves import BLOCKS
from rulenet.conditions.base import Genomes
from rulenet.conditions.network.gates import (
    HIGHEST_K,
    LOWEST_K,
    MAX_JUDGED,
    Gates,
    swap_in,
)
from rulenet.conditions.network.genome import (
    MAX_CONNECTIVITY,
    SOURCE_IS_0,
    connectivity,
    links_at,
    source,
    table_at,
)

Offsets = NDArray[np.int32]
LookUp = Callable[[Words, int, Offsets, int, Words], Lanes]
Steps = Callable[[Words, Offsets, Words, Words, int], None]


@inlined
def _leaf(
    leaves: Words, leaf: int, sources: Offsets, first: int, state: Words
) -> Lanes:
    return load(leaves, leaf)


def _widen(narrow: LookUp, k: int) -> LookUp:
    """Make the look-up of `k` inputs, whose last switches half of the terms on."""
    half = 2 ** (k - 2)

    def look_up(
        leaves: Words, leaf: int, sources: Offsets, first: int, state: Words
    ) -> Lanes:
        selector = load_at(state, sources[np.uint64(first + k - 2)])
        low = narrow(leaves, leaf, sources, first, state)
        high = narrow(leaves, leaf + half, sources, first, state)
        return low ^ selector & high

    look_up.__qualname__ = f"look_up_{k}"  # Compiled code is known by its name.
    return inlined(look_up)


def _stepper(k: int) -> Steps:
    """Make the loop that updates nodes of `k` inputs, with no test of K inside."""
    look_up, size = _LOOK_UPS[k - 1], 2 ** (k - 1)

    def steps(
        leaves: Words, sources: Offsets, now: Words, new: Words, cycles: int
    ) -> None:
        for _ in range(cycles):
            for node in range(len(now) // WORDS):
                store(
                    new,
                    node,
                    look_up(leaves, node * size, sources, node * (k - 1), now),
                )
            now, new = new, now

    steps.__qualname__ = f"steps_{k}"
    return inlined(steps)


_LOOK_UPS: list[LookUp] = [_leaf]
for _k in range(2, MAX_CONNECTIVITY + 1):
    _LOOK_UPS.append(_widen(_LOOK_UPS[-1], _k))
_k2, _k3, _k4, _k5, _k6 = map(_stepper, range(2, MAX_CONNECTIVITY + 1))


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
    states: Words  # Room for four states, of a vector a node.
    leaves: Words
    sources: Offsets
    gates: Gates

    @classmethod
    def of(cls, settings: RunSettings) -> Dynamics:
        width = settings.nodes
        leaves = vectors(width, 2 ** (MAX_CONNECTIVITY - 1))
        sources = np.zeros(width * (MAX_CONNECTIVITY - 1), np.int32)
        gates = Gates.of(width, settings.held_cycles)
        return cls(settings, vectors(4, width), leaves, sources, gates)

    def run(self, genome: Genomes, inputs: Words, block: int) -> tuple[Lanes, Lanes]:
        """Give the lanes of a block where the nodes agree on 0, and those on 1.

        `inputs` has a vector for each block and node. Ask for a network's blocks in
        order from 0, since several may be run together.
        """
        settings, states = self.settings, self.states
        size, until = settings.nodes * WORDS, settings.cycles - settings.held_cycles
        now, new = states[:size], states[size : 2 * size]
        zeros, ones = states[2 * size : 3 * size], states[3 * size :]
        k = 2
        for node in range(settings.nodes):
            k = max(k, connectivity(genome[links_at(node)]))
        first = block - block % BLOCKS
        has_gates = self.suits_gates(k, len(inputs) - first * size)
        if not has_gates:
            for node in range(settings.nodes):
                store(now, node, load(inputs, block * settings.nodes + node))
            if k == 2:  # The commonest K, for which the compiler unrolls the loops.
                self.prepare(genome, 2, now)
            else:
                self.prepare(genome, k, now)
            if self.settle(k, now, new, zeros, until):
                now, new = new, now
        elif block == first:
            self.gates.run(genome, inputs[first * size :], until, settings.held_cycles)

        off, on = ~no_lanes(), ~no_lanes()
        for cycle in range(settings.held_cycles):
            if has_gates:
                for node in range(settings.nodes):
                    store(new, node, self.gates.judged(cycle, node, block - first))
            else:
                self.advance(k, now, new, 1)
            now, new = new, now
            for node in range(settings.nodes):
                low, high = ~load(now, node), load(now, node)
                if settings.same_nodes and cycle:
                    low, high = low & load(zeros, node), high & load(ones, node)
                store(zeros, node, low)
                store(ones, node, high)
            if cycle == settings.held_cycles - 1 or not settings.same_nodes:
                off = off & at_least(settings.needed, zeros)
                on = on & at_least(settings.needed, ones)
        return off & ~on, on & ~off

    def suits_gates(self, k: int, words: int) -> bool:
        """To be quicker they need AVX-512, and three blocks, or two if K is above 3."""
        fits = LOWEST_K <= k <= HIGHEST_K and self.settings.held_cycles <= MAX_JUDGED
        is_wide = words >= (3 - (k > 3)) * self.settings.nodes * WORDS
        return PICKS_AT_ONCE and fits and is_wide

    def settle(self, k: int, now: Words, new: Words, mark: Words, cycles: int) -> bool:
        """Run the cycles before those judged, and say if the last state is in `new`."""
        done, is_swapped = 0, False
        swap_in(mark, now)
        while done < cycles:
            # Strides lengthen, and 12 is a multiple of the commonest periods.
            stride = min(2 if done < 6 else 4 if done < 14 else 12, cycles - done)
            self.advance(k, now, new, stride)
            if stride & 1:
                now, new, is_swapped = new, now, not is_swapped
            done += stride
            if swap_in(mark, now):  # All lanes repeat, so skip whole strides.
                done = cycles - (cycles - done) % stride
        return is_swapped

    def prepare(self, genome: Genomes, k: int, inputs: Words) -> None:
        """Lay a network out for `advance`, as if all nodes had the highest K.

        A table becomes an XOR of products of sources, which takes two operations a
        term where selecting takes three. A node's input is held through the run, so it
        folds into each term's factor, a *leaf*: false, true, the input or its opposite.
        """
        for node in range(self.settings.nodes):
            table, links = genome[table_at(node)], genome[links_at(node)]
            held = load(inputs, node)
            for position in range(connectivity(links) - 1):
                table ^= (table & SOURCE_IS_0[position]) << (2 << position)
            for leaf in range(1 << k - 1):
                pair = table >> 2 * leaf
                low, high = spread(pair & 1), spread(pair >> 1 & 1)
                store(self.leaves, (node << k - 1) + leaf, low ^ held & (low ^ high))
            for position in range(k - 1):
                self.sources[node * (k - 1) + position] = (
                    source(links, position) * WORDS
                )

    def advance(self, k: int, now: Words, new: Words, cycles: int) -> None:
        """The last state is in `now` after an even number of cycles, else in `new`."""
        if k == 2:
            _k2(self.leaves, self.sources, now, new, cycles)
        elif k == 3:
            _k3(self.leaves, self.sources, now, new, cycles)
        elif k == 4:
            _k4(self.leaves, self.sources, now, new, cycles)
        elif k == 5:
            _k5(self.leaves, self.sources, now, new, cycles)
        else:
            _k6(self.leaves, self.sources, now, new, cycles)
