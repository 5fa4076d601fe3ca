"""A sequence task that no rule can solve from the present input alone."""

from typing import Annotated, NamedTuple

import numpy as np

from rulenet.checks import Within, checked
from rulenet.compiled.jit import compiled
from rulenet.schema.features import Bit, Bits
from rulenet.schema.schema import PAYOFF, Schema
from rulenet.tasks.base import LESSON, Indices, Policy, Task, random_inputs

MAX_DELAY = 32
EXAM = 2048
ASKED = 8  # Steps of an episode that have a bit to recall.


@compiled
class Stream(NamedTuple):
    """A lesson of episodes, one after another in `inputs`."""

    inputs: Bits
    answers: Indices
    order: Indices
    max_steps: int

    def step(self, state: int, action: int) -> tuple[int, float, bool]:
        return state + 1, PAYOFF * (action == self.answers[state]), False

    def performance(self, steps: int, reward: float) -> float:
        return reward / PAYOFF


class Recall(Task):
    """Each step shows a random bit, and pays for naming the one `delay` steps before.

    An episode is cut off after `delay` + 8 steps, and bits before its start count as 0.
    The score is the accuracy on the last step of 2,048 episodes, always the same ones.
    """

    def __init__(self, delay: int) -> None:
        self.delay: int = checked("delay", delay, Annotated[int, Within(1, MAX_DELAY)])
        self.schema = Schema((Bit("x"),), (0, 1), max_steps=self.delay + ASKED)

    def __repr__(self) -> str:
        return f"Recall({self.delay})"

    def lesson(self, generator: np.random.Generator) -> Stream:
        return self._stream(2 * LESSON, generator)

    def exam(self) -> Stream:
        return self._stream(EXAM, np.random.default_rng(0))

    def score(self, policy: Policy) -> float:
        exam = self.exam()
        last = exam.order + exam.max_steps - 1
        return float(np.mean(policy(exam.inputs[last]) == exam.answers[last]))

    def _stream(self, episodes: int, generator: np.random.Generator) -> Stream:
        steps = self.schema.max_steps  # One more bit is seen after the last.
        bits = random_inputs(episodes, steps + 1, generator)
        answers = np.zeros(bits.shape, np.int64)
        answers[:, self.delay :] = bits[:, : -self.delay]
        starts = np.arange(0, bits.size, steps + 1)
        return Stream(bits.reshape(-1, 1), answers.ravel(), starts, steps)
