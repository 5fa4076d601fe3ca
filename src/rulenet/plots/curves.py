"""Curves over time: a model's history, a study's means, and the figures of a paper."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from textwrap import fill
from types import MappingProxyType
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from rulenet.plots.style import lighten, literal

WORDS = {"mean_k": "mean K", "rules": "distinct rules"}
LEGEND_WIDTH = 50  # Characters.
DASHES = (), (5, 2), (1, 1.5), (5, 2, 1, 2)  # So that equal curves all show.


class Chart(NamedTuple):
    lines: pd.DataFrame  # A column for each line. The index is the x axis.
    label: str  # Of the y axis.
    title: str = ""
    levels: Mapping[str, Sequence[float]] = MappingProxyType({})  # To compare with.
    margins: pd.DataFrame | None = None  # Like `lines`: half the width of each band.


def plot_history(history: pd.DataFrame) -> Figure:
    """Draw each column of a model's `history_` against the trial."""
    panels = history_panels(history)
    return plot_panels(panels, columns=1 + (len(panels) > 3))


def history_panels(history: pd.DataFrame) -> list[Chart]:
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
    return [Chart(curves[names], label) for label, names in groups.items()]


def plot_panels(panels: Sequence[Chart], columns: int = 1) -> Figure:
    """Draw panels in a grid, filling one column after another."""
    rows = -(-len(panels) // columns)
    size = 1.5 + 4.5 * columns, 1.8 + 1.9 * rows
    figure = Figure(figsize=size, layout="constrained")
    grid = figure.add_gridspec(rows, columns)
    for position, panel in enumerate(panels):
        axes = figure.add_subplot(grid[position % rows, position // rows])
        if len(drawn := _draw(axes, panel)) > 1:
            _legend(axes, drawn, ncols=3, loc="best")
    return literal(figure)


def plot_rows(rows: Sequence[Sequence[Chart]], note: str) -> Figure:
    """Draw rows of panels. Those of a row have the same lines, named beside it."""
    longest = max(len(str(name)) for row in rows for name in row[0].lines)
    legend = 0.6 + 0.075 * min(max(longest, 14), LEGEND_WIDTH)
    size = 4.5 * len(rows[0]) + legend, 0.4 + 3 * len(rows)
    figure = Figure(figsize=size, layout="constrained")
    grid = figure.subplots(len(rows), len(rows[0]), squeeze=False)
    for places, panels in zip(grid, rows, strict=True):
        drawn = [_draw(*pair) for pair in zip(places, panels, strict=True)]
        _legend(places[-1], drawn[0], loc="upper left", bbox_to_anchor=(1, 1))
    figure.supxlabel(note, fontsize="small", color="0.3")
    return literal(figure)


def _draw(axes: Axes, panel: Chart) -> dict[str, Artist]:
    """Draw a panel, and give its lines by name."""
    x, drawn = panel.lines.index, dict[str, Artist]()
    for name, values in panel.lines.items():
        marker = "o" if len(x) == 1 else ""  # A line needs two points.
        (line,) = axes.plot(x, values, label=str(name), linewidth=1.2, marker=marker)
        drawn[str(name)] = line
    for name, levels in panel.levels.items():
        drawn[name] = axes.hlines(levels, 0, x.max(), "0.3", "dashed", linewidth=0.8)
    if panel.margins is not None:
        for line, name, dashes in zip(axes.lines, panel.lines, cycle(DASHES)):
            line.set_dashes(dashes)
            mean, margin = panel.lines[name], panel.margins[name]
            colour = line.get_color()
            axes.fill_between(
                x, mean - margin, mean + margin, facecolor=colour, alpha=0.2
            )
    axes.set(xlabel=x.name, ylabel=panel.label, title=panel.title)
    axes.xaxis.set_major_formatter(EngFormatter(sep="") if x.max() > 999 else "{x:g}")
    lighten(axes)
    return drawn


def _legend(axes: Axes, drawn: dict[str, Artist], **place: Any) -> None:
    # Named afterwards, since Matplotlib may hide a name that starts with _.
    legend = axes.legend(drawn.values(), [""] * len(drawn), fontsize="small", **place)
    for text, name in zip(legend.get_texts(), drawn, strict=True):
        text.set_text(fill(name, LEGEND_WIDTH, max_lines=3))
