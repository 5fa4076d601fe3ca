"""Random numbers for kernels: xoshiro256++ (Blackman and Vigna, 2021)."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulenet.compiled.jit import compiled

_NEVER = 2.0**60


@compiled
class Rng(NamedTuple):
    """A random stream whose whole state is four words, easy to copy and to save."""

    state: NDArray[np.uint64]

    def word(self) -> np.uint64:
        """Draw 64 random bits."""
        state = self.state
        a, b, c, d = state[0], state[1], state[2], state[3]
        state[0] = a ^ b ^ d
        state[1] = a ^ b ^ c
        state[2] = a ^ c ^ (b << 17)
        state[3] = ((b ^ d) << 45) | ((b ^ d) >> 19)
        total = np.add(a, d)  # When interpreted, + would warn as it wraps around.
        return np.uint64(np.add((total << 23) | (total >> 41), a))

    def follow(self, other: Rng) -> None:
        """Go on from where another stream is."""
        for word in range(len(self.state)):
            self.state[word] = other.state[word]

    def uniform(self) -> float:
        """Draw from [0, 1), keeping the 53 bits that a float can hold."""
        return float(self.word() >> 11) * 2.0**-53

    def below(self, limit: int) -> int:
        """Draw an integer from [0, limit)."""
        return int(self.uniform() * limit)

    def other_than(self, value: int, limit: int) -> int:
        """Draw an integer from [0, limit) that is not `value`."""
        return (value + 1 + self.below(limit - 1)) % limit

    def gap(self, chance: float) -> int:
        """Count the failures before an event of `chance`: one draw stands for many."""
        if chance <= 0:
            return int(_NEVER)
        if chance >= 1:
            return 0
        return int(min(math.log(1 - self.uniform()) / math.log1p(-chance), _NEVER))
