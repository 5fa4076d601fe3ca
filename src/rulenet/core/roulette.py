"""Drawing in proportion to weights."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rulenet.compiled.jit import compiled, inlined
from rulenet.compiled.rng import Rng

GROUP_BITS = 6
# Votes are held in fixed point, so that sums never drift and can be rebuilt exactly.
UNIT = 2.0**10
MAX_VOTE = 2.0**30


@compiled
class Wheel(NamedTuple):
    """A roulette over all slots, with running sums so that no draw walks them all."""

    votes: NDArray[np.int64]
    groups: NDArray[np.int64]  # The sum of each 64 votes.

    @classmethod
    def empty(cls, slots: int) -> Self:
        return cls(np.zeros(slots, np.int64), np.zeros(slots >> GROUP_BITS, np.int64))

    def set_vote(self, slot: int, vote: float) -> None:
        """Any vote counts for a little, so that a wheel with rules can always turn."""
        self.set_units(slot, int(min(max(vote * UNIT, 1.0), MAX_VOTE * UNIT)))

    def set_units(self, slot: int, units: int) -> None:
        self.groups[slot >> GROUP_BITS] += units - self.votes[slot]
        self.votes[slot] = units

    def spin(self, rng: Rng) -> int:
        total = 0
        for group in range(len(self.groups)):
            total += self.groups[group]
        point, group = min(rng.below(total), total - 1), 0
        while point >= self.groups[group]:
            point -= self.groups[group]
            group += 1
        slot = group << GROUP_BITS
        while point >= self.votes[slot]:
            point -= self.votes[slot]
            slot += 1
        return slot


@inlined
def spin(running_sums: NDArray[np.float64], rng: Rng) -> int:
    """Draw a position, given the running sums of the weights; any, if all are 0."""
    low, high = 0, len(running_sums) - 1
    if not running_sums[high] > 0:
        return rng.below(high + 1)
    point = rng.uniform() * running_sums[high]
    while low < high:
        middle = (low + high) >> 1
        low, high = (
            (middle + 1, high) if running_sums[middle] <= point else (low, middle)
        )
    return low
