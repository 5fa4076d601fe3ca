"""One run, as any worker makes it. It reads and writes nothing, and imports little."""

import math
import warnings
from collections.abc import Callable
from copy import deepcopy
from functools import cache
from importlib.metadata import version
from pickle import PicklingError
from time import perf_counter
from typing import Any, NamedTuple, Self

import cloudpickle
from numpy.typing import NDArray

from rulenet.compiled.source import source_digest
from rulenet.experiments.studies.design import Arm, Measure
from rulenet.learner.base import Learner
from rulenet.tasks.base import Task

Check = Callable[[object], None]


class Order(NamedTuple):
    """All that a worker needs for the runs of one arm."""

    kind: type[Learner]
    parameters: dict[str, Any]  # Not in a model, whose pickle would only name a class.
    task: Task
    trials: int
    measure: Measure | None
    versions: dict[str, str]

    @classmethod
    def of(cls, arm: Arm, measure: Measure | None = None) -> Self:
        learner = type(arm.learner), arm.learner.get_params()
        return cls(*learner, arm.task, arm.trials, measure, versions())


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


def pack(order: Order) -> bytes:
    try:
        return cloudpickle.dumps(order)
    except Exception as error:
        raise PicklingError(f"it cannot be sent to a worker: {error}") from error


def run(order: Order | bytes, seed: int, check: Check | None = None) -> Outcome:
    """Make a run, from a packed order if it has travelled. A failure is an outcome.

    `check` is called now and then, and may raise to end the run.
    """
    began = perf_counter()
    with warnings.catch_warnings(record=True) as caught:
        try:
            record = _run(_own_copy(order), seed, check)
        except (Exception, SystemExit) as error:
            return failure(error)
    heard = frozenset(str(warning.message) for warning in caught)
    return Outcome(record, warnings=heard, seconds=perf_counter() - began)


def failure(error: BaseException) -> Outcome:
    return Outcome(error=f"{type(error).__name__}: {error}")


def _own_copy(order: Order | bytes) -> Order:
    """No run may see another's traces on the task."""
    return deepcopy(order) if isinstance(order, Order) else cloudpickle.loads(order)


def _run(order: Order, seed: int, check: Check | None) -> Record:
    for name, needed in order.versions.items():
        if (found := versions()[name]) != needed:
            raise RuntimeError(f"the worker has {name} {found}, and the study {needed}")
    model = order.kind(**order.parameters | {"random_state": seed})
    model.learn(order.task, order.trials, callback=check)
    figures = {"score": float(model.evaluate(order.task))}
    if not math.isfinite(figures["score"]):
        raise ValueError(f"the score is {figures['score']}")
    if order.measure:
        figures |= {name: float(value) for name, value in order.measure(model).items()}
    return Record(figures, model._curve())  # `history_`, without importing pandas.
