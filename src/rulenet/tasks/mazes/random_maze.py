"""Drawing a maze in which food is within every cell's reach and no two look alike."""

import numpy as np

from rulenet.tasks.base import Indices
from rulenet.tasks.mazes.layout import EMPTY, FOOD, WALL, MazeLayout

MAX_SIDE = 16  # Eight walls make 256 views, so much larger mazes must repeat some.
MAX_SWAPS = 5000


def random_layout(
    rows: int, columns: int, walls: float, generator: np.random.Generator
) -> MazeLayout:
    """Scatter the squares, then swap them about: chance alone suits few sizes."""
    shape = rows - 2, columns - 2
    size = shape[0] * shape[1]
    wall_count = round(walls * size)
    if (empty := size - wall_count - 1) < 1:
        raise ValueError(
            f"{rows} by {columns} with walls={walls} leaves no room for food and a "
            "cell; the border counts"
        )
    squares = np.repeat([FOOD, WALL, EMPTY], [1, wall_count, empty])
    inside = generator.permutation(squares).reshape(shape)
    layout = MazeLayout.of(np.pad(inside, 1, constant_values=WALL))
    faults = _faults(layout)
    for _ in range(MAX_SWAPS):
        if not len(faults):
            return layout
        grid = layout.grid.copy()
        near = layout.cells[generator.choice(faults)] + generator.integers(-1, 2, 2)
        here, inside = tuple(near.clip(1, shape)), grid[1:-1, 1:-1]
        unlike = np.argwhere(inside != grid[here])
        there = tuple(1 + unlike[generator.integers(len(unlike))])
        grid[here], grid[there] = grid[there], grid[here]
        if len(left := _faults(swapped := MazeLayout.of(grid))) <= len(faults):
            layout, faults = swapped, left
    raise ValueError(
        f"found no {rows} by {columns} maze with walls={walls} whose cells all look "
        "different; try a smaller one, or walls nearer 0.4"
    )


def _faults(layout: MazeLayout) -> Indices:
    """List the cells that are cut off from food, or look like an earlier one."""
    is_new = np.zeros(layout.empty, bool)
    is_new[np.unique(layout.looks, return_index=True)[1]] = True
    return np.flatnonzero(~is_new | (layout.distances[: layout.empty] < 0))
