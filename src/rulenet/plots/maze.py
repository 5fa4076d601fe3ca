"""A maze from above, with the move and the value that a model gives each cell."""

from copy import deepcopy
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure

from rulenet.learner.base import Learner
from rulenet.tasks.mazes.layout import COMPASS, EMPTY, FOODS
from rulenet.tasks.mazes.maze import Maze

CELL = 0.6  # Inches to a square.
MAX_SIDE = 24  # Squares. A larger maze shrinks, and loses its numbers.
SQUARES = ListedColormap(["0.25", "white", "#ffc46b"])  # Wall, empty, food.
ARROWS = {"on a shortest path": "black", "not on a shortest path": "#c62828"}


def plot_maze(maze: Maze, model: Learner | None = None) -> Figure:
    """Draw a maze and, given a model, its greedy move and that move's value.

    For a model with memory, that is the first move of an episode.
    """
    if not isinstance(maze, Maze):
        raise TypeError(f"expected a Maze, not a {type(maze).__name__}")
    if not (model is None or isinstance(model, Learner)):
        raise TypeError(f"expected a learner, not a {type(model).__name__}")
    grid = maze.layout.grid
    scale = min(1, MAX_SIDE / max(grid.shape))
    height, width = CELL * scale * np.array(grid.shape)
    figure = Figure(figsize=(max(width + 1.5, 5), height + 1.1), layout="compressed")
    axes = figure.add_subplot()
    axes.imshow((grid == EMPTY) + 2 * np.isin(grid, FOODS), SQUARES, vmin=0, vmax=2)
    axes.set_axis_off()
    for row, column in maze.layout.cells[maze.layout.empty :]:
        size = max(4, 16 * scale)
        axes.text(column, row, grid[row, column], ha="center", va="center", size=size)
    title = f"{maze.name}: optimum {maze.optimum:.2f} steps"
    if model is not None:
        title += f", {type(model).__name__} {model.evaluate(maze):.2f}"
        actions, values = _first_moves(maze, deepcopy(model))
        _draw_values(axes, maze, values, scale == 1)
        _draw_moves(axes, maze, actions)
        figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize=9)
    figure.suptitle(title, size=11, parse_math=False)
    return figure


def _first_moves(maze: Maze, model: Learner) -> tuple[Any, Any]:
    """Give the action that begins an episode in each cell, and its value."""
    actions, values = [], []
    for observation in maze.observations:
        model.reset()
        expected = model.action_values(observation)
        actions.append(model.act(observation))
        values.append(expected[actions[-1]])
    return np.array(actions), np.array(values)


def _draw_values(axes: Axes, maze: Maze, values: Any, is_labelled: bool) -> None:
    cells = maze.layout.cells[: maze.layout.empty]
    shades = np.full(maze.layout.grid.shape, np.nan)
    shades[*cells.T] = values
    colours = ListedColormap(np.linspace((1, 1, 1), (0.45, 0.68, 0.9), 64))
    image = axes.imshow(shades, colours, Normalize(np.nanmin([0, *values])))
    axes.figure.colorbar(image, ax=axes, label="value of the move")
    for (row, column), value in zip(cells, values, strict=True):
        if is_labelled and np.isfinite(value):
            text = f"{value:.0f}" if 100 <= abs(value) < 1e5 else f"{value:.3g}"
            axes.text(column, row + 0.46, text, ha="center", va="bottom", size=7)


def _draw_moves(axes: Axes, maze: Maze, actions: Any) -> None:
    cells = maze.layout.cells[: maze.layout.empty]
    moves = np.array(list(COMPASS.values()))[actions]
    moves = 0.5 * moves / np.linalg.norm(moves, axis=1, keepdims=True)
    is_best = maze.best_actions[np.arange(len(actions)), actions]
    style: Any = {"angles": "xy", "units": "xy", "scale": 1, "width": 0.045}
    for (label, colour), are in zip(ARROWS.items(), (is_best, ~is_best), strict=True):
        if are.any():
            (y, x), (down, right) = cells[are].T, moves[are].T
            arrows = x, y - 0.1, right, down
            axes.quiver(*arrows, pivot="middle", color=colour, label=label, **style)
