"""Fitting, testing and applying a classifier on table files."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from rulenet.checks import unknown
from rulenet.learners.base import Learner
from rulenet.storage.file import PathLike
from rulenet.tables import scoring
from rulenet.tables.classifier import LCSClassifier, Progress
from rulenet.tables.reading import read_frame, split_target
from rulenet.tables.source import Source

Model = LCSClassifier | Learner


def fit_file(
    model: LCSClassifier,
    path: PathLike,
    target: str | None,
    ignore: Sequence[str],
    seed: int | None,
    progress: Progress,
    **options: Any,
) -> dict[str, Any]:
    """Fit `model` on all of a file, and report how it does on unseen rows."""
    frame = read_frame(path, ignore=ignore, **options)
    X, y = _with_class(*split_target(frame, target, ignore=ignore))
    target, classes = str(y.name), y.nunique()
    tests = scoring.held_out(y, seed)
    if classes == 1:
        raise ValueError(f"the target {target!r} has only one class")
    if classes == len(y):
        raise ValueError(f"the target {target!r} differs in every row: choose another")
    try:
        score = scoring.fit_and_test(model, X, y, tests, progress)
    finally:  # A model that Ctrl-C has cut short needs this too.
        model.source_ = Source(target, list(frame.columns), list(ignore), options)
    return {
        "target": target,
        "classes": classes,
        "inputs": X.shape[1],
        "rows": len(y),
        "rows_without_class": len(frame) - len(y),
        "trials": model.learner_.trials_,
        "rules": model.learner_.summary()["rules"],
        "test": f"{len(tests)}-fold cross-validation" if tests[1:] else "held-out rows",
        **score._asdict(),
    }


def evaluate_file(
    model: Model, path: PathLike, target: str | None, **options: Any
) -> dict[str, Any]:
    """Report the accuracy on a file. `options` override those of training."""
    model = _as_classifier(model)
    source, schema = model.source_, model.learner_.schema_
    if target:
        columns = [target if name == source.target else name for name in source.columns]
        source = replace(source, target=target, columns=columns)
    frame = source.read(path, schema, is_labelled=True, **options)
    X, y = _with_class(*split_target(frame, source.target))
    if len(new := y[~y.isin(schema.actions)]):
        warnings.warn(
            f"{len(new):,} of {len(y):,} rows count as wrong, since the model never "
            f"saw their class, such as {new.tolist()[0]!r}",
            stacklevel=2,
        )
    return {
        "target": source.target,
        "rows_without_class": len(frame) - len(y),
        **scoring.score(model, _inputs(model, X), y)._asdict(),
    }


def predict_file(
    model: Model, path: PathLike, proba: bool, keep: Sequence[str], **options: Any
) -> pd.DataFrame:
    """Give a row for each of a file's: the columns to `keep`, then the prediction."""
    model = _as_classifier(model)
    schema = model.learner_.schema_
    frame = model.source_.read(path, schema, is_labelled=False, **options)
    for name in keep:
        if name not in frame:
            raise unknown("column", name, list(frame.columns))
    shares = model.predict_proba(_inputs(model, frame))
    answers = {"prediction": model.classes_[shares.argmax(axis=1)]}
    if proba:
        names = (f"probability_{label}" for label in model.classes_)
        answers.update(zip(names, shares.T, strict=True))
    if clashes := answers.keys() & keep:
        raise ValueError(f"cannot keep {min(clashes)!r}: the output has such a column")
    return pd.DataFrame({name: frame[name] for name in keep} | answers)


def _as_classifier(model: Model) -> LCSClassifier:
    return LCSClassifier.from_learner(model) if isinstance(model, Learner) else model


def _inputs(model: LCSClassifier, frame: pd.DataFrame) -> pd.DataFrame:
    """Pick the model's columns, with their names only if it was fitted with names."""
    X = frame[model.learner_.schema_.names]
    is_named = hasattr(model, "feature_names_in_")
    return X if is_named else X.set_axis(range(X.shape[1]), axis=1)


def _with_class(X: pd.DataFrame, y: pd.Series) -> tuple[pd.DataFrame, pd.Series]:
    known = y.notna()
    if not known.any():
        raise ValueError(f"the target {y.name!r} is missing in every row")
    if not known.all():
        warnings.warn(
            f"left out {(~known).sum():,} of {len(y):,} rows, which have no {y.name!r}",
            stacklevel=3,
        )
    return X[known], y[known]
