"""How badly scores fit a target: its negative log likelihood."""

import math
from abc import ABC, abstractmethod
from copy import copy
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rulenet.estimators.net.conditions import Floats, Singles
from rulenet.estimators.net.sample import Sample


class Fit(NamedTuple):
    """How well scores fit. Arrays have a row for each output."""

    losses: Singles  # Of each row of the sample.
    slopes: Singles  # Downhill.
    curves: Singles

    @property
    def loss(self) -> float:
        return float(self.losses.sum(dtype=np.float64))


class Loss(ABC):
    """The loss on a sample. `wanted` has each row's number, or each class's chance."""

    outputs = 1  # The number of weights that a rule has.
    noise = 1.0  # The variance of a numeric target about its prediction.
    is_calibrated = False  # Whether its own parameters are to stay as they are.
    offset: Singles | None = None  # What rules with fixed weights add to the scores.

    def __init__(self, wanted: NDArray[Any], counts: Floats) -> None:
        self.wanted, self.counts = wanted.astype(np.float32), counts.astype(np.float32)
        self.sizes = (self.wanted @ counts).clip(1e-9)  # Of the classes.

    def __call__(self, scores: Singles, rows: Any = slice(None)) -> Fit:
        if self.offset is not None:
            scores = scores + self.offset[:, rows]
        return self._fit(scores, self.wanted[:, rows], self.counts[rows])

    def aimed_at(self, wanted: NDArray[Any], counts: Floats) -> Self:
        """Give the same kind of loss on other rows."""
        other = copy(self)
        Loss.__init__(other, wanted, counts)
        return other

    def of_guessing(self) -> float:
        """Give the loss without any rule."""
        return float(self.sizes @ np.log(self.sizes.sum() / self.sizes))

    def luck(self, fit: Fit) -> float:
        """Say how much luck can gain, from 0 to 1: less where few rows are missed."""
        scatter = float((fit.slopes**2).sum(axis=0) @ (1 / self.counts))
        return math.sqrt(min(scatter / (float(fit.curves.sum()) + 1e-9), 1))

    def first_bias(self) -> Any:
        return 0.0

    def calibrate(self, scores: Singles, freedom: float) -> None:  # noqa: B027
        """Estimate the loss's own parameters. `freedom` counts the fitted weights."""

    def by_class(self, weights: Floats) -> Floats:
        """Give the weights as a rule set has them."""
        return weights

    @abstractmethod
    def expected(self, scores: Singles) -> Singles:
        """Give what scores predict, in the form of `wanted`."""

    @abstractmethod
    def _fit(self, scores: Singles, wanted: Singles, counts: Singles) -> Fit: ...


class NormalLoss(Loss):
    """For a number, which has been scaled to a variance of 1."""

    def of_guessing(self) -> float:
        return float(self.counts.sum()) / 2 / self.noise

    def luck(self, fit: Fit) -> float:
        return 1.0

    def calibrate(self, scores: Singles, freedom: float) -> None:
        rows, squared = float(self.counts.sum()), 2 * self(scores).loss * self.noise
        self.noise = max(squared / max(rows - 2 * freedom, rows / 4), 1e-6)

    def expected(self, scores: Singles) -> Singles:
        return scores

    def _fit(self, scores: Singles, wanted: Singles, counts: Singles) -> Fit:
        misses, counts = wanted - scores, counts / np.float32(self.noise)
        return Fit(misses[0] ** 2 * counts / 2, misses * counts, counts[None])


class LogisticLoss(Loss):
    """For two classes. The score is the log odds of the second."""

    def expected(self, scores: Singles) -> Singles:
        return softmax(np.vstack([np.zeros_like(scores), scores]))[0]

    def _fit(self, scores: Singles, wanted: Singles, counts: Singles) -> Fit:
        bounded = np.minimum(np.maximum(scores, -30), 30)
        odds = np.exp(bounded)
        chances = odds / (1 + odds)
        losses = np.log1p(odds[0]) - wanted[-1] * bounded[0]
        curves = chances * (1 - chances) * counts
        return Fit(losses * counts, (wanted[-1] - chances) * counts, curves)


class SoftmaxLoss(Loss):
    """For more classes, each with a score of its own."""

    def __init__(self, wanted: NDArray[Any], counts: Floats) -> None:
        super().__init__(wanted, counts)
        self.outputs = len(wanted)

    def first_bias(self) -> Any:
        return np.log((self.sizes + 0.01) / self.sizes.mean())

    def expected(self, scores: Singles) -> Singles:
        return softmax(scores)[0]

    def _fit(self, scores: Singles, wanted: Singles, counts: Singles) -> Fit:
        chances, log_totals = softmax(scores)
        losses = log_totals - np.einsum("kn,kn->n", wanted, scores)
        slopes = wanted - chances
        slopes *= counts
        chances -= chances * chances
        chances *= counts
        return Fit((losses * counts).clip(0), slopes, chances)


class OrdinalLoss(Loss):
    """For ordered classes: the adjacent-category logit model.

    The one score adds to the log odds of each class against the class below it.
    """

    def __init__(self, wanted: NDArray[Any], counts: Floats, ranks: Floats) -> None:
        super().__init__(wanted, counts)
        self.ranks = (ranks - np.median(ranks).round()).astype(np.float32)
        self.biases = np.log(self.sizes / self.sizes.mean() + 1e-3).astype(np.float32)

    def calibrate(self, scores: Singles, freedom: float) -> None:
        shifted = scores if self.offset is None else scores + self.offset
        for _ in range(3):  # Iterative scaling.
            sizes = self.expected(shifted) @ self.counts
            self.biases = self.biases + np.log(
                (self.sizes + 0.01) / (sizes + 0.01), dtype=np.float32
            )

    def by_class(self, weights: Floats) -> Floats:
        weights = weights * self.ranks
        weights[0] += self.biases
        return weights

    def expected(self, scores: Singles) -> Singles:
        return softmax(self.biases[:, None] + self.ranks[:, None] * scores)[0]

    def _fit(self, scores: Singles, wanted: Singles, counts: Singles) -> Fit:
        by_class = self.biases[:, None] + self.ranks[:, None] * scores
        chances, log_totals = softmax(by_class)
        losses = log_totals - np.einsum("kn,kn->n", wanted, by_class)
        means = self.ranks @ chances
        variances = (self.ranks**2 @ chances - means**2).clip(0)
        slopes = (self.ranks @ wanted - means) * counts
        return Fit((losses * counts).clip(0), slopes[None], (variances * counts)[None])


def loss_on(sample: Sample, ranks: Floats | None) -> Loss:
    """Choose the loss for a sample's target. Ordered classes have `ranks`."""
    if not sample.classes:
        return NormalLoss(sample.targets[None], sample.counts)
    wanted = sample.targets == np.arange(max(sample.classes, 2))[:, None]
    if sample.classes <= 2:
        return LogisticLoss(wanted, sample.counts)
    if ranks is None:
        return SoftmaxLoss(wanted, sample.counts)
    return OrdinalLoss(wanted, sample.counts, ranks)


def softmax(scores: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Give the chances of the classes (the rows), and the log of what divides them."""
    highest = scores.max(axis=0)
    chances = scores - highest
    np.exp(np.maximum(chances, -30, out=chances), out=chances)
    totals = chances.sum(axis=0)
    chances /= totals
    return chances, np.log(totals) + highest
