"""A training file, with a role for each column."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from rulenet.ruleset.conditions import Floats
from rulenet.storage.file import PathLike
from rulenet.tables.formats import WEIGHTS
from rulenet.tables.names import listed, require, tidy_name
from rulenet.tables.reading import Reader, is_arff
from rulenet.tables.source import Source
from rulenet.workflows import roles
from rulenet.workflows.dating import holds_dates, read_dates
from rulenet.workflows.facts import Aside, Facts, Remarked

ANOTHER = "choose another with --target"


@dataclass(frozen=True)
class Wishes:
    """What the user has said of the columns."""

    task: roles.Task | None = None
    use: Sequence[str] = ()  # To be taken as they are.
    group: str | None = None
    time: str | None = None
    orders: Mapping[str, list[str]] = field(default_factory=dict)  # Of categories.


class Examples(NamedTuple):
    X: pd.DataFrame
    y: pd.Series
    task: roles.Task
    source: Source
    facts: Facts  # The choices that were made, and why.
    groups: pd.Series | None = None  # Each row's subject, counted from 0.
    times: pd.Series | None = None
    weights: Floats | None = None
    is_reversed: bool = False  # Whether the higher of two classes sorts first.


@dataclass(frozen=True)
class TrainingFile:
    frame: pd.DataFrame  # Without the ignored columns.
    source: Source
    target: Remarked | str
    is_declared: bool  # Whether the file says which columns hold categories.
    whole: pd.DataFrame  # With them.
    weights: Floats | None  # If the file gives its rows any.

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
        weights = take_weights(whole)
        require(ignored, whole)
        if (frame := whole.drop(columns=ignored)).empty:
            raise ValueError("every column is ignored")
        default = roles.default_series if is_series else roles.default_target
        fact = default(frame) if target is None else tidy_name(target)
        require([name := fact if isinstance(fact, str) else fact.value], whole)
        if name in ignored:
            raise ValueError(f"column {name!r} is both the target and ignored")
        source = Source(name, list(whole.columns), ignored, options, habits, percents)
        return cls(frame, source, fact, is_arff(path), whole, weights)

    def examples(self, wishes: Wishes, is_system: bool) -> Examples:
        """Choose the inputs and, unless they are given, the task and the groups."""
        require(used := list(map(tidy_name, wishes.use)), self.frame)
        target = self.source.target
        if (X := self.frame.drop(columns=target)).empty:
            raise ValueError(
                f"there is only the column {target!r}: give --lags N for a time "
                "series, or check --separator and --ignore"
            )
        group = self._group(wishes.group, used)
        if group and group.value not in used:
            X = X.drop(columns=group.value, errors="ignore")
        names = (n for n in roles.without_fractions(X) if n not in used)
        doubtful = [name for name in names if roles.needs_a_look(X[name])]
        dates, options = self._dates(X, [] if is_system else doubtful)
        for name, column in dates.items():
            X[name] = column
        for name in X.filter(used).select_dtypes("str"):  # Else dates would be read.
            X[name] = X[name].astype("category") if holds_dates(X[name]) else X[name]
        settled = {*dates, *wishes.orders}
        identifiers = self._identifiers(X, [n for n in doubtful if n not in settled])
        X, y = with_target(X.drop(columns=list(identifiers)), self.frame[target])
        task = self._task(y, wishes.task, is_system)
        _check_target(y, task.value, target in used)
        require(wishes.orders, dict.fromkeys([*X.columns, target]))
        is_reversed = False
        for name, order in wishes.orders.items():
            if name == target:
                ranked = _ordered(y, order)
                y = ranked if y.nunique() > 2 else y
                is_reversed = ranked.max() != y.max()
            else:
                X[name] = _ordered(X[name], order)
        kept = {*X.columns, target}
        source = replace(
            self.source,
            ignore=[name for name in self.whole.columns if name not in kept],
            options=self.source.options | options,
        )
        facts = {
            "target": self.target,
            "task": task,
            "classes": y.nunique() if task.value == "classify" else None,
            "identifiers": Remarked(identifiers, "left out; --use keeps one")
            if identifiers
            else identifiers,
            "group": group,
            "dates": Remarked(listed(dates), "rules may test their month and so on")
            if dates
            else None,
            "inputs": X.shape[1],
            "rows": len(y),
            **rows_left_out(len(self.frame) - len(y), task.value == "classify"),
        }
        groups = roles.numbered(self.whole[group.value][y.index]) if group else None
        times = self._times(wishes.time, y.index) if wishes.time else None
        weights = None if self.weights is None else self.weights[y.index]
        return Examples(
            X, y, task.value, source, facts, groups, times, weights, is_reversed
        )

    def _group(self, given: str | None, used: list[str]) -> Remarked | None:
        """Find the column that says whom a row is about, even among the ignored."""
        if given == "none" and given not in self.whole:
            return None
        others = self.whole.drop(columns=self.source.target)
        if given:
            require([name := tidy_name(given)], others)
            if others[name].nunique() < 2:
                raise ValueError(
                    f"--group needs two groups or more, and {name!r} has one"
                )
            return Remarked(name, f"{others[name].nunique():,} different")
        if found := roles.repeated_identifier(
            others.drop(columns=used, errors="ignore")
        ):
            remark = "an identifier that repeats, and no input; see --group and --use"
            return Remarked(found, remark)
        return None

    def _dates(self, X: pd.DataFrame, names: list[str]) -> tuple[Any, dict[str, bool]]:
        """Read the columns of dates, and say how to read them in a later file."""
        dates, day_first = {}, self.source.options.get("day_first")
        for name in names:
            if not roles.is_named_as_identifier(name) and holds_dates(X[name]):
                dates[name], day_first = read_dates(X[name], day_first)
        return dates, {} if day_first is None else {"day_first": day_first}

    def _times(self, name: str, rows: pd.Index) -> pd.Series:
        require([name := tidy_name(name)], self.whole)
        column = self.whole[name][rows]
        if column.dtype == "str" and holds_dates(column):
            column = read_dates(column, self.source.options.get("day_first"))[0]
        elif column.dtype == "str":  # An ignored column of numbers is read as text.
            column = pd.to_numeric(column, errors="coerce")
        if column.hasnans:
            raise ValueError(
                f"--time needs a date or a number in every row, and {name!r} has none "
                f"in row {column.isna().idxmax() + 1:,}"  # type: ignore[operator]
            )
        return column

    def _task(
        self, y: pd.Series, given: roles.Task | None, is_system: bool
    ) -> Remarked:
        if given != "classify":
            roles.refuse_stray_words(y, "--task classify")
        if given:
            return Remarked(given, "as --task says")
        if is_system:
            return Remarked("classify", "a classifier system does nothing else")
        task = roles.choose_task(y, self.is_declared)
        is_open = y.dtype.kind == "i"
        return task._replace(remark=task.remark + "; --task overrides" * is_open)

    def _identifiers(self, X: pd.DataFrame, names: list[str]) -> dict[str, str]:
        found = {}
        for name in names:
            roles.refuse_stray_words(column := X[name], "--use to keep them as words")
            if sign := roles.identifier_sign(column, self.source.columns):
                found[name] = sign
            elif spellings := roles.spellings(roles.words_of(column)):
                cause = f"column {name!r} has {spellings}, which count as different"
                warnings.warn(cause, stacklevel=2)
        if len(found) == X.shape[1]:
            found = {
                name: sign for name, sign in found.items() if X[name].dtype == "str"
            }
        if len(found) == X.shape[1]:
            raise ValueError(
                f"nothing is left to learn from, as {self.frame.columns[0]!r} only "
                "names the rows: give --lags N for a time series, or --use to keep it"
            )
        return found


def take_weights(frame: pd.DataFrame) -> Floats | None:
    """Take out the rows' weights, which pandas would copy at every step."""
    weights = frame.attrs.pop(WEIGHTS, None)
    return None if weights is None else np.array(weights)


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


def _ordered(column: pd.Series, order: list[str]) -> pd.Series:
    if column.dtype != "str":
        raise ValueError(f"--order is for words, and {column.name!r} has none")
    if lacking := sorted(set(column.dropna()).difference(order)):
        raise ValueError(f"--order lacks {listed(lacking)}, of {column.name!r}")
    return column.astype(pd.CategoricalDtype(list(dict.fromkeys(order)), ordered=True))


def _check_target(y: pd.Series, task: roles.Task, is_as_meant: bool) -> None:
    target, values = f"the target {y.name!r}", y.nunique()
    if values == 1:
        noun = "class" if task == "classify" else "value"
        raise ValueError(f"{target} has only one {noun}: {ANOTHER}")
    if task == "regress" and y.dtype == "str":
        raise ValueError(f"{target} is text, such as {y.iloc[0]!r}, and not numbers")
    if task == "classify" and values == len(y):
        raise ValueError(f"{target} differs in every row: {ANOTHER}")
    if y.dtype == "str" and not is_as_meant:
        keep = "give --use with the target's name"
        if spellings := roles.spellings(roles.words_of(y)):
            raise ValueError(
                f"{target} has {spellings}: mend them, or if they differ {keep}"
            )
        counts = y.value_counts()
        for word in sorted(roles.NO_CLASS.intersection(counts.index)):
            doubt = f"{target} has the class {word!r}: give --missing {word} if it "
            doubt += f"stands for no value, or else {keep}"
            if 2 * counts[word] < counts.mean():  # As gaps are, and few real classes.
                raise ValueError(doubt)
            warnings.warn(doubt, stacklevel=2)
