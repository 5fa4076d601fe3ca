"""RuleNets that can be fitted without scikit-learn, which is slow to import."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd

from rulenet.checks import Amount, Rate, Seed, Within, checked, unknown
from rulenet.estimators.labels import target_name
from rulenet.estimators.net import arguments, cut_offs
from rulenet.estimators.net.conditions import Floats
from rulenet.estimators.net.editing import Edits, RuleName, edited
from rulenet.estimators.net.learning import Limits, learn, one_thread
from rulenet.estimators.net.measured import MeasuredRules
from rulenet.estimators.net.model import FittedNet
from rulenet.estimators.net.training_set import Target, TrainingSet
from rulenet.estimators.progress import Progress
from rulenet.ruleset.decisions import Choice
from rulenet.ruleset.ruleset import RuleSet
from rulenet.schema.frames import as_frame, column_names
from rulenet.storage.file import Contents
from rulenet.tables.source import Source

Label = str | int | float
KINDS: dict[str, Any] = {
    "max_rules": Annotated[int, Within(1, 500)],
    "max_tests": Annotated[int, Within(1, 16)],
    "soft": bool,
    "monotone": dict | None,
    "class_weight": Literal["balanced"] | dict | None,
    "costs": dict | None,
    "recall": dict | None,
    "cut_off": Annotated[float, Within(cut_offs.LEAST, 1 - cut_offs.LEAST)] | None,
    "warm_start": bool,
    "random_state": Seed | None,
}
# What the values of each dict must be.
ENTRIES: dict[str, Any] = {
    "monotone": Annotated[int, Within(-1, 1)],
    "class_weight": Amount,
    "costs": Annotated[float, Within(0, 10**15, above=True)],
    "recall": Rate,
}


@dataclass(kw_only=True, eq=False, repr=False)
class TrainableNet(FittedNet):
    """What classifiers and regressors share. Parameters are checked when used."""

    max_rules: int = 30
    max_tests: int = 5
    soft: bool = True
    monotone: Mapping[str | int, int] | None = None
    warm_start: bool = False
    random_state: int | np.random.RandomState | None = None

    _target: ClassVar[str]  # The name of `y`, unless it has its own.

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        progress: Progress | None = None,
    ) -> Self:
        """Learn rules, calling `progress(steps done, total)` on the way.

        Only the ratios of the weights matter. Rows with the same label in `groups`,
        such as one patient's visits, count for less as far as they repeat each other.
        After Ctrl-C the estimator holds the rules found so far.
        """
        settings = self._settings()
        seed = settings["random_state"]
        if isinstance(self.random_state, np.random.RandomState):
            seed = self.random_state.randint(2**31)
        old = self.rule_set() if self.warm_start and self.has_learned else None
        data, keep = self._begin(X, y, sample_weight, groups, old)
        directions = arguments.directions(settings["monotone"], data)
        sizes = settings["max_rules"], settings["max_tests"], settings["soft"]
        with one_thread():
            learn(data, Limits(*sizes, directions), seed, old, keep, progress)
        return self

    def refit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        rules: str | Sequence[str] | None = None,
        drop: Sequence[RuleName] = (),
        add: Sequence[str] = (),
        fix: Mapping[RuleName, float] | Sequence[RuleName] = (),
        groups: Any = None,
    ) -> Self:
        """Change the rules as you say, and fit their weights afresh.

        Args:
            rules: The printed model after your edits, or a list of conditions. By
                default, the present rules.
            drop: Rules to leave out, by number or by condition.
            add: Conditions of new rules.
            fix: Rules that keep their weights, or a dict from each to its weight.
        """
        old = self.rule_set() if self.has_learned else None
        data, keep = self._begin(X, y, sample_weight, groups, old)
        directions = arguments.directions(self._settings()["monotone"], data)
        edits = Edits(rules, drop, add, fix)
        with one_thread():
            keep(edited(old, edits, data, directions))
        return self

    def to_contents(self) -> Contents:
        contents = super().to_contents()
        contents.header["parameters"] = {  # JSON would turn a dict's keys into text.
            name: list(value.items()) if isinstance(value, dict) else value
            for name, value in self._settings().items()
        }
        contents.header["is_named"] = "feature_names_in_" in vars(self)
        return contents

    @classmethod
    def from_contents(cls, contents: Contents) -> Self:
        model = super().from_contents(contents)
        for name, value in contents.header["parameters"].items():
            if name not in model.get_params():
                raise unknown("parameter", name, model.get_params())
            setattr(model, name, dict(value) if isinstance(value, list) else value)
        model._settings()
        if isinstance(model, NetClassifier) != isinstance(
            model.rule_set().decision, Choice
        ):
            raise ValueError("its rules are those of another kind of model")
        model.n_features_in_ = len(names := model.rule_set().inputs)
        if checked("is_named", contents.header["is_named"], bool):
            model.feature_names_in_ = np.array(names, object)
        return model

    def _settings(self) -> dict[str, Any]:
        """Check the parameters, and give them as plain values."""
        given = self.get_params()
        if isinstance(self.random_state, np.random.RandomState):
            given["random_state"] = None
        settings = {n: checked(n, given[n], KINDS[n]) for n in KINDS if n in given}
        for name, entries in settings.items():
            if isinstance(entries, dict):
                settings[name] = {
                    checked(f"a key of {name}", key, Label): checked(
                        f"a value of {name}", value, ENTRIES[name]
                    )
                    for key, value in entries.items()
                }
        return settings

    def _begin(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, old: RuleSet | None
    ) -> tuple[TrainingSet, Callable[[MeasuredRules], None]]:
        """Read the arguments. Also give the function that keeps a result.

        Until that is called the estimator is unchanged, so bad input loses nothing.
        """
        rows = self._rows(X) if old else self._new_rows(X)
        weights = arguments.row_weights(sample_weight, len(rows))
        name = old.target if old else target_name(y, self._target)
        target = self._read_target(self._column(y), name, weights, old is not None)
        data = arguments.training_set(rows, target, weights, groups, old)

        def keep(measured: MeasuredRules) -> None:
            if not old:
                self._note_columns(rows)
                self.source_ = Source(name, [*column_names(rows), name])
            self._keep(measured, data)

        return data, keep

    def _read_target(self, y: Any, name: str, weights: Floats, goes_on: bool) -> Target:
        raise NotImplementedError

    def _keep(self, measured: MeasuredRules, data: TrainingSet) -> None:
        self._measured = measured

    def _new_rows(self, X: Any) -> pd.DataFrame:
        return as_frame(X, arguments.MAX_COLUMNS)

    def _column(self, y: Any) -> Any:
        return y

    def _note_columns(self, rows: pd.DataFrame) -> None:
        self.n_features_in_ = rows.shape[1]
        vars(self).pop("feature_names_in_", None)
        if all(isinstance(name, str) for name in rows.columns):
            self.feature_names_in_ = np.array(rows.columns, object)


@dataclass(kw_only=True, eq=False, repr=False)
class NetClassifier(TrainableNet):
    """`RuleNetClassifier`, but for scikit-learn's checks and methods."""

    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None
    costs: Mapping[Any, float] | None = None
    recall: Mapping[Any, float] | None = None
    cut_off: float | None = None

    _target = "class"

    @property
    def cut_off_(self) -> float:
        return self._choice().cut_off

    def predict_proba(self, X: Any) -> Floats:
        """Give each class's probability: the softmax of the scores."""
        return self.rule_set().predict_proba(self._rows(X))

    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """Give the probabilities from the first 1, 2, ... rules."""
        return map(
            self._choice().probabilities, self._fitted().staged_scores(self._rows(X))
        )

    def decision_function(self, X: Any) -> Floats:
        """Give each class's score or, with two, the log odds of the second."""
        scores = self.rule_set().scores(self._rows(X))
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def _choice(self) -> Choice:
        decision = self.rule_set().decision
        assert isinstance(decision, Choice)
        return decision

    def _read_target(self, y: Any, name: str, weights: Floats, goes_on: bool) -> Target:
        settings, known = self._settings(), self.classes_ if goes_on else None
        target = arguments.class_target(
            y, name, weights, known, settings["class_weight"]
        )
        cut_offs.check(settings, target)
        return target

    def _keep(self, measured: MeasuredRules, data: TrainingSet) -> None:
        rules = cut_offs.applied(self._settings(), measured.rule_set, data)
        self._measured = replace(measured, rule_set=rules)


class NetRegressor(TrainableNet):
    """`RuleNetRegressor`, but for scikit-learn's checks and methods."""

    _target = "target"

    def _read_target(self, y: Any, name: str, weights: Floats, goes_on: bool) -> Target:
        return arguments.number_target(y, name, len(weights))


# Their files open as the estimators.
NetClassifier.saved_name, NetRegressor.saved_name = (
    "RuleNetClassifier",
    "RuleNetRegressor",
)


def new_net(has_classes: bool, **parameters: Any) -> NetClassifier | NetRegressor:
    family = NetClassifier if has_classes else NetRegressor
    for name in parameters.keys() - (known := family().get_params()):
        raise unknown(f"{family.saved_name} parameter", name, known)
    return family(**parameters)
