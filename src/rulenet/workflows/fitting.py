"""Fitting a table, and testing copies of the model on rows that they have not seen."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone

from rulenet.checks import Seed, checked, unknown
from rulenet.estimators.net.estimators import RuleNetClassifier, RuleNetRegressor
from rulenet.estimators.progress import Progress, shares
from rulenet.workflows.examples import Examples
from rulenet.workflows.facts import Facts
from rulenet.workflows.roles import Task
from rulenet.workflows.scoring import Tested, against_constant, constant_remark

FOLDS = 5
# From so many rows on, one fold is a steady enough test for the time that five take.
MANY_ROWS, MANY_FOR_A_SYSTEM = 50_000, 2000


class Findings(NamedTuple):
    facts: Facts
    tested: Tested


def new_estimator(
    learner: str, task: Task, parameters: Mapping[str, Any], **system: int
) -> Any:
    """Make a RuleNet for the task, or the classifier system that has this name."""
    if learner != "rulenet":
        from rulenet.estimators.lcs import LCSClassifier
        from rulenet.systems.registry import LEARNERS

        if learner not in LEARNERS:
            raise unknown("learner", learner, ["rulenet", *LEARNERS])
        return LCSClassifier(LEARNERS[learner]().set_params(**parameters), **system)
    model = RuleNetClassifier() if task == "classify" else RuleNetRegressor()
    for name in parameters.keys() - model.get_params():
        error = unknown(f"{type(model).__name__} parameter", name, model.get_params())
        raise ValueError(f"{error} (--learner xcs chooses a classifier system)")
    return model.set_params(**parameters)


def fit_and_test(
    model: Any,
    examples: Examples,
    seed: int | None,
    progress: Progress,
    on_fitted: Callable[[], object],
    staged: bool,
) -> Findings:
    """Fit `model` on all rows. If `staged`, test its first rules on their own too."""
    X, y, task, source, facts = examples
    has_classes, is_system = task == "classify", not hasattr(model, "staged_predict")
    is_large = len(y) >= (MANY_FOR_A_SYSTEM if is_system else MANY_ROWS)
    tests = _folds(y, seed)[: 1 if is_large else FOLDS]
    stages = shares(progress, 1 + len(tests))
    try:  # First, so that Ctrl-C leaves it to be saved.
        model.fit(X, y, progress=stages[0])
    finally:
        model.source_ = source
    on_fitted()
    parts = []
    for test, stage in zip(tests, stages[1:], strict=True):
        copy = clone(model).fit(X[~test], y[~test], progress=stage)
        part = against_constant(y[~test], y[test], copy.predict(X[test]), has_classes)
        if staged and not is_system:
            losses = part.losses_of(copy.staged_predict(X[test]))
            part = replace(part, losses=[part.loss(part.rivals["baseline"]), *losses])
        parts.append(part)
    if is_system:
        learner = model.learner_
        size = {"trials": learner.trials_, "rules": learner.summary()["rules"]}
    else:
        size = {"rules": len(model.rule_set_.conditions) - 1}
    method = {"test": "held-out rows" if is_large else f"{FOLDS}-fold cross-validation"}
    tested = Tested.joined(parts)
    scores = tested.facts(constant_remark(y, has_classes))
    return Findings(facts | size | method | scores, tested)


def _folds(y: pd.Series, seed: int | None) -> list[NDArray[np.bool_]]:
    if len(y) < FOLDS:
        raise ValueError(f"testing needs {FOLDS} rows with a target, not {len(y)}")
    # Dealing the rows out class by class stratifies them, however rare a class is.
    # Numbers that never repeat must not be dealt in the order of the file.
    generator = np.random.default_rng(checked("random_state", seed, Seed | None))
    shuffled = generator.permutation(len(y))
    order = shuffled[y.iloc[shuffled].factorize()[0].argsort(kind="stable")]
    folds = np.argsort(order) % FOLDS
    return [folds == fold for fold in range(FOLDS)]
