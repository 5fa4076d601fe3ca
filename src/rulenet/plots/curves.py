"""Curves over time: a model's history, and the figures of a paper."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import EngFormatter

WORDS = {"mean_k": "mean K", "rules": "distinct rules"}


class Panel(NamedTuple):
    lines: pd.DataFrame  # A column for each line. The index is the x axis.
    label: str  # Of the y axis.
    title: str = ""
    levels: Mapping[str, Sequence[float]] = MappingProxyType({})  # To compare with.


def plot_history(history: pd.DataFrame) -> Figure:
    """Draw each column of a model's `history_` against the trial."""
    panels = history_panels(history)
    return plot_panels(panels, columns=1 + (len(panels) > 3))


def history_panels(history: pd.DataFrame) -> list[Panel]:
    """Give each column a panel. Errors are in one unit, so they share theirs."""
    if not isinstance(history, pd.DataFrame):
        raise TypeError(f"expected a model's history_, not a {type(history).__name__}")
    if "trial" not in history:
        raise ValueError("a history needs the column 'trial'")
    curves = history.set_index("trial").select_dtypes("number")
    if curves.empty:
        raise ValueError("the history has nothing to draw: call learn first")
    curves = curves.rename(columns=lambda n: WORDS.get(n, str(n).replace("_", " ")))
    groups: dict[str, list[str]] = {}
    for name in curves.columns:
        groups.setdefault("error" if name.endswith(" error") else name, []).append(name)
    return [Panel(curves[names], label) for label, names in groups.items()]


def plot_panels(panels: Sequence[Panel], columns: int = 1) -> Figure:
    """Draw panels in a grid, filling one column after another."""
    rows = -(-len(panels) // columns)
    size = 1.5 + 4.5 * columns, 1.8 + 1.9 * rows
    figure = Figure(figsize=size, layout="constrained")
    grid = figure.add_gridspec(rows, columns)
    for position, panel in enumerate(panels):
        _draw(figure.add_subplot(grid[position % rows, position // rows]), panel)
    for text in figure.findobj(Text):
        text.set_parse_math(False)
    return figure


def _draw(axes: Axes, panel: Panel) -> None:
    x = panel.lines.index
    for name, values in panel.lines.items():
        marker = "o" if len(x) == 1 else ""  # A line needs two points.
        axes.plot(x, values, label=str(name), linewidth=1.2, marker=marker)
    for name, levels in panel.levels.items():
        axes.hlines(levels, 0, x.max(), "0.3", "dashed", label=name, linewidth=0.8)
    if len(panel.lines.columns) + len(panel.levels) > 1:
        axes.legend(fontsize="small", ncols=3, loc="best")
    axes.set(xlabel=x.name, ylabel=panel.label, title=panel.title)
    axes.xaxis.set_major_formatter(EngFormatter(sep="") if x.max() > 999 else "{x:g}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="0.92")
