"""The output layer: the weights that suit given rules, and what a rule is worth."""

from collections.abc import Iterable
from copy import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulenet.estimators.net.conditions import Floats, Singles
from rulenet.estimators.net.losses import Fit, Loss

FEW_OUTPUTS = 10  # Up to here, each output has its own curvature matrix.
BIAS_RIDGE = 1e-3


class Layer:
    """Weights over the strengths of rules, the first of which is the bias.

    The cost is the loss plus a ridge penalty, whose size each weight has for itself.
    """

    def __init__(
        self, loss: Loss, held: Singles, ridges: Singles, weights: Singles
    ) -> None:
        self.loss, self.held, self.ridges = loss, held, ridges
        self.weights, self.scores = weights, weights.T @ held
        self.fit = loss(self.scores)
        self.cost = self._cost(self.fit, weights)

    @classmethod
    def of(cls, loss: Loss, held: Iterable[NDArray[Any]], ridge: float) -> Layer:
        """Begin with a bias, and weights of 0 for rules that hold as `held` says."""
        rows = np.array([np.ones_like(loss.counts), *held], np.float32)
        ridges = np.full((len(rows), loss.outputs), ridge, np.float32)
        ridges[0] = BIAS_RIDGE
        weights = np.zeros_like(ridges)
        weights[0] = loss.first_bias()
        return cls(loss, rows, ridges, weights)

    def refit(self, steps: int, tolerance: float = 0.05) -> Layer:
        """Take Newton steps. Those of several outputs are made conjugate."""
        is_single = self.loss.outputs == 1
        direction = last = last_slope = np.zeros_like(self.weights)
        for step in range(steps if is_single else 2 * steps):
            slope = self.held @ self.fit.slopes.T - self.ridges * self.weights
            if is_single or step % 4 == 0:
                self._invert()
            newton = self._solve(slope)
            promise = float(np.vdot(newton, slope))
            if promise < tolerance:
                break
            if is_single or step % 4 == 0:
                direction = newton
            else:
                keep = np.vdot(newton, slope - last_slope) / np.vdot(last, last_slope)
                direction = newton + max(float(keep), 0) * direction
            last, last_slope = newton, slope
            if not self._move(direction, float(np.vdot(direction, slope))):
                break
        return self

    def gains(self, held: Singles, ridges: Singles) -> tuple[Floats, Singles]:
        """Estimate the cost that each new rule would remove, once all are refitted.

        Also give the weights that the rules would have, a row for each output.
        """
        weighted = held * self._curves[:, None]
        shared = weighted @ self.held.T
        own = np.einsum("kcn,cn->kc", weighted, held)
        spanned = shared @ self._inverse
        spare = (own - (spanned * shared).sum(axis=2)).clip(0)
        if len(spare) < self.loss.outputs:
            rest = held - spanned[0] @ self.held
            spare = self.fit.curves @ (rest * rest).T
            spare += (spanned[0] ** 2 @ self.ridges).T
        unfitted = self.held @ self.fit.slopes.T - self.ridges * self.weights
        slopes = self.fit.slopes @ held.T - (spanned @ unfitted.T[:, :, None])[:, :, 0]
        weights = slopes / (spare + ridges)
        return (slopes * weights).sum(axis=0, dtype=np.float64) / 2, weights

    def variances(self) -> Singles:
        """Estimate how uncertain each weight is."""
        if len(self._inverse) == self.loss.outputs:
            return self._inverse.diagonal(axis1=1, axis2=2).T
        own = (self.held * self.held) @ self.fit.curves.T + self.ridges
        crowding = self._inverse[0].diagonal() * own.mean(axis=1)
        return np.minimum(crowding[:, None] / own, 1 / self.ridges)

    def left_out_scores(self) -> Singles:
        """Estimate each row's one score had it been left out, by a Newton step."""
        spreads = np.einsum("rn,rn->n", self._inverse[0] @ self.held, self.held)
        spreads /= self.loss.counts.clip(1)  # Of equal rows, only one is left out.
        leverages = (spreads * self.fit.curves).clip(max=0.95)
        return self.scores - spreads * self.fit.slopes / (1 - leverages)

    def freedom(self) -> float:
        """Count the weights that the rows determine, rather than the penalty."""
        return float((1 - self.ridges * self.variances())[1:].clip(0).sum())

    def worths(self) -> Floats:
        """Estimate the cost that dropping each rule would add."""
        return (self.weights**2 / self.variances()).sum(axis=1, dtype=np.float64) / 2

    def without(self, rule: int) -> Layer:
        """Drop a rule, and let the others make up for it."""
        self._invert()
        shares = self._inverse[:, rule] / self._inverse[:, rule, rule, None]
        kept = np.arange(len(self.held)) != rule
        weights = self.weights - shares.T * self.weights[rule]
        return Layer(self.loss, self.held[kept], self.ridges[kept], weights[kept])

    def plus(self, held: Singles, ridge: float) -> Layer:
        larger = copy(self)
        larger.held = np.concatenate([self.held, held[None]])
        zeros = np.zeros_like(self.weights[:1])
        larger.ridges = np.concatenate([self.ridges, zeros + np.float32(ridge)])
        larger.weights = np.concatenate([self.weights, zeros])
        return larger

    def _cost(self, fit: Fit, weights: Singles) -> float:
        return fit.loss + float(np.vdot(self.ridges * weights, weights)) / 2

    def _invert(self) -> None:
        curves, ridges = self.fit.curves, self.ridges.T
        if len(curves) > FEW_OUTPUTS:
            curves, ridges = curves.mean(axis=0)[None], ridges.mean(axis=0)[None]
        roots = self.held * np.sqrt(curves[:, None])  # A square takes half the time.
        matrices = (roots @ roots.mT).astype(np.float64)
        diagonals = matrices.reshape(len(matrices), -1)[:, :: len(self.held) + 1]
        diagonals += ridges + 1e-5 * diagonals  # Against rounding errors.
        self._curves, self._inverse = curves, np.linalg.inv(matrices).astype(np.float32)

    def _solve(self, slope: Singles) -> Singles:
        return (self._inverse @ slope.T[:, :, None])[:, :, 0].T

    def _move(self, direction: Singles, promise: float) -> bool:
        change, length = direction.T @ self.held, 1.0
        if self.loss.outputs > 1:
            chances = self.loss.wanted - self.fit.slopes / self.loss.counts
            moved = chances * change
            variance = np.einsum("kn,kn->n", moved, change) - moved.sum(axis=0) ** 2
            penalty = np.vdot(self.ridges * direction, direction)
            length = promise / float(variance.clip(0) @ self.loss.counts + penalty)
        for _ in range(12):
            weights = self.weights + length * direction
            scores = self.scores + length * change
            fit = self.loss(scores)
            if (cost := self._cost(fit, weights)) < self.cost:
                self.weights, self.scores = weights, scores
                self.fit, self.cost = fit, cost
                return True
            length /= 3
        return False


def is_twin(held: Singles, others: Singles, correlation: float) -> bool:
    """Say whether a rule all but repeats another, or its opposite. The bias leads."""
    centred, others = held - held.mean(), others[1:]
    spreads = np.einsum("rn,rn->r", others, others) - others.sum(axis=1) ** 2 / len(
        held
    )
    limits = correlation**2 * spreads * (centred @ centred)
    return bool(((others @ centred) ** 2 >= limits).any())
