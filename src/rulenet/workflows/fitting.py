"""Fitting a table, and testing copies of the model on rows that they have not seen."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rulenet.checks import Seed, checked, unknown
from rulenet.estimators.net.trainable import NetClassifier, TrainableNet, new_net
from rulenet.estimators.progress import Progress, shares
from rulenet.ruleset.conditions import Floats
from rulenet.ruleset.ruleset import RuleSet
from rulenet.workflows.background import in_background
from rulenet.workflows.examples import Examples
from rulenet.workflows.facts import Facts, Remarked
from rulenet.workflows.folds import FOLDS as FOLDS
from rulenet.workflows.folds import Fold, folds
from rulenet.workflows.leaks import leaks
from rulenet.workflows.roles import Task
from rulenet.workflows.scoring import (
    Chances,
    Tested,
    against_constant,
    constant_remark,
    rarer,
    with_cut_off,
)
lazy from rulenet.estimators.lcs import LCSClassifier
lazy from rulenet.systems.registry import learner_named, learner_names

# From so many rows on, one fold is a steady enough test for the time that five take.
MANY_ROWS, MANY_FOR_A_SYSTEM = 50_000, 2000
MANY_CHANCES = 2_000_000  # Likewise, of rows times classes.
MOST_SUSPECTS = 20  # Columns that are tried for giving the target away.


class WrittenRules(NamedTuple):
    """Rules that a person has written, of which only the weights are to be learned."""

    text: str
    fixed: Sequence[int]  # The numbers of those that keep their weights too.


class Findings(NamedTuple):
    facts: Facts
    tested: Tested
    X: pd.DataFrame | None = None  # A table's inputs.
    copies: Sequence[RuleSet] = ()  # What RuleNet learned from parts of that table.


def new_estimator(
    learner: str, task: Task, parameters: Mapping[str, Any], **system: Any
) -> Any:
    """Make a RuleNet for the task, or the classifier system that has this name."""
    if learner != "rulenet":
        if learner not in learner_names():
            raise unknown("learner", learner, ["rulenet", *learner_names()])
        return LCSClassifier(
            learner_named(learner)().set_params(**parameters), **system
        )
    known = new_net(task == "classify").get_params()
    for name in parameters.keys() - known:
        error = unknown("RuleNet parameter", name, known)
        raise ValueError(f"{error} (--learner xcs chooses a classifier system)")
    return new_net(task == "classify", **parameters)


def fit_and_test(
    model: Any,
    examples: Examples,
    seed: int | None,
    edits: WrittenRules | None,
    progress: Progress,
    on_fitted: Callable[[], object],
    staged: bool,
) -> Findings:
    """Fit `model` on all rows. If `staged`, find out what a report needs too."""
    y, is_net = examples.y, isinstance(model, TrainableNet)
    like = _classes(model, examples)
    is_large = len(y) >= (MANY_ROWS if is_net else MANY_FOR_A_SYSTEM)
    is_large |= like is not None and len(y) * len(like.labels) >= MANY_CHANCES
    seed, staged = checked("random_state", seed, Seed | None), staged and is_net
    tests, method = folds(examples, seed, is_large)
    # One test by time makes one copy, which cannot show how often a rule recurs.
    wants_more = staged and len(tests) == 1 and not (is_large or edits)
    more = folds(examples._replace(times=None), seed, False)[0] if wants_more else []
    jobs = [
        partial(_tested, _unfitted(model), examples, fold, edits, like, staged)
        for fold in tests + more
    ]
    stages, results = shares(progress, 1 + len(jobs)), []
    with in_background(jobs) as coming:
        try:  # This one here, so that Ctrl-C leaves it to be saved.
            _fit(model, examples, slice(None), edits, stages[0])
        finally:
            model.source_ = examples.source
        on_fitted()
        for stage, result in zip(stages[1:], coming, strict=True):
            results.append(result)
            stage(1, 1)
    tested = _pooled([part for part, _ in results[: len(tests)]], examples, tests)
    if isinstance(model, NetClassifier):
        tested = with_cut_off(tested, model.cut_off_)
    if edits:
        remark = "only the weights are tested: rules chosen on these rows look too good"
        name, *remarks = [method] if isinstance(method, str) else method
        method = Remarked(name, "; ".join([*remarks, remark]))
    facts = examples.facts | {"monotone": _directions(model, examples)}
    facts |= _size(model) | {"test": method}
    facts |= tested.facts(constant_remark(y, tested.has_classes))
    facts["possible_leak"] = leaks(examples, _suspects(model, examples.X))
    copies = [
        rules for _, rules in results[-len(more or tests) :] if rules and not edits
    ]
    return Findings(facts, tested, examples.X, copies)


def _unfitted(model: Any) -> Any:
    return type(model)(**model.get_params(deep=False))


def _fit(
    model: Any,
    examples: Examples,
    rows: Any,
    edits: WrittenRules | None,
    progress: Progress | None,
) -> Any:
    X, y = examples.X.loc[rows], examples.y.loc[rows]
    weights = None if examples.weights is None else examples.weights[rows]
    if not isinstance(model, TrainableNet):
        if weights is not None:
            raise ValueError("the file's rows have weights, which only rulenet can use")
        return model.fit(X, y, progress=progress)
    groups = None if examples.groups is None else examples.groups.to_numpy()[rows]
    if edits:
        return model.refit(
            X, y, weights, rules=edits.text, fix=edits.fixed, groups=groups
        )
    return model.fit(X, y, weights, groups=groups, progress=progress)


def _classes(model: Any, examples: Examples) -> Chances | None:
    """Settle, for all the folds, the order of the classes and which is looked for."""
    if examples.task != "classify":
        return None
    labels = tuple(sorted(examples.y.unique().tolist()))
    wanted = [
        label for label in model.get_params().get("recall") or () if label in labels
    ]
    event = labels.index(wanted[0]) if wanted else rarer(examples.y, labels)
    return Chances(labels, np.zeros(0), event)


def _tested(
    copy: Any,
    examples: Examples,
    fold: Fold,
    edits: WrittenRules | None,
    like: Chances | None,
    staged: bool,
) -> tuple[Tested, RuleSet | None]:
    """Fit a copy of the model on one side of a fold, and test it on the other."""
    _fit(copy, examples, fold.train, edits, None)
    X, y, known = examples.X[fold.test], examples.y[fold.test], examples.y[fold.train]
    rules = copy.rule_set() if isinstance(copy, TrainableNet) else None
    # Reading a wide table takes longer than predicting it, so it is read only once.
    judge, rows = (rules, rules.read(X)) if rules else (copy, X)
    part = against_constant(known, y, judge.predict(rows), like is not None)
    if examples.weights is not None:
        part = replace(part, weights=examples.weights[fold.test])
    if like:
        table = _aligned(judge.predict_proba(rows), copy, like)
        part = replace(part, chances=like._replace(table=table))
    if staged and part.chances and len(part.chances.labels) == 2:
        tables = (_aligned(t, copy, part.chances) for t in copy.staged_predict_proba(X))
        stages = [np.zeros(len(X)), *(t[:, part.chances.event] for t in tables)]
        part = replace(part, chances=part.chances._replace(staged=stages))
    elif staged:
        losses = part.losses_of([part.rivals["baseline"], *copy.staged_predict(X)])
        part = replace(part, losses=losses)
    return part, rules


def _aligned(chances: Floats, copy: Any, like: Chances) -> Floats:
    """Give a column for each class, as a fold may lack a rare one."""
    frame = pd.DataFrame(chances, columns=copy.classes_)
    return frame.reindex(columns=like.labels, fill_value=0.0).to_numpy()


def _pooled(parts: list[Tested], examples: Examples, tests: list[Fold]) -> Tested:
    rows = np.concatenate([np.flatnonzero(fold.test) for fold in tests])
    return replace(
        Tested.joined(parts),
        units=rows if examples.groups is None else examples.groups.to_numpy()[rows],
        weights=None if examples.weights is None else examples.weights[rows],
    )


def _directions(model: Any, examples: Examples) -> dict[str, str] | None:
    """Spell out each monotone column, since "up" does not say which class."""
    y, what = examples.y, "the prediction"
    if examples.task == "classify":
        what = f"the chance of {y.max()}"
    given = model.get_params().get("monotone") or {}
    found = {
        str(name): f"as it rises, {what} never {'falls' if way > 0 else 'rises'}"
        for name, way in given.items()
        if way
    }
    return found or None


def _size(model: Any) -> Facts:
    if isinstance(model, TrainableNet):
        return {"rules": len(model.rule_set().rules) - 1}
    return {
        "trials": model.learner_.trials_,
        "rules": model.learner_.summary()["rules"],
    }


def _suspects(model: Any, X: pd.DataFrame) -> list[str]:
    """Give the columns that the model leans on most, and then the others."""
    is_net = isinstance(model, TrainableNet)
    importances = model.feature_importances_ if is_net else np.zeros(X.shape[1])
    return list(X.columns[np.argsort(-importances, kind="stable")[:MOST_SUSPECTS]])
