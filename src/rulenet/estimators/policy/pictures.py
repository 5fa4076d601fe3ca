"""A policy's learning curve, and its actions over two inputs."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import EngFormatter, MaxNLocator

from rulenet.checks import unknown
from rulenet.estimators.policy.interface import Interface
from rulenet.estimators.policy.lists import DecisionList, Floats
from rulenet.estimators.policy.rounds import Standing
from rulenet.plots.style import lighten, literal
from rulenet.ruleset.escaping import escaped
from rulenet.ruleset.text import say_place

GRID = 240  # Cells along each side.
MAX_PANELS = 6  # For the numbers of a continuous action.


def plot_curve(history: pd.DataFrame) -> Figure:
    """Draw stairs, since a policy stays the best until another beats it."""
    figure = Figure(figsize=(6.5, 4.6), layout="constrained")
    upper, lower = figure.subplots(2, sharex=True, height_ratios=(2, 1))
    upper.step(history["step"], history["return"], ".-", where="post")
    for name in "numbers", "rules":
        lower.step(history["step"], history[name], where="post", label=name)
    upper.set(ylabel="return in learning")
    lower.set(xlabel="steps", ylabel="size", ylim=(0, None))
    lower.xaxis.set_major_formatter(EngFormatter(sep=""))
    lower.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    lower.legend(loc="lower right", bbox_to_anchor=(1, 0.95), ncols=2, frameon=False)
    lighten(upper)
    lighten(lower)
    return figure


def plot_policy(interface: Interface, standing: Standing, x: Any, y: Any) -> Figure:
    policy, states = standing.champion, standing.states
    columns = _columns(interface, standing, [x, y])
    sides = [_side(states[:, c], interface.is_whole[c]) for c in columns]
    if len(columns) == 1:
        sides.append(np.array([0.0, 1.0]))
    grid = np.tile(np.median(states, axis=0), (len(sides[1]), len(sides[0]), 1))
    for column, values in zip(columns, np.meshgrid(*sides), strict=False):
        grid[:, :, column] = values.round() if interface.is_whole[column] else values
    scores = np.array([policy.scores(row) for row in grid])
    deciders = np.array([policy.deciders(row) for row in grid])

    rules = interface.rule_set(policy)
    words = [say_place(rules, place) for place in range(interface.outputs)]
    panels = 1 if interface.is_discrete else min(interface.outputs, MAX_PANELS)
    figure = Figure(figsize=(1 + 5.5 * panels, 4.6), layout="constrained")
    for place, axes in enumerate(figure.subplots(1, panels, squeeze=False)[0]):
        if interface.is_discrete:
            _draw_choices(axes, sides, scores.argmax(axis=2), words)
        else:
            amounts = scores[:, :, place].clip(*interface.limits[place])
            mesh = axes.pcolormesh(*sides, amounts, cmap="coolwarm", rasterized=True)
            figure.colorbar(mesh, ax=axes, label=words[place])
        _draw_rules(axes, sides, deciders, policy)
        names = [escaped(interface.inputs[column]) for column in columns]
        if len(columns) > 1:
            axes.plot(*states[:, columns].T, ".", color="0.1", markersize=2, alpha=0.5)
            axes.set(xlabel=names[0], ylabel=names[1])
        else:
            axes.set(xlabel=names[0], yticks=[])
    note = "Dots are states that the policy met." * (len(columns) > 1)
    note += " Other inputs are at their medians." * (interface.width > 2)
    figure.supxlabel(note, fontsize="small", color="0.3")
    return literal(figure)


def _columns(interface: Interface, standing: Standing, given: list[Any]) -> list[int]:
    """Find the inputs that were asked for, and add those that matter most."""
    inputs, policy = interface.inputs, standing.champion
    for name in given:
        if isinstance(name, str) and name not in inputs:
            raise unknown("input", name, inputs)
        if not (name is None or isinstance(name, str) or name in range(len(inputs))):
            raise ValueError(
                f"an input is a name or 0 to {len(inputs) - 1}, not {name!r}"
            )
    asked = [inputs.index(name) if isinstance(name, str) else name for name in given]
    if asked[0] is not None and asked[0] == asked[1]:
        raise ValueError("x and y must be different inputs")
    effects = np.abs(policy.weights[:, :, 1:]).sum(axis=1) * standing.scale
    shares = effects / (effects.sum(axis=1, keepdims=True) + 1e-300)
    tests = np.isfinite([policy.low, policy.high]).sum(axis=(0, 1))
    ranked = np.argsort(-shares.sum(axis=0) - tests, kind="stable").tolist()
    free = sorted([c for c in ranked if c not in asked][: asked.count(None)])
    if len(inputs) == 1:
        return [0]
    return [free.pop(0) if column is None else int(column) for column in asked]


def _side(values: Floats, is_whole: bool) -> Floats:
    margin = 0.49 if is_whole else 0.08 * np.ptp(values) or 1
    return np.linspace(values.min() - margin, values.max() + margin, GRID)


def _draw_choices(
    axes: Axes, sides: list[Floats], chosen: Any, words: list[str]
) -> None:
    used, places = np.unique(chosen, return_inverse=True)
    colours = colormaps["Pastel1"]((used + 1) % 9)
    shades = places.reshape(chosen.shape)
    axes.pcolormesh(*sides, shades, cmap=ListedColormap(colours), rasterized=True)
    # Named afterwards, since Matplotlib may hide a name that starts with _.
    patches = [Patch(color=colour) for colour in colours]
    legend = axes.legend(
        patches, [""] * len(used), loc="upper left", bbox_to_anchor=(1, 1)
    )
    for label, place in zip(legend.get_texts(), used, strict=True):
        label.set_text(words[place])


def _draw_rules(
    axes: Axes, sides: list[Floats], deciders: Any, policy: DecisionList
) -> None:
    """Outline and number each rule's region."""
    for rule in np.unique(deciders) if policy.rules > 1 else ():
        rows, columns = np.nonzero(is_own := deciders == rule)
        if not is_own.all():
            axes.contour(*sides, is_own, [0.5], colors="0.2", linewidths=0.8)
        middle = np.argmin((rows - rows.mean()) ** 2 + (columns - columns.mean()) ** 2)
        box = {"facecolor": "white", "edgecolor": "none", "alpha": 0.85, "pad": 2}
        spot = sides[0][columns[middle]], sides[1][rows[middle]]
        axes.text(*spot, f"rule {rule + 1}", ha="center", va="center", bbox=box)
