"""A sequence task that no rule can solve from the present input alone."""

from typing import Annotated

import numpy as np

from rulenet.checks import Within, checked
from rulenet.schema.features import Bit
from rulenet.schema.schema import Schema
from rulenet.tasks.base import LESSON, Policy, Quiz, Task, random_inputs

MAX_DELAY = 32
EXAM = 2048
ASKED = 8  # Steps of an episode that have a bit to recall.


class Recall(Task):
    """Each step shows a random bit, and pays for naming the one `delay` steps before.

    An episode is cut off after `delay` + 8 steps, and bits before its start count as 0.
    The score is the accuracy on the last step of 2,048 episodes, always the same ones.
    """

    reference = 1.0

    def __init__(self, delay: int) -> None:
        self.delay: int = checked("delay", delay, Annotated[int, Within(1, MAX_DELAY)])
        self.schema = Schema((Bit("x"),), (0, 1), max_steps=self.delay + ASKED)

    def __repr__(self) -> str:
        return f"Recall({self.delay})"

    def lesson(self, generator: np.random.Generator) -> Quiz:
        return self._episodes(2 * LESSON, generator)

    def exam(self) -> Quiz:
        return self._episodes(EXAM, np.random.default_rng(0))

    def score(self, policy: Policy) -> float:
        exam = self.exam()
        last = exam.order + exam.max_steps - 1
        return float(np.mean(policy(exam.inputs[last]) == exam.answers[last]))

    def _episodes(self, episodes: int, generator: np.random.Generator) -> Quiz:
        steps = self.schema.max_steps  # One more bit is seen after the last.
        bits = random_inputs(episodes, steps + 1, generator)
        answers = np.zeros(bits.shape, np.int64)
        answers[:, self.delay :] = bits[:, : -self.delay]
        starts = np.arange(0, bits.size, steps + 1)
        return Quiz.of(bits.reshape(-1, 1), answers.ravel(), starts, steps)
