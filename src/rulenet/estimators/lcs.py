"""A paper's learner as a scikit-learn estimator."""

from dataclasses import asdict, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.validation import check_is_fitted, validate_data

from rulenet.checks import checked
from rulenet.estimators.encoding import MAX_COLUMNS, Bins
from rulenet.estimators.inputs import as_column, as_rows
from rulenet.estimators.progress import Progress
from rulenet.estimators.task import Table
from rulenet.learner.base import Interval, Learner
from rulenet.ruleset.conditions import Among, Opaque, plain
from rulenet.ruleset.decisions import Choice
from rulenet.ruleset.model import Model
from rulenet.ruleset.ruleset import RuleSet
from rulenet.ruleset.variables import Linear
from rulenet.schema.cuts import Subsets
from rulenet.schema.features import Category, Value
from rulenet.schema.schema import Schema
from rulenet.storage import file
from rulenet.systems.registry import restore
from rulenet.systems.xcs import XCS
from rulenet.tables.source import Source

LEAST_TO_TRY = 40  # Rows.
NEARLY_EXACT = 0.01  # A share of wrong classes.


def _default_trials(table: Table) -> int:
    """Show each row 50 times, or thrice for each class to try, within bounds."""
    classes = len(table.schema.actions)
    wanted = max(50, 3 * classes) * len(table)
    return min(max(wanted, 10_000), max(200_000, 5000 * classes))


def _better_discovery(learner: Learner, table: Table, trials: int) -> str:
    """Try both ways of finding rules, and judge them on a quarter of the rows.

    Discovery from replay soon finds an exact answer in few rules. The GA's many
    overlapping rules mostly do better on noisy classes.
    """
    is_held = np.random.default_rng(0).permutation(len(table)) % 4 == 0
    if len(table) < LEAST_TO_TRY:
        return "ga"

    def error(discovery: str, trials: int) -> float:
        rival = clone(learner).set_params(discovery=discovery)
        return 1 - rival.learn(table.part(~is_held), trials).evaluate(
            table.part(is_held)
        )

    # Showing a row again would only pass its noise off as evidence.
    replay = error("replay", min(trials, 4 * len(table) * len(table.schema.actions)))
    if replay < NEARLY_EXACT:
        return "replay"
    luck = (replay * (1 - replay) / is_held.sum()) ** 0.5
    return "replay" if replay + 2 * luck < error("ga", trials) else "ga"


class LCSClassifier(Model, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Classify the rows of a table with a learning classifier system.

    Args:
        learner: Gives the system and its parameters, and is never trained itself.
            By default `XCS()`.
        trials: How long to learn; by default derived from the table.
        bins: The most ranges that a column of numbers is cut into; by default as many
            as the classes need.
        keep_rows: Whether `save` also writes the encoded rows that the learner has
            kept, so that it can go on learning just as it would have.
        random_state: The seed. If None, the learner's own is used.

    Attributes:
        learner_: The trained copy of `learner`.
        classes_: The labels, sorted.
        class_prior_: Each class's share of the training rows.
        source_: How the command line reads a file for this model.
    """

    learns_from = "table"

    def __init__(
        self,
        learner: Learner | None = None,
        *,
        trials: int | None = None,
        bins: int | None = None,
        keep_rows: bool = False,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.learner = learner
        self.trials = trials
        self.bins = bins
        self.keep_rows = keep_rows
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
        table = Table(rows := as_rows(X, MAX_COLUMNS), as_column(y), bins=self.bins)
        trials = checked("trials", self.trials, Interval | None)
        trials = trials or _default_trials(table)
        validate_data(self, rows, skip_check_array=True)

        def report(learner: Learner) -> None:
            if progress:
                progress(learner.trials_, trials)

        self._hold(learner.learn(table, 0), table.class_shares(), table.target)
        is_open = learner.get_params().get("discovery", "set") is None
        if is_open and learner.recipe_["discovery"] == "replay":
            best = _better_discovery(
                learner, table, min(trials, _default_trials(table))
            )
            learner = clone(learner).set_params(discovery=best)
            self.learner_ = learner.learn(table, 0)
        learner.learn(table, trials, callback=report if progress else None)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Give each row's most probable class."""
        values = self._values(X)
        return self.classes_[self._choice().places(values)]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Give each class's share of the reward that the rules expect of all classes.

        Values count from the lowest if that is negative. Where all are 0, give
        `class_prior_`.
        """
        values = self._values(X)
        return self._choice().probabilities(values)

    @property
    def has_learned(self) -> bool:
        return "learner_" in vars(self)

    def for_tasks(self) -> Learner:
        return self._fitted()

    def rule_set(self) -> RuleSet:
        """Give the rules as plain data, in the table's own columns and values."""
        rules = self._fitted().rule_set()
        return replace(rules, decision=self._choice(), target=self.source_.target)

    def rules(self) -> pd.DataFrame:
        """List the distinct rules, as the learner does."""
        return self._fitted().rules()

    def describe(self, top: int = 10) -> str:
        """Say in words what the first `top` of `rules()` do."""
        return self._fitted().describe(top)

    def to_contents(self) -> file.Contents:
        """Give what a model file holds."""
        keep_rows = checked("keep_rows", self.keep_rows, bool)
        learned = self._fitted().to_contents(observations=keep_rows)
        if not keep_rows:
            learned.header["schema"] = _discreet(self.learner_).to_json()
        seed = None if self.random_state is None else self.learner_.random_state
        header = {
            "model": self.saved_name,
            "parameters": {
                "trials": checked("trials", self.trials, Interval | None),
                "bins": checked("bins", self.bins, Bins | None),
                "keep_rows": keep_rows,
                "random_state": seed,
            },
            "learner": self.learner and clone(self.learner).to_contents().header,
            "learned": learned.header,
            "class_prior": self.class_prior_.tolist(),
            "is_named": "feature_names_in_" in vars(self),
            "source": asdict(self.source_),
        }
        return file.Contents(header, learned.arrays)

    @classmethod
    def from_contents(cls, contents: file.Contents) -> Self:
        header, arrays = contents
        model = cls.from_learner(restore(file.Contents(header["learned"], arrays)))
        learner = header["learner"] and restore(file.Contents(header["learner"], {}))
        model.set_params(learner=learner, **header["parameters"])
        checked("keep_rows", model.keep_rows, bool)  # Or it could not be saved again.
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

    def _values(self, X: Any) -> NDArray[np.float64]:
        learner, rows = self._fitted(), as_rows(X, MAX_COLUMNS)
        validate_data(self, rows, reset=False, skip_check_array=True)
        return learner.action_values(rows.set_axis(learner.schema_.names, axis=1))

    def _choice(self) -> Choice:
        prior = tuple(self.class_prior_.tolist())
        return Choice(self.learner_.schema_.actions, "shares", prior=prior)

    def _hold(self, learner: Learner, prior: NDArray[np.float64], target: str) -> None:
        self.classes_ = learner.schema_.action_values
        self.class_prior_ = prior
        self.source_ = Source(target, [*learner.schema_.names, target])
        self.learner_ = learner

    def _fitted(self) -> Learner:
        check_is_fitted(self)
        return self.learner_


def _discreet(learner: Learner) -> Schema:
    """Give the schema without the categories that no rule names, which are private."""
    schema = learner.schema_.present
    try:
        rules = learner.rule_set()
    except ValueError:  # Its rules are not plain data, and may read any bit.
        return schema
    named: dict[str, set[Value]] = {}
    for rule in rules.rules:
        tests = plain(rule.tests)
        parts = *tests, *rule.outputs.values()
        if learner.memory or any(isinstance(part, Opaque | Linear) for part in parts):
            return schema
        for test in tests:
            if (
                isinstance(test, Among)
                and (variable := rules.variables[test.column]).categories
            ):
                labels = (variable.categories[int(value)] for value in test.values)
                named.setdefault(variable.name, set()).update(labels)
    features = list(schema.features)
    for place, feature in enumerate(features):
        if isinstance(feature, Subsets):
            features[place] = feature.keeping(named.get(feature.name, set()))
        elif isinstance(feature, Category) and feature.name not in named:
            features[place] = Subsets(feature.name, ((),) * feature.width)
    return replace(schema, features=tuple(features))
