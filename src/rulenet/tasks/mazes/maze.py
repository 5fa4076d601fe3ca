"""Grid mazes: sense the eight neighbours, and find food in the fewest steps."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rulenet.checks import Probability, Seed, Within, checked, unknown
from rulenet.compiled.jit import compiled
from rulenet.schema.features import Bits, Sense
from rulenet.schema.schema import PAYOFF, Reward, Schema
from rulenet.tasks import mazes
from rulenet.tasks.base import LESSON, Indices, Policy, Task
from rulenet.tasks.mazes import MAX_STEPS
from rulenet.tasks.mazes.layout import COMPASS, Layout, as_text
from rulenet.tasks.mazes.random_maze import MAX_SIDE, random_layout

if TYPE_CHECKING:
    import gymnasium

Side = Annotated[int, Within(3, MAX_SIDE)]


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
    lower_is_better = True

    def __init__(
        self, name: str, *, reward: float = PAYOFF, max_steps: int = MAX_STEPS
    ) -> None:
        if (name := checked("name", name, str).lower()) not in self.names():
            raise unknown("maze", name, self.names())
        layout = Layout.parse((mazes.FOLDER / f"{name}.txt").read_text("utf-8"))
        self._set(name, layout, reward, max_steps)

    @staticmethod
    def names() -> list[str]:
        return mazes.names()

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
        except UnicodeDecodeError:
            raise ValueError(f"{path}: a maze must be saved as UTF-8 text") from None
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None
        maze._set(Path(path).stem, layout, reward, max_steps)
        return maze

    @classmethod
    def random(
        cls,
        rows: int,
        columns: int,
        *,
        walls: float = 0.4,
        random_state: int | None = None,
        reward: float = PAYOFF,
        max_steps: int = MAX_STEPS,
    ) -> Self:
        """Draw a connected maze with one food, in which no two cells look alike.

        The size counts the border, and `walls` is the share of walls inside it.
        """
        layout = random_layout(
            checked("rows", rows, Side),
            checked("columns", columns, Side),
            checked("walls", walls, Probability),
            np.random.default_rng(checked("random_state", random_state, Seed | None)),
        )
        maze = cls.__new__(cls)
        maze._set(f"random {rows}x{columns}", layout, reward, max_steps)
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

    def __repr__(self) -> str:
        return f"Maze({self.name!r})"

    def to_text(self) -> str:
        """Give the text that `from_text` reads."""
        return as_text(self.layout.grid)

    def to_env(self, render_mode: str | None = None) -> "gymnasium.Env[Any, Any]":
        """Give this maze as a Gymnasium environment, which can render as "ansi"."""
        from rulenet.tasks.gym.maze_env import make_env

        return make_env(self, render_mode)

    @property
    def observations(self) -> Bits:
        """What is seen in each empty cell, in reading order."""
        return self.layout.views[: self.layout.empty].copy()

    @property
    def distances(self) -> Indices:
        """The shortest path to food from each empty cell."""
        return self.layout.distances[: self.layout.empty].copy()

    @property
    def optimum(self) -> float:
        """The mean shortest path, for an agent that knows its cell."""
        return float(self.distances.mean())

    @property
    def best_actions(self) -> NDArray[np.bool_]:
        """For each empty cell and action, whether it is on a shortest path."""
        return self.layout.distances[self.layout.moves] < self.distances[:, None]

    @cached_property
    def is_markov(self) -> bool:
        """Whether an observation tells the cell: no two look alike."""
        return len(np.unique(self.observations, axis=0)) == self.layout.empty

    @cached_property
    def needs_memory(self) -> bool:
        """Whether some cells that look alike have no best action in common."""
        is_best, looks = self.best_actions, self.layout.looks
        return not all(is_best[looks == look].all(axis=0).any() for look in set(looks))

    def lesson(self, generator: np.random.Generator) -> Walk:
        layout = self.layout
        starts = generator.integers(layout.empty, size=2 * LESSON)
        moves = np.ascontiguousarray(layout.moves)  # One layout, so one compilation.
        return Walk(layout.views, starts, self.max_steps, moves, layout.empty)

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
