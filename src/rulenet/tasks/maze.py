"""Grid mazes: sense the eight neighbours, and find food in the fewest steps."""

from functools import cached_property
from pathlib import Path
from typing import Annotated, NamedTuple, Self

import numpy as np

from rulenet.checks import Within, checked, unknown
from rulenet.compiled.jit import compiled
from rulenet.tasks.base import LESSON, Indices, Policy, Task
from rulenet.tasks.features import Bits, Sense
from rulenet.tasks.layout import COMPASS, FOOD, WALL, Layout
from rulenet.tasks.schema import PAYOFF, Reward, Schema

LAYOUTS = Path(__file__).parent / "mazes"
MAX_STEPS = 50


@compiled
class Walk(NamedTuple):
    """A lesson in a maze. A state is a cell, and those from `goal` on hold food."""

    inputs: Bits
    order: Indices
    max_steps: int
    moves: Indices
    goal: int

    def step(self, state: int, action: int) -> tuple[int, float, bool]:
        after = self.moves[state, action]
        return after, PAYOFF * (after >= self.goal), after >= self.goal

    def performance(self, steps: int, reward: float) -> float:
        return steps


class Maze(Task):
    """A maze by name, such as "maze5". `Maze.names()` lists them.

    An observation is two bits for each neighbour, clockwise from north: 00 empty,
    10 wall, 11 food. Actions are 0 to 7, clockwise from north. A trial starts in an
    empty cell and ends at food, which pays `reward`, or after `max_steps`.
    """

    measure = "steps"

    def __init__(
        self, name: str, *, reward: float = PAYOFF, max_steps: int = MAX_STEPS
    ) -> None:
        if (name := checked("name", name, str).lower()) not in self.names():
            raise unknown("maze", name, self.names())
        layout = Layout.parse((LAYOUTS / f"{name}.txt").read_text("utf-8"))
        self._set(name, layout, reward, max_steps)

    @staticmethod
    def names() -> list[str]:
        return sorted(path.stem for path in LAYOUTS.glob("*.txt"))

    @classmethod
    def from_text(
        cls,
        text: str,
        *,
        name: str = "maze",
        reward: float = PAYOFF,
        max_steps: int = MAX_STEPS,
    ) -> Self:
        """Read rows of `*` (wall), `.` (empty) and `F` (food). An open edge wraps."""
        maze = cls.__new__(cls)
        maze._set(name, Layout.parse(checked("text", text, str)), reward, max_steps)
        return maze

    @classmethod
    def from_file(
        cls, path: str | Path, *, reward: float = PAYOFF, max_steps: int = MAX_STEPS
    ) -> Self:
        """Read a UTF-8 file of the text that `from_text` takes."""
        maze = cls.__new__(cls)
        try:
            layout = Layout.parse(Path(path).read_text("utf-8-sig"))
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None
        maze._set(Path(path).stem, layout, reward, max_steps)
        return maze

    def _set(self, name: str, layout: Layout, reward: float, max_steps: int) -> None:
        self.name, self.layout = name, layout
        self.reward = checked("reward", reward, Reward)
        self.max_steps = checked(
            "max_steps", max_steps, Annotated[int, Within(2, 1000)]
        )
        self.schema = Schema(
            tuple(map(Sense, COMPASS)),
            tuple(range(len(COMPASS))),
            tuple(f"go {direction}" for direction in COMPASS),
            self.reward,
            self.max_steps,
        )
        around = layout.neighbours
        bits = np.stack([(around == WALL) | (around == FOOD), around == FOOD], axis=2)
        self._inputs = bits.reshape(len(around), -1).astype(np.uint8)

    def __repr__(self) -> str:
        return f"Maze({self.name!r})"

    @property
    def observations(self) -> Bits:
        """What is seen in each empty cell, in reading order."""
        return self._inputs[: self.layout.empty].copy()

    @property
    def distances(self) -> Indices:
        """The shortest path to food from each empty cell."""
        return self.layout.distances[: self.layout.empty].copy()

    @property
    def optimum(self) -> float:
        """The mean shortest path, for an agent that knows its cell."""
        return float(self.distances.mean())

    @cached_property
    def is_markov(self) -> bool:
        """Whether cells that look alike always have a best action in common."""
        layout = self.layout
        is_best = layout.distances[layout.moves] < self.distances[:, None]
        kinds = np.unique(self.observations, axis=0, return_inverse=True)[1]
        return all(is_best[kinds == k].all(axis=0).any() for k in np.unique(kinds))

    def lesson(self, generator: np.random.Generator) -> Walk:
        empty = self.layout.empty
        starts = generator.integers(empty, size=2 * LESSON)
        return Walk(self._inputs, starts, self.max_steps, self.layout.moves, empty)

    def score(self, policy: Policy) -> float:
        """The mean steps to food over every start, `max_steps` for one that fails."""
        empty = self.layout.empty
        after = self.layout.moves[np.arange(empty), policy(self.observations)]
        cells, steps = np.arange(empty), 0
        for _ in range(self.max_steps):
            steps += len(cells)
            cells = after[cells][after[cells] < empty]
        return steps / empty

    def examples(self) -> Bits:
        return self.observations
