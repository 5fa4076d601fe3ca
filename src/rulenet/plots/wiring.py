"""A network rule as a circuit: nodes on the diagonal, wired at right angles."""

from textwrap import wrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from numpy.typing import NDArray

from rulenet.conditions.network.genome import Node, Wiring
from rulenet.plots.style import literal

MAX_LABELLED = 64  # Wider networks get their links alone.
MAX_NAME = 32
CELL = 0.26  # Inches to a node.
LIVE, IDLE = "#1f5fa8", "0.55"
NODE_COLOURS = {
    "node that reads its input": "#ffc46b",
    "node that ignores its input": "white",
    "constant node": "0.8",
}


def plot_wiring(wiring: Wiring) -> Figure:
    """Draw `RBNLCS.wiring(rule)`. A dot says that its row's node reads its column's."""
    if not isinstance(wiring, Wiring):
        raise TypeError(f"expected model.wiring(rule), not a {type(wiring).__name__}")
    count = len(wiring.nodes)
    is_labelled = count <= MAX_LABELLED
    side = max(2.6, CELL * count) if is_labelled else 7.0
    figure = Figure(figsize=(side + 5.5, side + 1.9), layout="constrained")
    axes = figure.add_subplot(xlim=(-0.7, count - 0.3), ylim=(count - 0.3, -0.7))
    _draw_links(axes, wiring.nodes, is_labelled)
    if is_labelled:
        _draw_nodes(axes, wiring)
    axes.set_xlabel("from node")
    axes.set_ylabel("input" if is_labelled else "to node")
    width = int(10 * figure.get_figwidth())
    figure.suptitle("\n".join(wrap(wiring.title, width, max_lines=3)), size=11)
    figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize=9)
    return literal(figure)


def _draw_links(axes: Axes, nodes: list[Node], is_labelled: bool) -> None:
    links: dict[bool, list[tuple[float, int]]] = {True: [], False: []}
    for row, node in enumerate(nodes):
        for source, is_live in zip(node.sources, node.live[1:], strict=True):
            # A link to itself sits beside the node, which would hide it.
            links[is_live].append((source + 0.5 * (source == row), row))
    size = 30 if is_labelled else 4
    for is_live, label, colour, marker in (
        (False, "link with no effect", IDLE, "x"),
        (True, "live link: the row's node reads the column's", LIVE, "o"),
    ):
        x, y = np.reshape(links[is_live], (-1, 2)).T
        axes.scatter(x, y, size, colour, marker=marker, label=label, zorder=4)
    if is_labelled:
        wires = [[(x, int(x)), (x, y), (y, y)] for x, y in links[True]]
        axes.add_collection(LineCollection(wires, colors="#8fb2da", linewidths=1))


def _draw_nodes(axes: Axes, wiring: Wiring) -> None:
    names = [_shortened(name) for name in wiring.inputs]
    lives, rows = [node.live for node in wiring.nodes], range(len(names))
    kinds = np.array([0 if live[0] else 1 if any(live) else 2 for live in lives])
    for kind, (label, colour) in enumerate(NODE_COLOURS.items()):
        at = np.flatnonzero(kinds == kind)
        axes.scatter(at, at, 190, colour, edgecolors="0.2", label=label, zorder=3)
    axes.set_xticks(rows, map(str, rows), size=8)
    axes.set_yticks(rows, names, size=9)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    margin = axes.get_yaxis_transform()
    for row, tick in enumerate(axes.get_yticklabels()):
        tick.set_color("black" if lives[row][0] else IDLE)
        if row % 2 == 0:
            axes.axhspan(row - 0.5, row + 0.5, color="0.96", zorder=0)
        axes.text(row, row, str(row), ha="center", va="center_baseline", size=8)
        text = f"n{row} ← {_function(wiring.nodes[row], names[row])}"
        axes.text(1.01, row, text, transform=margin, va="center_baseline", size=9)


def _shortened(name: str) -> str:
    """Cut from the middle: the bits of one column differ only at the end."""
    name, half = " ".join(name.split()), MAX_NAME // 2
    return name if len(name) <= MAX_NAME else f"{name[:half]}…{name[-half:]}"


def _function(node: Node, name: str) -> str:
    """Write a node's function or, if no short formula gives it, what it reads."""
    is_plain = name.isidentifier() and len(name) <= 8
    wires = [name if is_plain else "input", *(f"n{s}" for s in node.sources)]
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
