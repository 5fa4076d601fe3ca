"""A paper's learner as a scikit-learn estimator."""

from dataclasses import asdict
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.validation import check_is_fitted, validate_data

from rulenet.checks import checked
from rulenet.estimators.encoding import Bins
from rulenet.estimators.inputs import as_column, as_rows
from rulenet.estimators.progress import Progress
from rulenet.estimators.task import Table
from rulenet.learner.base import Interval, Learner
from rulenet.schema.schema import MAX_BITS
from rulenet.storage import file
from rulenet.systems.registry import restore
from rulenet.systems.xcs import XCS
from rulenet.tables.source import Source


def _default_trials(table: Table) -> int:
    """Choose the number of trials that suits a table."""
    return min(max(50 * len(table), 10_000), 200_000)


class LCSClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Classify the rows of a table with a learning classifier system.

    Args:
        learner: Gives the system and its parameters, and is never trained itself.
            By default `XCS()`.
        trials: How long to learn; by default derived from the table.
        bins: The most ranges that a column of numbers is cut into.
        random_state: The seed. If None, the learner's own is used.

    Attributes:
        learner_: The trained copy of `learner`.
        classes_: The labels, sorted.
        class_prior_: Each class's share of the training rows.
        source_: How the command line reads a file for this model.
    """

    def __init__(
        self,
        learner: Learner | None = None,
        *,
        trials: int | None = None,
        bins: int = 5,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.learner = learner
        self.trials = trials
        self.bins = bins
        self.random_state = random_state

    def set_params(self, **parameters: Any) -> Self:
        """Change parameters, among them the learner's, as in `learner__ga_rate`."""
        is_nested = any(name.startswith("learner__") for name in parameters)
        if is_nested and parameters.get("learner", self.learner) is None:
            parameters["learner"] = XCS()
        super().set_params(**parameters)
        return self

    def fit(self, X: Any, y: Any, *, progress: Progress | None = None) -> Self:
        """Learn afresh, calling `progress(trials done, total)` on the way.

        After Ctrl-C the estimator holds what it has learned so far.
        """
        learner = self._new_learner()
        table = Table(rows := as_rows(X, MAX_BITS), as_column(y), bins=self.bins)
        trials = checked("trials", self.trials, Interval | None)
        trials = trials or _default_trials(table)
        validate_data(self, rows, skip_check_array=True)

        def report(learner: Learner) -> None:
            if progress:
                progress(learner.trials_, trials)

        self._hold(learner.learn(table, 0), table.class_shares(), table.target)
        learner.learn(table, trials, callback=report if progress else None)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Give each row's most probable class."""
        best: NDArray[np.intp] = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Give each class's share of the reward that the rules expect of all classes.

        Values count from the lowest if that is negative. Where all are 0, give
        `class_prior_`.
        """
        learner, rows = self._fitted(), as_rows(X, MAX_BITS)
        validate_data(self, rows, reset=False, skip_check_array=True)
        values = learner.action_values(rows.set_axis(learner.schema_.names, axis=1))
        values -= values.min(axis=1, keepdims=True, initial=0)  # Responses have a sign.
        values[~values.any(axis=1)] = self.class_prior_
        values /= values.sum(axis=1, keepdims=True)
        return values

    def rules(self) -> pd.DataFrame:
        """List the distinct rules, as the learner does."""
        return self._fitted().rules()

    def describe(self, top: int = 10) -> str:
        """Say in words what the first `top` of `rules()` do."""
        return self._fitted().describe(top)

    def save(self, path: file.PathLike) -> None:
        """Write the fitted model for `rulenet.load`."""
        file.write(path, self.to_contents())

    def to_contents(self) -> file.Contents:
        """Give what a model file holds."""
        learned = self._fitted().to_contents()
        seed = None if self.random_state is None else self.learner_.random_state
        header = {
            "model": "LCSClassifier",
            "parameters": {
                "trials": checked("trials", self.trials, Interval | None),
                "bins": checked("bins", self.bins, Bins),
                "random_state": seed,
            },
            "learner": self.learner and clone(self.learner).to_contents().header,
            "learned": learned.header,
            "class_prior": self.class_prior_.tolist(),
            "is_named": hasattr(self, "feature_names_in_"),
            "source": asdict(self.source_),
        }
        return file.Contents(header, learned.arrays)

    @classmethod
    def from_contents(cls, contents: file.Contents) -> Self:
        header, arrays = contents
        model = cls.from_learner(restore(file.Contents(header["learned"], arrays)))
        learner = header["learner"] and restore(file.Contents(header["learner"], {}))
        model.set_params(learner=learner, **header["parameters"])
        model.class_prior_[:] = header["class_prior"]
        model.source_ = Source(**header["source"])
        if not header["is_named"]:
            del model.feature_names_in_
        return model

    @classmethod
    def from_learner(cls, learner: Learner) -> Self:
        """Make a fitted estimator of a learner that has learned already."""
        model, schema = cls(clone(learner)), learner.schema_
        validate_data(model, pd.DataFrame(columns=schema.names), skip_check_array=True)
        classes = len(schema.actions)
        model._hold(learner, np.full(classes, 1 / classes), Table.target)
        return model

    def __str__(self) -> str:
        return self.describe() if hasattr(self, "learner_") else repr(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = True
        return tags

    def _new_learner(self) -> Learner:
        given = checked("learner", self.learner, Learner | None)
        learner: Learner = clone(given or XCS())
        seed = self.random_state
        if isinstance(seed, np.random.RandomState):
            seed = seed.randint(2**31)
        return learner if seed is None else learner.set_params(random_state=seed)

    def _hold(self, learner: Learner, prior: NDArray[np.float64], target: str) -> None:
        self.classes_ = learner.schema_.action_values
        self.class_prior_ = prior
        self.source_ = Source(target, [*learner.schema_.names, target])
        self.learner_ = learner

    def _fitted(self) -> Learner:
        check_is_fitted(self)
        return self.learner_
