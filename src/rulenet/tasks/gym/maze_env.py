"""A maze as a Gymnasium environment, for agents other than ours."""

from typing import Any, Unpack

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete, MultiBinary
from numpy.typing import NDArray

from rulenet.tasks.mazes.layout import as_text
from rulenet.tasks.mazes.maze import Maze, MazeOptions

AGENT = "A"
Observation = NDArray[np.int8]


class MazeEnv(gymnasium.Env[Observation, Any]):
    """As with Gymnasium's own environments, `make` adds the cap on steps."""

    metadata = {"render_modes": ["ansi"], "render_fps": 4}  # noqa: RUF012

    def __init__(
        self,
        maze: Maze | str,
        render_mode: str | None = None,
        **options: Unpack[MazeOptions],
    ) -> None:
        if render_mode not in (None, "ansi"):
            raise ValueError(f"render_mode must be 'ansi' or None, not {render_mode!r}")
        self.maze = maze if isinstance(maze, Maze) else Maze(maze, **options)
        self.render_mode = render_mode
        self.observation_space = MultiBinary(self.maze.schema.width)
        self.action_space = Discrete(len(self.maze.schema.actions))
        self._cell: int | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        start = self.np_random.integers(self.maze.layout.empty)
        self._walk = self.maze.walk(np.array([start]), self.np_random)
        return self._enter(self._walk.start(0)), {}

    def step(
        self, action: Any
    ) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if self._cell is None or self._cell >= self.maze.layout.empty:
            raise gymnasium.error.ResetNeeded("no episode is under way: call reset")
        if not self.action_space.contains(action):
            raise ValueError(f"an action is a whole number from 0 to 7, not {action!r}")
        state, _, is_over = self._walk.step(self._state, int(action))
        is_over = bool(is_over)
        return self._enter(state), self.maze.reward * is_over, is_over, False, {}

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        grid = self.maze.layout.grid.copy()
        if self._cell is not None:
            grid[*self.maze.layout.cells[self._cell]] = AGENT
        return as_text(grid) + "\n"

    def _enter(self, state: int) -> Observation:
        self._state, self._cell = state, self._walk.cell(state)
        return self._walk.inputs[state].astype(np.int8)
