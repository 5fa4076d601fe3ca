"""Grid mazes: sense the eight neighbours, and find food in the fewest steps."""

from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self, TypedDict, Unpack

import numpy as np
from numpy.typing import NDArray
lazy import gymnasium
lazy from gymnasium.envs.registration import EnvSpec, make

from rulenet.checks import Probability, Seed, Within, checked, unknown
from rulenet.schema.features import Bit, Bits
from rulenet.schema.schema import MAX_BITS, PAYOFF, Reward, Schema
from rulenet.tasks import mazes
from rulenet.tasks.base import (
    FEW_INPUTS,
    LESSON,
    Indices,
    Policy,
    Task,
    all_inputs,
    random_inputs,
)
from rulenet.tasks.gym.registration import ENTRY_POINT
from rulenet.tasks.mazes import MAX_STEPS, optimum
from rulenet.tasks.mazes.layout import COMPASS, MazeLayout, as_text
from rulenet.tasks.mazes.random_maze import MAX_SIDE, random_layout
from rulenet.tasks.mazes.walk import MazeLesson

Side = Annotated[int, Within(3, MAX_SIDE)]
EXAM = 4096  # The episodes that score a model with memory, where chance plays a part.


class MazeOptions(TypedDict, total=False):
    """What every way of making a maze takes. See `Maze`."""

    reward: float
    max_steps: int
    slip: float
    noise_bits: int


class Maze(Task):
    """A maze by name, such as "maze5". `Maze.names()` lists them.

    An observation is two bits for each neighbour, clockwise from north: 00 empty,
    10 wall, 11 food. Actions are 0 to 7, clockwise from north. A trial starts in an
    empty cell and ends at food, which pays `reward`, or after `max_steps`.

    With the chance `slip`, an action is replaced by one drawn from all eight.
    `noise_bits` more bits end each observation, and are drawn afresh at every step.
    """

    measure = "steps"
    lower_is_better = True

    def __init__(
        self,
        name: str,
        *,
        reward: float = PAYOFF,
        max_steps: int = MAX_STEPS,
        slip: float = 0.0,
        noise_bits: int = 0,
    ) -> None:
        if (name := checked("name", name, str).lower()) not in self.names():
            raise unknown("maze", name, self.names())
        layout = MazeLayout.parse((mazes.FOLDER / f"{name}.txt").read_text("utf-8"))
        self._set(name, layout, reward, max_steps, slip, noise_bits)

    @staticmethod
    def names() -> list[str]:
        return mazes.names()

    @classmethod
    def from_text(
        cls, text: str, *, name: str = "maze", **options: Unpack[MazeOptions]
    ) -> Self:
        """Read rows of `*` (wall), `.` (empty) and `F` (food). An open edge wraps."""
        maze = cls.__new__(cls)
        maze._set(name, MazeLayout.parse(checked("text", text, str)), **options)
        return maze

    @classmethod
    def from_file(cls, path: str | Path, **options: Unpack[MazeOptions]) -> Self:
        """Read a UTF-8 file of the text that `from_text` takes."""
        maze = cls.__new__(cls)
        try:
            layout = MazeLayout.parse(Path(path).read_text("utf-8-sig"))
        except UnicodeDecodeError:
            raise ValueError(f"{path}: a maze must be saved as UTF-8 text") from None
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None
        maze._set(Path(path).stem, layout, **options)
        return maze

    @classmethod
    def random(
        cls,
        rows: int,
        columns: int,
        *,
        walls: float = 0.4,
        random_state: int | None = None,
        **options: Unpack[MazeOptions],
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
        maze._set(f"random {rows}x{columns}", layout, **options)
        return maze

    def _set(
        self,
        name: str,
        layout: MazeLayout,
        reward: float = PAYOFF,
        max_steps: int = MAX_STEPS,
        slip: float = 0.0,
        noise_bits: int = 0,
    ) -> None:
        self.name, self.layout = name, layout
        self.reward = checked("reward", reward, Reward)
        self.max_steps = checked(
            "max_steps", max_steps, Annotated[int, Within(2, 1000)]
        )
        self.slip: float = checked("slip", slip, Probability)
        room = Within(0, MAX_BITS - layout.views.shape[1])
        self.noise_bits: int = checked("noise_bits", noise_bits, Annotated[int, room])
        # Chance blurs which move is best, so a score need only come near.
        self.tolerance = 0.01 if self.slip or self.noise_bits else 0.0
        noise = (Bit(f"noise{i}") for i in range(self.noise_bits))
        self.schema = Schema(
            (*map(layout.sense, COMPASS), *noise),
            tuple(range(len(COMPASS))),
            tuple(f"go {direction}" for direction in COMPASS),
            self.reward,
            self.max_steps,
        )

    def __repr__(self) -> str:
        return self._call(repr(self.name), slip=self.slip, noise_bits=self.noise_bits)

    def to_text(self) -> str:
        """Give the text that `from_text` reads."""
        return as_text(self.layout.grid)

    def to_env(self, render_mode: str | None = None) -> gymnasium.Env[Any, Any]:
        """Give this maze as a Gymnasium environment, which can render as "ansi"."""
        spec = EnvSpec("rulenet/Maze-v0", ENTRY_POINT, max_episode_steps=self.max_steps)
        return make(spec, maze=self, render_mode=render_mode)

    @property
    def observations(self) -> Bits:
        """What is seen in each empty cell, in reading order, with one draw of noise."""
        return self._sights(1)

    @property
    def distances(self) -> Indices:
        """The shortest path to food from each empty cell."""
        return self.layout.distances[: self.layout.empty].copy()

    @cached_property
    def optimum(self) -> float:
        """The fewest mean steps to food, for an agent that knows its cell."""
        if not self.slip:
            return float(self.distances.mean())
        return optimum.knowing_the_cell(self.layout, self.slip, optimum.NO_CAP)

    @cached_property
    def optimum_with_memory(self) -> float | None:
        """The same for an agent that must find out where it is, and forgets nothing.

        It is None with `slip`, and in a large maze where many cells look alike.
        """
        return None if self.slip else optimum.with_memory(self.layout, optimum.NO_CAP)

    @cached_property
    def reference(self) -> float:
        """The lowest score that is known to bound every agent's, given `max_steps`."""
        layout, cap = self.layout, self.max_steps
        exact = (
            None if self.slip or self.is_markov else optimum.with_memory(layout, cap)
        )
        return exact or optimum.knowing_the_cell(layout, self.slip, cap)

    def facts(self, score: float) -> dict[str, Any]:
        facts = {self.measure: score, "optimum": self.optimum}
        if not self.is_markov and (best := self.optimum_with_memory):
            facts["optimum_with_memory"] = best
        return facts

    @property
    def best_actions(self) -> NDArray[np.bool_]:
        """For each empty cell and action, whether it is on a shortest path."""
        return self.layout.distances[self.layout.moves] < self.distances[:, None]

    @cached_property
    def is_markov(self) -> bool:
        """Whether an observation tells the cell: no two look alike."""
        return len(set(self.layout.looks.tolist())) == self.layout.empty

    @cached_property
    def needs_memory(self) -> bool:
        """Whether some cells that look alike have no best action in common."""
        is_best, looks = self.best_actions, self.layout.looks
        return not all(is_best[looks == look].all(axis=0).any() for look in set(looks))

    def lesson(self, generator: np.random.Generator) -> MazeLesson:
        starts = generator.integers(self.layout.empty, size=2 * LESSON)
        return self.walk(starts, generator)

    def exam(self) -> MazeLesson:
        empty = self.layout.empty
        repeats = -(-EXAM // empty) if self.slip or self.noise_bits else 1
        return self.walk(np.tile(np.arange(empty), repeats), np.random.default_rng(0))

    def walk(self, starts: Indices, generator: np.random.Generator) -> MazeLesson:
        """Make the world of the trials that begin in these cells."""
        layout, cap = self.layout, self.max_steps
        return MazeLesson.of(layout, starts, cap, self.slip, self.noise_bits, generator)

    def score(self, policy: Policy) -> float:
        """The mean steps to food over every start, `max_steps` for one that fails.

        Slips are averaged exactly. So are noise bits, if their patterns are few.
        """
        empty, directions = self.layout.moves.shape
        actions = np.reshape(policy(self.examples()), (empty, -1, 1))
        chosen = (actions == np.arange(directions)).sum(axis=1) / actions.shape[1]
        taken = optimum.slipping(chosen, self.slip) if self.slip else chosen
        return optimum.mean_steps(self.layout, taken, self.max_steps)

    def examples(self) -> Bits:
        draws = min(2**self.noise_bits, FEW_INPUTS // self.layout.empty)
        return self._sights(draws)

    def _sights(self, draws: int) -> Bits:
        """List what is seen in each empty cell, under so many draws of the noise."""
        empty, bits = self.layout.empty, self.noise_bits
        views = self.layout.views[:empty].repeat(draws, axis=0)
        if not bits:
            return views
        if draws == 2**bits:
            return np.hstack([views, np.tile(all_inputs(bits), (empty, 1))])
        noise = random_inputs(len(views), bits, np.random.default_rng(0))
        return np.hstack([views, noise])
