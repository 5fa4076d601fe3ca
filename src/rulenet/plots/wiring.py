"""A network rule as a circuit: live nodes on the diagonal, wired at right angles."""

from textwrap import shorten, wrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from rulenet.conditions.network.drawing import LiveNode, Wiring
from rulenet.plots.style import literal

MAX_LABELLED = 64  # Larger networks get their links alone.
MAX_NAME = 32
MAX_FUNCTION = 70
CELL = 0.3  # Inches to a node.
NODE_COLOURS = {True: "#ffc46b", False: "white"}  # By whether it reads an input.


def plot_wiring(wiring: Wiring) -> Figure:
    """Draw `RBNLCS.wiring(rule)`. A dot says that its row's node reads its column's."""
    if not isinstance(wiring, Wiring):
        raise TypeError(f"expected model.wiring(rule), not a {type(wiring).__name__}")
    count = max(1, len(wiring.nodes))
    is_labelled = count <= MAX_LABELLED
    side = max(2.6, CELL * count) if is_labelled else 7.0
    figure = Figure(figsize=(side + 6.5, side + 1.9), layout="constrained")
    axes = figure.add_subplot(xlim=(-0.7, count - 0.3), ylim=(count - 0.3, -0.7))
    _draw_links(axes, wiring.nodes, is_labelled)
    if is_labelled:
        _draw_nodes(axes, wiring.nodes)
    axes.set_xlabel("from node")
    axes.set_ylabel("input" if is_labelled else "to node")
    width = int(10 * figure.get_figwidth())
    figure.suptitle("\n".join(wrap(wiring.title, width, max_lines=3)), size=11)
    figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize=9)
    return literal(figure)


def _draw_links(axes: Axes, nodes: list[LiveNode], is_labelled: bool) -> None:
    column = {node.name: place for place, node in enumerate(nodes)}
    # A link to itself sits beside the node, which would hide it.
    links = [
        (column[source] + 0.5 * (source == node.name), row)
        for row, node in enumerate(nodes)
        for source in node.sources
    ]
    label = "link: the row's node reads the column's"
    x, y = np.reshape(links, (-1, 2)).T
    axes.scatter(x, y, 30 if is_labelled else 4, "#1f5fa8", label=label, zorder=4)
    if is_labelled:
        wires = [[(x, int(x)), (x, y), (y, y)] for x, y in links]
        axes.add_collection(LineCollection(wires, colors="#8fb2da", linewidths=1))


def _draw_nodes(axes: Axes, nodes: list[LiveNode]) -> None:
    for reads, colour in NODE_COLOURS.items():
        at = [row for row, node in enumerate(nodes) if bool(node.input) == reads]
        label = f"node that reads {'an' if reads else 'no'} input"
        axes.scatter(at, at, 190, colour, edgecolors="0.2", label=label, zorder=3)
    rows = range(len(nodes))
    axes.set_xticks(rows, [node.name for node in nodes], size=7, rotation=90)
    axes.set_yticks(rows, [_shortened(node.input) for node in nodes], size=9)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    margin = axes.get_yaxis_transform()
    for row, node in enumerate(nodes):
        if row % 2 == 0:
            axes.axhspan(row - 0.5, row + 0.5, color="0.96", zorder=0)
        text = f"{node.name} ← {shorten(node.function, MAX_FUNCTION, placeholder=' …')}"
        axes.text(1.01, row, text, transform=margin, va="center_baseline", size=9)


def _shortened(name: str) -> str:
    """Cut from the middle: the bits of one column differ only at the end."""
    name, half = " ".join(name.split()), MAX_NAME // 2
    return name if len(name) <= MAX_NAME else f"{name[:half]}…{name[-half:]}"
