"""The states in which each rule decides, which set the units of all changes to it."""

from typing import NamedTuple

import numpy as np

from rulenet.estimators.policy.interface import Interface
from rulenet.estimators.policy.lists import DecisionList, Floats

LEAST_SPREAD = 0.3  # Of an input in a region, as a share of its usual spread.


def spread_of(states: Floats) -> Floats:
    """Give standard deviations. A flag that is seldom set counts as a usual one."""
    spread = states.std(axis=0)
    for column, values in enumerate(states.T):
        if values[-1].is_integer() and (values == values.round()).all():
            spread[column] = 0.4 * np.ptp(values)
    return spread


class Region(NamedTuple):
    states: Floats
    centre: Floats
    spread: Floats  # Of each input.
    gain: Floats  # The usual size of each output.


class Habitat(NamedTuple):
    """Where the best policies go."""

    interface: Interface
    states: Floats
    scale: Floats  # The usual spread of each input.

    def region(self, states: Floats, gain: Floats) -> Region:
        spread = np.maximum(spread_of(states), LEAST_SPREAD * self.scale)
        return Region(states, states.mean(axis=0), spread, gain)

    def regions(self, policy: DecisionList) -> list[Region]:
        deciders, regions = policy.deciders(self.states), []
        for rule, weights in enumerate(policy.weights):
            states = self.states.compress(deciders == rule, axis=0)
            states = states if len(states) > 3 else self.states
            region = self.region(states, self.interface.reach)
            regions.append(region._replace(gain=self._gain(weights, region)))
        return regions

    def slopes(self, effects: Floats, region: Region) -> Floats:
        """Give slopes that move outputs by about `effects`, whose last axis is inputs.

        A past observation is much like the present one, so its effect goes to their
        difference.
        """
        slopes, now = effects / region.spread, len(self.interface.names)
        for past in self.interface.past_observations:
            change = (region.states[:, past] - region.states[:, :now]).std(axis=0)
            change = np.maximum(change, 0.01 * region.spread[past])
            slopes[..., past] = effects[..., past] / change
            slopes[..., :now] -= slopes[..., past]
        return slopes

    def _gain(self, weights: Floats, region: Region) -> Floats:
        """Add up the terms' sizes. Good control keeps their sum near 0."""
        interface, slopes = self.interface, weights[:, 1:].copy()
        mean = weights[:, 0] + slopes @ region.centre - interface.middle
        spread, now = region.spread.copy(), len(interface.names)
        for past in interface.past_observations:
            slopes[:, :now] += slopes[:, past]
            spread[past] = (region.states[:, past] - region.states[:, :now]).std(axis=0)
        terms = np.c_[mean, slopes * spread] / interface.reach[:, None]
        if interface.is_discrete:  # Only the differences of scores matter.
            terms -= terms.mean(axis=0)
        size = np.sqrt((terms**2).sum() / len(terms))
        return interface.reach * (
            size or 1.0 if interface.is_discrete else max(size, 0.5)
        )
