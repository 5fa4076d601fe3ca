"""What tells one study from another, and is needed to run it again: `study.json`."""

import json
import platform
from collections.abc import Collection, Iterator
from contextlib import suppress
from importlib.metadata import distributions
from typing import Any

import gymnasium

from rulenet.experiments.studies.copies import Original, borrowed
from rulenet.experiments.studies.design import Arm, Study, spelled
from rulenet.experiments.studies.fingerprint import (
    attributes,
    details,
    digest,
    fingerprint,
)
from rulenet.experiments.studies.runs import versions
from rulenet.tasks.gym.environment import Environment
from rulenet.tasks.mazes.maze import Maze

FORMAT = 2
Manifest = dict[str, Any]


def manifest(study: Study) -> Manifest:
    tasks = {arm.task_name: arm for arm in study.arms}
    described = {
        "rulenet_study": FORMAT,
        "command": study.command,
        "seeds": study.seeds,
        "rulenet": next((d.version for d in distributions(name="rulenet")), None),
        "versions": versions(),
        "platform": f"Python {platform.python_version()} on {platform.platform()}",
        "tasks": {name: _task(arm) for name, arm in tasks.items()},
        "arms": list(map(_arm, study.arms)),
    }
    return json.loads(json.dumps(described, default=spelled))  # As it is read back.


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
            budget = f"{old['trials']:,} {arm['unit']}s"
            yield f"it has {budget} on {task}, not {arm['trials']:,}"
        digests = {study["tasks"][task]["digest"] for study in (held, new)}
        if number in begun and len(digests) > 1:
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


def _task(arm: Arm) -> dict[str, Any]:
    task = arm.task
    facts: dict[str, Any] = {"class": type(task).__name__, "measure": task.measure}
    if isinstance(task, Maze):
        facts |= {"call": repr(task), "rows": task.to_text().splitlines()}
    if not isinstance(task, Environment):
        return facts | {"digest": fingerprint(task)}
    # What differs even between two copies, such as a time or a tally, does not count.
    first, second = _settled(arm.original), _settled(arm.original)
    return facts | {"digest": digest(first & second)}


def _settled(original: Original) -> set[bytes]:
    """Digest the details of an environment, at the start of a seeded episode.

    So it does not matter how the environment has been played before.
    """
    task: Any
    with borrowed(original) as task:
        layers = [task, task.env]
        while isinstance(layers[-1], gymnasium.Wrapper):
            layers.append(layers[-1].env)
        with suppress(Exception):  # The runs will report it.
            task.env.reset(seed=0)
            task.env.step(task.spaces.actions[0])
            task.env.reset(seed=0)
        own = [
            (type(layer), attributes(layer))
            for layer in layers
            if not isinstance(layer, gymnasium.wrappers.PassiveEnvChecker)
        ]
        return details(own, *layers)


def _arm(arm: Arm) -> dict[str, Any]:
    parameters = arm.learner.get_params()
    del parameters["random_state"]
    return {
        "task": arm.task_name,
        "learner": arm.learner_name,
        "settings": dict(arm.settings),
        "trials": arm.trials,
        "unit": arm.unit,
        "class": type(arm.learner).__name__,
        "parameters": parameters,
        "digest": fingerprint((type(arm.learner), parameters)),
    }
