"""Accuracy on rows that a model did not train on."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone

from rulenet.tables.classifier import LCSClassifier, Progress

FOLDS = 5
MANY_ROWS = 2000  # From here on, one fold is a steady enough test.


class Score(NamedTuple):
    accuracy: float
    baseline: float  # The accuracy of always giving training's most common class.
    tested_rows: int


def score(model: LCSClassifier, X: pd.DataFrame, y: pd.Series) -> Score:
    labels = y.to_numpy(object)
    majority = model.classes_[model.class_prior_.argmax()]
    right, usual = model.predict(X) == labels, labels == majority
    return Score(float(right.mean()), float(usual.mean()), len(y))


def held_out(y: pd.Series, seed: int | None) -> list[NDArray[np.bool_]]:
    """Mark the rows of each test: every fold of a small table, one of a large."""
    if len(y) < FOLDS:
        raise ValueError(f"testing needs {FOLDS} rows with a class, not {len(y)}")
    # Dealing the rows out class by class stratifies them, however rare a class is.
    order = np.lexsort((np.random.default_rng(seed).random(len(y)), y.factorize()[0]))
    folds = np.argsort(order) % FOLDS
    return [folds == fold for fold in range(FOLDS if len(y) < MANY_ROWS else 1)]


def fit_and_test(
    model: LCSClassifier,
    X: pd.DataFrame,
    y: pd.Series,
    tests: list[NDArray[np.bool_]],
    progress: Progress,
) -> Score:
    """Fit `model` on all rows, and score copies that have each not seen one test."""

    def stage(number: int) -> Progress:
        stages = 1 + len(tests)
        return lambda done, total: progress(number * total + done, stages * total)

    model.fit(X, y, progress=stage(0))  # First, so that Ctrl-C leaves it to be saved.
    scores = []
    for number, test in enumerate(tests, 1):
        copy = clone(model).fit(X[~test], y[~test], progress=stage(number))
        scores.append(score(copy, X[test], y[test]))
    rows = [each.tested_rows for each in scores]
    accuracy, baseline, _ = np.average(scores, axis=0, weights=rows).tolist()
    return Score(accuracy, baseline, sum(rows))
