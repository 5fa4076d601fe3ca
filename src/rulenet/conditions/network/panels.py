"""Running all network rules on one input, one byte lane a node.

A *panel* is a vector with as many whole networks as fit, so networks have at most 64
nodes. A node's byte is all zeros or all ones, and `pick` fetches every node's source.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rulenet.compiled.jit import compiled, inlined
from rulenet.compiled.lanes import (
    BYTES,
    Lanes,
    Words,
    any_set,
    byte_flags,
    count_bits,
    every_byte,
    load,
    pick,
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
    source,
    table_at,
)
from rulenet.schema.features import Bits

SOURCES = MAX_CONNECTIVITY - 1
PLANES = 4  # Bytes to a node's table, once its own bit is known.
LAYOUT = SOURCES + 2 * PLANES  # Vectors to a panel: sources, then planes for 0 and 1.
MARK, WORK = PLANES, PLANES + 1  # Scratch for a panel: its planes, and a past state.
CHUNK = 64  # Panels that run together, within the fastest cache.
ZEROS, ONES = 1, 2  # The bits of a verdict: what enough nodes agree on.
PANELS, TOP_K = range(2)


@inlined
def _select(selector: Lanes, low: Lanes, high: Lanes) -> Lanes:
    return low ^ selector & (low ^ high)


@compiled
class Panels(NamedTuple):
    settings: RunSettings
    members: int  # Networks to a panel.
    layout: Words
    states: Words  # A vector a panel.
    verdicts: Words  # A byte a slot.
    work: Words  # The last two vectors hold the input, and which nodes read it.
    active: NDArray[np.int64]
    counts: NDArray[np.int64]

    @classmethod
    def empty(cls, settings: RunSettings, slots: int) -> Self:
        """Networks that fit no panel get none."""
        members = BYTES // settings.nodes
        panels = members and -(-slots // members)
        return cls(
            settings,
            members,
            vectors(panels, LAYOUT),
            vectors(panels),
            vectors(slots // BYTES + 1),
            vectors(CHUNK * WORK + 2),
            np.zeros(CHUNK, np.int64),
            np.zeros(2, np.int64),
        )

    def enter(self, genome: Genomes, slot: int) -> None:
        panel, member = divmod(slot, self.members)
        first, counts = member * self.settings.nodes, self.counts
        layout = self.layout.view(np.uint8)[panel * LAYOUT * BYTES + first :]
        counts[PANELS] = max(counts[PANELS], panel + 1)
        for node in range(self.settings.nodes):
            table, links = genome[table_at(node)], genome[links_at(node)]
            counts[TOP_K] = max(counts[TOP_K], connectivity(links))
            for k in range(connectivity(links), MAX_CONNECTIVITY):
                table |= table << (1 << k)  # Sources that it lacks make no difference.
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
        work, states, given = self.work, self.states, CHUNK * WORK
        row = work.view(np.uint8)[given * BYTES :]
        for member in range(self.members):
            for node in range(len(observation)):
                at = member * self.settings.nodes + node
                row[at], row[BYTES + at] = 255 * observation[node], 255
        inputs, reads = load(work, given), load(work, given + 1)
        for first in range(0, self.counts[PANELS], CHUNK):
            size = min(CHUNK, self.counts[PANELS] - first)
            for panel in range(size):
                state = load(states, first + panel) if keeps_states else inputs
                own, planes = _select(reads, state, inputs), (first + panel) * LAYOUT
                for plane in range(PLANES):
                    low = load(self.layout, planes + SOURCES + plane)
                    high = load(self.layout, planes + SOURCES + PLANES + plane)
                    store(work, panel * WORK + plane, _select(own, low, high))
                store(work, panel * WORK + MARK, state)
                store(states, first + panel, state)
            self.settle(first, size)
            for panel in range(size):
                self.judge(first, panel)

    def following(self, first: int, panel: int, state: Lanes) -> Lanes:
        """Give the next state of one panel of a chunk."""
        layout, work = self.layout, self.work
        sources, planes = (first + panel) * LAYOUT, panel * WORK
        selector = pick(state, load(layout, sources + 3))
        table = _select(selector, load(work, planes), load(work, planes + 1))
        if self.counts[TOP_K] == MAX_CONNECTIVITY:
            upper = _select(selector, load(work, planes + 2), load(work, planes + 3))
            table = _select(pick(state, load(layout, sources + 4)), table, upper)
        # Each source rules out half of the entries that are left.
        table = table & (pick(state, load(layout, sources)) ^ every_byte(0x33))
        table = table & (pick(state, load(layout, sources + 1)) ^ every_byte(0x0F))
        table = table & (pick(state, load(layout, sources + 2)) ^ every_byte(0x55))
        return saturate(table)

    def settle(self, first: int, size: int) -> None:
        """Run a chunk up to the cycles that are judged, leaving panels that repeat."""
        active, states, work = self.active, self.states, self.work
        for panel in range(size):
            active[panel] = panel
        done, left = 0, self.settings.cycles - self.settings.held_cycles
        while left and size:
            # Strides come to divide what is left, so a repeat is the last state.
            stride = left % 4 or (4 if done < 12 or left % 12 else 12)
            for _ in range(stride):
                for panel in active[:size]:
                    state = self.following(first, panel, load(states, first + panel))
                    store(states, first + panel, state)
            done, left, before, size = done + stride, left - stride, size, 0
            for panel in active[:before]:
                state, mark = load(states, first + panel), panel * WORK + MARK
                active[size] = panel
                size += any_set(state ^ load(work, mark)) | (left % stride > 0)
                store(work, mark, state)

    def judge(self, first: int, panel: int) -> None:
        settings, state = self.settings, load(self.states, first + panel)
        verdicts = self.verdicts.view(np.uint8)[(first + panel) * self.members :]
        zeros = ones = ~np.uint64(0)
        mask = ones >> np.uint64(BYTES - settings.nodes)
        for cycle in range(settings.held_cycles):
            state = self.following(first, panel, state)
            flags = byte_flags(state)
            zeros = zeros & ~flags if settings.same_nodes else ~flags
            ones = ones & flags if settings.same_nodes else flags
            if settings.same_nodes and cycle < settings.held_cycles - 1:
                continue
            for member in range(self.members):
                nodes = mask << np.uint64(member * settings.nodes)
                verdict = ZEROS * (count_bits(zeros & nodes) >= settings.needed)
                verdict += ONES * (count_bits(ones & nodes) >= settings.needed)
                if cycle and not settings.same_nodes:
                    verdict &= int(verdicts[member])
                verdicts[member] = verdict
        store(self.states, first + panel, state)

    def match(self, found: Words) -> None:
        """A rule matches if its nodes agree on one value, and not on both."""
        for word in range(len(found)):
            verdicts = load(self.verdicts, word)
            zeros, ones = verdicts & every_byte(ZEROS), verdicts & every_byte(ONES)
            found[word] &= byte_flags(zeros) ^ byte_flags(ones)

    def match_one(self, observation: Bits, found: Words) -> None:
        self.run(observation, False)
        self.match(found)

    def side(self, slot: int) -> int:
        return int(self.verdicts.view(np.uint8)[slot] == ONES)
