"""The inputs that a model with `memory` has beside the present ones."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from rulenet.tasks.features import Feature
from rulenet.tasks.quantities import Whole


@dataclass(frozen=True)
class Deed(Whole):
    """The number of an earlier action, or -1 before an episode began."""

    words: tuple[str, ...]

    def say(self, allowed: NDArray[np.bool_]) -> str:
        words = np.array(("none", *self.words))[allowed]
        if len(words) == 1:
            return f"{self.name} = {words[0]}"
        return f"{self.name} in {{{', '.join(words)}}}"


def past(
    present: tuple[Feature, ...], actions: tuple[str, ...], steps: int
) -> tuple[Feature, ...]:
    """List, for each step back, the action taken and what was seen before it."""
    step = Deed("action", -1, len(actions) - 1, actions), *present
    return tuple(
        replace(feature, name=f"{feature.name} ({ago} step{'s' * (ago > 1)} ago)")
        for ago in range(1, steps + 1)
        for feature in step
    )
