"""The catalogue: tasks by name, for `rn.task`, studies and the command line."""

import ast
import re
from collections.abc import Callable
from contextlib import suppress
from difflib import get_close_matches
from functools import partial
from inspect import Parameter, signature
from pathlib import Path
from typing import Any, NamedTuple, get_args

lazy import gymnasium

from rulenet.checks import checked
from rulenet.tasks.base import External, Task
from rulenet.tasks.boolean import benchmarks
from rulenet.tasks.boolean.drift import DriftingMultiplexer
from rulenet.tasks.boolean.functions import Multiplexer, Parity
from rulenet.tasks.boolean.recall import Recall
from rulenet.tasks.fields import Corridor, PuddleWorld
from rulenet.tasks.mazes.maze import Maze
from rulenet.tasks.real_questions import Checkerboard, RealMultiplexer
lazy from rulenet.tasks.gym.environment import Environment

TABLE_SUFFIXES = ".csv", ".tsv", ".arff", ".parquet", ".xlsx", ".xls", ".ods", ".gz"


class CatalogueEntry(NamedTuple):
    """What makes a task. A family also takes a size, which ends the task's name."""

    make: Callable[..., Any]
    usual_size: int | None = None


BUILT_IN = {
    "mux": CatalogueEntry(Multiplexer, 11),
    "parity": CatalogueEntry(Parity, 5),
    "carry": CatalogueEntry(benchmarks.Carry, 12),
    "majority": CatalogueEntry(benchmarks.Majority, 11),
    "hidden-parity": CatalogueEntry(benchmarks.HiddenParity, 20),
    "count-ones": CatalogueEntry(benchmarks.CountOnes, 20),
    "hierarchical-mux": CatalogueEntry(benchmarks.HierarchicalMultiplexer, 18),
    "layered-mux": CatalogueEntry(benchmarks.LayeredMultiplexer, 11),
    "drifting-mux": CatalogueEntry(DriftingMultiplexer, 20),
    "real-mux": CatalogueEntry(RealMultiplexer, 6),
    "checkerboard": CatalogueEntry(Checkerboard, 3),
    "recall": CatalogueEntry(Recall, 2),
    "corridor": CatalogueEntry(Corridor, 20),
    "puddle": CatalogueEntry(PuddleWorld, 20),
} | {name: CatalogueEntry(partial(Maze, name)) for name in Maze.names()}
entries = dict(BUILT_IN)


def register_task(
    name: str, make: Callable[..., Any], *, usual_size: int | None = None
) -> None:
    """Add a task to the catalogue. `make` gives a task or a Gymnasium environment.

    Its keyword parameters are the task's options. A number after the name, as in
    `carry12`, is passed as its first argument; `usual_size` is the one to list.
    """
    if not re.fullmatch(r"[\w.-]+", name := checked("name", name, str).lower()):
        raise ValueError(f"a task's name has letters, digits, . and -, not {name!r}")
    if not callable(make):
        raise TypeError(f"expected a function that makes a task, not {make!r}")
    if name in BUILT_IN or _split(name)[0] in BUILT_IN:
        raise ValueError(f"the catalogue has a task named {name!r} already")
    entries[name] = CatalogueEntry(make, usual_size)


def task(name: str, **options: Any) -> Task:
    """Make a task from its name in the catalogue, a maze's file or a Gymnasium id.

    `rulenet tasks` lists the names, with the options that each takes. Options may
    also end the name, as in "maze5:slip=0.25:noise_bits=30".
    """
    name, written = split_options(checked("name", name, str))
    make, options = _maker(name), written | options
    known = options_of(make)
    parameters = signature(make).parameters.values()
    is_open = not known and any(p.kind is p.VAR_KEYWORD for p in parameters)
    for option in () if is_open else options:
        if option not in known:
            taken = ", ".join(known) or "none"
            raise ValueError(f"{name} has no option {option!r}; it takes {taken}")
    try:
        signature(make).bind(**options)
    except TypeError as error:
        raise ValueError(f"cannot make the task {name!r}: {error}") from None
    return as_task(make(**options))


def as_task(given: object) -> Task:
    """Take a task, or wrap a Gymnasium environment."""
    if isinstance(given, Task):
        return given
    if not hasattr(given, "observation_space"):
        raise TypeError(
            "expected a task, such as Multiplexer(11), or a Gymnasium environment "
            f"with an observation_space, not {given!r}"
        )
    return Environment(given)  # type: ignore[arg-type]


def split_options(name: str) -> tuple[str, dict[str, Any]]:
    """Take the options off the end of a task's name."""
    options: dict[str, Any] = {}
    while match := re.fullmatch(r"(.+):([\w-]+)=([^:]*)", name):
        name, option, value = match.groups()
        with suppress(SyntaxError, ValueError):  # What is no literal stays text.
            value = ast.literal_eval(value)
        options.setdefault(option.replace("-", "_"), value)
    return name, options


def options_of(make: Callable[..., Any]) -> list[str]:
    """Name the keyword arguments that a task's maker takes."""
    names = []
    for name, parameter in signature(make).parameters.items():
        if parameter.kind is Parameter.VAR_KEYWORD:  # Those of `Unpack[SomeDict]`.
            for declared in get_args(parameter.annotation):
                names += declared.__annotations__
        elif parameter.kind in (
            Parameter.KEYWORD_ONLY,
            Parameter.POSITIONAL_OR_KEYWORD,
        ):
            names.append(name)
    return names


def is_file_name(name: str) -> bool:
    """Say whether the user means a file, though it may not exist."""
    path = Path(name := split_options(name)[0])
    has_suffix = bool(path.suffix) and not _is_id(name)
    return not _listed(name) and (path.is_file() or has_suffix)


def _maker(name: str) -> Callable[..., Any]:
    if make := _listed(name):
        return make
    if Path(name).suffix.lower() in TABLE_SUFFIXES:
        raise ValueError(f"{name} is a table, not a task: use `rulenet fit`")
    if is_file_name(name):
        return partial(Maze.from_file, name)
    if _is_id(name) or any(name in (s.id, s.name) for s in gymnasium.registry.values()):
        return partial(Environment, name)
    names = [f"{key}{entry.usual_size or ''}" for key, entry in entries.items()]
    close = get_close_matches(name.lower(), names, n=1)
    raise ValueError(
        f"unknown task {name!r}; {f'did you mean {close[0]}? ' if close else ''}"
        "`rulenet tasks` lists the names, and a maze's file or a Gymnasium id such "
        "as CartPole-v1 will do too"
    )


def _listed(name: str) -> Callable[..., Any] | None:
    """Find a name in the catalogue. A family's needs a size, or a default for one."""
    name = name.lower()
    if entry := entries.get(name):
        first = list(signature(entry.make).parameters.values())[:1]
        lacks_size = entry.usual_size and first and first[0].default is Parameter.empty
        return None if lacks_size else entry.make
    family, size = _split(name)
    if (entry := entries.get(family)) and _takes_size(entry.make):
        return partial(entry.make, size)
    return None


def _split(name: str) -> tuple[str, int]:
    """Part `carry12` into its family and its size."""
    match = re.fullmatch("(.*[^0-9.])([0-9]{1,9})", name)
    return (match[1], int(match[2])) if match else ("", 0)


def _takes_size(make: Callable[..., Any]) -> bool:
    kinds = (parameter.kind for parameter in signature(make).parameters.values())
    return any(kind <= Parameter.VAR_POSITIONAL for kind in kinds)


def _is_id(name: str) -> bool:
    """Say whether a name ends in a version, as Gymnasium's ids do."""
    return bool(re.search("-v[0-9]+$", name))


def default_trials(task: Task, learner: str) -> int:
    """Choose a round number of trials that suits a task and a learner."""
    has_networks = learner == "rbn-lcs"
    if isinstance(task, External):  # Episodes among real numbers tend to be long.
        return 2_000 if task.schema.has_reals else 20_000
    if task.schema.is_multi_step:
        return 50_000 if has_networks else 5_000
    trials = int(float(f"{60_000 * (task.schema.width / 11) ** 2.7:.0e}"))
    return min(max(trials, 20_000 if has_networks else 200_000), 5_000_000)
