"""What a RuleNet has learned. Using it needs neither scikit-learn nor Numba."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulenet.checks import Count, checked
from rulenet.estimators.net.columns import Cells, Column
from rulenet.estimators.net.conditions import Condition, strength
from rulenet.estimators.net.wording import literal, say
from rulenet.schema.features import Value

Floats = NDArray[np.float64]
BLOCK_CELLS = 2**22  # Work on so many scores at a time.
LINE_WIDTH = 88


def strengths(
    conditions: tuple[Condition, ...], columns: tuple[Column, ...], rows: pd.DataFrame
) -> Floats:
    """Say how far each condition (a column) holds on each row."""

    @cache
    def cells(column: int) -> Cells:
        return columns[column].read(rows.iloc[:, column])

    return np.array([strength(each, cells, len(rows)) for each in conditions]).T


def softmax(scores: NDArray[Any]) -> NDArray[Any]:
    """Turn rows of scores into chances. A lone score is the second class's log odds."""
    if scores.shape[1] == 1:
        scores = np.hstack([np.zeros_like(scores), scores])
    chances = scores - scores.max(axis=1, keepdims=True)
    np.exp(chances, out=chances)
    chances /= chances.sum(axis=1, keepdims=True)
    return chances


def blocks(rows: int, width: int) -> Iterator[slice]:
    step = max(BLOCK_CELLS // width, 1)
    return (slice(start, start + step) for start in range(0, rows, step))


@dataclass(frozen=True, eq=False)
class RuleSet:
    """Rules whose weights add up to a score. Rule 0 is the bias, which always holds.

    Methods take a DataFrame that has `columns`, in order.
    """

    columns: tuple[Column, ...]
    target: str
    classes: NDArray[Any] | None  # None for regression.
    conditions: tuple[Condition, ...]
    weights: Floats  # A row a rule. One column, or one a class if there are over two.
    overlap: Floats  # The mean product of each two rules' strengths in training.
    precision: Floats  # For regression, the mean target where the rule holds.

    def scores(self, rows: pd.DataFrame) -> Floats:
        return np.concatenate([held @ self.weights for held in self._held(rows)])

    def predict(self, rows: pd.DataFrame) -> NDArray[Any]:
        parts = [self._decide(held @ self.weights) for held in self._held(rows)]
        return np.concatenate(parts)

    def predict_proba(self, rows: pd.DataFrame) -> Floats:
        assert self.classes is not None
        scores = self.scores(rows)
        return softmax(scores) if len(self.classes) > 1 else np.ones_like(scores)

    def staged_predict(self, rows: pd.DataFrame) -> Iterator[NDArray[Any]]:
        """Predict with the first 1, 2, ... rules, reweighted to stand in for all."""
        held = np.concatenate(list(self._held(rows)))
        for end in range(2, len(self.conditions) + 1):
            rest = self.overlap[:end, end:] @ self.weights[end:]
            weights = (
                self.weights[:end] + np.linalg.lstsq(self.overlap[:end, :end], rest)[0]
            )
            parts = blocks(len(held), weights.shape[1])
            yield np.concatenate([self._decide(held[p, :end] @ weights) for p in parts])

    def explain(self, rows: pd.DataFrame) -> pd.DataFrame:
        parts = [self._explain(held) for held in self._held(rows)]
        return pd.concat(parts).set_axis(rows.index)

    def rules(self) -> pd.DataFrame:
        table: dict[str, Any] = {
            "condition": [say(each, self.columns) for each in self.conditions]
        }
        places = self.outcomes(self.weights)
        if self.classes is None:
            table["outcome"] = np.where(self.weights[:, 0] > 0, "higher", "lower")
        else:
            table["outcome"] = self.classes[places]
        table["weight"] = self.weights[np.arange(len(places)), self._own(places)]
        table["coverage"] = self.overlap[0]
        table["mean" if self.classes is None else "precision"] = self.precision
        if self.weights.shape[1] > 1:
            table["weights"] = [self._by_class(rule) for rule in range(len(places))]
        return pd.DataFrame(table).rename_axis("rule")

    def importances(self) -> Floats:
        """Share out each rule's spread of scores among the columns that it tests."""
        variance = (self.overlap.diagonal() - self.overlap[0] ** 2).clip(0)
        weights = self.weights / (np.abs(self.weights).max() or 1)
        if weights.shape[1] > 1:
            weights = weights - weights.mean(axis=1, keepdims=True)
        spreads = np.sqrt(variance) * np.linalg.norm(weights, axis=1)
        shares = np.zeros(len(self.columns))
        for condition, spread in zip(self.conditions, spreads, strict=True):
            for test in condition:
                shares[test.column] += spread / len(condition)
        return shares / (shares.sum() or 1)

    @staticmethod
    def outcomes(scores: Floats) -> NDArray[np.intp]:
        """Give the place of the class that each row of scores favours."""
        if scores.shape[1] == 1:
            return (scores[:, 0] > 0).astype(np.intp)
        return scores.argmax(axis=1)

    def __str__(self) -> str:
        return self.describe()

    def describe(self, top: int | None = None) -> str:
        """Write out the whole model, or only the bias and the first `top` rules."""
        top = checked("top", top, Count | None)
        rules = self.rules().iloc[: None if top is None else top + 1]
        is_wide = self.weights.shape[1] > 1
        table = {"rule": [str(number) for number in rules.index]}
        if not is_wide:
            table["weight"] = [_signed(weight) for weight in rules["weight"]]
        table["coverage"] = [f"{share:.1%}" for share in rules["coverage"]]
        if self.classes is None:
            table["mean"] = [f"{mean:.4g}" for mean in rules["mean"]]
        else:
            table["precision"] = [f"{share:.1%}" for share in rules["precision"]]
        padded = [
            [cell.rjust(max(map(len, [name, *cells]))) for cell in (name, *cells)]
            for name, cells in table.items()
        ]
        head, *starts = ["  ".join(cells) for cells in zip(*padded, strict=True)]
        lines = [*self._preamble(), "", f"{head}  condition"]
        for start, rule in zip(starts, rules.to_dict("records"), strict=True):
            arrow = "" if self.classes is None else f" -> {literal(rule['outcome'])}"
            lines.append(f"{start}  {rule['condition']}{arrow}")
            if is_wide:
                lines += _wrapped(rule["weights"])
        if more := len(self.conditions) - len(rules):
            lines.append(f"and {more} more")
        return "\n".join(lines)

    def _preamble(self) -> list[str]:
        count = len(self.conditions) - 1
        lines = [
            f"{count} rule{'s' * (count != 1)} for {literal(self.target)}. "
            "Add up the weights of the rules that hold."
        ]
        labels = [] if self.classes is None else self.classes.tolist()
        if len(labels) == 2:
            no, yes = map(literal, labels)
            lines.append(f"A sum above 0 predicts {yes}, and any other {no}.")
        elif len(labels) > 2:
            lines.append("The class with the highest sum is predicted.")
        if any(getattr(t, "margin", 0) for each in self.conditions for t in each):
            lines += [
                "A test with ± holds in part: from 0 to 1 evenly across the ±, and by",
                "half on a missing cell. Multiply the rule's weight by each such part.",
            ]
        return lines

    def _held(self, rows: pd.DataFrame) -> Iterator[Floats]:
        for column, (_, cells) in zip(self.columns, rows.items(), strict=True):
            if column.categories is None:
                column.read(cells)  # Bad cells are refused, also where no rule looks.
        for part in blocks(len(rows), max(self.weights.shape)):
            yield strengths(self.conditions, self.columns, rows.iloc[part])

    def _decide(self, scores: Floats) -> NDArray[Any]:
        if self.classes is None:
            return scores[:, 0]
        return self.classes[self.outcomes(scores)]

    def _own(self, places: NDArray[np.intp]) -> NDArray[np.intp]:
        """Give the column of weights that speaks for each class."""
        return places.clip(max=self.weights.shape[1] - 1)

    def _explain(self, held: Floats) -> pd.DataFrame:
        scores = held @ self.weights
        own = self._own(self.outcomes(scores))
        parts = held * self.weights.T[own]
        firing = [
            {rule: part[rule] for rule in np.flatnonzero(row).tolist() if rule}
            for row, part in zip(held, map(np.ndarray.tolist, parts), strict=True)
        ]
        return pd.DataFrame(
            {
                "prediction": self._decide(scores),
                "score": scores[np.arange(len(own)), own],
                "bias": parts[:, 0],
                "rules": firing,
                "covered": held[:, 1:].any(axis=1),
            }
        )

    def _by_class(self, rule: int) -> dict[Value, float]:
        """List a rule's weights other than 0. The bias names every class."""
        assert self.classes is not None
        weights = self.weights[rule]
        order = np.argsort(-weights, kind="stable")
        pairs = zip(self.classes[order].tolist(), weights[order].tolist(), strict=True)
        return {label: weight for label, weight in pairs if weight or not rule}


def _signed(weight: float) -> str:
    return f"{'+' * (weight >= 0)}{literal(weight + 0.0)}"


def _wrapped(weights: dict[Value, float]) -> list[str]:
    """List weights by class, on indented lines that never split a label."""
    lines: list[str] = []
    for label, weight in weights.items():
        entry = f"  {literal(label)}: {_signed(weight)}"
        if not lines or len(lines[-1] + entry) > LINE_WIDTH:
            lines.append(" " * 6)
        lines[-1] += entry
    return lines
