"""Tasks by the names that the command line knows them by, and what suits each."""

import re
from pathlib import Path

from rulenet.tasks.base import Task
from rulenet.tasks.boolean import Multiplexer, Parity
from rulenet.tasks.maze import Maze

FAMILIES = {"mux": Multiplexer, "parity": Parity}
MAZE_TRIALS = 5_000


def task_named(name: str) -> Task:
    """Make a task from a name such as `mux11` or `maze5`, or from a maze's file."""
    match = re.fullmatch("([a-z]+)([0-9]{1,9})", name.lower())
    if match and match[1] in FAMILIES:
        return FAMILIES[match[1]](int(match[2]))
    if name.lower() in Maze.names():
        return Maze(name)
    if is_file_name(name):
        return Maze.from_file(name)
    raise ValueError(
        f"unknown task {name!r}; try one like mux11 or parity5, a maze's file, "
        f"or one of {', '.join(Maze.names())}"
    )


def is_file_name(name: str) -> bool:
    """Say whether the user means a file, though it may not exist."""
    path = Path(name)
    return name.lower() not in Maze.names() and (path.is_file() or bool(path.suffix))


def default_learner(task: Task) -> str:
    return "xcs" if task.schema.is_multi_step else "rbn-lcs"


def default_trials(task: Task) -> int:
    """Choose a round number of trials that suits the width of a task."""
    if task.schema.is_multi_step:
        return MAZE_TRIALS
    trials = 60_000 * (task.schema.width / 11) ** 2.7
    return min(max(int(float(f"{trials:.0e}")), 5_000), 5_000_000)


def score_facts(task: Task, score: float) -> dict[str, float]:
    """Name a score, and put what it should be compared with beside it."""
    optimum = {"optimum": task.optimum} if isinstance(task, Maze) else {}
    return {task.measure: score} | optimum
