"""What each leaf predicts, where values vary smoothly with real inputs.

Within a leaf, a value then changes far more with the inputs than with the action. A
slope that the actions share takes that change out, so that they can be compared. The
slopes serve the review only: a rule keeps the predictions at the centre of its steps.
"""

import numpy as np

from rulenet.compiled.jit import kernel
from rulenet.conditions.base import NOBODY
from rulenet.core.loop import Floats
from rulenet.systems.discovery.replay import Actions, Steps
from rulenet.systems.discovery.values import LeafEstimates, estimate
from rulenet.tasks.base import Indices

RIDGE = 0.003


def look_back(steps: Steps, discount: float, trace_decay: float) -> Floats:
    """Give each step's payoff, as Peng's λ-return."""
    _look_back(steps, discount, trace_decay, payoffs := np.zeros(len(steps.actions)))
    return payoffs


@kernel
def _look_back(steps: Steps, discount: float, decay: float, payoffs: Floats) -> None:
    for row in range(len(payoffs) - 1, -1, -1):
        payoffs[row] = steps.rewards[row]
        if steps.leads_on[row]:
            ahead = steps.values[row + 1]
            if steps.actions[row + 1] != NOBODY:
                ahead += decay * (payoffs[row + 1] - ahead)
            payoffs[row] += discount * ahead


def fit(
    leaves: Indices,
    shape: tuple[int, int],
    steps: Steps,
    numbers: Floats,
    payoffs: Floats,
) -> tuple[LeafEstimates, Floats]:
    """Fit a tree's leaves to standardised `numbers`, as in an analysis of covariance.

    Also give what the tree then expects of each step and action.
    """
    terms = np.column_stack([numbers, payoffs])
    nodes, width = shape[0], terms.shape[1]
    counts, sums = np.zeros((*shape, 1)), np.zeros((*shape, width))
    products, limits = np.zeros((nodes, width, width)), np.zeros((nodes, 2))
    limits[:] = payoffs.max(), payoffs.min()
    _sum_up(leaves, steps.actions, terms, counts, sums, products, limits)
    products -= np.einsum("nai,naj->nij", sums, sums / np.maximum(counts, 1))
    diagonal = np.einsum("nii->ni", products)
    diagonal += RIDGE * (diagonal + 1)
    slopes = np.linalg.solve(products[:, :-1, :-1], products[:, :-1, -1:])[..., 0]
    centres = sums.sum(axis=1)[:, :-1] / np.maximum(counts.sum(axis=1), 1)
    rises = np.einsum("ri,ri->r", slopes.take(leaves, 0), numbers)
    rises -= (slopes * centres).sum(axis=1)[leaves]
    estimates = estimate(leaves, steps, payoffs - rises, shape)[0].estimates
    # Values stay among the payoffs that a leaf has seen, so that none runs away.
    lowest, highest = limits.T - estimates.predictions.max(axis=1)
    rises = rises.clip(lowest[leaves], highest[leaves])
    return estimates, estimates.predictions.take(leaves, 0) + rises[:, None]


@kernel
def _sum_up(
    leaves: Indices,
    actions: Actions,
    terms: Floats,
    counts: Floats,
    sums: Floats,
    products: Floats,
    limits: Floats,
) -> None:
    for row in range(len(leaves)):
        leaf, action = leaves[row], actions[row]
        if action != NOBODY:
            counts[leaf, action, 0] += 1
            limits[leaf, 0] = min(limits[leaf, 0], terms[row, -1])
            limits[leaf, 1] = max(limits[leaf, 1], terms[row, -1])
            for one in range(terms.shape[1]):
                sums[leaf, action, one] += terms[row, one]
                for other in range(terms.shape[1]):
                    products[leaf, one, other] += terms[row, one] * terms[row, other]
