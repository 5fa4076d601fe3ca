"""A connectionist system as its two matrices of weights, a row for each rule."""

from typing import Annotated, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm, ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from rulenet.checks import Within, checked
from rulenet.plots.style import literal
from rulenet.schema.schema import Schema
from rulenet.systems.connectionist.view import Network

CELL = 0.2  # Inches to a weight.
MAX_LABELLED = 64  # More columns than this get a scale in place of their names.
LINKS = {"−1: bit is 0": "#ffc46b", "no link": "0.96", "+1: bit is 1": "#1f5fa8"}


def plot_network(
    network: Network, schema: Schema | None = None, *, top: int = 40
) -> Figure:
    """Draw the first `top` rules of `model.network()`, named by `model.schema_`.

    Output weights are shown over their normalisation, as if each rule fired alone.
    """
    if not isinstance(network, Network):
        raise TypeError(f"expected model.network(), not a {type(network).__name__}")
    top = checked("top", top, Annotated[int, Within(1, 500)])
    hidden, output = network.hidden_weights.T[:top], network.output_weights[:top]
    if not len(output):
        raise ValueError("the network has no rules to draw: call learn first")
    if network.normalisation is not None:
        output = output / np.ma.masked_equal(network.normalisation[:top], 0)
    schema = schema or Schema.of_bits(hidden.shape[1], output.shape[1])
    if (schema.width, len(schema.actions)) != (hidden.shape[1], output.shape[1]):
        raise ValueError("the schema is of another task than the network")
    widths = [min(weights.shape[1], MAX_LABELLED) + 2 for weights in (hidden, output)]
    size = max(6, 2 + CELL * sum(widths)), 3 + CELL * len(output)
    figure = Figure(figsize=size, layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True, width_ratios=widths)

    colours = ListedColormap(list(LINKS.values()))
    _draw(left, hidden, schema.bit_names(), cmap=colours, vmin=-1, vmax=1)
    left.set(title="inputs to rules", ylabel="rule")
    left.set_yticks(range(len(output)), map(str, range(1, len(output) + 1)), size=8)
    actions = list(map(schema.say_action, range(output.shape[1])))
    low, high = output.min(), output.max()
    spare = (high - low) / 4 or 1  # So that the dots show on any colour.
    colouring: dict[str, Any] = {"cmap": "Greens", "vmin": low, "vmax": high + spare}
    if low < 0:
        colouring = {"cmap": "PRGn", "norm": CenteredNorm(0, max(-low, high) + spare)}
    mesh = _draw(right, output, actions, **colouring)
    right.set(title="rules to actions", ylim=(len(output) - 0.5, -0.5))
    figure.colorbar(mesh, ax=right, label="weight")
    dots = right.scatter(output.argmax(axis=1), range(len(output)), 12, "black")
    figure.legend(
        [*(Patch(color=colour) for colour in LINKS.values()), dots],
        [*LINKS, "largest weight"],
        loc="outside lower center",
        ncols=4,
        frameon=False,
        fontsize=9,
    )
    figure.suptitle(f"{len(output)} of {len(network.output_weights):,} rules", size=11)
    return literal(figure)


def _draw(axes: Axes, weights: Any, names: list[str], **colours: Any) -> Any:
    rows, columns = map(np.arange, weights.shape)
    if is_labelled := len(names) <= MAX_LABELLED:
        axes.set_xticks(columns, [name[:32] for name in names], rotation=90, size=8)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    gap = 0.5 * is_labelled
    return axes.pcolormesh(columns, rows, weights, ec="white", lw=gap, **colours)
