"""A concept that drifts: the right answers change while a model learns."""

from collections.abc import Iterable
from copy import copy
from typing import Self, Unpack

import numpy as np

from rulenet.checks import Count, checked
from rulenet.schema.features import Bits
from rulenet.tasks.base import LESSON, Indices, Quiz, random_inputs
from rulenet.tasks.boolean.functions import Hardships, Multiplexer, Niche, exam_inputs


class DriftingMultiplexer(Multiplexer):
    """A multiplexer that reads its bits in reverse, `after` (10,000) trials.

    A model is scored on the concept of its latest trial.
    """

    def __init__(
        self, bits: int, *, after: int = 10_000, **hardships: Unpack[Hardships]
    ) -> None:
        super().__init__(bits, **hardships)
        self.after: int = checked("after", after, Count)
        self._trials = 0

    def at(self, trials: int) -> Self:
        task = copy(self)
        task._trials = trials
        return task

    def is_solved(self, score: float) -> bool:
        return self._has_drifted and super().is_solved(score)

    def answers(self, inputs: Bits) -> Indices:
        return super().answers(inputs[:, ::-1] if self._has_drifted else inputs)

    def niches(self) -> Iterable[Niche]:
        last = self.bits - 1
        for niche in super().niches():
            reverse = {last - position: value for position, value in niche.items()}
            yield reverse if self._has_drifted else niche

    def lesson(self, generator: np.random.Generator) -> Quiz:
        quiz = super().lesson(generator)
        # Reversed inputs with the old answers are inputs of the new concept.
        drifted = quiz.inputs[2 * max(0, self.after - self._trials) :]
        drifted[:] = drifted[:, ::-1]
        return quiz

    @property
    def _has_drifted(self) -> bool:
        return self._trials > self.after

    @property
    def _exam(self) -> tuple[Bits, Indices]:
        inputs = exam_inputs(self.bits)
        return inputs, self.answers(inputs)

    def _quiz(self, generator: np.random.Generator) -> Quiz:
        inputs = random_inputs(2 * LESSON, self.bits, generator)
        return Quiz.of(inputs, super().answers(inputs), np.arange(len(inputs)))

    def _size(self) -> str:
        return f"{self.bits}, after={self.after}"
