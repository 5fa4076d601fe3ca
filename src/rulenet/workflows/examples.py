"""A training file, with a role for each column."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import pandas as pd

from rulenet.storage.file import PathLike
from rulenet.tables.names import require, tidy_name
from rulenet.tables.reading import Reader, is_arff
from rulenet.tables.source import Source
from rulenet.workflows import roles
from rulenet.workflows.facts import Aside, Facts, Remarked

ANOTHER = "choose another with --target"


class Examples(NamedTuple):
    X: pd.DataFrame
    y: pd.Series
    task: roles.Task
    source: Source
    facts: Facts  # The choices that were made, and why.


@dataclass(frozen=True)
class TrainingFile:
    frame: pd.DataFrame  # Without the ignored columns.
    source: Source
    target: Remarked | str
    is_declared: bool  # Whether the file says which columns hold categories.

    @classmethod
    def read(
        cls,
        path: PathLike,
        target: str | None,
        ignore: Sequence[str],
        is_series: bool,
        **options: Any,
    ) -> Self:
        ignored = list(map(tidy_name, ignore))
        whole, habits, percents = Reader(**options).read(path, {}, None, ignored)
        require(ignored, whole)
        if (frame := whole.drop(columns=ignored)).empty:
            raise ValueError("every column is ignored")
        default = roles.default_series if is_series else roles.default_target
        fact = default(frame) if target is None else tidy_name(target)
        require([name := fact if isinstance(fact, str) else fact.value], whole)
        if name in ignored:
            raise ValueError(f"column {name!r} is both the target and ignored")
        source = Source(name, list(whole.columns), ignored, options, habits, percents)
        return cls(frame, source, fact, is_arff(path))

    def examples(
        self, given: roles.Task | None, use: Sequence[str], only_classes: bool
    ) -> Examples:
        """Choose the inputs and, unless it is given, the task."""
        require(used := list(map(tidy_name, use)), self.frame)
        X, y = (
            self.frame.drop(columns=self.source.target),
            self.frame[self.source.target],
        )
        if X.empty:
            raise ValueError(
                f"there is only the column {y.name!r}: give --lags N for a time "
                "series, or check --separator and --ignore"
            )
        identifiers = self._identifiers(X, used)
        X, y = with_target(X.drop(columns=list(identifiers)), y)
        if given != "classify":
            roles.refuse_stray_words(y, "--task classify")
        if given:
            task = Remarked(given, "as --task says")
        elif only_classes:
            task = Remarked("classify", "a classifier system does nothing else")
        else:
            task = roles.choose_task(y, self.is_declared)
            if y.dtype.kind == "i":
                task = task._replace(remark=f"{task.remark}; --task overrides")
        _check_target(y, task.value)
        ignore = [*self.source.ignore, *identifiers]
        facts = {
            "target": self.target,
            "task": task,
            "classes": y.nunique() if task.value == "classify" else None,
            "identifiers": Remarked(identifiers, "left out; --use keeps one")
            if identifiers
            else identifiers,
            "inputs": X.shape[1],
            "rows": len(y),
            **rows_left_out(len(self.frame) - len(y), task.value == "classify"),
        }
        return Examples(X, y, task.value, replace(self.source, ignore=ignore), facts)

    def _identifiers(self, X: pd.DataFrame, used: list[str]) -> dict[str, str]:
        found = {}
        for name in X.columns.drop(used, errors="ignore"):
            roles.refuse_stray_words(X[name], "--use to take them all as categories")
            if sign := roles.identifier_sign(X[name], self.source.columns):
                found[name] = sign
        if len(found) < X.shape[1]:
            return found
        found = {name: sign for name, sign in found.items() if X[name].dtype == "str"}
        if len(found) == X.shape[1]:
            raise ValueError(
                f"nothing is left to learn from, as {X.columns[0]!r} only names the "
                "rows: give --lags N for a time series, or --use to keep that column"
            )
        return found


def with_target(X: pd.DataFrame, y: pd.Series) -> tuple[pd.DataFrame, pd.Series]:
    """Leave out the rows that lack the target, with a warning."""
    known = y.notna()
    if known.all():
        return X, y
    if not known.any():
        raise ValueError(f"the target {y.name!r} is missing in every row: {ANOTHER}")
    warnings.warn(
        f"left out {(~known).sum():,} of {len(y):,} rows, which have no {y.name!r}",
        stacklevel=2,
    )
    return X[known], y[known].astype("int64") if y.dtype == "Int64" else y[known]


def rows_left_out(count: int, has_classes: bool) -> Facts:
    name = "rows_without_class" if has_classes else "rows_without_target"
    return {name: count or Aside(0)}


def _check_target(y: pd.Series, task: roles.Task) -> None:
    target, values = f"the target {y.name!r}", y.nunique()
    if values == 1:
        noun = "class" if task == "classify" else "value"
        raise ValueError(f"{target} has only one {noun}: {ANOTHER}")
    if task == "regress" and y.dtype == "str":
        raise ValueError(f"{target} is text, such as {y.iloc[0]!r}, and not numbers")
    if task == "classify" and values == len(y):
        raise ValueError(f"{target} differs in every row: {ANOTHER}")
