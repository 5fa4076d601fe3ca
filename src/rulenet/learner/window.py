"""`memory=k`: rules also see the last k actions and the perceptions before them."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rulenet.compiled.jit import compiled
from rulenet.conditions.base import NOBODY
from rulenet.schema.features import Bits, Sense
from rulenet.schema.schema import Schema
from rulenet.tasks.base import Indices


@compiled
class Window(NamedTuple):
    """A row is the present, then an action and a perception for each step back."""

    rows: Bits  # Two take turns, since learning compares a step with the next.
    latest: Indices  # One number: the row of the present.
    action_codes: Bits  # How each action is encoded. Row NOBODY stands for none.
    ignores_bumps: bool  # Whether a move that changes nothing leaves it as it is.

    @classmethod
    def empty(cls, schema: Schema, ignores_bumps: bool = True) -> Self:
        taken: Any = schema.features[len(schema.present.features)]
        codes = np.arange(NOBODY, taken.high + 1)[:, None]
        action_codes = np.roll(codes if schema.is_numeric else taken.codes, -1, axis=0)
        rows = np.zeros((2, schema.width), schema.dtype)
        is_maze = isinstance(schema.features[0], Sense)
        return cls(
            rows,
            np.zeros(1, np.int64),
            action_codes.astype(schema.dtype),
            ignores_bumps and is_maze,
        )

    def perceive(self, observation: Bits, action: int) -> None:
        last, row = self.rows[self.latest[0]], self.rows[1 - self.latest[0]]
        code, width, changes = self.action_codes[action], len(observation), 0
        for position in range(width):
            row[position] = observation[position]
            changes += row[position] != last[position]
        if action != NOBODY and self.ignores_bumps and not changes:
            return
        for position in range(len(code)):
            row[width + position] = code[position]
        # An episode's first perception also stands in for those before it.
        past, step = row if action == NOBODY else last, width + len(code)
        for position in range(step, len(row)):
            row[position] = past[position - step]
        self.latest[0] = 1 - self.latest[0]

    def show(self, inputs: Bits, row: int) -> tuple[Bits, int]:
        return self.rows, self.latest[0]

    def episode(self) -> list[NDArray[Any]]:
        return [self.rows, self.latest]
