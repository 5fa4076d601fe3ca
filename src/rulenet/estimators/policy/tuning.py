"""Tuning a policy's numbers by an evolution strategy with mirrored samples."""

import numpy as np

from rulenet.estimators.policy.contests import Contest, Referee
from rulenet.estimators.policy.lists import DecisionList, Floats
from rulenet.estimators.policy.regions import Habitat

PAIRS = 7  # Of mirrored samples, in a generation.
LEAST_GENERATIONS, MOST_GENERATIONS = 8, 36  # Between these, one for each number.
LEARNING_RATE = 0.55
LAST_STEP = 0.7  # The last generation's step size, as a share of the first's.
THRESHOLD_STEP = 0.5  # In spreads of the input.


class Neighbourhood:
    """Policies near one policy, in coordinates that all matter about equally.

    A step of 1 in all of them changes each rule's outputs by their usual size.
    """

    def __init__(
        self, policy: DecisionList, habitat: Habitat, adds_terms: bool
    ) -> None:
        self.policy, self.habitat = policy, habitat
        self.regions = habitat.regions(policy)
        is_used = (policy.weights != 0).any(axis=1, keepdims=True) | adds_terms
        self.is_free = np.broadcast_to(is_used, policy.weights.shape)
        terms = np.maximum(is_used.sum(axis=2), 1)
        self.gains = np.array([region.gain for region in self.regions]) / np.sqrt(terms)
        self.bounds = np.array([policy.low, policy.high])
        self.is_test = np.isfinite(self.bounds)
        self.bound_steps = THRESHOLD_STEP * habitat.scale[self.is_test.nonzero()[2]]
        self.dimension = int(self.is_free.sum() + self.is_test.sum())

    def policies(self, points: Floats) -> list[DecisionList]:
        of_weights, of_bounds = np.split(points, [self.is_free.sum()], axis=1)
        changes = np.zeros((len(points), *self.is_free.shape))
        changes[:, self.is_free] = of_weights
        for rule, region in enumerate(self.regions):
            slopes = self.habitat.slopes(changes[:, rule, :, 1:], region)
            # A formula turns about 0, or about the region's edge if 0 is far off.
            edge = 2 * region.spread
            pivot = region.centre - region.centre.clip(-edge, edge)
            changes[:, rule, :, 1:] = slopes
            changes[:, rule, :, 0] -= slopes @ pivot
        weights = self.policy.weights + changes * self.gains[:, :, None] * self.is_free
        bounds = np.tile(self.bounds, (len(points), 1, 1, 1))
        bounds[:, self.is_test] += of_bounds * self.bound_steps
        return list(map(DecisionList, bounds[:, 0], bounds[:, 1], weights, strict=True))


def tune(
    around: Neighbourhood, referee: Referee, step_size: float, episodes: int
) -> Contest[DecisionList]:
    """Move to the weighted mean of the better half, with ever smaller steps."""
    if not around.dimension:
        return around.policy
    means = [np.zeros(around.dimension)]
    generations = min(max(around.dimension, LEAST_GENERATIONS), MOST_GENERATIONS)
    for size in np.geomspace(step_size, LAST_STEP * step_size, generations):
        steps = referee.generator.normal(size=(PAIRS, around.dimension))
        steps = size * np.r_[steps, -steps]
        results = yield referee.games(around.policies(means[-1] + steps), episodes)
        weights = _recombination(referee.merits(results).mean(axis=1))
        means.append(means[-1] + LEARNING_RATE * weights @ steps)
    last_third = np.mean(means[-generations // 3 :], axis=0)  # Its noise cancels.
    return around.policies(last_third[None])[0]


def _recombination(merits: Floats) -> Floats:
    """Weigh by rank as CMA-ES does. Equal merits get equal weights."""
    by_rank = np.log((len(merits) + 1) / 2 / np.arange(1, len(merits) + 1)).clip(0)
    is_tied = merits[:, None] == np.sort(merits)[::-1]
    return is_tied @ by_rank / is_tied.sum(axis=1) / by_rank.sum()
