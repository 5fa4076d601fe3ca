"""How the rules have fared since their review, and so when the next is due."""

from typing import NamedTuple

import numpy as np

from rulenet.compiled.jit import compiled
from rulenet.core.loop import Floats, Step

FEWEST = 128  # Steps between reviews.
PATIENCE = 2000  # Steps.
RECENT = 128  # Steps, over which surprises are averaged.
ALARM = 0.2  # A rise in their share that shows the task to have changed.
ROUNDING = 1e-7  # An error below this share of a surprise is only rounding.
(
    WAIT,  # Steps from the last review to the next.
    SHORT_WAIT,  # The same, if a greedy episode runs out of steps meanwhile.
    STEPS,  # Steps since the last review.
    SQUARES,  # The sum of their squared errors.
    GREEDY_STEPS,  # Greedy steps since the last review.
    SHORTFALLS,  # Greedy steps that ended an episode, or paid less than the most.
    SURPRISE,  # An error above this is a surprise.
    USUAL_SHARE,  # The share of steps that were surprises at the last review.
    RECENT_SHARE,  # The share of the latest steps that were.
    MOST_REWARD,
    IS_ALERT,  # Whether the rules are sure enough for surprises to mean a change.
    IS_AMID_EPISODE,
    IS_SETTLED,  # Whether the last review left the tree as large as it was.
    HAS_OWN_RULES,  # If not, the rules were given, or their replay was not saved.
) = FIGURES = range(14)


def variance_of(values: Floats) -> float:
    """It takes a fifth of the time of NumPy's, for a few values."""
    return float(np.square(values - values.sum() / len(values)).sum()) / len(values)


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

    def is_exact(self) -> bool:
        """Say whether settled rules have had no error but that of rounding."""
        is_quiet = self.mean_square() < (ROUNDING * self.figures[SURPRISE]) ** 2
        return bool(self.figures[IS_SETTLED] and is_quiet)

    def is_unbeatable(self) -> bool:
        """Say whether greedy play has long earned the most on every step."""
        return bool(
            self.figures[GREEDY_STEPS] >= RECENT and not self.figures[SHORTFALLS]
        )

    def expect(self, variance: float, errors: Floats) -> None:
        """Take as a surprise an error that is large beside those of a review."""
        deviation = variance**0.5
        surprise = min(1.2 * deviation, 4 * variance_of(errors) ** 0.5) + deviation / 20
        self.figures[SURPRISE] = surprise
        share = np.count_nonzero(abs(errors) > surprise) / len(errors)
        self.figures[USUAL_SHARE] = self.figures[RECENT_SHARE] = share

    def wait(
        self, kept: int, fewest: int, is_alert: bool = False, may_hurry: bool = False
    ) -> None:
        """Wait for a share of the kept steps, so that their cost stays level."""
        least = max(fewest, 28 * kept**0.5)  # A small review is mostly overhead.
        self.figures[STEPS : SHORTFALLS + 1] = 0
        self.figures[WAIT], self.figures[IS_ALERT] = max(least, kept / 4), is_alert
        self.figures[SHORT_WAIT] = max(least, kept / (16 if may_hurry else 4))
