"""One fit of a RuleNet, from the training set to the measured rules."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import compress
from threading import Lock
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from rulenet.estimators.net.blanks import with_usual_shares
from rulenet.estimators.net.demands import Demands, least_rows
from rulenet.estimators.net.measured import MeasuredRules
from rulenet.estimators.net.measuring import cells_of, measured
from rulenet.estimators.net.polish import round_weights
from rulenet.estimators.net.training import Stage, Training
from rulenet.estimators.net.training_set import TrainingSet
from rulenet.estimators.net.translation import published, searchable, variables_of
from rulenet.estimators.progress import Progress
from rulenet.ruleset.ruleset import RuleSet

STEPS_A_RULE = 3  # About as many as learning takes.

_controller = cache(ThreadpoolController)
_lock, _limit = Lock(), ExitStack()
_fits: list[None] = []  # An entry for each fit that is running.


class Limits(NamedTuple):
    max_rules: int
    max_tests: int
    is_soft: bool
    directions: dict[int, int]


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep BLAS to one thread, since the order of its sums can tip a choice of rule.

    The limit is the whole process's, so it is lifted only when the last fit ends.
    """
    with _lock:
        if not _fits:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _fits.append(None)
    try:
        yield
    finally:
        with _lock:
            _fits.pop()
            if not _fits:
                _limit.close()


def learn(
    data: TrainingSet,
    limits: Limits,
    seed: int | None,
    old: RuleSet | None,
    keep: Callable[[MeasuredRules], None],
    progress: Progress | None,
) -> None:
    """Learn rules, from the `old` if any. Hand them to `keep`, also if cut short."""
    max_rules, max_tests, is_soft, directions = limits
    demands = Demands(
        max_tests, is_soft, directions, data.repetition.extra, data.sample
    )
    training = Training(data, max_rules, demands, np.random.default_rng(seed))
    start = []
    if old:
        known = searchable([r.tests for r in old.rules], old.variables, data.columns)
        start = [tests for each in known if (tests := demands.imposed_on(each))]
    stages = training.stages(start)
    stage, total = next(stages), STEPS_A_RULE * max_rules
    tell = progress or (lambda done, total: None)
    try:
        tell(0, total)
        for step, stage in enumerate(stages, 1):  # noqa: B007
            tell(min(step, total - 1), total)
        keep(_finished(training, stage, is_hurried=False))
    except BaseException:
        keep(_finished(training, stage, is_hurried=True))
        raise
    tell(total, total)


def _finished(training: Training, stage: Stage, is_hurried: bool) -> MeasuredRules:
    data, sample = training.data, training.data.sample
    found, layer = training.finished(stage, is_hurried)
    weights, variables = round_weights(layer, data), variables_of(data.inputs)
    is_kept = [bool(row.any()) for row in weights[1:]]
    found, weights = list(compress(found, is_kept)), weights[[True, *is_kept]]
    conditions = with_usual_shares(
        published(found, data.columns, variables),
        cells_of(variables, data, sample.places),
        sample.counts,
        1e-9 if stage.is_exact else least_rows(sample),  # Exact rules need every row.
        weights if data.classes > 1 else None,
    )
    return measured(data, conditions, variables, weights, is_hurried)
