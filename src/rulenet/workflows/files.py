"""Testing and applying a saved model on table files."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import pandas as pd

from rulenet.estimators.net.model import FittedNet
from rulenet.ruleset.decisions import Choice
from rulenet.ruleset.ruleset import RuleSet
from rulenet.ruleset.variables import as_numbers
from rulenet.storage.file import PathLike
from rulenet.tables.names import require, tidy_name
from rulenet.tables.source import Categories, Source
from rulenet.workflows import roles
from rulenet.workflows.dating import read_dates
from rulenet.workflows.examples import rows_left_out, take_weights, with_target
from rulenet.workflows.facts import Facts
from rulenet.workflows.scoring import (
    Chances,
    against_constant,
    constant_remark,
    rarer,
    with_cut_off,
)
lazy from rulenet.estimators.lcs import LCSClassifier

NO_CLASSES = "--proba needs classes, and this model predicts a number"


@dataclass(frozen=True)
class FileModel:
    """A model of any kind, as files meet it."""

    model: Any  # Has `predict` and `predict_proba`, for the columns of `inputs`.
    rule_set: Callable[[], RuleSet]
    source: Source
    inputs: dict[str, Categories]
    classes: Categories
    dates: Sequence[str]  # Those of the inputs that are dates.
    is_named: bool  # Whether the model wants to be given the columns' names.
    cut_off: float

    @classmethod
    def of(cls, model: Any) -> Self:
        """Take an estimator, or a learner that has learned a task."""
        if isinstance(model, FittedNet):
            predictor = rules = model.rule_set()
            variables, is_named = rules.variables, True
            choice = rules.decision if isinstance(rules.decision, Choice) else None
        else:
            if not isinstance(model, LCSClassifier):
                model = LCSClassifier.from_learner(model)
            predictor, schema = model, model.learner_.schema_
            variables, is_named = schema.inputs, "feature_names_in_" in vars(model)
            choice = Choice(schema.actions)
        columns = [each for each in variables if each.formula is None]
        return cls(
            predictor,
            model.rule_set,
            model.source_,
            {each.name: () if each.is_date else each.categories for each in columns},
            choice.labels if choice else None,
            [each.name for each in columns if each.is_date],
            is_named,
            choice.cut_off if choice else 0.5,
        )

    def evaluate(self, path: PathLike, target: str | None, **options: Any) -> Facts:
        """Score the model on a file. `options` override those of training."""
        source, has_classes = retargeted(self.source, target), self.classes is not None
        frame = source.read(
            path, self.inputs | {source.target: self.classes}, **options
        )
        require([source.target], frame)
        weights = take_weights(frame)
        X, y = with_target(self._columns(frame, options), frame[source.target])
        if self.classes is None:
            as_numbers(source.target, y.to_numpy())
        elif len(new := y[~y.isin(self.classes)]):
            warnings.warn(
                f"{len(new):,} of {len(y):,} rows count as wrong, since the model "
                f"never saw their class, such as {new.tolist()[0]!r}",
                stacklevel=2,
            )
        tested = against_constant(y, y, self.model.predict(X), has_classes)
        group = roles.repeated_identifier(frame.filter(source.ignore))
        units = roles.numbered(frame[group][y.index]) if group else y.index
        weights = None if weights is None else weights[y.index]
        tested = replace(tested, units=units.to_numpy(), weights=weights)
        if labels := self.classes:
            chances = Chances(labels, self.model.predict_proba(X), rarer(y, labels))
            tested = with_cut_off(replace(tested, chances=chances), self.cut_off)
        return {
            "target": source.target,
            **rows_left_out(len(frame) - len(y), has_classes),
            **tested.facts(constant_remark(y, has_classes)),
        }

    def predict(
        self,
        path: PathLike,
        proba: bool,
        keep: Sequence[str],
        reasons: int = 0,
        **options: Any,
    ) -> pd.DataFrame:
        """Give a row for each of a file's: the columns to `keep`, then the answer."""
        if proba and self.classes is None:
            raise ValueError(NO_CLASSES)
        frame = self.source.read(path, self.inputs, **options)
        take_weights(frame)
        X = self._columns(frame, options)
        answers = {"prediction": self.model.predict(X)}
        if proba:
            names = (f"probability_{label}" for label in self.classes or ())
            answers.update(zip(names, self.model.predict_proba(X).T, strict=True))
        if reasons:
            rows = X.set_axis(list(self.inputs), axis=1)
            answers |= reason_columns(self.rule_set().reasons(rows, reasons), reasons)
        return beside(frame, keep, answers)

    def _columns(self, frame: pd.DataFrame, options: dict[str, Any]) -> pd.DataFrame:
        X, options = frame[list(self.inputs)], self.source.options | options
        for name in self.dates:
            X[name] = read_dates(X[name], options.get("day_first"))[0]
        return X if self.is_named else X.set_axis(range(X.shape[1]), axis=1)


def reason_columns(reasons: list[list[str]], count: int) -> dict[str, list[str | None]]:
    """Give a column for each rank. A row may have fewer reasons than that."""
    return {
        f"reason_{rank + 1}": [
            row[rank] if rank < len(row) else None for row in reasons
        ]
        for rank in range(count)
    }


def retargeted(source: Source, target: str | None) -> Source:
    """Look for the target under another name."""
    if target is None or (target := tidy_name(target)) == source.target:
        return source
    if target in source.columns and target not in source.ignore:
        raise ValueError(f"column {target!r} is an input of the model, not a target")
    others = (name for name in source.columns if name != target)
    columns = [target if name == source.target else name for name in others]
    ignore = [name for name in source.ignore if name != target]
    percents = source.percents and [
        target if name == source.target else name for name in source.percents
    ]
    return replace(
        source, target=target, columns=columns, ignore=ignore, percents=percents
    )


def beside(
    frame: pd.DataFrame, keep: Sequence[str], answers: dict[str, Any]
) -> pd.DataFrame:
    require(keep := list(map(tidy_name, keep)), frame)
    if clashes := answers.keys() & keep:
        raise ValueError(f"cannot keep {min(clashes)!r}: the output has such a column")
    return pd.DataFrame({name: frame[name] for name in keep} | answers)
