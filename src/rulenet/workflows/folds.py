"""Which rows a copy of the model learns from, and which it is tested on."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulenet.workflows.examples import Examples
from rulenet.workflows.facts import Remarked
from rulenet.workflows.measures import Flags

FOLDS = 5


class Fold(NamedTuple):
    train: Flags
    test: Flags


def folds(
    examples: Examples, seed: int | None, only_one: bool
) -> tuple[list[Fold], Remarked | str]:
    """Split the rows, and say how. No group is on both sides, and tests come later."""
    y, groups, times = examples.y, examples.groups, examples.times
    if len(y) < FOLDS:
        raise ValueError(f"testing needs {FOLDS} rows with a target, not {len(y)}")
    dealt = _dealt(y, groups, np.random.default_rng(seed))
    found = [Fold(dealt != fold, dealt == fold) for fold in range(dealt.max() + 1)]
    method = "held-out rows" if only_one else f"{len(found)}-fold cross-validation"
    remarks = [] if groups is None else [f"each {groups.name} is new to the model"]
    if times is not None:
        is_late, method = _latest_fifth(times), "later rows"
        remarks.insert(0, f"the latest fifth by {times.name}, from the rows before")
        apart = [Fold(train & ~is_late, test & is_late) for train, test in found]
        apart = [fold for fold in apart if fold.train.any() and fold.test.any()]
        found = [Fold(~is_late, is_late)] if groups is None else apart
    if not found:
        raise ValueError("no later rows are of a new group: give --group none")
    how = Remarked(method, "; ".join(remarks)) if remarks else method
    return found[:1] if only_one else found, how


def _dealt(y: pd.Series, groups: pd.Series | None, generator: Any) -> NDArray[np.intp]:
    """Deal rows or groups out class by class, so that even a rare one is spread."""
    units = np.arange(len(y)) if groups is None else groups.to_numpy()
    classes = y.factorize()[0]
    kinds = np.bincount(classes)[classes] * len(y) + classes  # The rarest sort first.
    # Numbers that never repeat must not be dealt in the order of the file.
    kinds = kinds if 2 * classes.max() < len(y) else np.zeros_like(kinds)
    if groups is not None:
        kinds = pd.Series(kinds).groupby(units).min().to_numpy()
    order = generator.permutation(len(kinds))
    order = order[pd.factorize(kinds[order])[0].argsort(kind="stable")]
    dealt = np.empty_like(order)
    dealt[order] = np.arange(len(order)) % FOLDS
    return dealt[units]


def _latest_fifth(times: pd.Series) -> Flags:
    """Flag about a fifth of the rows, never parting two of the same time."""
    ranks = times.rank(method="min").to_numpy(float) - 1
    starts = np.unique(ranks)[1:]
    if not len(starts):
        raise ValueError(f"--time needs times that differ, and {times.name!r} has one")
    return ranks >= starts[np.abs(starts - len(ranks) * (1 - 1 / FOLDS)).argmin()]
