"""Testing and applying a saved model on table files."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import pandas as pd

from rulenet.schema.features import as_numbers
from rulenet.storage.file import PathLike
from rulenet.tables.names import require, tidy_name
from rulenet.tables.source import Categories, Source
from rulenet.workflows.examples import rows_left_out, with_target
from rulenet.workflows.facts import Facts
from rulenet.workflows.scoring import against_constant, constant_remark

NO_CLASSES = "--proba needs classes, and this model predicts a number"


@dataclass(frozen=True)
class FileModel:
    """A model of any kind, as files meet it."""

    model: Any  # Has `predict` and `predict_proba`, for the columns of `inputs`.
    source: Source
    inputs: dict[str, Categories]
    classes: Categories
    is_named: bool = True  # Whether the model wants to be given the columns' names.

    @classmethod
    def of(cls, model: Any) -> Self:
        """Take an estimator, or a learner that has learned a task."""
        if not hasattr(model, "rule_set_"):
            return cls._of_system(model)
        rules = model.rule_set_
        inputs = {column.name: column.categories for column in rules.columns}
        classes = None if rules.classes is None else tuple(rules.classes.tolist())
        return cls(rules, model.source_, inputs, classes)

    @classmethod
    def _of_system(cls, model: Any) -> Self:
        from rulenet.estimators.lcs import LCSClassifier

        if not isinstance(model, LCSClassifier):
            model = LCSClassifier.from_learner(model)
        schema = model.learner_.schema_
        inputs = {v.name: v.categories for v in schema.inputs if v.formula is None}
        is_named = hasattr(model, "feature_names_in_")
        return cls(model, model.source_, inputs, schema.actions, is_named)

    def evaluate(self, path: PathLike, target: str | None, **options: Any) -> Facts:
        """Score the model on a file. `options` override those of training."""
        source, has_classes = retargeted(self.source, target), self.classes is not None
        frame = source.read(
            path, self.inputs | {source.target: self.classes}, **options
        )
        require([source.target], frame)
        X, y = with_target(self._columns(frame), frame[source.target])
        if self.classes is None:
            as_numbers(source.target, y.to_numpy())
        elif len(new := y[~y.isin(self.classes)]):
            warnings.warn(
                f"{len(new):,} of {len(y):,} rows count as wrong, since the model "
                f"never saw their class, such as {new.tolist()[0]!r}",
                stacklevel=2,
            )
        tested = against_constant(y, y, self.model.predict(X), has_classes)
        return {
            "target": source.target,
            **rows_left_out(len(frame) - len(y), has_classes),
            **tested.facts(constant_remark(y, has_classes)),
        }

    def predict(
        self, path: PathLike, proba: bool, keep: Sequence[str], **options: Any
    ) -> pd.DataFrame:
        """Give a row for each of a file's: the columns to `keep`, then the answer."""
        if proba and self.classes is None:
            raise ValueError(NO_CLASSES)
        frame = self.source.read(path, self.inputs, **options)
        X = self._columns(frame)
        answers = {"prediction": self.model.predict(X)}
        if proba:
            names = (f"probability_{label}" for label in self.classes or ())
            answers.update(zip(names, self.model.predict_proba(X).T, strict=True))
        return beside(frame, keep, answers)

    def _columns(self, frame: pd.DataFrame) -> pd.DataFrame:
        X = frame[list(self.inputs)]
        return X if self.is_named else X.set_axis(range(X.shape[1]), axis=1)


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
