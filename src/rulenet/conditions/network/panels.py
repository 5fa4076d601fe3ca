"""Running all network rules on one input, one byte lane a node.

A *panel* is a vector with as many whole networks as fit in each half, or else one of up
to 64 nodes. A node's byte is all zeros or all ones, and `pick` fetches every source.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rulenet.compiled.jit import compiled, inlined
from rulenet.compiled.lanes import (
    BYTES,
    Lanes,
    Words,
    byte_flags,
    count_bits,
    every_byte,
    load,
    pick,
    pick_near,
    saturate,
    store,
    vectors,
)
from rulenet.conditions.base import Genomes
from rulenet.conditions.network.dynamics import RunSettings
from rulenet.conditions.network.genome import (
    MAX_CONNECTIVITY,
    connectivity,
    links_at,
    padded,
    source,
    table_at,
)
from rulenet.schema.features import Bits

SOURCES = MAX_CONNECTIVITY - 1
PLANES = 4  # Bytes to a node's table, once its own bit is known.
LAYOUT = SOURCES + 2 * PLANES  # Vectors to a panel: sources, then planes for 0 and 1.
HALF = BYTES // 2
ZEROS, ONES = 1, 2  # The bits of a verdict: what enough nodes agree on.
Settle = Callable[["Panels", int, Lanes, Lanes], tuple[int, int]]


@inlined
def _select(selector: Lanes, low: Lanes, high: Lanes) -> Lanes:
    return low ^ selector & (low ^ high)


@inlined
def keep_matching(verdicts: Words, found: Words) -> None:
    """A rule matches if its nodes agree on one value, and not on both."""
    for word in range(len(found)):
        each = load(verdicts, word)
        zeros, ones = each & every_byte(ZEROS), each & every_byte(ONES)
        found[word] &= byte_flags(zeros) ^ byte_flags(ones)


def _settler(fetch: Callable[[Lanes, Lanes], Lanes], sources: int) -> Settle:
    """Make the loop for one way to pick, with no test of K inside."""

    def settle(panels: Panels, at: int, state: Lanes, own: Lanes) -> tuple[int, int]:
        """Run until a state comes again. Give its first cycle, and the period."""
        layout, flags, look = panels.layout, panels.flags, 4
        a, b = load(layout, at), load(layout, at + 1)
        c, d, e = load(layout, at + 2), load(layout, at + 3), load(layout, at + 4)
        low, high = panels.plane(at, 0, own), panels.plane(at, 1, own)
        upper_low, upper_high = panels.plane(at, 2, own), panels.plane(at, 3, own)
        for cycle in range(1, panels.settings.cycles + 1):
            # Each source rules out half of the entries that are left.
            table, left = low, fetch(state, a) ^ every_byte(0x33)
            left = left & (fetch(state, b) ^ every_byte(0x0F))
            if sources > 2:
                left = left & (fetch(state, c) ^ every_byte(0x55))
                table = _select(fetch(state, d), low, high)
            if sources > 4:
                upper = _select(fetch(state, d), upper_low, upper_high)
                table = _select(fetch(state, e), table, upper)
            state = saturate(table & left)
            store(panels.trail, cycle, state)
            flags[np.uint64(cycle)] = latest = byte_flags(state)
            if cycle == look:  # Looking back costs more and more, so it gets rarer.
                look += 2 + cycle // 4
                for first in range(cycle - 1, 0, -1):
                    if flags[np.uint64(first)] == latest:
                        return first, cycle - first
        return panels.settings.cycles, 1

    settle.__qualname__ = f"settle_{sources}"  # Compiled code is known by its name.
    return inlined(settle)


_settle_k3, _settle_k5 = _settler(pick_near, 2), _settler(pick_near, 4)
_settle_any = _settler(pick, SOURCES)


@compiled
class Panels(NamedTuple):
    settings: RunSettings
    members: int  # Networks to a panel.
    layout: Words
    states: Words  # A vector a panel.
    verdicts: Words  # A byte a slot.
    given: Words  # Two vectors: the input, and which nodes read it.
    trail: Words  # The states of one panel, cycle by cycle.
    flags: Words  # The same, with a bit a node.
    top_k: NDArray[np.int8]  # For each panel, the highest K that has entered it.
    used: NDArray[np.int64]  # One number: the panels in use.

    @classmethod
    def empty(cls, settings: RunSettings, slots: int) -> Self:
        """Networks that fit no panel get none."""
        members = 2 * (HALF // settings.nodes) or BYTES // settings.nodes
        panels = members and -(-slots // members)
        return cls(
            settings,
            members,
            vectors(panels, LAYOUT),
            vectors(panels),
            vectors(slots // BYTES + 1),
            vectors(2),
            vectors(settings.cycles + 1),
            np.zeros(settings.cycles + 1, np.uint64),
            np.zeros(panels, np.int8),
            np.zeros(1, np.int64),
        )

    def start_of(self, member: int) -> int:
        """Give the byte of a panel at which a network begins."""
        return (member & 1) * HALF + (member >> 1) * self.settings.nodes

    def enter(self, genome: Genomes, slot: int) -> None:
        panel, member = divmod(slot, self.members)
        first = self.start_of(member)
        layout = self.layout.view(np.uint8)[panel * LAYOUT * BYTES + first :]
        self.used[0] = max(self.used[0], panel + 1)
        for node in range(self.settings.nodes):
            table, links = genome[table_at(node)], genome[links_at(node)]
            self.top_k[panel] = max(self.top_k[panel], connectivity(links))
            table = padded(table, connectivity(links), MAX_CONNECTIVITY)
            for position in range(SOURCES):
                layout[position * BYTES + node] = first + source(links, position)
            # In a plane, the third source takes the place of the node's own bit.
            for plane in range(PLANES):
                low, high = table >> 16 * plane, table >> 16 * plane + 8
                at = (SOURCES + plane) * BYTES + node
                layout[at] = low & 0x55 | high << 1 & 0xAA
                layout[at + PLANES * BYTES] = low >> 1 & 0x55 | high & 0xAA

    def run(self, observation: Bits, keeps_states: bool) -> None:
        """Reach every rule's verdict. A node past the input reads its own state."""
        row = self.given.view(np.uint8)
        for member in range(self.members):
            for node in range(len(observation)):
                at = self.start_of(member) + node
                row[at], row[BYTES + at] = 255 * observation[node], 255
        inputs, reads = load(self.given, 0), load(self.given, 1)
        for panel in range(self.used[0]):
            state = load(self.states, panel) if keeps_states else inputs
            own = _select(reads, state, inputs)
            if self.members == 1 or self.top_k[panel] == MAX_CONNECTIVITY:
                first, period = _settle_any(self, panel * LAYOUT, state, own)
            elif self.top_k[panel] > 3:
                first, period = _settle_k5(self, panel * LAYOUT, state, own)
            else:
                first, period = _settle_k3(self, panel * LAYOUT, state, own)
            store(
                self.states, panel, load(self.trail, self.judge(panel, first, period))
            )

    def plane(self, at: int, plane: int, own: Lanes) -> Lanes:
        at += SOURCES + plane
        return _select(own, load(self.layout, at), load(self.layout, at + PLANES))

    def judge(self, panel: int, first: int, period: int) -> int:
        """Write the verdicts, and say which cycle of the trail is as the last."""
        settings = self.settings
        verdicts = self.verdicts.view(np.uint8)[panel * self.members :]
        zeros = ones = ~np.uint64(0)
        mask = ones >> np.uint64(BYTES - settings.nodes)
        cycle = settings.cycles - settings.held_cycles
        if cycle > first:
            cycle = first + (cycle - first) % period
        for held in range(settings.held_cycles):
            cycle = cycle + 1 - period * (cycle + 1 == first + period)
            flags = self.flags[cycle]
            zeros = zeros & ~flags if settings.same_nodes else ~flags
            ones = ones & flags if settings.same_nodes else flags
            if settings.same_nodes and held < settings.held_cycles - 1:
                continue
            for member in range(self.members):
                nodes = mask << np.uint64(self.start_of(member))
                verdict = ZEROS * (count_bits(zeros & nodes) >= settings.needed)
                verdict += ONES * (count_bits(ones & nodes) >= settings.needed)
                if held and not settings.same_nodes:
                    verdict &= int(verdicts[member])
                verdicts[member] = verdict
        return cycle

    def side(self, slot: int) -> int:
        return int(self.verdicts.view(np.uint8)[slot] == ONES)
