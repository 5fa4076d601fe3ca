"""How good predictions are, beside trivial ones."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulenet.ruleset.conditions import Floats
from rulenet.workflows.facts import Estimate, Facts, Remarked, worded
from rulenet.workflows.measures import LEAST_CHANCE, Jackknife, amount, figure, share

Values = NDArray[Any]
RARE = 0.2  # Below this share of the rows, a class barely moves the accuracy.


class Chances(NamedTuple):
    """The probabilities that were given to each class."""

    labels: tuple[Any, ...]
    table: Floats  # A column for each label.
    event: int = 1  # Of two classes, the place of the one that is looked for.
    cut_off: float = 0.5  # The event is predicted above this probability.
    staged: Sequence[Floats] = ()  # The event's, with 0, 1, 2, ... rules.


@dataclass(frozen=True)
class Tested:
    """Rows whose target is known, and what was predicted for them."""

    has_classes: bool
    actual: Values
    predicted: Values
    rivals: dict[str, Values]  # What simpler methods predicted.
    losses: Sequence[float] = ()  # The total with 0, 1, 2, ... rules.
    chances: Chances | None = None
    # Rows with the same number vary together. By default neighbours do, as in a series.
    units: NDArray[np.intp] | None = None
    weights: Floats | None = None

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Pool the folds. A fold that has run out of rules stays as it ended."""
        first, chances = parts[0], [part.chances for part in parts if part.chances]
        pooled = None
        if chances:
            staged = list(map(np.concatenate, _by_stage([c.staged for c in chances])))
            table = np.concatenate([each.table for each in chances])
            pooled = chances[0]._replace(table=table, staged=staged)
        return cls(
            first.has_classes,
            np.concatenate([part.actual for part in parts]),
            np.concatenate([part.predicted for part in parts]),
            {n: np.concatenate([p.rivals[n] for p in parts]) for n in first.rivals},
            list(map(sum, _by_stage([part.losses for part in parts]))),
            pooled,
        )

    @cached_property
    def jackknife(self) -> Jackknife:
        rows = len(self.actual)
        count = 50 if rows <= 20_000 else 20
        blocks = np.arange(rows) * min(count, rows) // rows
        if self.units is not None:
            units = pd.factorize(self.units)[0]
            blocks = (
                np.random.default_rng(0).permutation(units.max() + 1)[units] % count
            )
        return Jackknife(
            blocks, np.ones(rows) if self.weights is None else self.weights
        )

    @cached_property
    def places(self) -> NDArray[np.intp]:
        """The place of each row's class among the labels, or -1 if it has none."""
        assert self.chances
        known = {label: place for place, label in enumerate(self.chances.labels)}
        codes, found = pd.factorize(self.actual)
        return np.array([known.get(label, -1) for label in found])[codes]

    def loss(self, predicted: Values) -> float:
        """Count the wrong classes, or add up the squared errors."""
        weights = self.jackknife.weights
        return float(self._losses(predicted) @ weights / weights.mean())

    def losses_of(self, stages: Iterable[Values]) -> list[float]:
        return [self.loss(predicted) for predicted in stages]

    def score(self, loss: float) -> float:
        """Turn a total loss into the accuracy, or the root mean squared error."""
        rows = len(self.actual)
        return (rows - loss) / rows if self.has_classes else (loss / rows) ** 0.5

    def facts(self, remarks: dict[str, str]) -> Facts:
        """Name the scores. Each rival has a remark that says what it does."""
        rivals = {
            name if self.has_classes else f"{name}_rmse": Remarked(
                self.score(self.loss(predicted)), remarks[name]
            )
            for name, predicted in self.rivals.items()
        }
        with np.errstate(all="ignore"):  # A measure of no rows is NaN, and then None.
            scores = (
                self._of_classes(rivals) if self.has_classes else self._of_numbers()
            )
        return {"tested_rows": len(self.actual)} | scores | rivals

    def _losses(self, predicted: Values) -> Values:
        if self.has_classes:
            return predicted != self.actual
        return np.square(predicted - self.actual)

    def _of_numbers(self) -> Facts:
        mean, centred = self.jackknife.mean, self.actual - self.actual.mean()
        squares = mean(self._losses(self.predicted))
        r2 = amount(squares / (mean(centred**2) - mean(centred) ** 2))
        return {
            "r2": r2 and Estimate(1 - r2.value, 1 - r2.high, 1 - r2.low),
            "mae": amount(mean(np.abs(self.predicted - self.actual))),
            "rmse": amount(squares**0.5),
        }

    def _of_classes(self, rivals: Facts) -> Facts:
        is_right, chances = self.predicted == self.actual, self.chances
        accuracy = share(self.jackknife.mean(is_right), len(is_right))
        if not chances or len(chances.labels) < 2:
            return {"accuracy": accuracy}
        if len(chances.labels) > 2:
            return {"accuracy": accuracy} | rivals | self._of_many(chances)
        rate = (self.places == chances.event).mean()
        if accuracy and rate < RARE:
            label = chances.labels[chances.event]
            remark = f"says little, as only {rate:.1%} are {label}: see auc"
            accuracy = accuracy._replace(remark=remark)
        return self._of_two(chances) | {"accuracy": accuracy}

    def _of_two(self, chances: Chances) -> Facts:
        knife, label = self.jackknife, chances.labels[chances.event]
        given, is_event = chances.table[:, chances.event], self.places == chances.event
        is_called, events = self.predicted == label, int(is_event.sum())
        auc, precision = self._ranking([chances.event])
        recall = share(knife.mean(is_called, is_event), events, f"of {label} are found")
        advice = f"{label} is predicted above this probability"
        if recall and recall.value < 0.5 and chances.cut_off == 0.5:
            advice += "; fit with --recall or --cost to find more"
        rate = knife.mean(is_event)[0]
        return {
            "auc": share(auc, min(events, len(given) - events), "guessing gets 0.5"),
            "average_precision": share(
                precision, events, f"of {label}; guessing gets {rate:.3f}"
            ),
            "log_loss": self._log_loss(chances),
            "calibration_slope": self._calibration(given, is_event),
            "calibration_ratio": amount(
                knife.mean(is_event) / knife.mean(given),
                f"{label} that came, for each one expected",
            ),
            "cut_off": Remarked(chances.cut_off, advice),
            "recall": recall,
            "precision": share(
                knife.mean(is_event, is_called),
                int(is_called.sum()),
                f"of the {is_called.sum():,} predicted {label} are so",
            ),
        }

    def _of_many(self, chances: Chances) -> Facts:
        auc, precision = self._ranking(np.unique(self.places[self.places >= 0]))
        remark, rows = "the mean over the classes", len(self.actual)
        is_best = chances.table.argmax(axis=1) == self.places
        return {
            "auc": share(auc, rows, f"{remark}; guessing gets 0.5"),
            "average_precision": share(precision, rows, remark),
            "log_loss": self._log_loss(chances),
            "calibration_slope": self._calibration(chances.table.max(axis=1), is_best),
        }

    def _ranking(self, places: Iterable[int]) -> Floats:
        """Average the AUC and average precision of each class against the rest."""
        assert self.chances
        found = [
            self.jackknife.ranking(self.chances.table[:, place], is_event)
            for place in places
            if (is_event := self.places == place).any()
        ]
        pairs = np.reshape(found, (-1, 2, self.jackknife.count + 1))
        return np.nansum(pairs, axis=0) / np.isfinite(pairs).sum(axis=0)

    def _log_loss(self, chances: Chances) -> Estimate | None:
        own = chances.table[np.arange(len(self.places)), self.places] * (
            self.places >= 0
        )
        shares = np.bincount(self.places + 1, self.jackknife.weights)
        shares = shares[shares > 0] / shares.sum()
        remark = f"lower is better; guessing gets {shares @ np.log(1 / shares):.3f}"
        return amount(self.jackknife.mean(-np.log(own.clip(LEAST_CHANCE))), remark)

    def _calibration(self, chances: Floats, is_event: Values) -> Estimate | None:
        slope = self.jackknife.calibration_slope(chances, is_event)
        return figure(slope, "1 is right, and less is too sure")


def _by_stage(folds: Sequence[Sequence[Any]]) -> list[list[Any]]:
    stages = range(max(map(len, folds)))
    return [[fold[min(stage, len(fold) - 1)] for fold in folds] for stage in stages]


def against_constant(
    known: pd.Series, y: pd.Series, predicted: Values, has_classes: bool
) -> Tested:
    """Set predictions of `y` beside always giving what is usual in `known`."""
    kind = object if has_classes else float
    constant = np.full(len(y), usual(known, has_classes), kind)
    actual = y.to_numpy(kind)
    return Tested(has_classes, actual, predicted.astype(kind), {"baseline": constant})


def with_cut_off(tested: Tested, cut_off: float) -> Tested:
    """Note a model's cut-off, which is a probability of the second class."""
    if not (chances := tested.chances):
        return tested
    own = cut_off if chances.event else round(1 - cut_off, 12)
    return replace(tested, chances=chances._replace(cut_off=own))


def rarer(y: pd.Series, labels: Sequence[Any]) -> int:
    """Give the place of the rarer of the first two labels: the one to look for."""
    counts = y.value_counts().reindex(list(labels[:2]), fill_value=0).tolist()
    return int(counts[-1] <= counts[0] and len(counts) > 1)


def usual(y: pd.Series, has_classes: bool) -> Any:
    return y.value_counts().index.tolist()[0] if has_classes else float(y.mean())


def constant_remark(y: pd.Series, has_classes: bool) -> dict[str, str]:
    value = usual(y, has_classes)
    words = f"most common class, {value}" if has_classes else f"mean, {worded(value)}"
    return {"baseline": f"always the {words}"}
