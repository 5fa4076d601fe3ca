"""How good predictions are, beside trivial ones."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulenet.workflows.facts import Facts, Remarked, worded

Values = NDArray[Any]


@dataclass(frozen=True)
class Tested:
    """Rows whose target is known, and what was predicted for them."""

    has_classes: bool
    actual: Values
    predicted: Values
    rivals: dict[str, Values]  # What simpler methods predicted.
    losses: Sequence[float] = ()  # The total with 0, 1, 2, ... rules.

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Pool the folds. A fold that has run out of rules keeps its last loss."""
        first, stages = parts[0], max(len(part.losses) for part in parts)
        return cls(
            first.has_classes,
            np.concatenate([part.actual for part in parts]),
            np.concatenate([part.predicted for part in parts]),
            {n: np.concatenate([p.rivals[n] for p in parts]) for n in first.rivals},
            [
                sum(part.losses[min(stage, len(part.losses) - 1)] for part in parts)
                for stage in range(stages)
            ],
        )

    def loss(self, predicted: Values) -> float:
        """Count the wrong classes, or add up the squared errors."""
        if self.has_classes:
            return float((predicted != self.actual).sum())
        return float(np.square(predicted - self.actual).sum())

    def losses_of(self, stages: Iterable[Values]) -> list[float]:
        return [self.loss(predicted) for predicted in stages]

    def score(self, loss: float) -> float:
        """Turn a total loss into the accuracy, or the root mean squared error."""
        rows = len(self.actual)
        return (rows - loss) / rows if self.has_classes else (loss / rows) ** 0.5

    def facts(self, remarks: dict[str, str]) -> Facts:
        """Name the scores. Each rival has a remark that says what it does."""
        loss = self.loss(self.predicted)
        facts: Facts = {"tested_rows": len(self.actual)}
        if self.has_classes:
            facts["accuracy"] = self.score(loss)
        else:
            spread = self.loss(self.actual.mean())
            facts["r2"] = 1 - loss / spread if spread else None
            facts["mae"] = float(np.abs(self.predicted - self.actual).mean())
            facts["rmse"] = self.score(loss)
        for name, predicted in self.rivals.items():
            label = name if self.has_classes else f"{name}_rmse"
            facts[label] = Remarked(self.score(self.loss(predicted)), remarks[name])
        return facts


def against_constant(
    known: pd.Series, y: pd.Series, predicted: Values, has_classes: bool
) -> Tested:
    """Set predictions of `y` beside always giving what is usual in `known`."""
    kind = object if has_classes else float
    constant = np.full(len(y), usual(known, has_classes), kind)
    actual = y.to_numpy(kind)
    return Tested(has_classes, actual, predicted.astype(kind), {"baseline": constant})


def usual(y: pd.Series, has_classes: bool) -> Any:
    return y.value_counts().index.tolist()[0] if has_classes else float(y.mean())


def constant_remark(y: pd.Series, has_classes: bool) -> dict[str, str]:
    value = usual(y, has_classes)
    words = f"most common class, {value}" if has_classes else f"mean, {worded(value)}"
    return {"baseline": f"always the {words}"}
