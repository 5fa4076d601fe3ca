"""What every learner promises, as checks that users can run on their own."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from rulenet.learner.base import Learner
from rulenet.ruleset.model import restore
from rulenet.storage import file
from rulenet.tasks.base import LESSON, Task
from rulenet.tasks.boolean.functions import Multiplexer
from rulenet.tasks.mazes.maze import Maze

SIZE = 60  # So small a population is soon full, and rules must be deleted.
TRIALS = 500


def check_learner(learner: Learner | type[Learner]) -> None:
    """Raise an AssertionError that lists the promises that a learner breaks, if any.

    It is tried on a Boolean function and in a maze, unless it refuses one of them. Give
    a class, or a model whose parameters are to be used.
    """
    template = learner() if isinstance(learner, type) else learner
    if not isinstance(template, Learner):
        raise TypeError(
            f"expected a subclass of Learner, or its model, not {learner!r}"
        )
    broken, refusals = [], []
    for task in (tasks := (Multiplexer(6), Maze("woods1", max_steps=4))):
        trial = _Examination(template, task)
        try:
            trial.new().learn(task, 0)
        except ValueError as error:
            refusals.append(f"it refuses {task!r}: {error}")
            continue
        for promise, is_kept in trial.promises().items():
            try:
                if not is_kept():
                    broken.append(f"on {task!r}, it is not so that {promise}")
            except Exception as error:
                broken.append(f"on {task!r}, checking that {promise} raised {error!r}")
    if faults := refusals if len(refusals) == len(tasks) else broken:
        raise AssertionError(
            "\n- ".join([f"{template!r} breaks the contract:", *faults])
        )


class _Examination:
    def __init__(self, template: Learner, task: Task) -> None:
        self.template, self.task = template, task
        bits = np.random.default_rng(0).integers(2, size=(40, task.schema.width))
        self.rows = np.vstack([task.examples(), bits])

    def promises(self) -> dict[str, Callable[[], Any]]:
        return {
            "one seed gives one model": lambda: _alike(self.trained(), self.trained()),
            "another seed gives another": lambda: (
                not _alike(self.trained(), self.trained(1))
            ),
            "learning in parts equals learning at once": lambda: self.resumes(
                lambda m: m
            ),
            "a saved model goes on exactly": lambda: self.resumes(_reloaded),
            "using a model changes nothing": lambda: self.resumes(self.used),
            "the population keeps its limit": self.keeps_limit,
            "all statistics are finite": self.is_finite,
            "a batch gets the actions of its rows": self.batches_alike,
            "set_rules(rules()) keeps the actions": self.round_trips,
            "rule_set() takes the same actions": self.exports_alike,
        }

    def new(self, seed: int = 0) -> Learner:
        own = {"population_size": SIZE, "random_state": seed}
        return type(self.template)(**self.template.get_params() | own)

    def trained(self, seed: int = 0) -> Learner:
        return self.new(seed).learn(self.task, TRIALS)

    def actions(self, model: Learner) -> list[Any]:
        model.reset()
        return [model.act(row) for row in self.rows]

    def used(self, model: Learner) -> Learner:
        model.evaluate(self.task)
        model.match(self.rows[0])
        model.describe(top=1)
        self.actions(model)
        return model

    def resumes(self, pause: Callable[[Learner], Learner]) -> bool:
        model, parts = self.new(), (1, 776, LESSON - 777, 300)
        for trials in parts:
            model = pause(model.learn(self.task, trials))
        return _alike(model, self.new().learn(self.task, sum(parts)))

    def keeps_limit(self) -> bool:
        def is_over(model: Learner) -> bool:
            return bool(model.engine_.state.arrays["numerosity"].sum() > SIZE)

        return not is_over(self.new().learn(self.task, 200, callback=is_over, every=1))

    def is_finite(self) -> bool:
        tables = (model := self.trained()).rules(text=False), model.history_
        return all(
            np.isfinite(t.select_dtypes("number")).all(axis=None) for t in tables
        )

    def batches_alike(self) -> bool:
        model = self.trained()
        return model.engine_.has_memory or self.actions(model) == [
            *model.act(self.rows)
        ]

    def round_trips(self) -> bool:
        before = self.actions(model := self.trained())
        return self.actions(model.set_rules(model.rules(text=False))) == before

    def exports_alike(self) -> bool:
        model = self.trained()
        if model.engine_.has_memory or model.engine_.recipe.votes is None:
            return True
        return self.actions(model) == [*model.rule_set().predict(self.rows)]


def _alike(first: Learner, second: Learner) -> bool:
    has_same_rules = first.rules(text=False).equals(second.rules(text=False))
    return has_same_rules and first.history_.equals(second.history_)


def _reloaded(model: Learner) -> Any:
    with TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model.rulenet"))
        return restore(file.read(path))
