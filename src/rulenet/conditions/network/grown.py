"""Grown networks as plain data: Boolean networks with as many nodes as they need.

A node counts how many of its wires are true. It reads inputs and earlier nodes only,
so the network settles in one pass, and the rule matches where its output is true.

*Sources* are numbered from the inputs on through the nodes. Wire `2 * source` carries
a source's value, and `2 * source + 1` its opposite.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rulenet.conditions.base import Genomes
from rulenet.schema.schema import MAX_BITS

# A genome is a run of 16-bit entries. These come first.
ACTION, OUTPUT, NODES, WIRES, FIRST_NODE = range(5)
# Each node then has these entries, followed by its wires.
FAN_IN, LOW, HIGH, FIRST_WIRE = range(4)
ODD = -1  # As a node's `low`: it is true where an odd number of its wires are.
ENTRIES_IN_WORD = 4
WIRE = r"~?[xn][0-9]{1,5}"


class CountingNode(NamedTuple):
    """True where from `low` to `high` of its wires are true."""

    wires: tuple[int, ...]
    low: int
    high: int

    @classmethod
    def all_of(cls, wires: Iterable[int]) -> Self:
        wires = tuple(wires)
        return cls(wires, len(wires), len(wires))

    @classmethod
    def odd(cls, wires: Iterable[int]) -> Self:
        return cls(tuple(wires), ODD, ODD)

    @property
    def needs_all(self) -> bool:
        return self.low == len(self.wires)

    def holds(self, counts: NDArray[Any]) -> NDArray[np.bool_]:
        if self.low == ODD:
            return np.asarray(counts % 2 == 1)
        return (self.low <= counts) & (counts <= self.high)


class GrownNetwork(NamedTuple):
    width: int  # Its number of inputs.
    nodes: tuple[CountingNode, ...]
    output: int  # A wire.

    @classmethod
    def all_of(cls, width: int, wires: Iterable[int]) -> Self:
        return cls(width, (CountingNode.all_of(wires),), 2 * width)

    @property
    def entries(self) -> int:
        """How much of a genome it takes."""
        return FIRST_NODE + sum(FIRST_WIRE + len(node.wires) for node in self.nodes)

    def holds(self, inputs: NDArray[Any]) -> NDArray[np.bool_]:
        """Give the output for each row of bits."""
        values = list(np.ascontiguousarray(inputs.T, bool))
        for node in self.nodes:
            counts = np.zeros(len(inputs), np.int16)
            for wire in node.wires:
                counts += values[wire >> 1] != wire & 1
            values.append(node.holds(counts))
        return np.asarray(values[self.output >> 1] != self.output & 1)

    def is_valid(self) -> bool:
        for source, (wires, low, high) in enumerate(self.nodes, self.width):
            if not (low == high == ODD or 0 <= low <= high <= len(wires)):
                return False
            if not all(0 <= wire < 2 * source for wire in wires):
                return False
        return 0 <= self.output < 2 * (self.width + len(self.nodes))

    def to_genome(self, action: int, words: int) -> Genomes:
        if self.entries > (room := words * ENTRIES_IN_WORD):
            raise ValueError(
                f"the network is too large: its size is {self.entries:,} (a wire "
                f"counts 1, and a node {FIRST_WIRE}), and there is room for {room:,}"
            )
        total = sum(len(node.wires) for node in self.nodes)
        entries = [action, self.output, len(self.nodes), total]
        for wires, low, high in self.nodes:
            entries += len(wires), low, high, *wires
        genome = np.zeros(words, np.int64)
        genome.view(np.int16)[: len(entries)] = entries
        return genome

    @classmethod
    def from_genome(cls, genome: Genomes, width: int) -> Self:
        entries, nodes, at = genome.view(np.int16).tolist(), [], FIRST_NODE
        for _ in range(entries[NODES]):
            fan_in, low, high = entries[at : (first := at + FIRST_WIRE)]
            at = first + fan_in
            nodes.append(CountingNode(tuple(entries[first:at]), low, high))
        return cls(width, tuple(nodes), entries[OUTPUT])

    def __str__(self) -> str:
        """Write it as in `3 inputs; n0 = 2..3 of x0 ~x1 x2; n0`."""
        parts = [f"{self.width} inputs"]
        for number, (wires, low, high) in enumerate(self.nodes):
            counts = "odd" if low == ODD else f"{low}..{high}"
            words = [f"n{number} = {counts} of", *map(self._name, wires)]
            parts.append(" ".join(words))
        return "; ".join([*parts, self._name(self.output)])

    def _name(self, wire: int) -> str:
        source = wire >> 1
        name = f"x{source}" if source < self.width else f"n{source - self.width}"
        return "~" * (wire & 1) + name


def width_of(text: str) -> int | None:
    """Give the inputs of a written network, or None if it is no grown one."""
    found = re.match(r"\s*([0-9]{1,4}) inputs;", text)
    return int(found[1]) if found and 0 < int(found[1]) <= MAX_BITS else None


def parse_network(text: str, width: int) -> GrownNetwork:
    """Read what `str` writes."""
    if width_of(text) != width:
        raise ValueError(
            f"a grown network here begins with '{width} inputs;', and one of the "
            "paper's needs RBNLCS(discovery='ga')"
        )
    _, *written, output = (part.strip() for part in text.split(";"))
    nodes = []
    for number, part in enumerate(written):
        counts = r"odd|([0-9]{1,4})\.\.([0-9]{1,4})"
        found = re.fullmatch(rf"n{number} = (?:{counts}) of((?: +\S+)*)", part)
        if not found:
            raise ValueError(
                f"a node reads like 'n{number} = 1..2 of x0 ~x1' or "
                f"'n{number} = odd of x0 x1', not {part!r}"
            )
        low, high = (int(count or ODD) for count in found.group(1, 2))
        nodes.append(CountingNode(_wires(found[3].split(), width, number), low, high))
    network = GrownNetwork(width, tuple(nodes), *_wires([output], width, len(nodes)))
    if not network.is_valid():
        raise ValueError("a node's counts must rise, and not exceed its wires")
    return network


def _wires(names: Sequence[str], width: int, nodes: int) -> tuple[int, ...]:
    wires = []
    for name in names:
        first, count = (width, nodes) if "n" in name else (0, width)
        if not re.fullmatch(WIRE, name) or (number := int(name.strip("~xn"))) >= count:
            raise ValueError(f"{name!r} is no input, and no earlier node")
        wires.append(2 * (first + number) + name.startswith("~"))
    return tuple(wires)
