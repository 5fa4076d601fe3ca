"""Using a fitted RuleNet, which needs neither scikit-learn nor Numba."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulenet.estimators.net import saving
from rulenet.estimators.net.columns import Column
from rulenet.estimators.net.model import RuleSet
from rulenet.storage.file import Contents
from rulenet.tables.source import Source


class Predictor:
    """Predicts and explains. The estimators add fitting, and take rows in any form."""

    rule_set_: RuleSet
    source_: Source

    def predict(self, X: Any) -> NDArray[Any]:
        """Give each row's most probable class, or its number."""
        return self._fitted().predict(self._rows(X))

    def staged_predict(self, X: Any) -> Iterator[NDArray[Any]]:
        """Predict with the first 1, 2, ... rules, reweighted to stand in for all."""
        return self._fitted().staged_predict(self._rows(X))

    def rules(self) -> pd.DataFrame:
        """List the bias, as rule 0, and then the rules, the most telling first."""
        return self._fitted().rules()

    def describe(self, top: int | None = None) -> str:
        """Give the text that `print` shows, or only its first `top` rules."""
        return self._fitted().describe(top)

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

    def __str__(self) -> str:
        return str(self.rule_set_) if hasattr(self, "rule_set_") else repr(self)

    def _fitted(self) -> RuleSet:
        return self.rule_set_

    def _rows(self, X: Any) -> pd.DataFrame:
        names = [column.name for column in self.columns_]
        if list(X.columns) != names:
            raise ValueError(f"X should have the columns {names}, in that order")
        return X


class ClassPredictor(Predictor):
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


def restore_predictor(contents: Contents) -> Predictor:
    rule_set = saving.from_contents(contents)
    model = Predictor() if rule_set.classes is None else ClassPredictor()
    model.rule_set_, model.source_ = rule_set, Source(**contents.header["source"])
    return model
