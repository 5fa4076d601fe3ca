"""A fitted RuleNet. Using it needs neither scikit-learn nor Numba."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulenet.estimators.net.measured import MeasuredRules, blocks
from rulenet.ruleset.conditions import Floats
from rulenet.ruleset.decisions import Choice
from rulenet.ruleset.model import Model
from rulenet.ruleset.ruleset import RuleSet
from rulenet.schema.frames import as_frame, column_names
from rulenet.storage.file import Contents
from rulenet.tables.source import Source


class FittedNet(Model):
    """Predicts and explains. The estimators add fitting, and scikit-learn's checks."""

    learns_from = "table"
    source_: Source
    _measured: MeasuredRules | None = None

    @property
    def has_learned(self) -> bool:
        return self._measured is not None

    def rule_set(self) -> RuleSet:
        return self._fitted().rule_set

    def predict(self, X: Any) -> NDArray[Any]:
        """Give each row's class, or its number."""
        answers: NDArray[Any] = self.rule_set().predict(self._rows(X))
        return answers

    def staged_predict(self, X: Any) -> Iterator[NDArray[Any]]:
        """Predict with the first 1, 2, ... rules, reweighted to stand in for all."""
        stages = self._fitted().staged_scores(self._rows(X))
        return map(self.rule_set().decision.answers, stages)

    def reasons(self, X: Any, top: int = 3) -> list[list[str]]:
        """Give for each row, in words, the `top` reasons for its prediction."""
        return self.rule_set().reasons(self._rows(X), top)

    def explain(self, X: Any) -> pd.DataFrame:
        """Give each row's `prediction` and `score`, and what adds up to that score.

        That is the `bias` and `rules`, a dict from the number of each rule that fires
        to its contribution. `covered` is False where none fires.
        """
        rules, rows, weights = self.rule_set(), self._rows(X), self._fitted().weights
        parts = []
        for block in blocks(len(rows), max(weights.shape)):
            held, scores = rules.strengths(rows[block]), rules.scores(rows[block])
            own = np.zeros(len(held), np.intp)
            if isinstance(rules.decision, Choice) and weights.shape[1] > 1:
                own = rules.decision.places(scores)
            added = held * weights.T[own]
            firing = [
                {rule: amounts[rule] for rule in np.flatnonzero(row).tolist() if rule}
                for row, amounts in zip(held, added.tolist(), strict=True)
            ]
            table = {
                "prediction": rules.decision.answers(scores),
                "score": scores[np.arange(len(own)), own],
                "bias": added[:, 0],
                "rules": firing,
                "covered": held[:, 1:].any(axis=1),
            }
            parts.append(pd.DataFrame(table))
        return pd.concat(parts).set_axis(rows.index)

    def rules(self) -> pd.DataFrame:
        """List the bias, as rule 0, and then the rules, the most telling first."""
        return self._fitted().rules()

    def flat_rules(self, top: int | None = None) -> pd.DataFrame:
        table = self.rules()[: None if top is None else top + 1]
        if "weights" in table:
            weights = pd.DataFrame(
                list(table.pop("weights")), table.index, self.classes_
            )
            table = table.join(weights.fillna(0.0).add_prefix("weight_"))
        return table

    @property
    def classes_(self) -> NDArray[Any]:
        if not isinstance(decision := self.rule_set().decision, Choice):
            raise AttributeError("a model that predicts a number has no classes_")
        return decision.values

    def describe(self, top: int | None = None) -> str:
        """Give the text that `print` shows, or only its first `top` rules."""
        return self._fitted().describe(top)

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the change in predictions when it is shuffled."""
        return self._fitted().importances

    def to_contents(self) -> Contents:
        contents = self._fitted().to_contents()
        contents.header.update(model=self.saved_name, source=asdict(self.source_))
        return contents

    @classmethod
    def from_contents(cls, contents: Contents) -> Self:
        model = cls()
        model._measured = MeasuredRules.from_contents(contents)
        model.source_ = Source(**contents.header["source"])
        return model

    def _fitted(self) -> MeasuredRules:
        if not self._measured:
            raise AttributeError("this model has not been fitted: call fit")
        return self._measured

    def _rows(self, X: Any) -> pd.DataFrame:
        rows, names = as_frame(X), self.rule_set().inputs
        if column_names(rows) != names:
            raise ValueError(f"X should have the columns {names}, in that order")
        return rows.set_axis(names, axis=1)
