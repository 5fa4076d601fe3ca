"""The inputs that a model with `memory` has beside the present ones."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rulenet.schema.features import Bits, Category, Feature
from rulenet.schema.quantities import Whole


@dataclass(frozen=True)
class PastAction(Whole):
    """The number of an earlier action, or -1 before an episode began."""

    words: tuple[str, ...]

    @cached_property
    def codes(self) -> Bits:
        return self._labels.codes[np.arange(-1, len(self.words))]

    def say(self, allowed: NDArray[np.bool_]) -> str:
        return self._labels.say(np.roll(allowed, -1))

    @cached_property
    def _labels(self) -> Category:
        return Category(self.name, self.words, ("none",))


def past(
    present: tuple[Feature, ...], actions: tuple[str, ...], steps: int
) -> tuple[Feature, ...]:
    """List, for each step back, the action taken and what was seen before it."""
    step = PastAction("action", -1, len(actions) - 1, actions), *present
    return tuple(
        replace(feature, name=f"{feature.name} ({ago} step{'s' * (ago > 1)} ago)")
        for ago in range(1, steps + 1)
        for feature in step
    )
