"""What tells one study from another, and is needed to run it again: `study.json`."""

import hashlib
import json
import platform
import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from copy import deepcopy
from functools import partial
from importlib.metadata import distributions
from typing import Any

import numpy as np

from rulenet.compiled.source import is_ours
from rulenet.experiments.studies.design import Arm, Study, with_settings
from rulenet.experiments.studies.runs import versions
from rulenet.schema.features import Bits
from rulenet.schema.parts import flatten
from rulenet.tasks.base import External, Indices, Task
from rulenet.tasks.mazes.maze import Maze

FORMAT = 1
PROBES = 8  # Policies that a task is asked to score.
PROBE_TRIALS = 200
PROBE_STEPS = 2000
Manifest = dict[str, Any]


def manifest(study: Study) -> Manifest:
    tasks = {arm.task_name: arm.task for arm in study.arms}
    described = {
        "rulenet_study": FORMAT,
        "command": study.command,
        "seeds": study.seeds,
        "rulenet": next((d.version for d in distributions(name="rulenet")), None),
        "versions": versions(),
        "platform": f"Python {platform.python_version()} on {platform.platform()}",
        "tasks": {name: _task(name, task) for name, task in tasks.items()},
        "arms": list(map(_arm, study.arms)),
    }
    return json.loads(json.dumps(described, default=repr))  # As it will be read back.


def differences(held: Manifest, new: Manifest, begun: Collection[int]) -> Iterator[str]:
    """Say how the study in a folder differs from a new one.

    Only the arms in `begun` have results there, so the code of others may be mended.
    """
    yield from _changes("", held["versions"], new["versions"])
    yield from _changes("", _outline(held), _outline(new))
    for number, (old, arm) in enumerate(zip(held["arms"], new["arms"], strict=True)):
        task, learner = arm["task"], arm["learner"]
        for part in "settings", "parameters":
            yield from _changes(f"{learner} with ", old[part], arm[part])
        if old["trials"] != arm["trials"]:
            yield f"it has {old['trials']:,} trials on {task}, not {arm['trials']:,}"
        if number in begun and held["tasks"][task] != new["tasks"][task]:
            yield f"the task {task} has changed"
        if number in begun and old != arm:
            yield f"the learner {learner} has changed"


def _outline(study: Manifest) -> dict[str, Any]:
    return {
        "the tasks": list(study["tasks"]),
        "the learners": list(dict.fromkeys(arm["learner"] for arm in study["arms"])),
        "seeds": study["seeds"],
        "combinations": len(study["arms"]),
    }


def _changes(owner: str, old: dict[str, Any], new: dict[str, Any]) -> Iterator[str]:
    for name in old | new:
        if old.get(name) != new.get(name):
            yield f"it has {owner}{name} {old.get(name)}, not {new.get(name)}"


def _task(name: str, task: Task) -> dict[str, Any]:
    facts: dict[str, Any] = {"class": type(task).__name__, "measure": task.measure}
    facts["digest"] = _digest(name, lambda: _task_conduct(deepcopy(task)))
    if isinstance(task, Maze):
        rows = task.to_text().splitlines()
        return facts | {
            "rows": rows,
            "reward": task.reward,
            "max_steps": task.max_steps,
        }
    return facts


def _arm(arm: Arm) -> dict[str, Any]:
    parameters = arm.learner.get_params()
    del parameters["random_state"]
    facts = {
        "task": arm.task_name,
        "learner": arm.learner_name,
        "settings": dict(arm.settings),
        "trials": arm.trials,
        "class": type(arm.learner).__name__,
        "parameters": parameters,
    }
    is_plain = all(isinstance(v, str | float | int | None) for v in parameters.values())
    if is_plain and is_ours(type(arm.learner)):  # Then the versions cover its code.
        return facts
    return facts | {"digest": _digest(arm.name, partial(_learner_conduct, arm))}


def _digest(name: str, conduct: Callable[[], Iterator[Any]]) -> str | None:
    """Hash what a thing does, since neither its name nor its pickle would tell."""
    digests = hashlib.sha256(), hashlib.sha256()
    for digest in digests:
        with suppress(Exception):  # What came before still tells. Runs report errors.
            for part in conduct():
                is_array = isinstance(part, np.ndarray)
                digest.update(part.tobytes() if is_array else str(part).encode())
    first, second = (digest.hexdigest()[:16] for digest in digests)
    if first != second:
        message = f"{name} has randomness that no seed controls: runs will not repeat"
        warnings.warn(message, stacklevel=1)
        return None
    return first


def _task_conduct(task: Task) -> Iterator[Any]:
    generator = np.random.default_rng(0)
    yield json.dumps(task.schema.to_json(), default=str)
    actions = len(task.schema.actions)
    if isinstance(task, External):
        yield from _Witness(generator, actions).watch(task)
        return
    world: Any = task.lesson(generator)
    yield from world
    for state in world.order[:PROBE_STEPS]:
        yield world.step(state, generator.integers(actions))
    asked = hashlib.sha256()

    def guess(inputs: Bits) -> Indices:
        asked.update(inputs.tobytes())
        return generator.integers(actions, size=len(inputs))

    yield from (task.score(guess) for _ in range(PROBES))
    yield asked.hexdigest()


class _Witness:
    """Plays an environment at random, and notes all that it sees."""

    def __init__(self, generator: np.random.Generator, actions: int) -> None:
        self._draw = partial(generator.integers, actions)
        self._notes: list[Any] = []

    def watch(self, task: Any) -> list[Any]:
        self._flat = partial(flatten, task.spaces.parts)
        while len(self._notes) < PROBE_STEPS:
            task.play(self, len(self._notes))
        return self._notes

    def begin(self, observation: Any) -> int:
        return self.proceed(0, observation, False, False)

    def proceed(self, reward: Any, seen: Any, is_over: bool, is_last: bool) -> int:
        self._notes.append((float(reward), self._flat(seen), is_over))
        return int(self._draw())


def _learner_conduct(arm: Arm) -> Iterator[Any]:
    model = with_settings(arm.learner, random_state=0)
    model.learn(deepcopy(arm.task), min(arm.trials, PROBE_TRIALS))
    yield from model.to_contents().arrays.values()
