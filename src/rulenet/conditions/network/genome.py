"""How a network rule lies in its genome, and how it is written as text.

The genome starts with two actions: the one advocated when the nodes settle at 0, and
the one at 1. Then each node has two words:

- its truth table: the output is bit `input + 2 * first source + 4 * second + ...`;
- its links: the K - 1 source nodes, 12 bits each from the lowest, and K at the top.
"""

import re
from typing import NamedTuple

import numpy as np

from rulenet.compiled.jit import inlined
from rulenet.conditions.base import Genomes
from rulenet.schema.features import Bits

HEAD = 2
MAX_CONNECTIVITY = 6  # A truth table fills its word.
SOURCE_BITS = 12
K_SHIFT = SOURCE_BITS * (MAX_CONNECTIVITY - 1)
# The entries of a table where the node's own bit is 0, and those where a source is.
OWN_IS_0 = 0x5555555555555555
SOURCE_IS_0 = (
    0x3333333333333333,
    0x0F0F0F0F0F0F0F0F,
    0x00FF00FF00FF00FF,
    0x0000FFFF0000FFFF,
    0x00000000FFFFFFFF,
)


@inlined
def table_at(node: int) -> int:
    return HEAD + 2 * node


@inlined
def links_at(node: int) -> int:
    return HEAD + 2 * node + 1


@inlined
def connectivity(links: int) -> int:
    return links >> K_SHIFT


@inlined
def source(links: int, position: int) -> int:
    return links >> SOURCE_BITS * position & (1 << SOURCE_BITS) - 1


@inlined
def with_source(links: int, position: int, node: int) -> int:
    return links ^ (source(links, position) ^ node) << SOURCE_BITS * position


@inlined
def table_mask(k: int) -> int:
    """Give the bits that a truth table of `k` inputs uses."""
    return ~(np.int64(-2) << (1 << k) - 1)  # type: ignore[return-value]


@inlined
def padded(table: int, k: int, inputs: int) -> int:
    """Give a table of `k` inputs as one of more, of which it ignores the others."""
    for lacking in range(k, inputs):
        table |= table << (1 << lacking)
    return table


@inlined
def entry_of(genome: Genomes, node: int, own: int, state: Bits) -> int:
    """Find the entry of a node's table that its own bit and its sources select."""
    links, entry = genome[links_at(node)], np.int64(own & 1)
    for position in range(connectivity(links) - 1):
        entry |= np.int64(state[source(links, position)] & 1) << position + 1
    return entry  # type: ignore[return-value]


@inlined
def set_entry(genome: Genomes, node: int, entry: int, value: int) -> None:
    table = genome[table_at(node)]
    genome[table_at(node)] = table ^ (table >> entry & 1 ^ np.int64(value)) << entry


class Node(NamedTuple):
    table: str  # Entry 0 first.
    sources: tuple[int, ...]

    def __str__(self) -> str:
        return f"{self.table}:{','.join(map(str, self.sources))}".rstrip(":")

    @property
    def live(self) -> list[bool]:
        """For the input and then each source, whether it can change the output."""
        entries = list(enumerate(self.table))
        return [
            any(output != self.table[entry ^ 1 << wire] for entry, output in entries)
            for wire in range(1 + len(self.sources))
        ]


def unpack(genome: Genomes) -> list[Node]:
    nodes = []
    for table, links in genome[HEAD:].view(np.uint64).reshape(-1, 2).tolist():
        k = connectivity(links)
        sources = tuple(source(links, position) for position in range(k - 1))
        nodes.append(Node(f"{table:0{2**k}b}"[::-1], sources))
    return nodes


def pack(nodes: list[Node], actions: list[int]) -> Genomes:
    words = list(actions)
    for table, sources in nodes:
        links = 1 + len(sources) << K_SHIFT
        for position, node in enumerate(sources):
            links = with_source(links, position, node)
        words += int(table[::-1], 2), links
    return np.array(words, np.uint64).view(np.int64)


def parse_node(text: str, width: int) -> Node:
    if re.fullmatch(r"[01]+(:[0-9]{1,4}(,[0-9]{1,4})*)?", text):
        table, *sources = re.split("[:,]", text)
        node, k = Node(table, tuple(map(int, sources))), 1 + len(sources)
        fits = k <= MAX_CONNECTIVITY and len(table) == 2**k
        if fits and max(node.sources, default=0) < width:
            return node
    raise ValueError(
        f"a node is a truth table of 2^K bits and K - 1 sources below {width}, "
        f"such as 0110:3, with K up to {MAX_CONNECTIVITY}; not {text!r}"
    )


def are_valid(genomes: Genomes, actions: int) -> bool:
    tables, links = genomes[:, HEAD::2], genomes[:, HEAD + 1 :: 2]
    k = links >> K_SHIFT
    if ((k < 1) | (k > MAX_CONNECTIVITY)).any():
        return False
    valid = (tables & ~table_mask(k)) == 0
    for position in range(MAX_CONNECTIVITY - 1):
        limit = np.where(position < k - 1, links.shape[1], 1)
        valid &= source(links, position) < limit
    pairs = genomes[:, :HEAD]
    return bool(valid.all() and ((pairs >= 0) & (pairs < actions)).all())
