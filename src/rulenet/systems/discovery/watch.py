"""How the rules have fared since their review, and so when the next is due."""

from typing import NamedTuple

import numpy as np

from rulenet.compiled.jit import compiled
from rulenet.core.loop import Floats, Step
from rulenet.schema.schema import PAYOFF

FEWEST = 128  # Steps between reviews.
PATIENCE = 2000  # Steps.
RECENT = 128  # Steps, over which surprises are averaged.
ALARM = 0.2  # A rise in their share that shows the task to have changed.
(
    WAIT,  # The steps until the next review,
    SHORT_WAIT,  # and if greedy play has got lost since the last.
    STEPS,  # The steps since the last, their squared errors,
    SQUARES,
    GREEDY_STEPS,  # those that were greedy,
    SHORTFALLS,  # and those of them that ended an episode or paid less than the most.
    SURPRISE,  # An error above this is a surprise.
    USUAL_SHARE,  # The share of surprises at the review,
    RECENT_SHARE,  # and of late.
    MOST_REWARD,
    IS_ALERT,  # Whether the rules are sure enough for surprises to mean a change.
    IS_AMID_EPISODE,
    IS_SETTLED,  # Whether the last review left the tree as it was.
    HAS_OWN_RULES,  # If not, the rules were given, or their replay was not saved.
) = FIGURES = range(14)


def moments(values: Floats) -> tuple[float, float]:
    """Give the mean and the variance, in a fifth of NumPy's time for a few values."""
    mean = float(values.sum()) / len(values)
    return mean, float(np.square(values - mean).sum()) / len(values)


@compiled
class Watch(NamedTuple):
    figures: Floats

    def note(self, step: Step, error: float) -> None:
        figures = self.figures
        figures[STEPS] += 1
        figures[IS_AMID_EPISODE] = not step.is_last
        figures[SQUARES] += error * error
        is_surprise = abs(error) > figures[SURPRISE]
        figures[RECENT_SHARE] += (is_surprise - figures[RECENT_SHARE]) / RECENT
        figures[MOST_REWARD] = max(figures[MOST_REWARD], step.reward)
        if not step.explores:
            figures[GREEDY_STEPS] += 1
            is_most = 0 < step.reward == figures[MOST_REWARD]
            figures[SHORTFALLS] += step.is_over or not is_most
            if step.is_last and not step.is_over:
                figures[WAIT] = figures[SHORT_WAIT]

    def is_due(self) -> bool:
        """A review waits for the end of an episode, unless that is long in coming."""
        late = self.figures[STEPS] - self.figures[WAIT]
        if self.figures[IS_AMID_EPISODE]:
            return bool(late >= min(PATIENCE, FEWEST + self.figures[WAIT]))
        return late >= 0 or self.sees_change()

    def sees_change(self) -> bool:
        rise = self.figures[RECENT_SHARE] - self.figures[USUAL_SHARE]
        return bool(self.figures[IS_ALERT] and rise > ALARM)

    def mean_square(self) -> float:
        return float(self.figures[SQUARES] / max(self.figures[STEPS], 1))

    def is_quiet(self, error: float) -> bool:
        """Say whether no step can have had so large an error."""
        return bool(self.figures[SQUARES] < error**2)

    def is_unbeatable(self) -> bool:
        """Say whether greedy play has long earned the most on every step."""
        return bool(
            self.figures[GREEDY_STEPS] >= RECENT and not self.figures[SHORTFALLS]
        )

    def expect(self, mean: float, variance: float, errors: Floats) -> None:
        """Take as a surprise an error that is large beside those of a review."""
        usual = min(1.2 * variance**0.5, 4 * moments(errors)[1] ** 0.5)
        surprise = usual + 0.01 * abs(mean)
        self.figures[SURPRISE] = surprise or PAYOFF
        share = np.count_nonzero(abs(errors) > surprise) / len(errors)
        self.figures[USUAL_SHARE] = self.figures[RECENT_SHARE] = share

    def wait(self, kept: int, is_alert: bool = False, may_hurry: bool = False) -> None:
        """Wait for a share of the kept steps, so that their cost stays level."""
        least = max(FEWEST, 28 * kept**0.5)  # A small review is mostly overhead.
        self.figures[STEPS : SHORTFALLS + 1] = 0
        self.figures[WAIT], self.figures[IS_ALERT] = max(least, kept / 4), is_alert
        self.figures[SHORT_WAIT] = max(least, kept / (16 if may_hurry else 4))
