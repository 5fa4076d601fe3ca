"""RuleNet as scikit-learn estimators."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import (
    _check_sample_weight,
    check_is_fitted,
    validate_data,
)

from rulenet.checks import Amount, Seed, Within, checked
from rulenet.estimators.encoding import as_labels, class_labels, target_name
from rulenet.estimators.inputs import as_column, as_rows
from rulenet.estimators.net import saving
from rulenet.estimators.net.columns import infer_columns
from rulenet.estimators.net.model import RuleSet
from rulenet.estimators.net.predictor import ClassPredictor, Predictor
from rulenet.estimators.net.training import Problem, Training
from rulenet.estimators.progress import Progress
from rulenet.schema.features import as_numbers
from rulenet.storage import file
from rulenet.tables.source import Source

MAX_ROWS, MAX_COLUMNS, MAX_CLASSES = 100_000_000, 100_000, 1000
MAX_TARGET = 1e150
KINDS: dict[str, Any] = {
    "max_rules": Annotated[int, Within(1, 500)],
    "max_tests": Annotated[int, Within(1, 16)],
    "soft": bool,
    "warm_start": bool,
    "random_state": Seed | None,
}


class RuleNet(Predictor, BaseEstimator):  # type: ignore[misc]
    """What the classifier and the regressor share."""

    _target: str  # The name of `y`, unless it has its own.

    def __init__(
        self,
        *,
        max_rules: int = 30,
        max_tests: int = 5,
        soft: bool = True,
        warm_start: bool = False,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.max_rules = max_rules
        self.max_tests = max_tests
        self.soft = soft
        self.warm_start = warm_start
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        progress: Progress | None = None,
    ) -> Self:
        """Learn rules, calling `progress(steps done, total)` on the way.

        A weight that is a whole number counts as so many copies of its row. After
        Ctrl-C the estimator holds the rules found so far.
        """
        settings = self._settings()
        seed = settings["random_state"]
        if isinstance(self.random_state, np.random.RandomState):
            seed = self.random_state.randint(2**31)
        is_warm = self.warm_start and hasattr(self, "rule_set_")
        problem = self._problem(X, y, sample_weight, is_warm)
        no_rows = problem.rows.iloc[:0]
        validate_data(BaseEstimator(), no_rows, skip_check_array=True)

        def keep(model: RuleSet) -> None:
            if not is_warm:
                validate_data(self, no_rows, skip_check_array=True)
                names = [column.name for column in model.columns]
                self.source_ = Source(model.target, [*names, model.target])
            self.rule_set_ = model

        limits = settings["max_rules"], settings["max_tests"], settings["soft"]
        Training(problem, np.random.default_rng(seed), *limits).run(
            self.rule_set_.conditions[1:] if is_warm else (),
            keep,
            progress or (lambda done, total: None),
        )
        return self

    def save(self, path: file.PathLike) -> None:
        """Write the fitted model for `rulenet.load`."""
        file.write(path, self.to_contents())

    def to_contents(self) -> file.Contents:
        """Give what a model file holds."""
        contents = saving.to_contents(self._fitted())
        contents.header["parameters"] = self._settings()
        contents.header["is_named"] = hasattr(self, "feature_names_in_")
        contents.header["source"] = asdict(self.source_)
        return contents

    @classmethod
    def from_contents(cls, contents: file.Contents) -> Self:
        header, rule_set = contents.header, saving.from_contents(contents)
        model = cls(**header["parameters"])
        model._settings()
        model.rule_set_, model.source_ = rule_set, Source(**header["source"])
        model.n_features_in_ = len(rule_set.columns)
        if checked("is_named", header["is_named"], bool):
            model.feature_names_in_ = np.array(
                [c.name for c in rule_set.columns], object
            )
        return model

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = True
        return tags

    def _settings(self) -> dict[str, Any]:
        """Check the parameters, and give them as plain values."""
        given = {name: getattr(self, name) for name in KINDS}
        if isinstance(self.random_state, np.random.RandomState):
            given["random_state"] = None
        return {name: checked(name, given[name], kind) for name, kind in KINDS.items()}

    def _problem(self, X: Any, y: Any, sample_weight: Any, is_warm: bool) -> Problem:
        rows = self._rows(X) if is_warm else as_rows(X, MAX_COLUMNS)
        if len(rows) > MAX_ROWS:
            raise ValueError(f"X is limited to {MAX_ROWS:,} rows, not {len(rows):,}")
        name = self.rule_set_.target if is_warm else target_name(y, self._target)
        counts = _counts(sample_weight, len(rows))
        classes, targets, emphasis = self._read_target(as_column(y), name, counts)
        if not (used := emphasis > 0).all():
            rows, targets = rows[used], targets[used]
            counts, emphasis = counts[used], emphasis[used]
        if not is_warm:
            columns = infer_columns(rows)
            return Problem(rows, columns, name, classes, targets, counts, emphasis)
        known = self.rule_set_.classes
        if known is not None:
            places = pd.Index(known).get_indexer(pd.Index(classes))
            if (places < 0).any():
                label = classes[places < 0].tolist()[0]
                raise ValueError(
                    f"class {label!r} is not one that the model began with"
                )
            targets = places[targets]
        return Problem(rows, self.columns_, name, known, targets, counts, emphasis)

    def _read_target(self, y: Any, name: str, counts: NDArray[np.float64]) -> Any:
        """Give the classes, if any, each row's target, and its weight in learning."""
        raise NotImplementedError

    def _fitted(self) -> RuleSet:
        check_is_fitted(self)
        return self.rule_set_

    def _rows(self, X: Any) -> pd.DataFrame:
        rows = as_rows(X, MAX_COLUMNS)
        validate_data(self, rows, reset=False, skip_check_array=True)
        return rows


class RuleNetClassifier(ClassifierMixin, ClassPredictor, RuleNet):  # type: ignore[misc]
    """Classify the rows of a table with a few weighted rules.

    Args:
        max_rules: The most rules. Fewer are kept if more do not pay.
        max_tests: The most tests in a rule.
        soft: Whether a bound may hold in part near its threshold, as in `x > 5 ±2`.
        class_weight: A weight for each class, or "balanced".
        warm_start: Whether `fit` goes on from the rules that the estimator has.
        random_state: The seed.

    Attributes:
        classes_: The labels, sorted.
        rule_set_: What has been learned.
        source_: How the command line reads a file for this model.
    """

    _target = "class"

    def __init__(
        self,
        *,
        max_rules: int = 30,
        max_tests: int = 5,
        soft: bool = True,
        class_weight: Mapping[Any, float] | Literal["balanced"] | None = None,
        warm_start: bool = False,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        super().__init__(
            max_rules=max_rules,
            max_tests=max_tests,
            soft=soft,
            warm_start=warm_start,
            random_state=random_state,
        )
        self.class_weight = class_weight

    def to_contents(self) -> file.Contents:
        contents, weights = super().to_contents(), self._class_weight()
        is_listed = isinstance(weights, dict)  # JSON would turn its keys into text.
        contents.header["class_weight"] = (
            list(weights.items()) if is_listed else weights
        )
        return contents

    @classmethod
    def from_contents(cls, contents: file.Contents) -> Self:
        model, weights = (
            super().from_contents(contents),
            contents.header["class_weight"],
        )
        model.class_weight = dict(weights) if isinstance(weights, list) else weights
        model._class_weight()
        return model

    def _class_weight(self) -> Any:
        given = checked(
            "class_weight", self.class_weight, Literal["balanced"] | dict | None
        )
        if not isinstance(given, dict):
            return given
        return {
            checked("a key of class_weight", label, str | int | float): checked(
                "a value of class_weight", weight, Amount
            )
            for label, weight in given.items()
        }

    def _read_target(self, y: Any, name: str, counts: NDArray[np.float64]) -> Any:
        labels = as_labels(y, len(counts))
        classes = class_labels(labels, name)
        if len(classes) > MAX_CLASSES:
            raise ValueError(
                f"the target {name!r} has {len(classes):,} classes, and the limit is "
                f"{MAX_CLASSES:,}: is it a number to predict, or an identifier?"
            )
        targets = pd.Index(classes).get_indexer(pd.Index(labels))
        if (given := self._class_weight()) is not None:
            sizes = np.bincount(targets, counts)
            if given == "balanced":
                factors = np.divide(1, sizes, out=np.zeros(len(sizes)), where=sizes > 0)
            else:
                if (strays := given.keys() - classes) and classes - given.keys():
                    raise ValueError(
                        f"class_weight names {strays.pop()!r}, which is no class"
                    )
                factors = np.array([given.get(label, 1.0) for label in classes])
            if not factors @ sizes:
                raise ValueError("class_weight gives every row a weight of zero")
            counts = counts * factors[targets] * (sizes.sum() / (factors @ sizes))
        return np.array(classes, labels.dtype), targets, counts


class RuleNetRegressor(RegressorMixin, RuleNet):  # type: ignore[misc]
    """Predict a number for the rows of a table with a few weighted rules.

    Args:
        max_rules: The most rules. Fewer are kept if more do not pay.
        max_tests: The most tests in a rule.
        soft: Whether a bound may hold in part near its threshold, as in `x > 5 ±2`.
        warm_start: Whether `fit` goes on from the rules that the estimator has.
        random_state: The seed.

    Attributes:
        rule_set_: What has been learned.
        source_: How the command line reads a file for this model.
    """

    _target = "target"

    def _read_target(self, y: Any, name: str, counts: NDArray[np.float64]) -> Any:
        targets = as_numbers(name, as_labels(y, len(counts), "number"))
        if np.abs(targets).max() > MAX_TARGET:
            raise ValueError(f"the target {name!r} is limited to ±{MAX_TARGET:g}")
        return None, targets, counts


def _counts(sample_weight: Any, rows: int) -> NDArray[np.float64]:
    """Take whole weights as counts of rows, and any others as shares."""
    weights = _check_sample_weight(
        sample_weight, np.empty((rows, 0)), dtype=np.float64, ensure_non_negative=True
    )
    if not weights.any():
        raise ValueError("sample_weight is zero for every row")
    if (weights % 1).any() or weights.sum() > MAX_ROWS:
        weights = weights / weights.max()
        return weights * (weights.sum() / (weights @ weights))  # Kish's sample size.
    return weights
