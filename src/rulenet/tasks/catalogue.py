"""Tasks by the names that the command line knows them by, and what suits each."""

import re
from pathlib import Path
from typing import Any

from rulenet.tasks.base import External, Task
from rulenet.tasks.boolean.functions import Multiplexer, Parity
from rulenet.tasks.boolean.recall import Recall
from rulenet.tasks.mazes.maze import Maze

FAMILIES = {"mux": Multiplexer, "parity": Parity, "recall": Recall}
TABLE_SUFFIXES = ".csv", ".tsv", ".arff", ".parquet", ".xlsx", ".gz"


def task_named(name: str) -> Task:
    """Make a task from a name such as `mux11` or `maze5`, or from a maze's file."""
    match = re.fullmatch("([a-z]+)([0-9]{1,9})", name.lower())
    if match and match[1] in FAMILIES:
        return FAMILIES[match[1]](int(match[2]))
    if name.lower() in Maze.names():
        return Maze(name)
    if Path(name).suffix.lower() in TABLE_SUFFIXES:
        raise ValueError(f"{name} is a table, not a task: use `rulenet fit`")
    if is_file_name(name):
        return Maze.from_file(name)
    import gymnasium

    from rulenet.tasks.gym.environment import Environment

    if _is_id(name) or any(name in (s.id, s.name) for s in gymnasium.registry.values()):
        return Environment(name)
    raise ValueError(
        f"unknown task {name!r}; try one like mux11, parity5 or recall2, a Gymnasium "
        f"id such as CartPole-v1, a maze's file, or one of {', '.join(Maze.names())}"
    )


def _is_id(name: str) -> bool:
    """Say whether a name ends in a version, as Gymnasium's ids do."""
    return bool(re.search("-v[0-9]+$", name))


def is_file_name(name: str) -> bool:
    """Say whether the user means a file, though it may not exist."""
    path = Path(name)
    has_suffix = bool(path.suffix) and not _is_id(name)
    return name.lower() not in Maze.names() and (path.is_file() or has_suffix)


def default_learner(task: Task) -> str:
    """Networks are slow in a maze, and stay at chance on wider inputs than Bull's."""
    return "xcs" if task.schema.is_multi_step or task.schema.width > 20 else "rbn-lcs"


def default_trials(task: Task, learner: str) -> int:
    """Choose a round number of trials that suits a task and a learner."""
    has_networks = learner == "rbn-lcs"
    if isinstance(task, External):  # Episodes among real numbers tend to be long.
        return 2_000 if task.schema.has_reals else 20_000
    if task.schema.is_multi_step:
        return 50_000 if has_networks else 5_000
    trials = int(float(f"{60_000 * (task.schema.width / 11) ** 2.7:.0e}"))
    return min(max(trials, 20_000 if has_networks else 200_000), 5_000_000)


def score_facts(task: Task, score: float) -> dict[str, Any]:
    """Name a score, and put what it should be compared with beside it."""
    facts: dict[str, Any] = {task.measure: score}
    if isinstance(task, Maze):
        facts["optimum"] = task.optimum
        if not task.is_markov:
            facts["note"] = (
                "some cells look alike, which only a learner with memory tells apart"
            )
    if isinstance(task, External):
        facts["random_return"] = task.random_return()
    return facts
