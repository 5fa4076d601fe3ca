"""A network rule as plain data for `plot_wiring`: what each live node does."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulenet.conditions.network.formulas import say_counts
from rulenet.conditions.network.genome import Node
from rulenet.conditions.network.grown import GrownNetwork

MAX_SHORT_NAME = 8


class LiveNode(NamedTuple):
    name: str
    input: str  # The input that it reads, if any.
    sources: tuple[str, ...]  # The names of the nodes that it reads.
    function: str


class Wiring(NamedTuple):
    """A network rule, without the nodes that change no answer."""

    nodes: list[LiveNode]
    title: str


def grown_nodes(network: GrownNetwork, inputs: list[str]) -> list[LiveNode]:
    """List the inputs and nodes that the output depends on, and then the output."""
    width, live = network.width, {network.output >> 1}
    for source, node in reversed(list(enumerate(network.nodes, width))):
        if source in live:
            live |= {wire >> 1 for wire in node.wires}
    names = {source: f"n{number}" for number, source in enumerate(sorted(live))}

    def say(wire: int) -> str:
        return "not " * (wire & 1) + names[wire >> 1]

    nodes = []
    for source, name in names.items():
        if source < width:
            nodes.append(LiveNode(name, inputs[source], (), _short(inputs[source])))
            continue
        node = network.nodes[source - width]
        function = f"{say_counts(node)} of ({', '.join(map(say, node.wires))})"
        sources = tuple(dict.fromkeys(names[wire >> 1] for wire in node.wires))
        nodes.append(LiveNode(name, "", sources, function))
    output = LiveNode("match", "", (names[network.output >> 1],), say(network.output))
    return [*nodes, output]


def pruned(nodes: list[Node], is_same: Callable[[list[Node]], bool]) -> list[Node]:
    """Make each node a constant that no other reads, if no answer changes."""
    for number in range(len(nodes)):
        for value in 0, 1:
            trial = [_given(node, number, value) for node in nodes]
            trial[number] = Node(str(value) * 2, ())
            if is_same(trial):
                nodes = trial
                break
    return nodes


def _given(node: Node, source: int, value: int) -> Node:
    """Have a node take the value of one of its sources for granted."""
    wires = sum(2 << at for at, other in enumerate(node.sources) if other == source)
    entries = (entry & ~wires | wires * value for entry in range(len(node.table)))
    return (
        node._replace(table="".join(node.table[e] for e in entries)) if wires else node
    )


def table_nodes(nodes: list[Node], inputs: list[str]) -> list[LiveNode]:
    """List the nodes of one of the paper's networks that vary, or that others read."""
    reads = [
        [other for other, on in zip(node.sources, node.live[1:], strict=True) if on]
        for node in nodes
    ]
    read = {other for others in reads for other in others}
    return [
        LiveNode(
            f"n{number}",
            inputs[number] if node.live[0] or not any(node.live) else "",
            tuple(f"n{other}" for other in reads[number]),
            _function(node, inputs[number]),
        )
        for number, node in enumerate(nodes)
        if any(node.live) or number in read
    ]


def _short(name: str) -> str:
    return name if name.isidentifier() and len(name) <= MAX_SHORT_NAME else "input"


def _function(node: Node, name: str) -> str:
    """Write a node's function or, if no short formula gives it, what it reads."""
    wires = [_short(name), *(f"n{source}" for source in node.sources)]
    # Transposed, so that each wire has the axis of its own position.
    table = np.array([bit == "1" for bit in node.table]).reshape([2] * len(wires)).T
    live = [wire for wire, is_live in zip(wires, node.live, strict=True) if is_live]
    return _formula(table, wires) or f"f({', '.join(live)})"


def _formula(table: NDArray[Any], wires: list[str], outer: str = "") -> str | None:
    """Peel off one wire at a time that joins the rest by and, or, or xor."""
    if table.all() or not table.any():
        return str(int(table.all()))
    for axis, wire in enumerate(wires):
        off, on = table.take(0, axis), table.take(1, axis)
        for fits, term, join, rest in (
            (not off.any(), wire, "and", on),
            (not on.any(), f"not {wire}", "and", off),
            (on.all(), wire, "or", off),
            (off.all(), f"not {wire}", "or", on),
            ((on != off).all(), wire, "xor", off),
        ):
            if fits:
                tail = _formula(rest, wires[:axis] + wires[axis + 1 :], join)
                if rest.all() or tail is None:
                    return tail and term
                text = f"{term} {join} {tail}"
                return text if outer in ("", join) else f"({text})"
    return None
