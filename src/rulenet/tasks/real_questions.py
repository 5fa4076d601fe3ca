"""Questions about real numbers, each drawn uniformly from 0 to 1."""

from typing import Annotated, Unpack

import numpy as np

from rulenet.checks import Within, checked
from rulenet.schema.features import Bits
from rulenet.schema.schema import Schema
from rulenet.tasks.base import FEW_INPUTS, LESSON, Floats, Indices, Policy, Quiz
from rulenet.tasks.boolean.functions import Hardships, Multiplexer, Question
from rulenet.tasks.real import RealInputs

EXAM = 2**14  # The points that a score is taken on.
MAX_INPUTS = 521


class RealQuestion(Question, RealInputs):
    """A subclass gives `answers`."""

    tolerance = 0.01  # No threshold is ever learned exactly.

    def __init__(self, names: list[str], **hardships: Unpack[Hardships]) -> None:
        super().__init__(**hardships)
        self.bounds = np.tile([0.0, 1.0], (len(names), 1))
        self.schema = Schema(self._features(names), (0, 1), is_numeric=True)

    def answers(self, points: Floats) -> Indices:
        """Give the right action for each row of numbers."""
        raise NotImplementedError

    def score(self, policy: Policy) -> float:
        inputs, answers = self._draw(EXAM, np.random.default_rng(0))
        return float(np.mean(policy(inputs) == answers))

    def examples(self) -> Bits:
        return self._draw(FEW_INPUTS, np.random.default_rng(1))[0]

    def _quiz(self, generator: np.random.Generator) -> Quiz:
        return Quiz.of(*self._draw(2 * LESSON, generator), np.arange(2 * LESSON))

    def _draw(self, count: int, generator: np.random.Generator) -> tuple[Bits, Indices]:
        points = generator.random((count, len(self.bounds)))
        return self.schema.encode(points), self.answers(points)


class RealMultiplexer(RealQuestion):
    """A multiplexer of real numbers, each of which counts as a 1 from 0.5 up."""

    def __init__(self, size: int, **hardships: Unpack[Hardships]) -> None:
        self._boolean = Multiplexer(size)
        super().__init__(self._boolean.schema.names, **hardships)

    def answers(self, points: Floats) -> Indices:
        return self._boolean.answers((points >= 0.5).view(np.uint8))


class Checkerboard(RealQuestion):
    """The colour of a point on a board with `divisions` (5) along each input."""

    def __init__(
        self, size: int = 3, *, divisions: int = 5, **hardships: Unpack[Hardships]
    ) -> None:
        size = checked("size", size, Annotated[int, Within(1, MAX_INPUTS)])
        super().__init__([f"x{i}" for i in range(size)], **hardships)
        allowed = Within(2, 1000)
        self.divisions: int = checked("divisions", divisions, Annotated[int, allowed])

    def answers(self, points: Floats) -> Indices:
        return (self.divisions * points).astype(np.int64).sum(axis=1) % 2

    def _size(self) -> str:
        return f"{len(self.bounds)}, divisions={self.divisions}"
