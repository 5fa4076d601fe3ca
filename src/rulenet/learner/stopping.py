"""When to stop learning, if the user has not said how many trials to run."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from rulenet.learner.engine import Engine
from rulenet.tasks.base import External, Task

Stop = Literal["solved", "levelled off", "out of trials", "callback"]

GROWTH = 0.25  # Each look at the score comes this share of the trials after the last.
PATIENCE = 3  # It goes on until it has run so many times the trials of its last gain.
GAIN = 0.005  # A gain is this share of the way from the first score to the goal.
TAKE_OFF = 0.1  # Until this share is gained, the learner may just be slow to start.


class Stopping:
    """Watches one call of `learn`. Its looks change nothing that is learned."""

    def __init__(
        self, task: Task, engine: Engine, evaluate: Callable[[], float]
    ) -> None:
        self.task, self.engine, self.evaluate = task, engine, evaluate
        self.sign = -1 if task.lower_is_better else 1  # So that higher is better.
        self.start = self.last_look = engine.state.trials
        self.least_gap = 10 if task.schema.is_multi_step else 100
        self.next_look = self.start + self.least_gap
        self.first = self.best = np.nan
        self.last_gain = 0  # Counted from `start`, as are the other spans of trials.

    def look(self) -> Stop | None:
        """Take the score at `next_look`, and say whether to stop and why."""
        now = self.engine.state.trials
        task, trials = self.task.at(now), now - self.start
        score, is_solved = self._score(task)
        if is_solved:
            return "solved"
        gap = max(1, int(GROWTH * trials / self.least_gap)) * self.least_gap
        self.last_look, self.next_look = now, now + gap

        score *= self.sign
        if np.isnan(self.first):
            self.first = self.best = score
        way = max(abs(self.first), abs(self.best - self.first))
        if task.reference is not None:
            way = abs(self.sign * task.reference - self.first)
        # A task that is at its best and yet unsolved is about to change.
        if score > self.best + GAIN * way or self.sign * score == task.reference:
            self.best, self.last_gain = score, trials
        has_taken_off = self.best > self.first + TAKE_OFF * way
        plateau = longest_plateau(task)
        if trials >= max(
            plateau / 5 if has_taken_off else plateau, PATIENCE * self.last_gain
        ):
            return "levelled off"
        return "out of trials" if trials >= 5 * plateau else None

    def _score(self, task: Task) -> tuple[float, bool]:
        """An environment is slow to evaluate, so its exploit trials go first."""
        if not isinstance(task, External):
            score = self.evaluate()
            return score, task.is_solved(score)
        curve = self.engine.curve()
        returns = curve["performance"][curve["trial"] > self.last_look]
        is_solved = task.is_solved(returns[-1]) and task.is_solved(self.evaluate())
        return float(returns.mean()), is_solved


def longest_plateau(task: Task) -> int:
    """Give the trials that a learner may spend at chance, and still succeed."""
    schema = task.schema
    if isinstance(task, External) and schema.has_reals:
        return 2_000  # Such episodes tend to be long.
    if schema.is_multi_step:
        return 20_000
    return min(max(300 * schema.width**2, 50_000), 5_000_000)
