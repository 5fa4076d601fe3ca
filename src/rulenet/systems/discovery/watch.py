"""How the rules have fared since their review, and so when the next is due."""

from typing import NamedTuple

from rulenet.compiled.jit import compiled
from rulenet.core.loop import Floats, Step

PATIENCE = 2000  # Steps.
RECENT = 128  # Steps, over which surprises are averaged.
ALARM = 0.2  # A rise in their share that shows the task to have changed.
(
    WAIT,  # The steps until the next review.
    STEPS,  # The steps since the last, their squared errors,
    SQUARES,
    GREEDY_STEPS,  # those that were greedy,
    SHORTFALLS,  # and those of them that ended an episode or paid less than the most.
    SURPRISE,  # An error above this is a surprise. With 0, none is.
    USUAL_SHARE,  # The share of surprises at the review,
    RECENT_SHARE,  # and of late.
    MOST_REWARD,
    IS_AMID_EPISODE,
    IS_SETTLED,  # Whether the last review left the tree as it was.
    HAS_OWN_RULES,  # If not, the rules were given, or their replay was not saved.
) = FIGURES = range(12)


@compiled
class Watch(NamedTuple):
    figures: Floats

    def note(self, step: Step, error: float) -> None:
        figures = self.figures
        figures[STEPS] += 1
        figures[IS_AMID_EPISODE] = not step.is_last
        figures[SQUARES] += error * error
        is_surprise = 0 < figures[SURPRISE] < abs(error)
        figures[RECENT_SHARE] += (is_surprise - figures[RECENT_SHARE]) / RECENT
        figures[MOST_REWARD] = max(figures[MOST_REWARD], step.reward)
        if not step.explores:
            figures[GREEDY_STEPS] += 1
            is_most = 0 < step.reward == figures[MOST_REWARD]
            figures[SHORTFALLS] += step.is_over or not is_most

    def is_due(self) -> bool:
        """A review waits for the end of an episode, unless that is long in coming."""
        late = self.figures[STEPS] - self.figures[WAIT]
        if self.figures[IS_AMID_EPISODE]:
            return bool(late >= PATIENCE)
        return late >= 0 or self.sees_change()

    def sees_change(self) -> bool:
        return bool(self.figures[RECENT_SHARE] > self.figures[USUAL_SHARE] + ALARM)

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

    def expect(self, surprise: float, usual_share: float) -> None:
        self.figures[SURPRISE] = surprise
        self.figures[USUAL_SHARE] = self.figures[RECENT_SHARE] = usual_share

    def wait(self, steps: int) -> None:
        self.figures[STEPS : SHORTFALLS + 1] = 0
        self.figures[WAIT] = steps
