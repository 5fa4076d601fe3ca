"""One run, as any worker makes it. It reads and writes nothing, and imports little."""

import math
import warnings
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from time import perf_counter
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rulenet.compiled.source import source_digest
from rulenet.experiments.studies.copies import Original, Packed, opened
from rulenet.experiments.studies.design import Arm, Measure, Rival
from rulenet.learner.base import Learner

POINTS = 100  # Of a policy's curve.
Check = Callable[[object], None]


class Order(NamedTuple):
    """All that a worker needs for the runs of one arm."""

    kind: type[Rival]
    parameters: dict[str, Any]  # Not in a model, whose pickle would only name a class.
    task: Original
    trials: int
    measure: Measure | None
    versions: dict[str, str]

    @classmethod
    def of(cls, arm: Arm, measure: Measure | None = None) -> Self:
        learner = type(arm.learner), arm.learner.get_params()
        return cls(*learner, arm.original, arm.trials, measure, versions())


class Record(NamedTuple):
    figures: dict[str, float]  # The score, and what the study's `measure` gave.
    curve: dict[str, NDArray[Any]]  # The columns of `history_`.


class Outcome(NamedTuple):
    record: Record | None = None
    error: str = ""
    warnings: frozenset[str] = frozenset()
    seconds: float = 0.0


@cache
def versions() -> dict[str, str]:
    """Name all the code that a result depends on."""
    names = "numpy", "numba", "gymnasium"
    return {name: version(name) for name in names} | {"source": source_digest()}


def run(order: Packed, seed: int, check: Check | None = None) -> Outcome:
    """Make a run on its own copy of the order. A failure is an outcome.

    `check` is called now and then, and may raise to end the run.
    """
    began = perf_counter()
    with warnings.catch_warnings(record=True) as caught:
        try:
            record = _run(order.unpack(), seed, check)
        except (Exception, SystemExit) as error:
            return failure(error)
    heard = frozenset(str(warning.message) for warning in caught)
    return Outcome(record, warnings=heard, seconds=perf_counter() - began)


def failure(error: BaseException) -> Outcome:
    return Outcome(error=f"{type(error).__name__}: {error}")


def _run(order: Order, seed: int, check: Check | None) -> Record:
    for name, needed in order.versions.items():
        if (found := versions()[name]) != needed:
            raise RuntimeError(f"the worker has {name} {found}, and the study {needed}")
    model = order.kind(**order.parameters | {"random_state": seed})
    with opened(order.task) as task:
        model.learn(task, order.trials, callback=check)
        figures = {"score": float(model.evaluate(task))}
    if not math.isfinite(figures["score"]):
        raise ValueError(f"the score is {figures['score']}")
    if order.measure:
        figures |= {name: float(value) for name, value in order.measure(model).items()}
    if isinstance(model, Learner):
        return Record(figures, model.engine_.curve())
    return Record(figures, _evenly(model.curve(), order.trials))


def _evenly(curve: dict[str, NDArray[Any]], budget: int) -> dict[str, NDArray[Any]]:
    """Read a policy's curve at the same steps for every seed, so that they average."""
    steps = np.unique(np.linspace(0, budget, POINTS + 1)[1:].round().astype(np.int64))
    latest = (curve["step"].searchsorted(steps, side="right") - 1).clip(0)
    names = {"return": "performance"}
    return {names.get(n, n): column[latest] for n, column in curve.items()} | {
        "step": steps
    }
