"""The inputs and the nodes that a search has made, with their values on its rows."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from rulenet.compiled.lanes import Words
from rulenet.conditions.network.grown import CountingNode, GrownNetwork
from rulenet.conditions.network.search.sets import packed, unpacked
from rulenet.schema.features import Bits


class Offer(NamedTuple):
    """Wires that may be chosen from. Each is followed by its opposite."""

    wires: list[int]
    values: Words  # [wire, word]


class NodePool:
    def __init__(self, inputs: Bits) -> None:
        self.width = inputs.shape[1]
        self.everywhere = packed(np.ones(len(inputs), bool))
        self.nodes: list[CountingNode] = []
        self._wires: dict[CountingNode, int] = {}
        self.values: list[Words] = []  # Of each wire.
        for bit in packed(np.ascontiguousarray(inputs.T)):
            self.values += bit, ~bit

    def add(self, node: CountingNode) -> int:
        """Give the wire of a node, which is made unless it is there already."""
        if node.needs_all and len(node.wires) == 1:
            return node.wires[0]
        if node not in self._wires:
            if node.needs_all:
                value = self.within(self.everywhere, node.wires)
            else:
                bits = unpacked(np.array([self.values[wire] for wire in node.wires]))
                value = packed(node.holds(bits.sum(axis=0, dtype=np.int16)))
            self._wires[node] = len(self.values)
            self.nodes.append(node)
            self.values += value, ~value
        return self._wires[node]

    def adopt(self, network: GrownNetwork) -> int:
        """Add a network's nodes, and give its output."""
        wires = list(range(2 * self.width))
        for node in network.nodes:
            wire = self.add(node._replace(wires=tuple(wires[w] for w in node.wires)))
            wires += wire, wire ^ 1
        return wires[network.output]

    def network(self, output: int) -> GrownNetwork:
        """Take out the nodes that a wire depends on."""
        live = sorted(self.behind([output]))
        moved = {wire: 2 * number for number, wire in enumerate(live, self.width)}

        def renamed(wire: int) -> int:
            return moved.get(wire & ~1, wire) | wire & 1

        nodes = tuple(
            node._replace(wires=tuple(map(renamed, node.wires)))
            for node in map(self._node, live)
        )
        return GrownNetwork(self.width, nodes, renamed(output))

    def within(self, region: Words, wires: Iterable[int]) -> Words:
        """Give the rows of a region where all of some wires are true."""
        for wire in wires:
            region = region & self.values[wire]
        return region

    def behind(self, wires: Iterable[int]) -> frozenset[int]:
        """Find the nodes that some wires depend on, each by its own wire."""
        found, waiting = set(), list(wires)
        while waiting:
            wire = waiting.pop() & ~1
            if wire >= 2 * self.width and wire not in found:
                found.add(wire)
                waiting += self._node(wire).wires
        return frozenset(found)

    def fan_in(self, nodes: Iterable[int]) -> int:
        return sum(len(self._node(wire).wires) for wire in nodes)

    def offer(self, nodes: Iterable[int]) -> Offer:
        """Offer the inputs and some nodes."""
        wires = [
            *range(2 * self.width),
            *(w + i for w in sorted(nodes) for i in (0, 1)),
        ]
        return Offer(wires, np.array([self.values[wire] for wire in wires]))

    def _node(self, wire: int) -> CountingNode:
        return self.nodes[(wire >> 1) - self.width]
