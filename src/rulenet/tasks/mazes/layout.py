"""A maze's grid: reading it, the moves between its cells, and its shortest paths."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rulenet.schema.features import Bits, Sense, WoodsSense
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
ROCKS, FOODS = (WALL, "O", "Q"), (FOOD, "G")
ALPHABETS = {Sense: ".*F", WoodsSense: ".OQFG"}  # In the order of each sense's codes.


class MazeLayout(NamedTuple):
    """Cells are numbered in reading order: first the empty ones, then the food."""

    grid: NDArray[np.str_]
    cells: Indices  # The row and column of each.
    empty: int
    views: Bits  # What is seen in each.
    moves: Indices  # [empty cell, direction]: the cell that it leads to.
    distances: Indices  # To food, or -1.
    sense: type[Sense]

    @classmethod
    def parse(cls, text: str) -> Self:
        is_woods2 = WALL not in text and any(rock in text for rock in ROCKS)
        sense = WoodsSense if is_woods2 else Sense
        grid, first_line = _grid(text, ALPHABETS[sense])
        for squares, what in (FOODS, "food"), ((EMPTY,), "empty cell"):
            if not np.isin(grid, squares).any():
                raise ValueError(
                    f"there is no {what} ({squares[0]}) from line {first_line}, "
                    f"column 1 to line {first_line + len(grid) - 1}, "
                    f"column {grid.shape[1]}"
                )
        if (cells := np.sum(~np.isin(grid, ROCKS))) > FEW_INPUTS:
            raise ValueError(f"a maze has up to {FEW_INPUTS:,} cells, not {cells:,}")
        layout = cls.of(grid, sense)
        if (layout.distances < 0).any():
            row, column = layout.cells[layout.distances.argmin()]
            raise ValueError(
                f"line {row + first_line}, column {column + 1}: "
                "this cell cannot reach food"
            )
        return layout

    @classmethod
    def of(cls, grid: NDArray[np.str_], sense: type[Sense] = Sense) -> Self:
        empty, food = np.argwhere(grid == EMPTY), np.argwhere(np.isin(grid, FOODS))
        cells = np.concatenate([empty, food])
        numbers = np.full(grid.shape, -1)
        numbers[*cells.T] = np.arange(len(cells))
        around = (cells[:, None] + list(COMPASS.values())) % grid.shape
        targets = numbers[around[..., 0], around[..., 1]][: len(empty)]
        moves = np.where(targets < 0, np.arange(len(empty))[:, None], targets)
        seen = grid[around[..., 0], around[..., 1]]
        levels = (seen[..., None] == list(ALPHABETS[sense])).argmax(axis=2)
        views = sense.codes[levels].reshape(len(cells), -1)
        moves = np.ascontiguousarray(moves)  # One memory order, so one compilation.
        distances = _distances(moves, len(cells))
        return cls(grid, cells, len(empty), views, moves, distances, sense)

    @property
    def looks(self) -> Indices:
        """A number for each empty cell, the same for those that look alike."""
        return self.views[: self.empty] @ 2 ** np.arange(self.views.shape[1])


def as_text(grid: NDArray[np.str_]) -> str:
    return "\n".join(map("".join, grid))


def _grid(text: str, alphabet: str) -> tuple[NDArray[np.str_], int]:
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
            if character not in alphabet:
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
