"""The inputs that a model with `memory` has beside the present ones."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rulenet.ruleset.conditions import NEVER, Among, Tests
from rulenet.ruleset.variables import UNSEEN, Variable
from rulenet.schema.features import Bits, Category, Feature, Levels
from rulenet.schema.quantities import Whole


@dataclass(frozen=True)
class PastAction(Whole):
    """The number of an earlier action, or -1 before an episode began."""

    words: tuple[str, ...]

    @cached_property
    def codes(self) -> Bits:
        return self._labels.codes[np.arange(-1, len(self.words))]

    def variables(self, column: int) -> tuple[Variable, ...]:
        """A blank stands for no action. Its place is -1, so its word comes last."""
        return (Variable(self.name, self.words, UNSEEN, words=(*self.words, "none")),)

    def passing(self, column: int, allowed: Levels) -> Tests:
        flags = np.roll(allowed, -1).tolist()
        is_negated = 2 * sum(flags) > len(flags)
        pairs = zip([*range(len(self.words)), UNSEEN], flags, strict=True)
        named = tuple(place for place, flag in pairs if flag != is_negated)
        return (Among(column, named, is_negated),)

    def between(self, column: int, low: float, high: float) -> Tests:
        numbers = np.arange(self.low, self.high + 1)
        allowed = (low <= numbers) & (numbers <= high)
        if allowed.all():
            return ()
        return self.passing(column, allowed) if allowed.any() else (NEVER,)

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
