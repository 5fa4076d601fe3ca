"""A maze's grid: reading it, the moves between its cells, and its shortest paths."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rulenet.tasks.base import FEW_INPUTS, Indices

WALL, EMPTY, FOOD = "*", ".", "F"
COMPASS = {  # Down and to the right.
    "north": (-1, 0),
    "north-east": (-1, 1),
    "east": (0, 1),
    "south-east": (1, 1),
    "south": (1, 0),
    "south-west": (1, -1),
    "west": (0, -1),
    "north-west": (-1, -1),
}
MAX_SQUARES = 100_000


class Layout(NamedTuple):
    """Cells are numbered in reading order: first the empty ones, then the food."""

    grid: NDArray[np.str_]
    cells: Indices  # The row and column of each.
    empty: int
    neighbours: NDArray[np.str_]  # [cell, direction]
    moves: Indices  # [empty cell, direction]: the cell that it leads to.
    distances: Indices

    @classmethod
    def parse(cls, text: str) -> Self:
        grid, first_line = _grid(text)
        empty, food = np.argwhere(grid == EMPTY), np.argwhere(grid == FOOD)
        for found, what in (food, f"food ({FOOD})"), (empty, f"empty cell ({EMPTY})"):
            if not len(found):
                raise ValueError(
                    f"there is no {what} from line {first_line}, column 1 to line "
                    f"{first_line + len(grid) - 1}, column {grid.shape[1]}"
                )
        cells = np.concatenate([empty, food])
        if len(cells) > FEW_INPUTS:
            raise ValueError(
                f"a maze has up to {FEW_INPUTS:,} cells, not {len(cells):,}"
            )
        numbers = np.full(grid.shape, -1)
        numbers[*cells.T] = np.arange(len(cells))
        around = (cells[:, None] + list(COMPASS.values())) % grid.shape
        targets = numbers[around[..., 0], around[..., 1]][: len(empty)]
        moves = np.where(targets < 0, np.arange(len(empty))[:, None], targets)
        distances = _distances(moves, len(cells))
        if (distances < 0).any():
            row, column = cells[distances.argmin()]
            raise ValueError(
                f"line {row + first_line}, column {column + 1}: "
                "this cell cannot reach food"
            )
        neighbours = grid[around[..., 0], around[..., 1]]
        return cls(grid, cells, len(empty), neighbours, moves, distances)


def _grid(text: str) -> tuple[NDArray[np.str_], int]:
    """Give the characters, and the number of the line that they start on."""
    if len(text) > 4 * MAX_SQUARES:
        raise ValueError(f"a maze has up to {MAX_SQUARES:,} squares")
    lines = [
        line.rstrip() for line in text.removeprefix("\ufeff").rstrip().splitlines()
    ]
    if not lines:
        raise ValueError("the maze is empty")
    first_line = 1 + next(number for number, line in enumerate(lines) if line)
    lines = lines[first_line - 1 :]
    for number, line in enumerate(lines, first_line):
        for column, character in enumerate(line, 1):
            if character not in (WALL, EMPTY, FOOD):
                raise ValueError(
                    f"line {number}, column {column}: unknown character {character!r}; "
                    f"use {WALL} (wall), {EMPTY} (empty) or {FOOD} (food)"
                )
        if len(line) != (width := len(lines[0])):
            raise ValueError(
                f"line {number}, column {min(len(line), width) + 1}: this row has "
                f"{len(line)} squares, but the first has {width}"
            )
    return np.array(list(map(list, lines))), first_line


def _distances(moves: Indices, cells: int) -> Indices:
    """Search breadth first from the food. A cell that is never reached gets -1."""
    distances = np.where(np.arange(cells) < len(moves), -1, 0)
    for steps in range(cells):
        reached = (distances[moves] == steps).any(axis=1) & (
            distances[: len(moves)] < 0
        )
        if not reached.any():
            break
        distances[: len(moves)][reached] = steps + 1
    return distances
