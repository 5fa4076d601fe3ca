"""Tasks by the names that the command line knows them by, and how long each takes."""

import re

from rulenet.tasks.base import Task
from rulenet.tasks.boolean import Multiplexer, Parity

FAMILIES = {"mux": Multiplexer, "parity": Parity}


def task_named(name: str) -> Task:
    """Make a task from its family and size, such as `mux11`."""
    match = re.fullmatch("([a-z]+)([0-9]{1,9})", name.lower())
    if not match or match[1] not in FAMILIES:
        raise ValueError(f"unknown task {name!r}; try one like mux11 or parity5")
    return FAMILIES[match[1]](int(match[2]))


def default_trials(task: Task) -> int:
    """Choose a round number of trials that suits the width of a task."""
    trials = 60_000 * (task.schema.width / 11) ** 2.7
    return min(max(int(float(f"{trials:.0e}")), 5_000), 5_000_000)
