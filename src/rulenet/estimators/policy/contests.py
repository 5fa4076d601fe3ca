"""Comparing policies on few episodes. Rivals always play the same seeds.

A contest is a generator. It yields the games that it wants played, and is sent their
results. So the same code runs in an environment and in a simulator of it.
"""

import math
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from rulenet.estimators.policy.lists import DecisionList, Floats, Indices

FIRST_SEED = 10**6  # Lower seeds are left for users to test on.
GLIMPSES = 16  # States that are kept of each episode, evenly spaced.
# One more number in a policy must add these shares of the return's standard
# deviation, and of all that has been gained since the first random policies.
PRICE_IN_NOISE, PRICE_IN_GAIN = 0.005, 0.0002
SURE_WIN, SURE_LOSS = 3.0, -1.5  # Standard errors, at which a duel ends early.
# Rivals whose returns differ by under this share of what has been gained are told apart
# by how often they fail, which takes so many episodes to see.
CLOSE, CLOSE_DUEL = 0.01, 64


class Games(NamedTuple):
    """Each policy is to play each seed."""

    policies: Sequence[DecisionList]
    seeds: Indices
    horizon: int  # Steps, after which an episode is cut short.


class Outcomes(NamedTuple):
    """Each field has a row for each policy, and in it an entry for each seed."""

    returns: Floats
    steps: Floats
    best_reward: Floats
    is_blank: Floats  # 1 if all rewards were 0, or all equal until time ran out.
    glimpses: Floats  # [policy, seed, glimpse, input]

    def of(self, policies: Indices | list[int]) -> Self:
        return type(self)(*(field[policies] for field in self))

    def then(self, later: Outcomes) -> Self:
        """Add more seeds."""
        pairs = zip(self, later, strict=True)
        return type(self)(*(np.concatenate(pair, axis=1) for pair in pairs))

    @property
    def is_perfect(self) -> bool:
        """Whether each episode lasted until time ran out, paid alike at every step."""
        return bool((self.is_blank * self.best_reward > 0).all())

    @property
    def only_costs(self) -> bool:
        """Whether no step paid anything, and each episode had a cost."""
        return bool(self.best_reward.max() <= 0 and self.returns.max() < 0)

    @property
    def states(self) -> Floats:
        return self.glimpses.reshape(-1, self.glimpses.shape[-1])


type Contest[Winner] = Generator[Games, Outcomes, Winner]


@dataclass(frozen=True)
class Referee:
    generator: np.random.Generator
    scale: Floats  # The usual spread of each input.
    baseline: float  # The return of a random policy.
    horizon: int

    def games(self, policies: Sequence[DecisionList], episodes: int) -> Games:
        seeds = self.generator.integers(FIRST_SEED, 2**31, size=episodes)
        return Games(policies, seeds, self.horizon)

    def merits(self, results: Outcomes) -> Floats:
        """Give the returns, with ties among blank episodes broken by how far they roam.

        Where each step costs, an end must be found, so roaming is good. Where each
        step pays, the end must be avoided, so it is bad. It is worth under one reward.
        """
        if not results.is_blank.any():
            return results.returns
        by_glimpse = np.moveaxis(results.glimpses, 2, 0).copy()  # Faster to reduce.
        roaming = (np.ptp(by_glimpse, axis=0) / self.scale).mean(axis=2)
        reward = np.where(results.best_reward == 0, -1e-9, results.best_reward)
        return results.returns - results.is_blank * reward * roaming / (4 + roaming)

    def fitness(self, results: Outcomes, policies: Sequence[DecisionList]) -> Floats:
        """Give the merits, less a price for each policy's size."""
        merits = self.merits(results)
        best = merits[merits.mean(axis=1).argmax()]
        gain = abs(best.mean() - self.baseline)
        price = PRICE_IN_NOISE * best.std() + PRICE_IN_GAIN * gain + 1e-13
        return merits - price * np.array([[policy.size] for policy in policies])

    def race(
        self, policies: Sequence[DecisionList], episodes: int, ratio: int
    ) -> Contest[tuple[DecisionList, Outcomes]]:
        """Successive halving: one in `ratio` goes on, to play more episodes."""
        results = yield self.games(policies, episodes)
        while True:
            order = np.argsort(-self.fitness(results, policies).mean(1), kind="stable")
            kept = order[: math.ceil(len(policies) / ratio)]
            episodes = math.ceil(0.75 * episodes * len(policies) / len(kept))
            policies, results = [policies[i] for i in kept], results.of(kept)
            if len(policies) == 1:
                return policies[0], results
            results = results.then((yield self.games(policies, episodes)))

    def duel(
        self,
        champion: DecisionList,
        challenger: DecisionList,
        most: int,
        is_favourite: bool = False,
    ) -> Contest[tuple[DecisionList, Outcomes, bool]]:
        """Play fresh seeds until one is surely fitter, or `most` have been played.

        A challenger `is_favourite` if it has won in the simulator, and so wins a draw.
        Give the winner, its results, and whether the return has clearly risen.
        """
        pair, batch = (champion, challenger), math.ceil(most / 4)
        results = yield self.games(pair, batch)
        while True:
            lead = np.diff(self.fitness(results, pair), axis=0)[0]
            error = lead.std(ddof=1) / math.sqrt(len(lead))
            gains = np.diff(results.returns, axis=0)[0]
            at_stake = abs(results.returns[1].mean() - self.baseline)
            # Few episodes may agree by luck, and the next may lose all that was gained.
            sure_win = max((SURE_WIN + 12 / len(lead)) * error, at_stake / len(lead))
            is_open = len(lead) < most and SURE_LOSS * error < lead.mean() < sure_win
            is_close = 0 < math.sqrt(np.mean(gains**2)) < CLOSE * at_stake
            if not (is_open or (is_close and len(lead) < CLOSE_DUEL)):
                # Luck alone must not make a policy longer.
                doubt = -0.5 if is_favourite else challenger.size > champion.size
                winner = int(lead.mean() > error * doubt)
                has_risen = bool(winner and gains.mean() > error)
                return pair[winner], results.of([winner]), has_risen
            results = results.then((yield self.games(pair, batch)))
