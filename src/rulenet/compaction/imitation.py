"""Imitation: linear formulas that are fitted to what a teacher does."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy from scipy.optimize import minimize

from rulenet.ruleset.decisions import softmax

Floats = NDArray[np.float64]
RIDGE = 1e-6
MAX_ROWS = 5000  # That a fit reads.


class Demonstration(NamedTuple):
    """States, and what the teacher does in each."""

    states: Floats
    targets: Floats  # [state, output]: a 1 for the chosen action, or else amounts.


class Misfit(NamedTuple):
    """How far outputs are from their targets."""

    loss: float
    gradient: Floats  # [state, output]
    curvature: Floats  # [state]


Loss = Callable[[Floats, Floats], Misfit]


def choice_loss(scores: Floats, targets: Floats) -> Misfit:
    """The log loss of a softmax."""
    chances = softmax(scores)[:, -scores.shape[1] :]
    loss = -np.log((chances * targets).sum(axis=1) + 1e-300).sum()
    return Misfit(loss, chances - targets, (chances * (1 - chances)).mean(axis=1))


def amount_loss(amounts: Floats, targets: Floats) -> Misfit:
    """Squared error, for amounts that are clipped to ±1: to go beyond costs nothing."""
    is_clipped = (np.abs(np.abs(targets) - 1) < 1e-6) & (amounts * targets > 1)
    misses = np.where(is_clipped, 0, amounts - targets)
    return Misfit((misses**2).sum() / 2, misses, 1 - is_clipped.mean(axis=1))


def fit_formulas(shown: Demonstration, loss: Loss) -> Floats:
    """Give a formula for each output: a constant, and then a slope for each input."""
    centre, spread = shown.states.mean(axis=0), shown.states.std(axis=0)
    spread[spread < 1e-12 * np.abs(centre) + 1e-300] = 1
    rows = np.c_[np.ones(len(shown.states)), (shown.states - centre) / spread]
    shape = shown.targets.shape[1], rows.shape[1]

    def objective(flat: Floats) -> tuple[float, Floats]:
        misfit = loss(rows @ flat.reshape(shape).T, shown.targets)
        gradient = (misfit.gradient.T @ rows).ravel() / len(rows) + RIDGE * flat
        return misfit.loss / len(rows) + RIDGE * float(flat @ flat) / 2, gradient

    start = np.zeros(shape).ravel()
    best = minimize(
        objective, start, jac=True, method="L-BFGS-B", options={"maxiter": 100}
    )
    weights: Floats = best.x.reshape(shape)
    weights[:, 1:] /= spread
    weights[:, 0] -= weights[:, 1:] @ centre
    return weights


def imitate[Student](
    shown: Demonstration,
    fit: Callable[[Demonstration], Student],
    practise: Callable[[Student], Demonstration],
) -> Iterator[Student]:
    """Give ever better students, by DAgger (Ross, Gordon and Bagnell, 2011).

    A student strays to states that its teacher never meets. `practise` lets it play,
    and asks the teacher about those states. The next student is fitted to them too.
    """
    while True:
        stride = -(-len(shown.states) // MAX_ROWS)
        student = fit(Demonstration(*(rows[::stride] for rows in shown)))
        pairs = zip(shown, practise(student), strict=True)
        shown = Demonstration(*map(np.concatenate, pairs))
        yield student
