"""RuleNet as scikit-learn estimators."""

from collections.abc import Iterator, Mapping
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
from rulenet.storage import file
from rulenet.tables.encoding import as_labels, class_labels, target_name
from rulenet.tables.inputs import Progress, as_column, as_rows
from rulenet.tables.net import saving
from rulenet.tables.net.columns import Column
from rulenet.tables.net.model import RuleSet
from rulenet.tables.net.training import Problem, train
from rulenet.tables.source import Source
from rulenet.tasks.features import as_numbers

MAX_ROWS, MAX_COLUMNS, MAX_CLASSES = 100_000_000, 100_000, 2000
MAX_TARGET = 1e150
KINDS: dict[str, Any] = {
    "max_rules": Annotated[int, Within(1, 500)],
    "max_tests": Annotated[int, Within(1, 16)],
    "soft": bool,
    "random_state": Seed | None,
}


class RuleNet(BaseEstimator):  # type: ignore[misc]
    """What the classifier and the regressor share."""

    source_: Source

    def __init__(
        self,
        *,
        max_rules: int = 30,
        max_tests: int = 5,
        soft: bool = True,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.max_rules = max_rules
        self.max_tests = max_tests
        self.soft = soft
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        progress: Progress | None = None,
    ) -> Self:
        """Learn afresh, calling `progress(steps done, total)` on the way.

        A weight that is a whole number counts as so many copies of its row. After
        Ctrl-C the estimator holds the rules found so far.
        """
        settings = self._settings()
        seed = self.random_state
        if isinstance(seed, np.random.RandomState):
            settings["random_state"] = seed.randint(2**31)
        rows = as_rows(X, MAX_COLUMNS)
        if len(rows) > MAX_ROWS:
            raise ValueError(f"X is limited to {MAX_ROWS:,} rows, not {len(rows):,}")
        name = target_name(y, self._target)
        counts = _counts(sample_weight, len(rows))
        classes, targets, counts = self._read_target(as_column(y), name, counts)
        named = validate_data(BaseEstimator(), rows, skip_check_array=True)
        if not (used := counts > 0).all():
            rows, targets, counts = rows[used], targets[used], counts[used]

        def keep(model: RuleSet) -> None:
            validate_data(self, named, skip_check_array=True)
            self._hold(model)

        generator = np.random.default_rng(settings.pop("random_state"))
        problem = Problem(rows, name, classes, targets, counts)
        train(problem, *settings.values(), generator, keep, progress)  # type: ignore[call-arg]
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Give each row's most probable class, or its number."""
        return self._fitted().predict(self._rows(X))

    def staged_predict(self, X: Any) -> Iterator[NDArray[Any]]:
        """Predict with the first 1, 2, ... rules, reweighted to stand in for all."""
        return self._fitted().staged_predict(self._rows(X))

    def rules(self) -> pd.DataFrame:
        """List the bias, as rule 0, and then the rules, the most telling first."""
        return self._fitted().rules()

    def explain(self, X: Any) -> pd.DataFrame:
        """Give each row's `prediction` and `score`, and what adds up to that score.

        That is the `bias` and `rules`, a dict from the number of each rule that fires
        to its contribution. `covered` is False where none fires.
        """
        return self._fitted().explain(self._rows(X))

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each column's share of the spread that the rules give to the scores."""
        return self._fitted().importances()

    @property
    def columns_(self) -> tuple[Column, ...]:
        """Each column's `name` and `categories`, which are None if it holds numbers."""
        return self._fitted().columns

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
        model._hold(rule_set)
        model.source_ = Source(**header["source"])
        model.n_features_in_ = len(rule_set.columns)
        if checked("is_named", header["is_named"], bool):
            model.feature_names_in_ = np.array(
                [c.name for c in rule_set.columns], object
            )
        return model

    def __str__(self) -> str:
        return str(self.rule_set_) if hasattr(self, "rule_set_") else repr(self)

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

    def _hold(self, model: RuleSet) -> None:
        names = [column.name for column in model.columns]
        self.source_ = Source(model.target, [*names, model.target])
        self.rule_set_ = model

    def _fitted(self) -> RuleSet:
        check_is_fitted(self)
        return self.rule_set_

    def _rows(self, X: Any) -> pd.DataFrame:
        rows = as_rows(X, MAX_COLUMNS)
        validate_data(self, rows, reset=False, skip_check_array=True)
        return rows


class RuleNetClassifier(ClassifierMixin, RuleNet):  # type: ignore[misc]
    """Classify the rows of a table with a few weighted rules.

    Args:
        max_rules: The most rules. Fewer are kept if more do not pay.
        max_tests: The most tests in a rule.
        soft: Whether a bound may hold in part near its threshold, as in `x > 5 ±2`.
        class_weight: A weight for each class, or "balanced".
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
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        super().__init__(
            max_rules=max_rules,
            max_tests=max_tests,
            soft=soft,
            random_state=random_state,
        )
        self.class_weight = class_weight

    @property
    def classes_(self) -> NDArray[Any]:
        classes = self._fitted().classes
        assert classes is not None
        return classes

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Give each class's probability: the softmax of the scores."""
        return self._fitted().predict_proba(self._rows(X))

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """Give each class's score or, with two, the log odds of the second."""
        scores = self._fitted().scores(self._rows(X))
        return scores[:, 0] if scores.shape[1] == 1 else scores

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
