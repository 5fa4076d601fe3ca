"""How well a table's model does: its score by size, and its errors."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from rulenet.plots.style import lighten

BLUE, ORANGE = "#2463a8", "#c2570c"
MOST_DOTS, LAST_STEPS = 1500, 200


def plot_score_by_rules(
    scores: Sequence[float], measure: str, rivals: Mapping[str, float]
) -> Figure:
    """Draw the score with 0, 1, 2, ... rules, and a level for each rival."""
    figure, (axes,) = _panels(1)
    axes.plot(scores, "o-", color=BLUE, markersize=4, label="RuleNet")
    for (name, level), style in zip(rivals.items(), ("--", ":"), strict=False):
        axes.axhline(level, color="0.35", linestyle=style, linewidth=1, label=name)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set(xlabel="number of rules", ylabel=measure)
    axes.legend(frameon=False)
    return figure


def plot_residuals(actual: NDArray[Any], predicted: NDArray[Any]) -> Figure:
    """Draw errors against predictions for a sample of rows, and a histogram of all."""
    figure, (dots, bars) = _panels(2)
    errors = actual - predicted
    rows = np.random.default_rng(0).permutation(len(errors))[:MOST_DOTS]
    rows = np.union1d(rows, [errors.argmin(), errors.argmax()])
    dots.plot(
        predicted[rows], errors[rows], ".", color=BLUE, alpha=0.4, markeredgewidth=0
    )
    dots.axhline(0, color="0.35", linewidth=1)
    dots.set(xlabel="predicted", ylabel="actual − predicted")
    reach = np.abs(errors).max() or 1
    bars.hist(errors, bins=41, range=(-reach, reach), color=BLUE)
    bars.set(xlabel="actual − predicted", ylabel="rows")
    return figure


def plot_last_steps(actual: NDArray[Any], predicted: NDArray[Any]) -> Figure:
    """Draw the end of a series, and what was predicted one step before each value."""
    figure, (axes,) = _panels(1)
    steps = np.arange(1 - min(len(actual), LAST_STEPS), 1)
    axes.plot(steps, actual[-len(steps) :], color=BLUE, linewidth=1, label="actual")
    axes.plot(steps, predicted[-len(steps) :], color=ORANGE, label="predicted")
    axes.set(xlabel="values before the last")
    axes.legend(frameon=False, ncols=2, loc="lower left", bbox_to_anchor=(0, 1))
    return figure


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    panels = [figure.add_subplot(1, count, place + 1) for place in range(count)]
    for axes in panels:
        lighten(axes)
    return figure, panels
